"""Building text from Arrow columns, with no Python object for each row."""

import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from wsdgpu.core.arrays import arrow_numbers, offsets_of, strings


def constant(text: str) -> pa.Scalar:
    return strings([text])[0]


def join(*parts: pa.Array | str) -> pa.Array:
    """Row by row. A row is null if one of its parts is."""
    return pc.binary_join_element_wise(*(constant(part) if isinstance(part, str) else part for part in (*parts, "")))


def join_lists(sizes: ArrayLike, values: pa.Array, separator: str) -> pa.Array:
    return pc.binary_join(pa.LargeListArray.from_arrays(arrow_numbers(offsets_of(sizes)), values), constant(separator))


def all_rows(values: pa.Array) -> pa.Buffer:
    return join_lists([len(values)], values, "")[0].as_buffer()


def replaced(text: pa.Array, replacements: dict[str, str]) -> pa.Array:
    """In their order. A character that occurs nowhere costs little."""
    content = bytes(text.buffers()[2] or b"")  # a slice's buffer may hold more, which only costs time
    for character, replacement in replacements.items():
        if character.encode() in content:
            text = pc.replace_substring(text, character, replacement)
    return text

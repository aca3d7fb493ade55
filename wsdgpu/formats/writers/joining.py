"""Building text from Arrow columns, with no Python object for each row."""

import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from wsdgpu.core.arrays import arrow_numbers, offsets_of, strings


def constant(text: str) -> pa.Scalar:
    """A string as Arrow's functions take it."""
    return strings([text])[0]


def join(*parts: pa.Array | str) -> pa.Array:
    """Join columns and constants row by row. A row is null if one of its parts is."""
    columns = [constant(part) if isinstance(part, str) else part for part in parts]
    return pc.binary_join_element_wise(*columns, constant(""))


def join_lists(sizes: ArrayLike, values: pa.Array, separator: str) -> pa.Array:
    """Cut `values` into consecutive lists of these sizes, and join each list into one string."""
    lists = pa.LargeListArray.from_arrays(arrow_numbers(offsets_of(sizes)), values)
    return pc.binary_join(lists, constant(separator))


def all_rows(values: pa.Array) -> pa.Buffer:
    """The bytes of all the strings, end to end."""
    return join_lists([len(values)], values, "")[0].as_buffer()


def replaced(text: pa.Array, replacements: dict[str, str]) -> pa.Array:
    """Replace characters, in the order given. A character that occurs nowhere costs little."""
    content = bytes(text.buffers()[2] or b"")  # a slice's buffer may hold more, which only costs time
    for character, replacement in replacements.items():
        if character.encode() in content:
            text = pc.replace_substring(text, character, replacement)
    return text

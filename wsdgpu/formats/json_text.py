"""Arrow columns as JSON, which Arrow itself cannot write."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from wsdgpu.arrays import arrow_numbers, numbers, offsets_of, strings

# Some programs end a line at the last three.
SPECIAL = '\\"' + "".join(map(chr, range(32))) + "\x85\u2028\u2029"


def json_lines(batch: pa.RecordBatch) -> pa.Buffer:
    lines = _join(json_values(batch.to_struct_array()), "\n")
    return _join_lists([len(lines)], lines, "")[0].as_buffer()


def json_values(array: pa.Array) -> pa.Array:
    """Give the JSON of each value."""
    kind = array.type
    if pa.types.is_struct(kind):
        parts: list[pa.Array | str] = []
        for field, values in zip(kind, array.flatten(), strict=True):
            parts += [("," if parts else "{") + json.dumps(field.name) + ":", json_values(values)]
        text = _join(*parts, "}")
    elif pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        sizes = numbers(pc.coalesce(pc.list_value_length(array), arrow_numbers(np.zeros(1, np.int64))[0]))
        text = _join("[", _join_lists(sizes, json_values(array.flatten()), ","), "]")
    elif pa.types.is_floating(kind):
        text = pc.if_else(pc.is_finite(array), array.cast(pa.large_string()), _large("null"))
    elif pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        text = array.cast(pa.large_string())
    else:
        text = _join('"', _escape(array.cast(pa.large_string())), '"')
    return pc.if_else(array.is_valid(), text, _large("null")) if array.null_count else text


def _escape(text: pa.Array) -> pa.Array:
    content = bytes(text.buffers()[2] or b"")  # a slice's buffer may hold more, which only costs time
    for character in SPECIAL:
        if character.encode() in content:
            text = pc.replace_substring(text, character, json.dumps(character)[1:-1])
    return text


def _join(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*(_large(part) if isinstance(part, str) else part for part in (*parts, "")))


def _join_lists(sizes: ArrayLike, values: pa.Array, separator: str) -> pa.Array:
    return pc.binary_join(pa.LargeListArray.from_arrays(arrow_numbers(offsets_of(sizes)), values), _large(separator))


def _large(text: str) -> pa.Scalar:
    return strings([text])[0]

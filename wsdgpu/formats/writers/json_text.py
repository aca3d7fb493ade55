"""Arrow columns as JSON, which Arrow itself cannot write."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import arrow_numbers, numbers
from wsdgpu.formats.writers.joining import all_rows, constant, join, join_lists, replaced

# Some programs end a line at the last three.
SPECIAL = '\\"' + "".join(map(chr, range(32))) + "\x85\u2028\u2029"
ESCAPES = {character: json.dumps(character)[1:-1] for character in SPECIAL}


def json_lines(batch: pa.RecordBatch) -> pa.Buffer:
    """A line with a JSON object for each row."""
    return all_rows(join(json_values(batch.to_struct_array()), "\n"))


def json_values(array: pa.Array) -> pa.Array:
    """Give the JSON of each value."""
    kind = array.type
    if pa.types.is_struct(kind):
        parts: list[pa.Array | str] = []
        for field, values in zip(kind, array.flatten(), strict=True):
            parts += [("," if parts else "{") + json.dumps(field.name) + ":", json_values(values)]
        text = join(*parts, "}")
    elif pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        zero = arrow_numbers(np.zeros(1, np.int64))[0]
        sizes = numbers(pc.coalesce(pc.list_value_length(array), zero))
        text = join("[", join_lists(sizes, json_values(array.flatten()), ","), "]")
    elif pa.types.is_floating(kind):
        text = pc.if_else(pc.is_finite(array), array.cast(pa.large_string()), constant("null"))
    elif pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        text = array.cast(pa.large_string())
    else:
        text = join('"', replaced(array.cast(pa.large_string()), ESCAPES), '"')
    return pc.if_else(array.is_valid(), text, constant("null")) if array.null_count else text

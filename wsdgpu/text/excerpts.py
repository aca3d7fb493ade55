"""Cutting the text around occurrences out of a batch of documents."""

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import arrow_numbers, arrow_strings, flat, numbers
from wsdgpu.core.device import Array, Device
from wsdgpu.core.schemas import EXAMPLES, GIVEN_TOKEN
from wsdgpu.text.pipeline import surroundings
from wsdgpu.text.tokenizer import Passages
from wsdgpu_kernels.text import matching
from wsdgpu_kernels.text.annotated import Occurrences


def owned(device: Device, passages: Passages, occurrences: Occurrences, documents: pa.Table) -> Array:
    """Which occurrences belong to their piece of a document, and not to its margins."""
    text = passages.text_of(device, occurrences.first)
    start = passages.start[occurrences.first] - passages.texts.offsets[text]
    own_start, own_end = (device.put(numbers(documents[name]))[text] for name in ("own_start", "own_end"))
    return (own_start <= start) & (start < own_end)


def text_between(device: Device, passages: Passages, first: Array, last: Array) -> pa.Array:
    """The strings that run from some tokens to others."""
    start = passages.start[first].astype(np.int64)
    offsets = device.offsets(passages.end[last] - start)
    data = device.xp.empty(int(offsets[-1]), np.uint8)
    device.run(matching.copy_spans, len(start), passages.texts.data, start, offsets, data)
    return arrow_strings(device.get(data), device.get(offsets))


def excerpts(
    device: Device, passages: Passages, occurrences: Occurrences, documents: pa.Table, reach: int, most_bytes: int
) -> tuple[pa.Table, Array]:
    """The whole sentences within reach of each occurrence, as examples, and which occurrences were short enough."""
    start, stop = surroundings(device, occurrences, reach)
    around = passages.occurrences(device, start, stop - 1)
    fits = passages.end[around.sentence_stop - 1] - passages.start[around.sentence_start] <= most_bytes
    start, stop = around.sentence_start[fits], around.sentence_stop[fits]
    base = passages.start[start].astype(np.int64)
    span = passages.start[occurrences.first[fits]] - base, passages.end[occurrences.last[fits]] - base
    tokens = pa.nulls(len(start), EXAMPLES.field("tokens").type)
    if documents["tokens"].null_count == 0:
        chosen, owner = device.ranges(start, stop - start)
        given = flat(documents["tokens"]).flatten().take(arrow_numbers(device.get(chosen)))
        bounds = [device.get(edge[chosen] - base[owner]).astype(np.int32) for edge in (passages.start, passages.end)]
        moved = pa.StructArray.from_arrays(
            [*map(arrow_numbers, bounds), *given.flatten()[2:]], fields=list(GIVEN_TOKEN)
        )
        tokens = pa.ListArray.from_arrays(
            arrow_numbers(device.get(device.offsets(stop - start)).astype(np.int32)), moved
        )
    columns = [
        text_between(device, passages, start, stop - 1),
        *(arrow_numbers(device.get(edge)) for edge in span),
        tokens,
    ]
    return pa.Table.from_arrays(columns, ["text", "start", "end", "tokens"]), fits

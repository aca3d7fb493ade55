"""Cutting the text around occurrences out of a batch of documents."""

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import arrow_numbers, arrow_strings, flat, numbers
from wsdgpu.core.device import Array, Device
from wsdgpu.core.schemas import EXAMPLES, GIVEN_TOKEN
from wsdgpu.text.pipeline import surroundings
from wsdgpu.text.tokenizer import TextBatch
from wsdgpu_kernels.text import matching
from wsdgpu_kernels.text.annotated import Occurrences


def owned(device: Device, text_batch: TextBatch, occurrences: Occurrences, documents: pa.Table) -> Array:
    """Return whether each occurrence belongs to its piece of a document, and not to that piece's margins."""
    text = text_batch.text_of(device, occurrences.first)
    start = text_batch.start[occurrences.first] - text_batch.texts.offsets[text]
    own_start = device.put(numbers(documents["own_start"]))[text]
    own_end = device.put(numbers(documents["own_end"]))[text]
    return (own_start <= start) & (start < own_end)


def text_between(device: Device, text_batch: TextBatch, first: Array, last: Array) -> pa.Array:
    """Return the strings that run from the tokens `first` to the tokens `last`, which they include."""
    return bytes_between(device, text_batch.texts.data, text_batch.start[first], text_batch.end[last])


def bytes_between(device: Device, data: Array, start: Array, stop: Array) -> pa.Array:
    """Return some ranges of UTF-8 bytes on a device as strings."""
    offsets = device.offsets(stop - start)
    copied = device.xp.empty(int(offsets[-1]), np.uint8)
    device.run(matching.copy_spans, len(start), data, start.astype(np.int64), offsets, copied)
    return arrow_strings(device.get(copied), device.get(offsets))


def excerpts(
    device: Device, text_batch: TextBatch, occurrences: Occurrences, documents: pa.Table, reach: int, most_bytes: int
) -> tuple[pa.Table, Array]:
    """Cut out the whole sentences that lie within `reach` tokens of each occurrence.

    Return a table of text, start, end and tokens, as in EXAMPLES, and a mask of the occurrences that have a row in it:
    those whose text has at most `most_bytes`.
    """
    near_start, near_stop = surroundings(device, occurrences, reach)
    first = text_batch.sentence_start[text_batch.sentence_of(device, near_start)]
    stop = text_batch.sentence_start[text_batch.sentence_of(device, near_stop - 1) + 1]
    fits = text_batch.end[stop - 1] - text_batch.start[first] <= most_bytes
    first = first[fits]
    stop = stop[fits]
    text_start = text_batch.start[first].astype(np.int64)
    if documents["tokens"].null_count == 0:
        tokens = _given_tokens(device, text_batch, documents, first, stop)
    else:
        tokens = pa.nulls(len(first), EXAMPLES.field("tokens").type)
    columns = {
        "text": text_between(device, text_batch, first, stop - 1),
        "start": arrow_numbers(device.get(text_batch.start[occurrences.first[fits]] - text_start)),
        "end": arrow_numbers(device.get(text_batch.end[occurrences.last[fits]] - text_start)),
        "tokens": tokens,
    }
    return pa.Table.from_arrays(list(columns.values()), list(columns)), fits


def _given_tokens(device: Device, text_batch: TextBatch, documents: pa.Table, first: Array, stop: Array) -> pa.Array:
    """The input's own tokens in each of some ranges, with their places counted from the range's first byte."""
    chosen, excerpt = device.ranges(first, stop - first)
    text_start = text_batch.start[first][excerpt]
    start = arrow_numbers(device.get(text_batch.start[chosen] - text_start))
    end = arrow_numbers(device.get(text_batch.end[chosen] - text_start))
    given = flat(documents["tokens"]).flatten().take(arrow_numbers(device.get(chosen)))
    _, _, *other_fields = given.flatten()
    moved = pa.StructArray.from_arrays([start, end, *other_fields], fields=list(GIVEN_TOKEN))
    offsets = device.get(device.offsets(stop - first)).astype(np.int32)
    return pa.ListArray.from_arrays(arrow_numbers(offsets), moved)

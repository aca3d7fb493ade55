"""The sparse features of occurrences, as hashes and as a matrix whose columns are numbered within each word."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wsdgpu.core.arrays import first_equal
from wsdgpu.core.device import Array, Device
from wsdgpu.text.tokenizer import Passages
from wsdgpu_kernels.core import numbering
from wsdgpu_kernels.features import templates
from wsdgpu_kernels.text.annotated import Occurrences

# How many tokens to each side of an occurrence any feature looks.
REACH = templates.LARGE_WINDOW


class PaddedRows(NamedTuple):
    keys: Array  # a row for each occurrence, of which the first `counts` are set
    counts: Array


class HashedRows(NamedTuple):
    keys: Array  # of all rows, end to end
    counts: Array


class NumberedRows(NamedTuple):
    """Columns that several rows share come first, in the order in which they first occur."""

    row_start: Array
    shared_stop: Array  # where each row's private columns begin
    columns: Array
    column_keys: Array  # word by word
    first_column: Array  # of each word in `column_keys`, and their number
    shared_before: Array  # for each row and the end: how many shared columns first occur in earlier rows


def extract(device: Device, passages: Passages, occurrences: Occurrences, *, near: bool = False) -> PaddedRows:
    """`near` leaves out the wider topical windows."""
    count = len(occurrences.first)
    rows = PaddedRows(device.xp.empty((count, templates.MOST_FEATURES), np.int64), device.xp.empty(count, np.int64))
    device.run(templates.extract_near if near else templates.extract, count, passages.tokens, occurrences, *rows)
    return rows


def close_up(device: Device, rows: PaddedRows) -> HashedRows:
    row_start = device.offsets(rows.counts)
    keys = device.xp.empty(int(row_start[-1]), np.int64)
    device.run(numbering.close_up, len(rows.counts), rows.keys, row_start, keys)
    return HashedRows(keys, rows.counts)


def number_columns(device: Device, parts: Sequence[HashedRows], first_row: Array) -> NumberedRows:
    xp = device.xp
    keys, counts = (xp.concatenate(columns) for columns in zip(*parts, strict=True))
    row_start, rows = device.offsets(counts), len(counts)
    first_place = first_equal(device, keys, row_start[first_row])
    repeated, shared_stop = xp.zeros(len(keys), np.uint8), xp.empty(rows, np.int64)
    device.run(numbering.mark_repeats, rows, row_start, first_place, repeated)
    device.run(numbering.count_shared, rows, row_start, first_place, repeated, shared_stop)
    shared, private_before = device.offsets(repeated), device.offsets(row_start[1:] - shared_stop)
    shared_before = shared[row_start]
    first_column = shared_before[first_row] + private_before[first_row]
    _, word = device.ranges(first_row[:-1], first_row[1:] - first_row[:-1])
    own_start = first_column[word]
    first_private = shared_before[first_row[word + 1]] + private_before[:-1] - own_start
    numbers = numbering.Numbers(shared, shared_before[first_row[word]], first_private, own_start)
    columns, column_keys = xp.empty(len(keys), np.uint32), xp.empty(int(first_column[-1]), np.int64)
    device.run(numbering.number, rows, row_start, shared_stop, keys, first_place, numbers, columns, column_keys)
    return NumberedRows(row_start, shared_stop, columns, column_keys, first_column, shared_before)

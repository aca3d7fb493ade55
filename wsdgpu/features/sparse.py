"""The sparse features of occurrences, as hashes and as a matrix whose columns are numbered within each word."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wsdgpu.core.arrays import first_equal
from wsdgpu.core.device import Array, Device
from wsdgpu.text.tokenizer import TextBatch
from wsdgpu_kernels.core import numbering
from wsdgpu_kernels.features import templates
from wsdgpu_kernels.text.annotated import Occurrences

# How many tokens to each side of an occurrence any feature looks.
REACH = templates.LARGE_WINDOW


class PaddedRows(NamedTuple):
    """The hashes of each occurrence's features, in a row of its own."""

    keys: Array  # [occurrences, MOST_FEATURES]. Only the first `counts` of a row are set
    counts: Array  # [occurrences]


class HashedRows(NamedTuple):
    """The hashes of all occurrences' features, end to end."""

    keys: Array
    counts: Array  # [occurrences]


class NumberedRows(NamedTuple):
    """A sparse matrix in which each word numbers its own columns.

    Columns that several rows share come first, in the order in which they first occur. The rest are private.
    """

    row_start: Array  # [rows + 1]: in `columns`
    shared_stop: Array  # [rows]: where each row's private columns begin
    columns: Array
    column_keys: Array  # the hash of each column, word by word
    first_column: Array  # [words + 1]: in `column_keys`
    shared_before: Array  # [rows + 1]: how many shared columns first occur in earlier rows


def room_for_features(device: Device, count: int) -> PaddedRows:
    """Arrays that the kernels of `templates` can write so many occurrences' features to."""
    keys = device.xp.empty((count, templates.MOST_FEATURES), np.int64)
    return PaddedRows(keys, device.xp.empty(count, np.int64))


def extract(device: Device, text_batch: TextBatch, occurrences: Occurrences, *, near: bool = False) -> PaddedRows:
    """The features of annotated occurrences. `near` leaves out the wider topical windows."""
    count = len(occurrences.first)
    rows = room_for_features(device, count)
    kernel = templates.extract_near if near else templates.extract
    device.run(kernel, count, text_batch.tokens, occurrences, *rows)
    return rows


def close_up(device: Device, rows: PaddedRows) -> HashedRows:
    """The same rows without their padding."""
    row_start = device.offsets(rows.counts)
    keys = device.xp.empty(int(row_start[-1]), np.int64)
    device.run(numbering.close_up, len(rows.counts), rows.keys, row_start, keys)
    return HashedRows(keys, rows.counts)


def number_columns(device: Device, parts: Sequence[HashedRows], first_row: Array) -> NumberedRows:
    """Join rows of hashes into one matrix. `first_row` [words + 1] says where each word's rows start."""
    xp = device.xp
    keys = xp.concatenate([part.keys for part in parts])
    counts = xp.concatenate([part.counts for part in parts])
    rows = len(counts)
    row_start = device.offsets(counts)

    # A feature is shared if it occurs again among its word's rows.
    first_place = first_equal(device, keys, row_start[first_row])
    is_repeated = xp.zeros(len(keys), np.uint8)
    device.run(numbering.mark_repeats, rows, row_start, first_place, is_repeated)
    shared_stop = xp.empty(rows, np.int64)
    device.run(numbering.count_shared, rows, row_start, first_place, is_repeated, shared_stop)

    # Running counts of both kinds give each column its number.
    shared = device.offsets(is_repeated)
    shared_before = shared[row_start]
    private_before = device.offsets(row_start[1:] - shared_stop)
    first_column = shared_before[first_row] + private_before[first_row]
    _, word = device.ranges(first_row[:-1], first_row[1:] - first_row[:-1])
    own_start = first_column[word]
    first_private = shared_before[first_row[word + 1]] + private_before[:-1] - own_start
    numbers = numbering.Numbers(shared, shared_before[first_row[word]], first_private, own_start)

    columns = xp.empty(len(keys), np.uint32)
    column_keys = xp.empty(int(first_column[-1]), np.int64)
    device.run(numbering.number, rows, row_start, shared_stop, keys, first_place, numbers, columns, column_keys)
    return NumberedRows(row_start, shared_stop, columns, column_keys, first_column, shared_before)

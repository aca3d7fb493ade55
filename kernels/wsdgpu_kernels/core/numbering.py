"""Turning rows of feature hashes into rows of column numbers, within each word.

The rows' hashes lie end to end in `keys` [entries], cut by `row_start` [rows + 1]. `first_place` [entries] gives each
the place of the first equal key of its word. A key that stands in several rows is *shared*, and any other *private*.
"""

from typing import NamedTuple

from wsdgpu_kernels.kernel import I64, U8, U32, I64x2, per_item, uint64


@per_item
def close_up(row: int, padded: I64x2, row_start: I64, keys: I64) -> None:
    """Copy a row of `padded` [rows, most features] into `keys`."""
    for place in range(row_start[row + 1] - row_start[row]):
        keys[row_start[row] + place] = padded[row, place]


@per_item
def mark_repeats(row: int, row_start: I64, first_place: I64, repeated: U8) -> None:
    """Set `repeated` [entries] at the first place of each shared key."""
    for at in range(row_start[row], row_start[row + 1]):
        if first_place[uint64(at)] != at:
            repeated[uint64(first_place[uint64(at)])] = 1


class Numbers(NamedTuple):
    """Running counts, from which a key's column follows."""

    shared: I64  # [entries + 1] how many shared keys first occur before each place
    shared_before: I64  # [rows] how many of those belong to the words before the row's
    first_private: I64  # [rows] the column of the row's first private key
    first_column: I64  # [rows] where the columns of the row's word start among all


@per_item
def count_shared(row: int, row_start: I64, first_place: I64, repeated: U8, row_stop: I64) -> None:
    """Set `row_stop` [rows] to where a row's shared columns will end."""
    stop = row_start[row]
    for at in range(uint64(row_start[row]), uint64(row_start[row + 1])):
        stop += repeated[uint64(first_place[at])]
    row_stop[row] = stop


@per_item
def number(
    row: int,
    row_start: I64,
    row_stop: I64,
    keys: I64,
    first_place: I64,
    numbers: Numbers,
    columns: U32,
    column_keys: I64,
) -> None:
    """Write a row's `columns` [entries], the shared ones first, and each column's key in `column_keys` [columns]."""
    shared_at = row_start[row]
    private_at = row_stop[row]
    for at in range(uint64(row_start[row]), uint64(row_start[row + 1])):
        first = first_place[at]
        if numbers.shared[uint64(first + 1)] > numbers.shared[uint64(first)]:
            column = numbers.shared[uint64(first)] - numbers.shared_before[row]
            place = shared_at
            shared_at += 1
        else:
            column = numbers.first_private[row] + private_at - row_stop[row]
            place = private_at
            private_at += 1
        columns[uint64(place)] = column
        if uint64(first) == at:
            column_keys[numbers.first_column[row] + column] = keys[at]

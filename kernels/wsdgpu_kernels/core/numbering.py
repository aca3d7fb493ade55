"""Turning rows of feature hashes into rows of column numbers, within each word."""

from typing import NamedTuple

from wsdgpu_kernels.kernel import I64, U8, U32, I64x2, per_item, uint64


@per_item
def close_up(row: int, padded: I64x2, row_start: I64, keys: I64) -> None:
    for place in range(row_start[row + 1] - row_start[row]):
        keys[row_start[row] + place] = padded[row, place]


@per_item
def mark_repeats(row: int, row_start: I64, first_place: I64, repeated: U8) -> None:
    """Flag the first place of each key that stands in several."""
    for at in range(row_start[row], row_start[row + 1]):
        if first_place[uint64(at)] != at:
            repeated[uint64(first_place[uint64(at)])] = 1


class Numbers(NamedTuple):
    shared: I64  # how many repeated keys come before each place
    shared_before: I64  # for each row, how many of those belong to earlier words
    first_private: I64  # for each row, the column of the first key that it alone has
    first_column: I64  # for each row, where its word's columns start among all


@per_item
def count_shared(row: int, row_start: I64, first_place: I64, repeated: U8, row_stop: I64) -> None:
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
    """Write a row's shared columns, and after them its private ones."""
    shared_at, private_at = row_start[row], row_stop[row]
    for at in range(uint64(row_start[row]), uint64(row_start[row + 1])):
        first = first_place[at]
        if numbers.shared[uint64(first + 1)] > numbers.shared[uint64(first)]:
            column, place = numbers.shared[uint64(first)] - numbers.shared_before[row], shared_at
            shared_at += 1
        else:
            column, place = numbers.first_private[row] + private_at - row_stop[row], private_at
            private_at += 1
        columns[uint64(place)] = column
        if uint64(first) == at:
            column_keys[numbers.first_column[row] + column] = keys[at]

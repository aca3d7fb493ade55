"""Multinomial naive Bayes. A feature that no training row has gets no weight.

Teams of lanes count their rows at once, in no fixed order. Training still repeats exactly, because on a GPU the labels
and features that reach naive Bayes are whole numbers, whose sums float32 holds without rounding.
"""

from typing import NamedTuple

from wsdgpu_kernels.core.lanes import MOST_WARPS, block_sum, team_of
from wsdgpu_kernels.kernel import F32, I64, U8, float32, int64, per_block, uint64
from wsdgpu_kernels.learners.linear import ABSENT, ONE, ZERO, Linear, Matrix, Subsets, binary_stop, value_totals
from wsdgpu_kernels.primitives import (
    WIDEST_PACK,
    add_to,
    load,
    log,
    maximum,
    pack_max,
    shared_array,
    splat,
    store,
    sync,
    where_positive,
)

TINY = float32(1e-20)


class Counts(NamedTuple):
    """What has been counted for some classifiers."""

    by_column: F32  # laid out as the weights, and the same array unless counts are kept. The bias counts rows
    by_class: F32  # each class's number of features
    first_class: I64  # [classifiers] in `by_class`
    seen: U8  # whether a row has had the column, for each column of each classifier's word
    first_seen: I64  # [classifiers + 1]
    private_columns: F32  # [classifiers] how many columns the rows have that no other row has
    rows: I64  # [classifiers] how many rows are counted
    are_kept: bool  # whether a fit goes on from the last one's counts, or starts again


def forget(job: int, lane: int, lanes: int, matrix: Matrix, linear: Linear, counts: Counts) -> None:
    """Set a classifier's counts to zero."""
    team, teams, offset = team_of(lane, lanes)
    weight_rows = 1 + matrix.dense.shape[1] + linear.columns[job] + 1
    for k in range(offset, linear.width[job], WIDEST_PACK):
        first = linear.start[job] + k
        stride = linear.stride[job]
        for row in range(team, weight_rows, teams):
            store(counts.by_column, first + row * stride, splat(ZERO))
        if team == 0:
            store(counts.by_class, counts.first_class[job] + k, splat(ZERO))
    seen = counts.seen[counts.first_seen[job] : counts.first_seen[job + 1]]
    for column in range(lane, len(seen), lanes):
        seen[uint64(column)] = 0


def count_row(job: int, offset: int, matrix: Matrix, row: int, linear: Linear, counts: Counts) -> None:
    """Add a row to the counts of its classes. Columns that the classifier does not keep go to a spare row."""
    start = uint64(matrix.row_start[row])
    middle = uint64(binary_stop(matrix, row))
    stop = uint64(matrix.row_stop[row])
    stride = linear.stride[job]
    spare = linear.columns[job]
    for k in range(offset, linear.width[job], WIDEST_PACK):
        target = load(matrix.targets, matrix.first_target[row] + k)
        if pack_max(target) > ZERO:
            features = value_totals(matrix, matrix.row_start[row], matrix.row_start[row + 1])[0]
            add_to(counts.by_class, counts.first_class[job] + k, target * features)
            add_to(counts.by_column, linear.start[job] + k, target)
            first = linear.start[job] + (1 + matrix.dense.shape[1]) * stride + k
            for at in range(start, middle):
                add_to(counts.by_column, first + stride * min(int64(matrix.columns[at]), spare), target)
            for at in range(middle, stop):
                column = min(int64(matrix.columns[at]), spare)
                add_to(counts.by_column, first + stride * column, target * matrix.values[at])


@per_block
def fit(
    job: int, lane: int, lanes: int, matrix: Matrix, subsets: Subsets, linear: Linear, counts: Counts, smoothing: float
) -> None:
    """Count the rows of a classifier's subset that are not counted yet, and turn all its counts into weights."""
    partial_sums = shared_array(MOST_WARPS, float32)
    team, teams, offset = team_of(lane, lanes)
    counted = counts.rows[job] if counts.are_kept else 0
    first_new = subsets.start[job] + counted
    if first_new >= subsets.stop[job]:
        return
    if counted == 0:
        forget(job, lane, lanes, matrix, linear, counts)
    private_columns = counts.private_columns[job] if counted else ZERO
    sync()

    seen = counts.seen[counts.first_seen[job] : counts.first_seen[job + 1]]
    new_private = 0
    for place in range(first_new + lane, subsets.stop[job], lanes):
        row = subsets.rows[place]
        new_private += matrix.row_start[row + 1] - matrix.row_stop[row]
        for at in range(uint64(matrix.row_start[row]), uint64(matrix.row_stop[row])):
            seen[uint64(matrix.columns[at])] = 1
    for place in range(first_new + team, subsets.stop[job], teams):
        count_row(job, offset, matrix, subsets.rows[place], linear, counts)
    private_columns += block_sum(new_private, lane, lanes, partial_sums)

    seen_columns = 0
    for column in range(lane, len(seen), lanes):
        seen_columns += int64(seen[uint64(column)])
    vocabulary = max(private_columns + block_sum(seen_columns, lane, lanes, partial_sums), ONE)
    if lane == 0:
        counts.rows[job] = subsets.stop[job] - subsets.start[job]
        counts.private_columns[job] = private_columns

    alpha = float32(smoothing)
    stride = linear.stride[job]
    for k in range(offset, linear.width[job], WIDEST_PACK):
        if team == 0:
            rows = load(counts.by_column, linear.start[job] + k)
            prior = where_positive(rows, log(maximum(rows, splat(TINY))), splat(ABSENT))
            store(linear.weights, linear.start[job] + k, prior)
        log_total = log(load(counts.by_class, counts.first_class[job] + k) + alpha * vocabulary)
        first = linear.start[job] + (1 + matrix.dense.shape[1]) * stride + k
        for column in range(team, linear.columns[job], teams):
            if seen[uint64(column)]:
                count = load(counts.by_column, first + column * stride)
                store(linear.weights, first + column * stride, log(count + alpha) - log_total)

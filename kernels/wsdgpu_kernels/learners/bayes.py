"""Multinomial naive Bayes. A feature that no training row has gets no weight."""

from typing import NamedTuple

from wsdgpu_kernels.kernel import I64, U8, float32, int64, per_warp, uint64
from wsdgpu_kernels.learners.linear import ABSENT, ZERO, Linear, Matrix, Subsets, binary_stop, value_totals
from wsdgpu_kernels.primitives import (
    add_to,
    load,
    log,
    maximum,
    pack_max,
    pack_size,
    splat,
    store,
    sync,
    warp_sum,
    where_positive,
)

TINY = float32(1e-20)


class Marks(NamedTuple):
    """Scratch room: a flag for each column of each classifier's word."""

    seen: U8
    start: I64


def count_vocabulary(job: int, lane: int, lanes: int, matrix: Matrix, subsets: Subsets, marks: Marks) -> float:
    first, stop = marks.start[job], marks.start[job + 1]
    for at in range(first + lane, stop, lanes):
        marks.seen[uint64(at)] = 0
    sync()
    count = 0
    for place in range(subsets.start[job] + lane, subsets.stop[job], lanes):
        row = subsets.rows[place]
        count += matrix.row_start[row + 1] - matrix.row_stop[row]
        for at in range(uint64(matrix.row_start[row]), uint64(matrix.row_stop[row])):
            marks.seen[uint64(first + int64(matrix.columns[at]))] = 1
    sync()
    for at in range(first + lane, stop, lanes):
        count += int64(marks.seen[uint64(at)])
    return warp_sum(count)


@per_warp
def fit(
    job: int, lane: int, lanes: int, matrix: Matrix, subsets: Subsets, linear: Linear, marks: Marks, smoothing: float
) -> None:
    """A classifier may keep only the first columns of its word. A spare row takes the others' counts."""
    if subsets.start[job] == subsets.stop[job]:
        return
    weights, stride, kept, alpha = linear.weights, linear.stride[job], linear.columns[job], float32(smoothing)
    vocabulary = count_vocabulary(job, lane, lanes, matrix, subsets, marks)
    for k in range(lane * pack_size(), linear.width[job], lanes * pack_size()):
        first = linear.start[job] + (1 + matrix.dense.shape[1]) * stride + k
        for column in range(kept + 1):
            store(weights, first + column * stride, splat(ZERO))
        rows, features = splat(ZERO), splat(ZERO)
        for place in range(subsets.start[job], subsets.stop[job]):
            row = subsets.rows[place]
            target = load(matrix.targets, matrix.first_target[row] + k)
            if pack_max(target) > ZERO:
                rows += target
                features += target * value_totals(matrix, matrix.row_start[row], matrix.row_start[row + 1])[0]
                middle = uint64(binary_stop(matrix, row))
                for at in range(uint64(matrix.row_start[row]), middle):
                    add_to(weights, first + stride * min(int64(matrix.columns[at]), kept), target)
                for at in range(middle, uint64(matrix.row_stop[row])):
                    add_to(weights, first + stride * min(int64(matrix.columns[at]), kept), target * matrix.values[at])
        store(weights, linear.start[job] + k, where_positive(rows, log(maximum(rows, splat(TINY))), splat(ABSENT)))
        norm = log(features + alpha * max(vocabulary, float32(1)))
        for column in range(kept):
            if marks.seen[uint64(marks.start[job] + column)]:
                at = first + column * stride
                store(weights, at, log(load(weights, at) + alpha) - norm)

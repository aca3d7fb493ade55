"""Batches of linear classifiers over ragged matrices, and the rules that combine their outputs."""

from typing import Any, NamedTuple

from wsdgpu_kernels.kernel import F32, I64, U32, F32x2, float32, int64, per_item, uint64
from wsdgpu_kernels.primitives import (
    Pack,
    exp,
    load,
    maximum,
    pack_max,
    pack_size,
    pack_sum,
    splat,
    store,
    where_positive,
)

ZERO, ONE = float32(0), float32(1)
# The bias of a class that has no training rows, or that only pads a row.
ABSENT = float32(-1e6)
LOWEST_EXPONENT = float32(-60)
# In the order of the names in `wsdgpu.settings.RULES`.
MAX_RULE, MIN_RULE, MEAN_RULE, MAJORITY_RULE = range(4)


class Matrix(NamedTuple):
    """The rows of many words: sparse features numbered within each word, a dense block, and class weights.

    A row lists last the columns that no other row has. Where `row_stop` leaves those out, learners go by their totals,
    which gives the same weights for the rest from a quarter of the columns.
    """

    row_start: I64  # and the end of the last row
    row_stop: I64
    columns: U32
    values: F32  # a positive one beside each of `columns`, or none at all if the features are binary
    dense: F32x2
    dense_norm: F32  # the squared length of each dense row
    first_target: I64
    targets: F32  # what a row counts towards each class: 1 for a plain label, any amounts for weighted or soft ones


class Linear(NamedTuple):
    """Classifiers. Each has a row of `width` class weights for its bias, each dense column and each sparse column."""

    weights: F32
    start: I64
    stride: I64  # from one row to the next
    width: I64
    columns: I64  # sparse ones


class Subsets(NamedTuple):
    """A list of matrix rows for each classifier."""

    rows: I64
    start: I64
    stop: I64


def dot(weights: F32, at: int, stride: int, columns: Any, start: int, stop: int, dense: F32x2, row: int) -> Pack:
    """One pack of class scores, whose biases are at `at`. Four sums keep several loads in flight."""
    a, b, c, d = load(weights, at), splat(ZERO), splat(ZERO), splat(ZERO)
    at += stride
    for column in range(0, dense.shape[1], 4):
        a += load(weights, at) * dense[uint64(row), uint64(column)]
        b += load(weights, at + stride) * dense[uint64(row), uint64(column + 1)]
        c += load(weights, at + 2 * stride) * dense[uint64(row), uint64(column + 2)]
        d += load(weights, at + 3 * stride) * dense[uint64(row), uint64(column + 3)]
        at += 4 * stride
    while start + 4 <= stop:
        a += load(weights, at + stride * int64(columns[uint64(start)]))
        b += load(weights, at + stride * int64(columns[uint64(start + 1)]))
        c += load(weights, at + stride * int64(columns[uint64(start + 2)]))
        d += load(weights, at + stride * int64(columns[uint64(start + 3)]))
        start += 4
    while start < stop:
        a += load(weights, at + stride * int64(columns[uint64(start)]))
        start += 1
    return (a + b) + (c + d)


def binary_stop(matrix: Matrix, row: int) -> int:
    """A row is binary up to here and has values from here on. One part is empty, so no loop asks at each place."""
    return matrix.row_start[row] if len(matrix.values) else matrix.row_stop[row]


def value_totals(matrix: Matrix, start: int, stop: int) -> tuple[Any, Any]:
    """The sum of the values at some places, and of their squares."""
    if not len(matrix.values):
        return float32(stop - start), float32(stop - start)
    total = squares = ZERO
    for place in range(uint64(start), uint64(stop)):
        total += matrix.values[place]
        squares += matrix.values[place] * matrix.values[place]
    return total, squares


def row_scores(matrix: Matrix, row: int, weights: F32, at: int, stride: int) -> Pack:
    middle, first = binary_stop(matrix, row), at + (1 + matrix.dense.shape[1]) * stride
    scores = dot(weights, at, stride, matrix.columns, matrix.row_start[row], middle, matrix.dense, row)
    for place in range(uint64(middle), uint64(matrix.row_stop[row])):
        scores += load(weights, first + stride * int64(matrix.columns[place])) * matrix.values[place]
    return scores


def softmax(values: F32, at: int, width: int) -> None:
    top, total = splat(ABSENT * float32(1e6)), splat(ZERO)
    for k in range(at, at + width, pack_size()):
        top = maximum(top, load(values, k))
    for k in range(at, at + width, pack_size()):
        power = exp(maximum(load(values, k) - pack_max(top), splat(LOWEST_EXPONENT)))
        store(values, k, power)
        total += power
    for k in range(at, at + width, pack_size()):
        store(values, k, load(values, k) / pack_sum(total))


def strongest(values: F32, at: int, count: int) -> int:
    """Ties go to the first class, which is the more frequent in the labeled data."""
    best = 0
    for k in range(1, count):
        if values[uint64(at + k)] > values[uint64(at + best)]:
            best = k
    return best


def combine(support: F32, at: int, members: int, width: int, rule: int) -> None:
    """Table 1 of Le et al. The members' distributions lie in a row, and the result replaces the first."""
    if rule == MAJORITY_RULE:
        # What is left of the distributions settles tied votes.
        for member in range(members):
            vote = at + member * width + strongest(support, at + member * width, width)
            for k in range(at + member * width, at + (member + 1) * width):
                support[k] = support[k] * float32(1e-4) + (float32(1 - 1e-4) if k == vote else ZERO)
    for k in range(at, at + width, pack_size()):
        overall = load(support, k)
        for member in range(1, members):
            other = load(support, k + member * width)
            if rule == MAX_RULE:
                overall = maximum(overall, other)
            elif rule == MIN_RULE:
                overall = where_positive(overall - other, other, overall)
            else:
                overall += other
        store(support, k, overall if rule <= MIN_RULE else overall / float32(members))


@per_item
def score(item: int, matrix: Matrix, linear: Linear, rows: I64, classifier: I64, scores: F32x2) -> None:
    job = classifier[item]
    for k in range(0, linear.width[job], pack_size()):
        pack = row_scores(matrix, rows[item], linear.weights, linear.start[job] + k, linear.stride[job])
        store(scores, item * scores.shape[1] + k, pack)


@per_item
def combine_scores(row: int, scores: F32x2, members: int, rule: int) -> None:
    """Put the members' combined support in place of the first one's scores."""
    width = scores.shape[1] // members
    for member in range(members):
        softmax(scores[row], member * width, width)
    combine(scores[row], 0, members, width, rule)

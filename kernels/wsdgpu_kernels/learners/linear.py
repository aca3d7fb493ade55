"""Batches of linear classifiers over ragged matrices, and the rules that combine their outputs."""

from typing import Any, NamedTuple

from wsdgpu_kernels.kernel import F32, I64, U32, F32x2, float32, int64, per_item, uint64
from wsdgpu_kernels.primitives import (
    Pack,
    exp,
    load,
    maximum,
    multiply_add,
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
# In the order of the names in `wsdgpu.core.settings.RULES`.
MAX_RULE, MIN_RULE, MEAN_RULE, MAJORITY_RULE = range(4)


class Matrix(NamedTuple):
    """The rows of many words: sparse features numbered within each word, a dense block, and class weights.

    A row lists last its *private* columns, which no other row has. Where `row_stop` leaves those out, learners go by
    their totals, which gives the same weights for the rest from a quarter of the columns.
    """

    row_start: I64  # [rows + 1] in `columns`
    row_stop: I64  # [rows]
    columns: U32  # [entries]
    values: F32  # [entries] all positive. Empty if the features are binary
    dense: F32x2  # [rows, dense columns] with a multiple of four columns
    dense_norm: F32  # [rows] the squared length of each dense row
    first_target: I64  # [rows + 1] in `targets`
    targets: F32  # what a row counts towards each class: 1 for a plain label, any amounts for weighted or soft ones


class Linear(NamedTuple):
    """Classifiers. Each has a row of `width` class weights for its bias, each dense column and each sparse column."""

    weights: F32
    start: I64  # [classifiers] in `weights`
    stride: I64  # [classifiers] from one row to the next
    width: I64  # [classifiers] the number of classes, padded to a multiple of WIDEST_PACK
    columns: I64  # [classifiers] the number of sparse columns


class Subsets(NamedTuple):
    """A list of matrix rows for each classifier."""

    rows: I64
    start: I64  # [classifiers] in `rows`
    stop: I64  # [classifiers]


def dot(
    weights: F32,
    at: int,
    stride: int,
    columns: Any,
    start: int,
    stop: int,
    dense: F32x2,
    row: int,
    team: int,
    teams: int,
) -> Pack:
    """Return one pack of class scores for `dense[row]` and the binary features `columns[start:stop]`.

    The biases of these classes are at `at`. Several teams take four features each in turn, and each gets its own
    part of the sum. A lane that works alone is team 0 of 1.
    """
    # Four sums keep several loads in flight.
    a = load(weights, at) if team == 0 else splat(ZERO)
    b = c = d = splat(ZERO)
    at += stride
    own = at + 4 * team * stride
    for column in range(4 * team, dense.shape[1], 4 * teams):
        a = multiply_add(load(weights, own), splat(dense[uint64(row), uint64(column)]), a)
        b = multiply_add(load(weights, own + stride), splat(dense[uint64(row), uint64(column + 1)]), b)
        c = multiply_add(load(weights, own + 2 * stride), splat(dense[uint64(row), uint64(column + 2)]), c)
        d = multiply_add(load(weights, own + 3 * stride), splat(dense[uint64(row), uint64(column + 3)]), d)
        own += 4 * teams * stride
    at += dense.shape[1] * stride
    start += 4 * team
    while start + 4 <= stop:
        a += load(weights, at + stride * int64(columns[uint64(start)]))
        b += load(weights, at + stride * int64(columns[uint64(start + 1)]))
        c += load(weights, at + stride * int64(columns[uint64(start + 2)]))
        d += load(weights, at + stride * int64(columns[uint64(start + 3)]))
        start += 4 * teams
    while start < stop:
        a += load(weights, at + stride * int64(columns[uint64(start)]))
        start += 1
    return (a + b) + (c + d)


def binary_stop(matrix: Matrix, row: int) -> int:
    """A row is binary up to here and has values from here on. One part is empty, so no loop asks at each place."""
    return matrix.row_start[row] if len(matrix.values) else matrix.row_stop[row]


def value_at(matrix: Matrix, at: int) -> Any:
    """Return the value that goes with `matrix.columns[at]`."""
    return matrix.values[uint64(at)] if len(matrix.values) else ONE


def value_totals(matrix: Matrix, start: int, stop: int) -> tuple[Any, Any]:
    """Return the sum of the values at some places, and the sum of their squares."""
    if not len(matrix.values):
        return float32(stop - start), float32(stop - start)
    total = squares = ZERO
    for place in range(uint64(start), uint64(stop)):
        total += matrix.values[place]
        squares += matrix.values[place] * matrix.values[place]
    return total, squares


def row_scores(matrix: Matrix, row: int, weights: F32, at: int, stride: int) -> Pack:
    """Return one pack of class scores for a row. The biases of these classes are at `at`."""
    middle = binary_stop(matrix, row)
    first = at + (1 + matrix.dense.shape[1]) * stride
    scores = dot(weights, at, stride, matrix.columns, matrix.row_start[row], middle, matrix.dense, row, 0, 1)
    for place in range(uint64(middle), uint64(matrix.row_stop[row])):
        scores += load(weights, first + stride * int64(matrix.columns[place])) * matrix.values[place]
    return scores


def softmax(values: F32, at: int, width: int) -> None:
    """Turn `width` scores into probabilities, in place. One lane does all of it."""
    top = splat(ABSENT * float32(1e6))
    total = splat(ZERO)
    for k in range(at, at + width, pack_size()):
        top = maximum(top, load(values, k))
    for k in range(at, at + width, pack_size()):
        power = exp(maximum(load(values, k) - pack_max(top), splat(LOWEST_EXPONENT)))
        store(values, k, power)
        total += power
    for k in range(at, at + width, pack_size()):
        store(values, k, load(values, k) / pack_sum(total))


def strongest(values: F32, at: int, count: int) -> int:
    """Return the class with the largest value. Ties go to the first, which is the more frequent in the labels."""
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
    """Score `rows[item]` with `classifier[item]`. `scores` is [items, the largest width]."""
    job = classifier[item]
    for k in range(0, linear.width[job], pack_size()):
        pack = row_scores(matrix, rows[item], linear.weights, linear.start[job] + k, linear.stride[job])
        store(scores, item * scores.shape[1] + k, pack)


@per_item
def combine_scores(row: int, scores: F32x2, members: int, rule: int) -> None:
    """Put the members' combined support in place of the first one's scores. `scores` is [rows, members * width]."""
    width = scores.shape[1] // members
    for member in range(members):
        softmax(scores[row], member * width, width)
    combine(scores[row], 0, members, width, rule)

"""Maxent and the linear SVM, by coordinate ascent on their duals: a row at a time, with a lane for each class.

The weights are the sum of the rows, each times its dual values. Rows that join later start from zero duals, so a fit
goes on from where the last one ended. Both losses have an L2 penalty and no intercept. The SVM is one-against-the-rest
with the squared hinge.
"""

from typing import Any, NamedTuple

from wsdgpu_kernels.core.hashing import below, mix
from wsdgpu_kernels.kernel import F32, I64, float32, int64, per_warp, uint64
from wsdgpu_kernels.learners.linear import (
    ABSENT,
    LOWEST_EXPONENT,
    ONE,
    ZERO,
    Linear,
    Matrix,
    Subsets,
    binary_stop,
    row_scores,
    value_totals,
)
from wsdgpu_kernels.primitives import (
    Pack,
    add_to,
    exp,
    load,
    log,
    maximum,
    pack_max,
    pack_size,
    pack_sum,
    splat,
    store,
    warp_max,
    warp_sum,
    where_positive,
)

MAXENT, SVM = range(2)
MOST_PASSES = 1000
MOST_NEWTON_STEPS = 20
NEWTON_TOLERANCE = float32(0.5)
LEAST_PROBABILITY = float32(1e-12)
# A step is skipped if it would move its row's scores by less than this share of the tolerance.
NEGLIGIBLE = 0.25
SCRATCH_ROWS = 3


class Duals(NamedTuple):
    values: F32  # for each classifier: its scratch rows, then a row for each training row
    start: I64
    fitted: I64  # how many training rows earlier fits have seen


class Objective(NamedTuple):
    loss: int
    c: float
    tolerance: float  # of the mean change that a step makes to its own row's scores


def minimum(a: Pack, b: Pack) -> Pack:
    return where_positive(a - b, b, a)


def magnitude(a: Pack) -> Pack:
    return maximum(a, ZERO - a)


def svm_dual(others: Pack, target: Pack, total: Any, norm: Any, c: Any) -> Pack:
    """The best dual value, given the score that the other rows produce. The loss is quadratic in three stretches."""
    pull_up, pull_down = (c + c) * target, (c + c) * maximum(total - target, splat(ZERO))
    up, down = pull_up * (ONE - others), ZERO - pull_down * (ONE + others)
    between = (up + down) / (ONE + norm * (pull_up + pull_down))
    reached = others + norm * between
    beyond = where_positive(reached, down, up) / (ONE + norm * where_positive(reached, pull_down, pull_up))
    return where_positive(magnitude(reached) - ONE, beyond, between)


def solve_distribution(work: F32, goal: int, q: int, gap: int, packs: Any, stiffness: Any) -> None:
    """Newton's method for the distribution q with log(q) + stiffness * q = goal - constant."""
    first, width, step = packs
    for _ in range(MOST_NEWTON_STEPS):
        weighted, weight = splat(ZERO), splat(ZERO)
        for k in range(first, width, step):
            p = load(work, q + k)
            residual = load(work, goal + k) - log(p) - stiffness * p
            store(work, gap + k, residual)
            slope = p / (ONE + stiffness * p)
            weighted += slope * residual
            weight += slope
        constant = warp_sum(pack_sum(weighted)) / warp_sum(pack_sum(weight))
        total, moved = splat(ZERO), splat(ZERO)
        for k in range(first, width, step):
            p, residual = load(work, q + k), load(work, gap + k) - constant
            power = minimum(maximum(residual / (ONE + stiffness * p), splat(LOWEST_EXPONENT / 2)), splat(float32(30)))
            # The step in log(q) overshoots upward, where the linear term alone bounds it.
            new = maximum(
                minimum(p * exp(power), p + maximum(residual, splat(ZERO)) / stiffness), splat(LEAST_PROBABILITY)
            )
            store(work, q + k, new)
            total += new
            moved += magnitude(new - p)
        scale = ONE / warp_sum(pack_sum(total))
        for k in range(first, width, step):
            store(work, q + k, load(work, q + k) * scale)
        if warp_sum(pack_sum(moved)) * stiffness < NEWTON_TOLERANCE:
            break


def start_distribution(work: F32, scores: int, q: int, packs: Any) -> None:
    """The softmax of the scores."""
    first, width, step = packs
    top, total = splat(ABSENT), splat(ZERO)
    for k in range(first, width, step):
        top = maximum(top, load(work, scores + k))
    highest = warp_max(pack_max(top))
    for k in range(first, width, step):
        power = exp(maximum(load(work, scores + k) - highest, splat(LOWEST_EXPONENT / 3)))
        store(work, q + k, power)
        total += power
    scale = ONE / warp_sum(pack_sum(total))
    for k in range(first, width, step):
        store(work, q + k, load(work, q + k) * scale)


def spread(matrix: Matrix, row: int, weights: F32, at: int, stride: int, change: Pack) -> None:
    at += stride
    for column in range(uint64(matrix.dense.shape[1])):
        add_to(weights, at, change * matrix.dense[uint64(row), column])
        at += stride
    middle = uint64(binary_stop(matrix, row))
    for place in range(uint64(matrix.row_start[row]), middle):
        add_to(weights, at + stride * int64(matrix.columns[place]), change)
    for place in range(middle, uint64(matrix.row_stop[row])):
        add_to(weights, at + stride * int64(matrix.columns[place]), change * matrix.values[place])


def visit(
    job: int,
    packs: Any,
    matrix: Matrix,
    row: int,
    linear: Linear,
    duals: Duals,
    place: int,
    is_new: bool,
    objective: Objective,
) -> Pack:
    """Give one row its best duals. Return how far that moved its scores."""
    first, width, step = packs
    work, weights, start, stride = duals.values, linear.weights, linear.start[job], linear.stride[job]
    scores, q, gap = duals.start[job], duals.start[job] + width, duals.start[job] + 2 * width
    own, targets, c = scores + (SCRATCH_ROWS + place) * width, matrix.first_target[row], float32(objective.c)
    norm = value_totals(matrix, matrix.row_start[row], matrix.row_start[row + 1])[1] + matrix.dense_norm[row]
    private = value_totals(matrix, matrix.row_stop[row], matrix.row_start[row + 1])[1]
    mass, moved = splat(ZERO), splat(ZERO)
    for k in range(first, width, step):
        mass += load(matrix.targets, targets + k)
        store(work, scores + k, row_scores(matrix, row, weights, start + k, stride) + private * load(work, own + k))
    total = warp_sum(pack_sum(mass))
    if total == ZERO or norm == ZERO:
        return moved
    if objective.loss == MAXENT:
        # The duals are c * (targets - total * q), where q is a distribution.
        if is_new:
            start_distribution(work, scores, q, packs)
        for k in range(first, width, step):
            held = (load(matrix.targets, targets + k) - load(work, own + k) / c) / total
            store(work, scores + k, load(work, scores + k) + c * total * norm * held)
            if not is_new:
                store(work, q + k, maximum(held, splat(LEAST_PROBABILITY)))
        solve_distribution(work, scores, q, gap, packs, c * total * norm)
    for k in range(first, width, step):
        old, target = load(work, own + k), load(matrix.targets, targets + k)
        if objective.loss == MAXENT:
            new = c * (target - total * load(work, q + k))
        else:
            new = svm_dual(load(work, scores + k) - norm * old, target, total, norm, c)
        shift = magnitude(new - old) * norm
        if pack_max(shift) > float32(NEGLIGIBLE * objective.tolerance):
            spread(matrix, row, weights, start + k, stride, new - old)
            store(work, own + k, new)
            moved += shift
    return moved


def coprime_step(count: int, key: int) -> int:
    """A step that reaches each of `count` places once, which shuffles without any state."""
    step = below(key, count)
    while True:
        a, b = step, count
        while b:
            a, b = b, a % b
        if a == 1:
            return step
        step += 1


@per_warp
def fit(
    job: int,
    lane: int,
    lanes: int,
    matrix: Matrix,
    subsets: Subsets,
    linear: Linear,
    duals: Duals,
    objective: Objective,
) -> None:
    rows, count, fitted = subsets.start[job], subsets.stop[job] - subsets.start[job], duals.fitted[job]
    if count <= fitted:
        return
    packs = lane * pack_size(), linear.width[job], lanes * pack_size()
    for k in range(packs[0], packs[1], packs[2]):
        bias = load(linear.weights, linear.start[job] + k) if fitted else splat(ABSENT)
        for place in range(fitted, count):
            bias = where_positive(
                load(matrix.targets, matrix.first_target[subsets.rows[rows + place]] + k), splat(ZERO), bias
            )
        store(linear.weights, linear.start[job] + k, bias)
    for sweep in range(MOST_PASSES):
        # The first pass takes the new rows alone.
        first = fitted if sweep == 0 else 0
        size = count - first
        step, place, moved = coprime_step(size, mix(sweep, count)), below(mix(count, sweep + 1), size), splat(ZERO)
        for _ in range(size):
            place = place + step if place + step < size else place + step - size
            moved += visit(
                job,
                packs,
                matrix,
                subsets.rows[rows + first + place],
                linear,
                duals,
                first + place,
                sweep == 0,
                objective,
            )
        if sweep > 0 and warp_sum(pack_sum(moved)) <= objective.tolerance * count:
            break
    duals.fitted[job] = count

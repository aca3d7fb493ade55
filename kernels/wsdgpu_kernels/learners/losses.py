"""The best dual values of one row while all other rows keep theirs, for the SVM and for maxent.

The lanes of one warp call these together, and share the row's classes. `classes` is this lane's range of them, as the
start, stop and step. The other integers are places in `work` at which a value for each class begins.
"""

from typing import Any

from wsdgpu_kernels.kernel import F32, float32
from wsdgpu_kernels.learners.linear import ABSENT, LOWEST_EXPONENT, ONE, ZERO
from wsdgpu_kernels.primitives import (
    Pack,
    exp,
    load,
    log,
    maximum,
    pack_max,
    pack_sum,
    splat,
    store,
    warp_max,
    warp_sum,
    where_positive,
)

MOST_NEWTON_STEPS = 20
NEWTON_TOLERANCE = float32(0.5)
LEAST_PROBABILITY = float32(1e-12)
# Limits on the powers of e, within which products of probabilities stay in float32's range.
LOWEST_START = float32(LOWEST_EXPONENT / 3)
LOWEST_STEP = float32(LOWEST_EXPONENT / 2)
HIGHEST_STEP = float32(30)


def minimum(a: Pack, b: Pack) -> Pack:
    """Return the smaller of each pair."""
    return where_positive(a - b, b, a)


def magnitude(a: Pack) -> Pack:
    """Return the absolute values."""
    return maximum(a, ZERO - a)


def svm_dual(others: Pack, target: Pack, mass: Any, norm: Any, c: Any) -> Pack:
    """Return the best dual value under the squared hinge, given the score that the other rows produce.

    A row counts `target` times for its class and `mass - target` times against it. So its loss is quadratic in three
    stretches of the score: below -1, between -1 and 1, and above 1.
    """
    pull_up = (c + c) * target
    pull_down = (c + c) * maximum(mass - target, splat(ZERO))
    up = pull_up * (ONE - others)
    down = ZERO - pull_down * (ONE + others)
    between = (up + down) / (ONE + norm * (pull_up + pull_down))
    reached = others + norm * between
    beyond = where_positive(reached, down, up) / (ONE + norm * where_positive(reached, pull_down, pull_up))
    return where_positive(magnitude(reached) - ONE, beyond, between)


def scale_to_one(work: F32, q: int, classes: Any, total: Pack) -> None:
    """Divide the values at `q` by their sum, of which `total` is this lane's part."""
    scale = ONE / warp_sum(pack_sum(total))
    for k in range(classes[0], classes[1], classes[2]):
        store(work, q + k, load(work, q + k) * scale)


def start_distribution(work: F32, scores: int, q: int, classes: Any) -> None:
    """Write the softmax of the scores at `q`."""
    top = splat(ABSENT)
    for k in range(classes[0], classes[1], classes[2]):
        top = maximum(top, load(work, scores + k))
    highest = warp_max(pack_max(top))
    total = splat(ZERO)
    for k in range(classes[0], classes[1], classes[2]):
        power = exp(maximum(load(work, scores + k) - highest, splat(LOWEST_START)))
        store(work, q + k, power)
        total += power
    scale_to_one(work, q, classes, total)


def solve_distribution(work: F32, goal: int, q: int, residuals: int, classes: Any, stiffness: Any) -> None:
    """Improve the distribution at `q` by Newton's method, until `log(q) + stiffness * q = goal - constant`."""
    for _ in range(MOST_NEWTON_STEPS):
        weighted_residual = splat(ZERO)
        total_slope = splat(ZERO)
        for k in range(classes[0], classes[1], classes[2]):
            old = load(work, q + k)
            residual = load(work, goal + k) - log(old) - stiffness * old
            store(work, residuals + k, residual)
            slope = old / (ONE + stiffness * old)
            weighted_residual += slope * residual
            total_slope += slope
        constant = warp_sum(pack_sum(weighted_residual)) / warp_sum(pack_sum(total_slope))
        total = splat(ZERO)
        moved = splat(ZERO)
        for k in range(classes[0], classes[1], classes[2]):
            old = load(work, q + k)
            residual = load(work, residuals + k) - constant
            step = minimum(maximum(residual / (ONE + stiffness * old), splat(LOWEST_STEP)), splat(HIGHEST_STEP))
            # A step in log(q) overshoots upward, where the linear term alone bounds it.
            bound = old + maximum(residual, splat(ZERO)) / stiffness
            new = maximum(minimum(old * exp(step), bound), splat(LEAST_PROBABILITY))
            store(work, q + k, new)
            total += new
            moved += magnitude(new - old)
        scale_to_one(work, q, classes, total)
        if warp_sum(pack_sum(moved)) * stiffness < NEWTON_TOLERANCE:
            break

"""How well scores, times each of several factors, predict held-out labels."""

import math

from wsdgpu_kernels.kernel import F32, I64, F32x2, float32, per_item
from wsdgpu_kernels.learners.linear import ABSENT, LOWEST_EXPONENT, ZERO, Matrix
from wsdgpu_kernels.primitives import exp, load, maximum, pack_max, pack_size, pack_sum, splat, where_positive


@per_item
def log_loss(
    item: int, matrix: Matrix, rows: I64, first: I64, width: I64, scores: F32x2, factors: F32, out: F32x2
) -> None:
    """The loss of one word at one factor. A row whose senses its classifier never saw says nothing about the factor."""
    word, factor = item // len(factors), factors[item % len(factors)]
    loss = 0.0
    for place in range(first[word], first[word + 1]):
        at, targets = place * scores.shape[1], matrix.first_target[rows[place]]
        top, total, right, best_right = splat(ABSENT), splat(ZERO), splat(ZERO), splat(ABSENT)
        for k in range(0, width[word], pack_size()):
            top = maximum(top, load(scores, at + k))
        for k in range(0, width[word], pack_size()):
            score, target = load(scores, at + k), load(matrix.targets, targets + k)
            power = exp(maximum((score - pack_max(top)) * factor, splat(LOWEST_EXPONENT)))
            total += power
            right += where_positive(target, power, splat(ZERO))
            best_right = maximum(best_right, where_positive(target, score, splat(ABSENT)))
        if pack_max(best_right) > ABSENT / float32(2):
            loss += math.log(pack_sum(total) / pack_sum(right))
    out[word, item % len(factors)] = loss

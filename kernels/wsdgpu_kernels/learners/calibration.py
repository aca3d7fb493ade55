"""Fitting and applying the numbers that make a classifier's output a probability."""

import math
from typing import Any

from wsdgpu_kernels.kernel import F32, I8, I64, F32x2, float32, per_item
from wsdgpu_kernels.learners.linear import ABSENT, LOWEST_EXPONENT, ONE, ZERO, Matrix, strongest
from wsdgpu_kernels.primitives import exp, load, maximum, pack_max, pack_size, pack_sum, splat, where_positive

# The outcome of a labeled row that no classifier was tested on. Otherwise it is 1 if right, and 0 if wrong.
NOT_HELD_OUT = -1
LEAST_LIKELIHOOD = float32(1e-6)
JUST_BELOW_ONE = float32(1 - 1e-6)


@per_item
def log_loss(item: int, matrix: Matrix, rows: I64, scores: F32x2, factors: F32, losses: F32x2) -> None:
    """The log loss of one held-out row, when its scores are multiplied by one factor before the softmax.

    rows: [labeled row], its number in `matrix`. scores: [labeled row, class]. factors: [factor].
    losses: [labeled row, factor], written. A row whose senses its classifier never saw gets zero, as it says nothing
    about the factor.
    """
    place, column = item // len(factors), item % len(factors)
    first_score = place * scores.shape[1]
    first_target = matrix.first_target[rows[place]]
    width = matrix.first_target[rows[place] + 1] - first_target
    top = splat(ABSENT)
    for k in range(0, width, pack_size()):
        top = maximum(top, load(scores, first_score + k))
    total = splat(ZERO)
    right = splat(ZERO)
    best_right = splat(ABSENT)
    for k in range(0, width, pack_size()):
        score = load(scores, first_score + k)
        target = load(matrix.targets, first_target + k)
        power = exp(maximum((score - pack_max(top)) * factors[column], splat(LOWEST_EXPONENT)))
        total += power
        right += where_positive(target, power, splat(ZERO))
        best_right = maximum(best_right, where_positive(target, score, splat(ABSENT)))
    losses[place, column] = ZERO
    if pack_max(best_right) > ABSENT / float32(2):
        losses[place, column] = math.log(pack_sum(total) / pack_sum(right))


@per_item
def sum_by_word(item: int, values: F32x2, first: I64, sums: F32x2) -> None:
    """Add up one column over one word's rows, in their order.

    values: [row, column]. first: [word + 1], each word's first row. sums: [word, column], written.
    """
    word, column = item // values.shape[1], item % values.shape[1]
    total = ZERO
    for row in range(first[word], first[word + 1]):
        total += values[row, column]
    sums[word, column] = total


def tempered(support: Any, top: Any, power: Any) -> Any:
    """A sense's support relative to the best one's, raised to a power."""
    return math.pow(support / top, power) if support > ZERO else ZERO


def mixed(probability: Any, share: Any, senses: int) -> Any:
    """A probability, after a share of the whole has been spread evenly over the senses."""
    return probability + share * (ONE / float32(senses) - probability)


@per_item
def temper_best(item: int, support: F32x2, word: I64, senses: I64, powers: F32, best: F32x2) -> None:
    """The probability that one row's best sense has, when its support is raised to one power.

    support: [row, sense]. word: [row]. senses: [word], how many. powers: [power]. best: [row, power], written.
    """
    row, column = item // len(powers), item % len(powers)
    count = senses[word[row]]
    top = support[row, strongest(support[row], 0, count)]
    total = ZERO
    for sense in range(count):
        total += tempered(support[row, sense], top, powers[column])
    best[row, column] = ONE / max(total, ONE)


@per_item
def best_sense_loss(item: int, best: F32x2, outcomes: I8, first: I64, senses: I64, shares: F32, losses: F32x2) -> None:
    """How badly one word's best probabilities predict which guesses are right, for one power and one share.

    best: [row, power], from `temper_best`. outcomes: [row]. first: [word + 1], each word's first row.
    senses: [word], how many. shares: [share]. losses: [word, power * share], written with the log loss.
    """
    word, column = item // losses.shape[1], item % losses.shape[1]
    share = shares[column % len(shares)]
    power = column // len(shares)
    loss = ZERO
    for row in range(first[word], first[word + 1]):
        if outcomes[row] != NOT_HELD_OUT:
            probability = mixed(best[row, power], share, senses[word])
            likelihood = probability if outcomes[row] else ONE - probability
            loss -= math.log(max(likelihood, LEAST_LIKELIHOOD))
    losses[word, column] = loss


@per_item
def calibrate_rows(row: int, support: F32x2, word_of: I64, senses: I64, powers: F32, shares: F32) -> None:
    """Turn one row's support into probabilities, in place.

    support: [row, sense]. word_of: [row]. senses, powers, shares: [word].
    """
    word = word_of[row]
    count = senses[word]
    best = strongest(support[row], 0, count)
    top = support[row, best]
    total = ZERO
    for sense in range(count):
        support[row, sense] = tempered(support[row, sense], top, powers[word])
        total += support[row, sense]
    for sense in range(count):
        support[row, sense] = mixed(support[row, sense] / total, shares[word], count)
    # Rounding can make close values equal, and a tie would go to the earlier sense.
    for sense in range(best):
        support[row, sense] = min(support[row, sense], support[row, best] * JUST_BELOW_ONE)
    for sense in range(best + 1, count):
        support[row, sense] = min(support[row, sense], support[row, best])

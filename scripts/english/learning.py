"""AdaGrad on the log loss of the tagger's and the parser's own decisions, through the features that they run with."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from wsdgpu_kernels.targets.cpu import specializer
from wsdgpu_kernels.text.classifier import weight_rows
from wsdgpu_kernels.text.parser import (
    MOVES,
    NO_TOKEN,
    PARSE_FEATURES,
    RIGHT,
    SHIFT,
    allowed_moves,
    begin_sentence,
    make_move,
    parse_features,
)
from wsdgpu_kernels.text.tagger import ALL_TAGS, TAG_FEATURES, tag_features

LEARNING_RATE = 0.1
DROPOUT = 0.15
# Skipping small gradients leaves most weights at zero, which keeps the file small.
SMALLEST_GRADIENT = 0.02
QUANTUM = 0.06  # the weight that 1 stands for in int8


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a function that calls the kernels' own functions."""
    return numba.njit(specializer.copy(function), nogil=True)


@numba.njit(fastmath=True)
def learn(weights, squares, rows, allowed, right):
    """Step towards the classes in the mask `right`. Return the best allowed class, and the best right one."""
    classes = weights.shape[1]
    scores = np.zeros(classes, np.float32)
    for place in range(len(rows)):
        if np.random.random() < DROPOUT:
            rows[place] = -1
        else:
            row = weights[rows[place]]
            for c in range(classes):
                scores[c] += row[c]
    best = best_right = -1
    for c in range(classes):
        if allowed >> c & 1 and (best < 0 or scores[c] > scores[best]):
            best = c
        if right >> c & 1 and (best_right < 0 or scores[c] > scores[best_right]):
            best_right = c
    top = scores[best]
    total = total_right = 1e-30
    for c in range(classes):
        scores[c] = np.exp(scores[c] - top) if allowed >> c & 1 else 0
        total += scores[c]
        total_right += scores[c] * (right >> c & 1)
    for c in range(classes):
        gradient = scores[c] * (right >> c & 1) / total_right - scores[c] / total
        if abs(gradient) > SMALLEST_GRADIENT:
            for row in rows:
                if row >= 0:
                    squares[row, c] += gradient * gradient
                    weights[row, c] += LEARNING_RATE * gradient / np.sqrt(squares[row, c])
    return best, best_right


@compiled
def tagging_pass(weights, squares, starts, stops, tokens, gold, word_class, only_tag):
    """Tag the sentences in random order, and learn from each decision."""
    features = np.empty(TAG_FEATURES, np.int64)
    for sentence in np.random.permutation(len(starts)):
        start = starts[sentence]
        stop = stops[sentence]
        for at in range(start, stop):
            tokens.tag[at] = only_tag[at]
            if not only_tag[at] and gold.tag[at]:
                tag_features(tokens, word_class, at, start, stop, features)
                weight_rows(features, TAG_FEATURES, weights)
                tokens.tag[at] = learn(weights, squares, features, ALL_TAGS, 1 << gold.tag[at])[0]


@numba.njit
def cheapest_moves(gold, forest, top, ahead, stop, allowed):
    """The dynamic oracle of Goldberg and Nivre (2013): the moves that lose the fewest gold arcs."""
    below = forest.below[top]
    head = top + gold.head[top] if gold.head[top] else stop
    orphans = 0
    for later in range(ahead, stop):
        orphans += later + gold.head[later] == top
    shift_cost = 0
    held = top
    while ahead < stop and held != NO_TOKEN:
        shift_cost += held + gold.head[held] == ahead
        shift_cost += held != top and ahead + gold.head[ahead] == held
        held = forest.below[held]
    left_cost = orphans + (head == below or head > ahead)
    right_cost = orphans + (head >= ahead)
    least = 1 << 30
    moves = 0
    for move in range(MOVES):
        if allowed >> move & 1:
            cost = shift_cost if move == SHIFT else left_cost if move < RIGHT else right_cost
            if move != SHIFT and head == (ahead if move < RIGHT else below) and move % RIGHT != gold.relation[top]:
                cost += 1
            if cost < least:
                least = cost
                moves = 0
            if cost == least:
                moves |= 1 << move
    return moves


@compiled
def parsing_pass(weights, squares, starts, stops, tokens, gold, forest, exploration):
    """Parse the sentences in random order, and learn from each move. `exploration` is how often to risk a wrong one."""
    features = np.empty(PARSE_FEATURES, np.int64)
    for sentence in np.random.permutation(len(starts)):
        start = starts[sentence]
        stop = stops[sentence]
        top, ahead = begin_sentence(forest, start, stop)
        allowed = allowed_moves(forest, top, ahead, stop)
        while allowed:
            parse_features(tokens, forest, start, stop, top, ahead, features)
            weight_rows(features, PARSE_FEATURES, weights)
            right = cheapest_moves(gold, forest, top, ahead, stop, allowed)
            best, best_right = learn(weights, squares, features, allowed, right)
            move = best if np.random.random() < exploration else best_right
            top, ahead = make_move(tokens, forest, top, ahead, move)
            allowed = allowed_moves(forest, top, ahead, stop)


@numba.njit
def seed(number):
    """Seed the calling thread's generator in Numba, which is not NumPy's."""
    np.random.seed(number)


def train(rows: int, classes: int, epochs: int, one_pass: Callable[[Any, Any, int], None]) -> np.ndarray:
    """Call `one_pass(weights, squares, epoch)` for each epoch. Return int8 weights, averaged over the later half."""
    seed(0)
    weights = np.zeros((rows, classes), np.float32)
    squares = np.full((rows, classes), 0.1, np.float32)  # AdaGrad's sums of squared gradients
    mean = np.zeros_like(weights)
    for epoch in range(epochs):
        one_pass(weights, squares, epoch)
        if epoch >= epochs // 2:
            mean += weights / (epochs - epochs // 2)
    return np.clip(np.round(mean / QUANTUM), -127, 127).astype(np.int8)

"""AdaGrad on the log loss of the tagger's and the parser's own decisions, through the features that they run with."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from wsdgpu_kernels.targets.cpu import specializer
from wsdgpu_kernels.text.parser import PARSE_FEATURES, RIGHT, SHIFT, allowed_moves, make_move, parse_features
from wsdgpu_kernels.text.tagger import ALL_TAGS, TAG_FEATURES, tag_features, weight_rows

LEARNING_RATE = 0.1
DROPOUT = 0.15
# Skipping small gradients leaves most weights at zero, which keeps the file small.
SMALLEST_GRADIENT = 0.02
QUANTUM = 0.06


def compiled(function: Callable[..., Any]) -> Any:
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
    features = np.empty(TAG_FEATURES, np.int64)
    for sentence in np.random.permutation(len(starts)):
        start, stop = starts[sentence], stops[sentence]
        for at in range(start, stop):
            tokens.tag[at] = only_tag[at]
            if not only_tag[at] and gold.tag[at]:
                tag_features(tokens, word_class, at, start, stop, features)
                weight_rows(features, TAG_FEATURES, weights)
                tokens.tag[at] = learn(weights, squares, features, ALL_TAGS, 1 << gold.tag[at])[0]


@numba.njit
def cheapest_moves(gold, stack, ahead, stop, allowed):
    """The dynamic oracle of Goldberg and Nivre (2013): the moves that lose the fewest gold arcs."""
    top, below = stack[-1], stack[-2] if len(stack) > 1 else -1
    head = top + gold.head[top] if gold.head[top] else stop
    orphans = 0
    for later in range(ahead, stop):
        orphans += later + gold.head[later] == top
    shift_cost = 0
    if ahead < stop:
        for held in stack:
            shift_cost += (held + gold.head[held] == ahead) + (held != top and ahead + gold.head[ahead] == held)
    left_cost = orphans + (head == below or head > ahead)
    right_cost = orphans + (head >= ahead)
    least, moves = 1 << 30, 0
    for move in range(2 * RIGHT):
        if allowed >> move & 1:
            cost = shift_cost if move == SHIFT else left_cost if move < RIGHT else right_cost
            if move != SHIFT and head == (ahead if move < RIGHT else below) and move % RIGHT != gold.relation[top]:
                cost += 1
            if cost <= least:
                least, moves = cost, (moves if cost == least else 0) | 1 << move
    return moves


@compiled
def parsing_pass(weights, squares, starts, stops, tokens, gold, forest, exploration):
    features = np.empty(PARSE_FEATURES, np.int64)
    for sentence in np.random.permutation(len(starts)):
        start, stop = starts[sentence], stops[sentence]
        depth, ahead = 0, start
        while ahead < stop or depth > 1:
            move = SHIFT
            if depth > 0:
                parse_features(tokens, forest, start, stop, depth, ahead, features)
                weight_rows(features, PARSE_FEATURES, weights)
                allowed = allowed_moves(depth, ahead < stop)
                right = cheapest_moves(gold, forest.stack[start : start + depth], ahead, stop, allowed)
                best, best_right = learn(weights, squares, features, allowed, right)
                move = best if np.random.random() < exploration else best_right
            depth, ahead = make_move(tokens, forest, start, depth, ahead, move)


@numba.njit
def seed(number):
    np.random.seed(number)


def train(rows: int, classes: int, epochs: int, one_pass: Callable[[Any, Any, int], None]) -> np.ndarray:
    """Int8 weights, averaged over the later passes."""
    seed(0)
    weights, squares = np.zeros((rows, classes), np.float32), np.full((rows, classes), 0.1, np.float32)
    mean = np.zeros_like(weights)
    for epoch in range(epochs):
        one_pass(weights, squares, epoch)
        if epoch >= epochs // 2:
            mean += weights / (epochs - epochs // 2)
    return np.clip(np.round(mean / QUANTUM), -127, 127).astype(np.int8)

"""Experts that share one view of the context: a projection of the dense block, which each sense's vector scores."""

import math
from typing import Any, NamedTuple

from wsdgpu_kernels.core.hashing import MISSING, Tables, below, find
from wsdgpu_kernels.features.templates import MOST_FEATURES
from wsdgpu_kernels.kernel import F32, I8, I64, F32x2, I8x2, I64x2, float32, int64, per_item, per_warp, uint64
from wsdgpu_kernels.learners.linear import ABSENT, ZERO
from wsdgpu_kernels.primitives import (
    WIDEST_PACK,
    load,
    local_array,
    maximum,
    multiply_add,
    pack_size,
    pack_sum,
    prefetch,
    splat,
    store,
)

# A step of the projection keeps this many rows by this many columns of sums in registers.
TILE_ROWS, TILE_COLUMNS = 4, 2 * WIDEST_PACK
# The view's numbers from this one on are never negative.
LINEAR_SIZE = 160
# A model keeps 32 bits of each feature's hash: those that choose its slot.
SHORT_KEY_SHIFT = 31
SHORT_KEY_MASK = 0xFFFFFFFF << SHORT_KEY_SHIFT


@per_warp
def project(tile: int, lane: int, lanes: int, dense: F32x2, weights: F32, out: F32x2) -> None:
    """Multiply some rows by a matrix that lies in panels of TILE_COLUMNS. Unlike BLAS, it adds in one fixed order."""
    last, depth, size = len(dense) - 1, dense.shape[1], out.shape[1]
    top = tile * TILE_ROWS
    a, b, c, d = uint64(top), uint64(min(top + 1, last)), uint64(min(top + 2, last)), uint64(min(top + 3, last))
    for half in range(lane * pack_size(), size // 2, lanes * pack_size()):
        panel, within = half // WIDEST_PACK * TILE_COLUMNS, half % WIDEST_PACK
        at = panel * depth + within
        a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = splat(ZERO)
        for column in range(uint64(depth)):
            left, right = load(weights, at), load(weights, at + WIDEST_PACK)
            x = splat(dense[a, column])
            a0, a1 = multiply_add(x, left, a0), multiply_add(x, right, a1)
            x = splat(dense[b, column])
            b0, b1 = multiply_add(x, left, b0), multiply_add(x, right, b1)
            x = splat(dense[c, column])
            c0, c1 = multiply_add(x, left, c0), multiply_add(x, right, c1)
            x = splat(dense[d, column])
            d0, d1 = multiply_add(x, left, d0), multiply_add(x, right, d1)
            at += TILE_COLUMNS
        for row, first, second in ((a, a0, a1), (b, b0, b1), (c, c0, c1), (d, d0, d1)):
            store(out, int64(row) * size + panel + within, first)
            store(out, int64(row) * size + panel + within + WIDEST_PACK, second)


class Scorer(NamedTuple):
    first_sense: I64  # of each word
    biases: F32  # of each sense
    first_vector: I64  # of each word; one with no expert has none
    vectors: I8x2
    shared_slots: I64  # features that move the view of the context, whatever the word
    shared_rows: I8x2
    shared_scale: float
    tables: Tables  # each word's own features, with a weight for each of its senses
    first_weight: I64
    weights: I8
    weight_scale: float


def known_rows(slots: I64, first: int, size: int, keys: I64, count: int, rows: I64) -> int:
    known = 0
    for place in range(uint64(count)):
        row = find(slots, first, size, keys[place] & SHORT_KEY_MASK)
        rows[uint64(known)] = row
        known += int64(row != MISSING)
    return known


def prefetch_run(array: Any, start: int, count: int) -> None:
    for line in range(start, start + count, 64):
        prefetch(array, line)


def add_evidence(scorer: Scorer, word: int, keys: I64, count: int, view: F32, scores: F32) -> None:
    """Each step's weights are asked for well before they are used, as few of them are in the cache."""
    senses, size = scorer.first_sense[word + 1] - scorer.first_sense[word], len(view)
    first, vectors, weights = scorer.tables.start[word], scorer.first_vector[word] * size, scorer.first_weight[word]
    slots = scorer.tables.start[word + 1] - first
    for place in range(uint64(count)):
        prefetch(scorer.shared_slots, below(keys[place], len(scorer.shared_slots)))
        prefetch(scorer.tables.slots, first + below(keys[place], slots))
    shared, own = local_array(MOST_FEATURES, int64), local_array(MOST_FEATURES, int64)
    shared_count = known_rows(scorer.shared_slots, 0, len(scorer.shared_slots), keys, count, shared)
    for place in range(uint64(shared_count)):
        shared[place] *= size
        prefetch_run(scorer.shared_rows, shared[place], size)
    own_count = known_rows(scorer.tables.slots, first, slots, keys, count, own)
    for place in range(uint64(own_count)):
        own[place] = weights + own[place] * senses
        prefetch(scorer.weights, own[place])
    prefetch_run(scorer.vectors, vectors, senses * size)
    for k in range(0, size, 2 * pack_size()):
        left = right = splat(ZERO)
        for place in range(uint64(shared_count)):
            left += load(scorer.shared_rows, shared[place] + k)
            right += load(scorer.shared_rows, shared[place] + k + pack_size())
        for at, total in ((k, left), (k + pack_size(), right)):
            moved = multiply_add(total, splat(float32(scorer.shared_scale)), load(view, at))
            store(view, at, moved if at < LINEAR_SIZE else maximum(moved, splat(ZERO)))
    for sense in range(senses):
        left = right = splat(ZERO)
        at, votes = vectors + sense * size, 0
        for k in range(0, size, 2 * pack_size()):
            left = multiply_add(load(scorer.vectors, at + k), load(view, k), left)
            right = multiply_add(load(scorer.vectors, at + k + pack_size()), load(view, k + pack_size()), right)
        for place in range(uint64(own_count)):
            votes += int64(scorer.weights[uint64(own[place] + sense)])
        scores[sense] += pack_sum(left + right) + float32(votes) * float32(scorer.weight_scale)


@per_item
def score(
    row: int, scorer: Scorer, word_of: I64, keys: I64x2, counts: I64, views: F32x2, place: I64, probabilities: F32x2
) -> None:
    """Fill row `place[row]`. With no rows of features, go by the biases alone."""
    word, out = word_of[row], probabilities[place[row]]
    senses = scorer.first_sense[word + 1] - scorer.first_sense[word]
    for sense in range(senses):
        out[sense] = scorer.biases[scorer.first_sense[word] + sense]
    if len(views):
        add_evidence(scorer, word, keys[row], counts[row], views[row], out)
    top, total = ABSENT, ZERO
    for sense in range(senses):
        top = max(top, out[sense])
    for sense in range(senses):
        out[sense] = float32(math.exp(out[sense] - top))
        total += out[sense]
    for sense in range(senses):
        out[sense] /= total

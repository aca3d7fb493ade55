"""A dense block for each occurrence: weighted sums of its neighbors' word vectors, each scaled to a set length."""

import math
from typing import Any, NamedTuple

from wsdgpu_kernels.core.hashing import MISSING, below, find
from wsdgpu_kernels.features.templates import LARGE_SPAN, LARGE_WINDOW, is_content
from wsdgpu_kernels.kernel import (
    F32,
    I32,
    I64,
    U8,
    F32x2,
    I8x2,
    I32x2,
    float32,
    int32,
    int64,
    per_item,
    per_warp,
    uint64,
)
from wsdgpu_kernels.learners.linear import ONE, ZERO
from wsdgpu_kernels.primitives import (
    Pack,
    atomic_add,
    load,
    local_array,
    pack_size,
    pack_sum,
    prefetch,
    splat,
    store,
    warp_sum,
)
from wsdgpu_kernels.text.annotated import Occurrences, Tokens
from wsdgpu_kernels.text.tagset import (
    ADJECTIVE,
    ADVERB,
    CASE,
    COMPLEMENT,
    COMPOUND,
    CONJUNCT,
    DETERMINER,
    OBJECT,
    OBLIQUE,
    PARTICLE,
    SUBJECT,
    UNTAGGED,
)

# What a neighbor can be, as bits. Those from IN_SENTENCE on hold only in the occurrence's sentence.
LEFT, RIGHT, CONTENT, IN_SENTENCE, OBJECT_LIKE, FUNCTION, LINKED = (1 << bit for bit in range(7))
OBJECT_RELATIONS = 1 << OBJECT | 1 << ADJECTIVE | 1 << COMPOUND
FUNCTION_RELATIONS = 1 << CASE | 1 << PARTICLE | 1 << DETERMINER | 1 << ADVERB
LINK_RELATIONS = OBJECT_RELATIONS | 1 << SUBJECT | 1 << OBLIQUE | 1 << COMPLEMENT | 1 << CONJUNCT
# The commonest words say nothing about a topic. Tags rule most of them out, which leaves little but "be" and "have".
COMMON_WITH_TAGS, COMMON_WITHOUT = 13, 60


class Vocabulary(NamedTuple):
    slots: I64
    vectors: I8x2  # the most frequent word first


class Sums(NamedTuple):
    """Which neighbors each sum takes, with what weight by distance, and how long it is made."""

    needs: I64
    weights: F32x2  # zero past a sum's reach
    length: F32
    first_column: I64  # and the width of the block. A sum may take just the first numbers of each vector


def common_limit(tokens: Tokens, at: int) -> int:
    limit = COMMON_WITHOUT if tokens.tag[uint64(at)] == UNTAGGED else COMMON_WITH_TAGS
    return limit * int64(is_content(tokens, at))


def traits(tokens: Tokens, occurrences: Occurrences, row: int, at: int, rank: int) -> int:
    first, last, limit = occurrences.first[row], occurrences.last[row], common_limit(tokens, at)
    found = (LEFT if at < first else RIGHT) | CONTENT * (int64(limit > 0) & int64(limit <= rank))
    if occurrences.sentence_start[row] <= at < occurrences.sentence_stop[row]:
        relation = 1 << int64(tokens.relation[at]) if first <= at + int64(tokens.head[at]) <= last else 0
        is_head = first + int64(tokens.head[first]) == at or last + int64(tokens.head[last]) == at
        found |= IN_SENTENCE | (LINKED if is_head or relation & LINK_RELATIONS else 0)
        found |= (OBJECT_LIKE if relation & OBJECT_RELATIONS else 0) | (
            FUNCTION if relation & FUNCTION_RELATIONS else 0
        )
    return found


def rank_of(tokens: Tokens, vocabulary: Vocabulary, known_ranks: I32, at: int) -> int:
    """A token is near many occurrences. The first to ask notes its rank, and any that race with it note the same."""
    if not known_ranks[uint64(at)]:
        rank = find(vocabulary.slots, 0, len(vocabulary.slots), tokens.lemma[at])
        rank = find(vocabulary.slots, 0, len(vocabulary.slots), tokens.word[at]) if rank == MISSING else rank
        for line in range(0, vocabulary.vectors.shape[1], 64):
            prefetch(vocabulary.vectors, rank * vocabulary.vectors.shape[1] + line)
        known_ranks[at] = rank + 1 - MISSING
    return int64(known_ranks[uint64(at)]) - 1 + MISSING


def weighted_sum(vectors: I8x2, starts: I64, weights: F32, count: int, packs: Any, out: F32x2, place: int) -> Pack:
    """Return the sum's squares. Four packs at a time keep the adders busy."""
    (k, width, step), square = packs, splat(ZERO)
    while k + 3 * step < width:
        a = b = c = d = splat(ZERO)
        for neighbor in range(uint64(count)):
            at, weight = starts[neighbor] + k, weights[neighbor]
            a += load(vectors, at) * weight
            b += load(vectors, at + step) * weight
            c += load(vectors, at + 2 * step) * weight
            d += load(vectors, at + 3 * step) * weight
        for total in (a, b, c, d):
            store(out, place + k, total)
            square += total * total
            k += step
    while k < width:
        a = splat(ZERO)
        for neighbor in range(uint64(count)):
            a += load(vectors, starts[neighbor] + k) * weights[neighbor]
        store(out, place + k, a)
        square += a * a
        k += step
    return square


@per_warp
def add_up(
    row: int,
    lane: int,
    lanes: int,
    tokens: Tokens,
    occurrences: Occurrences,
    vocabulary: Vocabulary,
    known_ranks: I32,
    sums: Sums,
    out: F32x2,
) -> None:
    first, last, size = occurrences.first[row], occurrences.last[row], vocabulary.vectors.shape[1]
    start = max(first - LARGE_WINDOW, occurrences.document_start[row])
    stop = min(last + 1 + LARGE_WINDOW, occurrences.document_stop[row])
    ranks, kinds = local_array(LARGE_SPAN, int32), local_array(LARGE_SPAN, int32)
    starts, weights = local_array(LARGE_SPAN, int64), local_array(LARGE_SPAN, float32)
    distances, count = local_array(LARGE_SPAN, int32), 0
    earlier = later = 0  # neighbors in other sentences
    for at in range(uint64(start), uint64(stop)):
        if not known_ranks[at]:
            prefetch(vocabulary.slots, below(tokens.lemma[at], len(vocabulary.slots)))
    for at in range(start, stop):
        if at < first or at > last:
            rank, place = rank_of(tokens, vocabulary, known_ranks, at), uint64(count)
            ranks[place], distances[place] = rank, max(first - at, at - last)
            kinds[place] = traits(tokens, occurrences, row, at, rank)
            count += int64(rank != MISSING)
            earlier += int64(rank != MISSING) & int64(at < occurrences.sentence_start[row])
            later += int64(rank != MISSING) & int64(at >= occurrences.sentence_stop[row])
    for part in range(len(sums.needs)):
        needs, by_distance, taken = sums.needs[part], sums.weights[part], 0
        is_local = int64(needs >= IN_SENTENCE)
        for neighbor in range(uint64(is_local * earlier), uint64(count - is_local * later)):
            weight = by_distance[uint64(distances[neighbor])]
            starts[uint64(taken)], weights[uint64(taken)] = int64(ranks[neighbor]) * size, weight
            taken += int64(weight > ZERO) & int64(kinds[neighbor] & needs == needs)
        origin = row * out.shape[1] + sums.first_column[part]
        packs = lane * pack_size(), sums.first_column[part + 1] - sums.first_column[part], lanes * pack_size()
        square = weighted_sum(vocabulary.vectors, starts, weights, taken, packs, out, origin)
        scale = sums.length[part] / float32(math.sqrt(max(warp_sum(pack_sum(square)), ONE / float32(1e6))))
        for k in range(packs[0], packs[1], packs[2]):
            store(out, origin + k, load(out, origin + k) * scale)


@per_item
def common_limits(at: int, tokens: Tokens, limits: U8) -> None:
    """The rank from which on a token's word would be topical, or 0 if it never is."""
    limits[at] = common_limit(tokens, at)


@per_item
def count_pairs(
    at: int, ranks: I32, steps: I64, first_column: I64, contexts: int, first_row: int, counts: I32x2
) -> None:
    """Count a word with those of the `contexts` commonest words that stand some steps away."""
    row = ranks[at] - first_row
    if 0 <= row < len(counts):
        for place in range(len(steps)):
            other = at + steps[place]
            if 0 <= other < len(ranks) and ranks[other] < contexts:
                atomic_add(counts[row], first_column[place] + ranks[other], 1)

"""A dense block for each occurrence: weighted sums of its neighbors' word vectors, each scaled to a set length.

A word's *rank* is its row among the vectors, which are sorted by falling frequency. A neighbor's *entry* holds its rank
and its distance from the occurrence, as `add_weighted_rows` takes them.
"""

import math
from typing import Any, NamedTuple

from wsdgpu_kernels.core.hashing import MISSING, below, find
from wsdgpu_kernels.features.templates import LARGE_SPAN, LARGE_WINDOW, is_between, is_content, topic_window
from wsdgpu_kernels.kernel import F32, I32, I64, F32x2, I8x2, I16x2, I32x2, float32, int32, int64, per_warp, uint64
from wsdgpu_kernels.primitives import (
    SPARE_NUMBERS,
    WEIGHT_BITS,
    add_weighted_rows,
    append_if,
    append_run,
    load,
    pack_size,
    prefetch,
    prefetch_run,
    shared_array,
    store,
    sync,
    warp_sum,
)
from wsdgpu_kernels.text.annotated import Occurrences, Tokens
from wsdgpu_kernels.text.tagset import UNTAGGED

# The commonest words say nothing about a topic. Tags rule most of them out, which leaves little but "be" and "have".
COMMON_WITH_TAGS = 13
COMMON_WITHOUT_TAGS = 60
# The rows of `token_entries`: for sums that take any word, and for those that take only topical ones.
ANY_WORD = 0
TOPICAL_WORD = 1
# In `Sums.relations`, this bit stands for the occurrence's own head. The lower ones are relations of its dependents.
HEAD_BIT = 32
MOST_SUMS = 16
# The most columns that a block of integers can have.
MOST_INTEGER_WIDTH = 1024
LIST_ROOM = LARGE_SPAN + SPARE_NUMBERS
# How many tokens ahead a CPU starts to fetch a word's slot.
LOOKAHEAD = 16
# How much of a vector it fetches. A constant makes that quicker.
USUAL_VECTOR_BYTES = 192
# Keeps the scale of a sum of no vectors finite.
LEAST_SQUARE = float32(1e-6)


class Vocabulary(NamedTuple):
    """Word vectors on a device."""

    slots: I64  # a hash table from words to ranks
    vectors: I8x2  # [words, size]


class Sums(NamedTuple):
    """Which neighbors each sum takes, and what it makes of them. Each array has a row for each sum."""

    left_reach: I64  # in tokens
    right_reach: I64
    in_sentence: I64  # 1 if only the occurrence's own sentence counts
    word_kind: I64  # ANY_WORD or TOPICAL_WORD
    relations: I64  # if not 0, the bits of the syntactic links that count
    length: F32  # the Euclidean length that the sum is scaled to
    first_column: I64  # [sums + 1]. A sum that is narrower than the vectors takes their first numbers


class Sources(NamedTuple):
    """What the dense blocks of some occurrences are made from."""

    tokens: Tokens
    occurrences: Occurrences
    vectors: I8x2  # [words, size]
    token_entries: I32x2  # [2, tokens + SPARE_NUMBERS], as `look_up` left it


class Room(NamedTuple):
    """The memory that an occurrence's lanes share."""

    links: I32  # [LIST_ROOM]
    entries: I32  # [LIST_ROOM]
    squares: F32  # [MOST_SUMS]: each sum's squared length


def first_topical_rank(tokens: Tokens, at: int) -> int:
    """The rank from which on a token's word would be topical, or 0 if it never is."""
    rank = COMMON_WITHOUT_TAGS if tokens.tag[uint64(at)] == UNTAGGED else COMMON_WITH_TAGS
    return rank * int64(is_content(tokens, at))


@per_warp
def look_up(
    row: int,
    lane: int,
    lanes: int,
    tokens: Tokens,
    occurrences: Occurrences,
    vocabulary: Vocabulary,
    token_entries: I32x2,
) -> None:
    """Find the vectors of the tokens around an occurrence: by lemma or, failing that, by word.

    token_entries [2, tokens + SPARE_NUMBERS]: gets each token's entry at distance 0; negative if it has no vector.
    """
    start, stop = topic_window(occurrences, row)
    if row > 0:
        # Windows overlap, so leave out what the row before covers. Rows that still race write the same values.
        covered_start, covered_stop = topic_window(occurrences, row - 1)
        if covered_start <= start:
            start = max(start, covered_stop)
    slots = vocabulary.slots
    for at in range(start + lane, stop, lanes):
        prefetch(slots, below(tokens.lemma[uint64(min(at + LOOKAHEAD, len(tokens.lemma) - 1))], len(slots)))
        rank = find(slots, 0, len(slots), tokens.lemma[uint64(at)])
        if rank == MISSING:
            rank = find(slots, 0, len(slots), tokens.word[uint64(at)])
        least_rank = first_topical_rank(tokens, at)
        is_topical = (least_rank > 0) & (rank >= least_rank)
        token_entries[ANY_WORD, uint64(at)] = rank * 2**WEIGHT_BITS
        token_entries[TOPICAL_WORD, uint64(at)] = (rank if is_topical else MISSING) * 2**WEIGHT_BITS


def list_links(tokens: Tokens, first: int, last: int, start: int, stop: int, lane: int, lanes: int, links: I32) -> int:
    """List the occurrence's dependents and heads among some tokens, as steps from `first`. Return their number."""
    count = 0
    for base in range(start, stop, lanes):
        at = base + lane
        is_dependent = at < stop and is_between(at + int64(tokens.head[uint64(at)]), first, last)
        count = append_if(is_dependent & (not is_between(at, first, last)), at - first, links, count, lane)
    first_head = first + int64(tokens.head[uint64(first)])
    last_head = last + int64(tokens.head[uint64(last)])
    count = append_head(tokens, first, last, start, stop, first_head, lane, links, count)
    if last_head != first_head:
        count = append_head(tokens, first, last, start, stop, last_head, lane, links, count)
    return count


def append_head(
    tokens: Tokens, first: int, last: int, start: int, stop: int, head: int, lane: int, links: I32, count: int
) -> int:
    """Append a head that is in reach, unless it is part of the occurrence or listed already as its dependent."""
    if not start <= head < stop:
        return count
    is_dependent = is_between(head + int64(tokens.head[uint64(head)]), first, last)
    is_new = (not is_dependent) & (not is_between(head, first, last))
    return append_if(is_new & (lane == 0), head - first, links, count, lane)


def link_bits(tokens: Tokens, first: int, last: int, at: int) -> int:
    """How a token is linked to an occurrence, as in `Sums.relations`."""
    is_dependent = is_between(at + int64(tokens.head[uint64(at)]), first, last)
    is_head = (first + int64(tokens.head[uint64(first)]) == at) | (last + int64(tokens.head[uint64(last)]) == at)
    return int64(is_dependent) << int64(tokens.relation[uint64(at)]) | int64(is_head) << HEAD_BIT


def list_linked(
    tokens: Tokens, first: int, last: int, relations: int, known: I32, room: Room, links: int, lane: int, lanes: int
) -> int:
    """List the entries of those of the first `links` of `room.links` that have some relations. Return their number."""
    count = 0
    for base in range(0, links, lanes):
        is_wanted = False
        entry = 0
        if base + lane < links:
            at = first + int64(room.links[uint64(base + lane)])
            entry = int64(known[uint64(at)]) + max(first - at, at - last)
            is_wanted = (entry >= 0) & (link_bits(tokens, first, last, at) & relations != 0)
        count = append_if(is_wanted, entry, room.entries, count, lane)
    return count


def prefetch_next(row: int, occurrences: Occurrences, vectors: I8x2, token_entries: I32x2) -> None:
    """Start fetching the vectors that the next occurrence's window has and this one's has not."""
    if row + 1 < len(occurrences.first):
        _, covered_stop = topic_window(occurrences, row)
        start, stop = topic_window(occurrences, row + 1)
        size = vectors.shape[1]
        for at in range(max(start, covered_stop), stop):
            rank = int64(token_entries[ANY_WORD, uint64(at)]) >> WEIGHT_BITS
            prefetch_run(vectors, max(rank, 0) * size, USUAL_VECTOR_BYTES)


def make_sums(
    row: int, lane: int, lanes: int, sources: Sources, sums: Sums, weights: Any, room: Room, totals: F32
) -> None:
    """Write an occurrence's sums to `totals`, and their squared lengths to `room`.

    The lanes first list a sum's neighbors together, and then share its columns.
    """
    tokens, occurrences, vectors, token_entries = sources
    first = occurrences.first[row]
    last = occurrences.last[row]
    sentence_start = max(first - LARGE_WINDOW, occurrences.sentence_start[row])
    sentence_stop = min(last + 1 + LARGE_WINDOW, occurrences.sentence_stop[row])
    prefetch_next(row, occurrences, vectors, token_entries)
    link_count = list_links(tokens, first, last, sentence_start, sentence_stop, lane, lanes, room.links)
    sync()
    for part in range(len(sums.length)):
        known = token_entries[uint64(sums.word_kind[part])]
        if sums.relations[part]:
            count = list_linked(tokens, first, last, sums.relations[part], known, room, link_count, lane, lanes)
        else:
            start = sentence_start if sums.in_sentence[part] else occurrences.document_start[row]
            stop = sentence_stop if sums.in_sentence[part] else occurrences.document_stop[row]
            start = max(start, first - sums.left_reach[part])
            stop = min(stop, last + 1 + sums.right_reach[part])
            count = append_run(known, start, first, first, room.entries, 0, lane)
            count = append_run(known, last + 1, stop, last, room.entries, count, lane)
        sync()
        column = sums.first_column[part]
        width = sums.first_column[part + 1] - column
        squares = add_weighted_rows(vectors, room.entries, count, weights[part], width, lane, totals, column)
        square = warp_sum(squares)
        if lane == 0:
            room.squares[part] = square
        sync()


def scale_sums(row: int, lane: int, lanes: int, sums: Sums, room: Room, totals: F32, out: Any) -> None:
    """Write the sums at their set lengths. This comes last, so that a CPU need not wait for each sum's length."""
    row_start = row * out.shape[1]
    for part in range(len(sums.length)):
        scale = sums.length[part] / float32(math.sqrt(max(room.squares[part], LEAST_SQUARE)))
        for k in range(sums.first_column[part] + lane * pack_size(), sums.first_column[part + 1], lanes * pack_size()):
            store(out, row_start + k, load(totals, k) * scale)


@per_warp
def add_up(row: int, lane: int, lanes: int, sources: Sources, sums: Sums, weights: F32x2, out: F32x2) -> None:
    """Write an occurrence's dense block.

    weights [sums, distances]: of a neighbor at each distance.
    out [occurrences, at least `sums.first_column[-1]`]: gets the sums, side by side.
    """
    room = Room(shared_array(LIST_ROOM, int32), shared_array(LIST_ROOM, int32), shared_array(MOST_SUMS, float32))
    prefetch_run(out, (row + 1) * out.shape[1], out.shape[1])
    make_sums(row, lane, lanes, sources, sums, weights, room, out[row])
    scale_sums(row, lane, lanes, sums, room, out[row], out)


@per_warp
def add_up_as_integers(
    row: int, lane: int, lanes: int, sources: Sources, sums: Sums, weights: I32x2, out: I16x2
) -> None:
    """Like `add_up`, for integer products. The weights and the sums' lengths must fit in int16. Drops fractions."""
    room = Room(shared_array(LIST_ROOM, int32), shared_array(LIST_ROOM, int32), shared_array(MOST_SUMS, float32))
    totals = shared_array(MOST_INTEGER_WIDTH, float32)
    prefetch_run(out, (row + 1) * out.shape[1], out.shape[1])
    make_sums(row, lane, lanes, sources, sums, weights, room, totals)
    scale_sums(row, lane, lanes, sums, room, totals, out)

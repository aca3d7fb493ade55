"""Finished linear experts: storing each distinct row of weights once, and applying them to rows of feature hashes."""

from typing import Any, NamedTuple

from wsdgpu_kernels.core.hashing import MISSING, Tables, absorb, below, find, mix
from wsdgpu_kernels.core.lanes import team_of
from wsdgpu_kernels.core.searching import count_below
from wsdgpu_kernels.features.templates import MOST_FEATURES
from wsdgpu_kernels.kernel import F32, I64, F32x2, I64x2, float32, int32, int64, per_item, per_warp, uint64
from wsdgpu_kernels.learners.linear import ZERO, combine, dot, softmax
from wsdgpu_kernels.primitives import (
    WIDEST_PACK,
    load,
    maximum,
    pack_max,
    pack_size,
    prefetch,
    shared_array,
    splat,
    store,
    sync,
)

# Room for eight class scores from each of a warp's four teams.
PARTIAL_SCORES = 4 * WIDEST_PACK


@per_item
def hash_rows(
    column: int, weights: F32, pairs: I64, first_column: I64, start: I64, stride: I64, least: float, hashes: I64
) -> None:
    """Hash the row of weights of one sparse column. A row with no weight above `least`, and no other, gets zero.

    pairs: `weights`, read as two floats at a time. first_column: [word + 1].
    start, stride: [word], of the word's sparse rows in `weights`. hashes: [column], written.
    """
    word = count_below(first_column, column + 1) - 1
    first = start[word] + (column - first_column[word]) * stride[word]
    stop = first + stride[word]
    largest = splat(ZERO)
    for k in range(first, stop, pack_size()):
        largest = maximum(largest, maximum(load(weights, k), ZERO - load(weights, k)))
    hashes[column] = 0
    if pack_max(largest) > float32(least):
        hashed = int64(0)
        for at in range(uint64(first >> 1), uint64(stop >> 1)):
            hashed = absorb(hashed, pairs[at])
        hashes[column] = mix(hashed, 1) | 1


@per_item
def copy_rows(row: int, weights: F32, start: I64, offsets: I64, factors: F32, out: F32) -> None:
    """Copy one row of weights to `out`, times its factor.

    start: [row], in `weights`. offsets: [row + 1], in `out`. factors: [row].
    """
    for k in range(0, offsets[row + 1] - offsets[row], pack_size()):
        store(out, offsets[row] + k, load(weights, start[row] + k) * factors[row])


class Experts(NamedTuple):
    """For each word, a table from features to rows. A row holds the class weights of each member in turn."""

    tables: Tables
    weights: F32  # each word's rows: the biases, the dense columns, and then those that its table names
    start: I64  # [word] in `weights`
    members: I64  # [word]
    width: I64  # [word] the number of senses, padded to a multiple of WIDEST_PACK
    rule: int  # by which members are combined


def look_up(lane: int, lanes: int, experts: Experts, word: int, keys: I64, count: int, dense: int, found: Any) -> None:
    """Write to `found` the row that a word's table has for each of `count` keys, or MISSING.

    `dense` is the number of dense columns, whose rows of weights come before those.
    """
    stride = experts.members[word] * experts.width[word]
    first_sparse = experts.start[word] + (1 + dense) * stride
    slots = experts.tables.slots
    first = experts.tables.start[word]
    size = experts.tables.start[word + 1] - first
    for place in range(lane, count, lanes):
        prefetch(slots, first + below(keys[uint64(place)], size))
    for place in range(lane, count, lanes):
        row = find(slots, first, size, keys[uint64(place)])
        found[uint64(place)] = row
        prefetch(experts.weights, first_sparse + row * stride)


def keep_known(found: Any, count: int) -> int:
    """Move the rows that were found to the front, and return their number."""
    known = 0
    for place in range(count):
        row = int64(found[uint64(place)])
        found[uint64(known)] = row
        known += int64(row != MISSING)
    return known


@per_warp
def predict(
    item: int,
    lane: int,
    lanes: int,
    experts: Experts,
    order: I64,
    word_of: I64,
    senses: I64,
    keys: I64x2,
    counts: I64,
    dense: F32x2,
    support: F32x2,
    probabilities: F32x2,
) -> None:
    """Apply its word's expert to the row `order[item]`. Each team of lanes reads whole rows of eight weights.

    word_of, counts: [row]. senses: [word], how many. keys: [row, MOST_FEATURES], of which the first `counts` are set.
    dense: [row, dense column]. support: [item, members * width], scratch. probabilities: [row, sense], written.
    """
    found = shared_array(MOST_FEATURES, int32)
    known = shared_array(1, int32)
    partial_scores = shared_array(PARTIAL_SCORES, float32)
    row = order[item]
    word = word_of[row]
    members = experts.members[word]
    width = experts.width[word]
    stride = members * width
    look_up(lane, lanes, experts, word, keys[row], counts[row], dense.shape[1], found)
    sync()
    if lane == 0:
        known[0] = keep_known(found, counts[row])
    sync()

    scores = support[item]
    team, teams, own_class = team_of(lane, lanes)
    for first_class in range(0, stride, WIDEST_PACK):
        bias = experts.start[word] + first_class + own_class
        own_part = dot(experts.weights, bias, stride, found, 0, int64(known[0]), dense, row, team, teams)
        store(partial_scores, team * WIDEST_PACK + own_class, own_part)
        sync()
        if team == 0:
            for other in range(1, teams):
                own_part += load(partial_scores, other * WIDEST_PACK + own_class)
            store(scores, first_class + own_class, own_part)
        sync()

    for member in range(lane, members, lanes):
        softmax(scores, member * width, width)
    sync()
    if lane == 0:
        combine(scores, 0, members, width, experts.rule)
    sync()
    total = ZERO
    for sense in range(senses[word]):
        total += scores[sense]
    for sense in range(lane, senses[word], lanes):
        probabilities[row, sense] = scores[sense] / total

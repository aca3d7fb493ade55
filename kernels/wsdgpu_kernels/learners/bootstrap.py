"""The steps of one round of Le et al.'s bootstrapping, for all words at once."""

import math
from typing import NamedTuple

from wsdgpu_kernels.core.hashing import below, mix, scramble
from wsdgpu_kernels.kernel import F32, F64, I32, I64, F32x2, I32x2, I64x2, float32, int64, per_item, per_warp
from wsdgpu_kernels.learners.linear import (
    ABSENT,
    ONE,
    ZERO,
    Linear,
    Matrix,
    Subsets,
    combine,
    row_scores,
    softmax,
    strongest,
)
from wsdgpu_kernels.primitives import (
    atomic_add,
    load,
    maximum,
    pack_max,
    pack_size,
    splat,
    store,
    warp_sum,
    where_positive,
)

# A candidate's key sorts by class, then by falling support, then by its place in the sample.
PLACE_BITS, SUPPORT_BITS = 20, 30
NO_CANDIDATE = 2**63 - 1


@per_item
def draw(word: int, sample: Subsets, pool_stop: I64, seeds: I64, round_number: int) -> None:
    """Fill the sample's places with a random choice of the rows from there to the end of the pool."""
    key, rows = mix(seeds[word], round_number), sample.rows
    for place in range(sample.start[word], sample.stop[word]):
        other = place + below(scramble(key, place - sample.start[word]), pool_stop[word] - place)
        rows[place], rows[other] = rows[other], rows[place]


class Committee(NamedTuple):
    linear: Linear  # the first member's; each further one's weights follow at a fixed distance
    distance: int
    factors: F32x2  # by linear member and word: what turns scores into log probabilities
    support: F32x2  # by word and place in its sample: a distribution for each member. Others than linear fill theirs
    members: int
    rule: int


@per_item
def propose(
    item: int, matrix: Matrix, sample: Subsets, committee: Committee, thresholds: F64, keys: I64x2, sizes: I32x2
) -> None:
    """Steps 3 to 10 of Extendibility for one example: classify, combine, and enter it under every threshold it passes.

    Once a word's keys are sorted, its candidates for a threshold are the first `sizes` of each class.
    """
    word, place = item // keys.shape[1], item % keys.shape[1]
    keys[word, place] = NO_CANDIDATE
    if sample.start[word] + place >= sample.stop[word]:
        return
    row, linear, support = sample.rows[sample.start[word] + place], committee.linear, committee.support[item]
    width = linear.width[word]
    for member in range(len(committee.factors)):
        for k in range(0, width, pack_size()):
            at = member * committee.distance + linear.start[word] + k
            scores = row_scores(matrix, row, linear.weights, at, linear.stride[word])
            store(support, member * width + k, scores * committee.factors[member, word])
        softmax(support, member * width, width)
    combine(support, 0, committee.members, width, committee.rule)
    label = strongest(support, 0, width)
    for k in range(width):
        matrix.targets[matrix.first_target[row] + k] = ONE if k == label else ZERO
    for level in range(len(thresholds)):
        if support[label] > thresholds[level]:
            doubt = int64((1.0 - min(float(support[label]), 1.0)) * (2**SUPPORT_BITS - 1))
            keys[word, place] = (label << SUPPORT_BITS | doubt) << PLACE_BITS | place
            atomic_add(sizes[word * len(thresholds) + level], label, 1)


@per_item
def resize(job: int, original: F32x2, sizes: I32x2, tolerance: float) -> None:
    """Procedure 2: shrink added classes until none exceeds its original share by more than the tolerance."""
    before, added = original[job // (len(sizes) // len(original))], sizes[job]
    original_total = total = 0.0
    for label in range(len(added)):
        original_total += float(before[label])
        total += float(before[label]) + float(added[label])
    shrunk = True
    while shrunk:
        shrunk = False
        for label in range(len(added)):
            size, allowed = (
                float(before[label]) + float(added[label]),
                float(before[label]) / original_total + tolerance,
            )
            if added[label] > 0 and size / total > allowed:
                excess = (size - allowed * total) / (1.0 - allowed)
                kept = max(int64(math.floor(float(added[label]) - (excess + 1.0))), 0)
                total -= float(added[label] - kept)
                added[label], shrunk = kept, True


@per_item
def select(job: int, sample: Subsets, keys: I64x2, sizes: I32x2, chosen: Subsets, places: I32) -> None:
    """List the rows that one threshold adds, the most confident of each class, and their places in the sample."""
    word = job // (len(sizes) // len(keys))
    stop, last_label, rank = chosen.start[job], -1, 0
    for key in keys[word]:
        if key == NO_CANDIDATE:
            break
        label, place = key >> (SUPPORT_BITS + PLACE_BITS), key & (2**PLACE_BITS - 1)
        rank, last_label = rank + 1 if label == last_label else 0, label
        if rank < sizes[job, label]:
            chosen.rows[stop], places[stop] = sample.rows[sample.start[word] + place], place
            stop += 1
    chosen.stop[job] = stop


@per_item
def move_to_front(word: int, sample: Subsets, chosen: Subsets, places: I32, best: I64) -> None:
    """Reorder the sample so that it begins with the rows of the best threshold."""
    rows, start, first, count = sample.rows, sample.start[word], chosen.start[best[word]], int64(0)
    for at in range(first, chosen.stop[best[word]]):
        rows[start + places[at]] = -1
        count += 1
    free = sample.stop[word]
    for at in range(sample.stop[word] - 1, start - 1, -1):
        if rows[at] >= 0:
            free -= 1
            rows[free] = rows[at]
    for at in range(count):
        rows[start + at] = chosen.rows[first + at]


@per_warp
def quality(
    job: int, lane: int, lanes: int, matrix: Matrix, added: Subsets, linear: Linear, original: Subsets, out: F32
) -> None:
    """Steps 3 and 4 of DataEvaluate. An error rate of one half or more is worth nothing."""
    count, errors = added.stop[job] - added.start[job], 0
    for place in range(original.start[job] + lane, original.stop[job] if count else 0, lanes):
        row = original.rows[place]
        top, top_right = splat(ABSENT), splat(ABSENT)
        for k in range(0, linear.width[job], pack_size()):
            scores = row_scores(matrix, row, linear.weights, linear.start[job] + k, linear.stride[job])
            top = maximum(top, scores)
            top_right = maximum(
                top_right, where_positive(load(matrix.targets, matrix.first_target[row] + k), scores, splat(ABSENT))
            )
        errors += int64(pack_max(top_right) < pack_max(top))
    margin = max(ONE - float32(2) * warp_sum(errors) / float32(original.stop[job] - original.start[job]), ZERO)
    if lane == 0:
        out[job] = float32(count) * margin * margin

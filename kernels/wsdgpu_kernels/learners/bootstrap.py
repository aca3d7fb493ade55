"""The steps of one round of Le et al.'s bootstrapping, for all words at once.

A round is nothing but launches on fixed arrays, and all its decisions are made here, so a GPU can replay it as a graph.
A *level* is one threshold for one word, numbered `word * thresholds + threshold`.
"""

import math
from typing import NamedTuple

from wsdgpu_kernels.core.hashing import below, mix, scramble
from wsdgpu_kernels.core.lanes import team_of
from wsdgpu_kernels.core.searching import count_below
from wsdgpu_kernels.kernel import (
    F32,
    F64,
    I32,
    I64,
    F32x2,
    I32x2,
    I64x2,
    float32,
    int64,
    per_block,
    per_item,
    per_warp,
    uint64,
)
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
    WIDEST_PACK,
    atomic_add,
    load,
    maximum,
    pack_max,
    pack_size,
    splat,
    store,
    sync,
    warp_sum,
    where_positive,
)

# A candidate's key sorts by class, then by falling support, then by its place in the sample.
PLACE_BITS = 20
SUPPORT_BITS = 30
CLASS_SHIFT = SUPPORT_BITS + PLACE_BITS
NO_CANDIDATE = 2**63 - 1
CHUNK_ROWS = 32


class State(NamedTuple):
    """Where each word stands. In its stretch of `rows` come the original rows, the added ones, and then the pool.

    All arrays but `rows` are [words].
    """

    rows: I64
    first: I64
    added_start: I64
    pool_start: I64
    pool_stop: I64
    training_stop: I64  # `pool_start`, or `first` once the word has stopped, which leaves its learners nothing to do
    sample_stop: I64  # the round's sample begins at `pool_start`
    trial_stop: I64  # the end of the added rows with the round's choice among them, or `added_start` if it chose none
    q: F32  # of the added rows
    rounds: I64  # how many have been run
    seeds: I64


class Log(NamedTuple):
    """What each round did. All arrays are [rounds, words]."""

    sizes: I64x2  # of the labeled set after it
    thresholds: I64x2  # which one it chose
    qualities: F32x2


class Scoring(NamedTuple):
    """Rows to score, cut into chunks of CHUNK_ROWS, and the classifiers that score them."""

    job: I64  # [chunks] whose subset the chunk is from
    first_place: I64  # [chunks] in that subset
    first_output: I64  # [jobs] the row of scores for the subset's first row
    linear: Linear  # of the first member. Each further member's weights follow at a fixed distance
    distance: int
    factors: F32x2  # [members, jobs] what turns scores into log probabilities


class Committee(NamedTuple):
    """The members' opinions of the samples."""

    support: F32x2  # [words * sample size, members * largest width] each member's classes in turn
    width: I64  # [words]
    linear_members: int  # these come first, and give scores. The others give distributions
    members: int
    rule: int


@per_item
def draw(word: int, state: State, sample_size: int) -> None:
    """Begin a round: move a random sample of the pool to its front. A word that has stopped gets an empty one."""
    start = state.pool_start[word]
    stop = min(start + sample_size, state.pool_stop[word]) if state.training_stop[word] > state.first[word] else start
    state.sample_stop[word] = stop
    key = mix(state.seeds[word], state.rounds[word])
    for place in range(start, stop):
        other = place + below(scramble(key, place - start), state.pool_stop[word] - place)
        state.rows[place], state.rows[other] = state.rows[other], state.rows[place]


@per_block
def score_chunks(
    chunk: int, lane: int, lanes: int, matrix: Matrix, trained: Subsets, tested: Subsets, scoring: Scoring, out: F32x2
) -> None:
    """Score one chunk of the `tested` rows, unless its job has no `trained` rows. A team of lanes takes a row.

    `out` is [rows, members * largest width].
    """
    job = scoring.job[chunk]
    if trained.stop[job] == trained.start[job]:
        return
    team, teams, offset = team_of(lane, lanes)
    linear = scoring.linear
    width = linear.width[job]
    stop = min(scoring.first_place[chunk] + CHUNK_ROWS, tested.stop[job] - tested.start[job])
    for member in range(len(scoring.factors)):
        first_weight = member * scoring.distance + linear.start[job]
        for place in range(scoring.first_place[chunk] + team, stop, teams):
            row = tested.rows[tested.start[job] + place]
            first_output = (scoring.first_output[job] + place) * out.shape[1] + member * width
            for k in range(offset, width, WIDEST_PACK):
                scores = row_scores(matrix, row, linear.weights, first_weight + k, linear.stride[job])
                store(out, first_output + k, scores * scoring.factors[member, job])


@per_item
def propose(
    item: int, matrix: Matrix, sample: Subsets, committee: Committee, thresholds: F64, keys: I64x2, sizes: I32x2
) -> None:
    """Steps 3 to 10 of Extendibility for one example: label it, and count it under every threshold that it passes.

    `keys` is [words, sample size]. `sizes` is [levels, largest width], and must be zero. Once a word's keys are
    sorted, its candidates for a threshold are the first `sizes` of each class.
    """
    word = item // keys.shape[1]
    place = item % keys.shape[1]
    keys[word, place] = NO_CANDIDATE
    if sample.start[word] + place >= sample.stop[word]:
        return
    row = sample.rows[sample.start[word] + place]
    support = committee.support[item]
    width = committee.width[word]
    for member in range(committee.linear_members):
        softmax(support, member * width, width)
    combine(support, 0, committee.members, width, committee.rule)
    label = strongest(support, 0, width)
    for k in range(width):
        matrix.targets[matrix.first_target[row] + k] = ONE if k == label else ZERO
    doubt = min(int64(max(ONE - support[label], ZERO) * float32(2**SUPPORT_BITS)), 2**SUPPORT_BITS - 1)
    for level in range(len(thresholds)):
        if support[label] > thresholds[level]:
            keys[word, place] = label << CLASS_SHIFT | doubt << PLACE_BITS | place
            atomic_add(sizes[word * len(thresholds) + level], label, 1)


@per_block
def sort_keys(word: int, lane: int, lanes: int, sample: Subsets, keys: I64x2) -> None:
    """Sort the keys of a word's sample by a bitonic network. `keys` is [words, sample size]."""
    own = keys[word]
    count = sample.stop[word] - sample.start[word]
    run = 1
    while run < count:
        gap = run
        # The first stage of a merge compares mirrored places, and the later ones places a gap apart.
        partner_bits = 2 * run - 1
        while gap:
            for pair in range(lane, count, lanes):
                low = pair + (pair & -gap)
                if low >= count:
                    break
                high = low ^ partner_bits
                if high < count:
                    smaller = min(own[uint64(low)], own[uint64(high)])
                    own[uint64(high)] = max(own[uint64(low)], own[uint64(high)])
                    own[uint64(low)] = smaller
            sync()
            gap //= 2
            partner_bits = gap
        run *= 2


@per_item
def resize(level: int, original: F32x2, sizes: I32x2, tolerance: float) -> None:
    """Procedure 2: shrink the added classes until none exceeds its original share by more than the tolerance.

    `original` is [words, largest width], the number of labeled rows of each class. `sizes` is [levels, largest width].
    """
    before = original[level // (len(sizes) // len(original))]
    added = sizes[level]
    original_total = 0.0
    total = 0.0
    for label in range(len(added)):
        original_total += float(before[label])
        total += float(before[label]) + float(added[label])
    has_shrunk = True
    while has_shrunk:
        has_shrunk = False
        for label in range(len(added)):
            size = float(before[label]) + float(added[label])
            allowed_share = float(before[label]) / original_total + tolerance
            if added[label] > 0 and size / total > allowed_share:
                excess = (size - allowed_share * total) / (1.0 - allowed_share)
                kept = max(int64(math.floor(float(added[label]) - (excess + 1.0))), 0)
                total -= float(added[label] - kept)
                added[label] = kept
                has_shrunk = True


@per_warp
def select(
    level: int, lane: int, lanes: int, sample: Subsets, keys: I64x2, sizes: I32x2, chosen: Subsets, places: I32
) -> None:
    """List in `chosen` the rows that one threshold adds: the most confident of each class. Then zero its `sizes`.

    `places` lies beside `chosen.rows`, and gets those rows' places in the sample.
    """
    word = level // (len(sizes) // len(keys))
    stop = chosen.start[level]
    for label in range(sizes.shape[1]):
        size = int64(sizes[level, label])
        first = count_below(keys[word], label << CLASS_SHIFT) if size else 0
        for rank in range(lane, size, lanes):
            place = keys[word, first + rank] & (2**PLACE_BITS - 1)
            chosen.rows[stop + rank] = sample.rows[sample.start[word] + place]
            places[stop + rank] = place
        stop += size
    sync()
    for label in range(lane, sizes.shape[1], lanes):
        sizes[level, label] = 0
    if lane == 0:
        chosen.stop[level] = stop


@per_warp
def quality(
    job: int,
    lane: int,
    lanes: int,
    matrix: Matrix,
    added: Subsets,
    original: Subsets,
    scoring: Scoring,
    scores: F32x2,
    q: F32,
) -> None:
    """Steps 3 and 4 of DataEvaluate, from the `scores` of the original rows. `q` is [jobs].

    An error rate of one half or more is worth nothing.
    """
    added_count = added.stop[job] - added.start[job]
    original_count = original.stop[job] - original.start[job]
    errors = 0
    for place in range(lane, original_count if added_count else 0, lanes):
        first_target = matrix.first_target[original.rows[original.start[job] + place]]
        first_score = (scoring.first_output[job] + place) * scores.shape[1]
        top = top_right = splat(ABSENT)
        for k in range(0, scoring.linear.width[job], pack_size()):
            score = load(scores, first_score + k)
            top = maximum(top, score)
            top_right = maximum(top_right, where_positive(load(matrix.targets, first_target + k), score, splat(ABSENT)))
        errors += int64(pack_max(top_right) < pack_max(top))
    margin = max(ONE - float32(2) * warp_sum(errors) / float32(original_count), ZERO)
    if lane == 0:
        q[job] = float32(added_count) * margin * margin


@per_item
def choose_threshold(word: int, state: State, q: F32, chosen: Subsets, places: I32, log: Log) -> None:
    """End Extendibility: move the rows of the threshold with the highest `q` [levels] to the front of the pool."""
    thresholds = len(q) // len(state.first)
    best = strongest(q, word * thresholds, thresholds)
    log.thresholds[state.rounds[word], word] = best
    first = chosen.start[word * thresholds + best]
    count = chosen.stop[word * thresholds + best] - first
    rows = state.rows
    start = state.pool_start[word]
    for at in range(first, first + count):
        rows[start + places[at]] = -1
    free = state.sample_stop[word]
    for at in range(state.sample_stop[word] - 1, start - 1, -1):
        if rows[at] >= 0:
            free -= 1
            rows[free] = rows[at]
    for at in range(count):
        rows[start + at] = chosen.rows[first + at]
    state.trial_stop[word] = start + count if count else state.added_start[word]


@per_item
def end_round(word: int, state: State, q: F32, has_stop_rule: bool, log: Log) -> None:
    """Keep the round's rows if they raise `q` [words], or with no stop rule if there are any. Otherwise stop."""
    has_rows = state.trial_stop[word] > state.added_start[word]
    is_accepted = q[word] > state.q[word] if has_stop_rule else has_rows
    if is_accepted:
        state.pool_start[word] = state.trial_stop[word]
    goes_on = is_accepted and state.pool_start[word] < state.pool_stop[word]
    state.training_stop[word] = state.pool_start[word] if goes_on else state.first[word]
    state.q[word] = q[word]
    log.sizes[state.rounds[word], word] = state.pool_start[word] - state.first[word]
    log.qualities[state.rounds[word], word] = q[word]
    state.rounds[word] += 1

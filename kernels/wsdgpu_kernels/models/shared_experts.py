"""Scoring senses with an all-words model, whose experts share one *view* of the context.

The view is a projection of the dense block, plus a row for each sparse feature that all words share. Its first
LINEAR_SIZE numbers are used as they are, and the rest, the *hidden units*, pass through a ReLU. A sense scores its
bias, its vector times the view, and its word's own weights for the sparse features.

Most of the projection is never made. A sense's vector times the linear part of the projection is the same for every
occurrence, so it is worked out once, as the sense's *folded row*, which multiplies the dense block itself.

Occurrences take their *turns* word by word, so that a word's weights are read from memory once for all of them.
"""

from typing import NamedTuple

from wsdgpu_kernels.features.templates import USUAL_NEAR_FEATURES
from wsdgpu_kernels.kernel import F32, I8, I32, I64, F32x2, I8x2, I16x2, float32, int64, per_warp, uint64
from wsdgpu_kernels.models.sorted_keys import FEATURE_ROOM, LOOKAHEAD, FoundRows
from wsdgpu_kernels.primitives import (
    add_rows,
    dot_floats,
    dot_integers,
    exp,
    load,
    maximum,
    multiply_add,
    pack_size,
    prefetch,
    prefetch_run,
    shared_array,
    splat,
    store,
    sync,
    warp_max,
    warp_sum,
)

LINEAR_SIZE = 160
MOST_VIEW_SIZE = 512
MOST_SENSES = 256
USUAL_VIEW_SIZE = 224  # So much of a shared row is fetched ahead. A constant makes that quicker.
ZERO = float32(0)
LOWEST_SCORE = float32(-1e30)
LOWEST_POWER = float32(-80)


class Senses(NamedTuple):
    """The senses of all words."""

    first: I64  # [words + 1]
    biases: F32  # [senses, and a pack to spare]


class Experts(NamedTuple):
    """What the senses of the words with an expert make of the context. A *step* is what 1 stands for in an array."""

    first_vector: I64  # [words]
    vectors: I8x2  # [senses, view size]
    shared_rows: I8x2  # [shared features, view size]
    shared_step: float
    first_weight: I64  # [words]
    weights: I8  # for each word [own features, senses], and a pack to spare
    weight_step: float


class Folded(NamedTuple):
    """The folded rows. Only differences between senses count, so a word's first sense is subtracted and has no row."""

    first: I64  # [words]
    rows: I16x2  # [rows, depth]
    steps: F32  # [rows]: the score that 1 stands for in a row's product with the dense block


class Contexts(NamedTuple):
    """The features of some occurrences."""

    shared: FoundRows  # of `Experts.shared_rows`
    own: FoundRows  # of the word's part of `Experts.weights`
    dense: I16x2  # [occurrences, depth]
    hidden: F32x2  # [turns, at least hidden units]: the block's product with the hidden units' projection
    hidden_step: float


class Turns(NamedTuple):
    """The order in which occurrences are scored. Each array is [turns]."""

    occurrence: I64  # the row of `Contexts.dense`
    word: I64
    place: I64  # the row of the prediction


class Prediction(NamedTuple):
    """The senses that were chosen for some occurrences."""

    best: I32  # [occurrences]: the likeliest sense's place among its word's senses
    probability: F32  # [occurrences]: of that sense
    probabilities: F32x2  # [occurrences, senses], with zeros past a word's senses; or with no columns, if not wanted
    allowed: I64  # [occurrences]: given, with a bit for each sense that may be chosen; negative if all may
    temperature: float  # given: what the scores are divided by


def prefetch_turn(
    turn: int, senses: Senses, experts: Experts, folded: Folded, contexts: Contexts, turns: Turns
) -> None:
    """Start fetching all that a turn reads. Little of it is in the cache, and waiting would take most of the time."""
    # What tells where those things lie is fetched earlier still.
    later = min(turn + LOOKAHEAD, len(turns.word) - 1)
    prefetch_run(contexts.shared.rows, later * FEATURE_ROOM, USUAL_NEAR_FEATURES)
    prefetch_run(contexts.own.rows, later * FEATURE_ROOM, USUAL_NEAR_FEATURES // 2)
    for table in (senses.first, experts.first_vector, experts.first_weight, folded.first):
        prefetch(table, turns.word[uint64(later)])

    word = turns.word[uint64(turn)]
    sense_count = senses.first[uint64(word + 1)] - senses.first[uint64(word)]
    view_size = experts.vectors.shape[1]
    depth = contexts.dense.shape[1]
    for place in range(contexts.own.counts[uint64(turn)]):
        row = int64(contexts.own.rows[uint64(turn), place])
        prefetch(experts.weights, experts.first_weight[uint64(word)] + row * sense_count)
    for place in range(contexts.shared.counts[uint64(turn)]):
        row = int64(contexts.shared.rows[uint64(turn), place])
        prefetch_run(experts.shared_rows, row * view_size, USUAL_VIEW_SIZE)
    prefetch_run(contexts.dense, turns.occurrence[uint64(turn)] * depth, depth)
    prefetch_run(contexts.hidden, turn * contexts.hidden.shape[1], contexts.hidden.shape[1])
    if word != turns.word[uint64(turn - 1)]:
        prefetch(senses.biases, senses.first[word])
        prefetch(folded.steps, folded.first[word])
        prefetch_run(experts.vectors, experts.first_vector[word] * view_size, sense_count * view_size)
        prefetch_run(folded.rows, folded.first[word] * depth, (sense_count - 1) * depth)


def finish_view(experts: Experts, contexts: Contexts, turn: int, lane: int, lanes: int, view: F32) -> None:
    """Scale the sum of the shared rows in `view`, and give the hidden units their projection and their ReLU."""
    step = float32(experts.shared_step)
    for k in range(lane * pack_size(), LINEAR_SIZE, lanes * pack_size()):
        store(view, k, load(view, k) * step)
    hidden_start = turn * contexts.hidden.shape[1] - LINEAR_SIZE
    for k in range(LINEAR_SIZE + lane * pack_size(), experts.vectors.shape[1], lanes * pack_size()):
        projected = load(contexts.hidden, hidden_start + k) * float32(contexts.hidden_step)
        store(view, k, maximum(multiply_add(load(view, k), splat(step), projected), splat(ZERO)))


def choose(scores: F32, count: int, lane: int, lanes: int, out: Prediction, place: int) -> None:
    """Turn `count` scores into probabilities by softmax, and write the prediction. Of equal senses the first wins."""
    allowed = out.allowed[uint64(place)]
    if allowed >= 0:
        for sense in range(lane, count, lanes):
            scores[sense] = scores[sense] if allowed >> sense & 1 else LOWEST_SCORE
    top = LOWEST_SCORE
    best = 0
    for sense in range(lane, count, lanes):
        best = sense if scores[uint64(sense)] > top else best
        top = max(top, scores[uint64(sense)])
    highest = warp_max(top)
    # The least sense of the lanes that hold the highest score.
    best = int64(-warp_max(float32(-best if top == highest else 1 - count)))
    for k in range(lane * pack_size(), count, lanes * pack_size()):
        store(scores, k, exp(maximum((load(scores, k) - highest) * float32(1 / out.temperature), splat(LOWEST_POWER))))
    share = ZERO
    for sense in range(lane, count, lanes):
        share += scores[uint64(sense)]
    total = warp_sum(share)
    if lane == 0:
        out.best[uint64(place)] = best
        out.probability[uint64(place)] = float32(1) / total
    for sense in range(lane, min(count, out.probabilities.shape[1]), lanes):
        out.probabilities[place, sense] = scores[sense] / total


@per_warp
def score_by_biases(turn: int, lane: int, lanes: int, senses: Senses, words: I64, places: I64, out: Prediction) -> None:
    """Choose the sense of an occurrence of a word that has no expert.

    words [turns]: the word of each occurrence.
    places [turns]: its row of `out`.
    """
    scores = shared_array(MOST_SENSES, float32)
    first_sense = senses.first[words[turn]]
    count = senses.first[words[turn] + 1] - first_sense
    for k in range(lane * pack_size(), count, lanes * pack_size()):
        store(scores, k, load(senses.biases, first_sense + k))
    choose(scores, count, lane, lanes, out, places[turn])


@per_warp
def score(
    turn: int,
    lane: int,
    lanes: int,
    senses: Senses,
    experts: Experts,
    folded: Folded,
    contexts: Contexts,
    turns: Turns,
    out: Prediction,
) -> None:
    """Choose the sense of an occurrence of a word that has an expert. The classes above give the arrays' shapes."""
    view = shared_array(MOST_VIEW_SIZE, float32)
    scores = shared_array(MOST_SENSES, float32)
    if turn + LOOKAHEAD < len(turns.word):
        prefetch_turn(turn + LOOKAHEAD, senses, experts, folded, contexts, turns)
    word = turns.word[turn]
    first_sense = senses.first[word]
    sense_count = senses.first[word + 1] - first_sense

    for k in range(lane * pack_size(), sense_count, lanes * pack_size()):
        votes = splat(ZERO)
        for place in range(contexts.own.counts[turn]):
            row = int64(contexts.own.rows[turn, place])
            votes += load(experts.weights, experts.first_weight[word] + row * sense_count + k)
        store(scores, k, multiply_add(votes, splat(float32(experts.weight_step)), load(senses.biases, first_sense + k)))

    add_rows(experts.shared_rows, contexts.shared.rows[turn], contexts.shared.counts[turn], lane, view)
    sync()
    finish_view(experts, contexts, turn, lane, lanes, view)
    sync()

    for sense in range(sense_count):
        share = dot_floats(experts.vectors, experts.first_vector[word] + sense, view, lane)
        if sense > 0:
            folded_row = folded.first[word] + sense - 1
            product = dot_integers(folded.rows, folded_row, contexts.dense, turns.occurrence[turn], lane)
            share += product * folded.steps[uint64(folded_row)]
        total = warp_sum(share)
        if lane == 0:
            scores[sense] += total
    sync()
    choose(scores, sense_count, lane, lanes, out, turns.place[turn])

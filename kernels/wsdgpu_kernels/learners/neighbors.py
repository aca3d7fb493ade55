"""TiMBL's IB1 with the weighted overlap metric, and the scoring of feature sets for it.

An item is a worker, which takes every so many rows and has a scratch row for their distances. All loops over a word's
stored rows are branch-free and 32 bits wide, so that the CPU vectorizes them.
"""

from typing import Any, NamedTuple

from wsdgpu_kernels.features.symbols import SYMBOLS
from wsdgpu_kernels.kernel import I32, I64, F32x2, I8x2, I32x2, float32, int32, int64, per_item, uint64
from wsdgpu_kernels.primitives import atomic_add

# Weights are multiples of UNIT, or 1 for a feature that is used but weighs nothing. So the low bits of a distance
# tell a row that is identical from one that is merely no distance away.
UNIT = 32
FAR = 2**30  # more than all weights together; rows that are left out start from here
NO_CONTEXT = -1  # of a stored row that is never left out
NEW_CONTEXT = -2  # of a row for which no stored one is left out


class Memory(NamedTuple):
    """Stored rows. A word has a run of them for each sense, in the order that settles tied votes."""

    values: I32x2  # by feature and row
    context: I32  # by row: a number that the rows of one text share
    run_start: I64  # by run; and the end of the last
    run_sense: I64  # by run
    first_run: I64  # by word; and the number of runs


class Probes(NamedTuple):
    """Rows with known senses, each classified without the stored rows of its own context."""

    values: I32x2  # by row and feature
    context: I32  # by row
    is_right: I8x2  # by row and sense


class Searches(NamedTuple):
    """Feature sets, each with the features that it may gain or lose next. Change number SYMBOLS is none at all."""

    word: I64  # by search
    weights: I32x2  # by search and feature; 0 for a feature that is not in the set
    changes: I32x2  # by search and change: what would be added to the weight; 0 for a change not to try
    neighbors: I64  # the values of k, ascending


def stored_rows(memory: Memory, word: int) -> tuple[int, int]:
    """A word's first stored row, and how many it has."""
    first = memory.run_start[memory.first_run[word]]
    return first, memory.run_start[memory.first_run[word + 1]] - first


def add_mismatches(column: I32, first: int, rows: int, value: Any, weight: Any, distances: I32) -> None:
    """Add a feature's weight to the distance of each stored row that has another value."""
    for at in range(uint64(rows)):
        distances[at] += weight if column[uint64(first) + uint64(at)] != value else int32(0)


def measure(memory: Memory, word: int, values: I32, context: Any, weights: I32, distances: I32) -> None:
    """Write a row's distance to each stored row of its word. Those of its own context are put out of reach."""
    first, rows = stored_rows(memory, word)
    for at in range(uint64(rows)):
        distances[at] = int32(FAR) if memory.context[uint64(first) + uint64(at)] == context else int32(0)
    for feature in range(SYMBOLS):
        if weights[feature]:
            add_mismatches(memory.values[feature], first, rows, values[feature], weights[feature], distances)


def next_distance(distances: I32, rows: int, limit: Any) -> Any:
    """The least distance beyond those that count as equal to a limit."""
    above = int32(limit | (UNIT - 1))
    least = int32(FAR - 1)
    for at in range(uint64(rows)):
        least = min(least, distances[at] if distances[at] > above else int32(FAR))
    return least


def votes_of(memory: Memory, run: int, first: int, distances: I32, limit: Any) -> Any:
    """How many rows of one sense's run are within a limit."""
    votes = int32(0)
    for at in range(uint64(memory.run_start[run] - first), uint64(memory.run_start[run + 1] - first)):
        votes = int32(votes + int32(distances[at] <= limit))
    return int64(votes)


def elect(memory: Memory, word: int, distances: I32, k: int, distance: Any) -> tuple[int, Any]:
    """The sense that the rows up to the k-th distance choose, and how far the deciding rows reach.

    A tie is counted again with the next distance too, and stands if that count is also tied.
    """
    first, rows = stored_rows(memory, word)
    # With k = 1, identical rows vote alone.
    limit = int32(0 if k == 1 and distance == 0 else distance | (UNIT - 1))
    winner = 0
    reach = limit
    for recount in range(2):
        leader = 0
        most = -1
        tied = False
        for run in range(memory.first_run[word], memory.first_run[word + 1]):
            votes = votes_of(memory, run, first, distances, limit)
            tied = votes == most or (tied and votes < most)
            leader = memory.run_sense[run] if votes > most else leader
            most = max(votes, most)
        if not (recount and tied):
            winner = leader
            reach = limit
        if recount or not tied:
            break
        limit = int32(next_distance(distances, rows, limit) | (UNIT - 1))
    return winner, reach


@per_item
def classify(
    worker: int,
    memory: Memory,
    weights: I32x2,
    neighbors: I64,
    senses: I64,
    values: I32x2,
    word_of: I64,
    scratch: I32x2,
    support: F32x2,
    nearest: I32,
) -> None:
    """Classify rows. Support is a share of the votes, after half a vote more for the winner and one spread over all.

    `weights` is by word and feature, and `neighbors` (k) and `senses` (their number) are by word. `values` is by row
    and feature, and `word_of` by row. `scratch` is by worker and stored row. The results are `support`, by row and
    sense, which must start as zeros, and `nearest`, each row's least distance.
    """
    distances = scratch[worker]
    for row in range(worker, len(word_of), len(scratch)):
        word = word_of[row]
        first, rows = stored_rows(memory, word)
        measure(memory, word, values[row], int32(NEW_CONTEXT), weights[word], distances)
        distance = int32(-1)
        for level in range(neighbors[word]):
            distance = next_distance(distances, rows, distance)
            if level == 0:
                nearest[row] = distance
        winner, reach = elect(memory, word, distances, neighbors[word], distance)
        total = 0
        for run in range(memory.first_run[word], memory.first_run[word + 1]):
            votes = votes_of(memory, run, first, distances, reach)
            support[row, memory.run_sense[run]] = votes
            total += votes
        support[row, winner] += float32(0.5)
        for sense in range(senses[word]):
            support[row, sense] = (support[row, sense] + float32(1 / senses[word])) / float32(total + 1.5)


@per_item
def try_changes(
    worker: int,
    memory: Memory,
    probes: Probes,
    searches: Searches,
    probe_of: I64,
    search_of: I64,
    scratch: I32x2,
    right: I32,
) -> None:
    """Count the probes that come out right under each change of each search.

    `probe_of` and `search_of` list the pairs to try. `scratch` has two rows for each worker, by stored row. `right` is
    by search, change and k, flattened, and must start as zeros.
    """
    unchanged = scratch[2 * worker]
    distances = scratch[2 * worker + 1]
    for item in range(worker, len(probe_of), len(scratch) // 2):
        probe = probe_of[item]
        search = search_of[item]
        word = searches.word[search]
        values = probes.values[probe]
        first, rows = stored_rows(memory, word)
        measure(memory, word, values, probes.context[probe], searches.weights[search], unchanged)
        for change in range(SYMBOLS + 1):
            if searches.changes[search, change] == 0:
                continue
            for at in range(uint64(rows)):
                distances[at] = unchanged[at]
            if change < SYMBOLS:
                weight = searches.changes[search, change]
                add_mismatches(memory.values[change], first, rows, values[change], weight, distances)
            distance = int32(-1)
            level = 0
            for place in range(len(searches.neighbors)):
                while level < searches.neighbors[place]:
                    distance = next_distance(distances, rows, distance)
                    level += 1
                winner, _ = elect(memory, word, distances, level, distance)
                if probes.is_right[probe, winner]:
                    atomic_add(right, (search * (SYMBOLS + 1) + change) * len(searches.neighbors) + place, 1)

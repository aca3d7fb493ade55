"""Choosing each word's features and k by forward and backward selection."""

from typing import Any, NamedTuple

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.device import Array
from wsdgpu.core.scratch import worker_rows
from wsdgpu.core.settings import Settings
from wsdgpu.learners.neighbors import Answers, Memory, NeighborExperts, SymbolRows, fixed_point
from wsdgpu_kernels.features.symbols import NAMES, SYMBOLS
from wsdgpu_kernels.learners import neighbors as kernels

# Of one word. Leaving out every row of a large training set would take time in the square of its size.
MOST_PROBES = 1000
DIRECTIONS = {"both": (-1, 1), "backward": (-1,), "forward": (1,), "none": (0,)}


class Probes(NamedTuple):
    """The rows that judge a choice, word after word."""

    arrays: kernels.Probes
    counts: np.ndarray


def leave_one_out(rows: SymbolRows) -> Probes:
    """The labeled rows, evenly thinned if there are many. Each is judged without the rows that share its text."""
    labels, put = rows.labels, rows.device.put
    counts = np.minimum(labels.labeled, MOST_PROBES)
    word = np.repeat(np.arange(len(labels)), counts)
    row = (
        labels.first_row[word]
        + (np.arange(len(word)) - offsets_of(counts)[word]) * labels.labeled[word] // counts[word]
    )
    is_right = np.zeros((len(row), labels.senses.max()), np.int8)
    probed = np.isin(labels.answer_row, row)
    is_right[np.searchsorted(row, labels.answer_row[probed]), labels.answer_sense[probed]] = 1
    return Probes(kernels.Probes(rows.values[put(row)], put(rows.context[row]), put(is_right)), counts)


def fit_neighbors(
    rows: SymbolRows, answers: Answers, settings: Settings, probes: Probes | None = None
) -> NeighborExperts:
    """Store some rows, and select on the labeled ones unless other probes are given."""
    memory = Memory.of(rows, answers)
    weights, _ = fixed_point(memory.gain_ratios())
    if settings.selection == "none" and len(settings.neighbors) == 1:
        return NeighborExperts.of(memory, weights, np.full(len(weights), settings.neighbors[0], np.int64))
    used, neighbors = select(memory, weights, probes or leave_one_out(rows), settings)
    return NeighborExperts.of(memory, weights * used, neighbors)


def choices_of(experts: NeighborExperts) -> list[dict[str, Any]]:
    """What was selected for each word, as reports give it."""
    return [
        {"k": int(k), "features": [NAMES[feature] for feature in np.flatnonzero(weights)]}
        for k, weights in zip(experts.neighbors, experts.weights, strict=True)
    ]


def select(memory: Memory, weights: np.ndarray, probes: Probes, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """Add or drop the feature that helps most at any k, until none helps; then take the better direction.

    Ties go to the earlier feature, the larger k and the backward search.
    """
    directions, choices = DIRECTIONS[settings.selection], np.unique(np.array(settings.neighbors, np.int64))
    word, direction = np.repeat(np.arange(len(weights)), len(directions)), np.tile(directions, len(weights))
    used = np.repeat(direction[:, None] <= 0, SYMBOLS, axis=1)
    best, neighbors = np.full(len(word), -1), np.zeros(len(word), np.int64)

    def attempt(active: np.ndarray, changes: np.ndarray) -> np.ndarray:
        """Make each search's best change if it is a gain, and return the searches for which it was."""
        searches = word[active], weights[word[active]] * used[active], changes.astype(np.int32), choices
        right = _count_right(memory, probes, kernels.Searches(*map(memory.device.put, searches)), word[active])
        right = np.where(changes[:, :, None] != 0, right, -1)[:, :, ::-1].reshape(len(active), -1)
        gained = right.max(axis=1) > best[active]
        active, (change, place) = active[gained], np.divmod(right.argmax(axis=1)[gained], len(choices))
        best[active], neighbors[active] = right.max(axis=1)[gained], choices[::-1][place]
        used[active[change < SYMBOLS], change[change < SYMBOLS]] ^= True
        return active

    if len(full := np.flatnonzero(direction <= 0)):
        attempt(full, np.tile(np.arange(SYMBOLS + 1) == SYMBOLS, (len(full), 1)))
    active = np.flatnonzero(direction)
    while len(active):
        step = direction[active, None]
        may_change = np.where(step > 0, ~used[active], used[active] & (used[active].sum(axis=1, keepdims=True) > 1))
        active = attempt(active, np.pad(step * weights[word[active]] * may_change, ((0, 0), (0, 1))))
    chosen = np.arange(len(weights)) * len(directions) + best.reshape(len(weights), -1).argmax(axis=1)
    return used[chosen], neighbors[chosen]


def _count_right(memory: Memory, probes: Probes, searches: kernels.Searches, word: np.ndarray) -> np.ndarray:
    device, put = memory.device, memory.device.put
    probe_of, search_of = device.ranges(put(offsets_of(probes.counts)[word]), put(probes.counts[word]))
    right: Array = device.xp.zeros((len(word), SYMBOLS + 1, len(searches.neighbors)), np.int32)
    workers, scratch = worker_rows(device, len(probe_of), 2, memory.counts.max())
    device.run(
        kernels.try_changes,
        workers,
        memory.arrays,
        probes.arrays,
        searches,
        probe_of,
        search_of,
        scratch,
        right.ravel(),
    )
    return device.get(right)

"""Choosing each word's features and k by forward and backward selection."""

from typing import Any, NamedTuple

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.scratch import worker_rows
from wsdgpu.core.settings import Settings
from wsdgpu.learners.neighbors import Answers, Memory, NeighborExperts, SymbolRows, fixed_point
from wsdgpu_kernels.features.symbols import NAMES, SYMBOLS
from wsdgpu_kernels.learners import neighbors as kernels

# Of one word. Leaving out every row of a large training set would take time in the square of its size.
MOST_PROBES = 1000
BACKWARD, STILL, FORWARD = -1, 0, 1
DIRECTIONS = {"both": (BACKWARD, FORWARD), "backward": (BACKWARD,), "forward": (FORWARD,), "none": (STILL,)}
NO_CHANGE = SYMBOLS  # The other changes are numbered by the feature that they add or drop.


class Probes(NamedTuple):
    """The rows with known senses on which a choice of features is tested, word after word."""

    arrays: kernels.Probes
    counts: np.ndarray  # by word


def leave_one_out(rows: SymbolRows) -> Probes:
    """Return the labeled rows, evenly thinned if there are many. Each is tested without the rows of its text."""
    labels = rows.labels
    counts = np.minimum(labels.labeled, MOST_PROBES)
    word = np.repeat(np.arange(len(labels)), counts)
    place = np.arange(len(word)) - offsets_of(counts)[word]
    row = labels.first_row[word] + place * labels.labeled[word] // counts[word]
    is_right = np.zeros((len(row), labels.senses.max()), np.int8)
    is_probed = np.isin(labels.answer_row, row)
    is_right[np.searchsorted(row, labels.answer_row[is_probed]), labels.answer_sense[is_probed]] = 1
    put = rows.device.put
    return Probes(kernels.Probes(rows.values[put(row)], put(rows.context[row]), put(is_right)), counts)


def fit_neighbors(
    rows: SymbolRows, answers: Answers, settings: Settings, probes: Probes | None = None
) -> NeighborExperts:
    """Return experts that store `answers`. Features and k are selected on `probes`, by default the labeled rows."""
    memory = Memory.of(rows, answers)
    weights, _ = fixed_point(memory.gain_ratios())
    if settings.selection == "none" and len(settings.neighbors) == 1:
        return NeighborExperts.of(memory, weights, np.full(len(weights), settings.neighbors[0], np.int64))
    is_used, neighbors = _Selection(memory, weights, probes or leave_one_out(rows), settings).run()
    return NeighborExperts.of(memory, weights * is_used, neighbors)


def choices_of(experts: NeighborExperts) -> list[dict[str, Any]]:
    """Return what was selected for each word, as reports give it."""
    choices = []
    for k, weights in zip(experts.neighbors, experts.weights, strict=True):
        features = [NAMES[feature] for feature in np.flatnonzero(weights)]
        choices.append({"k": int(k), "features": features})
    return choices


class _Selection:
    """A greedy search for each word and direction, all in step with each other.

    A search adds or drops the feature that helps most at any k, until none helps. Ties go to the earlier feature, the
    larger k and the backward search.
    """

    def __init__(self, memory: Memory, weights: np.ndarray, probes: Probes, settings: Settings) -> None:
        self.memory = memory
        self.weights = weights
        self.probes = probes
        self.k_values = np.unique(np.array(settings.neighbors, np.int64))
        directions = DIRECTIONS[settings.selection]
        # The rest is by search.
        self.word = np.repeat(np.arange(len(weights)), len(directions))
        self.direction = np.tile(directions, len(weights))
        self.is_used = np.repeat(self.direction[:, None] != FORWARD, SYMBOLS, axis=1)
        self.most_right = np.full(len(self.word), -1)
        self.k = np.zeros(len(self.word), np.int64)

    def run(self) -> tuple[np.ndarray, np.ndarray]:
        """Return, from each word's better search, whether each feature is used, and k."""
        with_all_features = np.flatnonzero(self.direction != FORWARD)
        if len(with_all_features):
            only_no_change = np.zeros((len(with_all_features), SYMBOLS + 1), np.int32)
            only_no_change[:, NO_CHANGE] = 1
            self._step(with_all_features, only_no_change)
        active = np.flatnonzero(self.direction != STILL)
        while len(active):
            active = self._step(active, self._possible_changes(active))
        by_word = self.most_right.reshape(len(self.weights), -1)
        best = np.arange(len(by_word)) * by_word.shape[1] + by_word.argmax(axis=1)
        return self.is_used[best], self.k[best]

    def _possible_changes(self, active: np.ndarray) -> np.ndarray:
        """By search and change: what it would add to the feature's weight, or 0 if it is not to be tried."""
        direction = self.direction[active, None]
        is_used = self.is_used[active]
        may_drop = is_used & (is_used.sum(axis=1, keepdims=True) > 1)
        may_change = np.where(direction == FORWARD, ~is_used, may_drop)
        changes = np.zeros((len(active), SYMBOLS + 1), np.int32)
        changes[:, :SYMBOLS] = direction * self.weights[self.word[active]] * may_change
        return changes

    def _step(self, active: np.ndarray, changes: np.ndarray) -> np.ndarray:
        """Make each search's best change if it is a gain, and return the searches for which it was."""
        right = np.where(changes[:, :, None] != 0, self._count_right(active, changes), -1)
        right = right[:, :, ::-1].reshape(len(active), -1)  # with the larger k first
        most_right = right.max(axis=1)
        has_gained = most_right > self.most_right[active]
        gainers = active[has_gained]
        change, k_place = np.divmod(right.argmax(axis=1)[has_gained], len(self.k_values))
        self.most_right[gainers] = most_right[has_gained]
        self.k[gainers] = self.k_values[::-1][k_place]
        is_change = change != NO_CHANGE
        self.is_used[gainers[is_change], change[is_change]] ^= True
        return gainers

    def _count_right(self, active: np.ndarray, changes: np.ndarray) -> np.ndarray:
        """By search, change and k: how many of the word's probes come out right."""
        device = self.memory.device
        put = device.put
        word = self.word[active]
        weights = self.weights[word] * self.is_used[active]
        searches = kernels.Searches(put(word), put(weights), put(changes), put(self.k_values))
        counts = self.probes.counts
        probe_of, search_of = device.ranges(put(offsets_of(counts)[word]), put(counts[word]))
        right = device.xp.zeros((len(word), SYMBOLS + 1, len(self.k_values)), np.int32)
        workers, scratch = worker_rows(device, len(probe_of), 2, self.memory.counts.max())
        rows = self.memory.arrays, self.probes.arrays
        device.run(kernels.try_changes, workers, *rows, searches, probe_of, search_of, scratch, right.ravel())
        return device.get(right)

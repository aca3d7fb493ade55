"""The filters of Kübler and Zhekova (2009), which decide which of an annotator's labels are kept."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.settings import Settings
from wsdgpu.learners.batch import Batch
from wsdgpu.learners.final import fit_experts
from wsdgpu.learners.linear_experts import LinearExperts
from wsdgpu.learners.neighbors import Answers, Memory, NeighborExperts, SymbolRows, classify_rows, fixed_point
from wsdgpu.learners.neighbors_selection import fit_neighbors
from wsdgpu_kernels.learners.linear import Subsets
from wsdgpu_kernels.learners.neighbors import UNIT

NO_SENSE = -1


class Proposals(NamedTuple):
    """An annotator's labels for the pools of some words, row by row, on the host."""

    sense: np.ndarray  # a place in `Word.senses`, or NO_SENSE
    confidence: np.ndarray

    @classmethod
    def none(cls, count: int) -> "Proposals":
        """Return `count` rows with no label."""
        return cls(np.full(count, NO_SENSE), np.zeros(count))

    def part(self, start: int, stop: int) -> "Proposals":
        """Return the rows from `start` up to `stop`."""
        return Proposals(self.sense[start:stop], self.confidence[start:stop])


def keep(
    rows: SymbolRows, proposals: Proposals, settings: Settings, supervised: NeighborExperts | None = None
) -> Answers:
    """Return the pool rows that pass the filter that `settings` names, with the annotator's senses.

    The quality filter and the test of agreement ask the experts of the labeled rows. Those are fitted here, unless
    they are given as `supervised`.
    """
    is_offered = proposals.sense != NO_SENSE
    row = rows.pool[is_offered]
    sense = proposals.sense[is_offered]
    confidence = proposals.confidence[is_offered]
    by_quality = settings.filter in ("quality", "auto")
    is_kept = np.ones(len(row), bool)
    if by_quality or settings.agreement:
        supervised = supervised or fit_neighbors(rows, rows.labeled, settings)
        if settings.agreement:
            support = classify_rows(rows, supervised, row).support
            is_kept &= rows.device.get(support.argmax(axis=1)) == sense
        if by_quality:
            distances = nearest_distances(rows, supervised, row, settings.distance)
            is_kept &= distances < settings.max_distance
            if settings.max_added:
                left = np.flatnonzero(is_kept)
                ranks = _ranks_within(rows.word[row[left]], distances[left], -confidence[left])
                is_kept[left] = ranks < settings.max_added
    if settings.filter == "ratio":
        labeled = np.zeros((len(rows.labels), rows.labels.senses.max()), np.int64)
        np.add.at(labeled, (rows.labels.answer_word, rows.labels.answer_sense), 1)
        left = np.flatnonzero(is_kept)
        is_kept[left] = in_ratio(labeled, rows.word[row[left]], sense[left], confidence[left])
    return Answers(row[is_kept], sense[is_kept])


def in_ratio(labeled: np.ndarray, word: np.ndarray, sense: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """The ratio filter of section 4.4. Return whether each offered example is kept.

    `labeled` counts the labeled examples by word and sense, and the other arrays describe the offers. A word keeps the
    largest whole multiple of its labeled counts that the offers can fill. Senses with no offer are passed over, and a
    multiple below 1 may be a fraction.
    """
    cell = word * labeled.shape[1] + sense
    offered = np.bincount(cell, minlength=labeled.size).reshape(labeled.shape)
    needed = np.maximum(labeled, 1)
    multiples = np.where(offered > 0, offered / needed, np.inf)
    scarcest = multiples.argmin(axis=1, keepdims=True)
    have = np.take_along_axis(offered, scarcest, axis=1)
    need = np.take_along_axis(needed, scarcest, axis=1)
    quota = np.where(have >= need, have // need * labeled, have * labeled // need)
    return _ranks_within(cell, -confidence) < quota.ravel()[cell]


def _ranks_within(group: np.ndarray, *keys: np.ndarray) -> np.ndarray:
    """Return each item's place, from 0, among those of its group. They are ordered by the first key, then the next."""
    order = np.lexsort((*reversed(keys), group))
    first_of_group = offsets_of(np.bincount(group))
    ranks = np.empty(len(group), np.int64)
    ranks[order] = np.arange(len(group)) - first_of_group[group[order]]
    return ranks


def nearest_distances(rows: SymbolRows, supervised: NeighborExperts, row: np.ndarray, distance: str) -> np.ndarray:
    """The quality of section 4.5. Return how far each of some rows is from the nearest labeled one of its word.

    Only the features that the supervised experts have selected count. The `distance` is "mismatches", the number of
    those that differ, or "weighted", the sum of their gain ratios.
    """
    if distance == "mismatches":
        weights = np.where(supervised.weights > 0, UNIT, 0).astype(np.int32)
        scale = np.full(len(weights), UNIT)
    else:
        weights = supervised.weights
        _, scale = fixed_point(Memory.of(rows, rows.labeled).gain_ratios())
    experts = replace(supervised, weights=weights, neighbors=np.ones(len(weights), np.int64))
    nearest = classify_rows(rows, experts, row).nearest
    return rows.device.get(nearest) / scale[rows.word[row]]


def fit_linear(learner: str, batch: Batch, added: Answers, settings: Settings) -> LinearExperts:
    """Fit a linear learner to a batch's labeled rows and the added ones, whose targets this writes."""
    put = batch.device.put
    matrix = batch.whole
    start = matrix.first_target[put(added.row)]
    stop = matrix.first_target[put(added.row + 1)]
    old_targets, _ = batch.device.ranges(start, stop - start)
    matrix.targets[old_targets] = 0  # An earlier fit may have labeled these rows.
    matrix.targets[start + put(added.sense)] = 1
    rows = np.union1d(batch.labels.answer_row, added.row)
    edges = np.searchsorted(rows, batch.labels.first_row)
    subsets = Subsets(put(rows), put(edges[:-1]), put(edges[1:]))
    return fit_experts(learner, batch, subsets, np.ones(len(batch), np.int64), settings)

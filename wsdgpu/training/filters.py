"""Kübler and Zhekova's filters, which decide what is kept of any annotator's labels, and learning from what is."""

from typing import NamedTuple

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.settings import Settings
from wsdgpu.learners.batch import Batch
from wsdgpu.learners.final import fit_experts
from wsdgpu.learners.linear_experts import LinearExperts
from wsdgpu.learners.neighbors import Answers, Memory, NeighborExperts, NeighborPredictor, SymbolRows, fixed_point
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
        return cls(np.full(count, NO_SENSE), np.zeros(count))

    def part(self, start: int, stop: int) -> "Proposals":
        return Proposals(self.sense[start:stop], self.confidence[start:stop])


def keep(rows: SymbolRows, proposals: Proposals, settings: Settings) -> Answers:
    """The pool rows that pass the filter, with the annotator's senses."""
    offered = proposals.sense != NO_SENSE
    row = rows.pool[offered]
    sense, confidence = proposals.sense[offered], proposals.confidence[offered]
    if settings.agreement:
        agreed = _supervised_senses(rows, row, settings) == sense
        row, sense, confidence = row[agreed], sense[agreed], confidence[agreed]
    kept = np.ones(len(row), bool)
    if settings.filter in ("quality", "auto"):
        kept = nearest_distances(rows, row, settings.distance) < settings.max_distance
    elif settings.filter == "ratio":
        labeled = np.zeros((len(rows.labels), rows.labels.senses.max()), np.int64)
        np.add.at(labeled, (rows.labels.answer_word, rows.labels.answer_sense), 1)
        kept = in_ratio(labeled, rows.word[row], sense, confidence)
    return Answers(row[kept], sense[kept])


def in_ratio(labeled: np.ndarray, word: np.ndarray, sense: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """Section 4.4: the largest whole multiple of the labeled counts, by word and sense, that the offers can fill.

    Senses with no offer are passed over, and a multiple below 1 may be a fraction. The most confident offers stay.
    """
    kind = word * labeled.shape[1] + sense
    offered = np.bincount(kind, minlength=labeled.size).reshape(labeled.shape)
    scarcest = np.where(offered > 0, offered / np.maximum(labeled, 1), np.inf).argmin(axis=1, keepdims=True)
    have, need = (np.take_along_axis(counts, scarcest, axis=1) for counts in (offered, np.maximum(labeled, 1)))
    quota = np.where(have >= need, have // need * labeled, have * labeled // need)
    order, rank = np.lexsort((-confidence, kind)), np.empty(len(kind), np.int64)
    rank[order] = np.arange(len(kind)) - offsets_of(offered.ravel())[kind[order]]
    return rank < quota.ravel()[kind]


def nearest_distances(rows: SymbolRows, row: np.ndarray, kind: str) -> np.ndarray:
    """Section 4.5: how far some rows are from their nearest labeled ones, over all 20 features."""
    memory, word = Memory.of(rows, rows.labeled), rows.word[row]
    weights, scale = fixed_point(memory.gain_ratios())
    if kind == "mismatches":
        weights[:], scale[:] = UNIT, UNIT
    experts = NeighborExperts.of(memory, weights, np.ones(len(weights), np.int64))
    predictor, put = NeighborPredictor(rows.device, experts, rows.labels.senses), rows.device.put
    return rows.device.get(predictor.classify(put(word), rows.values[put(row)]).nearest) / scale[word]


def _supervised_senses(rows: SymbolRows, row: np.ndarray, settings: Settings) -> np.ndarray:
    predictor = NeighborPredictor(rows.device, fit_neighbors(rows, rows.labeled, settings), rows.labels.senses)
    put = rows.device.put
    return rows.device.get(predictor.classify(put(rows.word[row]), rows.values[put(row)]).support.argmax(axis=1))


def fit_linear(learner: str, batch: Batch, added: Answers, settings: Settings) -> LinearExperts:
    """A linear learner on the labeled rows and some added ones."""
    put, matrix = batch.device.put, batch.whole
    start, stop = matrix.first_target[put(added.row)], matrix.first_target[put(added.row + 1)]
    matrix.targets[batch.device.ranges(start, stop - start)[0]] = 0  # An earlier fit may have labeled these rows.
    matrix.targets[start + put(added.sense)] = 1
    rows = np.union1d(batch.labels.answer_row, added.row)
    edges = np.searchsorted(rows, batch.labels.first_row)
    subsets = Subsets(put(rows), put(edges[:-1]), put(edges[1:]))
    return fit_experts(learner, batch, subsets, np.ones(len(batch), np.int64), settings)

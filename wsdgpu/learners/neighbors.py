"""Memory-based experts: TiMBL's IB1 with gain-ratio weights, for a batch of words."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.device import Array, Device
from wsdgpu.core.scratch import worker_rows
from wsdgpu.core.settings import MOST_NEIGHBORS
from wsdgpu.learners.batch import Labels
from wsdgpu_kernels.features.symbols import SYMBOLS
from wsdgpu_kernels.learners import neighbors as kernels
from wsdgpu_kernels.learners.neighbors import FAR, NO_CONTEXT, UNIT

SENSE_BITS, VALUE_BITS = 10, 32
ENTROPY_SCALE = 2.0**40  # Integer sums come out the same in any order.


class Answers(NamedTuple):
    """Rows of a batch with a sense each, on the host. A row with several senses comes once for each."""

    row: np.ndarray
    sense: np.ndarray


@dataclass(frozen=True)
class SymbolRows:
    """The symbolic features of a batch's rows."""

    device: Device
    labels: Labels
    values: Array

    @property
    def word(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.labels)), self.labels.rows)

    @property
    def labeled(self) -> Answers:
        return Answers(self.labels.answer_row, self.labels.answer_sense)

    @property
    def context(self) -> np.ndarray:
        context = np.full(len(self.values), NO_CONTEXT, np.int32)
        context[np.unique(self.labels.answer_row)] = self.labels.context
        return context

    @property
    def pool(self) -> np.ndarray:
        return np.flatnonzero(self.context == NO_CONTEXT)

    def with_added(self, added: Answers) -> Answers:
        return Answers(*map(np.concatenate, zip(self.labeled, added, strict=True)))


class Memory:
    """The stored rows of some words. Within a word the most frequent sense comes first, then the first seen."""

    def __init__(
        self, device: Device, values: Array, sense: np.ndarray, counts: np.ndarray, context: np.ndarray
    ) -> None:
        self.device, self.values, self.sense, self.counts = device, values, sense, counts
        self.word = np.repeat(np.arange(len(counts)), counts)
        run_start = np.flatnonzero(np.diff(self.word << SENSE_BITS | sense, prepend=-1))
        runs = np.append(run_start, len(sense)), sense[run_start], np.searchsorted(run_start, offsets_of(counts))
        self.arrays = kernels.Memory(device.xp.ascontiguousarray(values.T), device.put(context), *map(device.put, runs))

    @classmethod
    def of(cls, rows: SymbolRows, answers: Answers) -> "Memory":
        word = rows.word[answers.row]
        _, first, kind, sizes = np.unique(
            word << SENSE_BITS | answers.sense, return_index=True, return_inverse=True, return_counts=True
        )
        order = np.lexsort((first[kind], -sizes[kind], word))
        row, counts = answers.row[order], np.bincount(word, minlength=len(rows.labels))
        return cls(rows.device, rows.values[rows.device.put(row)], answers.sense[order], counts, rows.context[row])

    def gain_ratios(self) -> np.ndarray:
        """By word and feature: the information gain over the entropy of the values, or 0 for a constant."""
        word, sense = self.device.put(self.word << SENSE_BITS + VALUE_BITS), self.device.put(self.sense << VALUE_BITS)
        whole, by_sense = self._concentration(word), self._concentration(word | sense)
        ratios = np.zeros((len(self.counts), SYMBOLS))
        for feature, column in enumerate(self.arrays.values):
            keys = word | column.astype(np.int64) & 2**VALUE_BITS - 1
            by_value = self._concentration(keys)
            gain = (whole - by_sense) - (by_value - self._concentration(keys | sense))
            ratios[:, feature] = np.maximum(gain, 0) / np.maximum(whole - by_value, 1)
        return ratios

    def _concentration(self, keys: Array) -> np.ndarray:
        """Each word's sum of n log n over the counts of its keys. Entropies are differences of these."""
        device, xp = self.device, self.device.xp
        distinct, counts = xp.unique(keys, return_counts=True)
        sums = device.offsets(counts * xp.rint(xp.log(counts.astype(np.float64)) * ENTROPY_SCALE).astype(np.int64))
        edges = xp.searchsorted(distinct, xp.arange(len(self.counts) + 1) << SENSE_BITS + VALUE_BITS)
        return np.diff(device.get(sums[edges]))


def fixed_point(ratios: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Integer weights, under which equal distances stay equal, and what a distance of 1 becomes for each word."""
    scale = (FAR // UNIT - 2 * SYMBOLS) / np.maximum(ratios.sum(axis=1), 1)
    return np.maximum(np.rint(ratios * scale[:, None]) * UNIT, 1).astype(np.int32), scale * UNIT


@dataclass(frozen=True)
class NeighborExperts:
    """Arrays on the host, word after word."""

    values: np.ndarray  # of the stored rows
    sense: np.ndarray
    row_counts: np.ndarray
    weights: np.ndarray  # by word and feature; 0 for one that was not selected
    neighbors: np.ndarray  # k

    @classmethod
    def of(cls, memory: Memory, weights: np.ndarray, neighbors: np.ndarray) -> "NeighborExperts":
        return cls(memory.device.get(memory.values), memory.sense, memory.counts, weights, neighbors)

    @classmethod
    def join(cls, parts: Sequence["NeighborExperts"]) -> "NeighborExperts":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def is_sound(self, senses: np.ndarray, dense_width: int) -> bool:
        """Whether kernels, which check no index, can run on these arrays."""
        words, rows = len(senses), len(self.sense)
        layout = [(np.int32, (rows, SYMBOLS)), (np.int64, (rows,)), (np.int64, (words,))]
        layout += [(np.int32, (words, SYMBOLS)), (np.int64, (words,))]
        return bool(
            [(array.dtype, array.shape) for array in vars(self).values()] == layout
            and ((self.row_counts >= 0) & (self.row_counts <= rows)).all()
            and self.row_counts.sum() == rows
            and ((self.sense >= 0) & (self.sense < np.repeat(senses, self.row_counts))).all()
            and (self.weights >= 0).all()
            and (self.weights.sum(axis=1, dtype=np.int64) < FAR).all()
            and ((self.neighbors > 0) & (self.neighbors <= MOST_NEIGHBORS)).all()
        )


class Verdicts(NamedTuple):
    support: Array  # a row for each occurrence, with zeros past its word's senses
    nearest: Array  # the distance to the nearest stored row, in fixed point


class NeighborPredictor:
    def __init__(self, device: Device, stored: NeighborExperts, senses: np.ndarray) -> None:
        context = np.full(len(stored.sense), NO_CONTEXT, np.int32)
        self.device, self._longest = device, stored.row_counts.max()
        self._memory = Memory(device, device.put(stored.values), stored.sense, stored.row_counts, context).arrays
        self._weights, self._neighbors, self._senses = map(device.put, (stored.weights, stored.neighbors, senses))

    def classify(self, word: Array, values: Array) -> Verdicts:
        xp, width = self.device.xp, int(self._senses[word].max()) if len(word) else 1
        verdicts = Verdicts(xp.zeros((len(word), width), np.float32), xp.empty(len(word), np.int32))
        workers, scratch = worker_rows(self.device, len(word), 1, self._longest)
        experts = self._memory, self._weights, self._neighbors, self._senses
        self.device.run(kernels.classify, workers, *experts, values, word, scratch, *verdicts)
        return verdicts

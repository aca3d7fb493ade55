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

# A word, a sense and a feature's value are packed into one integer, in that order, to be counted together.
SENSE_BITS = 10
VALUE_BITS = 32
WORD_SHIFT = SENSE_BITS + VALUE_BITS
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
    values: Array  # by row and feature

    @property
    def word(self) -> np.ndarray:
        """The word of each row."""
        return np.repeat(np.arange(len(self.labels)), self.labels.rows)

    @property
    def labeled(self) -> Answers:
        """The labeled rows, with their senses."""
        return Answers(self.labels.answer_row, self.labels.answer_sense)

    @property
    def context(self) -> np.ndarray:
        """For each labeled row, a number that the rows of one text share. The others have NO_CONTEXT."""
        context = np.full(len(self.values), NO_CONTEXT, np.int32)
        context[np.unique(self.labels.answer_row)] = self.labels.context
        return context

    @property
    def pool(self) -> np.ndarray:
        """The rows that have no label."""
        return np.flatnonzero(self.context == NO_CONTEXT)

    def with_added(self, added: Answers) -> Answers:
        """Return the labeled rows, followed by the added ones."""
        labeled = self.labeled
        return Answers(np.concatenate([labeled.row, added.row]), np.concatenate([labeled.sense, added.sense]))


class Memory:
    """The stored rows of some words, word after word and sense after sense.

    Within a word the most frequent sense comes first, then the first seen, because that order settles tied votes.
    `values` is on the device. `sense` and `context` are by row and `counts` by word, on the host.
    """

    def __init__(
        self, device: Device, values: Array, sense: np.ndarray, counts: np.ndarray, context: np.ndarray
    ) -> None:
        self.device = device
        self.values = values
        self.sense = sense
        self.counts = counts
        self.word = np.repeat(np.arange(len(counts)), counts)
        run_start = np.flatnonzero(np.diff(self.word << SENSE_BITS | sense, prepend=-1))
        self.arrays = kernels.Memory(
            values=device.xp.ascontiguousarray(values.T),
            context=device.put(context),
            run_start=device.put(np.append(run_start, len(sense))),
            run_sense=device.put(sense[run_start]),
            first_run=device.put(np.searchsorted(run_start, offsets_of(counts))),
        )

    @classmethod
    def of(cls, rows: SymbolRows, answers: Answers) -> "Memory":
        """Store some of a batch's rows under the senses given."""
        word = rows.word[answers.row]
        _, first_seen, run, sizes = np.unique(
            word << SENSE_BITS | answers.sense, return_index=True, return_inverse=True, return_counts=True
        )
        order = np.lexsort((first_seen[run], -sizes[run], word))
        row = answers.row[order]
        counts = np.bincount(word, minlength=len(rows.labels))
        return cls(rows.device, rows.values[rows.device.put(row)], answers.sense[order], counts, rows.context[row])

    def gain_ratios(self) -> np.ndarray:
        """Return, by word and feature, the information gain over the entropy of the values, or 0 for a constant."""
        word_key = self.device.put(self.word << WORD_SHIFT)
        sense_key = self.device.put(self.sense << VALUE_BITS)
        whole = self._sums_of_n_log_n(word_key)
        sense_entropy = whole - self._sums_of_n_log_n(word_key | sense_key)
        ratios = np.zeros((len(self.counts), SYMBOLS))
        for feature, column in enumerate(self.arrays.values):
            value_key = word_key | (column.astype(np.int64) & (2**VALUE_BITS - 1))
            by_value = self._sums_of_n_log_n(value_key)
            entropy_given_value = by_value - self._sums_of_n_log_n(value_key | sense_key)
            gain = np.maximum(sense_entropy - entropy_given_value, 0)
            ratios[:, feature] = gain / np.maximum(whole - by_value, 1)
        return ratios

    def _sums_of_n_log_n(self, keys: Array) -> np.ndarray:
        """Each word's sum over the counts n of its distinct keys. Entropies are differences of these."""
        xp = self.device.xp
        distinct, counts = xp.unique(keys, return_counts=True)
        logarithms = xp.rint(xp.log(counts.astype(np.float64)) * ENTROPY_SCALE).astype(np.int64)
        running_sums = self.device.offsets(counts * logarithms)
        first_of_word = xp.searchsorted(distinct, xp.arange(len(self.counts) + 1) << WORD_SHIFT)
        return np.diff(self.device.get(running_sums[first_of_word]))


def fixed_point(ratios: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn gain ratios, by word and feature, into integer weights, under which equal distances stay equal.

    Return the weights, and for each word the integer that a distance of 1 becomes.
    """
    scale = (FAR // UNIT - 2 * SYMBOLS) / np.maximum(ratios.sum(axis=1), 1)
    weights = np.rint(ratios * scale[:, None]) * UNIT
    return np.maximum(weights, 1).astype(np.int32), scale * UNIT


@dataclass(frozen=True)
class NeighborExperts:
    """What a model keeps of memory-based experts: arrays on the host, word after word."""

    values: np.ndarray  # by stored row and feature
    sense: np.ndarray  # by stored row
    row_counts: np.ndarray  # by word
    weights: np.ndarray  # by word and feature; 0 for one that was not selected
    neighbors: np.ndarray  # by word: k

    @classmethod
    def of(cls, memory: Memory, weights: np.ndarray, neighbors: np.ndarray) -> "NeighborExperts":
        """Bring a memory's rows to the host, to be used with these weights and values of k."""
        return cls(memory.device.get(memory.values), memory.sense, memory.counts, weights, neighbors)

    @classmethod
    def join(cls, parts: Sequence["NeighborExperts"]) -> "NeighborExperts":
        """Return the experts of several batches as one."""
        arrays = {}
        for field in fields(cls):
            arrays[field.name] = np.concatenate([getattr(part, field.name) for part in parts])
        return cls(**arrays)

    def is_sound(self, senses: np.ndarray, dense_width: int) -> bool:
        """Return whether kernels, which check no index, can run on these arrays for words with so many senses."""
        words = len(senses)
        rows = len(self.sense)
        layout = [
            (self.values, np.int32, (rows, SYMBOLS)),
            (self.sense, np.int64, (rows,)),
            (self.row_counts, np.int64, (words,)),
            (self.weights, np.int32, (words, SYMBOLS)),
            (self.neighbors, np.int64, (words,)),
        ]
        return bool(
            all(array.dtype == dtype and array.shape == shape for array, dtype, shape in layout)
            and ((self.row_counts >= 0) & (self.row_counts <= rows)).all()
            and self.row_counts.sum() == rows
            and ((self.sense >= 0) & (self.sense < np.repeat(senses, self.row_counts))).all()
            and (self.weights >= 0).all()
            and (self.weights.sum(axis=1, dtype=np.int64) < FAR).all()
            and ((self.neighbors > 0) & (self.neighbors <= MOST_NEIGHBORS)).all()
        )


class Classification(NamedTuple):
    """What memory-based experts make of some occurrences, on the device."""

    support: Array  # by occurrence and sense, with zeros past its word's senses
    nearest: Array  # by occurrence: the distance to the nearest stored row, in fixed point


class NeighborPredictor:
    """Memory-based experts on a device. `senses` says how many each word has."""

    def __init__(self, device: Device, stored: NeighborExperts, senses: np.ndarray) -> None:
        self.device = device
        context = np.full(len(stored.sense), NO_CONTEXT, np.int32)
        self._memory = Memory(device, device.put(stored.values), stored.sense, stored.row_counts, context).arrays
        self._most_rows = stored.row_counts.max()
        self._weights = device.put(stored.weights)
        self._neighbors = device.put(stored.neighbors)
        self._senses = device.put(senses)

    def classify(self, word: Array, values: Array) -> Classification:
        """Classify occurrences, given each one's word and its row of symbolic features."""
        xp = self.device.xp
        width = int(self._senses[word].max()) if len(word) else 1
        support = xp.zeros((len(word), width), np.float32)
        nearest = xp.empty(len(word), np.int32)
        workers, scratch = worker_rows(self.device, len(word), 1, self._most_rows)
        experts = self._memory, self._weights, self._neighbors, self._senses
        self.device.run(kernels.classify, workers, *experts, values, word, scratch, support, nearest)
        return Classification(support, nearest)


def classify_rows(rows: SymbolRows, experts: NeighborExperts, row: np.ndarray) -> Classification:
    """Classify some of a batch's own rows with experts for its words."""
    put = rows.device.put
    predictor = NeighborPredictor(rows.device, experts, rows.labels.senses)
    return predictor.classify(put(rows.word[row]), rows.values[put(row)])

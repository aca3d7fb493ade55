"""The training problems of many words as one ragged batch."""

import hashlib
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.device import Array, Device
from wsdgpu.features.sparse import NumberedRows
from wsdgpu_kernels.learners.linear import Linear, Matrix, Subsets
from wsdgpu_kernels.primitives import WIDEST_PACK


def padded(senses: np.ndarray) -> np.ndarray:
    return (senses + WIDEST_PACK - 1) // WIDEST_PACK * WIDEST_PACK


def word_seeds(seed: int, names: Sequence[str]) -> np.ndarray:
    """Random choices depend on the seed and the word alone."""
    return np.frombuffer(
        b"".join(hashlib.blake2b(f"{seed} {name}".encode(), digest_size=8).digest() for name in names), np.int64
    )


@dataclass(frozen=True)
class Labels:
    """What is known of a batch's rows before any features. These arrays are on the host."""

    first_row: np.ndarray  # of each word, and the number of rows. A word's labeled rows come before its pool
    labeled: np.ndarray  # how many each word has
    senses: np.ndarray  # how many each word has
    answer_row: np.ndarray  # a row may have several answers
    answer_sense: np.ndarray
    context: np.ndarray  # for each labeled row, the number of its text within its word; folds keep these together

    def __len__(self) -> int:
        return len(self.labeled)

    @property
    def rows(self) -> np.ndarray:
        return np.diff(self.first_row)

    @property
    def can_validate(self) -> np.ndarray:
        """For each word, whether holding out one context leaves another to train on."""
        word = np.repeat(np.arange(len(self)), self.labeled)
        return np.bincount(word[self.context > 0], minlength=len(self)) > 0

    @property
    def answer_word(self) -> np.ndarray:
        return np.searchsorted(self.first_row, self.answer_row, side="right") - 1


@dataclass(frozen=True)
class Jobs:
    """Classifiers to fit, several for a word if need be. `word`, `senses` and `vocabulary` are on the host."""

    device: Device
    matrix: Matrix
    linear: Linear
    word: np.ndarray
    senses: np.ndarray
    vocabulary: np.ndarray  # the number of columns that `matrix` has for each one's word
    capacity: np.ndarray  # the most rows that each will be fitted to

    def __len__(self) -> int:
        return len(self.word)

    def with_weights(self, weights: Array) -> "Jobs":
        """Return classifiers of the same layout in another array."""
        return replace(self, linear=self.linear._replace(weights=weights))


def _squared_lengths(xp: Any, rows: Array) -> Array:
    return xp.einsum("ij,ij->i", rows, rows) if rows.shape[1] else xp.zeros(len(rows), np.float32)


class Batch:
    def __init__(
        self, device: Device, labels: Labels, rows: NumberedRows, dense: Array = None, values: Array = None
    ) -> None:
        """`values` go with `rows.columns`. Without them the sparse features are binary."""
        xp = device.xp
        self.device, self.labels, self.column_keys = device, labels, rows.column_keys
        self.width = padded(labels.senses)
        self.first_column = device.get(rows.first_column)
        shared_before, first_row = device.get(rows.shared_before), labels.first_row
        self.shared_columns = np.diff(shared_before[first_row])
        # Columns are numbered as they occur, so those of the labeled rows come first.
        self.labeled_columns = shared_before[first_row[:-1] + labels.labeled] - shared_before[first_row[:-1]]
        first_target = offsets_of(np.repeat(self.width, labels.rows))
        targets = device.zeros(first_target[-1])
        targets[device.put(first_target[labels.answer_row] + labels.answer_sense)] = 1
        dense = xp.zeros((int(first_row[-1]), 0), np.float32) if dense is None else dense
        sparse = rows.row_start, rows.row_start[1:], rows.columns, device.zeros(0) if values is None else values
        self.whole = Matrix(*sparse, dense, _squared_lengths(xp, dense), device.put(first_target), targets)
        self._shared_stop = rows.shared_stop

    @property
    def shared(self) -> Matrix:
        """Enough for classifiers that will only be applied to this batch's own rows."""
        return self.whole._replace(row_stop=self._shared_stop)

    def with_dense(self, dense: Array) -> "Batch":
        """The same rows and targets beside another dense block."""
        other = copy(self)
        other.whole = self.whole._replace(dense=dense, dense_norm=_squared_lengths(self.device.xp, dense))
        return other

    def __len__(self) -> int:
        return len(self.labels)

    def labeled_rows(self, word: np.ndarray) -> Subsets:
        put, start = self.device.put, self.labels.first_row[word]
        return Subsets(
            self.device.xp.arange(int(self.labels.first_row[-1])), put(start), put(start + self.labels.labeled[word])
        )

    def weight_rows(self, columns: np.ndarray) -> np.ndarray:
        """The bias, the dense columns, the sparse columns, and the spare row that naive Bayes needs."""
        return 1 + self.whole.dense.shape[1] + columns + 1

    def inner_jobs(self, word: np.ndarray, columns: np.ndarray, capacity: np.ndarray, weights: Array = None) -> Jobs:
        """Classifiers for the batch's own rows, which keep weights for the first `columns` shared columns."""
        put, width = self.device.put, self.width[word]
        start = offsets_of(self.weight_rows(columns) * width)
        weights = self.device.zeros(start[-1]) if weights is None else weights
        linear = Linear(weights, put(start[:-1]), put(width), put(width), put(columns))
        return Jobs(
            self.device, self.shared, linear, word, self.labels.senses[word], self.shared_columns[word], capacity
        )

    def final_jobs(self, members: np.ndarray, capacity: np.ndarray) -> Jobs:
        """Classifiers for new text. A word's members lie side by side in each row of weights."""
        put, word = self.device.put, np.repeat(np.arange(len(self)), members)
        columns, stride, width = np.diff(self.first_column), members * self.width, self.width[word]
        first = offsets_of(self.weight_rows(columns) * stride)
        start = first[word] + (np.arange(len(word)) - offsets_of(members)[word]) * width
        linear = Linear(self.device.zeros(first[-1]), put(start), put(stride[word]), put(width), put(columns[word]))
        return Jobs(self.device, self.whole, linear, word, self.labels.senses[word], columns[word], capacity)

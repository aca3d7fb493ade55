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
    """Return the width of a row of class values: the number of senses, rounded up to whole packs."""
    return (senses + WIDEST_PACK - 1) // WIDEST_PACK * WIDEST_PACK


def word_seeds(seed: int, names: Sequence[str]) -> np.ndarray:
    """Return an int64 seed for each word, so that its random choices do not depend on the other words."""
    digests = [hashlib.blake2b(f"{seed} {name}".encode(), digest_size=8).digest() for name in names]
    return np.frombuffer(b"".join(digests), np.int64)


@dataclass(frozen=True)
class Labels:
    """What is known of a batch's rows before any features. These arrays are on the host."""

    first_row: np.ndarray  # [words + 1]. A word's labeled rows come before its pool
    labeled: np.ndarray  # [words] how many labeled rows each has
    senses: np.ndarray  # [words] how many senses each has
    answer_row: np.ndarray  # [answers]. A row may have several answers
    answer_sense: np.ndarray  # [answers]
    context: np.ndarray  # [labeled rows] the number of each one's text within its word. Folds keep a text together

    def __len__(self) -> int:
        return len(self.labeled)

    @property
    def rows(self) -> np.ndarray:
        """How many rows each word has, labeled or not."""
        return np.diff(self.first_row)

    @property
    def can_validate(self) -> np.ndarray:
        """For each word, whether holding out one context leaves another to train on."""
        word = np.repeat(np.arange(len(self)), self.labeled)
        return np.bincount(word[self.context > 0], minlength=len(self)) > 0

    @property
    def answer_word(self) -> np.ndarray:
        """The word of each answer."""
        return np.searchsorted(self.first_row, self.answer_row, side="right") - 1


@dataclass(frozen=True)
class Jobs:
    """Classifiers for a solver to fit, several for a word if need be. A *job* is one of them."""

    device: Device
    matrix: Matrix
    linear: Linear  # their weights
    # These are [jobs], and on the host.
    word: np.ndarray
    senses: np.ndarray
    vocabulary: np.ndarray  # the number of columns that `matrix` has for the job's word
    capacity: np.ndarray  # the most rows that the job will be fitted to

    def __len__(self) -> int:
        return len(self.word)

    def with_weights(self, weights: Array) -> "Jobs":
        """Return classifiers of the same layout in another array."""
        return replace(self, linear=self.linear._replace(weights=weights))


def _squared_lengths(xp: Any, rows: Array) -> Array:
    return xp.einsum("ij,ij->i", rows, rows) if rows.shape[1] else xp.zeros(len(rows), np.float32)


class Batch:
    """The rows of some words on a device, with their features and their labels.

    `dense` is an optional block of [rows, columns]. `values` go with `rows.columns`, and without them the sparse
    features are binary.
    """

    def __init__(
        self, device: Device, labels: Labels, rows: NumberedRows, dense: Array = None, values: Array = None
    ) -> None:
        self.device = device
        self.labels = labels
        self.width = padded(labels.senses)
        self.column_keys = rows.column_keys
        self.first_column = device.get(rows.first_column)

        # Columns that several rows share are numbered as they occur, so those of the labeled rows come first.
        shared_before = device.get(rows.shared_before)
        first_row = labels.first_row[:-1]
        self.shared_columns = np.diff(shared_before[labels.first_row])
        self.labeled_columns = shared_before[first_row + labels.labeled] - shared_before[first_row]
        self._shared_stop = rows.shared_stop

        first_target = offsets_of(np.repeat(self.width, labels.rows))
        targets = device.zeros(first_target[-1])
        targets[device.put(first_target[labels.answer_row] + labels.answer_sense)] = 1
        if dense is None:
            dense = device.xp.zeros((int(labels.first_row[-1]), 0), np.float32)
        self.whole = Matrix(
            row_start=rows.row_start,
            row_stop=rows.row_start[1:],
            columns=rows.columns,
            values=device.zeros(0) if values is None else values,
            dense=dense,
            dense_norm=_squared_lengths(device.xp, dense),
            first_target=device.put(first_target),
            targets=targets,
        )

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def shared(self) -> Matrix:
        """The matrix without its private columns. That is enough for classifiers of the batch's own rows."""
        return self.whole._replace(row_stop=self._shared_stop)

    def with_dense(self, dense: Array) -> "Batch":
        """Return a batch with the same rows and targets, and another dense block."""
        other = copy(self)
        other.whole = self.whole._replace(dense=dense, dense_norm=_squared_lengths(self.device.xp, dense))
        return other

    def labeled_rows(self, word: np.ndarray) -> Subsets:
        """Return the labeled rows of each of some words."""
        put = self.device.put
        all_rows = self.device.xp.arange(int(self.labels.first_row[-1]))
        start = self.labels.first_row[word]
        return Subsets(all_rows, put(start), put(start + self.labels.labeled[word]))

    def weight_rows(self, columns: np.ndarray) -> np.ndarray:
        """Return how many rows of weights a classifier has: the bias, each column, and a spare for naive Bayes."""
        return 1 + self.whole.dense.shape[1] + columns + 1

    def inner_jobs(self, word: np.ndarray, columns: np.ndarray, capacity: np.ndarray, weights: Array = None) -> Jobs:
        """Return classifiers for the batch's own rows, one for each of `word`.

        Each keeps weights for its word's first `columns` shared columns, in `weights` if that array of zeros is given.
        """
        put = self.device.put
        width = self.width[word]
        start = offsets_of(self.weight_rows(columns) * width)
        if weights is None:
            weights = self.device.zeros(start[-1])
        linear = Linear(weights, start=put(start[:-1]), stride=put(width), width=put(width), columns=put(columns))
        senses = self.labels.senses[word]
        return Jobs(self.device, self.shared, linear, word, senses, self.shared_columns[word], capacity)

    def final_jobs(self, members: np.ndarray, capacity: np.ndarray) -> Jobs:
        """Return classifiers for new text, `members` for each word. They lie side by side in each row of weights."""
        put = self.device.put
        columns = np.diff(self.first_column)
        stride = members * self.width
        first_weight = offsets_of(self.weight_rows(columns) * stride)
        word = np.repeat(np.arange(len(self)), members)
        member = np.arange(len(word)) - offsets_of(members)[word]
        linear = Linear(
            weights=self.device.zeros(first_weight[-1]),
            start=put(first_weight[word] + member * self.width[word]),
            stride=put(stride[word]),
            width=put(self.width[word]),
            columns=put(columns[word]),
        )
        return Jobs(self.device, self.whole, linear, word, self.labels.senses[word], columns[word], capacity)

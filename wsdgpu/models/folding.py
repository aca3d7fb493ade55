"""Folding the linear part of an all-words model's projection into the vectors of its senses.

A sense's score holds `vector . (projection . dense)`, which equals `(vector . projection) . dense`. The product in
brackets, the *folded row*, is the same for all occurrences. Using it takes a dot product for each sense, where the
projection takes one for each number of the view.
"""

import threading

import numpy as np

from wsdgpu.core.device import Array, Device
from wsdgpu.lexicon.sense_index import SenseIndex
from wsdgpu.models.products import Matrices
from wsdgpu_kernels.models import products
from wsdgpu_kernels.models.shared_experts import LINEAR_SIZE, Experts, Folded

NOT_FOLDED = -1
# The most that the Euclidean length of a difference between two vectors of int8 can be.
LONGEST_DIFFERENCE = 255 * LINEAR_SIZE**0.5
# Rows are folded in slices, with one for this many bytes of a batch.
BYTES_PER_ROW = 2048


class SenseFolder:
    """Keeps the folded rows on a device. Several threads may share one.

    A word's rows are made when it is first met, as a short text needs few of them and all are large.
    """

    def __init__(
        self, device: Device, experts: Experts, index: SenseIndex, has_expert: np.ndarray, projections: np.ndarray
    ) -> None:
        """`projections` is the linear part, on the host, as [parts of speech, depth, LINEAR_SIZE]."""
        xp = device.xp
        self.device = device
        self._experts = experts
        self._matrices = Matrices(device, projections.transpose(0, 2, 1), LONGEST_DIFFERENCE)
        self._pos = device.put(index.pos)
        row_counts = index.sense_counts.astype(np.int64) - 1
        self._row_counts = device.put(row_counts)
        words = np.flatnonzero(has_expert)
        self._words_by_pos = device.put(words[np.argsort(index.pos[words], kind="stable")])

        capacity = int(row_counts[words].sum())
        depth = projections.shape[1]
        self.folded = Folded(
            first=xp.full(len(index), NOT_FOLDED, np.int64),
            rows=device.zeros(capacity * depth, np.int16).reshape(capacity, depth),
            steps=xp.zeros(capacity, np.float32),
        )
        self._rows_used = 0
        self._lock = threading.Lock()

    def fold(self, word: Array) -> None:
        """Make sure that `folded` has the rows of some words that have an expert."""
        is_wanted = self.device.xp.zeros(len(self._pos), bool)
        is_wanted[word] = True
        with self._lock:
            words = self._words_by_pos
            new_words = words[is_wanted[words] & (self.folded.first[words] == NOT_FOLDED)]
            if len(new_words):
                self._fold_words(new_words)

    def _fold_words(self, words: Array) -> None:
        row_counts = self._row_counts[words]
        first_vectors = self._experts.first_vector[words]
        vectors, owner = self.device.ranges(first_vectors + 1, row_counts)
        subtracted = first_vectors[owner]
        pos = self._pos[words][owner].astype(np.int64)
        slice_size = max(self.device.batch_bytes // BYTES_PER_ROW, 1)
        for start in range(0, len(vectors), slice_size):
            rows = slice(start, start + slice_size)
            self._fold_rows(vectors[rows], subtracted[rows], pos[rows], self._rows_used + start)
        self.folded.first[words] = self._rows_used + self.device.offsets(row_counts)[:-1]
        self._rows_used += len(vectors)

    def _fold_rows(self, vectors: Array, subtracted: Array, pos: Array, first_row: int) -> None:
        """Fold the differences between some pairs of the experts' vectors into the rows from `first_row` on."""
        linear = self._experts.vectors[:, :LINEAR_SIZE]
        differences = self.device.xp.ascontiguousarray(linear[vectors].astype(np.int16) - linear[subtracted])
        count = len(differences)
        product = self._matrices.room(count)
        self._matrices.multiply(differences, self.device.xp.arange(count), pos, product)
        rows = slice(first_row, first_row + count)
        steps = self.folded.steps[rows]
        self.device.run(products.quantize, count, product, self.folded.rows[rows], steps)
        steps *= self._matrices.step

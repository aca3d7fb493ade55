"""Some rows of a training set, as the tensors that the network takes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse

from wsdgpu.core.arrays import offsets_of
from wsdgpu.lexicon.sense_index import POS
from wsdgpu.training.all_words.training_set import TrainingSet, ranges


class Bags(NamedTuple):
    """Weighted sums of the rows of a table, of which they use few."""

    rows: torch.Tensor  # the distinct rows that are used
    members: torch.Tensor  # places in `rows`, of all bags end to end
    starts: torch.Tensor  # of each bag in `members`
    weights: torch.Tensor  # of each member


class Senses(NamedTuple):
    """What the vectors of some senses are made from."""

    synsets: torch.Tensor
    attributes: Bags


class Batch(NamedTuple):
    """Rows of one part of speech. A candidate is a row together with one sense of its word."""

    pos: int
    inputs: torch.Tensor  # (rows, width)
    senses: Senses  # the distinct senses of the candidates
    row: torch.Tensor  # (candidates,)
    sense: torch.Tensor  # (candidates,): a place in `senses`
    is_candidate: torch.Tensor  # (rows, most senses): lays the candidates out with a row of the batch in each row
    priors: torch.Tensor  # (candidates, columns)
    shared_features: Bags | None  # a bag for each row
    own_features: Bags | None  # a bag for each candidate


class SparseFeatures:
    """Numbers the sparse features that are frequent enough to get weights.

    One that occurs `least_shared` times gets a vector, which all words share. One that occurs `least_own` times with
    a word gets a weight for each sense of that word.
    """

    def __init__(self, data: TrainingSet, least_shared: int, least_own: int) -> None:
        rows = data.rows
        self._data = data
        self._first_key = offsets_of(rows.key_counts)
        self.shared_keys, self._shared_of = _frequent(rows.keys, least_shared)
        word_and_key = (np.repeat(rows.word, rows.key_counts) << 32) | rows.keys
        own, self._own_of = _frequent(word_and_key, least_own)
        self.own_words = own >> 32
        self.own_keys = own.astype(np.uint32)
        self.first_weight = offsets_of(data.index.sense_counts[self.own_words])

    def shared(self, rows: np.ndarray) -> sparse.csr_array:
        """Return a matrix of the given rows by the shared features."""
        feature, counts = self._known(rows, self._shared_of)
        return _binary_matrix(feature, counts, len(self.shared_keys))

    def own(self, rows: np.ndarray) -> sparse.csr_array:
        """Return a matrix of the given rows' candidates by the weights that count for them."""
        feature, counts = self._known(rows, self._own_of)
        sense_number, row = ranges(np.zeros_like(rows), self._data.sense_counts[rows])
        place, candidate = ranges(offsets_of(counts)[row], counts[row])
        weight = self.first_weight[feature][place] + sense_number[candidate]
        return _binary_matrix(weight, counts[row], self.first_weight[-1])

    def _known(self, rows: np.ndarray, number_of_key: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        key, row = ranges(self._first_key[rows], self._data.rows.key_counts[rows])
        feature = number_of_key[key]
        return feature[feature >= 0], np.bincount(row[feature >= 0], minlength=len(rows))


class BatchMaker:
    """`inputs` has a row of numbers for each row of `data`. `place` is PyTorch's name of a device."""

    def __init__(self, data: TrainingSet, inputs: np.ndarray, features: SparseFeatures | None, place: str) -> None:
        self.data = data
        self.inputs = inputs
        self.features = features
        self.place = place
        # Each sense of an ambiguous word also has an attribute of its own.
        is_ambiguous = data.index.sense_counts[data.index.word_of_sense] > 1
        own = _binary_matrix(np.arange(is_ambiguous.sum()), is_ambiguous, is_ambiguous.sum())
        self.attributes = sparse.hstack([data.sense_features.attributes, own], "csr", np.float32)

    def split(self, rows: np.ndarray, size: int) -> Iterator[np.ndarray]:
        """Yield the given row numbers in groups of one part of speech, with at most `size` in each."""
        pos_of_row = self.data.index.pos[self.data.rows.word[rows]]
        for pos in range(len(POS)):
            alike = rows[pos_of_row == pos]
            for start in range(0, len(alike), size):
                yield alike[start : start + size]

    def batch(self, rows: np.ndarray) -> Batch:
        """Return the batch for one of the groups that `split` gives."""
        data = self.data
        word = data.rows.word[rows]
        counts = data.sense_counts[rows]
        sense, row = ranges(data.index.first_sense[word], counts)
        distinct, place = np.unique(sense, return_inverse=True)
        return Batch(
            int(data.index.pos[word[0]]),
            self.tensor(self.inputs[rows]).float(),
            self.senses(distinct),
            self.tensor(row),
            self.tensor(place),
            self.tensor(np.arange(counts.max()) < counts[:, None]),
            self.tensor(data.priors.for_rows(sense, row, data.rows.origin[rows])),
            self._bags(self.features.shared(rows)) if self.features else None,
            self._bags(self.features.own(rows)) if self.features else None,
        )

    def senses(self, senses: np.ndarray) -> Senses:
        """Return what the network needs for the vectors of some senses of the index."""
        return Senses(self.tensor(self.data.sense_features.synset[senses]), self._bags(self.attributes[senses]))

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        """Return a host array on the device."""
        return torch.as_tensor(array, device=self.place)

    def _bags(self, matrix: sparse.csr_array) -> Bags:
        rows, members = np.unique(matrix.indices, return_inverse=True)
        places = [self.tensor(array).long() for array in (rows, members, matrix.indptr[:-1])]
        return Bags._make([*places, self.tensor(matrix.data)])


def _binary_matrix(columns: np.ndarray, row_lengths: np.ndarray, width: int) -> sparse.csr_array:
    ones = np.ones(len(columns), np.float32)
    return sparse.csr_array((ones, columns, offsets_of(row_lengths)), (len(row_lengths), width))


def _frequent(keys: np.ndarray, least: int) -> tuple[np.ndarray, np.ndarray]:
    """The keys that occur often enough, and each key's place among those or -1."""
    distinct, place, counts = np.unique(keys, return_inverse=True, return_counts=True)
    is_frequent = counts >= least
    number = np.where(is_frequent, np.cumsum(is_frequent) - 1, -1).astype(np.int32)
    return distinct[is_frequent], number[place]

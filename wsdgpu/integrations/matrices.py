"""A SciPy matrix as a batch of one word, and that word's finished expert applied to further matrices."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.device import Device
from wsdgpu.core.settings import RULES
from wsdgpu.features.sparse import NumberedRows
from wsdgpu.learners.batch import Batch, Labels
from wsdgpu.learners.linear_experts import LinearExperts
from wsdgpu_kernels.core.hashing import VALUE_BITS, VALUE_MASK
from wsdgpu_kernels.learners import linear

# In float32, maxent's steps drown in a longer row, and with a larger sum naive Bayes' scores could sink below ABSENT.
LONGEST_ROW, LARGEST_ROW_SUM = 100, 10_000
# The kernels take dense columns in fours. Naive Bayes leaves them out.
INTERCEPT = np.array([1, 0, 0, 0], np.float32)


def encode(matrix: csr_array | np.ndarray) -> tuple[csr_array, int]:
    """Positive values within the kernels' range, and how many rows were scaled down for that.

    Naive Bayes counts, so a column's negative values move to a column of their own.
    """
    signed = csr_array(matrix, dtype=np.float64, copy=True)
    signed.sum_duplicates()
    signed.eliminate_zeros()
    (rows, columns), values, counts = signed.shape, np.abs(signed.data), np.diff(signed.indptr)
    row = np.repeat(np.arange(rows), counts)
    lengths, sums = np.sqrt(np.bincount(row, values * values, rows)), np.bincount(row, values, rows)
    excess = np.maximum(np.maximum(lengths / LONGEST_ROW, sums / LARGEST_ROW_SUM), 1)
    parts = (values / excess[row]).astype(np.float32), signed.indices + columns * (signed.data < 0), signed.indptr
    return csr_array(parts, shape=(rows, 2 * columns)), int((excess > 1).sum())


def matrix_batch(device: Device, encoded: csr_array, classes: np.ndarray, intercept: bool) -> Batch:
    """The first rows have the `classes`, which are numbered from 0, and the rest are the pool."""
    rows, labeled = encoded.shape[0], len(classes)
    context = np.argsort(np.argsort(classes, kind="stable"))  # Spreads each class evenly over the folds.
    senses = classes.max(keepdims=True) + 1
    labels = Labels(np.array([0, rows]), np.array([labeled]), senses, np.arange(labeled), classes, context)
    numbered, values = _number_columns(encoded)
    dense = device.put(np.tile(INTERCEPT, (rows, 1))) if intercept else None
    on_device = NumberedRows(*map(device.put, numbered))
    return Batch(device, labels, on_device, dense, None if (values == 1).all() else device.put(values))


def _number_columns(encoded: csr_array) -> tuple[NumberedRows, np.ndarray]:
    """As `features.sparse.number_columns` does for hashes, whose tables would limit the size of the matrix."""
    row_start, counts = encoded.indptr.astype(np.int64), np.bincount(encoded.indices, minlength=encoded.shape[1])
    first_place = np.full(len(counts), encoded.nnz)
    np.minimum.at(first_place, encoded.indices, np.arange(encoded.nnz))
    shared = np.flatnonzero(counts > 1)
    shared = shared[np.argsort(first_place[shared])]
    used = np.concatenate([shared, np.flatnonzero(counts == 1)])
    ordered = encoded[:, used].sorted_indices()
    shared_stop = row_start[:-1] + np.diff(offsets_of(ordered.indices < len(shared))[row_start])
    columns, shared_before = ordered.indices.astype(np.uint32), np.searchsorted(first_place[shared], row_start)
    keys, first_column = used << VALUE_BITS, np.array([0, len(used)])
    return NumberedRows(row_start, shared_stop, columns, keys, first_column, shared_before), ordered.data


@dataclass(frozen=True)
class MatrixExpert:
    columns: np.ndarray  # of the encoded matrix: those that have weights
    weight_row: np.ndarray  # of each of them
    weights: np.ndarray  # in each row, every member's classes, padded
    bias: np.ndarray
    members: int
    classes: int
    rule: str

    @classmethod
    def of(cls, batch: Batch, experts: LinearExperts, rule: str) -> "MatrixExpert":
        dense, width = batch.whole.dense.shape[1], experts.members[0] * batch.width[0]
        # A single class has no weights.
        weights = experts.weights.reshape(-1, width) if len(experts.weights) else np.zeros((1 + dense, width), "f4")
        bias = weights[0] + INTERCEPT[:dense] @ weights[1 : 1 + dense]
        places = experts.entries >> VALUE_BITS, experts.entries & VALUE_MASK
        return cls(*places, weights[1 + dense :], bias, int(experts.members[0]), int(batch.labels.senses[0]), rule)

    def probabilities(self, device: Device, encoded: csr_array) -> np.ndarray:
        known = encoded[:, self.columns]
        parts = known.data, self.weight_row[known.indices], known.indptr
        scores = device.put(csr_array(parts, shape=(known.shape[0], len(self.weights))) @ self.weights + self.bias)
        device.run(linear.combine_scores, len(scores), scores, self.members, RULES.index(self.rule))
        support = device.get(scores)[:, : self.classes].astype(np.float64)
        return support / support.sum(axis=1, keepdims=True)

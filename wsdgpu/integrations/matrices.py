"""A SciPy matrix as a batch of one word, and that word's finished expert applied to further matrices."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.device import Device
from wsdgpu.core.settings import RULES
from wsdgpu.features.sparse import NumberedRows
from wsdgpu.learners.batch import Batch, Labels
from wsdgpu.learners.calibration import Calibration, Calibrator
from wsdgpu.learners.linear_experts import LinearExperts
from wsdgpu_kernels.core.hashing import VALUE_BITS, VALUE_MASK
from wsdgpu_kernels.learners import linear

# In float32, maxent's steps drown in a longer row, and with a larger sum naive Bayes' scores could sink below ABSENT.
LONGEST_ROW = 100
LARGEST_ROW_SUM = 10_000
# The kernels take dense columns in fours. Naive Bayes leaves them out.
INTERCEPT = np.array([1, 0, 0, 0], np.float32)


def encode(matrix: csr_array | np.ndarray) -> tuple[csr_array, int]:
    """Positive values within the kernels' range, and how many rows were scaled down for that.

    Naive Bayes counts, so a column's negative values move to a column of their own.
    """
    signed = csr_array(matrix, dtype=np.float64, copy=True)
    signed.sum_duplicates()
    signed.eliminate_zeros()
    rows, columns = signed.shape
    magnitudes = np.abs(signed.data)
    row = np.repeat(np.arange(rows), np.diff(signed.indptr))
    lengths = np.sqrt(np.bincount(row, magnitudes * magnitudes, rows))
    sums = np.bincount(row, magnitudes, rows)
    excess = np.maximum(np.maximum(lengths / LONGEST_ROW, sums / LARGEST_ROW_SUM), 1)
    values = (magnitudes / excess[row]).astype(np.float32)
    column = signed.indices + columns * (signed.data < 0)
    return csr_array((values, column, signed.indptr), shape=(rows, 2 * columns)), int((excess > 1).sum())


def matrix_batch(device: Device, encoded: csr_array, classes: np.ndarray, intercept: bool) -> Batch:
    """Make a batch of one word. The first rows have the `classes`, which count from 0, and the rest are the pool."""
    rows = encoded.shape[0]
    labeled = len(classes)
    labels = Labels(
        first_row=np.array([0, rows]),
        labeled=np.array([labeled]),
        senses=classes.max(keepdims=True) + 1,
        answer_row=np.arange(labeled),
        answer_sense=classes,
        context=_number_rows(encoded[:labeled]),
    )
    numbered, values = _number_columns(encoded)
    dense = device.put(np.tile(INTERCEPT, (rows, 1))) if intercept else None
    on_device = NumberedRows(*map(device.put, numbered))
    is_binary = (values == 1).all()
    return Batch(device, labels, on_device, dense, None if is_binary else device.put(values))


def _number_rows(encoded: csr_array) -> np.ndarray:
    """Number the distinct rows by their content, as folds need. Each is told by one random projection."""
    projections = encoded @ np.random.default_rng(0).random(encoded.shape[1])
    return np.unique(projections, return_inverse=True)[1]


def _number_columns(encoded: csr_array) -> tuple[NumberedRows, np.ndarray]:
    """As `features.sparse.number_columns` does for hashes, whose tables would limit the size of the matrix."""
    row_start = encoded.indptr.astype(np.int64)
    counts = np.bincount(encoded.indices, minlength=encoded.shape[1])
    first_place = np.full(len(counts), encoded.nnz)
    np.minimum.at(first_place, encoded.indices, np.arange(encoded.nnz))
    shared = np.flatnonzero(counts > 1)
    shared = shared[np.argsort(first_place[shared])]
    used = np.concatenate([shared, np.flatnonzero(counts == 1)])
    ordered = encoded[:, used].sorted_indices()
    shared_in_row = np.diff(offsets_of(ordered.indices < len(shared))[row_start])
    numbered = NumberedRows(
        row_start=row_start,
        shared_stop=row_start[:-1] + shared_in_row,
        columns=ordered.indices.astype(np.uint32),
        column_keys=used << VALUE_BITS,
        first_column=np.array([0, len(used)]),
        shared_before=np.searchsorted(first_place[shared], row_start),
    )
    return numbered, ordered.data


@dataclass(frozen=True)
class MatrixExpert:
    """A finished expert whose features are the columns of an encoded matrix."""

    columns: np.ndarray  # of the encoded matrix: those that have weights
    weight_row: np.ndarray  # of each of them
    weights: np.ndarray  # in each row, every member's classes, padded
    bias: np.ndarray
    members: int
    classes: int
    rule: str
    calibration: Calibration | None = None

    @classmethod
    def of(
        cls, batch: Batch, experts: LinearExperts, rule: str, calibration: Calibration | None = None
    ) -> "MatrixExpert":
        """Take the expert that was fitted to a `matrix_batch`. `rule` combines its members."""
        dense = batch.whole.dense.shape[1]
        members = int(experts.members[0])
        width = members * batch.width[0]
        if len(experts.weights):
            weights = experts.weights.reshape(-1, width)
        else:  # A single class has no weights.
            weights = np.zeros((1 + dense, width), np.float32)
        return cls(
            columns=experts.entries >> VALUE_BITS,
            weight_row=experts.entries & VALUE_MASK,
            weights=weights[1 + dense :],
            bias=weights[0] + INTERCEPT[:dense] @ weights[1 : 1 + dense],
            members=members,
            classes=int(batch.labels.senses[0]),
            rule=rule,
            calibration=calibration,
        )

    def probabilities(self, device: Device, encoded: csr_array) -> np.ndarray:
        """Return [row, class] probabilities for a matrix from `encode`."""
        known = encoded[:, self.columns]
        rows = known.shape[0]
        by_weight_row = csr_array((known.data, self.weight_row[known.indices], known.indptr), (rows, len(self.weights)))
        scores = device.put(by_weight_row @ self.weights + self.bias)
        device.run(linear.combine_scores, rows, scores, self.members, RULES.index(self.rule))
        if self.calibration:
            calibrator = Calibrator(device, self.calibration, np.array([self.classes]))
            calibrator.apply(scores, device.xp.zeros(rows, np.int64))
        support = device.get(scores)[:, : self.classes].astype(np.float64)
        return support / support.sum(axis=1, keepdims=True)

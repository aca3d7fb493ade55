"""Which of a word's pool rows would teach the most, by greedy transductive experimental design.

Picture a linear model's scores as unknowns whose covariance is the dot product of the rows. A label settles some of the
variance of every similar row. Each pick is the row that settles the most, where rows that the labels so far leave in
doubt count for more. So picks are typical, unlike one another and the labeled rows, and near a border between senses.
"""

from collections.abc import Iterator

import numpy as np

from wsdgpu.analysis.suggesting.resemblance import Resemblance
from wsdgpu.core.device import Array, Device
from wsdgpu.core.settings import Settings
from wsdgpu.learners.batch import Batch
from wsdgpu.learners.solvers import make_fit
from wsdgpu.learners.validation import scores_of
from wsdgpu_kernels.learners.linear import ABSENT

# These three were chosen on the Senseval training sets and the training parts of benchmarks/suggesting.py.
NOISE = 0.3  # the variance of a label, as a share of a usual row's
OFFSET = 0.1  # likewise, that of a constant in all scores
DOUBT_DECAY = 3.0  # how quickly a row's weight falls with the gap between its two best SVM scores
# Costs grow with the cube of the first and in proportion to the second.
MOST_LABELED = 1000
MOST_SPARSE_COLUMNS = 2000


def choose(batch: Batch, resemblances: list[Resemblance], count: int, settings: Settings) -> Iterator[list[int]]:
    """For each word, up to `count` rows of the batch, the best first. The dense block must be centered."""
    labels = batch.labels
    gaps = score_gaps(batch, settings)
    for word, resemblance in enumerate(resemblances):
        first, stop = labels.first_row[word : word + 2].tolist()
        pool = first + int(labels.labeled[word])
        if pool == stop:
            yield []
            continue
        known = np.linspace(first, pool, min(pool - first, MOST_LABELED), endpoint=False).astype(np.int64)
        features = _features(batch, batch.device.put(np.append(known, np.arange(pool, stop))))
        weights = batch.device.xp.exp(DOUBT_DECAY * (gaps[pool:stop].min() - gaps[pool:stop]))
        design = Design(batch.device, features, len(known), weights)
        yield [pool + row for row in _picks(design, resemblance, count)]


def score_gaps(batch: Batch, settings: Settings) -> Array:
    """How far each row's best sense is ahead, for an SVM on the labeled rows. Zero until a word has two senses."""
    device = batch.device
    labels = batch.labels
    words = np.arange(len(batch))
    jobs = batch.inner_jobs(words, batch.shared_columns, labels.labeled)
    make_fit("svm", jobs, settings)(batch.labeled_rows(words))
    rows, word = device.ranges(device.put(labels.first_row[:-1]), device.put(labels.rows))
    scores = device.xp.sort(scores_of(jobs, rows, word), axis=1)
    # A sense that is only defined has no rows, and so no score.
    return (scores[:, -1] - scores[:, -2]) * (scores[:, -2] > ABSENT / 2)


def _features(batch: Batch, rows: Array) -> Array:
    """Word vectors show best which rows are alike. Without them, the commonest sparse features serve."""
    device = batch.device
    matrix = batch.whole
    if matrix.dense.shape[1]:
        return matrix.dense[rows]
    places, row = device.ranges(matrix.row_start[rows], matrix.row_stop[rows] - matrix.row_start[rows])
    columns = matrix.columns[places].astype(np.int64)
    commonest_first = np.argsort(-np.bincount(device.get(columns)), kind="stable")
    rank = device.put(np.argsort(commonest_first))[columns]
    is_kept = rank < MOST_SPARSE_COLUMNS
    features = device.xp.zeros((len(rows), MOST_SPARSE_COLUMNS), np.float32)
    features[row[is_kept], rank[is_kept]] = 1
    return features


class Design:
    """The covariance of the pool's rows, given the `known` first rows of `features` and those observed since."""

    def __init__(self, device: Device, features: Array, known: int, weights: Array) -> None:
        xp = device.xp
        products = features @ features.T
        usual = max(float(products.diagonal().mean()), 1e-6)
        products += OFFSET * usual
        self.device = device
        self._weights = weights
        self._noise = NOISE * usual
        self._start = products[known:, known:].copy()  # the covariance before any observation
        between = products[:known, known:]
        if known:
            labeled = products[:known, :known] + self._noise * xp.eye(known, dtype=np.float32)
            self._start -= between.T @ xp.linalg.solve(labeled, between)
        # Each observation takes the outer product of one of these rows from the covariance.
        self._steps = xp.zeros((0, len(weights)), np.float32)
        self._variance = self._start.diagonal().copy()
        self._squares = (self._start * self._start) @ weights  # each row's weighted sum of squared covariances

    def gains(self) -> np.ndarray:
        """The weighted variance that each row's label would take from the other rows."""
        others = self._squares - self._weights * self._variance**2
        return self.device.get(others / (self._variance + self._noise))

    def observe(self, row: int) -> None:
        """Take from the covariance what one row's label would settle."""
        steps = self._steps
        step = (self._start[row] - steps[:, row] @ steps) / (self._variance[row] + self._noise) ** 0.5
        weighted = self._weights * step
        overlap = self._start @ weighted - (steps @ weighted) @ steps
        self._squares += step * (step * (weighted * step).sum() - 2 * overlap)
        self._variance -= step * step
        self._steps = self.device.xp.concatenate([steps, step[None]])


def _picks(design: Design, resemblance: Resemblance, count: int) -> list[int]:
    """Take the best open row in turn, pass over any that is like a labeled one, and close the rows like a pick."""
    picks: list[int] = []
    gains = design.gains()
    is_open = np.ones(len(gains), bool)
    while len(picks) < count and is_open.any():
        row = int(np.where(is_open, gains, -np.inf).argmax())
        is_open[row] = False
        alike = resemblance.rows_like(row)
        if not (alike < 0).any():
            picks.append(row)
            is_open[alike] = False
            design.observe(row)
            gains = design.gains()
    return picks

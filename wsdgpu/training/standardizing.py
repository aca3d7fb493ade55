"""Centering and scaling each word's dense columns for the solver, and undoing that in the finished weights."""

from typing import NamedTuple

import numpy as np

from wsdgpu.core.device import Array, Device
from wsdgpu.learners.batch import Batch, Jobs
from wsdgpu_kernels.learners import standardizing as kernels

# The mean squared length of a word's centered encoder vectors, beside about 80 for the sparse features.
ENCODER_SQUARED_LENGTH = 160
# Below this variance a word's encoder vectors differ only by rounding, and they are set to zero.
LEAST_VARIANCE = 1e-4


class Scaling(NamedTuple):
    """A standardized value is `(value - mean) * scale`. Both arrays are [word, dense column], on the device."""

    means: Array
    scales: Array


class Moments(NamedTuple):
    """Of several ranges of rows, on the device."""

    means: Array  # [range, column]
    squares: Array  # [range]: the sum of the squared distances from the mean, over the leading columns


def moments(device: Device, block: Array, start: np.ndarray, stop: np.ndarray, leading: int = 0) -> Moments:
    """Return the means of some ranges of a block's rows, and their spread in the first `leading` columns.

    An empty range gets zeros.
    """
    means = device.xp.zeros((len(start), block.shape[1]), np.float32)
    squares = device.xp.zeros((len(start), leading), np.float32)
    device.run(kernels.column_moments, len(start), block, device.put(start), device.put(stop), means, squares)
    return Moments(means, squares.sum(axis=1))


def standardize(batch: Batch, encoder_width: int = 0) -> tuple[Batch, Scaling]:
    """Center each word's dense rows in place, and scale the encoder's columns, which come first.

    Return the batch with its rows' new lengths, and what was done to each word.
    """
    device = batch.device
    labels = batch.labels
    block = batch.whole.dense
    means, squares = moments(device, block, labels.first_row[:-1], labels.first_row[1:], encoder_width)
    scales = device.xp.ones(means.shape, np.float32)
    if encoder_width:
        variance = squares / device.put(np.maximum(labels.rows, 1), np.float32)
        scale = (ENCODER_SQUARED_LENGTH / device.xp.maximum(variance, LEAST_VARIANCE)) ** 0.5
        scales[:, :encoder_width] = (scale * (variance > LEAST_VARIANCE))[:, None]
    word = device.put(np.repeat(np.arange(len(batch)), labels.rows))
    device.run(kernels.standardize_rows, len(block), block, word, means, scales)
    return batch.with_dense(block), Scaling(means, scales)


def uncenter(batch: Batch, scaling: Scaling, is_chosen: np.ndarray) -> None:
    """Add their means back to the dense rows of some words, in place. Their columns must not have been scaled."""
    device = batch.device
    matrix = batch.whole
    word = np.repeat(np.arange(len(batch)), batch.labels.rows)
    negated_means = scaling.means * device.put(-1 * is_chosen, np.float32)[:, None]
    ones = device.xp.ones(negated_means.shape, np.float32)
    device.run(kernels.standardize_rows, len(word), matrix.dense, device.put(word), negated_means, ones)
    lengths = batch.with_dense(matrix.dense).whole.dense_norm
    matrix.dense_norm[:] = device.xp.where(device.put(is_chosen[word]), lengths, matrix.dense_norm)


def undo_standardizing(jobs: Jobs, scaling: Scaling) -> None:
    """Change the weights of one classifier for each word, so that they apply to dense features as they come."""
    jobs.device.run(kernels.unstandardize_weights, len(jobs.word), jobs.linear, scaling.means, scaling.scales)

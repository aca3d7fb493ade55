"""Bootstrapping on a matrix with values, which the features of text never have, and products of integers."""

import numpy as np

from wsdgpu.core.settings import Settings
from wsdgpu.integrations.matrices import MatrixExpert, encode, matrix_batch
from wsdgpu.learners.bootstrap import bootstrap, final_classifier
from wsdgpu.models.products import Matrices

# Four labeled rows, then the pool. The last column is in one row only.
MATRIX = np.array([[2, 0.5, 0, 0], [1, 0, -0.5, 1.5], [0, 3, 1, 0], [0.5, 2, 0, 0], [3, 0, -1, 0], [0, 2.5, 2, 0]])


def valued_matrix(device, folder):
    settings = Settings(method="bootstrap", tolerance=0.002, maxent_c=1.0, thresholds=(0.5,), max_rounds=1)
    encoded, _ = encode(MATRIX)
    batch = matrix_batch(device, encoded, np.array([0, 0, 1, 1]), intercept=True)
    history = bootstrap(batch, settings, np.array([0]))
    expert = MatrixExpert.of(batch, final_classifier(batch, history, settings), settings.final_rule)
    return [history.sizes.tolist(), expert.probabilities(device, encoded).tolist()]


def integer_products(device, folder):
    """Two tiles of rows, in one of which the matrix changes, and two panels of columns."""
    rng = np.random.default_rng(0)
    matrices = Matrices(device, rng.standard_normal((2, 32, 70)), longest_row=1000)
    rows = device.put(rng.integers(-100, 100, (9, 32), np.int16))
    out = matrices.room(9)
    matrices.multiply(rows, device.put(rng.permutation(9)), device.put(np.repeat([0, 1], [4, 5])), out)
    return device.get(out).tolist()

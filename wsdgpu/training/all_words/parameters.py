"""Arrays of weights that follow their gradients. A step's `pace` scales its learning rate."""

from typing import Any

import numpy as np
from scipy import sparse


class Matrix:
    """Learns by Adam, with weight decay."""

    def __init__(self, values: Any, rate: float, decay: float = 0.0) -> None:
        self.values, self._rate, self._decay, self._steps = np.array(values, np.float32), rate, decay, 0
        self._mean, self._square = np.zeros_like(self.values), np.zeros_like(self.values)

    def step(self, gradient: np.ndarray, pace: float) -> None:
        self._steps += 1
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.01 * (gradient * gradient - self._square)
        self.values *= 1 - self._rate * pace * self._decay
        self.values -= self._rate * pace * self._mean / (np.sqrt(self._square / (1 - 0.99**self._steps)) + 1e-4)


class Table:
    """Rows of which a step touches few. Each learns by AdaGrad, and `inertia` keeps a rare one's steps small."""

    def __init__(self, rows: int, size: int, rate: float, inertia: float) -> None:
        self.values, self._rate = np.zeros((rows, size), np.float32), rate
        self._square = np.full(rows, inertia, np.float32)

    def step(self, bags: sparse.csr_array, gradient: np.ndarray, pace: float) -> None:
        """`gradient` is that of `bags @ values`."""
        rows, columns = np.unique(bags.indices, return_inverse=True)
        change = sparse.csr_array((bags.data, columns, bags.indptr), (bags.shape[0], len(rows))).T @ gradient
        self._square[rows] += np.einsum("ij,ij->i", change, change)
        change *= (self._rate * pace / np.sqrt(self._square[rows]))[:, None]
        self.values[rows] -= change


class Numbers:
    """Single weights, of which a step touches few and some of those several times. They learn by AdaGrad too."""

    def __init__(self, count: int, rate: float, inertia: float) -> None:
        self.values, self._rate, self._square = np.zeros(count, np.float32), rate, np.full(count, inertia, np.float32)

    def step(self, places: np.ndarray, gradient: np.ndarray, pace: float) -> None:
        np.add.at(self._square, places, gradient * gradient)
        np.subtract.at(self.values, places, self._rate * pace * gradient / np.sqrt(self._square[places]))

"""Exact matrix products of 16-bit integers, on either device."""

import numpy as np

from wsdgpu.core.device import Array, Device
from wsdgpu_kernels.models import products
from wsdgpu_kernels.primitives import TILE_COLUMNS, TILE_ROWS

# The limits of int16 and int32, less some room for rounding.
LARGEST_NUMBER = 32_000
LARGEST_SUM = 2_100_000_000


def round_up(number: int, step: int) -> int:
    """The least multiple of `step` that is not below `number`."""
    return -(-number // step) * step


class Matrices:
    """Several matrices of one shape, rounded to int16 on a device. `step` is what 1 stands for in them."""

    def __init__(self, device: Device, matrices: np.ndarray, longest_row: float) -> None:
        """Take floats on the host as [matrices, depth, columns], with an even depth.

        `longest_row` bounds the Euclidean length of the rows that they will multiply. The matrices are rounded as
        finely as is possible while no sum can overflow.
        """
        _, depth, columns = matrices.shape
        self.device = device
        self.columns = round_up(columns, TILE_COLUMNS)
        longest_column = float(np.linalg.norm(matrices, axis=1).max())
        largest = float(np.abs(matrices).max())
        self.step = max(longest_column * longest_row / LARGEST_SUM, largest / LARGEST_NUMBER) or 1.0
        rounded = np.round(matrices / self.step).astype(np.int16)
        padded = np.pad(rounded, [(0, 0), (0, 0), (0, self.columns - columns)])
        split = padded.reshape(-1, depth // 2, 2, self.columns // TILE_COLUMNS, TILE_COLUMNS)
        # From [matrix, pair of rows, row in the pair, panel, column] to [matrix, panel, pair, column, row].
        panels = split.transpose(0, 3, 1, 4, 2).reshape(-1, depth // 2, 2 * TILE_COLUMNS)
        self._panels = device.put_aligned(panels)

    def room(self, rows: int) -> Array:
        """An array that `multiply` can write so many rows to."""
        return self.device.xp.empty((rows, self.columns), np.float32)

    def multiply(self, left: Array, order: Array, matrix_of: Array, out: Array) -> None:
        """Write the product of row `order[i]` of the int16 array `left` and matrix `matrix_of[i]` to `out[i]`.

        Past the matrices' own columns, `out` gets zeros.
        """
        tiles = round_up(len(order), TILE_ROWS) // TILE_ROWS
        self.device.run(products.multiply, tiles, left, order, matrix_of, self._panels, out)

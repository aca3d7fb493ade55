"""The graph that joins each of a word's occurrences to those most like it, and smoothing over that graph."""

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.device import Array, Device
from wsdgpu_kernels.learners import graph as kernels
from wsdgpu_kernels.primitives import TILE_COLUMNS

MOST_NEIGHBORS = 10
# Among few rows, a rare sense would have most of its neighbors in other senses.
ROWS_PER_NEIGHBOR = 12
# Neighbors are sought among a word's first rows only, so that the time grows in proportion to a large pool.
MOST_CANDIDATES = 2048


class Graph:
    """Each row's nearest neighbors within its word, by the cosine of their features less the word's mean.

    `block` is [rows, columns] and `means` is [words, columns], on the device. The cosine takes as many leading columns
    as `width` says. `first_row` is [words + 1] on the host. The rows of a word without `is_wanted` get no neighbors.
    """

    def __init__(
        self, device: Device, block: Array, means: Array, width: int, first_row: np.ndarray, is_wanted: np.ndarray
    ) -> None:
        xp = device.xp
        put = device.put
        sizes = np.diff(first_row) * is_wanted
        candidates = np.minimum(sizes, MOST_CANDIDATES)
        first_panel = offsets_of(-(-candidates // TILE_COLUMNS))
        panels = device.zeros(first_panel[-1] * width * TILE_COLUMNS, np.int16)
        search = kernels.Search(
            first_row=put(first_row),
            candidates=put(candidates),
            first_panel=put(first_panel[:-1]),
            wanted=put(np.clip(sizes // ROWS_PER_NEIGHBOR, 1, MOST_NEIGHBORS)),
            directions=xp.zeros((len(block), width), np.int16),
            panels=panels.reshape(-1, width // 2, 2 * TILE_COLUMNS),
        )
        rows, word = device.ranges(search.first_row[:-1], put(sizes))
        device.run(kernels.lay_out, len(rows), block, rows, word, means, search)

        strip, word = device.ranges(xp.zeros(len(sizes), np.int64), put(-(-sizes // kernels.STRIP_ROWS)))
        top = search.first_row[word] + strip * kernels.STRIP_ROWS
        closeness = xp.zeros((len(block), MOST_NEIGHBORS), np.float32)
        self.device = device
        self.neighbors = xp.full(closeness.shape, kernels.NO_NEIGHBOR, np.int64)  # [rows, MOST_NEIGHBORS]
        device.run(kernels.find_nearest, len(top), search, top, word, self.neighbors, closeness)

    def average(self, rows: Array, own: Array, others: Array, share: float) -> Array:
        """Return some rows of `own`, each mixed with a `share` of the mean of its neighbors' rows of `others`."""
        out = self.device.xp.empty((len(rows), own.shape[1]), np.float32)
        self.device.run(kernels.average_neighbors, len(rows), rows, self.neighbors, own, others, float(share), out)
        return out

    def spread(self, values: Array, share: float, steps: int) -> Array:
        """Let [rows, columns] values flow over the graph, as label spreading does (Zhou et al. 2004)."""
        every_row = self.device.xp.arange(len(values))
        spread = values
        for _ in range(steps):
            spread = self.average(every_row, values, spread, share)
        return spread

import numpy as np
import pytest

from wsdgpu.core.arrays import offsets_of
from wsdgpu.features.vectors import unit_rows
from wsdgpu.learners import graph
from wsdgpu.learners.graph import Graph

SIZES = [150, 0, 1, 30, 70, 25]
WANTED = np.array([True, True, True, True, True, False])


def random_graph(cpu, seed):
    block = np.random.default_rng(seed).normal(1, 1, (sum(SIZES), 32)).astype(np.float32)
    means = np.ones((len(SIZES), 32), np.float32)
    return block, Graph(cpu, block, means, 24, offsets_of(SIZES), WANTED)


@pytest.mark.parametrize("candidates", [2048, 100])
def test_neighbors_are_the_nearest_rows_of_the_same_word(cpu, monkeypatch, candidates):
    monkeypatch.setattr(graph, "MOST_CANDIDATES", candidates)
    block, found = random_graph(cpu, 0)
    for first, size, is_wanted in zip(offsets_of(SIZES), SIZES, WANTED, strict=False):
        directions = unit_rows(block[first : first + size, :24] - 1)
        cosines = directions @ directions[:candidates].T
        count = min(max(size // graph.ROWS_PER_NEIGHBOR, 1), graph.MOST_NEIGHBORS) * is_wanted
        for row in range(size):
            expected = sorted(cosine for at, cosine in enumerate(cosines[row]) if at != row and cosine > 0)[::-1]
            neighbors = found.neighbors[first + row]
            np.testing.assert_allclose(cosines[row, neighbors[neighbors >= 0] - first], expected[:count], atol=1e-3)


def test_spreading_mixes_each_value_with_its_neighbors(cpu):
    values, found = random_graph(cpu, 1)
    expected = values
    for _ in range(3):
        means = [
            expected[own[own >= 0]].mean(axis=0) if own[0] >= 0 else row
            for own, row in zip(found.neighbors, values, strict=True)
        ]
        expected = 0.3 * values + 0.7 * np.array(means)
    np.testing.assert_allclose(found.spread(values, 0.7, 3), expected, atol=1e-5)

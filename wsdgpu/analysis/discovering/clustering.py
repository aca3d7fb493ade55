"""Spherical k-means (Dhillon and Modha 2001), for the few thousand rows of one word."""

from typing import NamedTuple

import numpy as np

from wsdgpu.features.vectors import unit_rows

STARTS = 4
MOST_ROUNDS = 20


class Clusters(NamedTuple):
    """A value for each row."""

    cluster: np.ndarray  # its cluster's number; some numbers may have no row
    cosine: np.ndarray  # with that cluster's center


def cluster_rows(rows: np.ndarray, count: int, random: np.random.Generator) -> Clusters:
    """Put at least one row of length 1 into at most `count` clusters. Return the best of several attempts."""
    attempts = [_improved(rows, _first_centers(rows, count, random)) for _ in range(STARTS)]
    return max(attempts, key=lambda attempt: attempt.cosine.sum())


def _first_centers(rows: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Rows that lie far apart, as in k-means++. The strong preference for far ones gives rare senses a start."""
    chosen = [int(random.integers(len(rows)))]
    nearest = rows @ rows[chosen[0]]
    while len(chosen) < count:
        weights = np.maximum(1 - nearest.astype(np.float64), 0) ** 2
        if weights.max() < 1e-8:  # Every row equals a center.
            break
        chosen.append(int(random.choice(len(rows), p=weights / weights.sum())))
        nearest = np.maximum(nearest, rows @ rows[chosen[-1]])
    return rows[chosen]


def _improved(rows: np.ndarray, centers: np.ndarray) -> Clusters:
    cluster = np.full(len(rows), -1)
    for _ in range(MOST_ROUNDS):
        cosines = rows @ centers.T
        previous = cluster
        cluster = cosines.argmax(axis=1)
        if (cluster == previous).all():
            break
        is_member = cluster == np.arange(len(centers))[:, None]
        centers = unit_rows(is_member.astype(np.float32) @ rows)
    return Clusters(cluster, cosines.max(axis=1))

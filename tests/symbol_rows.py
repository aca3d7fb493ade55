"""Batches of symbolic rows made from plain lists, and a slow, obvious IB1."""

import math
from collections import Counter

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.learners.batch import Labels
from wsdgpu.learners.neighbors import SymbolRows


def random_word(seed, labeled=40, pool=60, senses=3):
    """Labeled rows, their senses and a pool. Features take few values, and some go with the sense."""
    rng = np.random.default_rng(seed)
    sense = rng.integers(senses, size=labeled + pool)
    values = rng.integers(rng.integers(1, 5, 20), size=(labeled + pool, 20))
    values = np.where(rng.random(values.shape) < rng.random(20) ** 4, sense[:, None], values).astype(np.int32)
    return values[:labeled], sense[:labeled], values[labeled:]


def symbol_rows(device, words):
    first_row = offsets_of([len(values) + len(pool) for values, _, pool in words])
    places = [np.arange(len(values)) for values, _, _ in words]
    labels = Labels(
        first_row,
        np.array([len(values) for values, _, _ in words]),
        np.array([senses.max() + 1 for _, senses, _ in words]),
        np.concatenate([first + own for first, own in zip(first_row, places, strict=False)]),
        np.concatenate([senses for _, senses, _ in words]),
        np.concatenate(places),
    )
    return SymbolRows(device, labels, np.concatenate([part for values, _, pool in words for part in (values, pool)]))


def entropy(items):
    return -sum(count / len(items) * math.log(count / len(items)) for count in Counter(items).values())


def gain_ratios(values, senses):
    def ratio(column):
        gain = entropy(list(senses)) + entropy(list(column)) - entropy(list(zip(column, senses, strict=True)))
        return gain / entropy(list(column)) if len(set(column)) > 1 else 0

    return np.array([ratio(column) for column in values.T.tolist()])


def ib1(values, senses, weights, row, k, left_out=None):
    distances = ((values != row) @ weights).round(9)
    stored = np.arange(len(values)) != left_out
    levels = np.unique(distances[stored])
    identical = (values == row).all(axis=1) & stored

    def leaders(voters):
        votes = Counter(senses[voters & stored].tolist())
        return [sense for sense in votes if votes[sense] == max(votes.values())]

    tied = leaders(identical if k == 1 and identical.any() else distances <= levels[:k][-1])
    if len(tied) > 1 and len(wider := leaders(distances <= levels[: k + 1][-1])) == 1:
        return wider[0]
    return min(tied, key=lambda sense: (-(senses == sense).sum(), senses.tolist().index(sense)))

import numpy as np
import pytest

from plain import random_batch
from wsdgpu.analysis.suggesting.choosing import NOISE, OFFSET, Design, choose, score_gaps
from wsdgpu.analysis.suggesting.resemblance import Resemblance
from wsdgpu.core.settings import Settings


def unlike(labeled, pool):
    return Resemblance(np.zeros((labeled + pool, 1), np.int64), labeled)


@pytest.mark.parametrize("known", [0, 5])
def test_gains_are_the_variance_that_a_label_takes_from_the_other_rows(cpu, known):
    rng = np.random.default_rng(known)
    features, weights = rng.normal(size=(30, 12)), rng.random(30 - known)
    usual = (features**2).sum(axis=1).mean()
    prior = features @ features.T + OFFSET * usual

    def variances(seen):
        noise = NOISE * usual * np.eye(len(seen))
        return (prior - prior[:, seen] @ np.linalg.inv(prior[np.ix_(seen, seen)] + noise) @ prior[seen]).diagonal()

    design, seen = Design(cpu, features.astype(np.float32), known, weights.astype(np.float32)), list(range(known))
    for pick in (3, 17, 8, 20):
        taken = np.array([variances(seen) - variances([*seen, row]) for row in range(known, 30)])[:, known:] * weights
        np.testing.assert_allclose(design.gains(), taken.sum(axis=1) - taken.diagonal(), rtol=2e-3)
        design.observe(pick)
        seen.append(known + pick)


def test_picks_cover_each_cluster_that_has_no_label_and_pass_over_an_outlier(cpu):
    cluster = np.repeat([0, 0, 1, 2, 3, 4], [4, 20, 30, 15, 8, 1])
    dense = np.eye(8)[cluster] + np.random.default_rng(0).normal(0, 0.03, (len(cluster), 8))
    batch = random_batch(cpu, 0, senses=[1], labeled=4, pool=74).with_dense(dense.astype(np.float32))
    (rows,) = choose(batch, [unlike(4, 74)], 3, Settings())
    assert cluster[rows].tolist() == [1, 2, 3]


def test_picks_lean_to_the_rows_in_doubt(cpu, monkeypatch):
    batch = random_batch(cpu, 1, senses=[3], labeled=30, pool=300)
    (rows,) = choose(batch, [unlike(30, 300)], 20, Settings())
    monkeypatch.setattr("wsdgpu.analysis.suggesting.choosing.DOUBT_DECAY", 0.0)
    (unweighted,) = choose(batch, [unlike(30, 300)], 20, Settings())
    gaps = score_gaps(batch, Settings())
    assert (
        len(set(rows)) == 20 and min(rows) >= 30 and gaps[rows].mean() < min(gaps[unweighted].mean(), gaps[30:].mean())
    )


def test_resemblance_is_half_of_the_smaller_set_of_pairs():
    rng = np.random.default_rng(0)
    pairs = rng.integers(-12, 12, (60, 10)) * (rng.random((60, 10)) < rng.random((60, 1)) + 0.2)
    sets, resemblance = [set(row) - {0} for row in pairs.tolist()], Resemblance(pairs, 10)
    for row, own in enumerate(sets[10:]):
        alike = [len(own & other) >= max(3, min(len(own), len(other)) / 2) for other in sets]
        assert resemblance.rows_like(row).tolist() == (np.flatnonzero(alike) - 10).tolist()

"""The batched loop against the paper's pseudocode, written out with scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.naive_bayes import MultinomialNB

from plain import design, random_batch
from wsdgpu.core.settings import PAPER_MODELS, Settings
from wsdgpu.learners.bootstrap import bootstrap, final_classifier
from wsdgpu_kernels.learners import bootstrap as kernels
from wsdgpu_kernels.learners.linear import Subsets

LABELED, POOL = 30, 120
# Heavy smoothing keeps supports apart, which float32 would otherwise round to 1.
SETTINGS = Settings(method="bootstrap", smoothing=2.0, sample_size=0)


def resize(original, added, delta):
    added = list(added)
    while True:
        for label in range(len(added)):
            sizes = original + added
            allowed = original[label] / original.sum() + delta
            if added[label] and sizes[label] / sizes.sum() > allowed:
                excess = (sizes[label] - allowed * sizes.sum()) / (1 - allowed)
                added[label] = max(int(added[label] - (excess + 1)), 0)
        sizes = original + added
        if not any((sizes / sizes.sum() > original / original.sum() + delta) & (np.array(added) > 0)):
            return added


def naive_bayes(matrix, pairs, senses):
    rows, labels = map(list, zip(*pairs, strict=True))
    seen = np.flatnonzero(matrix[rows].getnnz(axis=0))
    model, support = (
        MultinomialNB(alpha=SETTINGS.smoothing).fit(matrix[rows][:, seen], labels),
        np.zeros((matrix.shape[0], senses)),
    )
    support[:, model.classes_] = model.predict_proba(matrix[:, seen])
    return support


def plain_bootstrap(matrix, targets, settings):
    original, senses = list(zip(*np.nonzero(targets[:LABELED]), strict=True)), targets.shape[1]

    def data_evaluate(pairs):
        if not pairs:
            return 0
        error = 1 - targets[np.arange(LABELED), naive_bayes(matrix, pairs, senses)[:LABELED].argmax(axis=1)].mean()
        return len(pairs) * max(1 - 2 * error, 0) ** 2

    added, q, sizes = [], 0, [LABELED]
    for _ in range(settings.max_rounds):
        support = naive_bayes(matrix, original + added, senses)
        pool = sorted(
            set(range(LABELED, len(support))) - {row for row, _ in added}, key=lambda row: -support[row].max()
        )
        candidates = []
        for alpha in sorted(settings.thresholds, reverse=True):
            by_class = [
                [row for row in pool if support[row].argmax() == k and support[row, k] > alpha] for k in range(senses)
            ]
            kept = [len(rows) for rows in by_class]
            kept = resize(targets[:LABELED].sum(axis=0), kept, settings.resize_tolerance) if settings.resize else kept
            candidates.append([(row, k) for k, rows in enumerate(by_class) for row in rows[: kept[k]]])
        best = max(candidates, key=data_evaluate)
        last_q, q = q, data_evaluate(added + best)
        if not best or (settings.stop_rule and q <= last_q):
            break
        added += best
        sizes.append(LABELED + len(added))
    return sizes, set(added)


@pytest.mark.parametrize(
    "changes",
    [
        *(PAPER_MODELS[name] for name in ("M0-0.5", "M1-0.9", "M2-single")),
        {**PAPER_MODELS["M0-0.9"], "stop_rule": False, "max_rounds": 3},
    ],
    ids=["M0", "M1", "M2", "Algorithm 1"],
)
def test_the_loop_adds_what_the_pseudocode_adds(cpu, changes):
    batch, settings = random_batch(cpu, 7, senses=[2, 3, 4], labeled=LABELED, pool=POOL), replace(SETTINGS, **changes)
    expected = [plain_bootstrap(*design(batch, word), settings) for word in range(3)]
    history = bootstrap(batch, settings, np.arange(3))
    for word, (sizes, added) in enumerate(expected):
        first, (_, targets) = batch.labels.first_row[word], design(batch, word)
        rows = history.rows[first + LABELED : first + history.sizes[-1, word]] - first
        assert history.sizes[: history.rounds[word] + 1, word].tolist() == sizes
        assert {(row, targets[row].argmax()) for row in rows} == added
    assert history.rounds.max() > 1


def test_resize_follows_procedure_2_and_keeps_every_share_within_the_tolerance(cpu):
    rng = np.random.default_rng(0)
    original, offered = (
        rng.integers(1, 60, (200, 5)).astype(np.float32),
        rng.integers(0, 200, (200, 5)).astype(np.int32),
    )
    sizes = offered.copy()
    cpu.run(kernels.resize, len(sizes), original, sizes, 0.01)
    assert sizes.tolist() == [
        resize(before.astype(float), added, 0.01) for before, added in zip(original, offered, strict=True)
    ]
    shares = [counts / counts.sum(axis=1, keepdims=True) for counts in (original + sizes, original)]
    assert (shares[0] - shares[1]).max() <= 0.01 + 1e-6


def test_a_sample_is_drawn_evenly_from_the_pool(cpu):
    drawn = np.zeros(30)
    for seed in range(1500):
        rows = np.arange(30)
        places = np.array([[0], [10], [10], [30], [10], [10], [10]])
        state = kernels.State(rows, *places, np.zeros(1, np.float32), np.zeros(1, np.int64), np.array([seed]))
        cpu.run(kernels.draw, 1, state, 5)
        assert state.sample_stop == 15
        assert sorted(rows) == list(range(30)) and rows[:10].tolist() == list(range(10))
        drawn[rows[10:15]] += 1
    assert np.abs(drawn[10:] / 1500 - 0.25).max() < 0.04


def test_keys_are_sorted_whatever_the_size_of_the_sample(cpu):
    counts = np.arange(70)
    keys = np.random.default_rng(0).integers(0, 50, (len(counts), counts.max()))
    expected = [sorted(row[:count]) + list(row[count:]) for row, count in zip(keys, counts, strict=True)]
    cpu.run(kernels.sort_keys, len(counts), Subsets(counts, 0 * counts, counts), keys)
    assert keys.tolist() == expected


def test_the_final_classifier_takes_the_last_two_or_all_rounds(cpu):
    batch = random_batch(cpu, 8, senses=[1, 2], labeled=LABELED, pool=POOL)
    settings = replace(SETTINGS, sample_size=25)
    history = bootstrap(batch, settings, np.arange(2))
    members = {
        final: final_classifier(batch, history, replace(settings, final=final)).members.tolist()
        for final in ("last", "two", "all")
    }
    assert history.rounds.min() > 1 and (np.diff(history.sizes, axis=0) <= 25).all()
    assert members == {"last": [1, 1], "two": [2, 2], "all": (history.rounds + 1).tolist()}

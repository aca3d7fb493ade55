from dataclasses import replace

import numpy as np
import pytest

import wsdgpu
from symbol_rows import gain_ratios, ib1, random_word, symbol_rows
from wsdgpu import Settings, sample
from wsdgpu.core.settings import LEARNERS
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.formats.labeled import read_examples
from wsdgpu.learners.neighbors_selection import fit_neighbors
from wsdgpu.training.filters import NO_SENSE, Proposals, in_ratio, keep, nearest_distances
from wsdgpu.training.gathering import gather_training_set
from wsdgpu.training.trainer import train_model


@pytest.mark.parametrize(
    ("labeled", "offered", "added"),
    [
        ([19, 12, 48], [39, 60, 100], [38, 24, 96]),  # the paper's example
        ([19, 12, 48], [39, 0, 100], [38, 0, 96]),
        ([20, 10, 40], [30, 5, 100], [10, 5, 20]),
        ([20, 10, 40], [0, 0, 0], [0, 0, 0]),
    ],
)
def test_the_ratio_filter_keeps_the_surest_in_the_labeled_proportions(labeled, offered, added):
    sense = np.repeat([0, 1, 2], offered)
    confidence = np.random.default_rng(0).random(len(sense))
    kept = in_ratio(np.array([[1, 1, 0], labeled]), np.ones_like(sense), sense, confidence)
    assert np.bincount(sense[kept], minlength=3).tolist() == added
    for one in range(3):
        assert confidence[kept & (sense == one)].min(initial=1) >= confidence[~kept & (sense == one)].max(initial=0)


@pytest.mark.parametrize(
    ("selection", "distance", "limit"),
    [("none", "mismatches", 6), ("none", "weighted", 0.3), ("forward", "mismatches", 1), ("forward", "weighted", 0.01)],
)
@pytest.mark.parametrize("agreement", [False, True])
def test_the_quality_filter_measures_over_the_selected_features(cpu, selection, distance, limit, agreement):
    words = [random_word(seed) for seed in range(3)]
    rows = symbol_rows(cpu, words)
    settings = Settings(distance=distance, max_distance=limit, agreement=agreement, selection=selection, neighbors=3)
    settings = replace(settings, max_added=0)
    is_selected = fit_neighbors(rows, rows.labeled, settings).weights > 0
    assert is_selected.all() == (selection == "none")
    proposed = np.random.default_rng(0).integers(NO_SENSE, 3, (3, 60))
    expected = []
    for (values, senses, pool), own, selected in zip(words, proposed, is_selected, strict=True):
        weights = gain_ratios(values, senses) * selected
        for row, sense in zip(pool, own, strict=True):
            nearest = ((values != row) @ (weights if distance == "weighted" else 1.0 * selected)).min()
            agreed = not agreement or ib1(values, senses, weights, row, 3) == sense
            expected.append(sense != NO_SENSE and nearest < limit and agreed)
    kept = keep(rows, Proposals(proposed.ravel(), np.ones(180)), settings)
    assert 0 < sum(expected) < (proposed != NO_SENSE).sum()
    assert kept.row.tolist() == rows.pool[expected].tolist()
    assert kept.sense.tolist() == proposed.ravel()[expected].tolist()


def test_by_default_the_quality_filter_adds_each_words_six_nearest_and_then_surest(cpu):
    rows = symbol_rows(cpu, [random_word(seed) for seed in range(3)])
    settings = Settings(selection="forward")
    confidence = np.random.default_rng(0).random(180)
    distances = nearest_distances(rows, fit_neighbors(rows, rows.labeled, settings), rows.pool, "mismatches")
    expected = []
    for word in range(3):
        near = [at for at in range(60 * word, 60 * word + 60) if distances[at] < 2]
        expected += sorted(near, key=lambda at: (distances[at], -confidence[at]))[:6]
    assert len(expected) == 18
    assert keep(rows, Proposals(np.zeros(180, int), confidence), settings).row.tolist() == sorted(rows.pool[expected])


@pytest.mark.parametrize("learner", LEARNERS)
def test_any_learner_takes_any_annotators_labels(cpu, learner):
    settings = Settings(method="knn-filter", filter_learner=learner, selection="none", neighbors=1)
    data = gather_training_set(read_examples(sample.LABELED), sample.UNLABELED, (), settings, cpu)
    count, pool = len(data.pools.examples), sample.UNLABELED.read_text()

    def senses(proposed, **changes):
        proposals = Proposals(np.full(count, proposed), np.ones(count))
        model = train_model(replace(data, proposals=proposals), replace(settings, **changes), Stopwatch())
        return wsdgpu.label(pool, model, device=cpu)["sense"].to_pylist(), model

    for proposed in (0, 1):
        found, model = senses(proposed, filter="none")
        assert sum(word["added"] for word in model.report.values()) == count
        assert np.isin(found, [word.senses[proposed] for word in model.words]).mean() > 0.9
    supervised = train_model(
        gather_training_set(read_examples(sample.LABELED), (), (), settings, cpu),
        replace(settings, method=learner),
        Stopwatch(),
    )
    expected = wsdgpu.label(pool, supervised, device=cpu)["sense"].to_pylist()
    assert senses(NO_SENSE, filter="none")[0] == senses(1, max_distance=0)[0] == expected

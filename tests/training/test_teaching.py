import numpy as np
import pytest

import wsdgpu
from plain import random_batch
from wsdgpu import sample
from wsdgpu.core.settings import Settings
from wsdgpu.training.standardizing import Scaling
from wsdgpu.training.teaching import TeachingData, teach, topic_shifts

LABELED, POOL, SENSES = 24, 400, 6


def teaching_data(cpu, helpful):
    """A teacher whose dense block shows each row's true sense, or on the pool a wrong one."""
    student = random_batch(cpu, 4, senses=[SENSES], labeled=LABELED + POOL)
    truth = student.whole.targets.reshape(-1, 8).copy()
    student = random_batch(cpu, 4, senses=[SENSES], labeled=LABELED, pool=POOL)
    truth[LABELED:, :SENSES] = np.roll(truth[LABELED:, :SENSES], 0 if helpful else 1, axis=1)
    nothing = np.zeros((1, 0), np.float32)
    return TeachingData(student, student.with_dense(10 * truth), Scaling(nothing, nothing), Settings.teacher_weight)


@pytest.mark.parametrize("helpful", [True, False])
def test_the_pool_is_kept_only_where_validation_supports_it(cpu, helpful):
    fitted = teach(teaching_data(cpu, helpful), Settings())
    experts, (report,) = fitted.experts, fitted.reports
    assert report["validated"] == LABELED and report["added"] == POOL * helpful
    if helpful:
        assert report["right"] > report["right_with_no_pool"]
    else:
        labeled = random_batch(cpu, 4, senses=[SENSES], labeled=LABELED)
        alone = teach(teaching_data(cpu, False)._replace(student=labeled, teacher=labeled), Settings()).experts
        np.testing.assert_allclose(np.sort(experts.weights), np.sort(alone.weights), atol=1e-5)


def test_a_word_whose_pool_is_dropped_gets_the_expert_that_it_has_with_none(cpu, monkeypatch):
    monkeypatch.setattr("wsdgpu.training.teaching.TEACHER_FACTOR", -6.0)  # Teaches the opposite.
    models = (
        wsdgpu.train(sample.LABELED, sample.UNLABELED, pool_weight=1, device=cpu),
        wsdgpu.train(sample.LABELED, device=cpu),
    )
    assert [(word["pool"], word["added"]) for word in models[0].report.values()] == [(16, 0)] * 2
    found, expected = (wsdgpu.label(sample.UNLABELED.read_text(), model, device=cpu)["probability"] for model in models)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_a_teachers_labels_can_go_through_the_ratio_filter(cpu):
    text = sample.UNLABELED.read_text().split("\n\n")[:11]  # Eight of money, and three of rivers.
    table = {"text": text}
    added = [
        wsdgpu.train(sample.LABELED, table, filter=name, device=cpu).report["bank.n"]["added"]
        for name in ("none", "ratio")
    ]
    assert added[0] == 11 and added[1] in (0, 6)


@pytest.mark.parametrize("size", [5, 50])
@pytest.mark.parametrize("square", [0, 0.5])
def test_the_topic_shift_is_the_distance_of_the_means_whatever_the_sample_size(cpu, size, square):
    batch = random_batch(cpu, 0, senses=[2] * 20, labeled=size, pool=30, dense=164)
    batch.whole.dense.reshape(20, size + 30, -1)[:, size:] += square**0.5
    assert topic_shifts(batch, 160).mean() == pytest.approx(square, abs=0.03)


def test_a_pool_of_another_domain_is_left_out(cpu):
    cells = [
        "protein",
        "enzyme",
        "receptor",
        "gene",
        "kinase",
        "membrane",
        "antibody",
        "plasmid",
        "mutation",
        "tissue",
        "assay",
        "peptide",
    ]
    rng = np.random.default_rng(0)
    pool = {
        "text": [f"The {' '.join(rng.choice(cells, 6))} bank has {' '.join(rng.choice(cells, 6))}." for _ in range(40)]
    }
    alone, beside = (wsdgpu.train(sample.LABELED, raw, device=cpu) for raw in ((), pool))
    assert beside.report["bank.n"]["pool"] == 40 and beside.report["bank.n"]["added"] == 0
    assert beside.report["bank.n"]["right"] == alone.report["bank.n"]["right"]

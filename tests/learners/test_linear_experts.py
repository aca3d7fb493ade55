import numpy as np
import pytest
from scipy.special import softmax

from plain import random_batch
from wsdgpu.core.settings import RULES, Settings
from wsdgpu.features.sparse import PaddedRows
from wsdgpu.learners.linear_experts import LinearExperts, LinearPredictor
from wsdgpu.learners.solvers import make_fit
from wsdgpu.learners.validation import scores_of
from wsdgpu_kernels.features.templates import MOST_FEATURES
from wsdgpu_kernels.learners.linear import Subsets


def combined(members, rule):
    if rule == "majority":
        return np.mean([np.eye(members.shape[2])[member.argmax(axis=1)] for member in members], axis=0)
    overall = getattr(np, rule)(members, axis=0)
    return overall / overall.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("learner", "dense"), [("nb", 0), ("maxent", 4)])
def test_stored_experts_give_their_members_combined_output(cpu, rule, learner, dense):
    batch, members = random_batch(cpu, 5, senses=[3, 10], dense=dense), np.array([3, 2])
    starts, stops, factors = np.array([0, 0, 0, 40, 40]), np.array([10, 20, 30, 60, 75]), np.float32([1, 0.5])
    jobs = batch.final_jobs(members, stops - starts)
    make_fit(learner, jobs, Settings())(Subsets(np.arange(80), starts, stops))
    stored = LinearExperts.from_jobs(batch, jobs, members, factors)
    assert stored.is_sound(batch.labels.senses, dense) and (stored.row_counts < stored.entry_counts).all()

    matrix, word = batch.whole, np.repeat([0, 1], 40)
    counts = np.diff(matrix.row_start)
    keys = np.full((80, MOST_FEATURES), 12345)  # Each row gets one feature that no expert knows.
    keys[np.arange(MOST_FEATURES) < counts[:, None]] = batch.column_keys[
        matrix.columns + np.repeat(batch.first_column[word], counts)
    ]
    found = LinearPredictor(cpu, stored, batch.labels.senses, rule).probabilities(
        word, PaddedRows(keys, counts + 1), matrix.dense
    )
    for own, senses in enumerate(batch.labels.senses):
        rows = np.flatnonzero(word == own)
        scores = [scores_of(jobs, rows, rows * 0 + job)[:, :senses] for job in np.flatnonzero(jobs.word == own)]
        np.testing.assert_allclose(
            found[rows, :senses], combined(softmax(np.array(scores) * factors[own], axis=2), rule), atol=5e-4
        )
        assert not found[rows, senses:].any()

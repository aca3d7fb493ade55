"""The native learners against scikit-learn's, at equal settings."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from plain import design, random_batch
from wsdgpu.core.settings import LINEAR_LEARNERS, Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.formats.labeled import read_examples
from wsdgpu.learners.solvers import make_fit
from wsdgpu.learners.validation import scores_of
from wsdgpu.training.gathering import gather_training_set
from wsdgpu.training.trainer import featurize
from wsdgpu_kernels.learners.linear import Subsets

EXACT = Settings(method="bootstrap", tolerance=1e-4)
pytestmark = pytest.mark.filterwarnings("ignore:The number of unique classes")


def reference_scores(learner, matrix, targets, count):
    """Fit to the first rows, each answer as a row of its own, and score all rows. Return the classes too."""
    row, sense = np.nonzero(targets[:count])
    weights, classes = targets[row, sense], np.unique(sense)
    matrix = matrix[:, np.flatnonzero(matrix[:count].getnnz(axis=0))]
    if learner == "nb":
        model = MultinomialNB(alpha=EXACT.smoothing).fit(matrix[row], sense, weights)
        return model.predict_log_proba(matrix), classes
    if learner == "maxent":
        c = EXACT.maxent_c * (2 if len(classes) == 2 else 1)
        model = LogisticRegression(alpha=1 / c, fit_intercept=False, tol=1e-7, max_iter=5000).fit(
            matrix[row], sense, weights
        )
        return model.predict_log_proba(matrix), classes
    model = LinearSVC(C=EXACT.svm_c, fit_intercept=False, tol=1e-7, dual=False).fit(matrix[row], sense, weights)
    margins = model.decision_function(matrix)
    return np.stack([-margins, margins], axis=1) if len(classes) == 2 else margins, classes


def our_scores(learner, batch, counts, settings, whole=False, steps=(1.0,)):
    word, first = np.arange(len(batch)), batch.labels.first_row
    jobs = batch.final_jobs(word * 0 + 1, counts) if whole else batch.inner_jobs(word, batch.shared_columns, counts)
    fit, rows = make_fit(learner, jobs, settings), np.arange(first[-1])
    for step in steps:
        fit(Subsets(rows, first[:-1].copy(), first[:-1] + (counts * step).astype(np.int64)))
    return np.split(scores_of(jobs, rows, np.repeat(word, batch.labels.rows)), first[1:-1])


def gaps(learner, batch, counts, ours):
    """By held-out row: the largest difference between the two distributions."""
    found = []
    for word, (count, scores) in enumerate(zip(counts, ours, strict=True)):
        matrix, targets = design(batch, word)
        if targets[:count].any(axis=0).sum() > 1:
            with threadpool_limits(1):
                expected, classes = reference_scores(learner, matrix, targets, count)
            difference = softmax(scores[count:], axis=1)[:, classes] - softmax(expected[count:], axis=1)
            found += np.abs(difference).max(axis=1).tolist()
    return np.array(found)


@pytest.mark.parametrize("learner", LINEAR_LEARNERS)
@pytest.mark.parametrize("way", [{}, {"whole": True}, {"steps": (0.3, 0.6, 1.0)}], ids=["shared", "whole", "warm"])
def test_learners_match_on_uneven_words(cpu, learner, way):
    batch, counts = random_batch(cpu, 1, senses=[2, 5, 8, 19], labeled=60), np.array([45, 12, 50, 50])
    assert gaps(learner, batch, counts, our_scores(learner, batch, counts, EXACT, **way)).max() < 2e-3


@pytest.mark.parametrize(("learner", "dense"), [("nb", 0), ("maxent", 8), ("svm", 8)])
def test_learners_match_with_soft_weighted_labels_and_a_dense_block(cpu, learner, dense):
    batch, counts = random_batch(cpu, 2, senses=[3, 9], dense=dense), np.array([30, 30])
    batch.whole.targets[:] *= np.random.default_rng(0).uniform(0.1, 2, len(batch.whole.targets))
    assert gaps(learner, batch, counts, our_scores(learner, batch, counts, EXACT)).max() < 2e-3


def test_maxent_matches_with_more_classes_than_its_shared_work_array_holds(cpu):
    batch, counts = random_batch(cpu, 5, senses=[1030], labeled=1040), np.array([60])
    # A thousand absent classes, each at the least probability, cost some precision.
    assert gaps("maxent", batch, counts, our_scores("maxent", batch, counts, EXACT)).max() < 0.02


@pytest.mark.parametrize("learner", LINEAR_LEARNERS)
@pytest.mark.parametrize("whole", [False, True])
def test_the_scikit_learn_solver_fills_the_same_weights(cpu, learner, whole, monkeypatch):
    monkeypatch.setattr("wsdgpu.learners.estimators.SKLEARN_TOLERANCES", {"maxent": 1e-4, "svm": 1e-4})
    batch, counts = random_batch(cpu, 3, senses=[2, 6, 11]), np.array([30, 30, 30])
    scores = our_scores(learner, batch, counts, Settings(method="bootstrap", solver="sklearn"), whole, (0.7, 1.0))
    assert gaps(learner, batch, counts, scores).max() < 0.02


@pytest.mark.parametrize("learner", LINEAR_LEARNERS)
def test_learners_match_on_real_matrices(cpu, data, learner):
    training = gather_training_set(read_examples(data("senseval3/EnglishLS.train")), (), (), EXACT, cpu)
    (batch,) = featurize(training, [slice(0, 8)], EXACT, Stopwatch())
    counts = batch.labels.labeled * 4 // 5
    assert gaps(learner, batch, counts, our_scores(learner, batch, counts, EXACT)).max() < 5e-3
    assert gaps(learner, batch, counts, our_scores(learner, batch, counts, Settings(method="bootstrap"))).mean() < 0.01

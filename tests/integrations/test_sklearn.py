import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.special
from sklearn.base import clone
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from learners.test_bootstrap import LABELED, POOL, SETTINGS, plain_bootstrap
from learners.test_solvers import EXACT, our_scores, reference_scores
from wsdgpu.core.settings import LINEAR_LEARNERS, PAPER_MODELS, RULES, Settings
from wsdgpu.integrations import sklearn as integration
from wsdgpu.integrations.matrices import encode, matrix_batch
from wsdgpu.integrations.sklearn import BootstrapClassifier


def problem(classes=3, rows=LABELED + POOL, seed=0):
    """Positive values in columns that are common, that go with a class, or that few rows have."""
    rng, truth = np.random.default_rng(seed), np.arange(rows) % classes
    drawn = [
        rng.integers(0, 25, (rows, 4)),
        30 + 8 * truth[:, None] + rng.integers(0, 14, (rows, 3)),
        rng.integers(200, 1500, (rows, 3)),
    ]
    places = np.repeat(np.arange(rows), 10), np.hstack(drawn).ravel()
    X = scipy.sparse.csr_matrix((rng.uniform(0.2, 2.5, 10 * rows), places), shape=(rows, 1500))
    return X, np.where(np.arange(rows) < LABELED, truth, -1), truth


@pytest.mark.filterwarnings("ignore:.* rows were scaled down", "ignore:y holds only -1 and 1")
@parametrize_with_checks([BootstrapClassifier()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("learner", LINEAR_LEARNERS)
@pytest.mark.parametrize("way", [{}, {"whole": True}, {"steps": (0.3, 0.6, 1.0)}], ids=["shared", "whole", "warm"])
def test_the_kernels_learn_from_values_as_scikit_learn_does(cpu, learner, way):
    X, _, truth = problem(classes=11, rows=90)
    batch = matrix_batch(cpu, encode(X)[0], truth, intercept=False)
    (ours,) = our_scores(learner, batch, np.array([60]), EXACT, **way)
    theirs, _ = reference_scores(learner, X, np.eye(11)[truth], 60)
    found, expected = (scipy.special.softmax(scores[60:, :11], axis=1) for scores in (ours, theirs))
    np.testing.assert_allclose(found, expected, atol=2e-3)


@pytest.mark.parametrize("binary", [False, True])
def test_rows_get_the_labels_and_rounds_of_the_pseudocode_wherever_they_stand(binary):
    X, y, truth = problem()
    X = X.sign() if binary else X
    changes = {**PAPER_MODELS["M2-single"], "smoothing": SETTINGS.smoothing, "sample_size": 0}
    sizes, added = plain_bootstrap(X, np.eye(3)[truth], Settings(**changes))
    order = np.random.default_rng(0).permutation(len(y))
    fitted = BootstrapClassifier(**changes).fit(X[order], y[order])
    assert {(order[row], fitted.transduction_[row]) for row in np.flatnonzero(fitted.labeled_iter_ > 0)} == added
    assert np.bincount(fitted.labeled_iter_[fitted.labeled_iter_ >= 0]).cumsum().tolist() == sizes
    assert (fitted.transduction_ == y[order])[fitted.labeled_iter_ <= 0].all()
    assert fitted.n_iter_ == len(sizes) - 1 == len(fitted.thresholds_) > 1 and (np.diff(fitted.qualities_) > 0).all()


@pytest.mark.parametrize("rule", RULES)
def test_the_final_classifier_combines_naive_bayes_of_all_rounds(rule):
    (X, y, _), (new, *_) = problem(), problem(seed=1)
    fitted = BootstrapClassifier(final="all", final_rule=rule, sample_size=40).fit(X, y)
    members = []
    for last in range(fitted.n_iter_ + 1):
        rows = (fitted.labeled_iter_ >= 0) & (fitted.labeled_iter_ <= last)
        seen = X[rows].getnnz(axis=0) > 0
        bayes = MultinomialNB(alpha=0.1).fit(X[rows][:, seen], fitted.transduction_[rows])
        members.append(bayes.predict_proba(new[:, seen]))
    votes = np.eye(3)[np.argmax(members, axis=2)]
    support = votes.mean(axis=0) if rule == "majority" else getattr(np, rule)(members, axis=0)
    assert len(members) > 2
    np.testing.assert_allclose(fitted.predict_proba(new), support / support.sum(axis=1, keepdims=True), atol=1e-3)


def test_negative_values_get_columns_of_their_own_and_the_intercept_is_a_constant_column():
    X = np.random.default_rng(0).normal(size=(80, 4))
    y = np.digitize(X[:, 0] - X[:, 1], [1, 2])
    plain = np.hstack([X.clip(0), (-X).clip(0), np.ones((80, 1))])
    expected = LogisticRegression(alpha=0.1, fit_intercept=False, tol=1e-8, max_iter=1000).fit(plain, y)
    fitted = BootstrapClassifier(final_learner="maxent", tolerance=1e-4).fit(X, y)
    np.testing.assert_allclose(fitted.predict_proba(X), expected.predict_proba(plain), atol=2e-3)


def test_every_form_of_a_matrix_gives_one_result_and_stays_as_it_was():
    X, y, _ = problem()
    # Each value in two halves, and a stored zero.
    data, columns = (np.append(np.repeat(part, 2), 0) for part in (X.data / 2, X.indices))
    untidy = scipy.sparse.csr_array((data, columns, np.append(2 * X.indptr[:-1], len(data))), shape=X.shape)
    expected, before = BootstrapClassifier().fit(X, y).predict_proba(X), untidy.data.copy()
    for form in untidy, X.tocsc(), X.tocoo(), X.toarray(), pd.DataFrame(X.toarray()):
        np.testing.assert_allclose(BootstrapClassifier().fit(form, y).predict_proba(form), expected, atol=1e-6)
    np.testing.assert_array_equal(untidy.data, before)


@pytest.mark.parametrize("learner", LINEAR_LEARNERS)
def test_huge_tiny_and_empty_rows_give_distributions(learner):
    X, y, truth = problem()
    scale = np.ones((len(y), 1))
    scale[[0, 40]], scale[[1, 41]], scale[[2, 42]] = 1e30, 1e-30, 0
    with pytest.warns(UserWarning, match="2 of 150 rows were scaled down"):
        fitted = BootstrapClassifier(final_learner=learner).fit(X.multiply(scale), y)
    np.testing.assert_allclose(fitted.predict_proba(X.multiply(scale)).sum(axis=1), 1)
    assert fitted.score(X, truth) > 0.7
    empty = BootstrapClassifier(final_learner=learner).fit(np.zeros((5, 2)), [0, 2, 2, 2, -1])
    assert empty.predict(np.ones((1, 2))).tolist() == [2]


@pytest.mark.parametrize("form", [lambda y: np.array(y, object), list, lambda y: pd.Series(y, dtype=str)])
def test_strings_with_minus_one(form):
    X, y, truth = problem()
    names = np.array(["a", "b", "c", -1], object)
    by_number, by_name = BootstrapClassifier().fit(X, y), BootstrapClassifier().fit(X, form(names[y].tolist()))
    assert by_name.classes_.tolist() == ["a", "b", "c"]
    assert by_name.predict(X).tolist() == names[by_number.predict(X)].tolist()
    assert list(map(str, by_name.transduction_)) == list(map(str, names[by_number.transduction_]))
    some = np.where(np.arange(len(y)) % 2, truth, -1)
    assert by_name.score(X, form(names[some].tolist())) == (by_number.predict(X) == truth)[1::2].mean() < 1


def test_minus_one_is_a_class_only_beside_one_alone():
    X, signs = np.eye(2)[[0, 1, 0, 1]], [-1, 1, -1, 1]
    with pytest.warns(UserWarning, match="taken as two classes"):
        fitted = BootstrapClassifier().fit(X, signs)
    assert fitted.predict(X).tolist() == signs and fitted.score(X, [1, 1, -1, 1]) == 0.75
    assert BootstrapClassifier().fit(X, [-1, 0, -1, 0]).predict(X).tolist() == [0] * 4


@pytest.mark.parametrize("vectorizer", [TfidfVectorizer(), HashingVectorizer()], ids=["tf-idf", "signed hashes"])
@pytest.mark.parametrize("names", [np.array([0, 1, 2, -1]), np.array(["a", "b", "c", -1], object)], ids=["int", "str"])
def test_grid_search_over_a_pipeline(vectorizer, names):
    X, y, truth = problem()
    texts = [" ".join(f"w{column}" for column in row.indices) for row in X]
    grid = {"bootstrapclassifier__sample_size": np.array([50, 100])}
    search = GridSearchCV(
        make_pipeline(vectorizer, BootstrapClassifier()),
        grid,
        cv=KFold(2, shuffle=True, random_state=0),
        error_score="raise",
    ).fit(texts, names[y])
    assert search.best_score_ > 0.4 and search.score(texts, names[truth]) > 0.7
    for copy in pickle.loads(pickle.dumps(search)), clone(search.best_estimator_).fit(texts, names[y]):
        np.testing.assert_array_equal(copy.predict_proba(texts), search.predict_proba(texts))


def test_the_seed_decides_the_samples():
    X, y, _ = problem()
    first, again, other = (BootstrapClassifier(sample_size=20, random_state=seed).fit(X, y) for seed in (1, 1, 2))
    assert first.labeled_iter_.tolist() == again.labeled_iter_.tolist() != other.labeled_iter_.tolist()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("committee", ("nb", "knn")),
        ("committee", ()),
        ("final", "first"),
        ("max_rounds", None),
        ("sample_size", 0.5),
        ("sample_size", np.int64(-1)),
        ("smoothing", [1, 2]),
        ("thresholds", (0.5, np.nan)),
        ("resize", "no"),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        BootstrapClassifier(**{name: value}).fit(*problem()[:2])


def test_no_labels_and_too_many_classes_are_refused(monkeypatch):
    X, y, _ = problem()
    with pytest.raises(ValueError, match="no labeled rows"):
        BootstrapClassifier().fit(X, 0 * y - 1)
    monkeypatch.setattr(integration, "MOST_CLASSES", 2)
    with pytest.raises(ValueError, match="3 classes, and the limit is 2"):
        BootstrapClassifier().fit(X, y)


def test_calibrating_keeps_the_answers_and_brings_probabilities_nearer_the_accuracy():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1300)
    # Each column comes ten times, which makes naive Bayes far too sure.
    X = np.tile(rng.random((1300, 20)) < 0.3 + 0.15 * (np.arange(20) % 2 == y[:, None]), 10)
    plain, calibrated = (BootstrapClassifier(calibrate=wanted).fit(X[:300], y[:300]) for wanted in (False, True))
    assert (plain.predict(X) == calibrated.predict(X)).all()
    accuracy = plain.score(X[300:], y[300:])
    assert plain.predict_proba(X[300:]).max(axis=1).mean() > accuracy + 0.15
    assert calibrated.predict_proba(X[300:]).max(axis=1).mean() == pytest.approx(accuracy, abs=0.07)

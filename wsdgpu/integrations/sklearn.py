"""Le et al.'s bootstrapping as a scikit-learn classifier."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from wsdgpu.core.choosing_device import open_device
from wsdgpu.core.errors import WsdError
from wsdgpu.core.settings import LINEAR_LEARNERS, Settings
from wsdgpu.integrations.matrices import LARGEST_ROW_SUM, LONGEST_ROW, MatrixExpert, encode, matrix_batch
from wsdgpu.learners.batch import Batch
from wsdgpu.learners.bootstrap import History, bootstrap, final_classifier
from wsdgpu.learners.cross_validation import validate_linear
from wsdgpu_kernels.core.hashing import VALUE_MASK
from wsdgpu_kernels.learners.bootstrap import PLACE_BITS, SUPPORT_BITS

UNLABELED = -1
MOST_CLASSES = 2 ** (63 - SUPPORT_BITS - PLACE_BITS) - 1
# For each NumPy kind of default, the kinds that may take its place.
KINDS = {"U": "U", "b": "b", "i": "iu", "f": "iuf"}


class BootstrapClassifier(ClassifierMixin, BaseEstimator):
    """Semi-supervised learning by the bootstrapping of Le et al. (2008), for sparse or dense matrices.

    In each round a committee labels a sample of the unlabeled rows. The confident ones are cut back to the original
    distribution of classes, and added as long as they make a better classifier for the labeled rows.

    Parameters
    ----------
    fit_intercept : bool
        Whether maxent and the SVM get a constant feature, which is penalized like the others.
    calibrate : bool
        Whether `predict_proba` is calibrated by cross-validation on the labeled rows. No answer changes.
    random_state : int, RandomState or None
        Decides the samples.
    all others
        As the fields of `wsdgpu.Settings` with the same names. The committee cannot include "knn".

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    transduction_ : ndarray of shape (n_samples,)
        `y`, with the labels that bootstrapping added. Other unlabeled rows keep their -1.
    labeled_iter_ : ndarray of shape (n_samples,)
        The round that labeled each row: 0 if it came with a label, and -1 if it never got one.
    n_iter_ : int
        How many rounds added rows.
    thresholds_, qualities_ : ndarray of shape (n_iter_,)
        The threshold that each of those rounds chose, and the q that it reached.
    """

    def __init__(
        self,
        *,
        committee: Sequence[str] = Settings.committee,
        committee_rule: str = Settings.committee_rule,
        thresholds: Sequence[float] = Settings.thresholds,
        resize: bool = Settings.resize,
        resize_tolerance: float = Settings.resize_tolerance,
        sample_size: int = Settings.sample_size,
        stop_rule: bool = Settings.stop_rule,
        max_rounds: int = Settings.max_rounds,
        final: str = Settings.final,
        final_learner: str = Settings.final_learner,
        final_rule: str = Settings.final_rule,
        smoothing: float = Settings.smoothing,
        maxent_c: float = Settings.maxent_c,
        svm_c: float = Settings.svm_c,
        tolerance: float = Settings.tolerance,
        fit_intercept: bool = True,
        calibrate: bool = False,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.committee = committee
        self.committee_rule = committee_rule
        self.thresholds = thresholds
        self.resize = resize
        self.resize_tolerance = resize_tolerance
        self.sample_size = sample_size
        self.stop_rule = stop_rule
        self.max_rounds = max_rounds
        self.final = final
        self.final_learner = final_learner
        self.final_rule = final_rule
        self.smoothing = smoothing
        self.maxent_c = maxent_c
        self.svm_c = svm_c
        self.tolerance = tolerance
        self.fit_intercept = fit_intercept
        self.calibrate = calibrate
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any) -> "BootstrapClassifier":
        """Learn from all rows of `X`. In `y`, -1 marks an unlabeled row."""
        settings = self._settings()
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float32)
        is_labeled = _labeled_rows(y)
        check_classification_targets(y[is_labeled])
        self.classes_, classes = np.unique(y[is_labeled], return_inverse=True)
        order = np.argsort(~is_labeled, kind="stable")
        encoded, shortened = encode(X[order])
        if shortened:
            warnings.warn(
                f"{shortened:,} of {len(y):,} rows were scaled down to a length of {LONGEST_ROW} or a sum of "
                f"{LARGEST_ROW_SUM:,}. Scale X first, as TfidfTransformer or StandardScaler does.",
                stacklevel=2,
            )
        # A single problem cannot fill a GPU.
        batch = matrix_batch(open_device("cpu", threads=1), encoded, classes, self.fit_intercept)
        _check_size(batch, settings)
        seeds = check_random_state(self.random_state).randint(2**63, size=1, dtype=np.int64)
        history = bootstrap(batch, settings, seeds)
        experts = final_classifier(batch, history, settings)
        calibration = None
        if self.calibrate:
            validation, _ = validate_linear(settings.final_learner, batch, settings)
            calibration = validation.calibration
        self._expert = MatrixExpert.of(batch, experts, settings.final_rule, calibration)
        self._keep_history(history, batch, y, order)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The final classifier's support for each of `classes_`, scaled to a sum of 1 and calibrated if so asked."""
        check_is_fitted(self, "_expert")
        encoded, _ = encode(validate_data(self, X, accept_sparse="csr", dtype=np.float32, reset=False))
        return self._expert.probabilities(open_device("cpu", threads=1), encoded)

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each row. Ties go to the first of `classes_`."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy on the labeled rows alone, so that cross-validation can take the same `y` as `fit`."""
        predicted = self.predict(X)
        y = column_or_1d(y)
        check_consistent_length(predicted, y, sample_weight)
        is_labeled = ~_equals(y, UNLABELED) | _equals(self.classes_, UNLABELED).any()
        weights = None if sample_weight is None else np.asarray(sample_weight)[is_labeled]
        return accuracy_score(y[is_labeled], predicted[is_labeled], sample_weight=weights)

    def _settings(self) -> Settings:
        plain = {}
        for name, value in self.get_params().items():
            if hasattr(Settings, name):
                given = np.asarray(value)
                default = np.asarray(getattr(Settings, name))
                if given.dtype.kind not in KINDS[default.dtype.kind] or given.ndim > default.ndim:
                    raise ValueError(f"{name} cannot be {value!r}; it takes values like {getattr(Settings, name)!r}")
                plain[name] = given.tolist()
        if not np.isin(plain["committee"], LINEAR_LEARNERS).all():
            raise ValueError(f"committee cannot be {self.committee!r}; choose from {', '.join(LINEAR_LEARNERS)}")
        try:
            return Settings(method="bootstrap", **plain)
        except WsdError as error:
            raise ValueError(str(error)) from None

    def _keep_history(self, history: History, batch: Batch, y: np.ndarray, order: np.ndarray) -> None:
        self.n_iter_ = int(history.rounds[0])
        self.thresholds_ = history.thresholds[: self.n_iter_, 0]
        self.qualities_ = history.qualities[: self.n_iter_, 0]
        sizes = history.sizes[: self.n_iter_ + 1, 0]
        rows = history.rows[: sizes[-1]]
        targets = batch.whole.targets.reshape(len(y), -1)
        self.transduction_ = y.copy()
        self.transduction_[order[rows]] = self.classes_[targets[rows].argmax(axis=1)]
        self.labeled_iter_ = np.full(len(y), UNLABELED)
        self.labeled_iter_[order[rows]] = np.repeat(np.arange(len(sizes)), np.diff(sizes, prepend=0))


def _equals(y: np.ndarray, number: int) -> np.ndarray:
    """Among strings a number may have become one too, in a list or a CSV file."""
    labels = y.astype(object)
    return (labels == number) | (labels == str(number))


def _labeled_rows(y: np.ndarray) -> np.ndarray:
    is_labeled = ~_equals(y, UNLABELED)
    if not is_labeled.any():
        raise ValueError("y has no labeled rows: all are -1")
    if not is_labeled.all() and _equals(y[is_labeled], 1).all():
        warnings.warn("y holds only -1 and 1, so they are taken as two classes, with no unlabeled rows.", stacklevel=3)
        return np.ones(len(y), bool)
    return is_labeled


def _check_size(batch: Batch, settings: Settings) -> None:
    """The kernels pack each of these numbers into some bits of a key."""
    pool = int(batch.labels.rows[0] - batch.labels.labeled[0])
    for what, count, most in (
        ("classes", int(batch.labels.senses[0]), MOST_CLASSES),
        ("columns in use", len(batch.column_keys), VALUE_MASK),
        ("rows in a round's sample", min(settings.sample_size or pool, pool), 2**PLACE_BITS),
    ):
        if count > most:
            raise ValueError(f"there are {count:,} {what}, and the limit is {most:,}")

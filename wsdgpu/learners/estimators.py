"""Fitting with scikit-learn's or cuML's estimators, word by word, into the same batch of weights."""

import warnings
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from wsdgpu.core.device import Array, Device
from wsdgpu.core.errors import WsdError, import_extra
from wsdgpu.core.settings import Settings
from wsdgpu.learners.batch import Jobs
from wsdgpu_kernels.learners.linear import ABSENT, Subsets

# Each learner's module and class, which are named alike in both libraries.
ESTIMATORS = {
    "nb": ("naive_bayes", "MultinomialNB"),
    "maxent": ("linear_model", "LogisticRegression"),
    "svm": ("svm", "LinearSVC"),
}
EXTRAS = {"sklearn": "sklearn", "cuml": "rapids"}
# The loosest that keep scikit-learn's accuracy in cross-validation. `benchmarks/sklearn_tolerances.py` finds them.
SKLEARN_TOLERANCES = {"maxent": 0.01, "svm": 1.0}
CUML_ERRORS_ONLY = 2
CUML_MOST_CELLS = 2**31 - 1


def check_solver(settings: Settings, device: Device) -> None:
    """Raise WsdError, before any long work, if an outside solver is missing or cannot do what the settings ask."""
    if settings.solver == "native":
        return
    if settings.solver == "cuml" and not device.is_gpu:
        raise WsdError("cuML runs only on a GPU; use --device cuda, or --solver sklearn on the CPU")
    if settings.tolerance != Settings.tolerance:
        raise WsdError(f"the {settings.solver} solver has no tolerance in the native solver's sense; leave it unset")
    import_extra(settings.solver, EXTRAS[settings.solver])


def make_estimator(learner: str, settings: Settings, classes: int) -> Any:
    """Return an unfitted estimator that has the native solver's objective, for a word with so many classes."""
    module, name = ESTIMATORS[learner]
    estimator = getattr(import_extra(f"{settings.solver}.{module}", EXTRAS[settings.solver]), name)
    if learner == "nb":
        return estimator(alpha=settings.smoothing)
    options: dict[str, Any] = {"fit_intercept": False}
    if settings.solver == "sklearn":
        options["tol"] = SKLEARN_TOLERANCES[learner]
    if learner == "maxent":
        # With two classes both libraries fit the difference of the two rows of weights, which halves the penalty.
        c = settings.maxent_c * (2 if classes == 2 else 1)
        penalty = {"C": c} if settings.solver == "cuml" else {"alpha": 1 / c}
        return estimator(max_iter=1000, **penalty, **options)
    if settings.solver == "cuml":
        # cuML follows half of the squared hinge's gradient, so it heads for the optimum of half its C. For the same
        # reason its line search stalls close to there, which it would warn of at each fit.
        options.update(C=2 * settings.svm_c, verbose=CUML_ERRORS_ONLY)
    else:
        options.update(C=settings.svm_c, random_state=0)
    return estimator(loss="squared_hinge", penalty="l2", **options)


class EstimatorFit:
    """A `Fit` by an outside solver. cuML's matrices stay on the GPU, and scikit-learn's come to the host.

    cuML keeps a handle and a stream for each thread. Those streams wait for our default stream, and it for them.
    """

    def __init__(self, learner: str, jobs: Jobs, settings: Settings) -> None:
        self.learner = learner
        self.jobs = jobs
        self.settings = settings
        self.on_gpu = settings.solver == "cuml"
        self.sparse = import_extra("cupyx.scipy.sparse" if self.on_gpu else "scipy.sparse", EXTRAS[settings.solver])
        # Each job's last columns and coefficients, from which scikit-learn's maxent can go on.
        self._last: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        # scikit-learn warns of many classes for few rows, as is usual with senses. The filter stays, since putting
        # the filters back after each fit would not be safe among threads.
        warnings.filterwarnings("ignore", message="The number of unique classes")

    def __call__(self, subsets: Subsets) -> None:
        """Fit each job that has rows. Raises WsdError for weighted or soft labels, or a matrix too large for cuML."""
        starts = subsets.start.tolist()
        stops = subsets.stop.tolist()
        with self._without_input_checks():
            for job, (start, stop) in enumerate(zip(starts, stops, strict=True)):
                if stop > start:
                    self._fit(job, subsets.rows[start:stop])

    def _without_input_checks(self) -> AbstractContextManager[Any]:
        """Our matrices and parameters are sound, and checking them takes much of a small fit's time."""
        if self.on_gpu:
            return nullcontext()
        return import_extra("sklearn", "sklearn").config_context(assume_finite=True, skip_parameter_validation=True)

    def _fit(self, job: int, rows: Array) -> None:
        xp = self.jobs.device.xp
        matrix = self.jobs.matrix
        linear = self.jobs.linear
        start, stride, width, kept_columns = (int(column[job]) for column in linear[1:])
        targets = matrix.targets[matrix.first_target[rows][:, None] + xp.arange(width)]
        place, sense = xp.nonzero(targets)  # One training row for each answer.
        if not bool((targets[place, sense] == 1).all()):
            raise WsdError(f"the {self.settings.solver} solver takes no weighted or soft labels; use --solver native")
        classes, label = xp.unique(sense, return_inverse=True)
        # The first row of weights is the bias, which rules out the senses that no row has.
        linear.weights[start : start + width] = ABSENT
        linear.weights[start + classes] = 0
        if len(classes) < 2:
            return
        design, columns = self._design_matrix(rows[place])
        bias, coefficients = self._solve(job, design, columns, label, len(classes))
        linear.weights[start + classes] = bias
        is_kept = columns < kept_columns
        row_starts = start + (1 + columns[is_kept]) * stride
        linear.weights[row_starts[None, :] + classes[:, None]] = coefficients[:, is_kept]

    def _design_matrix(self, rows: Array) -> tuple[Any, Array]:
        """The rows as a CSR matrix over only the columns that they use, and those columns' numbers."""
        device = self.jobs.device
        matrix = self.jobs.matrix
        counts = matrix.row_start[rows + 1] - matrix.row_start[rows]
        entries, _ = device.ranges(matrix.row_start[rows], counts)
        columns = matrix.columns[entries].astype(np.int64)
        is_used = device.xp.bincount(columns) > 0
        used = device.xp.flatnonzero(is_used)
        values = self._to_solver(device.xp.ones(len(columns), np.float32))
        indices = self._to_solver(device.offsets(is_used)[columns].astype(np.int32))
        row_starts = self._to_solver(device.offsets(counts).astype(np.int32))
        return self.sparse.csr_matrix((values, indices, row_starts), shape=(len(rows), len(used))), used

    def _solve(self, job: int, design: Any, columns: Array, label: Array, classes: int) -> tuple[Any, Array]:
        """The bias of each class, and the coefficients by class and column."""
        estimator = make_estimator(self.learner, self.settings, classes)
        if self.on_gpu:
            design.sort_indices()
            if self.learner == "svm":
                design = self._dense(design)
        elif job in self._last:
            last_columns, last_coefficients = self._last[job]
            estimator.warm_start = True
            estimator.coef_ = np.zeros((len(last_coefficients), len(columns)), last_coefficients.dtype)
            estimator.coef_[:, np.searchsorted(self._to_solver(columns), last_columns)] = last_coefficients
        estimator.fit(design, self._to_solver(label.astype(np.int32)))
        if self.learner == "nb":
            return self._from_solver(estimator.class_log_prior_), self._from_solver(estimator.feature_log_prob_)
        if self.learner == "maxent" and not self.on_gpu:
            self._last[job] = self._to_solver(columns), estimator.coef_
        coefficients = self._from_solver(estimator.coef_)
        if classes == 2:  # The libraries give one row: maxent's difference of the two, or the SVM's for the second.
            coefficients = self.jobs.device.xp.concatenate([-coefficients, coefficients])
            if self.learner == "maxent":
                coefficients /= 2
        return 0, coefficients

    def _dense(self, design: Any) -> Array:
        rows, columns = design.shape
        if rows * columns > min(CUML_MOST_CELLS, self.jobs.device.memory // design.dtype.itemsize):
            raise WsdError(
                f"cuML's SVM needs a dense matrix, and {rows:,} examples of {columns:,} features are too many; "
                "use a smaller --pool-size, or --solver native"
            )
        return design.toarray(order="F")

    def _to_solver(self, array: Array) -> Array:
        return array if self.on_gpu else self.jobs.device.get(array)

    def _from_solver(self, array: Array) -> Array:
        return self.jobs.device.xp.asarray(array, np.float32)

"""Fitting with scikit-learn's or cuML's estimators, word by word, into the same batch of weights."""

import warnings
from typing import Any

import numpy as np

from wsdgpu.core.device import Array, Device
from wsdgpu.core.errors import WsdError, import_extra
from wsdgpu.core.settings import Settings
from wsdgpu.learners.batch import Jobs
from wsdgpu_kernels.learners.linear import ABSENT, Subsets

ESTIMATORS = {
    "nb": ("naive_bayes", "MultinomialNB"),
    "maxent": ("linear_model", "LogisticRegression"),
    "svm": ("svm", "LinearSVC"),
}
EXTRAS = {"sklearn": "sklearn", "cuml": "rapids"}
CUML_ERRORS_ONLY = 2
CUML_MOST_CELLS = 2**31 - 1


def check_solver(settings: Settings, device: Device) -> None:
    """Refuse, before any long work, what an outside solver cannot do."""
    if settings.solver == "native":
        return
    if settings.solver == "cuml" and not device.is_gpu:
        raise WsdError("cuML runs only on a GPU; use --device cuda, or --solver sklearn on the CPU")
    if settings.tolerance != Settings.tolerance:
        raise WsdError(f"the {settings.solver} solver has no tolerance in the native solver's sense; leave it unset")
    import_extra(settings.solver, EXTRAS[settings.solver])


def make_estimator(learner: str, settings: Settings, classes: int) -> Any:
    module, name = ESTIMATORS[learner]
    estimator = getattr(import_extra(f"{settings.solver}.{module}", EXTRAS[settings.solver]), name)
    if learner == "nb":
        return estimator(alpha=settings.smoothing)
    if learner == "maxent":
        # With two classes both libraries fit the difference of the two rows of weights, which halves the penalty.
        return estimator(C=settings.maxent_c * (2 if classes == 2 else 1), fit_intercept=False, max_iter=1000)
    options: dict[str, Any] = {"C": settings.svm_c, "random_state": 0}
    if settings.solver == "cuml":
        # cuML follows half of the squared hinge's gradient, so it heads for the optimum of half its C. For the same
        # reason its line search stalls close to there, which it would warn of at each fit.
        options = {"C": 2 * settings.svm_c, "verbose": CUML_ERRORS_ONLY}
    return estimator(loss="squared_hinge", penalty="l2", fit_intercept=False, **options)


class EstimatorFit:
    """A `Fit`. cuML's matrices stay on the GPU, and scikit-learn's come to the host.

    cuML keeps a handle and a stream for each thread. Those streams wait for our default stream, and it for them.
    """

    def __init__(self, learner: str, jobs: Jobs, settings: Settings) -> None:
        self.learner, self.jobs, self.settings = learner, jobs, settings
        self.on_gpu = settings.solver == "cuml"
        self.sparse = import_extra("cupyx.scipy.sparse" if self.on_gpu else "scipy.sparse", EXTRAS[settings.solver])
        # Each job's last columns and coefficients, from which scikit-learn's maxent can go on.
        self._last: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        # Senses are often that many. Putting the filters back after each fit would not be safe among threads.
        warnings.filterwarnings("ignore", message="The number of unique classes")

    def __call__(self, subsets: Subsets) -> None:
        for job, (start, stop) in enumerate(zip(subsets.start.tolist(), subsets.stop.tolist(), strict=True)):
            if stop > start:
                self._fit(job, subsets.rows[start:stop])

    def _fit(self, job: int, rows: Array) -> None:
        xp, matrix, linear = self.jobs.device.xp, self.jobs.matrix, self.jobs.linear
        start, stride, width, kept = (int(column[job]) for column in linear[1:])
        targets = matrix.targets[matrix.first_target[rows][:, None] + xp.arange(width)]
        place, sense = xp.nonzero(targets)  # One training row for each answer.
        if not bool((targets[place, sense] == 1).all()):
            raise WsdError(f"the {self.settings.solver} solver takes no weighted or soft labels; use --solver native")
        classes, label = xp.unique(sense, return_inverse=True)
        linear.weights[start : start + width] = ABSENT
        linear.weights[start + classes] = 0
        if len(classes) < 2:
            return
        design, columns = self._design(rows[place])
        bias, coefficients = self._solve(job, design, columns, label, len(classes))
        wanted = columns < kept
        linear.weights[start + classes] = bias
        linear.weights[start + (1 + columns[wanted])[None, :] * stride + classes[:, None]] = coefficients[:, wanted]

    def _design(self, rows: Array) -> tuple[Any, Array]:
        """The rows over the columns that they use, and those columns' numbers."""
        device, xp, matrix = self.jobs.device, self.jobs.device.xp, self.jobs.matrix
        counts = matrix.row_start[rows + 1] - matrix.row_start[rows]
        columns = matrix.columns[device.ranges(matrix.row_start[rows], counts)[0]].astype(np.int64)
        is_used = xp.bincount(columns) > 0
        used, indices = xp.flatnonzero(is_used), device.offsets(is_used)[columns]
        parts = xp.ones(len(columns), np.float32), indices.astype(np.int32), device.offsets(counts).astype(np.int32)
        design = self.sparse.csr_matrix(tuple(map(self._to_solver, parts)), shape=(len(rows), len(used)))
        return design, used

    def _solve(self, job: int, design: Any, columns: Array, label: Array, classes: int) -> tuple[Any, Array]:
        estimator = make_estimator(self.learner, self.settings, classes)
        if self.on_gpu:
            design.sort_indices()
            design = self._dense(design) if self.learner == "svm" else design
        elif self.learner == "maxent" and job in self._last:
            estimator.warm_start = True
            last_columns, last = self._last[job]
            estimator.coef_ = np.zeros((len(last), len(columns)), last.dtype)
            estimator.coef_[:, np.searchsorted(self._to_solver(columns), last_columns)] = last
        estimator.fit(design, self._to_solver(label.astype(np.int32)))
        if self.learner == "nb":
            return self._from_solver(estimator.class_log_prior_), self._from_solver(estimator.feature_log_prob_)
        if self.learner == "maxent" and not self.on_gpu:
            self._last[job] = self._to_solver(columns), estimator.coef_
        coefficients = self._from_solver(estimator.coef_)
        if classes == 2:
            coefficients = self.jobs.device.xp.concatenate([-coefficients, coefficients]) / (
                2 if self.learner == "maxent" else 1
            )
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

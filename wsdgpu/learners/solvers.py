"""The solvers, which fit the weights of linear classifiers. Scoring, combining and selecting are the same for all."""

from collections.abc import Callable, Sequence

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.settings import Settings
from wsdgpu.learners.batch import Jobs, padded
from wsdgpu.learners.estimators import EstimatorFit
from wsdgpu_kernels.learners import bayes, dual, tiles
from wsdgpu_kernels.learners.linear import Subsets
from wsdgpu_kernels.primitives import WIDEST_PACK

# Fits each job's weights to its rows, and leaves alone a job with none. A later call may add rows at the lists' ends.
type Fit = Callable[[Subsets], None]
# Maxent's scores are on a larger scale than the SVM's, and a committee needs them only roughly. Chosen by
# cross-validation on the Senseval training sets.
COMMITTEE_MAXENT_SLACK = 20


def make_fit(learner: str, jobs: Jobs, settings: Settings) -> Fit:
    """Return the function that fits `nb`, `maxent` or `svm` to some jobs, with the solver that the settings name."""
    if settings.solver != "native":
        return EstimatorFit(learner, jobs, settings)
    if learner == "nb":
        return BayesFit(jobs, settings)
    return DualFit({0: learner}, jobs, settings)


def make_committee_fits(learners: Sequence[str], jobs: Jobs, distance: int, settings: Settings) -> list[Fit]:
    """Return functions that between them fit several learners to the same, growing, rows.

    The weights of the first learner are those of `jobs`, and each further one's lie `distance` after the last one's.
    """
    fits: list[Fit] = []
    dual_learners = {}
    for member, learner in enumerate(learners):
        own_jobs = jobs.with_weights(jobs.linear.weights[member * distance : (member + 1) * distance])
        if settings.solver != "native":
            fits.append(EstimatorFit(learner, own_jobs, settings))
        elif learner == "nb":
            fits.append(BayesFit(own_jobs, settings, keep_counts=True))
        else:
            dual_learners[member * distance] = learner
    if dual_learners:
        fits.append(DualFit(dual_learners, jobs, settings, maxent_slack=COMMITTEE_MAXENT_SLACK))
    return fits


class BayesFit:
    """A `Fit` of naive Bayes. With `keep_counts` a later call counts only its new rows, for twice the memory."""

    def __init__(self, jobs: Jobs, settings: Settings, *, keep_counts: bool = False) -> None:
        device = jobs.device
        first_class = offsets_of(padded(jobs.senses))
        first_seen = offsets_of(jobs.vocabulary)
        self._jobs = jobs
        self._smoothing = float(settings.smoothing)
        self._counts = bayes.Counts(
            by_column=device.zeros(len(jobs.linear.weights)) if keep_counts else jobs.linear.weights,
            by_class=device.zeros(first_class[-1]),
            first_class=device.put(first_class),
            seen=device.xp.empty(int(first_seen[-1]), np.uint8),
            first_seen=device.put(first_seen),
            private_columns=device.zeros(len(jobs)),
            rows=device.zeros(len(jobs), np.int64),
            are_kept=keep_counts,
        )

    def __call__(self, subsets: Subsets) -> None:
        jobs = self._jobs
        jobs.device.run(bayes.fit, len(jobs), jobs.matrix, subsets, jobs.linear, self._counts, self._smoothing)


class DualFit:
    """A `Fit` of maxent, the SVM, or several of them in one launch.

    `learners` names each, by how far its weights lie after those of `jobs`. Maxent's tolerance is that of the
    settings times `maxent_slack`. Where jobs have different targets for the same rows, `target_offset` says how far
    each job's lie after those that the matrix points to.
    """

    def __init__(
        self,
        learners: dict[int, str],
        jobs: Jobs,
        settings: Settings,
        maxent_slack: float = 1,
        target_offset: np.ndarray | None = None,
    ) -> None:
        device = jobs.device
        target_offset = np.zeros(len(jobs), np.int64) if target_offset is None else target_offset
        self._target_offset = device.put(target_offset)
        tile_counts = -(-jobs.capacity // tiles.TILE_ROWS)
        first_place = offsets_of(tile_counts * tiles.TILE_ROWS)
        places = int(first_place[-1])
        self._jobs = jobs
        # The CPU takes one row at a time, and so needs no products of rows.
        self._job_of_tile = device.put(np.repeat(np.arange(len(jobs)), tile_counts * device.is_gpu))
        self._tiles = tiles.Tiles(
            start=device.put(first_place[:-1]),
            count=device.xp.zeros(len(jobs), np.int64),
            fitted=device.xp.zeros(len(jobs), np.int64),
            rows=device.xp.empty(places, np.int64),
            norm=device.xp.empty(places, np.float32),
            private_norm=device.xp.empty(places, np.float32),
            mass=device.xp.empty(places, np.float32),
            products=device.xp.empty(len(self._job_of_tile) * tiles.TILE_PAIRS, np.float32),
        )
        self._problems, dual_count = _dual_problems(learners, jobs, settings, maxent_slack, target_offset)
        self._duals = device.zeros(dual_count)

    def __call__(self, subsets: Subsets) -> None:
        jobs = self._jobs
        run = jobs.device.run
        run(tiles.add_rows, len(jobs), jobs.matrix, subsets, jobs.linear.width, self._target_offset, self._tiles)
        strips = len(self._job_of_tile) * tiles.TILE_ROWS // tiles.STRIP_ROWS
        run(tiles.multiply_rows, strips, jobs.matrix, self._job_of_tile, self._tiles)
        problems = self._problems
        run(dual.fit, len(problems.job), jobs.matrix, self._tiles, problems, jobs.linear.weights, self._duals)


def _dual_problems(
    learners: dict[int, str], jobs: Jobs, settings: Settings, maxent_slack: float, target_offset: np.ndarray
) -> tuple[dual.Problems, int]:
    """Return the problems of some learners, and how many floats their duals take."""
    device = jobs.device
    job_width = padded(jobs.senses)
    is_maxent = np.array([learner == "maxent" for learner in learners.values()])
    # The classes of an SVM are independent, so each eight of them are a problem of their own.
    problem_width = np.where(is_maxent[:, None], job_width, WIDEST_PACK)
    problem_counts = (job_width // problem_width).ravel()
    classifier = np.repeat(np.arange(len(problem_counts)), problem_counts)
    member, job = np.divmod(classifier, len(jobs))
    width = problem_width[member, job]
    first_class = (np.arange(len(job)) - offsets_of(problem_counts)[classifier]) * width
    work = (dual.NEWTON_PARTS + dual.ROW_PARTS) * width
    first_work = offsets_of(work + jobs.capacity[job] * width)
    weight_offset = np.array(list(learners), np.int64)[member] + first_class
    job_on_device = device.put(job)
    problems = dual.Problems(
        job=job_on_device,
        loss=device.put(np.where(is_maxent[member], dual.MAXENT, dual.SVM), np.int64),
        c=device.put(np.where(is_maxent[member], settings.maxent_c, settings.svm_c), np.float32),
        tolerance=device.put(np.where(is_maxent[member], maxent_slack, 1) * settings.tolerance, np.float32),
        target_offset=device.put(target_offset[job] + first_class),
        width=device.put(width),
        first_weight=jobs.linear.start[job_on_device] + device.put(weight_offset),
        stride=jobs.linear.stride[job_on_device],
        first_dual=device.put(first_work[:-1] + work),
        unsettled=device.xp.zeros(len(job), np.float32),
        visits=device.xp.zeros(len(job), np.int64),
        updates=device.xp.zeros(len(job), np.int64),
    )
    return problems, int(first_work[-1])

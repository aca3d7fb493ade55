"""Solvers only produce weights. Scoring, combining and selecting are the same for all."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.settings import Settings
from wsdgpu.learners.batch import Jobs, padded
from wsdgpu.learners.estimators import EstimatorFit
from wsdgpu_kernels.learners import bayes, dual
from wsdgpu_kernels.learners.linear import Subsets

# Fits each job's weights to its rows, and leaves alone a job with none. A later call may add rows at the lists' ends.
Fit: TypeAlias = Callable[[Subsets], None]


def make_fit(learner: str, jobs: Jobs, settings: Settings) -> Fit:
    if settings.solver != "native":
        return EstimatorFit(learner, jobs, settings)
    return native_bayes(jobs, settings) if learner == "nb" else _native_dual(learner, jobs, settings)


def native_bayes(jobs: Jobs, settings: Settings) -> Fit:
    device, start = jobs.device, offsets_of(jobs.vocabulary)
    marks = bayes.Marks(device.xp.empty(int(start[-1]), np.uint8), device.put(start))
    return lambda rows: device.run(
        bayes.fit, len(jobs.word), jobs.matrix, rows, jobs.linear, marks, float(settings.smoothing)
    )


def _native_dual(learner: str, jobs: Jobs, settings: Settings) -> Fit:
    device, start = jobs.device, offsets_of((dual.SCRATCH_ROWS + jobs.capacity) * padded(jobs.senses))
    duals = dual.Duals(device.zeros(start[-1]), device.put(start), device.zeros(len(jobs.word), np.int64))
    loss, c = (dual.MAXENT, settings.maxent_c) if learner == "maxent" else (dual.SVM, settings.svm_c)
    objective = dual.Objective(loss, float(c), float(settings.tolerance))
    return lambda rows: device.run(dual.fit, len(jobs.word), jobs.matrix, rows, jobs.linear, duals, objective)

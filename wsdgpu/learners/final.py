"""Fitting the classifiers that a model keeps."""

import numpy as np

from wsdgpu.core.settings import Settings
from wsdgpu.learners.batch import Batch
from wsdgpu.learners.linear_experts import LinearExperts
from wsdgpu.learners.solvers import make_fit
from wsdgpu.learners.validation import score_factors
from wsdgpu_kernels.learners.linear import Subsets


def fit_experts(
    learner: str,
    batch: Batch,
    rows: Subsets,
    members: np.ndarray,
    settings: Settings,
    factors: np.ndarray | None = None,
) -> LinearExperts:
    """Fit `members` classifiers for each word, each on its own list of `rows`.

    `factors` are those of `score_factors`, if the caller has found them already.
    """
    jobs = batch.final_jobs(members, batch.device.get(rows.stop - rows.start))
    make_fit(learner, jobs, settings)(rows)
    if factors is None:
        factors = score_factors(learner, batch, settings)
    return LinearExperts.from_jobs(batch, jobs, members, factors)


def fit_supervised(learner: str, batch: Batch, settings: Settings, factors: np.ndarray | None = None) -> LinearExperts:
    """Fit one classifier for each word, on its labeled rows."""
    rows = batch.labeled_rows(np.arange(len(batch)))
    return fit_experts(learner, batch, rows, np.ones(len(batch), np.int64), settings, factors)

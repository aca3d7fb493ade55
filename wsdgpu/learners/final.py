"""Fitting the classifiers that a model keeps."""

import numpy as np

from wsdgpu.core.settings import Settings
from wsdgpu.learners.batch import Batch
from wsdgpu.learners.linear_experts import LinearExperts
from wsdgpu.learners.solvers import make_fit
from wsdgpu.learners.validation import score_factors
from wsdgpu_kernels.learners.linear import Subsets


def fit_experts(learner: str, batch: Batch, rows: Subsets, members: np.ndarray, settings: Settings) -> LinearExperts:
    """Fit `members` classifiers for each word, each on its own subset of rows."""
    jobs = batch.final_jobs(members, batch.device.get(rows.stop - rows.start))
    make_fit(learner, jobs, settings)(rows)
    return LinearExperts.from_jobs(batch, jobs, members, score_factors(learner, batch, settings))


def fit_supervised(learner: str, batch: Batch, settings: Settings) -> LinearExperts:
    return fit_experts(
        learner, batch, batch.labeled_rows(np.arange(len(batch))), np.ones(len(batch), np.int64), settings
    )

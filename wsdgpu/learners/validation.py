"""Held-out scores of linear learners, and the factor that turns an SVM's scores into log probabilities."""

from typing import NamedTuple

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.device import Array
from wsdgpu.core.settings import Settings
from wsdgpu.learners.batch import Batch, Jobs
from wsdgpu.learners.folds import assign_folds, dealing_order, labeled_places, labeled_words
from wsdgpu.learners.solvers import make_fit
from wsdgpu_kernels.learners import calibration, linear
from wsdgpu_kernels.learners.linear import Subsets

USUAL_FOLDS = 3
# The SVM's factor leans on this usual value, as strongly as on a few examples, so that words with few get a sane one.
USUAL_SVM_FACTOR = 3.0
PRIOR_STRENGTH = 4.0
FACTOR_STEPS = np.linspace(-1.5, 1.5, 31)  # the logarithms of the multiples of that value which are tried


class Folds(NamedTuple):
    """The classifiers of a cross-validation. Number `word * count + fold` trains without that fold of that word."""

    word: np.ndarray  # of each classifier, on the host
    training: Subsets  # each classifier's rows
    rows: Array  # all labeled rows
    held_by: Array  # the classifier that leaves each of them out


class Factors(NamedTuple):
    """For each word, on the host."""

    factor: np.ndarray  # on held-out scores, whose softmax then makes the labels likeliest
    loss: np.ndarray  # the log loss at that factor


def make_folds(batch: Batch, count: int) -> Folds:
    """Split each word's labeled rows into `count` folds, and list the rows that each fold's classifier learns from."""
    labels = batch.labels
    put = batch.device.put
    rows, _ = labeled_places(labels)
    word = labeled_words(labels)
    fold = assign_folds(labels, count)
    # The solver's result depends a little on the order of its rows, so that order is not the file's either.
    order = dealing_order(labels)
    other_fold, place = np.nonzero(np.arange(count)[:, None] != fold[order])
    job = word[order[place]] * count + other_fold
    training_rows = rows[order[place]][np.argsort(job, kind="stable")]
    edges = offsets_of(np.bincount(job, minlength=len(batch) * count))
    training = Subsets(put(training_rows), put(edges[:-1]), put(edges[1:]))
    return Folds(np.repeat(np.arange(len(batch)), count), training, put(rows), put(word * count + fold))


def only_jobs(jobs: Jobs, subsets: Subsets, is_wanted: np.ndarray) -> Subsets:
    """Empty the lists of the jobs that are not wanted, which the solver then leaves alone."""
    stop = jobs.device.xp.where(jobs.device.put(is_wanted), subsets.stop, subsets.start)
    return Subsets(subsets.rows, subsets.start, stop)


def scores_of(jobs: Jobs, rows: Array, job_of_row: Array) -> Array:
    """A row of class scores for each matrix row, padded with ABSENT."""
    scores = jobs.device.xp.full((len(rows), int(jobs.linear.width.max())), linear.ABSENT, np.float32)
    jobs.device.run(linear.score, len(rows), jobs.matrix, jobs.linear, rows, job_of_row, scores)
    return scores


def held_out_scores(learner: str, batch: Batch, folds: Folds, settings: Settings) -> Array:
    """Fit all folds at once, and return [labeled row, class] scores from the classifiers that left each row out."""
    jobs = batch.inner_jobs(folds.word, batch.labeled_columns[folds.word], batch.labels.labeled[folds.word])
    make_fit(learner, jobs, settings)(folds.training)
    return scores_of(jobs, folds.rows, folds.held_by)


def fit_factors(batch: Batch, folds: Folds, scores: Array) -> Factors:
    """Find each word's factor for an SVM, from the held-out scores of its labeled rows."""
    device = batch.device
    candidates = (USUAL_SVM_FACTOR * np.exp(FACTOR_STEPS)).astype(np.float32)
    row_losses = device.xp.empty((len(scores), len(candidates)), np.float32)
    arguments = batch.shared, folds.rows, scores, device.put(candidates), row_losses
    device.run(calibration.log_loss, row_losses.size, *arguments)
    losses = device.xp.empty((len(batch), len(candidates)), np.float32)
    device.run(calibration.sum_by_word, losses.size, row_losses, device.put(offsets_of(batch.labels.labeled)), losses)
    penalized = device.get(losses) + PRIOR_STRENGTH * FACTOR_STEPS**2
    return Factors(candidates[penalized.argmin(axis=1)], penalized.min(axis=1))


def needs_factor(learner: str) -> bool:
    """Whether a learner's scores need a factor to be log probabilities. Only the SVM's are not that already."""
    return learner == "svm"


def score_factors(learner: str, batch: Batch, settings: Settings) -> np.ndarray:
    """Return each word's factor for a linear learner, by cross-validation if it needs one."""
    if not needs_factor(learner):
        return np.ones(len(batch), np.float32)
    folds = make_folds(batch, USUAL_FOLDS)
    return fit_factors(batch, folds, held_out_scores(learner, batch, folds, settings)).factor

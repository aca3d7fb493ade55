"""Cross-validation on the labeled rows, and calibrating scores by it."""

from typing import NamedTuple

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.device import Array
from wsdgpu.core.settings import Settings
from wsdgpu.learners.batch import Batch, Jobs
from wsdgpu.learners.solvers import make_fit
from wsdgpu_kernels.learners import calibration, linear
from wsdgpu_kernels.learners.linear import Subsets

CALIBRATION_FOLDS = 3
# The SVM's factor leans on this usual value, as strongly as on a few examples, so that words with few get a sane one.
USUAL_SVM_FACTOR = 3.0
PRIOR_STRENGTH = 4.0
FACTOR_STEPS = np.linspace(-1.5, 1.5, 31)
NO_GUESS = -1


class Folds(NamedTuple):
    """Job `word * count + fold` trains without one fold of one word's labeled rows."""

    word: np.ndarray
    training: Subsets
    rows: Array  # all labeled rows
    held_by: Array  # the job that leaves each of them out


def make_folds(batch: Batch, count: int, fold: np.ndarray | None = None) -> Folds:
    """Contexts take turns, unless each labeled row's `fold` is given."""
    labels, put = batch.labels, batch.device.put
    owner = np.repeat(np.arange(len(batch)), labels.labeled)
    rows = np.arange(len(owner)) + (labels.first_row - offsets_of(labels.labeled))[owner]
    fold = labels.context % count if fold is None else fold
    other_fold, place = np.nonzero(np.arange(count)[:, None] != fold)
    job = owner[place] * count + other_fold
    edges = offsets_of(np.bincount(job, minlength=len(batch) * count))
    training = Subsets(put(rows[place[np.argsort(job, kind="stable")]]), put(edges[:-1]), put(edges[1:]))
    return Folds(np.repeat(np.arange(len(batch)), count), training, put(rows), put(owner * count + fold))


def scores_of(jobs: Jobs, rows: Array, job_of_row: Array) -> Array:
    """A row of class scores for each matrix row, padded with ABSENT."""
    scores = jobs.device.xp.full((len(rows), int(jobs.linear.width.max())), linear.ABSENT, np.float32)
    jobs.device.run(linear.score, len(rows), jobs.matrix, jobs.linear, rows, job_of_row, scores)
    return scores


def held_out_scores(learner: str, batch: Batch, folds: Folds, settings: Settings) -> Array:
    jobs = batch.inner_jobs(folds.word, batch.labeled_columns[folds.word], batch.labels.labeled[folds.word])
    make_fit(learner, jobs, settings)(folds.training)
    return scores_of(jobs, folds.rows, folds.held_by)


class Calibration(NamedTuple):
    """For each word, on the host."""

    factor: np.ndarray  # on held-out scores, whose softmax then makes the labels likeliest
    loss: np.ndarray  # the log loss at that factor
    right: np.ndarray  # how many held-out rows got a right sense
    held_out: np.ndarray  # of how many; 0 for a word with one context, which leaves nothing to train on
    guesses: np.ndarray  # for each labeled row, its best sense when held out, or NO_GUESS


def calibrate(batch: Batch, folds: Folds, scores: Array) -> Calibration:
    device, labels, factors = batch.device, batch.labels, (USUAL_SVM_FACTOR * np.exp(FACTOR_STEPS)).astype(np.float32)
    first = offsets_of(labels.labeled)
    losses = device.xp.empty((len(batch), len(factors)), np.float32)
    arguments = folds.rows, device.put(first), device.put(batch.width), scores, device.put(factors), losses
    device.run(calibration.log_loss, losses.size, batch.shared, *arguments)
    penalized = device.get(losses) + PRIOR_STRENGTH * FACTOR_STEPS**2
    best = scores.argmax(axis=1)
    is_right = batch.shared.targets[batch.shared.first_target[folds.rows] + best] > 0
    is_valid = labels.can_validate
    right = np.add.reduceat(device.get(is_right), first[:-1], dtype=np.int64)
    guesses = np.where(np.repeat(is_valid, labels.labeled), device.get(best), NO_GUESS)
    return Calibration(
        factors[penalized.argmin(axis=1)], penalized.min(axis=1), right * is_valid, labels.labeled * is_valid, guesses
    )


def score_factors(learner: str, batch: Batch, settings: Settings) -> np.ndarray:
    """What turns each word's scores into log probabilities. Only the SVM's are not that already."""
    if learner != "svm":
        return np.ones(len(batch), np.float32)
    folds = make_folds(batch, CALIBRATION_FOLDS)
    return calibrate(batch, folds, held_out_scores(learner, batch, folds, settings)).factor

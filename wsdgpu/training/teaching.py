"""Experts that learn from a teacher's soft labels on the pool, for the words where cross-validation finds that better.

The teacher is an SVM on the labeled rows: on an encoder's features for distillation, or else on the student's own.
"""

from typing import Any, NamedTuple

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.device import Array
from wsdgpu.core.settings import Settings
from wsdgpu.learners.batch import Batch, Jobs
from wsdgpu.learners.linear_experts import LinearExperts
from wsdgpu.learners.neighbor_member import BatchWithSymbols
from wsdgpu.learners.neighbors import Answers
from wsdgpu.learners.solvers import make_fit
from wsdgpu.learners.validation import Calibration, calibrate, make_folds, scores_of
from wsdgpu.training.filters import Proposals, keep
from wsdgpu_kernels.learners import teaching
from wsdgpu_kernels.learners.linear import ABSENT, Subsets

FOLDS = 4
# On the teacher's scores. Labels that are sharper than calibrated ones teach more.
TEACHER_FACTOR = 6.0
# A model drops the features that move no score by more than this. Most are words seen once in a pool.
NEGLIGIBLE_WEIGHT = 0.002
# A few labels cannot show that a pool from another domain misleads an expert that teaches itself, but its topics can.
MOST_TOPIC_SHIFT = 0.3


class Lesson(NamedTuple):
    student: Batch
    teacher: Batch  # the same rows and targets, perhaps with another dense block
    means: Array  # what was taken from and multiplied into each word's dense columns
    scales: Array
    topic_columns: int = 0  # the first of the dense block, if the pool's topics must be like those of the labeled rows


def teach(lesson: Lesson, settings: Settings) -> tuple[LinearExperts, list[dict[str, Any]], Answers, np.ndarray]:
    """The experts, a report for each word, the pool rows that they learned from, and the held-out guesses."""
    student, labels = lesson.student, lesson.student.labels
    pooled = labels.rows - labels.labeled
    can_gain = (pooled > 0) & (labels.senses > 1) & labels.can_validate
    if lesson.topic_columns:
        can_gain[can_gain] = [_shares_topics(lesson, word) for word in np.flatnonzero(can_gain).tolist()]
    taught = _validate(lesson, can_gain, settings) if can_gain.any() else None
    # The mean of the rows is something learned from the pool too, so a word that does without takes its own.
    own_means = _labeled_means(student)
    _shift_labeled(student, -own_means)
    alone = _validate(lesson, np.zeros(len(student), bool), settings)
    taught = taught or alone
    uses_pool = can_gain & (taught.loss < alone.loss)
    restored = own_means * student.device.put(uses_pool)[:, None]
    _shift_labeled(student, restored)

    members = np.ones(len(student), np.int64)
    jobs = student.final_jobs(members, labels.rows)
    added = _fit_student(lesson, jobs, _labeled_rows(student), uses_pool, settings)
    factors = np.where(uses_pool, taught.factor, alone.factor)
    _undo_standardizing(jobs, lesson.means + own_means - restored, lesson.scales)
    experts = LinearExperts.from_jobs(student, jobs, members, factors, NEGLIGIBLE_WEIGHT)
    right = np.where(uses_pool, taught.right, alone.right)
    commonest = np.bincount(labels.answer_word[labels.answer_sense == 0], minlength=len(student)) * labels.can_validate
    columns = {
        "added": np.diff(np.searchsorted(added.row, labels.first_row)),
        "validated": alone.held_out,
        "right": right,
        "right_with_no_pool": alone.right,
        "most_frequent": commonest,
    }
    reports = [{name: int(column[word]) for name, column in columns.items()} for word in range(len(student))]
    return experts, reports, added, np.where(np.repeat(uses_pool, labels.labeled), taught.guesses, alone.guesses)


def _shares_topics(lesson: Lesson, word: int) -> bool:
    labels = lesson.student.labels
    (start, stop), labeled = labels.first_row[word : word + 2].tolist(), int(labels.labeled[word])
    topics = lesson.student.whole.dense[start:stop, : lesson.topic_columns]
    return topic_shift(topics[:labeled], topics[labeled:]) < MOST_TOPIC_SHIFT


def topic_shift(labeled: Array, pool: Array) -> float:
    """The squared distance between two samples' means, less what chance gives, over the first one's variance."""
    own, other = (float(rows.var(axis=0, ddof=1).sum()) if len(rows) > 1 else 0.0 for rows in (labeled, pool))
    distance = float(((labeled.mean(axis=0) - pool.mean(axis=0)) ** 2).sum())
    return (distance - own / len(labeled) - other / len(pool)) / max(own, 1e-6)


def _labeled_rows(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    labels = batch.labels
    return np.unique(labels.answer_row), offsets_of(labels.labeled)


def _labeled_means(batch: Batch) -> Array:
    """Of the dense block. They are zero already for a word with no pool."""
    labels, dense = batch.labels, batch.whole.dense
    means = batch.device.xp.zeros((len(batch), dense.shape[1]), np.float32)
    for word in np.flatnonzero(labels.rows > labels.labeled).tolist():
        means[word] = dense[int(labels.first_row[word]) :][: int(labels.labeled[word])].mean(axis=0)
    return means


def _shift_labeled(batch: Batch, shifts: Array) -> None:
    put, matrix = batch.device.put, batch.whole
    rows, word = batch.device.ranges(put(batch.labels.first_row[:-1]), put(batch.labels.labeled))
    matrix.dense[rows] = shifted = matrix.dense[rows] + shifts[word]
    matrix.dense_norm[rows] = (shifted * shifted).sum(axis=1)


def _validate(lesson: Lesson, with_pool: np.ndarray, settings: Settings) -> Calibration:
    """Each fold has its own teacher, which has not seen the rows that are held out."""
    student, device, word = lesson.student, lesson.student.device, np.arange(len(lesson.student))
    folds = make_folds(student, FOLDS)
    rows, held_by = device.get(folds.rows), device.get(folds.held_by)
    scores = device.xp.full((len(rows), int(student.width.max())), ABSENT, np.float32)
    columns = np.where(with_pool, student.shared_columns, student.labeled_columns)
    for fold in range(FOLDS):
        held = held_by % FOLDS == fold
        training = rows[~held], offsets_of(np.bincount(held_by[~held] // FOLDS, minlength=len(word)))
        jobs = student.inner_jobs(word, columns, np.where(with_pool, student.labels.rows, student.labels.labeled))
        _fit_student(lesson, jobs, training, with_pool, settings)
        scores[device.put(np.flatnonzero(held))] = scores_of(
            jobs, device.put(rows[held]), device.put(held_by[held] // FOLDS)
        )
    return calibrate(student, folds, scores)


def _fit_student(
    lesson: Lesson, jobs: Jobs, labeled: tuple[np.ndarray, np.ndarray], with_pool: np.ndarray, settings: Settings
) -> Answers:
    """Fit to some words' pools, and go on from those weights with labeled rows, which so have the last say.

    `labeled` is those rows and each word's first. Return the pool rows that were learned from.
    """
    put, (rows, first) = jobs.device.put, labeled
    with_pool, pool = with_pool & (np.diff(first) > 0), Answers(rows[:0], rows[:0])
    if with_pool.any():
        teacher_rows = Subsets(put(rows), put(first[:-1]), put(np.where(with_pool, first[1:], first[:-1])))
        pool = _label_pools(lesson.teacher, teacher_rows, with_pool, settings)
        edges = np.searchsorted(pool.row, lesson.student.labels.first_row)
        make_fit("svm", jobs, settings)(Subsets(put(pool.row), put(edges[:-1]), put(edges[1:])))
    make_fit("svm", jobs, settings)(Subsets(put(rows), put(first[:-1]), put(first[1:])))
    return pool


def _label_pools(batch: Batch, labeled: Subsets, wanted: np.ndarray, settings: Settings) -> Answers:
    """Return the rows that were labeled and passed the filter, with their likeliest senses."""
    device, labels = batch.device, batch.labels
    teacher = batch.inner_jobs(np.arange(len(batch)), batch.shared_columns, labels.labeled)
    make_fit("svm", teacher, settings)(labeled)
    pooled = labels.rows - labels.labeled
    rows, word = device.ranges(device.put(labels.first_row[:-1] + labels.labeled), device.put(pooled * wanted))
    best, confidence = device.xp.empty(len(rows), np.int64), device.xp.empty(len(rows), np.float32)
    weight = settings.teacher_weight if settings.method == "distill" else settings.pool_weight
    device.run(
        teaching.label_softly,
        len(rows),
        batch.shared,
        teacher.linear,
        rows,
        word,
        TEACHER_FACTOR,
        float(weight),
        best,
        confidence,
    )
    if settings.filter in ("auto", "none") or not isinstance(batch, BatchWithSymbols):
        return Answers(device.get(rows), device.get(best))
    proposals = Proposals.none(int(pooled.sum()))
    proposals.sense[np.repeat(wanted, pooled)], proposals.confidence[np.repeat(wanted, pooled)] = map(
        device.get, (best, confidence)
    )
    return keep(batch.symbols, proposals, settings)


def _undo_standardizing(jobs: Jobs, means: Array, scales: Array) -> None:
    """Change the weights so that they apply to dense features as they come."""
    linear, dense = jobs.linear, means.shape[1]
    for word, (start, width) in enumerate(
        zip(linear.start.tolist(), linear.width.tolist(), strict=True) if dense else []
    ):
        rows = linear.weights[start : start + (1 + dense) * width].reshape(-1, width)
        rows[1:] *= scales[word][:, None]
        rows[0] -= (means[word][:, None] * rows[1:]).sum(axis=0)

"""Experts that learn from a teacher's soft labels on the pool, for the words where cross-validation finds that better.

The teacher is an SVM on the labeled rows. In distillation it sees an encoder's features, and otherwise the student's.
A word with few labels, or with definitions, has the teacher of `spreading` instead.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.device import Array
from wsdgpu.core.settings import Settings
from wsdgpu.learners.batch import Batch, Jobs
from wsdgpu.learners.calibration import NO_GUESS, count_right
from wsdgpu.learners.cross_validation import calibrate_scores
from wsdgpu.learners.linear_experts import LinearExperts
from wsdgpu.learners.neighbor_member import BatchWithSymbols
from wsdgpu.learners.neighbors import Answers
from wsdgpu.learners.solvers import DualFit, make_fit
from wsdgpu.learners.validation import Folds, fit_factors, make_folds, only_jobs, scores_of
from wsdgpu.models.familiarity import Prototypes
from wsdgpu.training.filters import Proposals, keep
from wsdgpu.training.groups import Topics, has_few_labels
from wsdgpu.training.method import NOTHING_ADDED, Fitted
from wsdgpu.training.prototypes import find_prototypes
from wsdgpu.training.spreading import SpreadingTeacher
from wsdgpu.training.standardizing import Scaling, moments, uncenter, undo_standardizing
from wsdgpu_kernels.learners import teaching
from wsdgpu_kernels.learners.linear import Subsets

FOLDS = 4
# On the teacher's scores. Labels that are sharper than calibrated ones teach more.
TEACHER_FACTOR = 6.0
# A model drops the features that move no score by more than this. Most are words seen once in a pool.
NEGLIGIBLE_WEIGHT = 0.002
# A few labels cannot show that a pool from another domain misleads an expert that teaches itself, but its topics can.
MOST_TOPIC_SHIFT = 0.3
# The shift is measured roughly from few labels, so the limit rises by this much over their number.
SHIFT_ALLOWANCE = 0.8
# For calibration, a word's definitions are worth about this many labeled rows.
ROWS_FOR_DEFINITIONS = 25
# Of the held-out scores of a word with few labels, this much is the teacher's.
TEACHER_SHARE = 0.5


class TeachingData(NamedTuple):
    """A group's standardized rows, as the student and the teacher see them."""

    student: Batch
    teacher: Batch  # the same rows and targets, perhaps with another dense block
    scaling: Scaling  # of the student's dense block
    pool_weight: float  # what a pool row counts for, beside 1 for a labeled one
    topic_columns: int = 0  # the first of the dense block, if the pool's topics must be like those of the labeled rows
    topics: Topics | None = None  # if there are word vectors
    teacher_scaling: Scaling | None = None  # of the teacher's dense block, if that is another


class SoftLabels(NamedTuple):
    """Pool rows that a teacher has labeled, in rising order, and the likeliest sense of each. On the device."""

    rows: Array
    senses: Array


class Trial(NamedTuple):
    """What cross-validation found for each word, and how it left the student's dense rows."""

    uses_pool: np.ndarray  # [word] whether it learns from the teacher of this module
    scores: Array  # [labeled row, class] held out, in the way that was chosen
    factors: np.ndarray  # [word] on those scores
    right_with_no_pool: np.ndarray  # [word]
    own_means: Array  # [word, dense column] what is still taken off its labeled rows, beside the standardizing


def teach(data: TeachingData, settings: Settings) -> Fitted:
    """Fit each word's expert, with its pool if its labels are few or cross-validation finds that better."""
    student = data.student
    labels = student.labels
    folds = make_folds(student, FOLDS)
    may_use_pool = _may_use_pool(data)
    is_defined = data.topics.is_defined if data.topics else np.zeros(len(student), bool)
    is_spread = is_defined | _may_spread(data, may_use_pool, settings)
    spreading = None
    if data.topics and is_spread.any():
        spreading = SpreadingTeacher(data.teacher, data.topics, is_spread, settings)
    trial = _cross_validate(data, folds, may_use_pool & ~is_spread, settings)
    means = data.scaling.means + trial.own_means
    if spreading:
        trial = _with_spreading(trial, student, folds, spreading.held_out_scores(folds), is_spread, is_defined)
        # Definitions speak of features as they come, and the mean row then serves as a free bias.
        is_uncentered = student.device.put(is_spread)[:, None]
        _shift_labeled_rows(student, folds, trial.own_means * is_uncentered)
        uncenter(student, data.scaling, is_spread)
        means *= ~is_uncentered

    members = np.ones(len(student), np.int64)
    jobs = student.final_jobs(members, labels.rows)
    prototypes = find_prototypes(student, data.topics) if data.topics else None
    added = _fit_experts(data, jobs, trial.uses_pool, spreading, prototypes, settings)
    undo_standardizing(jobs, Scaling(means, data.scaling.scales))
    experts = LinearExperts.from_jobs(student, jobs, members, trial.factors, NEGLIGIBLE_WEIGHT)

    validation = calibrate_scores("svm", student, trial.scores, trial.factors, ROWS_FOR_DEFINITIONS * is_defined)
    reports = _reports(student, added, validation.guesses, trial.right_with_no_pool)
    for at in np.flatnonzero(is_defined):
        reports[at]["defined"] = int(labels.senses[at])
        del reports[at]["right_with_no_pool"]  # It was measured without the definitions.
    return Fitted(experts, validation, reports, added, prototypes)


def _cross_validate(data: TeachingData, folds: Folds, may_use_pool: np.ndarray, settings: Settings) -> Trial:
    """Try every word without its pool, and some with it too. Each takes the way with the lower log loss."""
    student = data.student
    device = student.device
    labels = student.labels
    pool_scores = _held_out_scores(data, folds, may_use_pool, settings) if may_use_pool.any() else None

    # The mean of the rows is learned from the pool too, so a word that does without its pool takes its own mean.
    own_means = _labeled_means(student)
    _shift_labeled_rows(student, folds, -own_means)
    uses_pool = np.zeros(len(student), bool)
    scores = _held_out_scores(data, folds, uses_pool, settings)
    right_with_no_pool = count_right(labels, device.get(scores.argmax(axis=1))) * labels.can_validate
    factors, loss = fit_factors(student, folds, scores)
    if pool_scores is not None:
        pool_factors, pool_loss = fit_factors(student, folds, pool_scores)
        uses_pool = may_use_pool & (pool_loss < loss)
        factors = np.where(uses_pool, pool_factors, factors)
        row_uses_pool = device.put(np.repeat(uses_pool, labels.labeled))
        scores = device.xp.where(row_uses_pool[:, None], pool_scores, scores)
        restored = own_means * device.put(uses_pool)[:, None]
        _shift_labeled_rows(student, folds, restored)
        own_means -= restored
    return Trial(uses_pool, scores, factors, right_with_no_pool, own_means)


def _with_spreading(
    trial: Trial, student: Batch, folds: Folds, teacher_scores: Array, is_spread: np.ndarray, is_defined: np.ndarray
) -> Trial:
    """Such an expert learns from its teacher and from the labeled rows, so its scores lie between the two kinds."""
    device = student.device
    teacher_share = np.where(is_defined, 1, TEACHER_SHARE * is_spread)
    row_share = device.put(np.repeat(teacher_share, student.labels.labeled), np.float32)[:, None]
    mixed = row_share * teacher_scores + (1 - row_share) * trial.scores
    scores = device.xp.where(row_share > 0, mixed, trial.scores)
    factors = np.where(is_spread, fit_factors(student, folds, scores).factor, trial.factors)
    return trial._replace(scores=scores, factors=factors)


def _fit_experts(
    data: TeachingData,
    jobs: Jobs,
    uses_pool: np.ndarray,
    spreading: SpreadingTeacher | None,
    prototypes: Prototypes | None,
    settings: Settings,
) -> Answers:
    """Fit the finished experts' weights, and return the pool rows that they have learned from."""
    device = jobs.device
    labels = data.student.labels
    last_rows = data.student.labeled_rows(np.arange(len(labels)))
    added = NOTHING_ADDED
    if uses_pool.any():
        added = Answers(*map(device.get, _fit_to_pools(data, jobs, last_rows, uses_pool, settings)))
    if spreading and prototypes:
        added = _merged(added, Answers(*map(device.get, spreading.label_pools(prototypes))))
        spreading.start_experts(jobs)
        # These words learn from their labeled rows and their pools at once.
        stop = labels.first_row[:-1] + np.where(spreading.is_taught, labels.rows, labels.labeled)
        last_rows = last_rows._replace(stop=device.put(stop))
    make_fit("svm", jobs, settings)(last_rows)
    return added


def _merged(first: Answers, second: Answers) -> Answers:
    rows = np.concatenate([first.row, second.row])
    order = np.argsort(rows)
    return Answers(rows[order], np.concatenate([first.sense, second.sense])[order])


def _may_spread(data: TeachingData, may_use_pool: np.ndarray, settings: Settings) -> np.ndarray:
    """For each word, whether its labels are better spread over its pool. The filters belong to the other teacher."""
    labels = data.student.labels
    if data.topics is None or settings.filter not in ("auto", "none"):
        return np.zeros(len(labels), bool)
    may_spread = may_use_pool & has_few_labels(labels.labeled, labels.rows)
    if data.topic_columns or not may_spread.any():
        return may_spread
    # So few labels are not cross-validated, so here even an encoder's pool must have their topics.
    return may_spread & _has_same_topics(data.student, data.topics.rows.shape[1])


def _reports(batch: Batch, added: Answers, guesses: np.ndarray, right_with_no_pool: np.ndarray) -> list[dict[str, int]]:
    labels = batch.labels
    first_sense = np.where(guesses == NO_GUESS, NO_GUESS, 0)
    columns = {
        "added": np.diff(np.searchsorted(added.row, labels.first_row)),
        "validated": labels.labeled * labels.can_validate,
        "right": count_right(labels, guesses),
        "right_with_no_pool": right_with_no_pool,
        "most_frequent": count_right(labels, first_sense),
    }
    by_word = np.stack(list(columns.values()), axis=1).tolist()
    return [dict(zip(columns, figures, strict=True)) for figures in by_word]


def _may_use_pool(data: TeachingData) -> np.ndarray:
    """For each word, whether it has a pool that is worth cross-validating."""
    labels = data.student.labels
    has_a_choice = (labels.rows > labels.labeled) & (labels.senses > 1) & labels.can_validate
    if not data.topic_columns or not has_a_choice.any():
        return has_a_choice
    return has_a_choice & _has_same_topics(data.student, data.topic_columns)


def _has_same_topics(batch: Batch, columns: int) -> np.ndarray:
    return topic_shifts(batch, columns) < MOST_TOPIC_SHIFT + SHIFT_ALLOWANCE / np.maximum(batch.labels.labeled, 1)


def topic_shifts(batch: Batch, columns: int) -> np.ndarray:
    """For each word, how far its pool's topics lie from those of its labeled rows, by the first dense columns.

    It is the squared distance between the two means, less what chance gives, over the labeled rows' variance.
    """
    device = batch.device
    labels = batch.labels
    topics = batch.whole.dense[:, :columns].copy()
    pool_start = labels.first_row[:-1] + labels.labeled
    pool_sizes = labels.rows - labels.labeled
    labeled = moments(device, topics, labels.first_row[:-1], pool_start, columns)
    pool = moments(device, topics, pool_start, labels.first_row[1:], columns)
    distance = device.get(((labeled.means - pool.means) ** 2).sum(axis=1))
    labeled_variance = device.get(labeled.squares) / np.maximum(labels.labeled - 1, 1)
    pool_variance = device.get(pool.squares) / np.maximum(pool_sizes - 1, 1)
    by_chance = labeled_variance / np.maximum(labels.labeled, 1) + pool_variance / np.maximum(pool_sizes, 1)
    return (distance - by_chance) / np.maximum(labeled_variance, 1e-6)


def _labeled_means(batch: Batch) -> Array:
    """[word, dense column]. A word with no pool is centered on its labeled rows already, and gets zeros."""
    labels = batch.labels
    start = labels.first_row[:-1]
    has_pool = labels.rows > labels.labeled
    return moments(batch.device, batch.whole.dense, start, start + labels.labeled * has_pool).means


def _shift_labeled_rows(batch: Batch, folds: Folds, shifts: Array) -> None:
    """Add each word's row of `shifts` to the dense columns of its labeled rows."""
    if (batch.labels.rows == batch.labels.labeled).all():
        return  # With no pool, all shifts are zero.
    matrix = batch.whole
    shifted = matrix.dense[folds.rows] + shifts[folds.held_by // FOLDS]
    matrix.dense[folds.rows] = shifted
    matrix.dense_norm[folds.rows] = (shifted * shifted).sum(axis=1)


def _held_out_scores(data: TeachingData, folds: Folds, uses_pool: np.ndarray, settings: Settings) -> Array:
    """Score each labeled row by a student that has not seen it, and whose teacher has not either.

    If some words use their pools, only those words are fitted, and the scores of the others mean nothing.
    """
    student = data.student
    columns = np.where(uses_pool, student.shared_columns, student.labeled_columns)
    capacity = np.where(uses_pool, student.labels.rows, student.labels.labeled)
    jobs = student.inner_jobs(folds.word, columns[folds.word], capacity[folds.word])
    training = folds.training
    if uses_pool.any():
        _fit_to_pools(data, jobs, training, uses_pool, settings)
        training = only_jobs(jobs, training, uses_pool[folds.word])
    # The labeled rows go on from the pool's weights, and so have the last say.
    make_fit("svm", jobs, settings)(training)
    return scores_of(jobs, folds.rows, folds.held_by)


def _fit_to_pools(
    data: TeachingData, students: Jobs, labeled: Subsets, uses_pool: np.ndarray, settings: Settings
) -> SoftLabels:
    """Fit a teacher to each student's `labeled` rows, and the student to that teacher's labels for the pool.

    Every word has the same number of students, side by side. Return the labels that each word's last one got.
    """
    batch = data.teacher
    device = batch.device
    labels = batch.labels
    word = students.word
    columns = np.where(uses_pool, batch.shared_columns, batch.labeled_columns)
    teachers = batch.inner_jobs(word, columns[word], labels.labeled[word])
    make_fit("svm", teachers, settings)(only_jobs(teachers, labeled, uses_pool[word]))

    pool_start = labels.first_row[:-1] + labels.labeled
    pool_sizes = (labels.rows - labels.labeled) * uses_pool
    rows, word_of_row = device.ranges(device.put(pool_start), device.put(pool_sizes))
    per_word = len(word) // len(batch)
    # A row has room for one teacher's labels, so the teachers take turns, and each one's labels are copied away.
    targets = students.matrix.targets
    all_targets = device.zeros(per_word * len(targets))
    kept_rows = []
    for turn in range(per_word):
        scores = scores_of(teachers, rows, word_of_row * per_word + turn)
        soft_labels = _label_softly(data, rows, scores, uses_pool, settings)
        all_targets[turn * len(targets) : (turn + 1) * len(targets)] = targets
        kept_rows.append(soft_labels.rows)

    # One launch fits all the students, since those of one turn would leave most of a GPU idle.
    taught = replace(students, matrix=students.matrix._replace(targets=all_targets))
    target_offset = np.arange(len(word)) % per_word * len(targets)
    DualFit({0: "svm"}, taught, settings, target_offset=target_offset)(_rows_of_students(batch, kept_rows))
    return soft_labels


def _rows_of_students(batch: Batch, kept_rows: list[Array]) -> Subsets:
    """Give each word's students, in turn, that word's part of each of some rising lists of rows."""
    xp = batch.device.xp
    first_row = batch.device.put(batch.labels.first_row)
    list_starts = offsets_of([len(rows) for rows in kept_rows]).tolist()
    edges = [start + xp.searchsorted(rows, first_row) for start, rows in zip(list_starts, kept_rows, strict=False)]
    by_word = xp.stack(edges, axis=1)
    return Subsets(xp.concatenate(kept_rows), by_word[:-1].ravel(), by_word[1:].ravel())


def _label_softly(
    data: TeachingData, rows: Array, scores: Array, uses_pool: np.ndarray, settings: Settings
) -> SoftLabels:
    """Set some pool rows' targets from a teacher's scores, and return the rows that pass the filter."""
    batch = data.teacher
    device = batch.device
    senses = device.xp.empty(len(rows), np.int64)
    confidence = device.xp.empty(len(rows), np.float32)
    weights = device.xp.full(len(rows), data.pool_weight, np.float32)
    arguments = batch.shared, rows, scores, TEACHER_FACTOR, weights, senses, confidence
    device.run(teaching.label_softly, len(rows), *arguments)
    if settings.filter in ("auto", "none") or not isinstance(batch, BatchWithSymbols):
        return SoftLabels(rows, senses)
    is_offered = np.repeat(uses_pool, batch.labels.rows - batch.labels.labeled)
    proposals = Proposals.none(len(is_offered))
    proposals.sense[is_offered] = device.get(senses)
    proposals.confidence[is_offered] = device.get(confidence)
    kept = keep(batch.symbols, proposals, settings)
    return SoftLabels(device.put(kept.row), device.put(kept.sense))

"""A teacher for words with few labels or none, which learns from how the pool's occurrences lie to each other.

Occurrences that are alike mostly share a sense. So the teacher learns from each labeled row averaged with its
neighbors, and its scores for the pool are spread over the same graph. Definitions give the weights that it starts from.
"""

from dataclasses import replace

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.device import Array
from wsdgpu.core.settings import Settings
from wsdgpu.features.vectors import SUMS
from wsdgpu.learners.batch import Batch, Jobs
from wsdgpu.learners.graph import Graph
from wsdgpu.learners.solvers import make_fit
from wsdgpu.learners.validation import Folds, only_jobs, scores_of
from wsdgpu.models.familiarity import Prototypes, familiarity_of
from wsdgpu.training.groups import Topics
from wsdgpu.training.standardizing import moments
from wsdgpu_kernels.learners import teaching
from wsdgpu_kernels.learners.linear import Subsets
from wsdgpu_kernels.primitives import WIDEST_PACK

# The teacher's features: the dense block times a factor, the topic vector and the built-in model's hints
# at set lengths, and a constant for the bias.
DENSE_FACTOR = 2.0
TOPIC_LENGTH = 18.0
HINT_LENGTH = 20.0
BIAS_LENGTH = 10.0
# Labels beside definitions are often corrections, which are the least typical rows of their senses. A teacher that
# fitted them all would give their senses to whole clusters of other rows, so it has this low inverse penalty.
CORRECTED_TEACHER_C = 1e-4
# The constant slows the solver's last steps, but a teacher has few rows.
TEACHER_TOLERANCE = 0.005
# How much a row's neighbors count: in the features of a labeled row, and in each step that spreads the scores.
FEATURE_SHARE = 0.6
SCORE_SHARE = 0.7
SPREADING_STEPS = 4
# A sense's score starts at this many times the cosine of its description and the occurrence's topic.
DEFINITION_FACTOR = 3.0
# The same in the finished expert, for the first two sums of the dense block, which stand in for the topic there.
EXPERT_DEFINITION_FACTORS = (3.5, 1.75)
# In distillation, the pool's scores also get this many times the cosine that the encoder gives.
ENCODER_FACTOR = 2.0
# On the teacher's scores, to make soft labels.
SHARPNESS = 4.0
# The whole pool counts as this many labeled rows, and a pool row as no more than MOST_ROW_WEIGHT.
POOL_MASS = 8.0
MOST_ROW_WEIGHT = 0.04
# Beside definitions and labels it counts this many times as much, so that a correction moves little but its own kind.
CORRECTED_POOL_FACTOR = 8.0
# The solver gives up a sense that no row has. This much in each labeled row keeps a sense that is only defined.
TRACE_OF_EVERY_SENSE = 1e-4


def features_and_graph(batch: Batch, topics: Topics, is_wanted: np.ndarray) -> tuple[Array, Graph]:
    """Return the teacher's dense block, with spare columns at its end, and the graph of the words with `is_wanted`."""
    device = batch.device
    first_row = batch.labels.first_row
    topic_column = batch.whole.dense.shape[1]
    hint_column = topic_column + topics.rows.shape[1]
    width = hint_column + topics.hints.shape[1]
    block = device.xp.zeros((len(topics.rows), width + WIDEST_PACK), np.float32)
    device.xp.multiply(batch.whole.dense, np.float32(DENSE_FACTOR), out=block[:, :topic_column])
    block[:, topic_column:hint_column] = topics.rows * TOPIC_LENGTH
    block[:, hint_column:width] = topics.hints * HINT_LENGTH
    means = moments(device, block, first_row[:-1], first_row[1:]).means
    return block, Graph(device, block, means, width, first_row, is_wanted)


class SpreadingTeacher:
    """Teaches the words of a batch that have `is_taught`, and leaves the others alone.

    `batch` has the standardized dense block that the teacher may see.
    """

    def __init__(self, batch: Batch, topics: Topics, is_taught: np.ndarray, settings: Settings) -> None:
        device = batch.device
        labels = batch.labels
        self.is_taught = is_taught
        self._topics = topics
        self._settings = replace(settings, tolerance=min(settings.tolerance, TEACHER_TOLERANCE))
        self._definitions = _contrasts(batch, topics)
        self._topic_column = batch.whole.dense.shape[1]

        block, self._graph = features_and_graph(batch, topics, is_taught)
        # Corrections say nothing about how frequent a sense is, so beside definitions the bias is not free.
        block[:, -1] = device.put(np.repeat(BIAS_LENGTH * ~topics.is_defined, labels.rows), np.float32)
        labeled, _ = device.ranges(device.put(labels.first_row[:-1]), device.put(labels.labeled * is_taught))
        block[labeled] = self._graph.average(labeled, block, block, FEATURE_SHARE)
        self._batch = batch.with_dense(block)

    def held_out_scores(self, folds: Folds) -> Array:
        """Score each labeled row by a teacher that has not seen its label."""
        teachers = self._teachers(folds.word)
        self._fit(teachers, folds.training)
        return scores_of(teachers, folds.rows, folds.held_by)

    def label_pools(self, prototypes: Prototypes) -> tuple[Array, Array]:
        """Give the pool rows soft labels, in the batch's targets. Return those rows, and their likeliest senses."""
        batch = self._batch
        device = batch.device
        labels = batch.labels
        every_word = np.arange(len(batch))
        self._keep_defined_senses()
        teachers = self._teachers(every_word)
        self._fit(teachers, batch.labeled_rows(every_word))
        word_of_row = device.put(np.repeat(every_word, labels.rows))
        scores = scores_of(teachers, device.xp.arange(len(word_of_row)), word_of_row)
        if self._topics.encoder_cosines is not None:
            scores += ENCODER_FACTOR * self._topics.encoder_cosines
        scores = self._graph.spread(scores, SCORE_SHARE, SPREADING_STEPS)

        pool_sizes = (labels.rows - labels.labeled) * self.is_taught
        rows, word = device.ranges(device.put(labels.first_row[:-1] + labels.labeled), device.put(pool_sizes))
        row_weights = np.minimum(POOL_MASS / np.maximum(pool_sizes, 1), MOST_ROW_WEIGHT)
        row_weights *= np.where(self._topics.is_defined & (labels.labeled > 0), CORRECTED_POOL_FACTOR, 1)
        weights = device.put(row_weights, np.float32)[word]
        # A pool from another domain may hold senses that nobody defined. Its rows of those would only mislead.
        known = device.put(prototypes.topics), device.put(offsets_of(labels.senses))
        familiarity = familiarity_of(device, self._topics.rows[rows], word, *known)
        weights *= device.xp.where(device.put(self._topics.is_defined)[word], familiarity, np.float32(1))
        senses = device.xp.empty(len(rows), np.int64)
        confidence = device.xp.empty(len(rows), np.float32)
        device.run(
            teaching.label_softly, len(rows), batch.shared, rows, scores[rows], SHARPNESS, weights, senses, confidence
        )
        return rows, senses

    def start_experts(self, experts: Jobs) -> None:
        """Give the experts the weights that their definitions imply. Their dense block must not be centered."""
        size = self._definitions.shape[1]
        for part, factor in enumerate(EXPERT_DEFINITION_FACTORS):
            self._write_definitions(experts, part * size, factor / SUMS[part].square ** 0.5)

    def _fit(self, teachers: Jobs, rows: Subsets) -> None:
        is_defined = self._topics.is_defined
        cautious = replace(self._settings, svm_c=CORRECTED_TEACHER_C)
        for is_chosen, settings in ((self.is_taught & ~is_defined, self._settings), (is_defined, cautious)):
            if is_chosen.any():
                make_fit("svm", teachers, settings)(only_jobs(teachers, rows, is_chosen[teachers.word]))

    def _teachers(self, word: np.ndarray) -> Jobs:
        """A classifier for each of some words, with the weights that its definitions imply."""
        batch = self._batch
        teachers = batch.inner_jobs(word, batch.shared_columns[word], batch.labels.labeled[word])
        self._write_definitions(teachers, self._topic_column, DEFINITION_FACTOR / TOPIC_LENGTH)
        return teachers

    def _write_definitions(self, jobs: Jobs, first_column: int, factor: float) -> None:
        device = jobs.device
        first_sense = device.put(offsets_of(self._batch.labels.senses)[jobs.word])
        is_defined = device.put((self._topics.is_defined & self.is_taught)[jobs.word])
        arguments = jobs.linear, is_defined.astype(np.uint8), first_sense, device.put(jobs.senses), self._definitions
        device.run(teaching.start_from_definitions, len(jobs), *arguments, first_column, float(factor))

    def _keep_defined_senses(self) -> None:
        device = self._batch.device
        labels = self._batch.labels
        matrix = self._batch.whole
        has_both = self._topics.is_defined & self.is_taught & (labels.labeled > 0)
        first_targets = matrix.first_target[device.put(labels.first_row[:-1][has_both])]
        places, _ = device.ranges(first_targets, device.put(labels.senses[has_both]))
        matrix.targets[places] = device.xp.maximum(matrix.targets[places], np.float32(TRACE_OF_EVERY_SENSE))


def _contrasts(batch: Batch, topics: Topics) -> Array:
    """Each description's vector less the mean of its word's. A sense with none gets zeros, and so starts undecided."""
    device = batch.device
    first_sense = offsets_of(batch.labels.senses)
    word = np.repeat(np.arange(len(batch)), batch.labels.senses)
    is_described = device.get((topics.senses != 0).any(axis=1))
    described = np.bincount(word[is_described], minlength=len(batch))
    # A lone description has nothing to be set against but silence.
    to_mean = np.where(described > 1, batch.labels.senses / np.maximum(described, 1), 0)
    means = moments(device, topics.senses, first_sense[:-1], first_sense[1:]).means
    return topics.senses - means[device.put(word)] * device.put(to_mean[word] * is_described, np.float32)[:, None]

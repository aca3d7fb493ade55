"""Cross-validating a learner on the labeled rows, which gives both its accuracy and its calibration."""

from dataclasses import replace

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.device import Array
from wsdgpu.core.settings import Settings
from wsdgpu.learners.batch import Batch
from wsdgpu.learners.calibration import Validation, calibrate
from wsdgpu.learners.folds import assign_folds, dealing_order, labeled_places, labeled_words
from wsdgpu.learners.neighbors import Answers, Memory, NeighborExperts, NeighborPredictor, SymbolRows, fixed_point
from wsdgpu.learners.neighbors_selection import MOST_PROBES
from wsdgpu.learners.validation import USUAL_FOLDS, fit_factors, held_out_scores, make_folds, needs_factor
from wsdgpu_kernels.learners import linear

LEARNER_NAMES = {
    "nb": "naive Bayes",
    "maxent": "maxent",
    "svm": "the SVM",
    "knn": "nearest neighbors, with all their features,",
}


def describe_cross_validation(learner: str, *, has_added: bool) -> str:
    """Tell the user what this module measures. `has_added` is whether the experts also learned from pools."""
    text = f"Accuracy is from {USUAL_FOLDS}-fold cross-validation of {LEARNER_NAMES[learner]} on the labeled examples."
    return f"{text} It leaves out what the pools added." if has_added else text


def validate_linear(learner: str, batch: Batch, settings: Settings) -> tuple[Validation, np.ndarray]:
    """Cross-validate a linear learner with the native solver. Also return each word's factor for its scores."""
    folds = make_folds(batch, USUAL_FOLDS)
    scores = held_out_scores(learner, batch, folds, replace(settings, solver="native"))
    factors = fit_factors(batch, folds, scores).factor if needs_factor(learner) else np.ones(len(batch), np.float32)
    return calibrate_scores(learner, batch, scores, factors), factors


def calibrate_scores(
    learner: str, batch: Batch, scores: Array, factors: np.ndarray, further_rows: np.ndarray | int = 0
) -> Validation:
    """Calibrate experts whose scores get each word's factor, from held-out [labeled row, class] scores."""
    device = batch.device
    word = labeled_words(batch.labels)
    support = scores * device.put(factors[word])[:, None]
    device.run(linear.combine_scores, len(support), support, 1, linear.MAX_RULE)  # With one member this is a softmax.
    return calibrate(device, batch.labels, support, batch.labels.can_validate[word], learner, further_rows)


def validate_neighbors(rows: SymbolRows, neighbors: np.ndarray) -> Validation:
    """Cross-validate nearest neighbors with each word's k, on up to MOST_PROBES of its rows.

    All the features are used. Those that were selected on these same rows would look far better than they are.
    """
    device = rows.device
    labels = rows.labels
    word = labeled_words(labels)
    labeled_rows, row_of_answer = labeled_places(labels)
    fold = assign_folds(labels, USUAL_FOLDS)
    can_validate = labels.can_validate[word]
    # Thinning the rows and breaking ties both go by the dealing order, so that the file's order does not matter.
    rank = np.argsort(dealing_order(labels)) - offsets_of(labels.labeled)[word]
    step = np.ceil(labels.labeled / MOST_PROBES).astype(np.int64)
    is_held_out = can_validate & (rank % step[word] == 0)
    answers = np.lexsort((labels.answer_sense, rank[row_of_answer], labels.answer_word))

    support = device.xp.zeros((len(word), int(labels.senses.max())), np.float32)
    for held in range(USUAL_FOLDS):
        is_stored = (fold != held) | ~can_validate
        stored = answers[is_stored[row_of_answer[answers]]]
        memory = Memory.of(rows, Answers(labels.answer_row[stored], labels.answer_sense[stored]))
        weights, _ = fixed_point(memory.gain_ratios())
        predictor = NeighborPredictor(device, NeighborExperts.of(memory, weights, neighbors), labels.senses)
        probes = np.flatnonzero(is_held_out & (fold == held))
        votes = predictor.classify(device.put(word[probes]), rows.values[device.put(labeled_rows[probes])]).support
        support[device.put(probes), : votes.shape[1]] = votes
    return calibrate(device, labels, support, is_held_out, "knn")

"""Judging scores on the held-out texts."""

import logging

import numpy as np
from scipy.optimize import minimize

from wsdgpu.core.arrays import offsets_of, strings
from wsdgpu.lexicon.sense_index import POS
from wsdgpu.training.all_words.training_set import TrainingSet

log = logging.getLogger(__name__)


def held_out_rows(data: TrainingSet) -> np.ndarray:
    """Return the numbers of the held-out rows that are tagged and ambiguous, but for "be", which would dominate."""
    be = data.index.words_named(strings(["be"]))[0, POS.index("v")]
    return np.flatnonzero(data.is_held_out & data.rows.is_labeled & (data.sense_counts > 1) & (data.rows.word != be))


def log_held_out_results(title: str, data: TrainingSet, *scores: np.ndarray) -> None:
    """Log the accuracy of the best weighted sum of some networks' scores, and its weights, if any text is held out.

    Each of `scores` has a log probability for every candidate of `held_out_rows`.
    """
    rows = held_out_rows(data)
    if not len(rows):
        return
    candidates = data.candidates(rows)
    starts = offsets_of(data.sense_counts[rows])[:-1]
    is_right = data.given_labels.probabilities[candidates] > 0
    columns = np.stack([one[candidates] for one in scores], axis=1).astype(np.float64)

    def log_loss(weights: np.ndarray) -> float:
        odds = np.exp(columns @ weights)
        return -np.log(np.add.reduceat(odds * is_right, starts) / np.add.reduceat(odds, starts)).mean()

    weights = minimize(log_loss, np.full(len(scores), 1 / len(scores)), bounds=[(0, 2)] * len(scores)).x
    row = np.repeat(rows, data.sense_counts[rows])
    answers = np.lexsort((-columns @ weights, row))[starts]
    message = "%s: %.2f%% right on the ambiguous words of the held-out texts, and calibrated by the factors %s"
    log.info(message, title, 100 * is_right[answers].mean(), weights.round(2))

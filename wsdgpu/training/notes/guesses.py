"""Cross-validation for the methods that do none of their own. It takes the labeled rows alone, and so little time."""

from dataclasses import replace
from typing import Any

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.settings import Settings
from wsdgpu.learners.batch import Batch, Labels
from wsdgpu.learners.neighbors import Answers, Memory, NeighborExperts, NeighborPredictor, SymbolRows, fixed_point
from wsdgpu.learners.neighbors_selection import MOST_PROBES
from wsdgpu.learners.validation import CALIBRATION_FOLDS, NO_GUESS, held_out_scores, make_folds


def final_learner(settings: Settings) -> str:
    """What fits the experts, for a method with no dense features."""
    learners = {"bootstrap": settings.final_learner, "knn-filter": settings.filter_learner}
    return learners.get(settings.method, settings.method)


def held_out_guesses(rows: Batch | SymbolRows, experts: Any, settings: Settings) -> np.ndarray:
    """A sense or NO_GUESS for each labeled row."""
    labels = rows.labels
    word, fold = np.repeat(np.arange(len(labels)), labels.labeled), _even_folds(labels)
    if isinstance(rows, SymbolRows):
        return _of_neighbors(rows, word, np.where(labels.can_validate[word], fold, -1), experts.neighbors)
    native = replace(settings, solver="native")
    scores = held_out_scores(final_learner(settings), rows, make_folds(rows, CALIBRATION_FOLDS, fold), native)
    return np.where(labels.can_validate[word], rows.device.get(scores.argmax(axis=1)), NO_GUESS)


def _even_folds(labels: Labels) -> np.ndarray:
    """Each sense is dealt out in turn, whatever the order of the file. The rows of one text stay together."""
    _, answer = np.unique(labels.answer_row, return_index=True)
    word, sense = labels.answer_word[answer], labels.answer_sense[answer]
    _, first, text = np.unique(
        offsets_of(labels.labeled)[word] + labels.context, return_index=True, return_inverse=True
    )
    return np.argsort(np.lexsort((sense[first], word[first])))[text] % CALIBRATION_FOLDS


def _of_neighbors(rows: SymbolRows, word: np.ndarray, fold: np.ndarray, k: np.ndarray) -> np.ndarray:
    """With all the features. Those that were selected on these same rows would look far better than they are."""
    labels, put = rows.labels, rows.device.put
    row, of_answer = np.unique(labels.answer_row, return_inverse=True)
    place = np.arange(len(word)) - offsets_of(labels.labeled)[word]
    is_probe = place % -(-labels.labeled[word] // MOST_PROBES) == 0
    guesses = np.full(len(word), NO_GUESS)
    for held in range(CALIBRATION_FOLDS):
        stored, probes = fold[of_answer] != held, is_probe & (fold == held)
        memory = Memory.of(rows, Answers(labels.answer_row[stored], labels.answer_sense[stored]))
        experts = NeighborExperts.of(memory, fixed_point(memory.gain_ratios())[0], k)
        predictor = NeighborPredictor(rows.device, experts, labels.senses)
        support = predictor.classify(put(word[probes]), rows.values[put(row[probes])]).support
        guesses[probes] = rows.device.get(support).argmax(axis=1)
    return guesses

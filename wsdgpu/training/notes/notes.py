"""What a model keeps about each word for `inspect`, as plain values."""

from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.settings import Settings
from wsdgpu.learners.batch import Batch, Labels
from wsdgpu.learners.neighbors import SymbolRows
from wsdgpu.learners.validation import NO_GUESS
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.training.methods import Fitted
from wsdgpu.training.notes.clues import find_clues
from wsdgpu.training.notes.guesses import held_out_guesses


def take_notes(
    pipeline: Pipeline, labeled: pa.Table, rows: Batch | SymbolRows, fitted: Fitted, settings: Settings
) -> list[dict[str, Any]]:
    """For each word of a batch, its counts of guesses and an entry for each sense."""
    labels = rows.labels
    first = offsets_of(labels.senses)

    def by_sense(row: np.ndarray, sense: np.ndarray) -> list[int]:
        word = np.searchsorted(labels.first_row, row, side="right") - 1
        return np.bincount(first[word] + sense, minlength=first[-1]).tolist()

    counts = zip(by_sense(labels.answer_row, labels.answer_sense), by_sense(*fitted.added), strict=True)
    senses: list[dict[str, Any]] = [
        {"labeled": own, "added": added, "clues": [], "guesses": []} for own, added in counts
    ]
    for sense, *clue in find_clues(pipeline, labeled, rows):
        senses[sense]["clues"].append(clue)
    guesses = held_out_guesses(rows, fitted.experts, settings) if fitted.guesses is None else fitted.guesses
    truth, commonest = _truth(labels, guesses)
    (sense, guess), times = np.unique(np.stack([truth, guesses])[:, guesses != NO_GUESS], axis=1, return_counts=True)
    for at, *pair in zip(sense.tolist(), guess.tolist(), times.tolist(), strict=True):
        senses[at]["guesses"].append(pair)
    return [
        {"most_frequent": count, "senses": senses[start:stop]}
        for count, (start, stop) in zip(commonest.tolist(), pairwise(first.tolist()), strict=True)
    ]


def _truth(labels: Labels, guesses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each labeled row's sense, counted through the batch. Of several it is the one guessed, or else the first.

    Also, for each word, how many of the rows with a guess have its most frequent sense.
    """
    _, first_answer, row = np.unique(labels.answer_row, return_index=True, return_inverse=True)
    word, sense = labels.answer_word, labels.answer_sense
    truth, is_right = sense[first_answer], sense == guesses[row]
    truth[row[is_right]] = sense[is_right]
    commonest = np.bincount(word[(sense == 0) & (guesses[row] != NO_GUESS)], minlength=len(labels))
    return offsets_of(labels.senses)[word[first_answer]] + truth, commonest

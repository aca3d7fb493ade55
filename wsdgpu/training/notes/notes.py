"""What a model keeps about each word for `inspect`, as plain values."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import offsets_of
from wsdgpu.learners.batch import Batch, Labels
from wsdgpu.learners.calibration import NO_GUESS, count_right, is_right
from wsdgpu.learners.folds import labeled_places, labeled_words
from wsdgpu.learners.neighbors import SymbolRows
from wsdgpu.text.examples import span_texts
from wsdgpu.text.inventory import normalize_word
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.text.words import Word
from wsdgpu.training.method import Fitted
from wsdgpu.training.notes.clues import find_clues
from wsdgpu.training.notes.mistakes import checksums, note_mistakes


def take_notes(
    pipeline: Pipeline, words: list[Word], labeled: pa.Table, rows: Batch | SymbolRows, fitted: Fitted
) -> list[dict[str, Any]]:
    """Return a group's notes, word by word, from its labeled examples, their features and what was fitted to them.

    A word has `senses`, and `most_frequent`, which is how many held-out examples have its first sense. A sense has
    the counts `labeled` and `added`, its `clues`, and its `guesses` as pairs of a sense's place and a count. A word
    also has the forms that were `found` in its labeled examples, and what `note_mistakes` gives.
    """
    labels = rows.labels
    labeled_counts = _count_by_sense(labels, labels.answer_row, labels.answer_sense)
    added_counts = _count_by_sense(labels, fitted.added.row, fitted.added.sense)
    senses: list[dict[str, Any]] = [
        {"labeled": own, "added": added, "clues": [], "guesses": []}
        for own, added in zip(labeled_counts, added_counts, strict=True)
    ]
    for clue in find_clues(pipeline, labeled, rows):
        senses[clue.sense]["clues"].append([clue.text, clue.examples, clue.out_of])
    guesses = fitted.validation.guesses
    for sense, guess, times in _confusions(labels, guesses):
        senses[sense]["guesses"].append([guess, times])
    most_frequent = count_right(labels, np.where(guesses == NO_GUESS, NO_GUESS, 0)).tolist()
    spans = pairwise(offsets_of(labels.senses).tolist())
    return [
        {"most_frequent": count, "senses": senses[start:stop], **of_examples}
        for count, (start, stop), of_examples in zip(
            most_frequent, spans, _of_examples(words, labeled, labels, guesses), strict=True
        )
    ]


def _of_examples(words: list[Word], labeled: pa.Table, labels: Labels, guesses: np.ndarray) -> Iterator[dict[str, Any]]:
    """Yield each word's notes on the forms that were found, and on the examples that were misjudged."""
    forms = span_texts(labeled)
    all_checksums = checksums(labeled)
    is_wrong = (guesses != NO_GUESS) & ~is_right(labels, guesses)
    for word, (start, stop) in zip(words, pairwise(offsets_of(labels.labeled).tolist()), strict=True):
        # A span that was marked by mistake may hold anything, so only the model's own forms are noted.
        found = sorted({normalize_word(form) for form in set(forms[start:stop])} & set(word.forms))
        yield {"found": found, **note_mistakes(all_checksums[start:stop], guesses[start:stop], is_wrong[start:stop])}


def _count_by_sense(labels: Labels, row: np.ndarray, sense: np.ndarray) -> list[int]:
    """How many of some rows have each sense, with the senses counted through all the words."""
    first_sense = offsets_of(labels.senses)
    word = np.searchsorted(labels.first_row, row, side="right") - 1
    return np.bincount(first_sense[word] + sense, minlength=first_sense[-1]).tolist()


def _confusions(labels: Labels, guesses: np.ndarray) -> list[list[int]]:
    """Triples of a true sense, counted through all the words, a guess and how often the one was taken for the other.

    A row with several senses counts under the one that was guessed, or else under its first.
    """
    _, row_of_answer = labeled_places(labels)
    is_first_answer = np.diff(row_of_answer, prepend=-1) > 0
    truth = np.where(is_right(labels, guesses), guesses, labels.answer_sense[is_first_answer])
    truth += offsets_of(labels.senses)[labeled_words(labels)]
    is_guessed = guesses != NO_GUESS
    most_senses = labels.senses.max()
    pairs, times = np.unique(truth[is_guessed] * most_senses + guesses[is_guessed], return_counts=True)
    return np.stack([pairs // most_senses, pairs % most_senses, times], axis=1).tolist()

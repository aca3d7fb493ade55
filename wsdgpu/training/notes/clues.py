"""Clues: the features that go with a sense in the labeled rows more than chance would have it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import arrow_numbers, offsets_of
from wsdgpu.learners.batch import Batch, Labels
from wsdgpu.learners.folds import labeled_places, labeled_words
from wsdgpu.learners.neighbors import SymbolRows
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.training.notes.annotated_text import annotate
from wsdgpu.training.notes.quoting import QuotableWords
from wsdgpu.training.notes.wording import HIDDEN, put_into_words, sparse_templates, symbol_keys, symbol_templates

# For each sense. More are put into words than are kept, as many say the same or may not be quoted.
MOST_CLUES = 5
MOST_CANDIDATES = 15
LEAST_EVIDENCE = 1.35  # a log-likelihood ratio. Two of two just pass, for a sense that half of the rows have


class Clue(NamedTuple):
    """A feature that speaks for a sense."""

    sense: int  # counted through all the words of a batch
    text: str
    examples: int  # of that sense, which have the feature
    out_of: int  # examples of any sense which have it


class _AnswerFeatures(NamedTuple):
    """A pair of `answer` and `column` for each feature of each answer's row. No two words share a column."""

    answer: np.ndarray
    column: np.ndarray
    keys: np.ndarray  # of the columns


class _Candidates(NamedTuple):
    """Pairs of a sense and a feature, as columns."""

    sense: np.ndarray
    evidence: np.ndarray
    key: np.ndarray
    examples: np.ndarray
    out_of: np.ndarray
    witness: np.ndarray  # a labeled row that has both, counted among the labeled rows

    def take(self, chosen: np.ndarray) -> "_Candidates":
        return _Candidates(*(column[chosen] for column in self))


def find_clues(pipeline: Pipeline, labeled: pa.Table, rows: Batch | SymbolRows) -> Iterator[Clue]:
    """Give the clues of a group's labeled examples, sense by sense and the strongest first."""
    is_sparse = isinstance(rows, Batch)
    features = _sparse_features(rows) if isinstance(rows, Batch) else _symbolic_features(rows)
    candidates = _strongest(_count_pairs(rows.labels, features))
    if not len(candidates.key):
        return
    word_of_row = labeled_words(rows.labels)
    witnesses = np.unique(candidates.witness)
    texts = annotate(pipeline, labeled.take(arrow_numbers(witnesses)))
    wordings = put_into_words(texts, candidates.key, sparse_templates if is_sparse else symbol_templates)
    quotable = QuotableWords(texts, word_of_row[witnesses])

    plainness = {key: rank for rank, key in enumerate(wordings)}
    ranks = np.array([plainness.get(key, 0) for key in candidates.key.tolist()])
    ordered = candidates.take(np.lexsort((ranks, -candidates.evidence, candidates.sense)))
    columns = word_of_row[ordered.witness], ordered.sense, ordered.key, ordered.examples, ordered.out_of
    said: dict[int, set[str]] = defaultdict(set)
    kept: Counter[int] = Counter()
    for word, sense, key, examples, out_of in np.stack(columns, axis=1).tolist():
        wording = wordings.get(key, HIDDEN)
        if not wording.text or kept[sense] == MOST_CLUES:
            continue
        subjects = {wording.text, wording.role, *wording.quoted} - {""}
        if said[sense].isdisjoint(subjects) and quotable.allows(word, wording.quoted):
            said[sense] |= subjects
            kept[sense] += 1
            yield Clue(sense, wording.text, examples, out_of)


def _sparse_features(batch: Batch) -> _AnswerFeatures:
    device = batch.device
    matrix = batch.shared
    row = device.put(batch.labels.answer_row)
    places, answer = device.ranges(matrix.row_start[row], matrix.row_stop[row] - matrix.row_start[row])
    first_column = device.put(batch.first_column[batch.labels.answer_word])
    column = matrix.columns[places] + first_column[answer]
    return _AnswerFeatures(device.get(answer), device.get(column), device.get(batch.column_keys))


def _symbolic_features(rows: SymbolRows) -> _AnswerFeatures:
    words = len(rows.labels)
    values = rows.device.get(rows.values[rows.device.put(rows.labels.answer_row)])
    answer, feature = np.nonzero(values)
    keys = symbol_keys(feature, values[answer, feature])
    columns, column = np.unique(keys * words + rows.labels.answer_word[answer], return_inverse=True)
    return _AnswerFeatures(answer, column, columns // words)


def _count_pairs(labels: Labels, features: _AnswerFeatures) -> _Candidates:
    """Every pair of a sense and a feature that two or more texts have, and more often than chance would have it."""
    word = labels.answer_word
    sense = offsets_of(labels.senses)[word] + labels.answer_sense
    _, row = labeled_places(labels)
    is_first_answer = np.diff(row, prepend=-1) > 0
    rows_with_feature = np.bincount(features.column[is_first_answer[features.answer]], minlength=len(features.keys))

    # With the answers numbered in the order of their senses, one sort brings a feature's answers of a sense together.
    by_sense = np.argsort(sense, kind="stable")
    answer_bits = len(sense).bit_length()
    packed = features.column << answer_bits | np.argsort(by_sense)[features.answer]
    packed = np.sort(packed[rows_with_feature[features.column] > 1])
    column = packed >> answer_bits
    answer = by_sense[packed & (1 << answer_bits) - 1]
    changes = np.diff(column, prepend=-1, append=-1) | np.diff(sense[answer], prepend=-1, append=-1)
    edges = np.flatnonzero(changes)

    # What only one text has is no evidence, and would give away a piece of that text.
    text = labels.context[row[answer]]
    has_two_texts = text[edges[:-1]] != text[edges[1:] - 1]
    first = edges[:-1][has_two_texts]
    examples = np.diff(edges)[has_two_texts]
    column = column[first]
    answer = answer[first]

    out_of = rows_with_feature[column]
    share_of_sense = (np.bincount(sense)[sense] / labels.labeled[word])[answer]
    expected = out_of * share_of_sense
    evidence = _log_ratio(examples, expected) + _log_ratio(out_of - examples, out_of * (1 - share_of_sense))
    pairs = _Candidates(sense[answer], evidence, features.keys[column], examples, out_of, row[answer])
    return pairs.take((examples > expected) & (evidence >= LEAST_EVIDENCE))


def _strongest(candidates: _Candidates) -> _Candidates:
    """Each sense's MOST_CANDIDATES with the most evidence."""
    ordered = candidates.take(np.lexsort((-candidates.evidence, candidates.sense)))
    rank = np.arange(len(ordered.sense)) - np.searchsorted(ordered.sense, ordered.sense)
    return ordered.take(rank < MOST_CANDIDATES)


def _log_ratio(seen: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """One cell's term of a log-likelihood ratio."""
    return seen * np.log(np.maximum(seen, 1) / np.maximum(expected, 1e-9))

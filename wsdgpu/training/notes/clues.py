"""Telling features: those that go with a sense in the labeled rows more than chance would have it."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import arrow_numbers, offsets_of
from wsdgpu.learners.batch import Batch, Labels
from wsdgpu.learners.neighbors import SymbolRows
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.training.notes.wording import HIDDEN, put_into_words, sparse_templates, symbol_keys, symbol_templates

# For each sense. More are put into words than are kept, as many say the same.
MOST_CLUES, MOST_CANDIDATES = 5, 15
LEAST_EVIDENCE = 1.35  # a log-likelihood ratio. Two of two just pass, for a sense that half of the rows have


class Clue(NamedTuple):
    sense: int  # counted through all the words of a batch
    text: str
    examples: int  # of that sense, which have the feature
    out_of: int  # examples of any sense which have it


class _Held(NamedTuple):
    """A pair of `answer` and `column` for each feature of each answer's row. No two words share a column."""

    answer: np.ndarray
    column: np.ndarray
    keys: np.ndarray  # of the columns


class _Candidates(NamedTuple):
    sense: np.ndarray
    evidence: np.ndarray
    key: np.ndarray
    examples: np.ndarray
    out_of: np.ndarray
    witness: np.ndarray  # a labeled row that has the feature, counted among the labeled rows


def find_clues(pipeline: Pipeline, labeled: pa.Table, rows: Batch | SymbolRows) -> Iterator[Clue]:
    """Sense by sense, the most telling first."""
    held, kinds = (_sparse(rows), sparse_templates) if isinstance(rows, Batch) else (_symbolic(rows), symbol_templates)
    found = _candidates(rows.labels, held)
    if not len(found.key):
        return
    wordings = put_into_words(pipeline, labeled.take(arrow_numbers(np.unique(found.witness))), found.key, kinds)
    plainness = {key: rank for rank, key in enumerate(wordings)}
    ranks = np.array([plainness.get(key, 0) for key in found.key.tolist()])
    order = np.lexsort((ranks, -found.evidence, found.sense))
    columns = (column[order].tolist() for column in (found.sense, found.key, found.examples, found.out_of))
    for _, own in groupby(zip(*columns, strict=True), itemgetter(0)):
        said, kept = set[str](), 0
        for sense, key, examples, out_of in own:
            text, about = wordings.get(key, HIDDEN)
            if text and kept < MOST_CLUES and said.isdisjoint([text, *about]):
                said.update([text, *about])
                kept += 1
                yield Clue(sense, text, examples, out_of)


def _sparse(batch: Batch) -> _Held:
    device, labels, matrix = batch.device, batch.labels, batch.shared
    row = device.put(labels.answer_row)
    places, answer = device.ranges(matrix.row_start[row], matrix.row_stop[row] - matrix.row_start[row])
    column = matrix.columns[places] + device.put(batch.first_column[labels.answer_word])[answer]
    return _Held(device.get(answer), device.get(column), device.get(batch.column_keys))


def _symbolic(rows: SymbolRows) -> _Held:
    values = rows.device.get(rows.values[rows.device.put(rows.labels.answer_row)])
    answer, feature = np.nonzero(values)
    keys = symbol_keys(feature, values[answer, feature])
    columns, column = np.unique(keys * len(rows.labels) + rows.labels.answer_word[answer], return_inverse=True)
    return _Held(answer, column, columns // len(rows.labels))


def _candidates(labels: Labels, held: _Held) -> _Candidates:
    word = labels.answer_word
    sense = offsets_of(labels.senses)[word] + labels.answer_sense
    is_rows_first = np.diff(labels.answer_row, prepend=-1) > 0
    row = np.cumsum(is_rows_first) - 1
    totals = np.bincount(held.column[is_rows_first[held.answer]], minlength=len(held.keys))
    # With the answers in the order of their senses, one sort brings a feature's answers of each sense together.
    by_sense = np.argsort(sense, kind="stable")
    bits = len(sense).bit_length()
    pairs = np.sort((held.column << bits | np.argsort(by_sense)[held.answer])[totals[held.column] > 1])
    column, answer = pairs >> bits, by_sense[pairs & (1 << bits) - 1]
    edges = np.flatnonzero(np.diff(column, prepend=-1, append=-1) | np.diff(sense[answer], prepend=-1, append=-1))
    # What only one text has tells nothing, and would give away a piece of that text.
    runs = np.flatnonzero(labels.context[row[answer[edges[:-1]]]] != labels.context[row[answer[edges[1:] - 1]]])
    column, answer, examples = column[edges[runs]], answer[edges[runs]], np.diff(edges)[runs]

    out_of, usual = totals[column], (np.bincount(sense)[sense] / labels.labeled[word])[answer]
    evidence = _surprise(examples, out_of * usual) + _surprise(out_of - examples, out_of * (1 - usual))
    telling = np.flatnonzero((examples > out_of * usual) & (evidence >= LEAST_EVIDENCE))
    telling = telling[np.lexsort((-evidence[telling], sense[answer[telling]]))]
    senses = sense[answer[telling]]
    best = telling[np.arange(len(senses)) - np.searchsorted(senses, senses) < MOST_CANDIDATES]
    answer = answer[best]
    return _Candidates(
        sense[answer], evidence[best], held.keys[column[best]], examples[best], out_of[best], row[answer]
    )


def _surprise(seen: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return seen * np.log(np.maximum(seen, 1) / np.maximum(expected, 1e-9))

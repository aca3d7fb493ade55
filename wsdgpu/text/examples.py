"""Tables of examples as tokens on a device, and finding the word in rows that name it without marking it."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import arrow_numbers, numbers, spans_within
from wsdgpu.core.errors import InputError
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.text.tokenizer import Passages
from wsdgpu.text.words import Forms
from wsdgpu_kernels.text.annotated import Occurrences
from wsdgpu_kernels.text.tokens import CAPITALS

# A reader ends a batch with the row that fills it. That row is not worth a second round of launches.
BATCH_SLACK = 1.25


class Chunk(NamedTuple):
    """Some rows of a table of examples, each with its one occurrence."""

    rows: slice
    passages: Passages
    occurrences: Occurrences


def batches(pipeline: Pipeline, table: pa.Table) -> Iterator[tuple[slice, Passages]]:
    """Tokenize a table's texts in batches of a size that suits the device."""
    sizes, plain = numbers(pc.binary_length(table["text"])), numbers(table["tokens"].is_null().cast(pa.uint8()))
    for start, stop in pairwise([0, *(np.flatnonzero(np.diff(plain)) + 1).tolist(), len(table)]):
        for span in spans_within(sizes[start:stop], BATCH_SLACK * pipeline.device.batch_bytes):
            rows = slice(start + span.start, start + span.stop)
            yield rows, pipeline.read(table[rows])


def chunks(pipeline: Pipeline, examples: pa.Table) -> Iterator[Chunk]:
    """Tokenize examples whose spans are known. An occurrence is the tokens that its span touches."""
    device, xp = pipeline.device, pipeline.device.xp
    starts, ends = numbers(examples["start"]), numbers(examples["end"])
    for rows, passages in batches(pipeline, examples):
        base = passages.texts.offsets[:-1]
        first = xp.searchsorted(passages.end, (base + device.put(starts[rows])).astype(np.int32), side="right")
        last = xp.searchsorted(passages.start, (base + device.put(ends[rows])).astype(np.int32)) - 1
        if len(empty := np.flatnonzero(device.get(last < first))):
            raise InputError.at(
                examples["place"][rows.start + empty[0]].as_py(), "there is no word at the marked place"
            )
        yield Chunk(rows, passages, passages.occurrences(device, first.astype(np.int64), last.astype(np.int64)))


def annotated(pipeline: Pipeline, examples: pa.Table, reach: int) -> Iterator[Chunk]:
    for chunk in chunks(pipeline, examples):
        pipeline.annotate(chunk.passages, chunk.occurrences, reach)
        yield chunk


def span_texts(examples: pa.Table) -> list[str]:
    columns = (examples["text"].cast(pa.large_binary()), examples["start"], examples["end"])
    return [text[start:end].decode() for text, start, end in zip(*(c.to_pylist() for c in columns), strict=True)]


def locate(
    pipeline: Pipeline, examples: pa.Table, spellings: dict[str, Collection[str]]
) -> tuple[pa.Table, np.ndarray]:
    """Give each row with no span a row for every place where one of its lemma's spellings stands.

    Return the table, in the old order, and the old row of each new one.
    """
    unmarked = numbers(examples["start"].is_null().cast(pa.uint8())).astype(bool)
    if not unmarked.any():
        return examples, np.arange(len(examples))
    marked, wanted = np.flatnonzero(~unmarked), np.flatnonzero(unmarked)
    spans = [numbers(examples[name].take(arrow_numbers(marked))) for name in ("start", "end")]
    found = _find(pipeline, examples.take(arrow_numbers(wanted)), spellings)
    rows, starts, ends = np.concatenate([[marked, *spans], [wanted[found[:, 0]], found[:, 1], found[:, 2]]], axis=1)
    order = np.argsort(rows, kind="stable")
    located = examples.take(arrow_numbers(rows[order]))
    for name, values in (("start", starts), ("end", ends)):
        located = located.set_column(located.schema.get_field_index(name), name, arrow_numbers(values[order]))
    return located, rows[order]


def _find(pipeline: Pipeline, examples: pa.Table, spellings: dict[str, Collection[str]]) -> np.ndarray:
    lemmas: Sequence[str] = examples["lemma"].to_pylist()
    places: list[list[tuple[bool, int, int]]] = [[] for _ in lemmas]
    # A phrase hides the shorter forms that it begins with, so each length is looked for by itself.
    lengths = {lemma: len(re.findall(r"\w+|\S", lemma)) for lemma in set(lemmas)}
    for length in set(lengths.values()):
        sought = {lemma: spellings[lemma] for lemma in lengths if lengths[lemma] == length}
        forms = Forms(pipeline, (form for spelled in sought.values() for form in spelled))
        own = {(lemma, forms.number.get(form)) for lemma, spelled in sought.items() for form in spelled}
        for rows, passages in batches(pipeline, examples):
            occurrences, phrase = forms.find(passages)
            text = passages.text_of(pipeline.device, occurrences.first)
            base, capitals = passages.texts.offsets[text], passages.tokens.shape[occurrences.first] & CAPITALS != 0
            columns = (
                text + rows.start,
                phrase,
                capitals,
                passages.start[occurrences.first] - base,
                passages.end[occurrences.last] - base,
            )
            for row, number, *place in zip(*(column.tolist() for column in columns), strict=True):
                if (lemmas[row], number) in own:
                    places[row].append(tuple(place))
    found = []
    for row, (lemma, candidates) in enumerate(zip(lemmas, places, strict=True)):
        if not candidates:
            cause = f"{lemma!r} is not in the text; put <head> and </head> around it"
            raise InputError.at(examples["place"][row].as_py(), cause)
        # "US" does not mean the "us" beside it.
        in_capitals = [place for place in candidates if place[0] and lemma.isupper()]
        found += [(row, start, end) for _, start, end in in_capitals or candidates]
    return np.array(found, np.int64)

"""Tables of examples as tokens on a device, and finding the word in rows that name it without marking it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import arrow_numbers, numbers, spans_within
from wsdgpu.core.errors import InputError
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.text.tokenizer import TextBatch
from wsdgpu.text.words import Forms, letter_cases
from wsdgpu_kernels.text import matching
from wsdgpu_kernels.text.annotated import Occurrences

# A reader ends a batch with the row that fills it. That row is not worth a second round of launches.
BATCH_SLACK = 1.25
# Each place of a word in an unmarked row becomes an example with its own copy of the row's text.
MOST_PLACES_IN_ROW = 1000
MOST_COPIED_BYTES = 256_000_000

SpellingsByLemma = Mapping[str, Collection[str]]


class Chunk(NamedTuple):
    """Some rows of a table of examples, each with its one occurrence."""

    rows: slice
    text_batch: TextBatch
    occurrences: Occurrences


class _Place(NamedTuple):
    """Where a word stands in a row's text, in bytes."""

    start: int
    end: int
    letter_case: int


def batches(pipeline: Pipeline, table: pa.Table) -> Iterator[tuple[slice, TextBatch]]:
    """Tokenize the texts of documents or examples in batches that suit the device. Yield each with its rows."""
    sizes = numbers(pc.binary_length(table["text"]))
    # Rows that bring their own tokens never share a batch with rows that do not.
    changes = np.flatnonzero(np.diff(_is_null(table["tokens"]))) + 1
    for start, stop in pairwise([0, *changes.tolist(), len(table)]):
        for span in spans_within(sizes[start:stop], BATCH_SLACK * pipeline.device.batch_bytes):
            rows = slice(start + span.start, start + span.stop)
            yield rows, pipeline.read(table[rows])


def chunks(pipeline: Pipeline, examples: pa.Table) -> Iterator[Chunk]:
    """Tokenize examples whose spans are known. An occurrence is the tokens that its span touches.

    Raises InputError for a row whose span touches none.
    """
    device = pipeline.device
    starts = numbers(examples["start"])
    ends = numbers(examples["end"])
    for rows, text_batch in batches(pipeline, examples):
        text_start = text_batch.texts.offsets[:-1]
        start = (text_start + device.put(starts[rows])).astype(np.int32)
        end = (text_start + device.put(ends[rows])).astype(np.int32)
        first = device.xp.searchsorted(text_batch.end, start, side="right").astype(np.int64)
        last = device.xp.searchsorted(text_batch.start, end).astype(np.int64) - 1
        is_empty = device.get(last < first)
        if is_empty.any():
            raise _row_error(examples, rows.start + int(is_empty.argmax()), "there is no word at the marked place")
        yield Chunk(rows, text_batch, text_batch.occurrences(device, first, last))


def annotated(pipeline: Pipeline, examples: pa.Table, reach: int) -> Iterator[Chunk]:
    """Like `chunks`, with each occurrence parsed, and tagged as far as `reach` tokens to each side."""
    for chunk in chunks(pipeline, examples):
        pipeline.annotate(chunk.text_batch, chunk.occurrences, reach)
        yield chunk


def span_texts(examples: pa.Table) -> list[str]:
    """Return the marked text of each example."""
    texts = examples["text"].cast(pa.large_binary()).to_pylist()
    spans = zip(texts, examples["start"].to_pylist(), examples["end"].to_pylist(), strict=True)
    return [text[start:end].decode() for text, start, end in spans]


def locate(pipeline: Pipeline, examples: pa.Table, spellings: SpellingsByLemma) -> tuple[pa.Table, np.ndarray]:
    """Replace each row that has no span by a row for every place where one of its lemma's spellings stands.

    Return the new table, in the old order, and the old row of each new one. Raises InputError for a row that lacks its
    word, or that has it too often.
    """
    is_unmarked = _is_null(examples["start"])
    if not is_unmarked.any():
        return examples, np.arange(len(examples))
    marked = np.flatnonzero(~is_unmarked)
    unmarked = np.flatnonzero(is_unmarked)
    found_rows, found_starts, found_ends = _find(pipeline, examples.take(arrow_numbers(unmarked)), spellings).T
    rows = np.concatenate([marked, unmarked[found_rows]])
    order = np.argsort(rows, kind="stable")
    located = examples.take(arrow_numbers(rows[order]))
    for name, found in (("start", found_starts), ("end", found_ends)):
        values = np.concatenate([numbers(examples[name].take(arrow_numbers(marked))), found])
        located = located.set_column(located.schema.get_field_index(name), name, arrow_numbers(values[order]))
    return located, rows[order]


def _find(pipeline: Pipeline, examples: pa.Table, spellings: SpellingsByLemma) -> np.ndarray:
    """The row, start and end of each place where a row's lemma stands."""
    lemmas = examples["lemma"].to_pylist()
    # A phrase hides the shorter forms that it begins with, so each length is looked for by itself.
    by_length: dict[int, dict[str, Collection[str]]] = defaultdict(dict)
    for lemma in set(lemmas):
        by_length[len(re.findall(r"\w+|\S", lemma))][lemma] = spellings[lemma]
    places_of_row: list[list[_Place]] = [[] for _ in lemmas]
    for sought in by_length.values():
        for row, place in _places(pipeline, examples, lemmas, sought):
            places_of_row[row].append(place)

    sizes = pc.binary_length(examples["text"]).to_pylist()
    found = []
    for row, places in enumerate(places_of_row):
        lemma = lemmas[row]
        if lemma.isupper():
            # "US" does not mean the "us" beside it, nor "SD" the "SDS".
            places = [place for place in places if _is_abbreviation(place, lemma)] or places
        if not places:
            raise _row_error(examples, row, f"{lemma!r} is not in the text; put <head> and </head> around it")
        limit = max(1, min(MOST_PLACES_IN_ROW, MOST_COPIED_BYTES // sizes[row]))
        if len(places) > limit:
            cause = (
                f"{lemma!r} is in the text {len(places):,} times, and the limit for a text of this length is "
                f"{limit:,}; cut it into shorter rows, or put <head> and </head> around the one that you mean"
            )
            raise _row_error(examples, row, cause)
        found += [(row, place.start, place.end) for place in places]
    return np.array(found, np.int64)


def _is_abbreviation(place: _Place, lemma: str) -> bool:
    """Whether a place has a lemma in capitals, or its plural with a small s."""
    has_ending = place.end - place.start == len(lemma.encode()) + 1
    return place.letter_case == matching.PLURAL_OF_CAPITALS if has_ending else place.letter_case != matching.ORDINARY


def _places(
    pipeline: Pipeline, examples: pa.Table, lemmas: list[str], sought: SpellingsByLemma
) -> Iterator[tuple[int, _Place]]:
    """Each place where a spelling of a row's own lemma stands, with that row."""
    forms = Forms(pipeline, (form for spellings in sought.values() for form in spellings))
    own_forms = {(lemma, forms.number.get(form)) for lemma in sought for form in sought[lemma]}
    for rows, text_batch in batches(pipeline, examples):
        occurrences, phrase = forms.find(text_batch)
        text = text_batch.text_of(pipeline.device, occurrences.first)
        text_start = text_batch.texts.offsets[text]
        starts = (text_batch.start[occurrences.first] - text_start).tolist()
        ends = (text_batch.end[occurrences.last] - text_start).tolist()
        places = map(_Place, starts, ends, letter_cases(pipeline.device, text_batch, occurrences).tolist())
        for row, form, place in zip((rows.start + text).tolist(), phrase.tolist(), places, strict=True):
            if (lemmas[row], form) in own_forms:
                yield row, place


def _is_null(column: pa.ChunkedArray) -> np.ndarray:
    return numbers(column.is_null().cast(pa.uint8())).view(np.bool_)


def _row_error(examples: pa.Table, row: int, cause: str) -> InputError:
    return InputError.at(examples["place"][row].as_py(), cause)

"""Letting a document's own definition of an abbreviation decide its sense, from there to the document's end."""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import arrow_numbers, flat, numbers, offsets_of, strings
from wsdgpu.core.choosing_device import open_device
from wsdgpu.core.device import Array
from wsdgpu.core.schemas import DOCUMENTS, RANKED_SENSES, SUPERSENSE_PROBABILITY, WORDNET_COLUMNS
from wsdgpu.formats.documents.batches import is_documents
from wsdgpu.formats.writers.codes import coded
from wsdgpu.labeling.record_maker import Names
from wsdgpu.text.abbreviations import Defined, find_definitions, sense_name, singular, spelling_key
from wsdgpu.text.tokenizer import TextBatch, Texts, Tokenizer
from wsdgpu_kernels.text.annotated import Occurrences

SOURCE = "defined"
# A column for the pieces of a long document: what its earlier pieces define.
EARLIER = pa.field("earlier definitions", pa.map_(pa.string(), pa.string()))


class OwnDefinitions:
    """Corrects records by what their documents define. Several threads may share one."""

    def __init__(self, tokenizer: Tokenizer, names: Names) -> None:
        self._tokenizer = tokenizer
        self._senses = names.senses["sense"]
        self._first_sense = offsets_of(names.sense_counts)
        self._senses_by_key = cache(self._read_senses)

    def apply(
        self, records: pa.Table, text_batch: TextBatch, occurrences: Occurrences, word: Array, pieces: pa.Table
    ) -> pa.Table:
        """Give the defined sense to each record whose abbreviation has been defined. Each record is one occurrence."""
        device = self._tokenizer.device
        starts = text_batch.start[occurrences.first]
        found = find_definitions(self._tokenizer, text_batch.texts, starts) if len(records) else []
        if not found and EARLIER.name not in pieces.column_names:
            return records
        offsets = device.get(text_batch.texts.offsets)
        definitions = sorted([*_earlier(pieces, offsets), *_owned(found, pieces, offsets)], key=_place)
        rows, chosen = _governed(records["text"], device.get(starts), definitions, offsets)
        word = device.get(word)
        is_known = word[rows] >= 0
        rows = rows[is_known]
        if not len(rows):
            return records
        # Many occurrences share a definition, so each is named once.
        used, first_row, codes = np.unique(chosen[is_known], return_index=True, return_inverse=True)
        pairs = zip(used.tolist(), word[rows[first_row]].tolist(), strict=True)
        senses = strings(self._sense(definitions[number], its_word) for number, its_word in pairs)
        return _with_answers(records, rows, senses.cast(pa.string()), codes)

    def _sense(self, definition: Defined, word: int) -> str:
        """The model's own name for a long form if it has one, and otherwise the long form."""
        known = self._senses_by_key(word).get(spelling_key(definition.long_form))
        return known or sense_name(definition.word, definition.long_form)

    def _read_senses(self, word: int) -> dict[str, str]:
        senses = self._senses[self._first_sense[word] : self._first_sense[word + 1]].to_pylist()
        return {spelling_key(sense): sense for sense in reversed(senses)}


def _place(definition: Defined) -> int:
    return definition.short_start


def _earlier(pieces: pa.Table, offsets: np.ndarray) -> Iterator[Defined]:
    """What earlier pieces define, as if it stood at the start of each piece."""
    if EARLIER.name in pieces.column_names:
        for text, pairs in enumerate(pieces[EARLIER.name].to_pylist()):
            start = int(offsets[text])
            for word, long_form in pairs or ():
                yield Defined(text, word, long_form, start, start, start, start)


def _owned(definitions: list[Defined], pieces: pa.Table, offsets: np.ndarray) -> list[Defined]:
    """A definition in a piece's margin may be cut short."""
    if "own_start" not in pieces.column_names:
        return definitions
    own_start = (offsets[:-1] + numbers(pieces["own_start"])).tolist()
    own_end = (offsets[:-1] + numbers(pieces["own_end"])).tolist()
    return [one for one in definitions if own_start[one.text] <= one.short_start < own_end[one.text]]


def _governed(
    forms: pa.ChunkedArray, starts: np.ndarray, definitions: list[Defined], offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The occurrences that follow a definition of their form in the same text, and the latest one for each."""
    if not definitions:
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    number_of: dict[str, int] = {}
    defined_word = np.array([number_of.setdefault(singular(one.word), len(number_of)) for one in definitions])
    # "As" is no plural of "A", but `singular` says which endings count.
    number_of |= {f"{word}s": number for word, number in number_of.items() if singular(f"{word}s") == word}
    place_in_known = pc.index_in(forms, strings(number_of).cast(pa.string()))
    rows = numbers(pc.indices_nonzero(place_in_known.is_valid())).astype(np.int64)
    word = np.array(list(number_of.values()))[numbers(place_in_known.drop_null())] if len(rows) else rows

    # Ordered by word and then by place, the definition that holds is the last before an occurrence.
    keys = defined_word * offsets[-1] + np.array([one.short_start for one in definitions])
    order = np.argsort(keys, kind="stable")
    before = np.searchsorted(keys[order], word * offsets[-1] + starts[rows], side="right") - 1
    latest = order[before]
    text_stop = offsets[np.array([one.text for one in definitions]) + 1]
    holds = (before >= 0) & (defined_word[latest] == word) & (starts[rows] < text_stop[latest])
    return rows[holds], latest[holds]


def _with_answers(records: pa.Table, rows: np.ndarray, senses: pa.Array, codes: np.ndarray) -> pa.Table:
    """Give some rows the senses `senses[codes]`, as certain and with nothing from WordNet."""
    certain = arrow_numbers(np.ones(len(senses), np.float32))
    ranked = pa.StructArray.from_arrays([senses, certain], fields=list(RANKED_SENSES.type.value_type))
    answers = {
        "sense": senses,
        "probability": certain,
        "familiarity": certain,
        "source": pa.repeat(SOURCE, len(senses)),
        RANKED_SENSES.name: pa.ListArray.from_arrays(arrow_numbers(np.arange(len(senses) + 1, dtype=np.int32)), ranked),
        SUPERSENSE_PROBABILITY.name: pa.nulls(len(senses), pa.float32()),
        **dict.fromkeys(WORDNET_COLUMNS, pa.nulls(len(senses), pa.string())),
    }
    for place, name in enumerate(records.column_names):
        if name in answers:
            records = records.set_column(place, name, _replaced(flat(records[name]), rows, answers[name], codes))
    return records


def _replaced(column: pa.Array, rows: np.ndarray, values: pa.Array, codes: np.ndarray) -> pa.Array:
    """A column with `values[codes]` in some rows. A coded one stays coded."""
    is_coded = pa.types.is_dictionary(column.type)
    old_values = column.dictionary if is_coded else column
    places = numbers(column.indices).copy() if is_coded else np.arange(len(column))
    places[rows] = len(old_values) + codes
    joined = pa.concat_arrays([old_values, values.cast(old_values.type)])
    return coded(joined, places) if is_coded else joined.take(arrow_numbers(places))


def with_earlier_definitions(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Tell each piece of a long document what its earlier pieces define, so that threads can label them in any order.

    The column EARLIER is added, before the carried ones, to the batches that have such a piece.
    """
    defined: dict[str, tuple[str, str]] = {}
    for batch in batches:
        if not is_documents(batch):
            yield batch
            continue
        follows = numbers(batch["own_start"]) > 0
        goes_on = numbers(batch["own_end"]) < numbers(pc.binary_length(batch["text"]))
        earlier: list[list[tuple[str, str]] | None] = [None] * (len(batch) if follows.any() else 0)
        for row in np.flatnonzero(follows | goes_on).tolist():
            if follows[row]:
                earlier[row] = list(defined.values())
            else:
                defined.clear()
            if goes_on[row]:
                texts = Texts.from_arrow(_host_tokenizer().device, batch["text"][row : row + 1])
                for one in _owned(find_definitions(_host_tokenizer(), texts), batch[row : row + 1], texts.offsets):
                    defined[singular(one.word)] = one.word, one.long_form
        yield batch.add_column(len(DOCUMENTS), EARLIER, pa.array(earlier, EARLIER.type)) if any(earlier) else batch


@cache
def _host_tokenizer() -> Tokenizer:
    """The threads that read have no GPU."""
    return Tokenizer(open_device("cpu"))

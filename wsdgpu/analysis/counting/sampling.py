"""Drawing a few sure and a few doubtful records of each sense, and finding their sentences."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.analysis.counting.grouping import joined_key
from wsdgpu.analysis.counting.inputs import Records
from wsdgpu.analysis.counting.tally import SURE_FROM, WORD, at_level, level_columns, probabilities
from wsdgpu.analysis.pages.quotes import Quote, quote
from wsdgpu.core.arrays import arrow_numbers, flat, numbers
from wsdgpu.core.errors import WsdError
from wsdgpu.formats.record_files import RecordReader

log = logging.getLogger(__name__)

SHOWN = 3  # of each sense's sure records, and as many of its doubtful ones
DRAWN = 4 * SHOWN  # on average. A draw is by chance, and some records turn out to repeat a sentence.
PLACE_COLUMNS = ("doc", "start", "end", "text", "sentence", "start_in_sentence")
SEED = 0


class Sample(NamedTuple):
    """One record in its context."""

    quote: Quote
    probability: float | None
    doc: str

    @property
    def is_doubtful(self) -> bool:
        """A record with no probability counts as sure."""
        return self.probability is not None and self.probability < SURE_FROM


def draw(records: Records, senses: pa.Table, level: str, *, needs_sentences: bool) -> pa.Table:
    """Draw records at random for some `senses`, which have WORD, `sense`, `count` and `doubtful`.

    Return them in random order, with `row` as their place in `senses`, `probability`, and PLACE_COLUMNS. With
    `needs_sentences`, only records that have one are drawn.
    """
    doubtful = numbers(senses["doubtful"])
    chance = DRAWN / np.maximum([numbers(senses["count"]) - doubtful, doubtful], 1)  # [is doubtful, row]
    keys = joined_key(senses[name] for name in (*WORD, "sense"))
    # Comparing whole keys is slow, so most records are first ruled out by the code of their sense alone.
    names = flat(senses["sense"]).cast(pa.large_string()).dictionary_encode()
    chance_by_name = np.zeros((2, len(names.dictionary) + 1))
    for by_name, by_row in zip(chance_by_name, chance, strict=True):
        np.maximum.at(by_name, numbers(names.indices), by_row)

    random = np.random.default_rng(SEED)
    parts = []
    for batch in records.batches(RecordReader(["lemma", "sense"], [*level_columns(level), *PLACE_COLUMNS])):
        columns = at_level(batch, level)
        if needs_sentences and "sentence" not in columns:
            continue
        is_doubtful = (probabilities(columns) < SURE_FROM).astype(np.intp)
        lot = random.random(len(batch))
        name = pc.index_in(columns["sense"].dictionary, names.dictionary).take(columns["sense"].indices)
        likely = np.flatnonzero(lot < chance_by_name[is_doubtful, numbers(name.fill_null(-1))])
        key = joined_key(columns[name].take(likely) for name in (*WORD, "sense"))
        row = numbers(pc.index_in(key, keys).fill_null(-1))
        is_drawn = (row >= 0) & (lot[likely] < chance[is_doubtful[likely], row])
        drawn = likely[is_drawn]
        part = {"row": arrow_numbers(row[is_drawn]), "lot": arrow_numbers(lot[drawn])}
        for name in {"probability", *PLACE_COLUMNS} & set(columns):
            values = columns[name].take(drawn)
            part[name] = values.dictionary_decode() if pa.types.is_dictionary(values.type) else values
        parts.append(pa.table(part))
    return pa.concat_tables(parts, promote_options="default").sort_by("lot") if parts else pa.table({})


def samples_by_sense(drawn: pa.Table, senses: int, texts: Iterable[tuple[str, str]] | None) -> list[list[Sample]]:
    """Return up to SHOWN sure and SHOWN doubtful samples for each of the `senses` drawn from, the surest first.

    `texts` gives the name and text of each document. Without it, the records' own sentences are quoted. Raises WsdError
    if the texts fit none of the records.
    """
    quotes = dict(_from_sentences(drawn) if texts is None else _from_corpus(drawn, texts))
    samples: list[list[Sample]] = [[] for _ in range(senses)]
    for at, (row, probability, doc) in enumerate(_rows(drawn, "row", "probability", "doc")):
        if at in quotes:
            sample = Sample(quotes[at], probability, doc or "")
            of_its_kind = [other.quote for other in samples[row] if other.is_doubtful == sample.is_doubtful]
            if len(of_its_kind) < SHOWN and sample.quote not in of_its_kind:
                samples[row].append(sample)
    return [sorted(own, key=lambda sample: -(sample.probability or 0)) for own in samples]


def _rows(table: pa.Table, *names: str) -> Iterator[tuple[Any, ...]]:
    for batch in table.to_batches(10_000):
        columns = [batch[name].to_pylist() if name in table.column_names else [None] * len(batch) for name in names]
        yield from zip(*columns, strict=True)


def _from_sentences(drawn: pa.Table) -> Iterator[tuple[int, Quote]]:
    for at, (sentence, word, stated_start) in enumerate(_rows(drawn, "sentence", "text", "start_in_sentence")):
        if not sentence or not word:
            continue
        span = _span_in_sentence(sentence, word, stated_start)
        if span:
            yield at, quote(sentence, *span)


def _span_in_sentence(sentence: str, word: str, stated_start: float | None) -> tuple[int, int] | None:
    """None if the record does not say where its word is, and the sentence has that word more than once."""
    word = word if word in sentence else " ".join(word.split())  # A sentence is unwrapped, and its word may not be.
    if stated_start is not None and sentence.startswith(word, int(min(len(sentence), stated_start))):
        return int(stated_start), int(stated_start) + len(word)
    if sentence.count(word) == 1:
        starts = [sentence.index(word)]
    else:
        starts = [match.start() for match in re.finditer(rf"(?<!\w){re.escape(word)}(?!\w)", sentence)]
    return (starts[0], starts[0] + len(word)) if len(starts) == 1 else None


def _from_corpus(drawn: pa.Table, texts: Iterable[tuple[str, str]]) -> Iterator[tuple[int, Quote]]:
    """Documents are matched by the last part of their names, as the corpus may be named from another folder now."""
    wanted = defaultdict(list)
    for at, (doc, start, end, word) in enumerate(_rows(drawn, "doc", "start", "end", "text")):
        if doc and word and start is not None and end is not None and start <= end < 2**53:
            wanted[_last_part(doc)].append((at, doc, int(start), int(end), word))
    found = set()
    exact = set()
    for name, text in texts:
        for at, doc, start, end, word in wanted.get(_last_part(name), ()):
            if at not in exact and text[start:end].split() == word.split():
                found.add(at)
                if doc == name:
                    exact.add(at)
                yield at, quote(text, start, end)
    if len(drawn) and not found:
        raise WsdError("the corpus has none of the records' words at their places. Give it just as `label` got it")
    if len(found) < len(drawn):
        log.warning("The corpus lacks %d of the %d records that were drawn", len(drawn) - len(found), len(drawn))


def _last_part(name: str) -> str:
    return name.replace("\\", "/").rpartition("/")[2]

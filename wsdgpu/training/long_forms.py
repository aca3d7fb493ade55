"""Examples of abbreviations that raw text gives for free.

Where a document defines an abbreviation, its later uses there have that sense. And wherever a long form stands, the
abbreviation could stand in its place. Definitions are cut out of both, so that no feature sees them.
"""

import logging
import zlib
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import strings
from wsdgpu.core.errors import InputError
from wsdgpu.core.terminal import some_of
from wsdgpu.formats.examples import Example, examples_table
from wsdgpu.formats.streams.losses import Place
from wsdgpu.formats.streams.sources import find_sources
from wsdgpu.formats.tables.files import read_rows
from wsdgpu.formats.tables.header import MissingColumnError
from wsdgpu.formats.tables.rows import Row, Wanted, each_row, rows_of_arrow
from wsdgpu.formats.tables.senses import Definition
from wsdgpu.formats.writers.abbreviations import LONG_FORM
from wsdgpu.text.abbreviations import Defined, context_around, find_definitions, singular, spelling_key
from wsdgpu.text.examples import batches
from wsdgpu.text.excerpts import owned
from wsdgpu.text.lexicon import lexicon_forms
from wsdgpu.text.pipeline import ENGLISH, UNIVERSAL, Pipeline
from wsdgpu.text.tokenizer import TextBatch, Texts, Tokenizer
from wsdgpu.text.words import Forms, Word
from wsdgpu.training.pools import CorpusMap

log = logging.getLogger(__name__)

MOST_PER_DOCUMENT = 30  # of one sense, by its abbreviation and again by its long form
MOST_PER_SENSE = 300
FINGERPRINT_CHARACTERS = 40


class LongForm(NamedTuple):
    """One way to write out one sense of an abbreviation."""

    word: str  # in the singular
    sense: str
    text: str


class _Found(NamedTuple):
    """A free example."""

    priority: int  # a hash of its context; the lowest are kept
    word: str
    sense: str
    before: str
    after: str


def listed_long_forms(inputs: Iterable[Any], word: str, sense: str, encoding: str | None) -> list[LongForm]:
    """Return the long forms in those labeled paths and frames that are tables such as `abbreviations` writes.

    `word` and `sense` name two of their columns.
    """
    names = [word, sense, LONG_FORM]
    rows: list[Row] = []
    for one in inputs:
        if isinstance(one, pa.Table):
            with suppress(MissingColumnError):
                rows += each_row([rows_of_arrow(one, Wanted(names), "table")])
            continue
        for source in find_sources(one):
            with suppress(InputError):  # It is no such table. Reading it as labeled data has reported all else.
                rows += read_rows(source.location, names, encoding=encoding)
    found = (LongForm(singular(cells[word].strip()), cells[sense].strip(), cells[LONG_FORM]) for _, cells in rows)
    return [one for one in dict.fromkeys(found) if all(one)]


def defined_long_forms(tokenizer: Tokenizer, definitions: Sequence[Definition]) -> list[LongForm]:
    """Return the names and definitions in a table of senses that spell out their word, if that is an abbreviation."""
    candidates = []
    for definition in definitions:
        if sum(map(str.isupper, definition.word)) >= 2:
            for text in (definition.sense.replace("_", " "), definition.text):
                candidates.append(LongForm(definition.word, definition.sense, " ".join(text.split())))
    if not candidates:
        return []
    texts = Texts.from_arrow(tokenizer.device, strings(f"{one.text} ({one.word})" for one in candidates))
    # A word may come before the letters that fit, as in "the random forest", but not half a sentence.
    fitting = [
        one for one in find_definitions(tokenizer, texts) if len(candidates[one.text].text) < 2 * len(one.long_form)
    ]
    return list(dict.fromkeys(candidates[one.text] for one in fitting))


def without_common_words(examples: pa.Table, long_forms: list[LongForm]) -> tuple[pa.Table, list[LongForm]]:
    """Leave out abbreviations such as "T" or "As", which a model would find in every "t" and "as"."""
    words = sorted({one.word for one in long_forms})
    is_english = pc.is_in(strings(word.lower() for word in words), lexicon_forms()).to_pylist() if words else []
    common = {word for word, is_known in zip(words, is_english, strict=True) if is_known and not word.isupper()}
    common |= {word for word in words if len(word) == 1}
    if not common or len(common) == len(words):
        return examples, long_forms
    log.info("Left out, since they look like single letters or ordinary words: %s", some_of(sorted(common)))
    is_common = pc.is_in(examples["lemma"], strings(common).cast(pa.string()))
    return examples.filter(pc.invert(is_common)), [one for one in long_forms if one.word not in common]


def as_definitions(long_forms: Sequence[LongForm], others: Sequence[Definition]) -> list[Definition]:
    """Return the long forms of each word that has several senses as definitions, unless it is among the `others`.

    With a few examples of a sense, often from one document, the words of its long form say much about it.
    """
    defined = {definition.word.upper() for definition in others}
    texts: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    spelling: dict[str, str] = {}
    for one in long_forms:
        texts[one.word.upper()][one.sense].append(one.text)
        spelling.setdefault(one.word.upper(), one.word)
    definitions = []
    for word, senses in texts.items():
        if len(senses) > 1 and word not in defined:
            for sense, own in senses.items():
                definitions.append(Definition(spelling[word], None, sense, own[0], Place("long forms", 1)))
    return definitions


def with_one_sense_per_document(words: list[Word], long_forms: Sequence[LongForm]) -> list[Word]:
    """Mark the words that documents define as abbreviations, which they then use in that one sense."""
    listed = {one.word.upper() for one in long_forms}
    return [replace(word, has_one_sense_per_document=True) if word.lemma.upper() in listed else word for word in words]


class FreeExamples:
    """Finds the examples of some long forms' senses in raw text. Several threads may share one."""

    def __init__(self, pipeline: Pipeline, long_forms: Sequence[LongForm]) -> None:
        self._pipeline = pipeline
        self._sense_of = {(one.word, spelling_key(one.text)): one.sense for one in long_forms}
        self._words = {one.word for one in long_forms}
        spelled = [(spelling, one) for one in long_forms for spelling in _spellings(one.text, pipeline)]
        self._long = Forms(pipeline, (spelling for spelling, _ in spelled))
        self._short = Forms(pipeline, (word + ending for word in self._words for ending in ("", "s")))
        self._senses_of_form: dict[int | None, dict[str, str]] = defaultdict(dict)
        for spelling, one in spelled:
            self._senses_of_form[self._long.number.get(spelling)].setdefault(one.word, one.sense)

    def find(self, documents: pa.Table) -> list[_Found]:
        """Return the free examples in a table of DOCUMENTS."""
        found: list[_Found] = []
        for rows, text_batch in batches(self._pipeline, documents):
            found += self._in_batch(text_batch, documents[rows])
        return found

    def fingerprints(self, texts: pa.Table) -> set[int]:
        """Return the priorities that the contexts in some DOCUMENTS or EXAMPLES would have as free examples."""
        priorities = set()
        for _, text_batch in batches(self._pipeline, texts):
            data = self._pipeline.device.get(text_batch.texts.data).tobytes()
            offsets = text_batch.texts.offsets.tolist()
            for forms in (self._short, self._long):
                for text, _, start, end in self._places(forms, text_batch, None):
                    priorities.add(_priority(*context_around(data, start, end, offsets[text : text + 2], [])))
        return priorities

    def _in_batch(self, text_batch: TextBatch, documents: pa.Table) -> Iterator[_Found]:
        data = self._pipeline.device.get(text_batch.texts.data).tobytes()
        offsets = text_batch.texts.offsets.tolist()
        definitions: dict[tuple[int, str], list[Defined]] = defaultdict(list)
        for one in find_definitions(self._pipeline.tokenizer, text_batch.texts):
            if singular(one.word) in self._words:
                definitions[one.text, singular(one.word)].append(one)

        for uses in (self._later_uses, self._written_out):
            counts: Counter[tuple[int, str, str]] = Counter()
            for text, word, sense, start, end in uses(text_batch, documents, data, definitions):
                counts[text, word, sense] += 1
                if counts[text, word, sense] <= MOST_PER_DOCUMENT:
                    hidden = definitions.get((text, word), [])
                    before, after = context_around(data, start, end, offsets[text : text + 2], hidden)
                    yield _Found(_priority(before, after), word, sense, before, after)

    def _later_uses(
        self, text_batch: TextBatch, documents: pa.Table, data: bytes, definitions: dict
    ) -> Iterator[tuple]:
        """The text, word, sense and span of each abbreviation in or after its definition."""
        for text, _, start, end in self._places(self._short, text_batch, documents) if definitions else ():
            word = singular(data[start:end].decode())
            latest = _latest(definitions.get((text, word), []), end)
            sense = self._sense_of.get((word, spelling_key(latest.long_form))) if latest else None
            if latest and sense:
                span = (start, end) if start >= latest.end else (latest.start, latest.end)
                yield text, word, sense, *span

    def _written_out(self, text_batch: TextBatch, documents: pa.Table, _: bytes, definitions: dict) -> Iterator[tuple]:
        """The same of each long form that is no part of its definition."""
        for text, form, start, end in self._places(self._long, text_batch, documents):
            for word, sense in self._senses_of_form[form].items():
                latest = _latest(definitions.get((text, word), []), end)
                if not latest or latest.end <= start:
                    yield text, word, sense, start, end

    def _places(self, forms: Forms, text_batch: TextBatch, documents: pa.Table | None) -> Iterator[tuple]:
        """The text, number and span of each form. Given `documents`, those in their margins are left out."""
        device = self._pipeline.device
        found = forms.find(text_batch)
        if documents is not None:
            found = found.take(owned(device, text_batch, found.occurrences, documents))
        first = found.occurrences.first
        spans = text_batch.start[first].tolist(), text_batch.end[found.occurrences.last].tolist()
        return zip(text_batch.text_of(device, first).tolist(), found.phrase.tolist(), *spans, strict=True)


def _latest(definitions: list[Defined], end: int) -> Defined | None:
    """The last of some definitions that starts before a byte."""
    count = bisect_left(definitions, end, key=lambda definition: definition.start)
    return definitions[count - 1] if count else None


def _spellings(long_form: str, pipeline: Pipeline) -> set[str]:
    """A long form with its hyphens, without them and with one between its first words; and their plurals."""
    spaced = " ".join(long_form.replace("-", " ").split())
    spellings = {long_form, spaced, spaced.replace(" ", "-", 1)}
    if pipeline.name == ENGLISH:
        spellings |= {one[:-1] if one.endswith("s") and " " in one else f"{one}s" for one in spellings}
    return spellings


def _priority(before: str, after: str) -> int:
    """A hash of the nearest words in a context, which the edges of its sentence may bound."""
    left = " ".join(before[-4 * FINGERPRINT_CHARACTERS :].split())[-FINGERPRINT_CHARACTERS:].rpartition(". ")[2]
    right = " ".join(after[: 4 * FINGERPRINT_CHARACTERS].split())[:FINGERPRINT_CHARACTERS].partition(".")[0]
    return zlib.crc32(f"{left}|{right}".encode())


def with_free_examples(
    pipeline: Pipeline,
    examples: pa.Table,
    definitions: Sequence[Definition],
    long_forms: Sequence[LongForm],
    map_corpus: CorpusMap,
    excluded: Iterable[pa.Table],
) -> pa.Table:
    """Add to some EXAMPLES those that a corpus gives for some long forms. A word with one sense needs none."""
    if not long_forms or pipeline.name == UNIVERSAL:
        return examples
    senses: dict[str, set[str]] = defaultdict(set)
    for lemma, own in zip(examples["lemma"].to_pylist(), examples["senses"].to_pylist(), strict=True):
        senses[singular(lemma or "").upper()].update(own)
    for definition in definitions:
        senses[definition.word.upper()].add(definition.sense)
    long_forms = [one for one in long_forms if len(senses[one.word.upper()]) > 1]
    if not long_forms:
        return examples
    return pa.concat_tables([examples, _free_examples(pipeline, examples, long_forms, map_corpus, excluded)])


def _free_examples(
    pipeline: Pipeline,
    labeled: pa.Table,
    long_forms: Sequence[LongForm],
    map_corpus: CorpusMap,
    excluded: Iterable[pa.Table],
) -> pa.Table:
    """Up to MOST_PER_SENSE free EXAMPLES of each sense, in no context that is `labeled` or `excluded`."""
    finder = FreeExamples(pipeline, long_forms)
    taken = set().union(*map(finder.fingerprints, excluded))
    for row in labeled.filter(labeled["start"].is_valid()).select(["text", "start", "end"]).to_pylist():
        data = row["text"].encode()
        taken.add(_priority(data[: row["start"]].decode(), data[row["end"] :].decode()))
    kept: dict[tuple[str, str], dict[int, _Found]] = defaultdict(dict)
    for found in map_corpus(finder.find):
        for one in found:
            own = kept[one.word, one.sense]
            if one.priority not in taken:
                own.setdefault(one.priority, one)
            if len(own) > MOST_PER_SENSE:
                del own[max(own)]
    examples = []
    for number, one in enumerate(sorted(one for own in kept.values() for one in own.values()), 1):
        span = len(one.before), len(one.before) + len(one.word)
        text = one.before + one.word + one.after
        examples.append(
            Example(
                None,
                one.word,
                None,
                f"raw:{number}",
                text,
                span,
                [one.sense],
                Place("examples from the raw text", number, "row"),
            )
        )
    log.info("The raw text gave %s examples of abbreviations", f"{len(examples):,}")
    return examples_table(examples)

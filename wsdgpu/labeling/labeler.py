"""Applying a model to a batch of documents or examples."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.arrays import arrow_numbers, numbers, offsets_of, strings
from wsdgpu.device import Array, Device
from wsdgpu.errors import WsdError
from wsdgpu.examples import batches, chunks, locate
from wsdgpu.features import sparse
from wsdgpu.inventory import plain, spellings_of
from wsdgpu.labeling.lesk_answers import LeskAnswers
from wsdgpu.labeling.predictors import make_predictor
from wsdgpu.model import Model
from wsdgpu.schemas import RANKED_SENSES, RECORDS, SENTENCE
from wsdgpu.text.excerpts import owned, text_between
from wsdgpu.text.pipeline import Pipeline, surroundings
from wsdgpu.text.tokenizer import Passages, Texts, characters_before
from wsdgpu.words import NO_WORD, POS_OF_USE, Matcher
from wsdgpu_kernels.annotated import Occurrences
from wsdgpu_kernels.tokens import IDEOGRAPH, KIND


@dataclass(frozen=True)
class LabelOptions:
    top: int = 0  # how many senses to rank in each record
    sentence: bool = False  # whether records hold their sentence
    min_probability: float = 0.0  # less likely answers are left out
    lesk: bool = False  # whether the Lesk annotator answers instances whose word has no expert
    wordnet: str | None = None  # its folder and its dictionary
    dictionary: str | None = None

    def __post_init__(self) -> None:
        if self.top < 0 or not 0 <= self.min_probability <= 1:
            raise WsdError("the number of ranked senses cannot be negative, and a probability is between 0 and 1")
        if (self.wordnet or self.dictionary) and not self.lesk:
            raise WsdError("WordNet and a dictionary serve only the Lesk annotator; add --lesk")


class Labeled(NamedTuple):
    records: pa.Table
    rows: np.ndarray  # the input row of each record
    words: int


def _take(values: pa.Array | pa.ChunkedArray, places: np.ndarray) -> pa.Array:
    return values.take(arrow_numbers(places))


class Labeler:
    """Several threads may share one."""

    def __init__(self, model: Model, device: Device, options: LabelOptions = LabelOptions()) -> None:
        self.model, self.device, self.options = model, device, options
        self.pipeline = Pipeline(model.pipeline, device)
        self.matcher = Matcher(self.pipeline, model.words)
        self.predictor = make_predictor(model, device)
        self._lesk = LeskAnswers(self.pipeline, options.wordnet, options.dictionary) if options.lesk else None
        # Each list ends with the value that NO_WORD picks.
        self._lemmas = _with_null(word.lemma for word in model.words)
        self._senses = _with_null(sense for word in model.words for sense in word.senses)
        self._first_sense, self._sense_counts = offsets_of(model.sense_counts), np.append(model.sense_counts, 0)
        self._only_pos = np.array(
            [POS_OF_USE.index(word.pos) if len(word.pos) == 1 else 0 for word in model.words] + [0]
        )
        self._pos_names = pa.concat_arrays([pa.nulls(1, pa.string()), strings(POS_OF_USE[1:]).cast(pa.string())])
        self._sources = strings(["expert", "fallback"]).cast(pa.string())

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([*RECORDS, *[RANKED_SENSES] * (self.options.top > 0), *[SENTENCE] * self.options.sentence])

    def with_options(self, options: LabelOptions) -> "Labeler":
        """Another labeler, which shares this one's arrays."""
        other = copy(self)
        other.options = options
        return other

    def label_documents(self, documents: pa.Table) -> Labeled:
        """Find and label every occurrence of the model's words in a table of DOCUMENTS."""
        parts = batches(self.pipeline, documents)
        return self._joined([self._label_pieces(passages, documents[rows], rows.start) for rows, passages in parts])

    def label_texts(self, texts: Texts, names: pa.Array) -> Labeled:
        """The same for one batch of whole, plain documents that are on the device already."""
        sizes = np.diff(self.device.get(texts.offsets))
        zeros = arrow_numbers(0 * sizes)
        pieces = pa.table({"doc": names, "offset": zeros, "own_start": zeros, "own_end": arrow_numbers(sizes)})
        return self._joined([self._label_pieces(self.pipeline.tokenizer.tokenize(texts), pieces, 0)])

    def _label_pieces(self, passages: Passages, pieces: pa.Table, first_row: int) -> Labeled:
        found = self.matcher.forms.find(passages)
        found = found.take(owned(self.device, passages, found.occurrences, pieces))
        self.pipeline.tag(passages, *surroundings(self.device, found.occurrences, sparse.REACH))
        word = self.matcher.resolve(passages, found)
        occurrences = found.take(word != NO_WORD).occurrences
        self.pipeline.parse(passages, occurrences)
        records, text = self._records(
            passages, occurrences, word[word != NO_WORD], pieces["doc"], numbers(pieces["offset"])
        )
        edges = (self.device.put(numbers(pieces[name])) for name in ("own_start", "own_end"))
        return Labeled(records, first_row + text, self._count_words(passages, *edges))

    def label_examples(self, examples: pa.Table) -> Labeled:
        """Label the words that a table of EXAMPLES marks or names."""
        unmarked = examples.filter(examples["start"].is_null())["lemma"].unique().to_pylist()
        examples, source_row = locate(self.pipeline, examples, {lemma: self._spellings(lemma) for lemma in unmarked})
        parts = []
        for rows, passages, occurrences in chunks(self.pipeline, examples):
            table, offsets = examples[rows], passages.texts.offsets
            self.pipeline.annotate(passages, occurrences, sparse.REACH)
            word = self.device.put(self._named_words(table, passages, occurrences), np.int64)
            records, text = self._records(passages, occurrences, word, table["id"], np.zeros(len(table), np.int64))
            lemmas = pc.coalesce(records["lemma"], _take(table["lemma"], text))
            records = records.set_column(self.schema.get_field_index("lemma"), "lemma", lemmas)
            if self._lesk:
                records = self._lesk.fill(records, table, passages, occurrences, self.options.top)
            words = self._count_words(passages, 0 * offsets[1:], offsets[1:] - offsets[:-1])
            parts.append(Labeled(records, source_row[rows][text], words))
        return self._joined(parts)

    def _joined(self, parts: list[Labeled]) -> Labeled:
        if not parts:
            return Labeled(self.schema.empty_table(), np.zeros(0, np.int64), 0)
        tables, rows, words = zip(*parts, strict=True)
        records, row = pa.concat_tables(tables), np.concatenate(rows)
        if self.options.min_probability and len(records):
            sure = np.flatnonzero(numbers(records["probability"]) >= self.options.min_probability)
            records, row = records.take(arrow_numbers(sure)), row[sure]
        return Labeled(records, row, sum(words))

    def _count_words(self, passages: Passages, start: Array, end: Array) -> int:
        xp, base = self.device.xp, passages.texts.offsets[:-1]
        words = passages.start[passages.tokens.shape & KIND <= IDEOGRAPH]
        return int(
            (
                xp.searchsorted(words, (base + end).astype(np.int32))
                - xp.searchsorted(words, (base + start).astype(np.int32))
            ).sum()
        )

    @cached_property
    def _by_spelling(self) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        by_lemma: dict[str, list[int]] = {}
        by_form: dict[str, list[int]] = {}
        for number, word in enumerate(self.model.words):
            by_lemma.setdefault(plain(word.lemma), []).append(number)
            for form in word.forms:
                by_form.setdefault(form, []).append(number)
        return by_lemma, by_form

    def _spellings(self, lemma: str) -> set[str]:
        known = self._by_spelling[0].get(plain(lemma), [])
        return {form for number in known for form in self.model.words[number].forms} | spellings_of(
            lemma, self.pipeline
        )

    def _named_words(self, examples: pa.Table, passages: Passages, occurrences: Occurrences) -> list[int]:
        """The word that each row names. Of several with one spelling, the item, the capitals and the tag decide."""
        (by_lemma, by_form), words = self._by_spelling, self.model.words
        forms = text_between(self.device, passages, occurrences.first, occurrences.last).to_pylist()
        uses = self.matcher.uses(passages, occurrences).tolist()
        named = []
        for item, lemma, pos, form, use in zip(
            *(examples[c].to_pylist() for c in ("item", "lemma", "pos")), forms, uses, strict=True
        ):
            known = by_lemma.get(plain(lemma), []) if lemma else by_form.get(plain(form), [])
            ranked = [
                (
                    word.name == item,
                    word.capitals == form.isupper(),
                    (pos or POS_OF_USE[use]) in word.pos,
                    -len(word.pos),
                    -number,
                )
                for number in known
                if (word := words[number]) and (not pos or not word.name.endswith(f".{word.pos}") or pos == word.pos)
            ]
            named.append(-max(ranked)[-1] if ranked else NO_WORD)
        return named

    def _records(
        self, passages: Passages, occurrences: Occurrences, word: Array, names: pa.ChunkedArray, offsets: np.ndarray
    ) -> tuple[pa.Table, np.ndarray]:
        """The records of annotated occurrences, and the text that each is in."""
        device, xp = self.device, self.device.xp
        probabilities = self._probabilities(passages, occurrences, word)
        text = passages.text_of(device, occurrences.first)
        places = [passages.texts.offsets[text], passages.start[occurrences.first], passages.end[occurrences.last]]
        origin, start, end = device.get(characters_before(device, passages.texts.data, xp.concatenate(places))).reshape(
            3, -1
        )
        best, probability = device.get(probabilities.argmax(axis=1)), device.get(probabilities.max(axis=1))
        text, word, use = device.get(text), device.get(word), device.get(self.matcher.uses(passages, occurrences))
        columns = [
            _take(names, text),
            arrow_numbers(start - origin + offsets[text]),
            arrow_numbers(end - origin + offsets[text]),
            text_between(device, passages, occurrences.first, occurrences.last).cast(pa.string()),
            _take(self._lemmas, word % len(self._lemmas)),
            _take(self._pos_names, np.where(self._only_pos[word] > 0, self._only_pos[word], use)),
            _take(self._senses, self._first_sense[word] + best),
            arrow_numbers(probability),
            _take(self._sources, (word == NO_WORD).astype(np.int64)),
        ]
        if self.options.top:
            columns.append(self._ranked(word, device.get(probabilities)))
        if self.options.sentence:
            columns.append(
                text_between(device, passages, occurrences.sentence_start, occurrences.sentence_stop - 1).cast(
                    pa.string()
                )
            )
        return pa.Table.from_arrays(columns, schema=self.schema), text

    def _probabilities(self, passages: Passages, occurrences: Occurrences, word: Array) -> Array:
        xp, known = self.device.xp, word != NO_WORD
        if not bool(known.any()):
            return xp.zeros((len(word), 1), np.float32)
        if bool(known.all()):
            return self.predictor(passages, occurrences, word)
        found = self.predictor(passages, occurrences.take(known), word[known])
        probabilities = xp.zeros((len(word), found.shape[1]), np.float32)
        probabilities[known] = found
        return probabilities

    def _ranked(self, word: np.ndarray, probabilities: np.ndarray) -> pa.Array:
        order = np.argsort(-probabilities, axis=1, kind="stable")[:, : self.options.top]
        counts = np.minimum(self._sense_counts[word], self.options.top)
        row, rank = np.nonzero(np.arange(order.shape[1]) < counts[:, None])
        sense = order[row, rank]
        parts = [_take(self._senses, self._first_sense[word[row]] + sense), arrow_numbers(probabilities[row, sense])]
        pairs = pa.StructArray.from_arrays(parts, fields=list(RANKED_SENSES.type.value_type))
        return pa.ListArray.from_arrays(arrow_numbers(offsets_of(counts).astype(np.int32)), pairs)


def _with_null(values: Iterable[str]) -> pa.Array:
    return pa.concat_arrays([strings(values).cast(pa.string()), pa.nulls(1, pa.string())])

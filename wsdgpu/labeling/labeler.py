"""Applying a model to a batch of documents or examples."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.arrays import arrow_numbers, numbers
from wsdgpu.device import Array, Device
from wsdgpu.errors import WsdError
from wsdgpu.examples import batches, chunks, locate
from wsdgpu.features import sparse
from wsdgpu.labeling.lesk_answers import LeskAnswers
from wsdgpu.labeling.naming import WordIndex
from wsdgpu.labeling.predictors import make_predictor
from wsdgpu.labeling.record_maker import AnswerColumns, place_columns, sentence_column
from wsdgpu.model import Model
from wsdgpu.schemas import RANKED_SENSES, RECORDS, SENTENCE
from wsdgpu.text.excerpts import owned, text_between
from wsdgpu.text.pipeline import Pipeline, surroundings
from wsdgpu.text.tokenizer import Passages, Texts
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


class Labeler:
    """Several threads may share one."""

    def __init__(self, model: Model, device: Device, options: LabelOptions = LabelOptions()) -> None:
        self.model, self.device, self.options = model, device, options
        self.pipeline = Pipeline(model.pipeline, device)
        self.matcher = Matcher(self.pipeline, model.words)
        self.predictor = make_predictor(model, device)
        self._lesk = LeskAnswers(self.pipeline, options.wordnet, options.dictionary) if options.lesk else None
        self._answers = AnswerColumns(model, device)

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
        examples, source_row = locate(self.pipeline, examples, {one: self._index.spellings(one) for one in unmarked})
        parts = []
        for rows, passages, occurrences in chunks(self.pipeline, examples):
            table, offsets = examples[rows], passages.texts.offsets
            self.pipeline.annotate(passages, occurrences, sparse.REACH)
            word = self.device.put(self._named_words(table, passages, occurrences), np.int64)
            records, text = self._records(passages, occurrences, word, table["id"], np.zeros(len(table), np.int64))
            lemmas = pc.coalesce(records["lemma"], table["lemma"].take(arrow_numbers(text)))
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
        first, stop = (xp.searchsorted(words, (base + edge).astype(np.int32)) for edge in (start, end))
        return int((stop - first).sum())

    @cached_property
    def _index(self) -> WordIndex:
        return WordIndex(self.model.words, self.pipeline)

    def _named_words(self, examples: pa.Table, passages: Passages, occurrences: Occurrences) -> list[int]:
        named = (examples[column].to_pylist() for column in ("item", "lemma", "pos"))
        forms = text_between(self.device, passages, occurrences.first, occurrences.last).to_pylist()
        tagged = [POS_OF_USE[use] for use in self.matcher.uses(passages, occurrences).tolist()]
        return list(map(self._index.find, *named, forms, tagged))

    def _records(
        self, passages: Passages, occurrences: Occurrences, word: Array, names: pa.ChunkedArray, offsets: np.ndarray
    ) -> tuple[pa.Table, np.ndarray]:
        """The records of annotated occurrences, and the text that each is in."""
        columns, text = place_columns(self.device, passages, occurrences, names, offsets)
        probabilities = self._probabilities(passages, occurrences, word)
        columns += self._answers(word, self.matcher.uses(passages, occurrences), probabilities, self.options.top)
        if self.options.sentence:
            columns.append(sentence_column(self.device, passages, occurrences))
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

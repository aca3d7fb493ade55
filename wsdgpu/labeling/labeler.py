"""Applying a model to a batch of documents or examples."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import arrow_numbers, numbers, strings
from wsdgpu.core.device import Array, Device
from wsdgpu.core.errors import WsdError
from wsdgpu.core.schemas import RANKED_SENSES, RECORDS, SENTENCE, WORDNET_COLUMNS
from wsdgpu.features import sparse
from wsdgpu.labeling.lesk_answers import LeskAnswers
from wsdgpu.labeling.naming import Mention
from wsdgpu.labeling.options import USUAL_OPTIONS, LabelOptions
from wsdgpu.labeling.record_maker import AnswerColumns, place_columns, sentence_column
from wsdgpu.labeling.vocabularies import open_vocabulary, probabilities_where
from wsdgpu.lexicon.definitions import Definitions
from wsdgpu.lexicon.wordnet import find_wordnet
from wsdgpu.models.loading import AnyModel
from wsdgpu.text.examples import batches, chunks, locate
from wsdgpu.text.excerpts import owned, text_between
from wsdgpu.text.inventory import plain
from wsdgpu.text.tokenizer import Passages, Texts
from wsdgpu.text.words import NO_WORD, POS_OF_USE, uses_of
from wsdgpu_kernels.text.annotated import Occurrences
from wsdgpu_kernels.text.tokens import IDEOGRAPH, KIND


class Labeled(NamedTuple):
    records: pa.Table
    rows: np.ndarray  # the input row of each record
    words: int


class Labeler:
    """Several threads may share one."""

    def __init__(self, model: AnyModel, device: Device, options: LabelOptions = USUAL_OPTIONS) -> None:
        self.vocabulary = open_vocabulary(model, device, all_words=options.all_words)
        self.device, self.options, self.pipeline = device, options, self.vocabulary.pipeline
        names = self.vocabulary.names
        if "synset" not in names.senses and (options.gloss or (options.wordnet and not options.lesk)):
            raise WsdError("this model's senses are its own, so WordNet serves it only with --all-words or --lesk")
        has_gloss = "synset" in names.senses and options.settled().gloss
        self._definitions = Definitions(find_wordnet(options.wordnet)) if has_gloss else None
        self._lesk = LeskAnswers(self.pipeline, options.wordnet, options.dictionary) if options.lesk else None
        self._answers, self._is_wanted = AnswerColumns(names, self.device), _wanted_words(names.lemmas, options.words)
        self._is_wanted_use = np.array([pos in options.pos or not options.pos for pos in POS_OF_USE])
        offered = [*names.senses, "gloss"] if has_gloss else list(names.senses)
        further = [pa.field(name, pa.string()) for name in WORDNET_COLUMNS if name in offered]
        self.schema = pa.schema(
            [*RECORDS, *further, *[RANKED_SENSES] * (options.top > 0), *[SENTENCE] * options.sentence]
        )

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
        occurrences, word = self.vocabulary.find(passages)
        own = owned(self.device, passages, occurrences, pieces)
        occurrences, word = self._wanted(passages, occurrences.take(own), word[own])
        records, text = self._records(passages, occurrences, word, pieces["doc"], numbers(pieces["offset"]))
        edges = (self.device.put(numbers(pieces[name])) for name in ("own_start", "own_end"))
        return Labeled(records, first_row + text, self._count_words(passages, *edges))

    def label_examples(self, examples: pa.Table) -> Labeled:
        """Label the words that a table of EXAMPLES marks or names."""
        unmarked = examples.filter(examples["start"].is_null())["lemma"].unique().to_pylist()
        examples, source_row = locate(
            self.pipeline, examples, {one: self.vocabulary.spellings(one) for one in unmarked}
        )
        parts = []
        for rows, passages, occurrences in chunks(self.pipeline, examples):
            table, offsets = examples[rows], passages.texts.offsets
            self.pipeline.annotate(passages, occurrences, sparse.REACH)
            word = self.device.put(self.vocabulary.named(self._mentions(table, passages, occurrences)), np.int64)
            occurrences, word = self._wanted(passages, occurrences, word)
            records, text = self._records(passages, occurrences, word, table["id"], np.zeros(len(table), np.int64))
            lemmas = pc.coalesce(records["lemma"], table["lemma"].take(arrow_numbers(text)))
            records = records.set_column(self.schema.get_field_index("lemma"), "lemma", lemmas)
            if self._lesk:
                records = self._lesk.fill(
                    records, table.take(arrow_numbers(text)), passages, occurrences, self.options.top
                )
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

    def _mentions(self, examples: pa.Table, passages: Passages, occurrences: Occurrences) -> list[Mention]:
        named = (examples[column].to_pylist() for column in ("item", "lemma", "pos"))
        forms = text_between(self.device, passages, occurrences.first, occurrences.last).to_pylist()
        tagged = [POS_OF_USE[use] for use in uses_of(self.device, passages, occurrences).tolist()]
        return list(map(Mention, *named, forms, tagged))

    def _uses(self, passages: Passages, occurrences: Occurrences, word: np.ndarray) -> np.ndarray:
        return self._answers.uses(word, self.device.get(uses_of(self.device, passages, occurrences)))

    def _wanted(self, passages: Passages, occurrences: Occurrences, word: Array) -> tuple[Occurrences, Array]:
        if not (self.options.words or self.options.pos):
            return occurrences, word
        known = self.device.get(word)
        kept = self.device.put(self._is_wanted[known] & self._is_wanted_use[self._uses(passages, occurrences, known)])
        return occurrences.take(kept), word[kept]

    def _records(
        self, passages: Passages, occurrences: Occurrences, word: Array, names: pa.ChunkedArray, offsets: np.ndarray
    ) -> tuple[pa.Table, np.ndarray]:
        """The records of annotated occurrences, and the text that each is in."""
        columns, text = place_columns(self.device, passages, occurrences, names, offsets)
        probabilities = probabilities_where(word != NO_WORD, self.vocabulary, passages, occurrences, word)
        known = self.device.get(word)
        columns |= self._answers(known, self._uses(passages, occurrences, known), probabilities, self.options.top)
        if self._definitions:
            columns["gloss"] = self._definitions(columns["sense"])
        if self.options.sentence:
            columns["sentence"] = sentence_column(self.device, passages, occurrences)
        return pa.Table.from_arrays([columns[name] for name in self.schema.names], schema=self.schema), text


def _wanted_words(lemmas: pa.Array, words: tuple[str, ...]) -> np.ndarray:
    """Whether each word is to be labeled and, last, whether NO_WORD is."""
    if not words:
        return np.ones(len(lemmas) + 1, bool)
    lemmas, named = pc.utf8_lower(lemmas), strings(map(plain, words))
    if unknown := [word for word, known in zip(words, pc.is_in(named, lemmas).to_pylist(), strict=True) if not known]:
        raise WsdError(f"the model has no word {unknown[0]!r}; name each as its lemma, such as 'bank' or 'give up'")
    return np.append(numbers(pc.is_in(lemmas, named).cast(pa.uint8())) > 0, False)

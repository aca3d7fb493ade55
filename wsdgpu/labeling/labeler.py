"""Applying a model to a batch of documents or examples."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import arrow_numbers, numbers, strings
from wsdgpu.core.device import Array, Device
from wsdgpu.core.errors import WsdError
from wsdgpu.core.schemas import (
    END_IN_SENTENCE,
    FAMILIARITY,
    RANKED_SENSES,
    RECORDS,
    SENTENCE,
    START_IN_SENTENCE,
    SUPERSENSE_PROBABILITY,
    WORDNET_COLUMNS,
)
from wsdgpu.features import sparse
from wsdgpu.formats.writers.codes import coded, without_unused
from wsdgpu.labeling.conllu_lines import conllu_lines
from wsdgpu.labeling.defined import OwnDefinitions
from wsdgpu.labeling.lesk_answers import LeskAnswers
from wsdgpu.labeling.naming import Mention
from wsdgpu.labeling.options import USUAL_OPTIONS, LabelOptions
from wsdgpu.labeling.record_maker import AnswerColumns, Choices, null_where_nan, place_columns, sentence_columns
from wsdgpu.labeling.vocabularies import choose_where, open_vocabulary
from wsdgpu.lexicon.definitions import Definitions
from wsdgpu.lexicon.finder import Found
from wsdgpu.lexicon.wordnet import find_wordnet
from wsdgpu.models.loading import AnyModel
from wsdgpu.models.trained import Model
from wsdgpu.text.examples import Chunk, batches, chunks, locate
from wsdgpu.text.excerpts import owned, text_between
from wsdgpu.text.inventory import normalize_word
from wsdgpu.text.tokenizer import TextBatch, Texts
from wsdgpu.text.words import NO_WORD, POS_OF_COARSE_TAG, coarse_tags_of
from wsdgpu_kernels.text.annotated import Occurrences
from wsdgpu_kernels.text.tokens import IDEOGRAPH, KIND


class Labeled(NamedTuple):
    """The records of a batch."""

    coded_records: pa.Table  # some of its columns of strings may be codes
    schema: pa.Schema
    rows: np.ndarray  # the input row of each record
    words: int  # how many the batch's text has, labeled or not
    conllu: pa.Table | None = None  # a line for each token, if the labeler makes those

    @property
    def records(self) -> pa.Table:
        """The records with their strings made."""
        return self.coded_records.cast(self.schema)


class Labeler:
    """A model on a device, ready to label batches. Several threads may share one.

    With `with_conllu`, it gives documents as lines of CoNLL-U too. Raises WsdError for options that do not fit the
    model.
    """

    def __init__(
        self, model: AnyModel, device: Device, options: LabelOptions = USUAL_OPTIONS, *, with_conllu: bool = False
    ) -> None:
        options.check_for_model(is_trained=isinstance(model, Model))
        self.device = device
        self.options = options
        self.with_conllu = with_conllu
        self.vocabulary = open_vocabulary(model, device, options)
        self.pipeline = self.vocabulary.pipeline
        names = self.vocabulary.names
        has_gloss = "synset" in names.senses and options.settled().gloss
        self._definitions = Definitions(find_wordnet(options.wordnet)) if has_gloss else None
        self._lesk = LeskAnswers(self.pipeline, options.wordnet, options.dictionary) if options.lesk else None
        self._answers = AnswerColumns(names)
        self._own_definitions = OwnDefinitions(self.pipeline.tokenizer, names) if options.definitions else None
        self._is_trained = isinstance(model, Model)
        self._ranks = min(max(options.top, 1), int(names.sense_counts.max()))
        self._is_wanted_word = _wanted_words(names.lemmas, options.words)
        self._wanted_bytes = device.put(self._is_wanted_word, np.uint8) if options.words else None
        self._is_wanted_tag = np.array([pos in options.pos or not options.pos for pos in POS_OF_COARSE_TAG])
        self.schema = _record_schema([*names.senses, "gloss"] if has_gloss else list(names.senses), options)

    def label_documents(self, documents: pa.Table) -> Labeled:
        """Find and label every occurrence of the model's words in a table of DOCUMENTS."""
        parts = []
        for rows, text_batch in batches(self.pipeline, documents):
            parts.append(self._label_pieces(text_batch, documents[rows], rows.start))
        return self._joined(parts)

    def label_texts(self, texts: Texts, names: pa.Array) -> Labeled:
        """Like `label_documents`, for one batch of whole, plain documents that are on the device already."""
        sizes = np.diff(self.device.get(texts.offsets))
        zeros = arrow_numbers(np.zeros_like(sizes))
        pieces = pa.table({"doc": names, "offset": zeros, "own_start": zeros, "own_end": arrow_numbers(sizes)})
        return self._joined([self._label_pieces(self.pipeline.tokenizer.tokenize(texts), pieces, 0)])

    def label_examples(self, examples: pa.Table) -> Labeled:
        """Label the words that a table of EXAMPLES marks or names. Raises InputError for a row that lacks its word."""
        unmarked_lemmas = examples.filter(examples["start"].is_null())["lemma"].unique().to_pylist()
        spellings = {lemma: self.vocabulary.spellings(lemma) for lemma in unmarked_lemmas}
        examples, input_rows = locate(self.pipeline, examples, spellings)
        parts = []
        for chunk in chunks(self.pipeline, examples):
            parts.append(self._label_instances(chunk, examples[chunk.rows], input_rows[chunk.rows]))
        return self._joined(parts)

    def make_records(
        self, text_batch: TextBatch, occurrences: Occurrences, word: Array, choices: Choices, pieces: pa.Table
    ) -> tuple[pa.Table, np.ndarray]:
        """Give the coded records of answered occurrences, and the row of `pieces` that each is in.

        `pieces` has the columns `doc` and `offset` for each text of `text_batch`.
        """
        columns, rows = place_columns(self.device, text_batch, occurrences, pieces["doc"], numbers(pieces["offset"]))
        word = self.device.get(word)
        columns |= self._answers(word, self._coarse_tags(text_batch, occurrences, word), choices, self.options.top)
        if self._definitions:
            senses = without_unused(columns["sense"].dictionary, numbers(columns["sense"].indices))
            columns["gloss"] = coded(self._definitions(senses.dictionary), numbers(senses.indices))
        if self.options.sentence:
            columns |= sentence_columns(self.device, text_batch, occurrences)
        if self.options.familiarity and choices.familiarity is not None:
            columns[FAMILIARITY.name] = null_where_nan(choices.familiarity)
        return pa.table([columns[name] for name in self.schema.names], self.schema.names), rows

    def _label_pieces(self, text_batch: TextBatch, pieces: pa.Table, first_row: int) -> Labeled:
        found = self.vocabulary.find(text_batch, self._wanted_bytes)
        text_batch = found.text_batch
        has_margins = (numbers(pieces["own_end"]) - numbers(pieces["own_start"])).sum() < len(text_batch.texts.data)
        if has_margins:
            found = found.take(owned(self.device, text_batch, found.occurrences, pieces))
        found = self._wanted(found)
        choices = Choices.none(0, self._ranks)
        if len(found.word):
            self.vocabulary.parse(text_batch, found.occurrences)
            choices = self.vocabulary.choose(found, self._ranks)
        records, rows = self.make_records(text_batch, found.occurrences, found.word, choices, pieces)
        if self._own_definitions:
            records = self._own_definitions.apply(records, text_batch, found.occurrences, found.word, pieces)
        words = self._count_words(text_batch, pieces if has_margins else None)
        conllu = None
        if self.with_conllu:
            likely = np.flatnonzero(self._is_kept(records))
            occurrences = found.occurrences.take(self.device.put(likely))
            shown = records.cast(self.schema).take(arrow_numbers(likely))
            conllu = conllu_lines(self.pipeline, text_batch, pieces, occurrences, shown)
        return Labeled(records, self.schema, first_row + rows, words, conllu)

    def _label_instances(self, chunk: Chunk, examples: pa.Table, input_rows: np.ndarray) -> Labeled:
        text_batch = chunk.text_batch
        self.pipeline.annotate(text_batch, chunk.occurrences, sparse.REACH)
        mentions = self._mentions(examples, text_batch, chunk.occurrences)
        word = self.device.put(self.vocabulary.named(mentions), np.int64)
        found = self._wanted(Found.certain(self.device, text_batch, chunk.occurrences, word))
        choices = Choices.none(len(found.word), self._ranks)
        choose_where(found.word != NO_WORD, self.vocabulary, found, choices)
        pieces = pa.table({"doc": examples["id"], "offset": arrow_numbers(np.zeros(len(examples), np.int64))})
        records, rows = self.make_records(text_batch, found.occurrences, found.word, choices, pieces)
        records = records.cast(self.schema)
        # The instances of a test file are to be answered from its own inventory.
        if self._own_definitions and self._is_trained and examples["item"].null_count == len(examples):
            records = self._own_definitions.apply(records, text_batch, found.occurrences, found.word, pieces)
        # A word that the model lacks keeps the lemma that its example gave.
        lemmas = pc.coalesce(records["lemma"], examples["lemma"].take(arrow_numbers(rows)))
        records = records.set_column(self.schema.get_field_index("lemma"), "lemma", lemmas)
        if self._lesk:
            answered = examples.take(arrow_numbers(rows))
            records = self._lesk.fill(records, answered, text_batch, found.occurrences, self.options.top)
        return Labeled(records, self.schema, input_rows[rows], self._count_words(text_batch, None))

    def _joined(self, parts: list[Labeled]) -> Labeled:
        """Join the parts of a batch, and leave out the answers that are too unlikely."""
        if not parts:
            return Labeled(self.schema.empty_table(), self.schema, np.zeros(0, np.int64), 0)
        records = pa.concat_tables(part.coded_records for part in parts)
        rows = np.concatenate([part.rows for part in parts])
        if self.options.min_probability or self.options.min_familiarity:
            is_likely = self._is_kept(records)
            records = records.filter(arrow_numbers(is_likely.view(np.uint8)).cast(pa.bool_()))
            rows = rows[is_likely]
        conllu = [part.conllu for part in parts if part.conllu is not None]
        words = sum(part.words for part in parts)
        return Labeled(records, self.schema, rows, words, pa.concat_tables(conllu) if conllu else None)

    def _is_kept(self, records: pa.Table) -> np.ndarray:
        """Whether each record is likely enough, and familiar enough if it has a familiarity."""
        if not len(records):
            return np.zeros(0, bool)
        is_kept = numbers(records["probability"]) >= self.options.min_probability
        if self.options.min_familiarity:
            is_kept &= numbers(records[FAMILIARITY.name].fill_null(1)) >= self.options.min_familiarity
        return is_kept

    def _count_words(self, text_batch: TextBatch, pieces: pa.Table | None) -> int:
        """Count the tokens that are words. Given `pieces`, count only those that a piece owns."""
        xp = self.device.xp
        is_word = text_batch.tokens.shape & KIND <= IDEOGRAPH
        if pieces is None:
            return int(xp.count_nonzero(is_word))
        word_starts = text_batch.start[is_word]
        text_starts = text_batch.texts.offsets[:-1]
        own_start = text_starts + self.device.put(numbers(pieces["own_start"]))
        own_end = text_starts + self.device.put(numbers(pieces["own_end"]))
        first = xp.searchsorted(word_starts, own_start.astype(np.int32))
        stop = xp.searchsorted(word_starts, own_end.astype(np.int32))
        return int((stop - first).sum())

    def _mentions(self, examples: pa.Table, text_batch: TextBatch, occurrences: Occurrences) -> list[Mention]:
        given = [examples[column].to_pylist() for column in ("item", "lemma", "pos")]
        forms = text_between(self.device, text_batch, occurrences.first, occurrences.last).to_pylist()
        tagged_pos = [
            POS_OF_COARSE_TAG[coarse_tag]
            for coarse_tag in coarse_tags_of(self.device, text_batch, occurrences).tolist()
        ]
        return list(map(Mention, *given, forms, tagged_pos))

    def _coarse_tags(self, text_batch: TextBatch, occurrences: Occurrences, word: np.ndarray) -> np.ndarray:
        return self._answers.coarse_tags(word, self.device.get(coarse_tags_of(self.device, text_batch, occurrences)))

    def _wanted(self, found: Found) -> Found:
        """Keep the occurrences that the options `words` and `pos` ask for."""
        if not (self.options.words or self.options.pos):
            return found
        word_on_host = self.device.get(found.word)
        coarse_tag = self._coarse_tags(found.text_batch, found.occurrences, word_on_host)
        is_wanted = self.device.put(self._is_wanted_word[word_on_host] & self._is_wanted_tag[coarse_tag])
        return found.take(is_wanted)


def _record_schema(sense_columns: list[str], options: LabelOptions) -> pa.Schema:
    fields = list(RECORDS)
    fields += [pa.field(name, pa.string()) for name in WORDNET_COLUMNS if name in sense_columns]
    if options.supersense_probability:
        fields.append(SUPERSENSE_PROBABILITY)
    if options.familiarity:
        fields.append(FAMILIARITY)
    if options.top:
        fields.append(RANKED_SENSES)
    if options.sentence:
        fields += [SENTENCE, START_IN_SENTENCE, END_IN_SENTENCE]
    return pa.schema(fields)


def _wanted_words(lemmas: pa.Array, words: tuple[str, ...]) -> np.ndarray:
    """Whether each word is to be labeled and, last, whether NO_WORD is."""
    if not words:
        return np.ones(len(lemmas) + 1, bool)
    lemmas = pc.utf8_lower(lemmas)
    # Older models spell "ß" as "ss".
    known = set(lemmas.to_pylist()) if any("ß" in word for word in words) else set()
    named = strings(normalize_word(word if word.lower() in known else word.casefold()) for word in words)
    for word, is_known in zip(words, pc.is_in(named, lemmas).to_pylist(), strict=True):
        if not is_known:
            raise WsdError(f"the model has no word {word!r}; name each as its lemma, such as 'bank' or 'give up'")
    is_named = numbers(pc.is_in(lemmas, named).cast(pa.uint8())) > 0
    return np.append(is_named, False)

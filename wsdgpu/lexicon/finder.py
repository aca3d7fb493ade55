"""Finding WordNet's words in text: which spans get a record, with which word, and how sure that is."""

from typing import NamedTuple

import numpy as np

from wsdgpu.core.device import Array, Device
from wsdgpu.lexicon.finder_weights import FinderWeights, shipped_weights
from wsdgpu.lexicon.lexeme_table import build_lexemes
from wsdgpu.lexicon.mending import Mender
from wsdgpu.lexicon.sense_index import SenseIndex
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.text.tokenizer import TextBatch
from wsdgpu_kernels.lexicon import choosing, lexemes
from wsdgpu_kernels.lexicon.individuals import ALL_SENSES
from wsdgpu_kernels.text.annotated import Occurrences

# Chosen on held-out texts of SemCor, on SemEval-2007 and on the development part of Universal NER.
THRESHOLDS = choosing.Thresholds(word=0.4, name=0.2, phrase=0.5, individual=0.35)


class Found(NamedTuple):
    """The words of a batch of texts, in order. Each array has a value for each occurrence."""

    text_batch: TextBatch
    occurrences: Occurrences
    word: Array
    confidence: Array  # the probability that its span, lemma and part of speech are right
    senses: Array  # a bit for each of the word's senses that its letter case allows, and its being a name or not
    unmended: TextBatch | None = None  # the batch as it was tokenized, where that is needed too

    @classmethod
    def certain(cls, device: Device, text_batch: TextBatch, occurrences: Occurrences, word: Array) -> "Found":
        """Return occurrences whose words are in no doubt, and may have any of their senses."""
        confidence = device.xp.ones(len(word), np.float32)
        return cls(text_batch, occurrences, word, confidence, device.xp.full(len(word), ALL_SENSES, np.int64))

    def take(self, chosen: Array) -> "Found":
        """Return some of the occurrences."""
        return self._replace(
            occurrences=self.occurrences.take(chosen),
            word=self.word[chosen],
            confidence=self.confidence[chosen],
            senses=self.senses[chosen],
        )


class Finder:
    """Finds the words of a sense index in English text. Several threads may share one."""

    def __init__(self, pipeline: Pipeline, index: SenseIndex, learned: FinderWeights | None = None) -> None:
        learned = learned or shipped_weights()
        self.pipeline = pipeline
        self.device = pipeline.device
        self.lexemes = build_lexemes(pipeline, index, learned)
        self.mend = Mender(pipeline.tokenizer, self.lexemes)
        self.thresholds = THRESHOLDS
        self._weights = self.device.put_aligned(learned.weights)

    def find(self, text_batch: TextBatch) -> tuple[Occurrences, Array]:
        """Return just the occurrences and the words that `read` gives."""
        found = self.read(text_batch)
        return found.occurrences, found.word

    def read(self, text_batch: TextBatch, taken: Array = None, is_wanted: Array = None) -> Found:
        """Tag and parse all the text, and return its words. Text for users should go through `mend` first.

        No occurrence holds a token at which `taken` is not 0. If `is_wanted` has a byte for each word of the index,
        phrases that are not wanted make way for their own words.
        """
        device = self.device
        xp = device.xp
        count = len(text_batch.start)
        self.pipeline.annotate_all(text_batch)
        is_wanted = xp.zeros(0, np.uint8) if is_wanted is None else is_wanted
        model = choosing.Model(self._weights, self.thresholds, text_batch.has_lemma is not None, is_wanted)
        choices = choosing.Choices(
            reading=xp.empty(count, np.uint8),
            length=xp.zeros(count, np.uint8),
            word=xp.empty(count, np.int32),
            confidence=xp.empty(count, np.float32),
            senses=xp.empty(count, np.int64),
            taken=xp.zeros(count, np.uint8) if taken is None else taken.copy(),
            unclaimed=xp.ones(count, np.float32),
        )
        sentences = sentences_of(device, text_batch)
        text = text_batch.texts.data, text_batch.start, text_batch.end, text_batch.tokens
        marks = new_marks(device, count)
        device.run(
            choosing.find_words, len(sentences.document_start), sentences, *text, self.lexemes, model, marks, choices
        )
        first = xp.flatnonzero(choices.length != 0)
        occurrences = text_batch.occurrences(device, first, first + choices.length[first] - 1)
        word = choices.word[first].astype(np.int64)
        return Found(text_batch, occurrences, word, choices.confidence[first], choices.senses[first])


def sentences_of(device: Device, text_batch: TextBatch) -> choosing.Sentences:
    """Return the sentences of passages as the kernels take them."""
    text = text_batch.text_of(device, text_batch.sentence_start[:-1])
    return choosing.Sentences(text_batch.sentence_start, text_batch.first_token[text])


def new_marks(device: Device, tokens: int) -> lexemes.Marks:
    """Return room for what the kernels find out about a number of tokens."""
    return lexemes.Marks(device.xp.empty(tokens, np.int32), *device.xp.empty((4, tokens), np.uint8))

"""All that an all-words model learns from, gathered once for teacher and student."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wsdgpu.core.device import Device
from wsdgpu.core.errors import WsdError
from wsdgpu.features.encoder import Encoder
from wsdgpu.features.vector_blending import blend
from wsdgpu.features.vectors import WordVectors, shipped_vectors
from wsdgpu.formats.annotated.all_words import TaggedText
from wsdgpu.lexicon.finder import Finder
from wsdgpu.lexicon.sense_index import SenseIndex
from wsdgpu.lexicon.wordnet import WordNet
from wsdgpu.text.pipeline import ENGLISH, Pipeline
from wsdgpu.training.all_words.knowledge import Knowledge, gather_knowledge
from wsdgpu.training.all_words.network import Network, Recipe, Targets, ranges
from wsdgpu.training.all_words.priors import Priors
from wsdgpu.training.all_words.rows import RAW_TEXT, WORDNET_EXAMPLE, RowMaker, Rows, misleading_phrases
from wsdgpu.training.all_words.sentences import choose_sentences

EXAMPLE_WEIGHT = 0.5
log = logging.getLogger(__name__)


class Teaching(NamedTuple):
    """What a teacher needs."""

    corpus: Iterable[pa.Table]
    raw_tokens: int  # how much of it to label
    contexts: Encoder
    definitions: Encoder


@dataclass(frozen=True)
class Material:
    index: SenseIndex
    vectors: WordVectors
    knowledge: Knowledge
    rows: Rows
    is_held: np.ndarray  # for each row
    is_common: np.ndarray  # for each word, whether it has a word vector

    @property
    def is_ambiguous(self) -> np.ndarray:
        return self.index.sense_counts[self.rows.word] > 1

    def fit(self, targets: Targets, encoded: np.ndarray, recipe: Recipe, title: str) -> Network:
        counted = (self.rows.origin >= 0) & ~self.is_held
        priors = Priors(self.index, self.knowledge, self.rows.senses[counted, 0], self.rows.origin[counted])
        network = Network(self.index, self.knowledge, priors, self.rows, encoded, recipe)
        network.fit(targets, title)
        if self.is_held.any():
            log.info(
                "%s: %.2f%% right on the ambiguous words of the held-out texts", title, 100 * self.accuracy(network)
            )
        return network

    def given_targets(self) -> Targets:
        index, rows = self.index, self.rows
        sense, row = ranges(index.first_sense[rows.word], index.sense_counts[rows.word].astype(np.int64))
        is_right = (sense == rows.senses[row, 0]) | (sense == rows.senses[row, 1])
        weight = np.select(
            [rows.origin == RAW_TEXT, rows.origin == WORDNET_EXAMPLE], [0, EXAMPLE_WEIGHT], ~self.is_held
        )
        return Targets(
            weight.astype(np.float32), (is_right / np.maximum(np.bincount(row, is_right), 1)[row]).astype(np.float32)
        )

    def accuracy(self, network: Network) -> float:
        chosen, first = self.is_held & self.is_ambiguous, network.first_share
        shares, row = network.predict(chosen), np.repeat(np.arange(len(chosen)), np.diff(first))
        return float((self.given_targets().shares[np.lexsort((-shares, row))[first[:-1][chosen]]] > 0).mean())


def gather_material(
    texts: Sequence[TaggedText], wordnet: WordNet, teaching: Teaching | None, device: Device, hold_out: int = 0
) -> Material:
    if not any(text.instances for text in texts):
        raise WsdError("the texts have no tagged word")
    pipeline, index, vectors = Pipeline(ENGLISH, device), SenseIndex.of(wordnet), shipped_vectors()
    vectors = blend(vectors, teaching.contexts, pipeline) if teaching else vectors
    knowledge = gather_knowledge(wordnet, pipeline, vectors, teaching.definitions if teaching else None)
    frequency = index.frequency.copy()
    frequency[misleading_phrases(Finder(pipeline, index), index, texts)] = -1
    index = replace(index, frequency=frequency)
    maker = RowMaker(Finder(pipeline, index), index, vectors)
    rows = Rows.join([*maker.tagged(texts), *maker.examples(wordnet, knowledge.synset)])
    worth = _worth(index, rows.senses[rows.origin >= 0, 0])
    if teaching and (sentences := choose_sentences(maker.finder, teaching.corpus, worth, teaching.raw_tokens)):
        rows = Rows.join([rows, *maker.raw(sentences)])
    is_held = (rows.origin >= 0) & (rows.origin % max(hold_out, 1) == hold_out - 1)
    is_common = np.isin(device.get(pipeline.tokenizer.spell_whole(index.lemmas).word), vectors.keys)
    return Material(index, vectors, knowledge, rows, is_held, is_common)


def _worth(index: SenseIndex, tagged: np.ndarray) -> np.ndarray:
    """What one more label would teach each word: more if its senses are even, and little once a pass is full of it."""
    counts = np.bincount(tagged, minlength=len(index.word_of_sense)) + 0.5
    total = np.add.reduceat(counts, index.first_sense[:-1])
    return (1 - np.maximum.reduceat(counts, index.first_sense[:-1]) / total) * np.minimum(1, 250 / total)

"""From tagged texts, WordNet and raw text to an all-words model: a teacher learns first, and labels the raw text."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wsdgpu.allwords.finder import Finder
from wsdgpu.allwords.index import SenseIndex
from wsdgpu.allwords.learning.compaction import compact
from wsdgpu.allwords.learning.knowledge import Knowledge, gather_knowledge
from wsdgpu.allwords.learning.network import Network, Recipe, Targets, ranges
from wsdgpu.allwords.learning.priors import Priors
from wsdgpu.allwords.learning.rows import RAW_TEXT, WORDNET_EXAMPLE, RowMaker, Rows, misleading_phrases
from wsdgpu.allwords.learning.sentences import choose_sentences
from wsdgpu.allwords.model import AllWordsModel
from wsdgpu.arrays import offsets_of, spans_within
from wsdgpu.device import Device
from wsdgpu.errors import WsdError
from wsdgpu.features.encoder import Encoder
from wsdgpu.features.vector_blending import blend
from wsdgpu.features.vectors import WordVectors, shipped_vectors
from wsdgpu.formats.all_words import TaggedText
from wsdgpu.lexicon.wordnet import WordNet
from wsdgpu.progress import progress_bar
from wsdgpu.text.pipeline import ENGLISH, Pipeline

TEACHER, STUDENT = Recipe(), Recipe(most_rows=400, decay=4)
EXAMPLE_WEIGHT, TAUGHT_WEIGHT = 0.5, 1.0
ENCODER_SQUARE = 200  # the mean squared length of its vectors, beside about 100 for the dense block
log = logging.getLogger(__name__)


class Encoders(NamedTuple):
    contexts: Encoder  # for the teacher
    definitions: Encoder


@dataclass(frozen=True)
class Material:
    """All that teacher and student learn from."""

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


def build_model(
    texts: Sequence[TaggedText],
    wordnet: WordNet,
    corpus: Iterable[pa.Table],
    raw_tokens: int,
    encoders: Encoders | None,
    device: Device,
    hold_out: int = 0,
) -> AllWordsModel:
    """With no encoders there is no teacher, and no use for raw text. `hold_out` keeps back one text in so many."""
    material = gather_material(texts, wordnet, corpus if encoders else (), raw_tokens, encoders, device, hold_out)
    rows, targets = material.rows, material.given_targets()
    if encoders:
        targets = taught(material, targets, encode(material, encoders.contexts))
    student = material.fit(targets, np.zeros((len(rows.word), 0), np.float16), STUDENT, "Student")
    is_seen = np.bincount(rows.word, targets.weight, len(material.index)) > 0
    has_expert = (material.index.sense_counts > 1) & (is_seen | material.is_common)
    origins = {
        "tagged": rows.origin >= 0,
        "examples": rows.origin == WORDNET_EXAMPLE,
        "taught": rows.origin == RAW_TEXT,
    }
    report = {name: int((chosen & (targets.weight > 0)).sum()) for name, chosen in origins.items()}
    return AllWordsModel(material.index, compact(student, has_expert), material.vectors, report)


def gather_material(
    texts: Sequence[TaggedText],
    wordnet: WordNet,
    corpus: Iterable[pa.Table],
    raw_tokens: int,
    encoders: Encoders | None,
    device: Device,
    hold_out: int,
) -> Material:
    if not any(text.instances for text in texts):
        raise WsdError("the texts have no tagged word")
    pipeline, index, vectors = Pipeline(ENGLISH, device), SenseIndex.of(wordnet), shipped_vectors()
    vectors = blend(vectors, encoders.contexts, pipeline) if encoders else vectors
    knowledge = gather_knowledge(wordnet, pipeline, vectors, encoders.definitions if encoders else None)
    frequency = index.frequency.copy()
    frequency[misleading_phrases(Finder(pipeline, index), index, texts)] = -1
    index = replace(index, frequency=frequency)
    maker = RowMaker(Finder(pipeline, index), index, vectors)
    rows = Rows.join([*maker.tagged(texts), *maker.examples(wordnet, knowledge.synset)])
    worth = _worth(index, rows.senses[rows.origin >= 0, 0])
    if sentences := choose_sentences(maker.finder, corpus, worth, raw_tokens):
        rows = Rows.join([rows, *maker.raw(sentences)])
    is_held = (rows.origin >= 0) & (rows.origin % max(hold_out, 1) == hold_out - 1)
    is_common = np.isin(device.get(pipeline.tokenizer.spell_whole(index.lemmas).word), vectors.keys)
    return Material(index, vectors, knowledge, rows, is_held, is_common)


def _worth(index: SenseIndex, tagged: np.ndarray) -> np.ndarray:
    """What one more label would teach each word: more if its senses are even, and little once a pass is full of it."""
    counts = np.bincount(tagged, minlength=len(index.word_of_sense)) + 0.5
    total = np.add.reduceat(counts, index.first_sense[:-1])
    return (1 - np.maximum.reduceat(counts, index.first_sense[:-1]) / total) * np.minimum(1, 250 / total)


def encode(material: Material, encoder: Encoder) -> np.ndarray:
    """Standardized vectors. Words with one sense get theirs only where the sentence is read anyway."""
    windows, by_text = material.rows.windows, dict[str, list[int]]()
    for row, window in enumerate(windows):
        by_text.setdefault(window.text, []).append(row)
    is_ambiguous = material.is_ambiguous
    groups = [rows for rows in by_text.values() if is_ambiguous[rows].any()]
    order, edges = np.array([row for rows in groups for row in rows]), offsets_of([len(rows) for rows in groups])
    encoded = np.zeros((len(windows), encoder.width), np.float16)
    with progress_bar("Encoding", len(groups), "sentence") as bar:
        for span in spans_within(np.ones(len(groups)), 2000):
            chosen = order[edges[span.start] : edges[span.stop]]
            encoded[chosen] = encoder.encode([windows[row] for row in chosen])
            bar.update(span.stop - span.start)
    sample = encoded[order[:: len(order) // 50_000 + 1]].astype(np.float32)
    mean, scale = sample.mean(axis=0), (ENCODER_SQUARE / encoder.width) ** 0.5 / (sample.std(axis=0) + 1e-6)
    for span in spans_within(np.ones(len(order)), 50_000):
        encoded[order[span]] = (encoded[order[span]] - mean) * scale
    return encoded


def taught(material: Material, given: Targets, encoded: np.ndarray) -> Targets:
    is_raw = material.rows.origin == RAW_TEXT
    shares = material.fit(given, encoded, TEACHER, "Teacher").predict(is_raw)
    return Targets(np.where(is_raw, np.float32(TAUGHT_WEIGHT), given.weight), given.shares + shares)

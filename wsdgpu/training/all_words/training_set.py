"""All that an all-words model learns from, gathered once for teacher and student."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.choosing_device import open_device
from wsdgpu.core.device import Device
from wsdgpu.core.errors import WsdError
from wsdgpu.features.encoder import Encoder
from wsdgpu.features.vector_blending import blend
from wsdgpu.features.vectors import WordVectors, shipped_vectors
from wsdgpu.formats.annotated.tagged_text import TaggedText
from wsdgpu.lexicon.finder import Finder
from wsdgpu.lexicon.sense_index import SenseIndex
from wsdgpu.lexicon.wordnet import WordNet
from wsdgpu.text.pipeline import ENGLISH, Pipeline
from wsdgpu.training.all_words.priors import Priors
from wsdgpu.training.all_words.rows import WORDNET_EXAMPLE, RowMaker, Rows
from wsdgpu.training.all_words.sense_features import SenseFeatures, describe_senses
from wsdgpu.training.all_words.sentences import choose_sentences

EXAMPLE_WEIGHT = 0.5
# A word with more tags than this gains less from each further label.
ENOUGH_TAGS = 250


def ranges(starts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`Device.ranges` for arrays on the host."""
    return open_device("cpu").ranges(starts, counts.astype(np.int64))


class Distillation(NamedTuple):
    """What a teacher needs."""

    corpus: Iterable[pa.Table]  # raw documents
    raw_tokens: int  # how much of them to label
    encoder: Encoder  # for words in their sentences
    gloss_encoder: Encoder  # for definitions


class Labels(NamedTuple):
    """What a network is to learn. A candidate is a row together with one sense of its word."""

    weight: np.ndarray  # for each row; zero leaves it out
    probabilities: np.ndarray  # for each candidate


@dataclass(frozen=True)
class TrainingSet:
    """Rows, and what is known of their words and senses."""

    index: SenseIndex
    vectors: WordVectors
    sense_features: SenseFeatures
    rows: Rows
    is_held_out: np.ndarray  # for each row
    has_vector: np.ndarray  # for each word, whether it is common enough to have a word vector

    @cached_property
    def sense_counts(self) -> np.ndarray:
        """How many senses each row's word has."""
        return self.index.sense_counts[self.rows.word].astype(np.int64)

    @cached_property
    def first_candidate(self) -> np.ndarray:
        """Where each row's candidates start, and where the last row's end."""
        return offsets_of(self.sense_counts)

    @cached_property
    def priors(self) -> Priors:
        """From the counts of the tagged texts that are not held out."""
        rows = self.rows
        is_counted = rows.is_labeled & (rows.origin >= 0) & ~self.is_held_out
        return Priors(self.index, self.sense_features, rows.senses[is_counted, 0], rows.origin[is_counted])

    @cached_property
    def given_labels(self) -> Labels:
        """The annotators' senses. Held-out rows have theirs too, but no weight."""
        rows = self.rows
        sense, row = ranges(self.index.first_sense[rows.word], self.sense_counts)
        is_right = (sense == rows.senses[row, 0]) | (sense == rows.senses[row, 1])
        probabilities = is_right / np.maximum(np.bincount(row, is_right), 1)[row]
        weight = np.where(rows.origin == WORDNET_EXAMPLE, EXAMPLE_WEIGHT, 1) * (rows.is_labeled & ~self.is_held_out)
        return Labels(weight.astype(np.float32), probabilities.astype(np.float32))

    def candidates(self, rows: np.ndarray) -> np.ndarray:
        """Return the places of all candidates of the rows with the given numbers."""
        return ranges(self.first_candidate[rows], self.sense_counts[rows])[0]


def gather_training_set(
    texts: Sequence[TaggedText], wordnet: WordNet, distillation: Distillation | None, device: Device, hold_out: int = 0
) -> TrainingSet:
    """Return the training set, with one text in every `hold_out` held out. Raises WsdError if no word is tagged."""
    if not any(text.instances for text in texts):
        raise WsdError("the texts have no tagged word")
    pipeline = Pipeline(ENGLISH, device)
    vectors = blend(shipped_vectors(), distillation.encoder, pipeline) if distillation else shipped_vectors()
    sense_features = describe_senses(wordnet, pipeline, vectors, distillation.gloss_encoder if distillation else None)

    index = SenseIndex.of(wordnet)
    maker = RowMaker(Finder(pipeline, index), index, vectors)
    parts = list(maker.tagged(texts))
    tagged_senses = np.concatenate([part.senses[part.is_labeled, 0] for part in parts])
    parts += maker.examples(wordnet, sense_features.synset)
    if distillation:
        values = label_values(index, tagged_senses)
        sentences = choose_sentences(maker.finder, distillation.corpus, values, distillation.raw_tokens)
        parts += maker.raw(sentences) if sentences else []
    rows = Rows.join(parts)

    is_held_out = np.isin(rows.origin, range(hold_out - 1, len(texts), hold_out) if hold_out else [])
    lemma_keys = device.get(pipeline.tokenizer.spell_whole(index.lemmas).word)
    return TrainingSet(index, vectors, sense_features, rows, is_held_out, np.isin(lemma_keys, vectors.keys))


def label_values(index: SenseIndex, tagged_senses: np.ndarray) -> np.ndarray:
    """Return what one more label would teach each word: more if its senses are even, less if it has many tags."""
    counts = np.bincount(tagged_senses, minlength=len(index.word_of_sense)) + 0.5
    total = np.add.reduceat(counts, index.first_sense[:-1])
    commonest = np.maximum.reduceat(counts, index.first_sense[:-1])
    return (1 - commonest / total) * np.minimum(1, ENOUGH_TAGS / total)

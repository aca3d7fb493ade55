"""The occurrences that an all-words model learns from, with their features."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import spans_within, strings
from wsdgpu.core.errors import WsdError
from wsdgpu.features import sparse
from wsdgpu.features.encoder_windows import Windows, sentences_of
from wsdgpu.features.vectors import VectorFeatures, WordVectors
from wsdgpu.formats.annotated.tagged_text import Instance, TaggedText
from wsdgpu.lexicon.finder import Finder
from wsdgpu.lexicon.sense_index import SenseIndex
from wsdgpu.lexicon.wordnet import WordNet
from wsdgpu.models.shared_experts import NEAR_SIZE, short_keys
from wsdgpu.text.examples import chunks
from wsdgpu.text.tokenizer import TextBatch, Texts, characters_before
from wsdgpu_kernels.text.annotated import Occurrences

# In place of the number of a tagged text, for a row that is from elsewhere.
WORDNET_EXAMPLE = -1
RAW_TEXT = -2
# In place of a sense.
UNLABELED = -1


class Rows(NamedTuple):
    """Columns on the host, with a row for each occurrence. Words and senses are places in the sense index."""

    word: np.ndarray
    senses: np.ndarray  # (rows, 2): two right senses, which are mostly the same, or UNLABELED
    origin: np.ndarray  # the number of its tagged text, WORDNET_EXAMPLE or RAW_TEXT
    dense: np.ndarray  # (rows, width), float16: the sums of its neighbors' word vectors
    key_counts: np.ndarray  # how many sparse features it has
    keys: np.ndarray  # the hashes of those features, of all rows end to end
    windows: Windows  # its sentence, for an encoder

    @property
    def is_labeled(self) -> np.ndarray:
        """Whether each row's sense is known."""
        return self.senses[:, 0] != UNLABELED

    @classmethod
    def join(cls, parts: Sequence["Rows"]) -> "Rows":
        """Return the rows of one or more parts, end to end."""
        *arrays, windows = zip(*parts, strict=True)
        return cls._make([*map(np.concatenate, arrays), Windows.join(windows)])


class TaggedBatch(NamedTuple):
    """Some tagged texts on the device, and their instances."""

    text_batch: TextBatch
    occurrences: Occurrences
    senses: np.ndarray  # (instances, 2), as in `Rows`
    origin: np.ndarray  # the number of each instance's text


class RowMaker:
    """Makes rows from tagged texts, from WordNet's examples and from raw text. Each method yields them in parts."""

    def __init__(self, finder: Finder, index: SenseIndex, vectors: WordVectors) -> None:
        self.finder = finder
        self.index = index
        self.device = finder.device
        self._dense = VectorFeatures(self.device, vectors, NEAR_SIZE)

    def tagged(self, texts: Sequence[TaggedText]) -> Iterator[Rows]:
        """Yield the tagged words, and the untagged ones beside them. Raises WsdError as `tagged_batches` does."""
        for text_batch, tagged, senses, origin in tagged_batches(self.finder, self.index, texts):
            found, word = self.finder.find(text_batch)
            yield from self._labeled_and_neighbors(text_batch, tagged, senses, origin, found, self.device.get(word))

    def examples(self, wordnet: WordNet, synset_of_sense: np.ndarray) -> Iterator[Rows]:
        """Yield the words of WordNet's examples. In a synset's example, a word that has that synset has that sense."""
        device, index = self.device, self.index
        example_counts = [len(synset.examples) for synset in wordnet.synsets]
        synset_of_example = np.repeat(np.arange(len(example_counts)), example_counts)
        texts = [text[0].upper() + text[1:] + "." * text[-1].isalnum() for text in wordnet.examples]
        word_and_synset = zip(index.word_of_sense.tolist(), synset_of_sense.tolist(), strict=True)
        sense_of = {pair: sense for sense, pair in enumerate(word_and_synset)}
        # The tagger often misjudges such short phrases, so any part of speech will do.
        same_lemma = index.words_named(index.lemmas)
        for span, text_batch in _tokenized(self.finder, texts):
            found, word = self.finder.find(text_batch)
            word = device.get(word)
            synsets = synset_of_example[span][device.get(text_batch.text_of(device, found.first))]
            sense = np.full(len(word), UNLABELED)
            for row, (words, synset) in enumerate(zip(same_lemma[word].tolist(), synsets.tolist(), strict=True)):
                sense[row] = max(sense_of.get((one, synset), UNLABELED) for one in words)
            is_labeled = sense != UNLABELED
            labeled = found.take(device.put(is_labeled))
            senses = np.repeat(sense[is_labeled, None], 2, axis=1)
            origin = np.full(len(senses), WORDNET_EXAMPLE)
            yield from self._labeled_and_neighbors(text_batch, labeled, senses, origin, found, word)

    def raw(self, sentences: pa.Table) -> Iterator[Rows]:
        """Yield the ambiguous words within the spans of a table of examples."""
        get = self.device.get
        for _, text_batch, spans in chunks(self.finder.pipeline, sentences):
            found, word = self.finder.find(text_batch)
            span = spans.take(text_batch.text_of(self.device, found.first))
            is_inside = get((span.first <= found.first) & (found.last <= span.last))
            yield self._unlabeled(text_batch, found, get(word), is_inside, np.full(len(word), RAW_TEXT))

    def _labeled_and_neighbors(
        self,
        text_batch: TextBatch,
        labeled: Occurrences,
        senses: np.ndarray,
        origin: np.ndarray,
        found: Occurrences,
        found_word: np.ndarray,
    ) -> Iterator[Rows]:
        """The teacher reads the sentence of an ambiguous labeled word anyway, so it labels the rest at no cost."""
        get = self.device.get
        word = self.index.word_of_sense[senses[:, 0]]
        yield self._rows(text_batch, labeled, word, senses, origin)

        is_taken = np.zeros(len(text_batch.start), bool)
        is_taken[get(self.device.ranges(labeled.first, labeled.last + 1 - labeled.first)[0])] = True
        is_free = ~is_taken[get(found.first)] & ~is_taken[get(found.last)]
        is_ambiguous = self.index.sense_counts[word] > 1
        origin_at = np.full(len(text_batch.start), RAW_TEXT)  # at the first token of each sentence that is read
        origin_at[get(labeled.sentence_start)[is_ambiguous]] = origin[is_ambiguous]
        found_origin = origin_at[get(found.sentence_start)]
        yield self._unlabeled(text_batch, found, found_word, is_free & (found_origin != RAW_TEXT), found_origin)

    def _unlabeled(
        self, text_batch: TextBatch, found: Occurrences, word: np.ndarray, is_wanted: np.ndarray, origin: np.ndarray
    ) -> Rows:
        is_kept = is_wanted & (self.index.sense_counts[word] > 1)
        senses = np.full((is_kept.sum(), 2), UNLABELED)
        return self._rows(text_batch, found.take(self.device.put(is_kept)), word[is_kept], senses, origin[is_kept])

    def _rows(
        self, text_batch: TextBatch, found: Occurrences, word: np.ndarray, senses: np.ndarray, origin: np.ndarray
    ) -> Rows:
        device = self.device
        features = sparse.close_up(device, sparse.extract(device, text_batch, found, near=True))
        keys = short_keys(device.get(features.keys))
        dense = device.get(self._dense(text_batch, found)).astype(np.float16)
        windows = sentences_of(device, text_batch, found)
        return Rows(word, senses, origin, dense, device.get(features.counts), keys, windows)


def tagged_batches(finder: Finder, index: SenseIndex, texts: Sequence[TaggedText]) -> Iterator[TaggedBatch]:
    """Yield tagged texts in batches. Raises WsdError for an instance with no sense, or one that the index lacks."""
    device = finder.device
    sense_of_key = {key: sense for sense, key in enumerate(index.keys.to_pylist())}
    for span, text_batch in _tokenized(finder, [tagged.text for tagged in texts]):
        instances = [instance for tagged in texts[span] for instance in tagged.instances]
        instance_counts = [len(tagged.instances) for tagged in texts[span]]
        text = np.repeat(np.arange(len(instance_counts)), instance_counts)
        senses = np.array([_two_senses(instance, sense_of_key) for instance in instances], np.int64).reshape(-1, 2)
        spans = np.array([instance.span for instance in instances], np.int64).reshape(-1, 2)

        # Instances count characters, and tokens count bytes.
        data = text_batch.texts.data
        text_start = device.get(characters_before(device, data, text_batch.texts.offsets))[text]
        token_start = device.get(characters_before(device, data, text_batch.start))
        token_end = device.get(characters_before(device, data, text_batch.end))
        first = np.searchsorted(token_end, text_start + spans[:, 0], side="right")
        last = np.searchsorted(token_start, text_start + spans[:, 1]) - 1
        occurrences = text_batch.occurrences(device, device.put(first), device.put(last))
        yield TaggedBatch(text_batch, occurrences, senses, span.start + text)


def _two_senses(instance: Instance, sense_of_key: dict[str, int]) -> tuple[int, int]:
    if not instance.senses:
        raise WsdError(f"{instance.place}: instance {instance.id!r} has no sense. Give the key with --key")
    for key in instance.senses:
        if key not in sense_of_key:
            raise WsdError(f"{instance.place}: {key} is no sense key of this WordNet")
    return sense_of_key[instance.senses[0]], sense_of_key[instance.senses[-1]]


def _tokenized(finder: Finder, texts: Sequence[str]) -> Iterator[tuple[slice, TextBatch]]:
    for span in spans_within([len(text) for text in texts], finder.device.batch_bytes):
        yield span, finder.pipeline.tokenizer.tokenize(Texts.from_arrow(finder.device, strings(texts[span])))

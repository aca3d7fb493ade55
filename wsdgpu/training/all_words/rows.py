"""The occurrences that an all-words model learns from, with their features."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import numbers, spans_within, strings
from wsdgpu.core.errors import WsdError
from wsdgpu.features import sparse
from wsdgpu.features.encoder_windows import Windows, sentences_of
from wsdgpu.features.vectors import VectorFeatures, WordVectors
from wsdgpu.formats.annotated.all_words import TaggedText
from wsdgpu.lexicon.finder import Finder
from wsdgpu.lexicon.sense_index import SenseIndex
from wsdgpu.lexicon.wordnet import WordNet
from wsdgpu.models.shared_experts import NEAR_SIZE, short_keys
from wsdgpu.text.examples import chunks
from wsdgpu.text.tokenizer import Passages, Texts, characters_before
from wsdgpu_kernels.text.annotated import Occurrences

# Where a row is from, if not from a tagged text, which has a number.
WORDNET_EXAMPLE, RAW_TEXT = -1, -2
UNLABELED = -1
# How many more tags against than for a phrase are forgiven, by part of speech. SemCor is older than many noun phrases.
DOUBTS = (4, 0, 1, 0)


class Rows(NamedTuple):
    """On the host."""

    word: np.ndarray
    senses: np.ndarray  # two right ones in the index, which are mostly the same, or UNLABELED
    origin: np.ndarray
    dense: np.ndarray
    key_counts: np.ndarray
    keys: np.ndarray  # of all rows, end to end
    windows: Windows  # for the teacher

    @classmethod
    def join(cls, parts: Sequence["Rows"]) -> "Rows":
        *arrays, windows = zip(*parts, strict=True)
        return cls._make([*map(np.concatenate, arrays), Windows.join(windows)])


class RowMaker:
    def __init__(self, finder: Finder, index: SenseIndex, vectors: WordVectors) -> None:
        self.finder, self.index, self.device = finder, index, finder.device
        self._dense = VectorFeatures(self.device, vectors, NEAR_SIZE)

    def tagged(self, texts: Sequence[TaggedText]) -> Iterator[Rows]:
        """The tagged words, and the ambiguous words beside them that have no tag, as the teacher reads those anyway."""
        get, put = self.device.get, self.device.put
        for passages, tagged, senses, origin in tagged_occurrences(self.finder, self.index, texts):
            found, word = self.finder.find(passages)
            is_tagged = np.zeros(len(passages.start), bool)
            is_tagged[get(self.device.ranges(tagged.first, tagged.last + 1 - tagged.first)[0])] = True
            is_free = ~is_tagged[get(found.first)] & ~is_tagged[get(found.last)]
            is_free &= np.isin(get(found.sentence_start), get(tagged.sentence_start))
            yield self._rows(passages, tagged, self.index.word_of_sense[senses[:, 0]], senses, origin)
            yield self._unlabeled(passages, found.take(put(is_free)), get(word)[is_free])

    def examples(self, wordnet: WordNet, synset_of_sense: np.ndarray) -> Iterator[Rows]:
        """In WordNet's example of a synset, a word that has that synset has that sense."""
        index, get = self.index, self.device.get
        synsets = np.array([place for place, synset in enumerate(wordnet.synsets) for _ in synset.examples], np.int64)
        texts = [text[0].upper() + text[1:] + "." * text[-1].isalnum() for text in wordnet.examples]
        sense_of = {
            pair: at for at, pair in enumerate(zip(index.word_of_sense.tolist(), synset_of_sense.tolist(), strict=True))
        }
        # The tagger often misjudges such short phrases, so any part of speech will do.
        namesakes = index.words_named(index.lemmas)
        for span, passages in _tokenized(self.finder, texts):
            found, word = self.finder.find(passages)
            pairs = zip(
                namesakes[get(word)].tolist(),
                synsets[span][get(passages.text_of(self.device, found.first))].tolist(),
                strict=True,
            )
            sense = np.array(
                [max(sense_of.get((one, synset), UNLABELED) for one in words) for words, synset in pairs], np.int64
            )
            found, sense = found.take(self.device.put(sense != UNLABELED)), sense[sense != UNLABELED]
            senses, origin = np.stack([sense, sense], axis=1), np.full(len(sense), WORDNET_EXAMPLE)
            yield self._rows(passages, found, index.word_of_sense[sense], senses, origin)

    def raw(self, sentences: pa.Table) -> Iterator[Rows]:
        """The ambiguous words within the spans of some examples."""
        for _, passages, spans in chunks(self.finder.pipeline, sentences):
            found, word = self.finder.find(passages)
            span = spans.take(passages.text_of(self.device, found.first))
            inside = (span.first <= found.first) & (found.last <= span.last)
            yield self._unlabeled(passages, found.take(inside), self.device.get(word[inside]))

    def _unlabeled(self, passages: Passages, found: Occurrences, word: np.ndarray) -> Rows:
        is_ambiguous = self.index.sense_counts[word] > 1
        found, word = found.take(self.device.put(is_ambiguous)), word[is_ambiguous]
        return self._rows(passages, found, word, np.full((len(word), 2), UNLABELED), np.full(len(word), RAW_TEXT))

    def _rows(
        self, passages: Passages, found: Occurrences, word: np.ndarray, senses: np.ndarray, origin: np.ndarray
    ) -> Rows:
        device = self.device
        keys, counts = map(device.get, sparse.close_up(device, sparse.extract(device, passages, found, near=True)))
        dense = device.get(self._dense(passages, found))
        return Rows(word, senses, origin, dense, counts, short_keys(keys), sentences_of(device, passages, found))


def tagged_occurrences(
    finder: Finder, index: SenseIndex, texts: Sequence[TaggedText]
) -> Iterator[tuple[Passages, Occurrences, np.ndarray, np.ndarray]]:
    """Batches of texts with their instances, two senses of each, and the number of its text."""
    device, place_of = finder.device, {key: place for place, key in enumerate(index.keys.to_pylist())}
    for span, passages in _tokenized(finder, [tagged.text for tagged in texts]):
        instances = [(number, one) for number, tagged in enumerate(texts[span]) for one in tagged.instances]
        for _, one in instances:
            if not one.senses:
                raise WsdError(f"{one.place}: instance {one.id!r} has no sense. Give the key with --key")
            if unknown := [sense for sense in one.senses if sense not in place_of]:
                raise WsdError(f"{one.place}: {unknown[0]} is no sense key of this WordNet")
        senses = np.array(
            [[place_of[one.senses[0]], place_of[one.senses[-1]]] for _, one in instances], np.int64
        ).reshape(-1, 2)
        number, start, end = np.array([(number, *one.span) for number, one in instances], np.int64).reshape(-1, 3).T
        base, starts, ends = (
            device.get(characters_before(device, passages.texts.data, places))
            for places in (passages.texts.offsets, passages.start, passages.end)
        )
        first, last = (
            np.searchsorted(ends, base[number] + start, "right"),
            np.searchsorted(starts, base[number] + end) - 1,
        )
        yield passages, passages.occurrences(device, device.put(first), device.put(last)), senses, span.start + number


def misleading_phrases(finder: Finder, index: SenseIndex, texts: Sequence[TaggedText]) -> np.ndarray:
    """The words of several tokens whose places the texts mostly tag as something else, such as "go to"."""
    get, balance = finder.device.get, np.zeros(len(index))
    for passages, tagged, senses, _ in tagged_occurrences(finder, index, texts):
        found, word = finder.find(passages)
        first, last, word = get(found.first), get(found.last), get(word)
        tagged_as = np.full(len(passages.start), UNLABELED)
        tagged_as[get(tagged.last)] = tagged_as[get(tagged.first)] = index.word_of_sense[senses[:, 0]]
        differs = np.maximum(tagged_as[first], tagged_as[last]) != UNLABELED
        np.add.at(balance, word, (last > first) * np.where(tagged_as[first] == word, 1, -1 * differs))
    has_article = numbers(pc.match_substring_regex(index.lemmas, "^(a|the) ").cast(pa.uint8()))
    return np.flatnonzero(balance < -np.where(has_article, 0, np.array(DOUBTS)[index.pos]))


def _tokenized(finder: Finder, texts: Sequence[str]) -> Iterator[tuple[slice, Passages]]:
    for span in spans_within([len(text) for text in texts], finder.device.batch_bytes):
        yield span, finder.pipeline.tokenizer.tokenize(Texts.from_arrow(finder.device, strings(texts[span])))

"""The words that a labeler answers for: a trained model's, all of WordNet's, or the first in front of the second."""

from functools import cached_property
from typing import Protocol

import numpy as np

from wsdgpu.core.arrays import strings
from wsdgpu.core.device import Array, Device
from wsdgpu.core.errors import WsdError
from wsdgpu.features import sparse
from wsdgpu.labeling.naming import Mention, WordIndex
from wsdgpu.labeling.record_maker import EXPERT, FALLBACK, ONLY_SENSE, Names
from wsdgpu.lexicon.finder import Finder
from wsdgpu.lexicon.sense_index import POS
from wsdgpu.models.all_words import AllWordsModel
from wsdgpu.models.predictors import make_predictor
from wsdgpu.models.shared_experts import SharedPredictor
from wsdgpu.models.trained import Model
from wsdgpu.text.inventory import plain, spellings_of
from wsdgpu.text.morphology import morphology
from wsdgpu.text.pipeline import Pipeline, surroundings
from wsdgpu.text.tokenizer import Passages
from wsdgpu.text.words import NO_WORD, POS_OF_USE, Matcher
from wsdgpu_kernels.text.annotated import Occurrences


class Vocabulary(Protocol):
    """Words go by their places in `names`."""

    pipeline: Pipeline
    names: Names

    def find(self, passages: Passages) -> tuple[Occurrences, Array]:
        """The occurrences in running text, annotated and in order, and their words."""

    def spellings(self, lemma: str) -> set[str]:
        """What to look for in a text that is said to hold a word."""

    def named(self, mentions: list[Mention]) -> np.ndarray:
        """The word that each example means, or NO_WORD."""

    def probabilities(self, passages: Passages, occurrences: Occurrences, word: Array) -> Array:
        """A row for each of at least one occurrence, with zeros past its word's senses."""


def open_vocabulary(model: Model | AllWordsModel, device: Device, *, all_words: bool) -> Vocabulary:
    """With `all_words`, the built-in model takes the words that a trained model lacks."""
    if not isinstance(model, Model):
        return WordNetWords(model, device)
    own = TrainedWords(model, device)
    return Layered(own, WordNetWords(AllWordsModel.built_in(), device)) if all_words else own


class TrainedWords:
    def __init__(self, model: Model, device: Device) -> None:
        self.pipeline, self._words = Pipeline(model.pipeline, device), model.words
        self._matcher, self._predictor = Matcher(self.pipeline, model.words), make_predictor(model, device)
        self.names = Names(
            strings(word.lemma for word in model.words),
            np.array([POS_OF_USE.index(word.pos) if len(word.pos) == 1 else 0 for word in model.words]),
            np.full(len(model.words), EXPERT),
            model.sense_counts,
            {"sense": strings(sense for word in model.words for sense in word.senses)},
        )

    def find(self, passages: Passages) -> tuple[Occurrences, Array]:
        found = self._matcher.forms.find(passages)
        self.pipeline.tag(passages, *surroundings(self.pipeline.device, found.occurrences, sparse.REACH))
        word = self._matcher.resolve(passages, found)
        occurrences = found.take(word != NO_WORD).occurrences
        self.pipeline.parse(passages, occurrences)
        return occurrences, word[word != NO_WORD]

    def spellings(self, lemma: str) -> set[str]:
        return self._index.spellings(lemma)

    def named(self, mentions: list[Mention]) -> np.ndarray:
        return np.array([self._index.find(*mention) for mention in mentions], np.int64)

    def probabilities(self, passages: Passages, occurrences: Occurrences, word: Array) -> Array:
        return self._predictor(passages, occurrences, word)

    @cached_property
    def _index(self) -> WordIndex:
        return WordIndex(self._words, self.pipeline)


class WordNetWords:
    def __init__(self, model: AllWordsModel, device: Device) -> None:
        self.pipeline, self._index = Pipeline(model.pipeline, device), (index := model.index)
        self.finder, self._predictor = (
            Finder(self.pipeline, index),
            SharedPredictor(device, model.experts, index, model.vectors),
        )
        self.names = Names(
            index.lemmas,
            np.array([POS_OF_USE.index(pos) for pos in POS])[index.pos],
            np.where(model.experts.has_expert, EXPERT, np.where(index.sense_counts == 1, ONLY_SENSE, FALLBACK)),
            index.sense_counts.astype(np.int64),
            {"sense": index.keys, "synset": index.synsets, "supersense": index.supersenses},
        )

    def find(self, passages: Passages) -> tuple[Occurrences, Array]:
        return self.finder.find(passages)

    def spellings(self, lemma: str) -> set[str]:
        return spellings_of(lemma, self.pipeline)

    def named(self, mentions: list[Mention]) -> np.ndarray:
        """A given part of speech binds. The tagger's gives way to the commonest if WordNet lacks the word in it."""
        names = [one.lemma or morphology().lemma(plain(one.form), one.pos or one.tagged_pos) for one in mentions]
        words = self._index.words_named(strings(map(plain, names)))
        for row in np.flatnonzero((words == NO_WORD).all(axis=1)).tolist():
            names[row] = morphology().lemma(plain(names[row]), mentions[row].pos or mentions[row].tagged_pos)
        words = self._index.words_named(strings(map(plain, names)))
        wanted = np.array([POS.find(one.pos or one.tagged_pos) for one in mentions])[:, None] == np.arange(len(POS))
        is_open = (words != NO_WORD) & (wanted | np.array([one.pos is None for one in mentions])[:, None])
        merit = np.where(is_open, np.where(wanted, np.inf, self._index.frequency[words]), -np.inf)
        return np.where(is_open.any(axis=1), words[np.arange(len(words)), merit.argmax(axis=1)], NO_WORD)

    def probabilities(self, passages: Passages, occurrences: Occurrences, word: Array) -> Array:
        return self._predictor(passages, occurrences, word)


class Layered:
    """The trained model's words come first, and WordNet's phrases make way for them."""

    def __init__(self, own: TrainedWords, rest: WordNetWords) -> None:
        if own.pipeline.name != rest.pipeline.name:
            raise WsdError(f"only a model of English can stand before the built-in one, not one of {own.pipeline.name}")
        self.pipeline, self.names = own.pipeline, own.names.followed_by(rest.names)
        self._own, self._rest, self._count = own, rest, len(own.names.lemmas)

    def find(self, passages: Passages) -> tuple[Occurrences, Array]:
        device, xp = self.pipeline.device, self.pipeline.device.xp
        # The trained model's parse stops early, and the full one must start afresh.
        unparsed = passages.tokens.head.copy(), passages.tokens.relation.copy()
        own, own_word = self._own.find(passages)
        passages.tokens.head[:], passages.tokens.relation[:] = unparsed
        taken = xp.zeros(len(passages.start), np.uint8)
        taken[device.ranges(own.first, own.last + 1 - own.first)[0]] = 1
        rest, word = self._rest.finder.find(passages, taken)
        both = Occurrences(*(xp.concatenate(columns) for columns in zip(own, rest, strict=True)))
        order = xp.argsort(both.first)
        return both.take(order), xp.concatenate([own_word, self._count + word])[order]

    def spellings(self, lemma: str) -> set[str]:
        return self._own.spellings(lemma)

    def named(self, mentions: list[Mention]) -> np.ndarray:
        own, rest = self._own.named(mentions), self._rest.named(mentions)
        return np.where((own == NO_WORD) & (rest != NO_WORD), self._count + rest, own)

    def probabilities(self, passages: Passages, occurrences: Occurrences, word: Array) -> Array:
        is_own, xp = word < self._count, self.pipeline.device.xp
        own = probabilities_where(is_own, self._own, passages, occurrences, word)
        rest = probabilities_where(~is_own, self._rest, passages, occurrences, word - self._count)
        narrow, wide = sorted((own, rest), key=lambda part: part.shape[1])
        xp.add(wide[:, : narrow.shape[1]], narrow, out=wide[:, : narrow.shape[1]])
        return wide


def probabilities_where(
    chosen: Array, vocabulary: Vocabulary, passages: Passages, occurrences: Occurrences, word: Array
) -> Array:
    """The other occurrences get rows of zeros."""
    xp = vocabulary.pipeline.device.xp
    if not bool(chosen.any()):
        return xp.zeros((len(word), 1), np.float32)
    if bool(chosen.all()):
        return vocabulary.probabilities(passages, occurrences, word)
    found = vocabulary.probabilities(passages, occurrences.take(chosen), word[chosen])
    probabilities = xp.zeros((len(word), found.shape[1]), np.float32)
    probabilities[chosen] = found
    return probabilities

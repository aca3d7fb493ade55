"""The words that a labeler answers for: a trained model's, all of WordNet's, or the first in front of the second."""

from functools import cached_property
from typing import Protocol

import numpy as np

from wsdgpu.core.arrays import strings
from wsdgpu.core.device import Array, Device
from wsdgpu.core.errors import WsdError
from wsdgpu.features import sparse
from wsdgpu.labeling.corrections import Corrections
from wsdgpu.labeling.discourse import shared_in_documents
from wsdgpu.labeling.naming import Mention, WordIndex
from wsdgpu.labeling.options import USUAL_OPTIONS, LabelOptions
from wsdgpu.labeling.record_maker import EXPERT, FALLBACK, ONLY_SENSE, Choices, Names
from wsdgpu.lexicon.finder import Finder, Found
from wsdgpu.lexicon.sense_index import POS
from wsdgpu.models.all_words import AllWordsModel
from wsdgpu.models.encoder_head import AccuratePredictor, EncoderHead
from wsdgpu.models.familiarity import NO_PROTOTYPES, Familiarity
from wsdgpu.models.predictors import make_predictor
from wsdgpu.models.shared_experts import SharedPredictor
from wsdgpu.models.synset_ids import synset_ids
from wsdgpu.models.trained import Model
from wsdgpu.text.inventory import normalize_word, spellings_of
from wsdgpu.text.morphology import morphology
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.text.tokenizer import TextBatch
from wsdgpu.text.words import NO_WORD, POS_OF_COARSE_TAG, Matcher
from wsdgpu_kernels.models.shared_experts import Prediction
from wsdgpu_kernels.text.annotated import Occurrences


class Vocabulary(Protocol):
    """Some words, with the means to find them and to choose their senses. A word's number is its place in `names`."""

    pipeline: Pipeline
    names: Names

    def find(self, text_batch: TextBatch, is_wanted: Array = None) -> Found:
        """Give the occurrences in running text, in order and with the text around them tagged.

        If only some words are to be labeled, `is_wanted` has a byte for each word, so that no other phrase hides them.
        """

    def parse(self, text_batch: TextBatch, occurrences: Occurrences) -> None:
        """Parse what `choose` needs for those of the found occurrences that are to be labeled, unless `find` has."""

    def spellings(self, lemma: str) -> set[str]:
        """Give the forms to look for in a text that is said to hold a word."""

    def named(self, mentions: list[Mention]) -> np.ndarray:
        """Give the word that each example means, or NO_WORD."""

    def choose(self, found: Found, ranks: int) -> Choices:
        """Give up to `ranks` senses for each of at least one parsed occurrence."""


def open_vocabulary(model: Model | AllWordsModel, device: Device, options: LabelOptions) -> Vocabulary:
    """Put a model on a device. With `all_words`, the built-in model takes the words that a trained model lacks."""
    if not isinstance(model, Model):
        return WordNetWords(model, device, options)
    own = TrainedWords(model, device, with_familiarity=options.familiarity)
    return Layered(own, WordNetWords(AllWordsModel.built_in(), device, options)) if options.all_words else own


class TrainedWords:
    """The vocabulary of a model that `train` made. Raises WsdError if it is to give a familiarity and cannot."""

    def __init__(self, model: Model, device: Device, *, with_familiarity: bool = False) -> None:
        if with_familiarity and not model.prototypes:
            raise WsdError(NO_PROTOTYPES)
        self.model = model
        self._with_familiarity = with_familiarity
        self.pipeline = Pipeline(model.pipeline, device)
        self._words = model.words
        self._matcher = Matcher(self.pipeline, model.words)
        self._predictor = make_predictor(model, device)
        votes = np.array([word.has_one_sense_per_document for word in model.words])
        self._votes = device.put(votes) if votes.any() else None
        self.names = Names(
            lemmas=strings(word.lemma for word in model.words),
            fixed_tag=np.array(
                [POS_OF_COARSE_TAG.index(word.pos) if len(word.pos) == 1 else 0 for word in model.words]
            ),
            source=np.where(model.sense_counts == 1, ONLY_SENSE, EXPERT),
            sense_counts=model.sense_counts,
            senses={"sense": strings(sense for word in model.words for sense in word.senses)},
        )

    def find(self, text_batch: TextBatch, is_wanted: Array = None) -> Found:
        found = self._matcher.forms.find(text_batch)
        self.pipeline.tag_around(text_batch, found.occurrences, sparse.REACH)
        word = self._matcher.resolve(text_batch, found)
        is_word = word != NO_WORD
        return Found.certain(self.pipeline.device, text_batch, found.take(is_word).occurrences, word[is_word])

    def parse(self, text_batch: TextBatch, occurrences: Occurrences) -> None:
        self.pipeline.parse(text_batch, occurrences)

    def spellings(self, lemma: str) -> set[str]:
        return self._index.spellings(lemma)

    def named(self, mentions: list[Mention]) -> np.ndarray:
        return np.array([self._index.find(*mention) for mention in mentions], np.int64)

    def choose(self, found: Found, ranks: int) -> Choices:
        device = self.pipeline.device
        probabilities = self.probabilities(found)
        if self._votes is not None:
            document = found.occurrences.document_start
            probabilities = shared_in_documents(device, probabilities, document, found.word, self._votes[found.word])
        choices = Choices.likeliest(device, probabilities, ranks)
        return choices._replace(familiarity=self.familiarity(found)) if self._with_familiarity else choices

    def probabilities(self, found: Found) -> Array:
        """Give [occurrence, sense] probabilities on the device."""
        return self._predictor(found.text_batch, found.occurrences, found.word)

    def familiarity(self, found: Found) -> np.ndarray:
        """Give each occurrence's familiarity on the host. The model must have prototypes."""
        return self.pipeline.device.get(self._familiarity(found.text_batch, found.occurrences, found.word))

    @cached_property
    def _familiarity(self) -> Familiarity:
        model = self.model
        assert model.prototypes and model.vectors
        return Familiarity(self.pipeline.device, model.prototypes, model.vectors, model.sense_counts)

    @cached_property
    def _index(self) -> WordIndex:
        return WordIndex(self._words, self.pipeline)


class WordNetWords:
    """The vocabulary of an all-words model, such as the built-in one."""

    def __init__(self, model: AllWordsModel, device: Device, options: LabelOptions = USUAL_OPTIONS) -> None:
        index = model.index
        self.index = index
        self.pipeline = Pipeline(model.pipeline, device)
        self.finder = Finder(self.pipeline, index)
        self._predictor: SharedPredictor
        if options.accurate:
            self._predictor = AccuratePredictor(device, model, EncoderHead.load(options.head), options.encoder)
            has_expert = index.sense_counts > 1
        else:
            self._predictor = SharedPredictor(device, model.experts, index, model.vectors, model.temperature)
            has_expert = model.experts.has_expert
        source_without_expert = np.where(index.sense_counts == 1, ONLY_SENSE, FALLBACK)
        senses = {"sense": index.keys, "synset": index.synsets, "supersense": index.supersenses}
        if options.synset_ids:
            senses |= synset_ids(index)
        self._supersense: Array = device.put(index.supersense_numbers) if options.supersense_probability else None
        self._first_sense = device.put(index.first_sense)
        self.names = Names(
            lemmas=index.lemmas,
            fixed_tag=np.array([POS_OF_COARSE_TAG.index(pos) for pos in POS])[index.pos],
            source=np.where(has_expert, EXPERT, source_without_expert),
            sense_counts=index.sense_counts.astype(np.int64),
            senses=senses,
        )

    def find(self, text_batch: TextBatch, is_wanted: Array = None) -> Found:
        return self.finder.read(self.finder.mend(text_batch), is_wanted=is_wanted)

    def parse(self, text_batch: TextBatch, occurrences: Occurrences) -> None:
        """The finder has parsed all the text."""

    def spellings(self, lemma: str) -> set[str]:
        return spellings_of(lemma, self.pipeline)

    def named(self, mentions: list[Mention]) -> np.ndarray:
        """A given part of speech binds. The tagger's gives way to the commonest if WordNet lacks the word in it."""
        pos = [mention.pos or mention.tagged_pos for mention in mentions]
        lemmas = []
        for mention, own_pos in zip(mentions, pos, strict=True):
            lemmas.append(normalize_word(mention.lemma or morphology().lemma(normalize_word(mention.form), own_pos)))
        words = self.index.words_named(strings(lemmas))
        # A lemma that WordNet lacks may be an inflected form.
        unknown = np.flatnonzero((words == NO_WORD).all(axis=1)).tolist()
        if unknown:
            base_forms = strings(normalize_word(morphology().lemma(lemmas[row], pos[row])) for row in unknown)
            words[unknown] = self.index.words_named(base_forms)

        is_own_pos = np.array([POS.find(own_pos) for own_pos in pos])[:, None] == np.arange(len(POS))
        may_change_pos = np.array([mention.pos is None for mention in mentions])[:, None]
        is_possible = (words != NO_WORD) & (is_own_pos | may_change_pos)
        preference = np.where(is_own_pos, np.inf, self.index.frequency[words])
        best = np.where(is_possible, preference, -np.inf).argmax(axis=1)
        return np.where(is_possible.any(axis=1), words[np.arange(len(words)), best], NO_WORD)

    def choose(self, found: Found, ranks: int) -> Choices:
        device = self.pipeline.device
        all_senses = ranks > 1 or self._supersense is not None
        prediction = self._predictor.predict(
            found.text_batch, found.occurrences, found.word, all_senses=all_senses, allowed=found.senses
        )
        if ranks > 1:
            choices = Choices.likeliest(device, prediction.probabilities, ranks)
        else:
            choices = Choices(device.get(prediction.best)[:, None], device.get(prediction.probability)[:, None])
        # A sense is right only if the span, the lemma and the part of speech are.
        confidence = device.get(found.confidence)
        choices = choices._replace(probabilities=choices.probabilities * confidence[:, None])
        if self._supersense is None:
            return choices
        return choices._replace(supersense_probability=self._supersense_shares(found.word, prediction) * confidence)

    def probabilities(self, found: Found) -> Array:
        """Give [occurrence, sense] probabilities on the device, given that each occurrence is of its word."""
        arguments = found.text_batch, found.occurrences, found.word
        return self._predictor.predict(*arguments, all_senses=True, allowed=found.senses).probabilities

    def _supersense_shares(self, word: Array, prediction: Prediction) -> np.ndarray:
        """The probability of all the senses that have the chosen sense's supersense."""
        device = self.pipeline.device
        first = self._first_sense[word]
        sense, row = device.ranges(first, self._first_sense[word + 1] - first)
        is_alike = self._supersense[sense] == self._supersense[first + prediction.best][row]
        shares = prediction.probabilities[row, sense - first[row]] * is_alike
        # The host adds them in a fixed order.
        return np.minimum(np.bincount(device.get(row), device.get(shares)), 1).astype(np.float32)


class Layered:
    """The trained model's words come first, and WordNet's phrases make way for them.

    A trained word that only corrects one of WordNet's does not come first. Such pairs are numbered after all others.
    """

    def __init__(self, own: TrainedWords, rest: WordNetWords) -> None:
        if own.pipeline.name != rest.pipeline.name:
            raise WsdError(f"only a model of English can stand before the built-in one, not one of {own.pipeline.name}")
        self.pipeline = own.pipeline
        self._corrections = Corrections(own.model, rest.index, rest.names)
        self.names = own.names.followed_by(rest.names).followed_by(self._corrections.names)
        self._own = own
        self._rest = rest
        self._own_count = len(own.names.lemmas)
        self._first_pair = self._own_count + len(rest.names.lemmas)
        # The number under which each word is labeled, and last that of NO_WORD. Of several pairs the first counts.
        self._labeled_as = np.append(np.arange(self._first_pair), NO_WORD)
        pairs = self._first_pair + np.arange(len(self._corrections))[::-1]
        self._labeled_as[self._corrections.own_word[::-1]] = pairs
        self._labeled_as[self._own_count + self._corrections.wordnet_word[::-1]] = pairs
        self._labeled_as_on_device = self.pipeline.device.put(self._labeled_as)

    def find(self, text_batch: TextBatch, is_wanted: Array = None) -> Found:
        device = self.pipeline.device
        xp = device.xp
        own = self._own.find(text_batch)
        # The trained model reads the tokens as it learned them, and the built-in one reads them mended.
        mended = self._rest.finder.mend(text_batch, kept=_tokens_in(device, text_batch, own.occurrences))
        own_occurrences = _same_occurrences(device, own.occurrences, text_batch, mended)
        rest_is_wanted = None if is_wanted is None else is_wanted[self._own_count : self._first_pair]
        comes_first = self._labeled_as_on_device[own.word] == own.word
        taken = _tokens_in(device, mended, own_occurrences.take(comes_first))
        rest = self._rest.finder.read(mended, taken, rest_is_wanted)
        if len(self._corrections):
            # The occurrences of a correcting word stay only where the built-in model has found nothing.
            is_free = _tokens_in(device, mended, rest.occurrences)[own_occurrences.first] == 0
            own = own.take(is_free)
            own_occurrences = own_occurrences.take(is_free)
        columns = zip(own_occurrences, rest.occurrences, strict=True)
        both = Found(
            mended,
            Occurrences(*map(xp.concatenate, columns)),
            self._labeled_as_on_device[xp.concatenate([own.word, self._own_count + rest.word])],
            xp.concatenate([own.confidence, rest.confidence]),
            xp.concatenate([own.senses, rest.senses]),
            unmended=text_batch,
        )
        return both.take(xp.argsort(both.occurrences.first))

    def parse(self, text_batch: TextBatch, occurrences: Occurrences) -> None:
        self._rest.parse(text_batch, occurrences)

    def spellings(self, lemma: str) -> set[str]:
        return self._own.spellings(lemma)

    def named(self, mentions: list[Mention]) -> np.ndarray:
        own = self._own.named(mentions)
        rest = self._rest.named(mentions)
        return self._labeled_as[np.where((own == NO_WORD) & (rest != NO_WORD), self._own_count + rest, own)]

    def choose(self, found: Found, ranks: int) -> Choices:
        choices = Choices.none(len(found.word), ranks)
        is_own = found.word < self._own_count
        own = found
        if found.unmended is not None:
            occurrences = _same_occurrences(self.pipeline.device, found.occurrences, found.text_batch, found.unmended)
            own = found._replace(text_batch=found.unmended, occurrences=occurrences)
            self._own.parse(found.unmended, occurrences.take(is_own))
        choose_where(is_own, self._own, own, choices)
        is_pair = found.word >= self._first_pair
        choose_where(~is_own & ~is_pair, self._rest, found._replace(word=found.word - self._own_count), choices)
        if len(self._corrections) and is_pair.any():
            choices.fill(
                np.flatnonzero(self.pipeline.device.get(is_pair)), self._choose_corrected(found.take(is_pair), ranks)
            )
        return choices

    def _choose_corrected(self, found: Found, ranks: int) -> Choices:
        device = self.pipeline.device
        pair = device.get(found.word) - self._first_pair
        own = found._replace(word=device.put(self._corrections.own_word[pair]))
        rest = found._replace(word=device.put(self._corrections.wordnet_word[pair]))
        by_own = device.get(self._own.probabilities(own))
        by_rest = device.get(self._rest.probabilities(rest))
        mixed = self._corrections.mix(pair, by_own, by_rest, self._own.familiarity(own))
        return Choices.likeliest(device, device.put(mixed * device.get(found.confidence)[:, None]), ranks)


def choose_where(is_chosen: Array, vocabulary: Vocabulary, found: Found, out: Choices) -> None:
    """Let `vocabulary` fill the rows of `out` where `is_chosen` is true."""
    rows = np.flatnonzero(vocabulary.pipeline.device.get(is_chosen))
    if len(rows):
        ranks = out.senses.shape[1]
        out.fill(rows, vocabulary.choose(found.take(is_chosen), ranks))


def _tokens_in(device: Device, text_batch: TextBatch, occurrences: Occurrences) -> Array:
    """A byte for each token, which is 1 if it is in an occurrence."""
    tokens, _ = device.ranges(occurrences.first, occurrences.last + 1 - occurrences.first)
    is_inside = device.xp.zeros(len(text_batch.start), np.uint8)
    is_inside[tokens] = 1
    return is_inside


def _same_occurrences(device: Device, occurrences: Occurrences, old: TextBatch, new: TextBatch) -> Occurrences:
    """The occurrences in `new` that begin and end where some in `old` do. One of the two is the other, mended."""
    first = occurrences.first
    last = occurrences.last
    if len(new.start) != len(old.start):
        first = device.xp.searchsorted(new.start, old.start[first])
        last = device.xp.searchsorted(new.end, old.end[last])
    return new.occurrences(device, first, last)

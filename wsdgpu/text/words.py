"""The words that a model knows, and finding them in text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wsdgpu.core.arrays import lookup_table, strings
from wsdgpu.core.device import Array, Device
from wsdgpu.text.pipeline import UNIVERSAL, Pipeline
from wsdgpu.text.tokenizer import TextBatch, Texts
from wsdgpu_kernels.text import matching, tagset
from wsdgpu_kernels.text.annotated import Occurrences
from wsdgpu_kernels.text.tokens import CAPITALS

# The coarse tags: untagged, noun, base verb, inflected verb, adjective, adverb, and anything else.
COARSE_TAGS = "-nbvarx"
POS_OF_COARSE_TAG = "-nvvarx"
_FIRST_TAG_OF_EACH = [tagset.UNTAGGED, tagset.NN, tagset.VB, tagset.VBD, tagset.JJ, tagset.RB, tagset.IN]
COARSE_TAG_OF_TAG = np.searchsorted(_FIRST_TAG_OF_EACH, np.arange(len(tagset.TAGS)), side="right") - 1

NO_WORD = -1
LONGEST_PHRASE = 32  # in tokens
# Nearly every token is no form, and in a table this empty it finds that out at the first slot.
SLOTS_PER_PHRASE = 16
# In ordinary text, an inflected form in capitals with up to this many letters is an abbreviation: "AIDS", "LED".
LONGEST_ABBREVIATION = 4
LETTER_CASES = 4  # see `matching.letter_case`


@dataclass(frozen=True)
class Word:
    """A word that a model has an expert for."""

    name: str  # such as bank.n; no two of a model's words share one
    lemma: str
    pos: str  # the parts of speech that it matches in, from "nvarx"; empty for any
    capitals: bool  # whether it matches only when written in capitals
    senses: tuple[str, ...]  # the most frequent in the labeled data first
    forms: dict[str, str]  # the spellings that match, each with the coarse tags under which it does
    knows_abbreviations: bool = True  # false in older models, for which "SDS" is a plural of "SD"
    has_one_sense_per_document: bool = False  # whether its uses in a document vote together

    @property
    def given_pos(self) -> str:
        """The part of speech that the word was named with, as in bank.n, and otherwise nothing."""
        return self.pos if self.name.endswith(f".{self.pos}") else ""


def coarse_tags_of(device: Device, text_batch: TextBatch, occurrences: Occurrences) -> Array:
    """Return the coarse tag of each tagged occurrence, as its place in COARSE_TAGS."""
    return device.put(COARSE_TAG_OF_TAG)[text_batch.tokens.tag[occurrences.first]]


def is_in_capitals(text_batch: TextBatch, occurrences: Occurrences) -> Array:
    """Return whether each occurrence begins with a token that has capitals and no lower-case letter."""
    return text_batch.tokens.shape[occurrences.first] & CAPITALS != 0


def letter_cases(device: Device, text_batch: TextBatch, occurrences: Occurrences) -> Array:
    """Return how each occurrence is written, as `matching.letter_case` tells it."""
    cases = device.xp.empty(len(occurrences.first), np.uint8)
    text = text_batch.texts.data, text_batch.start, text_batch.end, text_batch.tokens.shape
    device.run(matching.letter_case, len(cases), *text, occurrences, cases)
    return cases


class Candidates(NamedTuple):
    """Places where a form stands. Whether each is an occurrence of a word depends on its tag."""

    occurrences: Occurrences
    phrase: Array  # the form's number

    def take(self, chosen: Array) -> "Candidates":
        """Return the candidates that some numbers or a mask choose."""
        return Candidates(self.occurrences.take(chosen), self.phrase[chosen])


class Forms:
    """Finds some spellings in text, whatever their letter case.

    `number` gives each spelling's number, which is below `count`. Spellings that differ only in case, or in how their
    accents are encoded, share one. A spelling with no token, or more than LONGEST_PHRASE, has none and is never found.
    """

    def __init__(self, pipeline: Pipeline, spellings: Iterable[str]) -> None:
        self.pipeline = pipeline
        device = pipeline.device
        distinct = sorted(set(spellings))
        text_batch = pipeline.tokenizer.tokenize(Texts.from_arrow(device, strings(distinct)))
        token_keys = device.xp.empty(len(text_batch.start), np.int64)
        device.run(matching.chain, len(distinct), text_batch.first_token, text_batch.tokens.word, token_keys)
        keys, phrase_of_token = np.unique(device.get(token_keys), return_inverse=True)

        first_token = device.get(text_batch.first_token)
        lengths = np.diff(first_token)
        usable = np.flatnonzero((lengths > 0) & (lengths <= LONGEST_PHRASE))
        last_tokens = first_token[usable + 1] - 1
        flags = np.zeros(len(keys), np.uint8)
        flags[phrase_of_token[last_tokens]] |= matching.IS_FORM
        flags[np.delete(phrase_of_token, last_tokens)] |= matching.CONTINUES

        usable_spellings = [distinct[at] for at in usable]
        self.number = dict(zip(usable_spellings, phrase_of_token[last_tokens].tolist(), strict=True))
        self.count = len(keys)
        device_keys = device.put(keys)
        slots = lookup_table(device, device_keys, spare=SLOTS_PER_PHRASE)
        self._phrases = matching.Phrases(slots, device_keys, device.put(flags))

    def find(self, text_batch: TextBatch) -> Candidates:
        """Return the longest form that starts at each token, in order. The UNIVERSAL pipeline compares lemmas."""
        device = self.pipeline.device
        xp = device.xp
        words = text_batch.tokens.lemma if self.pipeline.name == UNIVERSAL else text_batch.tokens.word
        phrase = xp.empty(len(words), np.int32)
        length = xp.zeros(len(words), np.uint8)
        sentence_start = text_batch.sentence_start
        device.run(matching.match, len(sentence_start) - 1, sentence_start, words, self._phrases, phrase, length)
        first = xp.flatnonzero(length != 0)
        last = first + length[first] - 1
        return Candidates(text_batch.occurrences(device, first, last), phrase[first])


class _Claim(NamedTuple):
    """A word's claim to a form under a coarse tag. Where words share a form, the claim that sorts last wins."""

    capitals: bool
    is_likelier_lemma: bool  # as a base verb, "found" is "found"; as an inflected verb, it is "find"
    narrowness: int
    earliness: int
    form: str
    coarse_tag: str
    word: int


def _claims(words: Sequence[Word]) -> Iterator[_Claim]:
    for number, word in enumerate(words):
        for form, coarse_tags in word.forms.items():
            is_lemma = form == word.lemma.casefold() or form == word.lemma.lower()
            for coarse_tag in coarse_tags:
                is_likelier_lemma = is_lemma != (coarse_tag == "v")
                yield _Claim(word.capitals, is_likelier_lemma, -len(word.pos), -number, form, coarse_tag, number)


def _letter_cases(word: Word, form: str) -> list[int]:
    """The ways in which a form of a word may be written."""
    in_capitals = [matching.IN_CAPITALS, matching.AMONG_CAPITALS]
    if not word.knows_abbreviations:
        return in_capitals if word.capitals else list(range(LETTER_CASES))
    lemma = word.lemma.lower()
    if word.capitals:
        if form == f"{lemma}s":
            return [matching.PLURAL_OF_CAPITALS]
        # An abbreviation has no other inflection, but its examples may show another spelling, such as "U.S.".
        return in_capitals if form == lemma or not form.isalpha() else []
    if form != lemma and len(form) <= LONGEST_ABBREVIATION and form.isascii():
        return [matching.ORDINARY, matching.AMONG_CAPITALS]
    return list(range(LETTER_CASES))


class Matcher:
    """Finds the occurrences of a model's words: `forms.find` gives candidates, and `resolve` their words.

    `table[form, letter case, coarse tag]` is a word's number, or NO_WORD.
    """

    def __init__(self, pipeline: Pipeline, words: Sequence[Word]) -> None:
        self.forms = Forms(pipeline, (form for word in words for form in word.forms))
        table = np.full((self.forms.count, LETTER_CASES, len(COARSE_TAGS)), NO_WORD, np.int32)
        for claim in sorted(_claims(words)):
            if claim.form in self.forms.number:
                cases = _letter_cases(words[claim.word], claim.form)
                table[self.forms.number[claim.form], cases, COARSE_TAGS.index(claim.coarse_tag)] = claim.word
        self.table = pipeline.device.put(table)
        self._knows_abbreviations = all(word.knows_abbreviations for word in words)

    def resolve(self, text_batch: TextBatch, candidates: Candidates) -> Array:
        """Return the word of each tagged candidate, or NO_WORD."""
        if self._knows_abbreviations:
            case = letter_cases(self.forms.pipeline.device, text_batch, candidates.occurrences).astype(np.int64)
        else:
            case = is_in_capitals(text_batch, candidates.occurrences).astype(np.int64) * matching.IN_CAPITALS
        coarse_tag = coarse_tags_of(self.forms.pipeline.device, text_batch, candidates.occurrences)
        return self.table[candidates.phrase, case, coarse_tag].astype(np.int64)

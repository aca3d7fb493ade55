"""The words that a model knows, and finding them in text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wsdgpu.core.arrays import lookup_table, strings
from wsdgpu.core.device import Array, Device
from wsdgpu.text.pipeline import UNIVERSAL, Pipeline
from wsdgpu.text.tokenizer import Passages, Texts
from wsdgpu_kernels.text import matching, tagset
from wsdgpu_kernels.text.annotated import Occurrences
from wsdgpu_kernels.text.tokens import CAPITALS

# What a tag says of a token: nothing, noun, plain verb, inflected verb, adjective, adverb or something else.
USES = "-nbvarx"
POS_OF_USE = "-nvvarx"
_FIRST_TAGS = [tagset.UNTAGGED, tagset.NN, tagset.VB, tagset.VBD, tagset.JJ, tagset.RB, tagset.IN]
USE_OF_TAG = np.searchsorted(_FIRST_TAGS, np.arange(len(tagset.TAGS)), side="right") - 1
NO_WORD = -1
LONGEST_PHRASE = 32


@dataclass(frozen=True)
class Word:
    name: str  # such as bank.n; no two of a model's words share one
    lemma: str
    pos: str  # the parts of speech that it matches in, from "nvarx"; empty for any
    capitals: bool  # whether it matches only when written in capitals
    senses: tuple[str, ...]  # the most frequent in the labeled data first
    forms: dict[str, str]  # the spellings that match, each with the USES in which it does


def uses_of(device: Device, passages: Passages, occurrences: Occurrences) -> Array:
    """The USES of occurrences whose sentences are tagged."""
    return device.put(USE_OF_TAG)[passages.tokens.tag[occurrences.first]]


class Candidates(NamedTuple):
    """Places where a form stands. Whether it is a word's occurrence depends on its tag."""

    occurrences: Occurrences
    phrase: Array

    def take(self, chosen: Array) -> "Candidates":
        return Candidates(self.occurrences.take(chosen), self.phrase[chosen])


class Forms:
    """Finds spellings in text, whatever their letter case."""

    def __init__(self, pipeline: Pipeline, spellings: Iterable[str]) -> None:
        self.pipeline = pipeline
        device, distinct = pipeline.device, sorted(set(spellings))
        passages = pipeline.tokenizer.tokenize(Texts.from_arrow(device, strings(distinct)))
        chained = device.xp.empty(len(passages.start), np.int64)
        device.run(matching.chain, len(distinct), passages.first_token, passages.tokens.word, chained)
        first_token = device.get(passages.first_token)
        keys, phrase = np.unique(device.get(chained), return_inverse=True)
        lengths = np.diff(first_token)
        usable = (lengths > 0) & (lengths <= LONGEST_PHRASE)
        is_last = np.zeros(len(phrase), bool)
        is_last[first_token[1:][usable] - 1] = True
        flags = np.zeros(len(keys), np.uint8)
        flags[phrase[is_last]] |= matching.IS_FORM
        flags[phrase[~is_last]] |= matching.CONTINUES
        # Spellings that differ only in case or in how their accents are encoded share a number.
        self.number = {distinct[at]: int(phrase[first_token[at + 1] - 1]) for at in np.flatnonzero(usable)}
        self.count = len(keys)
        on_device = device.put(keys)
        self._phrases = matching.Phrases(lookup_table(device, on_device, spare=16), on_device, device.put(flags))

    def find(self, passages: Passages) -> Candidates:
        device, xp, tokens = self.pipeline.device, self.pipeline.device.xp, passages.tokens
        words = tokens.lemma if self.pipeline.name == UNIVERSAL else tokens.word
        phrase, length = xp.empty(len(words), np.int32), xp.zeros(len(words), np.uint8)
        starts = passages.sentence_start
        device.run(matching.match, len(starts) - 1, starts, words, self._phrases, phrase, length)
        first = xp.flatnonzero(length != 0)
        return Candidates(passages.occurrences(device, first, first + length[first] - 1), phrase[first])


class Matcher:
    """Finds the occurrences of a model's words."""

    def __init__(self, pipeline: Pipeline, words: Sequence[Word]) -> None:
        self.forms = Forms(pipeline, (form for word in words for form in word.forms))
        table = np.full((self.forms.count, 2, len(USES)), NO_WORD, np.int32)
        claims = [
            (word.capitals, (form == word.lemma.casefold()) != (use == "v"), -len(word.pos), -number, form, use)
            for number, word in enumerate(words)
            for form, uses in word.forms.items()
            for use in uses
            if form in self.forms.number
        ]
        # Where words share a form, the later claim wins: capitals, then the likelier lemma, then the narrower word.
        for capitals, _, _, number, form, use in sorted(claims):
            table[self.forms.number[form], int(capitals) :, USES.index(use)] = -number
        self.table = pipeline.device.put(table)

    def resolve(self, passages: Passages, candidates: Candidates) -> Array:
        """Each candidate's word, or NO_WORD."""
        capitals = (passages.tokens.shape[candidates.occurrences.first] & CAPITALS != 0).astype(np.int64)
        return self.table[
            candidates.phrase, capitals, uses_of(self.forms.pipeline.device, passages, candidates.occurrences)
        ].astype(np.int64)

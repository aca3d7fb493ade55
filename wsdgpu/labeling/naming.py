"""Which of a model's words an example means."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from wsdgpu.text.abbreviations import singular
from wsdgpu.text.inventory import normalize_word, spellings_of
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.text.words import NO_WORD, Word


class Mention(NamedTuple):
    """What an example says of its word, how the word is written, and how it is tagged."""

    item: str | None
    lemma: str | None
    pos: str | None
    form: str
    tagged_pos: str


class WordIndex:
    """The words of a trained model, by their lemmas and their forms."""

    def __init__(self, words: Sequence[Word], pipeline: Pipeline) -> None:
        self.words = words
        self.pipeline = pipeline
        # Older models spell "ß" as "ss", and know no plurals of abbreviations.
        self._is_recent = all(word.knows_abbreviations for word in words)
        self._by_lemma: dict[str, list[int]] = defaultdict(list)
        self._by_form: dict[str, list[int]] = defaultdict(list)
        for number, word in enumerate(words):
            self._by_lemma[self._key(word.lemma)].append(number)
            for form in word.forms:
                self._by_form[form].append(number)

    def _key(self, word: str) -> str:
        return normalize_word(word if self._is_recent else word.casefold())

    def spellings(self, lemma: str) -> set[str]:
        """What to look for in a text that is said to hold a word."""
        spellings = set(spellings_of(lemma, self.pipeline))
        for number in self._by_lemma.get(self._key(lemma), []):
            spellings.update(self.words[number].forms)
        return spellings

    def find(self, item: str | None, lemma: str | None, pos: str | None, form: str, tagged_pos: str) -> int:
        """Give the number of the word that a Mention means, or NO_WORD.

        Of several words with one spelling, the item decides, then the capitals, then the part of speech.
        """

        written = singular(form) if self._is_recent else form

        def may_be(word: Word) -> bool:
            is_named_with_pos = word.name.endswith((f".{word.pos}", f"-{word.pos}"))
            return pos in (None, word.pos) or not is_named_with_pos

        def fit(number: int) -> tuple[bool, bool, bool, int]:
            word = self.words[number]
            return (
                word.name == item,
                word.capitals == written.isupper(),
                (pos or tagged_pos) in word.pos,
                -len(word.pos),
            )

        known = self._by_lemma.get(self._key(lemma), []) if lemma else self._by_form.get(self._key(form), [])
        if lemma and not known and self._is_recent:
            known = self._by_lemma.get(self._key(singular(lemma)), [])
        return max((number for number in known if may_be(self.words[number])), key=fit, default=NO_WORD)

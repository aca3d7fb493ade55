"""The forms of English lemmas, and the lemmas of forms, from the pipeline's lexicon."""

from bisect import bisect_left
from functools import cache

import numpy as np

from wsdgpu.core.arrays import string_bytes
from wsdgpu.text.inflection import regular_forms
from wsdgpu.text.lexicon import lexicon_entries, lexicon_forms
from wsdgpu_kernels.text.tagger import ADJECTIVE_LEMMA, NOUN_LEMMA, VERB_LEMMA

LEMMA_COLUMNS = {"n": NOUN_LEMMA, "v": VERB_LEMMA, "a": ADJECTIVE_LEMMA}
UNKNOWN = 0  # the entry of every form that the lexicon lacks


class Morphology:
    """Looks up words in lower case. A part of speech is "n", "v" or "a"; any other has no inflections.

    It searches the lexicon's sorted forms where they lie, since a run needs few and a dictionary is slow to build.
    """

    def __init__(self) -> None:
        data, offsets = string_bytes(lexicon_forms())
        self._bytes = data.tobytes()
        self._offsets = offsets.data  # whose items are Python's own integers, which slice more quickly
        self._entries = lexicon_entries()
        self._inflections = {pos: self._by_lemma(column) for pos, column in LEMMA_COLUMNS.items()}

    def lemma(self, form: str, pos: str) -> str:
        """Return the lemma of a form, which is the form itself unless the lexicon knows another."""
        lemma = abs(self._entries[self._entry(form), LEMMA_COLUMNS[pos]]) if pos in LEMMA_COLUMNS else UNKNOWN
        return form if lemma == UNKNOWN else self._form(lemma).decode()

    def is_also_base_verb(self, form: str) -> bool:
        """Whether a form of one verb is the lemma of another, as "found" and "saw" are."""
        return bool(self._entries[self._entry(form), VERB_LEMMA] < 0)

    def has_comparatives(self, lemma: str) -> bool:
        """Whether the lexicon has a word as an adjective with forms such as "bigger"."""
        return bool(self._known_forms(lemma, "a"))

    def forms(self, lemma: str, pos: str) -> list[str]:
        """Return a lemma and its inflections. A verb phrase inflects its first word, and any other phrase its last."""
        words = lemma.split(" ")
        at = 0 if pos == "v" else len(words) - 1
        forms = [lemma]
        for inflected in self._known_forms(words[at], pos) or regular_forms(words[at], pos):
            forms.append(" ".join([*words[:at], inflected, *words[at + 1 :]]))
        return forms

    def _by_lemma(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """The entries of the lemmas and of the inflected forms, as pairs that are sorted by lemma."""
        forms = np.flatnonzero(self._entries[:, column])
        lemmas = np.abs(self._entries[forms, column]).astype(np.int64)
        order = np.argsort(lemmas, kind="stable")
        return lemmas[order], forms[order]

    def _known_forms(self, lemma: str, pos: str) -> list[str]:
        if pos not in self._inflections:
            return []
        lemmas, forms = self._inflections[pos]
        entry = self._entry(lemma)
        start, stop = lemmas.searchsorted([entry, entry + 1])
        return [self._form(form).decode() for form in forms[start:stop]]

    def _form(self, entry: int) -> bytes:
        return self._bytes[self._offsets[entry] : self._offsets[entry + 1]]

    def _entry(self, form: str) -> int:
        wanted = form.encode()
        entry = bisect_left(range(len(self._entries) - 1), wanted, key=self._form)
        return entry if self._form(entry) == wanted else UNKNOWN


morphology = cache(Morphology)

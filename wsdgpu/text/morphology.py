"""The forms of English lemmas, and the lemmas of forms, from the pipeline's lexicon."""

from collections import defaultdict
from functools import cache

import numpy as np

from wsdgpu.text.inflection import regular_forms
from wsdgpu.text.lexicon import lexicon_entries, lexicon_forms
from wsdgpu_kernels.text.tagger import ADJECTIVE_LEMMA, NOUN_LEMMA, VERB_LEMMA

COLUMNS = {"n": NOUN_LEMMA, "v": VERB_LEMMA, "a": ADJECTIVE_LEMMA}


class Morphology:
    def __init__(self) -> None:
        forms, entries = lexicon_forms().to_pylist(), lexicon_entries()
        self._lemmas: dict[str, dict[str, str]] = {}
        self._forms: dict[str, dict[str, list[str]]] = {}
        for pos, column in COLUMNS.items():
            inflected = np.flatnonzero(entries[:, column])
            pairs = zip(inflected.tolist(), np.abs(entries[inflected, column]).tolist(), strict=True)
            self._lemmas[pos] = {forms[form]: forms[lemma] for form, lemma in pairs}
            self._forms[pos] = defaultdict(list)
            for form, lemma in self._lemmas[pos].items():
                self._forms[pos][lemma].append(form)
        self._base_verbs = {forms[form] for form in np.flatnonzero(entries[:, VERB_LEMMA] < 0)}

    def lemma(self, form: str, pos: str) -> str:
        return self._lemmas.get(pos, {}).get(form, form)

    def is_also_base_verb(self, form: str) -> bool:
        """True of "found" and "saw"."""
        return form in self._base_verbs

    def has_comparatives(self, lemma: str) -> bool:
        return lemma in self._forms["a"]

    def forms(self, lemma: str, pos: str) -> list[str]:
        """The lemma and its inflections. A verb phrase inflects its first word, and any other phrase its last."""
        parts = lemma.split(" ")
        at = 0 if pos == "v" else len(parts) - 1
        inflected = self._forms.get(pos, {}).get(parts[at]) or regular_forms(parts[at], pos)
        return [lemma, *(" ".join([*parts[:at], form, *parts[at + 1 :]]) for form in inflected)]


morphology = cache(Morphology)

"""Answering, with the Lesk annotator, the instances of words that a model has no expert for."""

from collections import defaultdict
from typing import Any

import pyarrow as pa

from wsdgpu.lexicon.dictionary import read_dictionary
from wsdgpu.lexicon.lesk import Lesk
from wsdgpu.lexicon.wordnet import WordNet
from wsdgpu.text.inventory import plain
from wsdgpu.text.morphology import morphology
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.text.tokenizer import Passages
from wsdgpu_kernels.text.annotated import Occurrences

ANY_POS = "nvar"


class LeskAnswers:
    def __init__(self, pipeline: Pipeline, wordnet: str | None, dictionary: str | None) -> None:
        entries = read_dictionary(dictionary) if dictionary else []
        self.lesk = Lesk(pipeline, WordNet(wordnet), entries)

    def fill(
        self, records: pa.Table, examples: pa.Table, passages: Passages, occurrences: Occurrences, top: int
    ) -> pa.Table:
        """Give senses to the records that have none. Records, examples and tagged occurrences correspond row by row."""
        if not records["sense"].null_count:
            return records
        rows, context = records.to_pylist(), self.lesk.context(passages, occurrences)
        places_by_word = defaultdict(list)
        for place, (row, example) in enumerate(zip(rows, examples.select(["item", "pos"]).to_pylist(), strict=True)):
            if row["sense"] is None:
                places_by_word[self._word(row, example["item"], example["pos"])].append(place)
        for (name, lemma, pos), places in places_by_word.items():
            if candidates := self.lesk.candidates(name, lemma, pos):
                ranking = self.lesk.rank(candidates, context[self.lesk.device.put(places)])
                for place, order, shares, has_evidence in zip(places, *(one.tolist() for one in ranking), strict=True):
                    pairs = zip(order, shares, strict=True)
                    ranked = [{"sense": candidates[at].sense, "probability": share} for at, share in pairs]
                    rows[place].update(ranked[0], ranked=ranked[:top], source="lesk" if has_evidence else "fallback")
                    rows[place].update(lemma=rows[place]["lemma"] or lemma, pos=None if pos == ANY_POS else pos)
        return pa.Table.from_pylist(rows, records.schema)

    def _word(self, record: dict[str, Any], item: str | None, given_pos: str | None) -> tuple[str, str, str]:
        """A name, lemma and part of speech. The tagger's is believed only if WordNet has the word in it."""
        pos = given_pos or record["pos"] or ""
        lemma = plain(record["lemma"] or morphology().lemma(plain(record["text"]), pos))
        name = item or f"{lemma}.{pos}"
        return name, lemma, pos if given_pos or self.lesk.wordnet.senses_of(lemma, pos) else ANY_POS

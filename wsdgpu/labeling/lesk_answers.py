"""Answering, with the Lesk annotator, the instances of words that a model has no expert for."""

from collections import defaultdict
from typing import Any, NamedTuple

import pyarrow as pa

from wsdgpu.lexicon.dictionary import read_dictionary
from wsdgpu.lexicon.lesk import Lesk
from wsdgpu.lexicon.wordnet import WordNet
from wsdgpu.text.inventory import normalize_word
from wsdgpu.text.morphology import morphology
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.text.tokenizer import TextBatch
from wsdgpu_kernels.text.annotated import Occurrences

ANY_POS = "nvar"


class _Word(NamedTuple):
    name: str
    lemma: str
    pos: str


class LeskAnswers:
    """The Lesk annotator, with WordNet's glosses and perhaps those of a dictionary file."""

    def __init__(self, pipeline: Pipeline, wordnet: str | None, dictionary: str | None) -> None:
        entries = read_dictionary(dictionary) if dictionary else []
        self.lesk = Lesk(pipeline, WordNet(wordnet), entries)

    def fill(
        self, records: pa.Table, examples: pa.Table, text_batch: TextBatch, occurrences: Occurrences, top: int
    ) -> pa.Table:
        """Give senses to the records that have none. Records, examples and tagged occurrences correspond row by row."""
        if not records["sense"].null_count:
            return records
        rows = records.to_pylist()
        given = examples.select(["item", "pos"]).to_pylist()
        places_by_word = defaultdict(list)
        for place, (row, example) in enumerate(zip(rows, given, strict=True)):
            if row["sense"] is None:
                places_by_word[self._word(row, example["item"], example["pos"])].append(place)

        context = self.lesk.context(text_batch, occurrences)
        for word, places in places_by_word.items():
            candidates = self.lesk.candidates(*word)
            if not candidates:
                continue
            ranking = self.lesk.rank(candidates, context[self.lesk.device.put(places)])
            for place, order, shares, has_evidence in zip(places, *(part.tolist() for part in ranking), strict=True):
                pairs = zip(order, shares, strict=True)
                ranked = [{"sense": candidates[sense].sense, "probability": share} for sense, share in pairs]
                rows[place].update(
                    ranked[0],
                    ranked=ranked[:top],
                    source="lesk" if has_evidence else "fallback",
                    lemma=rows[place]["lemma"] or word.lemma,
                    pos=None if word.pos == ANY_POS else word.pos,
                )
        return pa.Table.from_pylist(rows, records.schema)

    def _word(self, record: dict[str, Any], item: str | None, given_pos: str | None) -> _Word:
        """The tagger's part of speech is believed only if WordNet has the word in it."""
        pos = given_pos or record["pos"] or ""
        lemma = normalize_word(record["lemma"] or morphology().lemma(normalize_word(record["text"]), pos))
        is_pos_sure = given_pos or self.lesk.wordnet.senses_of(lemma, pos)
        return _Word(item or f"{lemma}.{pos}", lemma, pos if is_pos_sure else ANY_POS)

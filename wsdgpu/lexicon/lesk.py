"""SenseRelate's local algorithm with extended gloss overlap: choosing senses with no training data."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wsdgpu.core.device import Array
from wsdgpu.core.scratch import worker_rows
from wsdgpu.lexicon.dictionary import Entry
from wsdgpu.lexicon.glosses import index_targets, load_glosses, load_lemmas
from wsdgpu.lexicon.wordnet import Synset, WordNet, split_gloss
from wsdgpu.text.examples import chunks
from wsdgpu.text.inventory import plain
from wsdgpu.text.pipeline import Pipeline, surroundings
from wsdgpu.text.tokenizer import Passages
from wsdgpu_kernels.lexicon import overlap
from wsdgpu_kernels.text.annotated import Occurrences

REACH = 20  # tokens to each side in which context words are sought


class Candidate(NamedTuple):
    sense: str
    concepts: tuple[int, ...]  # its synsets or, if it has none, its gloss in the dictionary
    gloss: tuple[int, ...]  # that gloss, if there is one, which decides between senses that share a synset
    number: float  # the lowest of its sense numbers


class Ranking(NamedTuple):
    """By row, on the host."""

    order: np.ndarray  # places in the list of candidates, the best first
    shares: np.ndarray  # of the row's whole score, in that order; equal ones if nothing overlaps
    has_evidence: np.ndarray


class Lesk:
    """Several threads may share one."""

    def __init__(self, pipeline: Pipeline, wordnet: WordNet, dictionary: Sequence[Entry] = ()) -> None:
        self.pipeline, self.device, self.wordnet = pipeline, pipeline.device, wordnet
        self.concepts = list(wordnet.synsets)
        self._listed: dict[str, dict[str, Candidate]] = {}
        for entry in dictionary:
            gloss = (len(self.concepts),) if entry.gloss else ()
            self.concepts += [Synset(entry.synonyms, *split_gloss(entry.gloss), ())] * len(gloss)
            self._listed.setdefault(entry.word, {})[entry.sense] = self._candidate(entry.sense, entry.keys, gloss)
        self._glosses = load_glosses(pipeline.tokenizer, self.concepts)
        self._lemmas = load_lemmas(pipeline.tokenizer, wordnet)
        self._longest_text = int((self._glosses.start[1:] - self._glosses.start[:-1]).max())

    def candidates(self, name: str, lemma: str, pos: str, senses: Sequence[str] | None = None) -> list[Candidate]:
        """Those of a word's senses that can be scored, in the order that settles ties.

        Unless they are given, the senses are the dictionary's or, for a word that it lacks, WordNet's.
        """
        listed = self._listed.get(plain(name)) or self._listed.get(plain(lemma), {})
        if senses is None:
            senses = list(listed) or [sense.key for sense in self.wordnet.senses_of(plain(lemma), pos)]
        # Callers list senses by their frequency in labeled data, which the annotator must not go by.
        wanted = set(senses)
        found = [candidate for sense, candidate in listed.items() if sense in wanted]
        found += [self._candidate(sense, [sense], ()) for sense in sorted(wanted - set(listed))]
        return sorted((candidate for candidate in found if candidate.concepts), key=lambda candidate: candidate.number)

    def _candidate(self, name: str, keys: Sequence[str], gloss: tuple[int, ...]) -> Candidate:
        senses = [sense for key in keys if (sense := self.wordnet.senses.get(key.lower()))]
        number = min((sense.number for sense in senses), default=math.inf)
        return Candidate(name, tuple(sense.synset for sense in senses) or gloss, gloss, number)

    def context(self, passages: Passages, occurrences: Occurrences) -> Array:
        """The context words of occurrences whose surroundings are tagged."""
        around = self.device.xp.zeros((len(occurrences.first), overlap.CONTEXT_WORDS), np.int64)
        self.device.run(overlap.context, len(around), passages.tokens, occurrences, self._lemmas, REACH, around)
        return around

    def context_of_examples(self, examples: pa.Table) -> Array:
        parts = []
        for _, passages, occurrences in chunks(self.pipeline, examples):
            self.pipeline.tag(passages, *surroundings(self.device, occurrences, REACH))
            parts.append(self.context(passages, occurrences))
        return self.device.xp.concatenate(parts)

    def scores(self, concepts: Sequence[int], context: Array) -> np.ndarray:
        """By row and concept: the sum of its relatedness to the context words, found once for each distinct one."""
        device, xp = self.device, self.device.xp
        targets = index_targets(device, self._glosses, device.put(concepts, np.int64))
        around, place = xp.unique(context.ravel(), return_inverse=True)
        related = xp.empty((len(around), len(concepts)), np.int64)
        workers, scratch = worker_rows(device, related.size, 3, max(self._longest_text, len(targets.text)))
        device.run(overlap.relate, workers, targets, self._glosses, self._lemmas, around, scratch, related)
        return device.get(related[place.reshape(context.shape)].sum(axis=1))

    def rank(self, candidates: Sequence[Candidate], context: Array) -> Ranking:
        """Rank one word's senses for each of its occurrences."""
        concepts = sorted({concept for one in candidates for concept in one.concepts + one.gloss})
        scores = self.scores(concepts, context)

        def best_of(chosen: tuple[int, ...]) -> np.ndarray:
            return scores[:, np.searchsorted(concepts, chosen)].max(axis=1, initial=0)

        score = np.stack([best_of(one.concepts) for one in candidates], axis=1)
        rivals = [sum(bool(set(one.concepts) & set(other.concepts)) for other in candidates) > 1 for one in candidates]
        gloss = np.stack([best_of(one.gloss) for one in candidates], axis=1) * rivals
        order, has_evidence = np.lexsort((-gloss, -score)), score.max(axis=1) > 0
        score = np.take_along_axis(score, order, axis=1) + ~has_evidence[:, None]
        return Ranking(order, (score / score.sum(axis=1, keepdims=True)).astype(np.float32), has_evidence)

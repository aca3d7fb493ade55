"""SenseRelate's local algorithm with extended gloss overlap: choosing senses with no training data."""

import math
from collections import Counter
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
from wsdgpu.text.inventory import normalize_word
from wsdgpu.text.pipeline import Pipeline, surroundings
from wsdgpu.text.tokenizer import TextBatch
from wsdgpu_kernels.lexicon import overlap
from wsdgpu_kernels.text.annotated import Occurrences

REACH = 20  # tokens to each side in which context words are sought


class Candidate(NamedTuple):
    """A sense that Lesk can score. A concept is a place in `Lesk.concepts`."""

    sense: str
    concepts: tuple[int, ...]  # its synsets or, if it has none, its gloss in the dictionary
    gloss: tuple[int, ...]  # that gloss, if there is one, which decides between senses that share a synset
    number: float  # the lowest of its sense numbers


class Ranking(NamedTuple):
    """How a word's candidates rank for each of its occurrences. The arrays are by occurrence, on the host."""

    order: np.ndarray  # places in the list of candidates, the best first
    shares: np.ndarray  # of the row's whole score, in that order; equal ones if nothing overlaps
    has_evidence: np.ndarray  # whether anything overlaps


class Lesk:
    """WordNet's and a dictionary's glosses on a device, to rank senses by. Several threads may share one."""

    def __init__(self, pipeline: Pipeline, wordnet: WordNet, dictionary: Sequence[Entry] = ()) -> None:
        self.pipeline = pipeline
        self.device = pipeline.device
        self.wordnet = wordnet
        self.concepts = list(wordnet.synsets)
        self._listed: dict[str, dict[str, Candidate]] = {}
        for entry in dictionary:
            gloss: tuple[int, ...] = ()
            if entry.gloss:
                gloss = (len(self.concepts),)
                definition, examples = split_gloss(entry.gloss)
                self.concepts.append(Synset(entry.synonyms, definition, examples, pointers=()))
            self._listed.setdefault(entry.word, {})[entry.sense] = self._candidate(entry.sense, entry.keys, gloss)
        self._glosses = load_glosses(pipeline.tokenizer, self.concepts)
        self._lemmas = load_lemmas(pipeline.tokenizer, wordnet)
        self._longest_text = int((self._glosses.start[1:] - self._glosses.start[:-1]).max())

    def candidates(self, name: str, lemma: str, pos: str, senses: Sequence[str] | None = None) -> list[Candidate]:
        """Return those of a word's senses that can be scored, in the order that settles ties.

        Unless they are given, the senses are the dictionary's or, for a word that it lacks, WordNet's.
        """
        listed = self._listed.get(normalize_word(name)) or self._listed.get(normalize_word(lemma), {})
        if senses is None:
            senses = list(listed) or [sense.key for sense in self.wordnet.senses_of(normalize_word(lemma), pos)]
        # Callers list senses by their frequency in labeled data, which the annotator must not go by.
        wanted = set(senses)
        found = [candidate for sense, candidate in listed.items() if sense in wanted]
        found += [self._candidate(sense, [sense], ()) for sense in sorted(wanted - set(listed))]
        described = [candidate for candidate in found if candidate.concepts]
        return sorted(described, key=lambda candidate: candidate.number)

    def _candidate(self, name: str, keys: Sequence[str], gloss: tuple[int, ...]) -> Candidate:
        known = self.wordnet.senses
        senses = [known[key.lower()] for key in keys if key.lower() in known]
        number = min((sense.number for sense in senses), default=math.inf)
        return Candidate(name, tuple(sense.synset for sense in senses) or gloss, gloss, number)

    def context(self, text_batch: TextBatch, occurrences: Occurrences) -> Array:
        """Return the context words of occurrences whose surroundings are tagged, as a row for each on the device."""
        around = self.device.xp.zeros((len(occurrences.first), overlap.CONTEXT_WORDS), np.int64)
        self.device.run(overlap.context, len(around), text_batch.tokens, occurrences, self._lemmas, REACH, around)
        return around

    def context_of_examples(self, examples: pa.Table) -> Array:
        """Like `context`, for a table of examples, which this tokenizes and tags."""
        parts = []
        for _, text_batch, occurrences in chunks(self.pipeline, examples):
            self.pipeline.tag(text_batch, *surroundings(self.device, occurrences, REACH))
            parts.append(self.context(text_batch, occurrences))
        return self.device.xp.concatenate(parts)

    def scores(self, concepts: Sequence[int], context: Array) -> np.ndarray:
        """Return, by occurrence and concept, the sum of the concept's relatedness to the context words."""
        device = self.device
        targets = index_targets(device, self._glosses, device.put(concepts, np.int64))
        # Relatedness does not depend on the occurrence, so it is found once for each distinct context word.
        words, place = device.xp.unique(context.ravel(), return_inverse=True)
        relatedness = device.xp.empty((len(words), len(concepts)), np.int64)
        longest = max(self._longest_text, len(targets.text))
        workers, scratch = worker_rows(device, relatedness.size, overlap.SCRATCH_ROWS, longest)
        device.run(overlap.relate, workers, targets, self._glosses, self._lemmas, words, scratch, relatedness)
        return device.get(relatedness[place.reshape(context.shape)].sum(axis=1))

    def rank(self, candidates: Sequence[Candidate], context: Array) -> Ranking:
        """Rank one word's senses for each of its occurrences, whose context words are given."""
        concepts = sorted({concept for one in candidates for concept in one.concepts + one.gloss})
        by_concept = self.scores(concepts, context)

        def best_of(chosen: tuple[int, ...]) -> np.ndarray:
            return by_concept[:, np.searchsorted(concepts, chosen)].max(axis=1, initial=0)

        scores = np.stack([best_of(one.concepts) for one in candidates], axis=1)
        # Senses that share a synset would tie, so the dictionary's glosses decide between them.
        holders = Counter(concept for one in candidates for concept in set(one.concepts))
        tie_breakers = np.zeros_like(scores)
        for at, candidate in enumerate(candidates):
            if any(holders[concept] > 1 for concept in candidate.concepts):
                tie_breakers[:, at] = best_of(candidate.gloss)
        order = np.lexsort((-tie_breakers, -scores))
        has_evidence = scores.max(axis=1) > 0
        ranked = np.where(has_evidence[:, None], np.take_along_axis(scores, order, axis=1), 1)
        shares = ranked / ranked.sum(axis=1, keepdims=True)
        return Ranking(order, shares.astype(np.float32), has_evidence)

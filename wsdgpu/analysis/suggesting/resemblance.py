"""Near duplicates: occurrences whose sentences share half of their pairs of neighboring words."""

from itertools import pairwise

import numpy as np

from wsdgpu.text.examples import Chunk, chunks
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.training.groups import Group
from wsdgpu_kernels.core.hashing import mix
from wsdgpu_kernels.text.tokens import HAS_DIGIT, IDEOGRAPH, KIND

WINDOW = 15  # words on each side of an occurrence
LEAST_PAIRS, LEAST_SHARE = 3, 0.5  # of the shorter one's
NO_PAIR = 0


class Resemblance:
    """Among one word's rows, numbered from the start of its pool, so that the labeled ones are below zero."""

    def __init__(self, pairs: np.ndarray, labeled: int) -> None:
        pairs = np.sort(pairs, axis=1)
        pairs[:, 1:][pairs[:, 1:] == pairs[:, :-1]] = NO_PAIR
        row, place = np.nonzero(pairs)
        order = np.argsort(pairs[row, place])
        self._pairs, self._labeled, self._sizes = pairs, labeled, np.count_nonzero(pairs, axis=1)
        self._keys, self._holders = pairs[row, place][order], row[order]

    def rows_like(self, row: int) -> np.ndarray:
        own, size = self._pairs[self._labeled + row], self._sizes[self._labeled + row]
        edges = zip(np.searchsorted(self._keys, own), np.searchsorted(self._keys, own, side="right"), strict=True)
        rows, shared = np.unique(np.concatenate([self._holders[a:b] for a, b in edges]), return_counts=True)
        least = np.maximum(LEAST_PAIRS, LEAST_SHARE * np.minimum(self._sizes[rows], size))
        return rows[shared >= least] - self._labeled


def resemblances(pipeline: Pipeline, group: Group) -> list[Resemblance]:
    pairs = np.concatenate([_word_pairs(pipeline, chunk) for chunk in chunks(pipeline, group.examples)])
    edges = zip(pairwise(group.labels.first_row), group.labels.labeled, strict=True)
    return [Resemblance(pairs[start:stop], labeled) for (start, stop), labeled in edges]


def _word_pairs(pipeline: Pipeline, chunk: Chunk) -> np.ndarray:
    """A row of hashes for each occurrence. Letter case and punctuation do not count, and all numbers are one word."""
    get, tokens, occurrences = pipeline.device.get, chunk.passages.tokens, chunk.occurrences
    shape = get(tokens.shape)
    kept = np.flatnonzero(shape & KIND <= IDEOGRAPH)
    words = np.append(np.where(shape & HAS_DIGIT, 1, get(tokens.word))[kept], 0)
    edges = occurrences.sentence_start, occurrences.first, occurrences.sentence_stop
    start, middle, stop = (np.searchsorted(kept, get(edge))[:, None] for edge in edges)
    at = middle + np.arange(-WINDOW, WINDOW)
    pairs = mix(words.take(at, mode="clip"), words.take(at + 1, mode="clip"))
    return np.where((start <= at) & (at + 1 < stop), pairs, NO_PAIR)

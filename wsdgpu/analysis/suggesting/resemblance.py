"""Near duplicates: occurrences whose sentences share half of their pairs of neighboring words."""

from itertools import pairwise

import numpy as np

from wsdgpu.text.examples import Chunk, chunks
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.training.groups import Group
from wsdgpu_kernels.core.hashing import mix
from wsdgpu_kernels.text.tokens import HAS_DIGIT, IDEOGRAPH, KIND

WINDOW = 15  # words on each side of an occurrence
LEAST_PAIRS = 3
LEAST_SHARE = 0.5  # of the pairs of the shorter one
NO_PAIR = 0


class Resemblance:
    """Finds near duplicates among one word's rows, from their [row, place] hashes of pairs of words.

    Rows are numbered from the start of the pool, so that the `labeled` ones before it are below zero.
    """

    def __init__(self, pairs: np.ndarray, labeled: int) -> None:
        pairs = np.sort(pairs, axis=1)
        pairs[:, 1:][pairs[:, 1:] == pairs[:, :-1]] = NO_PAIR
        row, place = np.nonzero(pairs)
        order = np.argsort(pairs[row, place])
        self._pairs = pairs
        self._labeled = labeled
        self._sizes = np.count_nonzero(pairs, axis=1)
        # An inverted index: all pairs in sorted order, and the row that each is from.
        self._keys = pairs[row, place][order]
        self._holders = row[order]

    def rows_like(self, row: int) -> np.ndarray:
        """Return the near duplicates of a row, with itself among them unless it is very short."""
        own_pairs = self._pairs[self._labeled + row]
        starts = np.searchsorted(self._keys, own_pairs)
        stops = np.searchsorted(self._keys, own_pairs, side="right")
        holders = [self._holders[start:stop] for start, stop in zip(starts, stops, strict=True)]
        rows, shared = np.unique(np.concatenate(holders), return_counts=True)
        shorter = np.minimum(self._sizes[rows], self._sizes[self._labeled + row])
        least = np.maximum(LEAST_PAIRS, LEAST_SHARE * shorter)
        return rows[shared >= least] - self._labeled


def resemblances(pipeline: Pipeline, group: Group) -> list[Resemblance]:
    """Return one for each word of a group."""
    pairs = np.concatenate([_word_pairs(pipeline, chunk) for chunk in chunks(pipeline, group.examples)])
    edges = zip(pairwise(group.labels.first_row), group.labels.labeled, strict=True)
    return [Resemblance(pairs[start:stop], labeled) for (start, stop), labeled in edges]


def _word_pairs(pipeline: Pipeline, chunk: Chunk) -> np.ndarray:
    """A row of hashes for each occurrence. Letter case and punctuation do not count, and all numbers are one word."""
    get = pipeline.device.get
    tokens = chunk.text_batch.tokens
    occurrences = chunk.occurrences
    shape = get(tokens.shape)
    kept = np.flatnonzero(shape & KIND <= IDEOGRAPH)
    words = np.append(np.where(shape & HAS_DIGIT, 1, get(tokens.word))[kept], 0)
    edges = occurrences.sentence_start, occurrences.first, occurrences.sentence_stop
    start, middle, stop = (np.searchsorted(kept, get(edge))[:, None] for edge in edges)
    at = middle + np.arange(-WINDOW, WINDOW)
    pairs = mix(words.take(at, mode="clip"), words.take(at + 1, mode="clip"))
    return np.where((start <= at) & (at + 1 < stop), pairs, NO_PAIR)

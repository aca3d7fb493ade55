"""Sampling each word's unlabeled examples in one streaming pass over a corpus.

An occurrence's priority is a hash of its context, its word and the seed, and a pool is the occurrences with the lowest.
That samples evenly, drops repeats, and lets the pass skip tagging whatever can no longer get in.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import arrow_numbers, offsets_of
from wsdgpu.core.device import Array
from wsdgpu.features.sparse import REACH
from wsdgpu.learners.batch import word_seeds
from wsdgpu.text.examples import batches
from wsdgpu.text.excerpts import excerpts, owned
from wsdgpu.text.inventory import Inventory
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.text.prefilter import Prefilter
from wsdgpu.text.tokenizer import TextBatch
from wsdgpu.text.words import NO_WORD, Candidates, Matcher
from wsdgpu_kernels.text import matching

CONTEXT_COLUMNS = ["text", "start", "end", "tokens"]
LAST_PRIORITY = np.iinfo(np.int64).max
# Text with hardly a space, such as encoded data, would fill a pool with megabytes.
MOST_CONTEXT_BYTES = 20_000
# These low bits of a fingerprint mostly show that it is not excluded, which spares a binary search.
FILTER_MASK = 2**20 - 1

# Takes a function of a table of DOCUMENTS, and gives its result for each batch of a corpus, in the corpus's order.
CorpusMap = Callable[[Callable[[pa.Table], Any]], Iterable[Any]]


@dataclass(frozen=True)
class Pools:
    """The unlabeled examples of each of some words."""

    examples: pa.Table  # the CONTEXT_COLUMNS; word by word, and within a word in random order
    first_example: np.ndarray  # of each word, and then the number of examples

    @classmethod
    def empty(cls, inventory: Inventory) -> "Pools":
        """Return an empty pool for each word of an inventory."""
        return cls(inventory.examples.select(CONTEXT_COLUMNS)[:0], np.zeros(len(inventory.words) + 1, np.int64))


class _Sample(NamedTuple):
    """Occurrences that may get into a pool."""

    examples: pa.Table
    word: np.ndarray
    priority: np.ndarray

    def take(self, rows: np.ndarray) -> "_Sample":
        return _Sample(self.examples.take(arrow_numbers(rows)), self.word[rows], self.priority[rows])


def collect_pools(
    pipeline: Pipeline, inventory: Inventory, map_corpus: CorpusMap, excluded: Iterable[pa.Table], size: int, seed: int
) -> Pools:
    """Return up to `size` occurrences of each word in a corpus.

    A word's labeled contexts are left out, and so is every context of the `excluded` documents or examples. The pools
    do not depend on how the corpus is cut into batches, nor on the number of threads.
    """
    sampler = _Sampler(pipeline, inventory, excluded, seed)
    reservoir = _Reservoir(inventory, size)
    for samples in map_corpus(lambda documents: sampler.sample(documents, reservoir.limits)):
        reservoir.add(samples)
    return reservoir.pools()


class _Sampler:
    """Finds the occurrences in a batch of text that may get into a pool. Several threads share one."""

    def __init__(self, pipeline: Pipeline, inventory: Inventory, excluded: Iterable[pa.Table], seed: int) -> None:
        self.pipeline = pipeline
        self.device = pipeline.device
        self.matcher = Matcher(pipeline, inventory.words)
        self.prefilter = Prefilter(pipeline, self.matcher.forms.number)
        self.word_seeds = self.device.put(word_seeds(seed, [word.name for word in inventory.words]))
        self.salt = self.device.put(word_seeds(seed, [""]))
        self.excluded = self._excluded_fingerprints(inventory, excluded)
        self.may_be_excluded = self.device.xp.zeros(FILTER_MASK + 1, np.bool_)
        self.may_be_excluded[self.excluded & FILTER_MASK] = True

    def sample(self, documents: pa.Table, word_limits: np.ndarray) -> list[_Sample]:
        """Return the new occurrences in some documents whose priorities are below their words' limits."""
        limits = self.device.put(np.append(word_limits, -LAST_PRIORITY))  # The last serves NO_WORD.
        documents = self.prefilter.narrow(documents)
        parts = batches(self.pipeline, documents)
        return [self._sample(documents[rows], text_batch, limits) for rows, text_batch in parts]

    def _sample(self, documents: pa.Table, text_batch: TextBatch, limits: Array) -> _Sample:
        device = self.device
        xp = device.xp
        found = self.matcher.forms.find(text_batch)
        fingerprints = self._fingerprints(text_batch, found)
        priority = self._mixed(fingerprints[:, matching.WHOLE], self.salt)

        # Only the tag tells which word a form is, but most priorities are too high for every word that it can be.
        loosest_limit = limits[self.matcher.table[found.phrase]].max(axis=(1, 2))
        is_own = owned(device, text_batch, found.occurrences, documents)
        to_tag = xp.flatnonzero((priority < loosest_limit) & is_own)
        found = found.take(to_tag)
        self.pipeline.tag_ranges(text_batch, found.occurrences.first, found.occurrences.first + 1)
        word = self.matcher.resolve(text_batch, found)

        priority = priority[to_tag]
        kept = xp.flatnonzero((priority < limits[word]) & (word != NO_WORD))
        kept = kept[self._is_new(fingerprints[to_tag[kept]], word[kept])]
        examples, fits = excerpts(
            device, text_batch, found.occurrences.take(kept), documents, REACH, MOST_CONTEXT_BYTES
        )
        kept = kept[fits]
        # This copy moves the text to Arrow's allocator, which holds much memory at less cost than NumPy's.
        sample = _Sample(examples, device.get(word[kept]), device.get(priority[kept]))
        return sample.take(np.arange(len(examples)))

    def _excluded_fingerprints(self, inventory: Inventory, excluded: Iterable[pa.Table]) -> Array:
        """Sorted, and with a last value that no search runs past."""
        xp = self.device.xp
        first_example = self.device.put(inventory.first_example)
        fingerprints = [xp.full(1, LAST_PRIORITY, np.int64)]
        # A word's labeled contexts are kept from its own pool only, so that no pool depends on the other words.
        for rows, text_batch in batches(self.pipeline, inventory.examples):
            found = self.matcher.forms.find(text_batch)
            row = rows.start + text_batch.text_of(self.device, found.occurrences.first)
            word = xp.searchsorted(first_example, row, side="right") - 1
            fingerprints.append(self._for_words(self._fingerprints(text_batch, found), word).ravel())
        for table in excluded:
            for _, text_batch in batches(self.pipeline, table):
                found = self.matcher.forms.find(text_batch)
                fingerprints.append(self._fingerprints(text_batch, found).ravel())
        return xp.sort(xp.concatenate(fingerprints))

    def _is_new(self, fingerprints: Array, word: Array) -> Array:
        """Whether each context is excluded neither for all words nor for its own."""
        xp = self.device.xp
        sought = xp.concatenate([fingerprints, self._for_words(fingerprints, word)], axis=1)
        suspects = xp.flatnonzero(self.may_be_excluded[sought & FILTER_MASK])
        values = sought.ravel()[suspects]
        is_excluded = self.excluded[xp.searchsorted(self.excluded, values)] == values
        is_new = xp.ones(len(word), np.bool_)
        is_new[suspects[is_excluded] // sought.shape[1]] = False
        return is_new

    def _fingerprints(self, text_batch: TextBatch, found: Candidates) -> Array:
        fingerprints = self.device.xp.empty((len(found.phrase), 3), np.int64)
        self.device.run(matching.fingerprint, len(fingerprints), text_batch.tokens, found.occurrences, fingerprints)
        return fingerprints

    def _for_words(self, fingerprints: Array, word: Array) -> Array:
        """Fingerprints that match for the same word only."""
        return self._mixed(fingerprints, self.word_seeds[word][:, None])

    def _mixed(self, hashes: Array, salts: Array) -> Array:
        xp = self.device.xp
        mixed = xp.empty(hashes.size, np.int64)
        each_salt = xp.broadcast_to(salts, hashes.shape).flatten()
        self.device.run(matching.mix_pairs, len(mixed), hashes.flatten(), each_salt, mixed)
        return mixed.reshape(hashes.shape)


class _Reservoir:
    """Keeps the occurrences of each word that have the lowest priorities. It holds at most about twice the final pools.

    The samples' rows are numbered through, in the order in which they came.
    """

    def __init__(self, inventory: Inventory, size: int) -> None:
        self.limits = np.full(len(inventory.words), LAST_PRIORITY)  # what a priority must be below, for each word
        self._size = size
        self._samples = [_Sample(Pools.empty(inventory).examples, *np.zeros((2, 0), np.int64))]  # always first
        self._rows = 0
        self._ranked_rows = 0
        self._winners = np.zeros(0, np.int64)  # those of the ranked rows that are in the pools, by word and priority

    def add(self, samples: list[_Sample]) -> None:
        """Take further occurrences, and from time to time lower the limits."""
        for sample in samples:
            if len(sample.word):
                self._samples.append(sample)
                self._rows += len(sample.word)
        if self._rows - self._ranked_rows > max(len(self._winners) // 4, self._size):
            self._rank()
            if self._rows > 2 * len(self._winners):
                self._drop_losers()

    def pools(self) -> Pools:
        """Return the pools of all that was added. Nothing can be added afterwards."""
        self._rank()
        self._drop_losers()
        word = np.concatenate([sample.word for sample in self._samples])
        examples = pa.concat_tables([sample.examples for sample in self._samples]).combine_chunks()
        self._samples.clear()  # Their memory can then serve for the last copy.
        counts = np.bincount(word, minlength=len(self.limits))
        return Pools(examples.take(arrow_numbers(self._winners)), offsets_of(counts))

    def _rank(self) -> None:
        rows = np.concatenate([self._winners, np.arange(self._ranked_rows, self._rows)])
        word = np.concatenate([sample.word for sample in self._samples])
        priority = np.concatenate([sample.priority for sample in self._samples])
        # The sort is stable, so of the rows that repeat a context, the earliest stays.
        rows = rows[np.lexsort([priority[rows], word[rows]])]
        is_repeat = (word[rows[1:]] == word[rows[:-1]]) & (priority[rows[1:]] == priority[rows[:-1]])
        rows = np.delete(rows, np.flatnonzero(is_repeat) + 1)

        first_of_word = np.searchsorted(word[rows], np.arange(len(self.limits)))
        rank = np.arange(len(rows)) - first_of_word[word[rows]]
        last_of_full_pools = rows[rank == self._size - 1]
        limits = self.limits.copy()  # Other threads are reading the old ones.
        limits[word[last_of_full_pools]] = priority[last_of_full_pools]
        self.limits = limits
        self._winners = rows[rank < self._size]
        self._ranked_rows = self._rows

    def _drop_losers(self) -> None:
        """Keep only the winners of the ranked samples, and number them anew."""
        kept = np.sort(self._winners)
        first_row = offsets_of([len(sample.word) for sample in self._samples])
        first_kept = np.searchsorted(kept, first_row)
        # One at a time, so that each sample's memory serves for the next.
        for at, sample in enumerate(self._samples):
            self._samples[at] = sample.take(kept[first_kept[at] : first_kept[at + 1]] - first_row[at])
        self._samples[1:] = [sample for sample in self._samples[1:] if len(sample.word)]
        self._winners = np.searchsorted(kept, self._winners)
        self._rows = self._ranked_rows = len(kept)

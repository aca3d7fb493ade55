"""Sampling each word's unlabeled examples in one streaming pass over a corpus.

An occurrence's priority is a hash of its context, its word and the seed, and a pool is the occurrences with the lowest.
That samples evenly, drops repeats, and lets the pass skip tagging whatever can no longer get in.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import arrow_numbers, offsets_of, spans_within
from wsdgpu.core.device import Array, Device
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
# The pools are copied together in about this many parts, which the threads share.
COPIED_PARTS = 16

# Takes a function of a table of DOCUMENTS, and gives its result for each batch of a corpus, in the corpus's order.
type CorpusMap = Callable[[Callable[[pa.Table], Any]], Iterable[Any]]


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
    """Occurrences that may get into a pool, sorted by word."""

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
    reservoir = _Reservoir(pipeline.device, inventory, size)
    for samples in map_corpus(sampler.sample):
        if reservoir.add(samples):
            sampler.set_limits(reservoir.limits)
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
        self.set_limits(np.full(len(inventory.words), LAST_PRIORITY))

    def set_limits(self, word_limits: np.ndarray) -> None:
        """Say what the priority of each word's occurrences must be below from now on."""
        word_limits = np.append(word_limits, -LAST_PRIORITY)  # The last serves NO_WORD.
        # Only the tag tells which word a form is, but most priorities are too high for every word that it can be.
        form_limits = word_limits[self.device.get(self.matcher.table)].max(axis=(1, 2))
        self._limits = (word_limits, form_limits)

    def sample(self, documents: pa.Table) -> list[_Sample]:
        """Return the new occurrences in some documents whose priorities are below their words' limits."""
        documents = self.prefilter.narrow(documents)
        parts = batches(self.pipeline, documents)
        return [self._sample(documents[rows], text_batch) for rows, text_batch in parts]

    def _sample(self, documents: pa.Table, text_batch: TextBatch) -> _Sample:
        device = self.device
        xp = device.xp
        word_limits, form_limits = map(device.put, self._limits)
        found = self.matcher.forms.find(text_batch)
        fingerprints = self._fingerprints(text_batch, found)
        priority = self._mixed(fingerprints[:, matching.WHOLE], self.salt)

        is_own = owned(device, text_batch, found.occurrences, documents)
        to_tag = xp.flatnonzero((priority < form_limits[found.phrase]) & is_own)
        found = found.take(to_tag)
        self.pipeline.tag_ranges(text_batch, found.occurrences.first, found.occurrences.first + 1)
        word = self.matcher.resolve(text_batch, found)

        priority = priority[to_tag]
        kept = xp.flatnonzero((priority < word_limits[word]) & (word != NO_WORD))
        kept = kept[self._is_new(fingerprints[to_tag[kept]], word[kept])]
        kept = kept[xp.argsort(word[kept] * len(word) + kept)]  # by word, and then as in the text
        examples, fits = excerpts(
            device, text_batch, found.occurrences.take(kept), documents, REACH, MOST_CONTEXT_BYTES
        )
        kept = kept[fits]
        return _Sample(examples, device.get(word[kept]), device.get(priority[kept]))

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
    """Keeps the occurrences of each word that have the lowest priorities, and at most about as many others.

    The samples' rows are numbered through, in the order in which they came.
    """

    def __init__(self, device: Device, inventory: Inventory, size: int) -> None:
        self.limits = np.full(len(inventory.words), LAST_PRIORITY)  # what a priority must be below, for each word
        self._device = device
        self._inventory = inventory
        self._size = size
        self._samples: list[_Sample] = []
        self._rows = 0
        self._ranked_rows = 0
        self._winners = np.zeros(0, np.int64)  # those of the ranked rows that are in the pools, by word and priority

    def add(self, samples: list[_Sample]) -> bool:
        """Take further occurrences, and from time to time lower the limits. Return whether this was such a time."""
        for sample in samples:
            if len(sample.word):
                self._samples.append(sample)
                self._rows += len(sample.word)
        if self._rows - self._ranked_rows <= max(len(self._winners) // 4, self._size):
            return False
        self._rank()
        self._drop_losers()
        return True

    def pools(self) -> Pools:
        """Return the pools of all that was added."""
        if not self._samples:
            return Pools.empty(self._inventory)
        self._rank()
        word, _ = self._words_and_priorities()
        counts = np.bincount(word[self._winners], minlength=len(self.limits))
        first_example = offsets_of(counts)
        spans = spans_within(counts, len(self._winners) / COPIED_PARTS)
        first_words = [0, *(span.stop for span in spans)]
        edges_of_sample = [np.searchsorted(sample.word, first_words).tolist() for sample in self._samples]

        def examples_of(part: int) -> pa.Table:
            # Arrow can only take rows from one array, so the samples' rows of these words are joined first.
            slices = []
            for sample, edges in zip(self._samples, edges_of_sample, strict=True):
                if edges[part] < edges[part + 1]:
                    slices.append(sample.examples.slice(edges[part], edges[part + 1] - edges[part]))
            joined = pa.concat_tables(slices).combine_chunks()
            start, stop = first_words[part : part + 2]
            joined_rows = np.flatnonzero((start <= word) & (word < stop))
            winners = self._winners[first_example[start] : first_example[stop]]
            return joined.take(arrow_numbers(np.searchsorted(joined_rows, winners)))

        parts_with_rows = np.flatnonzero(np.diff(first_example[first_words])).tolist()
        return Pools(pa.concat_tables(list(self._device.map(examples_of, parts_with_rows))), first_example)

    def _words_and_priorities(self) -> tuple[np.ndarray, np.ndarray]:
        word = np.concatenate([sample.word for sample in self._samples])
        priority = np.concatenate([sample.priority for sample in self._samples])
        return word, priority

    def _rank(self) -> None:
        word, priority = self._words_and_priorities()
        word = word.astype(np.min_scalar_type(len(self.limits)))  # NumPy sorts short integers many times as fast.
        rows = np.concatenate([self._winners, np.arange(self._ranked_rows, self._rows)])
        rows = rows[np.argsort(priority[rows])]
        rows = rows[np.argsort(word[rows], kind="stable")]

        # Of the rows that repeat a context, the earliest stays.
        is_first = np.ones(len(rows), np.bool_)
        is_first[1:] = (np.diff(word[rows]) != 0) | (np.diff(priority[rows]) != 0)
        rows = np.minimum.reduceat(rows, np.flatnonzero(is_first))

        counts = np.bincount(word[rows], minlength=len(self.limits))
        rank = np.arange(len(rows)) - np.repeat(offsets_of(counts)[:-1], counts)
        last_of_full_pools = rows[rank == self._size - 1]
        self.limits[word[last_of_full_pools]] = priority[last_of_full_pools]
        self._winners = rows[rank < self._size]
        self._ranked_rows = self._rows

    def _drop_losers(self) -> None:
        """Keep only the winners of each sample that is half losers, so that its memory serves for later ones."""
        is_winner = np.zeros(self._rows, np.bool_)
        is_winner[self._winners] = True
        sizes = np.array([len(sample.word) for sample in self._samples])
        first_row = offsets_of(sizes)
        winner_counts = np.diff(offsets_of(is_winner)[first_row])
        is_thinned = 2 * winner_counts <= sizes
        for at in np.flatnonzero(is_thinned):
            self._samples[at] = self._samples[at].take(np.flatnonzero(is_winner[first_row[at] : first_row[at + 1]]))
        self._samples = [sample for sample in self._samples if len(sample.word)]

        kept_before = offsets_of(is_winner | np.repeat(~is_thinned, sizes))
        self._winners = kept_before[self._winners]
        self._rows = self._ranked_rows = int(kept_before[-1])

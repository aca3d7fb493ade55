"""Sampling each word's unlabeled examples in one streaming pass over a corpus.

An occurrence's priority is a hash of its context, its word and the seed, and a pool is the occurrences with the lowest.
That samples evenly, drops repeats, and lets the pass skip tagging whatever can no longer get in.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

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
from wsdgpu.text.tokenizer import Passages
from wsdgpu.text.words import NO_WORD, Candidates, Matcher
from wsdgpu_kernels.text import matching

LAST_PRIORITY = np.iinfo(np.int64).max
# Text with hardly a space, such as encoded data, would fill a pool with megabytes.
MOST_CONTEXT_BYTES = 20_000


@dataclass(frozen=True)
class Pools:
    examples: pa.Table  # text, start, end and tokens; word by word, and within a word in random order
    first_example: np.ndarray

    @classmethod
    def empty(cls, inventory: Inventory) -> "Pools":
        return cls(inventory.examples.select(CONTEXT_COLUMNS)[:0], np.zeros(len(inventory.words) + 1, np.int64))


CONTEXT_COLUMNS = ["text", "start", "end", "tokens"]


class _Found(NamedTuple):
    examples: pa.Table
    word: np.ndarray
    priority: np.ndarray


def collect_pools(
    pipeline: Pipeline,
    inventory: Inventory,
    corpus: Iterable[pa.Table],
    excluded: Iterable[pa.Table],
    size: int,
    seed: int,
) -> Pools:
    """Up to `size` occurrences of each word, leaving out its labeled contexts and all those in the excluded texts."""
    sampler = _Sampler(pipeline, inventory, seed)
    sampler.exclude(excluded)
    reservoir = _Reservoir(inventory, size)
    for found in pipeline.device.map(lambda documents: sampler.sample(documents, reservoir.limits), corpus):
        reservoir.add(found)
    return reservoir.pools()


class _Sampler:
    def __init__(self, pipeline: Pipeline, inventory: Inventory, seed: int) -> None:
        self.pipeline, self.device, self.inventory = pipeline, pipeline.device, inventory
        self.matcher = Matcher(pipeline, inventory.words)
        self.seeds = self.device.put(word_seeds(seed, [word.name for word in inventory.words]))
        self.salt = int(word_seeds(seed, [""])[0])

    def exclude(self, excluded: Iterable[pa.Table]) -> None:
        """A word's labeled contexts are kept from its own pool only, so that no pool depends on the other words."""
        xp, first_example = self.device.xp, self.device.put(self.inventory.first_example)
        prints = [xp.full(1, LAST_PRIORITY, np.int64)]
        for rows, passages in batches(self.pipeline, self.inventory.examples):
            found = self.matcher.forms.find(passages)
            row = rows.start + passages.text_of(self.device, found.occurrences.first)
            word = xp.searchsorted(first_example, row, side="right") - 1
            prints.append(self._mixed(self._fingerprints(passages, found), self.seeds[word][:, None]).ravel())
        for table in excluded:
            for _, passages in batches(self.pipeline, table):
                prints.append(self._fingerprints(passages, self.matcher.forms.find(passages)).ravel())
        self.excluded = xp.sort(xp.concatenate(prints))

    def sample(self, documents: pa.Table, limits: np.ndarray) -> list[_Found]:
        return [self._sample(documents[rows], passages, limits) for rows, passages in batches(self.pipeline, documents)]

    def _sample(self, documents: pa.Table, passages: Passages, word_limits: np.ndarray) -> _Found:
        device, xp = self.device, self.device.xp
        limits = device.put(np.append(word_limits, -LAST_PRIORITY))  # The last serves NO_WORD.
        found = self.matcher.forms.find(passages)
        prints = self._fingerprints(passages, found)
        priority = self._mixed(prints[:, matching.WHOLE], xp.full(1, self.salt, np.int64))
        loosest = limits[self.matcher.table[found.phrase]].max(axis=(1, 2))
        hopeful = xp.flatnonzero((priority < loosest) & owned(device, passages, found.occurrences, documents))
        found, prints, priority = found.take(hopeful), prints[hopeful], priority[hopeful]
        self.pipeline.tag_ranges(passages, found.occurrences.first, found.occurrences.first + 1)
        word = self.matcher.resolve(passages, found)
        both = xp.concatenate([prints, self._mixed(prints, self.seeds[word][:, None])], axis=1)
        is_new = (self.excluded[xp.searchsorted(self.excluded, both)] != both).all(axis=1)
        kept = xp.flatnonzero((word != NO_WORD) & (priority < limits[word]) & is_new)
        examples, fits = excerpts(device, passages, found.take(kept).occurrences, documents, REACH, MOST_CONTEXT_BYTES)
        return _Found(examples, device.get(word[kept][fits]), device.get(priority[kept][fits]))

    def _fingerprints(self, passages: Passages, found: Candidates) -> Array:
        prints = self.device.xp.empty((len(found.phrase), 3), np.int64)
        self.device.run(matching.fingerprint, len(prints), passages.tokens, found.occurrences, prints)
        return prints

    def _mixed(self, hashes: Array, salts: Array) -> Array:
        xp = self.device.xp
        mixed = xp.empty(hashes.size, np.int64)
        self.device.run(
            matching.mix_pairs, len(mixed), hashes.flatten(), xp.broadcast_to(salts, hashes.shape).flatten(), mixed
        )
        return mixed.reshape(hashes.shape)


class _Reservoir:
    """Holds at most about twice the final pools."""

    def __init__(self, inventory: Inventory, size: int) -> None:
        self.size, self.words = size, len(inventory.words)
        self.limits = np.full(self.words, LAST_PRIORITY)
        self._tables = [Pools.empty(inventory).examples]
        self._held = self._unranked = 0
        # The word, priority and held row of each occurrence that is still in the running.
        self._entries = [np.zeros((3, 0), np.int64)]

    def add(self, parts: list[_Found]) -> None:
        for examples, word, priority in parts:
            self._tables.append(examples)
            self._entries.append(np.stack([word, priority, self._held + np.arange(len(word))]))
            self._held += len(word)
            self._unranked += len(word)
        if self._unranked > max(self._entries[0].shape[1] // 4, self.size):
            self._rank()
            if self._held > 2 * self._entries[0].shape[1]:
                self._drop_losers()

    def pools(self) -> Pools:
        self._rank()
        self._drop_losers()
        word, _, row = self._entries[0]
        return Pools(self._tables[0].take(arrow_numbers(row)), offsets_of(np.bincount(word, minlength=self.words)))

    def _rank(self) -> None:
        entries = np.concatenate(self._entries, axis=1)
        entries = entries[:, np.lexsort(entries[1::-1])]
        word, priority, _ = entries = entries[:, np.diff(entries[:2], prepend=-1).any(axis=0)]
        rank = np.arange(len(word)) - np.searchsorted(word, np.arange(self.words))[word]
        limits = self.limits.copy()  # Other threads are reading the old ones.
        limits[word[rank == self.size - 1]] = priority[rank == self.size - 1]
        self.limits, self._entries, self._unranked = limits, [entries[:, rank < self.size]], 0

    def _drop_losers(self) -> None:
        row, live = self._entries[0][2], np.zeros(self._held, np.uint8)
        live[row] = 1
        self._tables = [pa.concat_tables(self._tables).filter(arrow_numbers(live).cast(pa.bool_()))]
        row[:] = offsets_of(live)[row]
        self._held = len(row)

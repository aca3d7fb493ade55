"""Finished linear experts, as a model stores them and as a device applies them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from wsdgpu.core.arrays import first_equal, index_runs, offsets_of, runs_of
from wsdgpu.core.device import Array, Device
from wsdgpu.core.settings import RULES
from wsdgpu.features.sparse import PaddedRows
from wsdgpu.learners.batch import Batch, Jobs, padded
from wsdgpu_kernels.core import hashing
from wsdgpu_kernels.learners import experts


@dataclass(frozen=True)
class LinearExperts:
    """Arrays on the host, word after word. Features with equal weights, as most rare ones have, share a row.

    A word with one sense, as most words of tagged running text are, needs no rows.
    """

    entries: np.ndarray  # a feature's hash above the number of its row
    entry_counts: np.ndarray
    weights: np.ndarray  # rows for the bias, the dense columns and the entries; in each, every member's classes
    row_counts: np.ndarray
    members: np.ndarray

    @classmethod
    def from_jobs(
        cls, batch: Batch, jobs: Jobs, members: np.ndarray, factors: np.ndarray, least: float = 0.0
    ) -> "LinearExperts":
        """Keep what `Batch.final_jobs` have learned, with each word's scores multiplied by its factor.

        A feature is left out if none of its weights is larger than `least`.
        """
        device = batch.device
        leading_rows = 1 + batch.whole.dense.shape[1]  # the biases and the dense columns
        stride = device.put(members * batch.width)
        start = jobs.linear.start[device.put(offsets_of(members)[:-1])]
        hashes = _hash_columns(batch, jobs.linear.weights, start + leading_rows * stride, stride, least)
        columns = _share_equal_rows(batch, hashes)

        row_counts = leading_rows * device.put(batch.labels.senses > 1) + columns.kept_counts
        row, word = device.ranges(device.xp.zeros(len(batch), np.int64), row_counts)
        sparse = device.xp.flatnonzero(row >= leading_rows)
        row[sparse] = leading_rows + columns.kept - device.put(batch.first_column)[word[sparse]]
        source = start[word] + row * stride[word]
        offsets = device.offsets(stride[word])
        weights = device.xp.empty(int(offsets[-1]), np.float32)
        device.run(
            experts.copy_rows, len(row), jobs.linear.weights, source, offsets, device.put(factors)[word], weights
        )
        return cls(
            entries=device.get(columns.entries),
            entry_counts=device.get(columns.entry_counts),
            weights=device.get(weights),
            row_counts=device.get(row_counts),
            members=members,
        )

    @classmethod
    def join(cls, parts: Sequence["LinearExperts"]) -> "LinearExperts":
        """Put several groups of words one after another."""
        joined = {}
        for field in fields(cls):
            joined[field.name] = np.concatenate([getattr(part, field.name) for part in parts])
        return cls(**joined)

    def is_sound(self, senses: np.ndarray, dense_width: int) -> bool:
        """Whether kernels, which check no index, can run on these arrays. `senses` is how many each word has."""
        for counts in (self.entry_counts, self.row_counts, self.members):
            if counts.dtype != np.int64 or counts.shape != senses.shape:
                return False
            if ((counts < 0) | (counts > hashing.VALUE_MASK)).any():
                return False
        lacks_dense_rows = (self.row_counts <= dense_width) & (senses > 1)
        if (self.members == 0).any() or lacks_dense_rows.any():
            return False
        if self.entries.dtype != np.int64 or self.entries.shape != (self.entry_counts.sum(),):
            return False
        weight_count = (self.row_counts * self.members * padded(senses)).sum()
        if self.weights.dtype != np.float32 or self.weights.shape != (weight_count,):
            return False
        sparse_rows = np.repeat(self.row_counts - 1 - dense_width, self.entry_counts)
        return bool(((self.entries & hashing.VALUE_MASK) < sparse_rows).all())


class _SharedRows(NamedTuple):
    """The sparse part of some experts, on the device."""

    entries: Array  # as in `LinearExperts`
    entry_counts: Array  # [word]
    kept: Array  # the batch's columns whose rows of weights are stored
    kept_counts: Array  # [word]


def _hash_columns(batch: Batch, weights: Array, start: Array, stride: Array, least: float) -> Array:
    """A hash of each sparse column's weights, or zero if the column is to be left out."""
    device = batch.device
    first_column = device.put(batch.first_column)
    hashes = device.xp.empty(len(batch.column_keys), np.int64)
    arguments = weights, weights.view(np.int64), first_column, start, stride, least, hashes
    device.run(experts.hash_rows, len(hashes), *arguments)
    has_one_sense = batch.labels.senses == 1
    if has_one_sense.any():
        unneeded, _ = device.ranges(first_column[:-1], device.put(np.diff(batch.first_column) * has_one_sense))
        hashes[unneeded] = 0
    return hashes


def _share_equal_rows(batch: Batch, hashes: Array) -> _SharedRows:
    """Keep the first of a word's columns with each hash, and point the entries of the others to its row."""
    device = batch.device
    xp = device.xp
    used = xp.flatnonzero(hashes != 0)
    hashes = hashes[used]
    first_used = xp.searchsorted(used, device.put(batch.first_column))
    place = xp.arange(len(used))
    twin = first_equal(device, hashes, first_used)
    twin = xp.where(hashes[twin] == hashes, twin, place)  # Tables compare only part of a hash.
    is_kept = twin == place
    kept_before = device.offsets(is_kept)
    first_kept = kept_before[first_used]
    entry_counts = first_used[1:] - first_used[:-1]
    _, word = device.ranges(first_used[:-1], entry_counts)
    row = kept_before[twin] - first_kept[word]
    entries = (batch.column_keys[used] & hashing.KEY_MASK) | row
    return _SharedRows(entries, entry_counts, used[is_kept], first_kept[1:] - first_kept[:-1])


class LinearPredictor:
    """Linear experts on a device. `senses` is how many each word has, and `rule` combines a word's members."""

    def __init__(self, device: Device, stored: LinearExperts, senses: np.ndarray, rule: str) -> None:
        width = padded(senses)
        runs = runs_of(device, device.put(stored.entries), device.put(offsets_of(stored.entry_counts)))
        self.device = device
        self._senses = device.put(senses)
        self._experts = experts.Experts(
            tables=index_runs(device, runs, are_entries=True),
            weights=device.put_aligned(stored.weights),
            start=device.put(offsets_of(stored.row_counts * stored.members * width)),
            members=device.put(stored.members),
            width=device.put(width),
            rule=RULES.index(rule),
        )
        self._stride = device.put(stored.members * width)

    def probabilities(self, word: Array, rows: PaddedRows, dense: Array) -> Array:
        """Return the members' combined support as [occurrence, sense], with zeros past each word's senses."""
        xp = self.device.xp
        senses = self._senses[word]
        scratch = xp.empty((len(word), int(self._stride[word].max())), np.float32)
        out = xp.zeros((len(word), int(senses.max())), np.float32)
        out[:, 0] = senses == 1
        # Taking a word's occurrences together keeps its weights in the cache.
        order = xp.argsort(word)
        order = order[senses[order] > 1]
        arguments = self._experts, order, word, self._senses, rows.keys, rows.counts, dense, scratch, out
        self.device.run(experts.predict, len(order), *arguments)
        return out

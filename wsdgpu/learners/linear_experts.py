"""Finished linear experts, as a model stores them and as a device applies them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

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
        device, xp, weights = batch.device, batch.device.xp, jobs.linear.weights
        leading, first_column = 1 + batch.whole.dense.shape[1], device.put(batch.first_column)
        stride, start = device.put(members * batch.width), jobs.linear.start[device.put(offsets_of(members)[:-1])]
        hashes = xp.empty(len(batch.column_keys), np.int64)
        rows = first_column, start + leading * stride, stride
        device.run(experts.hash_rows, len(hashes), weights, weights.view(np.int64), *rows, least, hashes)
        is_ambiguous = device.put(batch.labels.senses > 1)
        hashes[device.ranges(first_column[:-1], (first_column[1:] - first_column[:-1]) * ~is_ambiguous)[0]] = 0
        used = xp.flatnonzero(hashes != 0)
        hashes, first_used = hashes[used], xp.searchsorted(used, first_column)
        twin, places = first_equal(device, hashes, first_used), xp.arange(len(used))
        twin = xp.where(hashes[twin] == hashes, twin, places)  # Tables compare only part of a hash.
        kept, kept_before = used[twin == places], device.offsets(twin == places)
        first_kept, entry_counts = kept_before[first_used], first_used[1:] - first_used[:-1]
        _, owner = device.ranges(first_used[:-1], entry_counts)
        entries = batch.column_keys[used] & hashing.KEY_MASK | (kept_before[twin] - first_kept[owner])

        row_counts = leading * is_ambiguous + first_kept[1:] - first_kept[:-1]
        row, word = device.ranges(0 * row_counts, row_counts)
        row[row >= leading] = leading + kept - first_column[word[row >= leading]]
        offsets = device.offsets(stride[word])
        packed = xp.empty(int(offsets[-1]), np.float32)
        source = start[word] + row * stride[word]
        device.run(experts.copy_rows, len(row), weights, source, offsets, device.put(factors)[word], packed)
        return cls(device.get(entries), device.get(entry_counts), device.get(packed), device.get(row_counts), members)

    @classmethod
    def join(cls, parts: Sequence["LinearExperts"]) -> "LinearExperts":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def is_sound(self, senses: np.ndarray, dense_width: int) -> bool:
        """Whether kernels, which check no index, can run on these arrays."""
        counts = self.entry_counts, self.row_counts, self.members
        return bool(
            all(array.dtype == np.int64 and array.shape == senses.shape for array in counts)
            and all(((array >= 0) & (array <= hashing.VALUE_MASK)).all() for array in counts)
            and (self.members > 0).all()
            and ((self.row_counts > dense_width) | (senses == 1)).all()
            and (self.entries.dtype, self.entries.shape) == (np.int64, (self.entry_counts.sum(),))
            and (self.weights.dtype, self.weights.shape)
            == (np.float32, ((self.row_counts * self.members * padded(senses)).sum(),))
            and bool(
                (
                    (self.entries & hashing.VALUE_MASK)
                    < np.repeat(self.row_counts - 1 - dense_width, self.entry_counts)
                ).all()
            )
        )


class LinearPredictor:
    def __init__(self, device: Device, stored: LinearExperts, senses: np.ndarray, rule: str) -> None:
        self.device, self._senses = device, device.put(senses)
        width = padded(senses)
        runs = runs_of(device, device.put(stored.entries), device.put(offsets_of(stored.entry_counts)))
        start = offsets_of(stored.row_counts * stored.members * width)
        tables, weights = index_runs(device, runs, are_entries=True), device.put_aligned(stored.weights)
        layout = device.put(start), device.put(stored.members), device.put(width)
        self._experts = experts.Experts(tables, weights, *layout, RULES.index(rule))

    def probabilities(self, word: Array, rows: PaddedRows, dense: Array) -> Array:
        """A row for each occurrence of a word, with zeros past that word's senses."""
        xp, known = self.device.xp, self._experts
        support = xp.empty((len(word), int((known.members[word] * known.width[word]).max())), np.float32)
        out = xp.zeros((len(word), int(self._senses[word].max())), np.float32)
        out[:, 0] = self._senses[word] == 1
        # Taking a word's occurrences together keeps its weights in the cache.
        order = xp.argsort(word)
        order = order[self._senses[word[order]] > 1]
        self.device.run(experts.predict, len(order), known, order, word, self._senses, *rows, dense, support, out)
        return out

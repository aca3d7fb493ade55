"""The weights of an all-words model, as it stores them and as a device applies them."""

from dataclasses import dataclass

import numpy as np

from wsdgpu.core.arrays import index_runs, lookup_table, offsets_of, runs_of
from wsdgpu.core.device import Array, Device
from wsdgpu.features import sparse
from wsdgpu.features.vectors import SUMS, VectorFeatures, WordVectors
from wsdgpu.lexicon.sense_index import POS, SenseIndex
from wsdgpu.text.tokenizer import Passages
from wsdgpu_kernels.core import hashing
from wsdgpu_kernels.models import shared_experts as kernels
from wsdgpu_kernels.text.annotated import Occurrences

# A slice of occurrences has one for this many bytes of a batch, which keeps its dense block in a CPU's cache.
BYTES_PER_OCCURRENCE = 1024
# The first numbers of a vector say nearly all that a near neighbor tells, at a fraction of the work.
NEAR_SIZE = 64


def short_keys(keys: np.ndarray) -> np.ndarray:
    return (keys >> kernels.SHORT_KEY_SHIFT).astype(np.uint32)


@dataclass(frozen=True, eq=False)
class SharedExperts:
    """A sense scores its bias, its vector times the view of the context, and its weights for the features there."""

    has_expert: np.ndarray  # for each word of the index
    biases: np.ndarray  # float16, for each sense of the index
    vectors: np.ndarray  # int8, for each sense of the words with an expert
    projections: np.ndarray  # float16, from the dense block to the view, for each part of speech
    shared_keys: np.ndarray
    shared_rows: np.ndarray  # int8: what each of those features adds to the view
    keys: np.ndarray  # the features that each word has weights for
    key_counts: np.ndarray
    weights: np.ndarray  # int8, for each of those and each sense
    scales: np.ndarray  # of `shared_rows` and `weights`

    def is_sound(self, index: SenseIndex, vectors: WordVectors) -> bool:
        """Whether kernels, which check no index, can run on these arrays."""
        senses, (_, depth, size) = index.sense_counts.astype(np.int64), self.projections.shape
        expected = (
            (self.has_expert, np.bool_, (len(index),)),
            (self.biases, np.float16, (senses.sum(),)),
            (self.vectors, np.int8, (senses[self.has_expert].sum(), size)),
            (self.projections, np.float16, (len(POS), depth, size)),
            (self.shared_keys, np.uint32, (len(self.shared_keys),)),
            (self.shared_rows, np.int8, (len(self.shared_keys), size)),
            (self.key_counts, np.uint32, (len(index),)),
            (self.keys, np.uint32, (self.key_counts.sum(),)),
            (self.weights, np.int8, ((self.key_counts * senses).sum(),)),
            (self.scales, np.float32, (2,)),
        )
        return bool(
            all((array.dtype, array.shape) == (kind, shape) for array, kind, shape in expected)
            and size % kernels.TILE_COLUMNS == 0
            and NEAR_SIZE <= vectors.values.shape[1] == depth - (len(SUMS) - 1) * NEAR_SIZE
            and max(len(self.shared_keys), self.key_counts.max()) <= hashing.VALUE_MASK
            and all(np.isfinite(array).all() for array in (self.biases, self.projections, self.scales))
        )


class SharedPredictor:
    def __init__(self, device: Device, stored: SharedExperts, index: SenseIndex, vectors: WordVectors) -> None:
        put, senses, (_, depth, size) = device.put, index.sense_counts.astype(np.int64), stored.projections.shape
        self.device, self._senses, self._size = device, put(senses), size
        self._dense = VectorFeatures(device, vectors, NEAR_SIZE)
        self._group = put(np.where(stored.has_expert, index.pos, len(POS)), np.int64)
        panels = stored.projections.reshape(len(POS), depth, -1, kernels.TILE_COLUMNS).transpose(0, 2, 1, 3)
        self._projections = [device.put_aligned(one.astype(np.float32).ravel()) for one in panels]
        shared, own = (
            put(keys).astype(np.int64) << kernels.SHORT_KEY_SHIFT for keys in (stored.shared_keys, stored.keys)
        )
        self._scorer = kernels.Scorer(
            put(index.first_sense),
            put(stored.biases, np.float32),
            put(offsets_of(senses * stored.has_expert)),
            put(stored.vectors),
            lookup_table(device, shared, spare=4),
            put(stored.shared_rows),
            float(stored.scales[0]),
            index_runs(device, runs_of(device, own, put(offsets_of(stored.key_counts)))),
            put(offsets_of(senses * stored.key_counts)),
            put(stored.weights),
            float(stored.scales[1]),
        )

    def __call__(self, passages: Passages, occurrences: Occurrences, word: Array) -> Array:
        """A row for each annotated occurrence of a word, with zeros past that word's senses."""
        device, xp, group = self.device, self.device.xp, self._group[word]
        out = xp.zeros((len(word), int(self._senses[word].max())), np.float32)
        step, dense = max(device.batch_bytes // BYTES_PER_OCCURRENCE, 1), self._dense.within(passages)
        for pos, projection in enumerate(self._projections):
            places = xp.flatnonzero(group == pos)
            for start in range(0, len(places), step):
                chosen = occurrences.take(place := places[start : start + step])
                views = xp.empty((len(place), self._size), np.float32)
                tiles = -(-len(place) // kernels.TILE_ROWS)
                device.run(kernels.project, tiles, dense(chosen), projection, views)
                self._score(word[place], sparse.extract(device, passages, chosen, near=True), views, place, out)
        place = xp.flatnonzero(group == len(POS))
        nothing = sparse.PaddedRows(xp.zeros((0, 0), np.int64), xp.zeros(0, np.int64))
        self._score(word[place], nothing, xp.zeros((0, 0), np.float32), place, out)
        return out

    def _score(self, word: Array, rows: sparse.PaddedRows, views: Array, place: Array, out: Array) -> None:
        self.device.run(kernels.score, len(word), self._scorer, word, *rows, views, place, out)

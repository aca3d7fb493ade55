"""The weights of an all-words model, as it stores them and as a device applies them.

`wsdgpu_kernels.models.shared_experts` says how a sense is scored, and what the view and the folded rows are.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.device import Array, Device
from wsdgpu.features import sparse
from wsdgpu.features.vectors import INTEGER_LENGTH, INTEGER_SCALE, SUMS, VectorFeatures, WordVectors
from wsdgpu.lexicon.sense_index import POS, SenseIndex
from wsdgpu.models.folding import SenseFolder
from wsdgpu.models.products import Matrices, round_up
from wsdgpu.models.sorted_keys import are_sorted, put_sorted_keys, room_for_rows
from wsdgpu.text.tokenizer import TextBatch
from wsdgpu_kernels.features import templates
from wsdgpu_kernels.features.vectors import MOST_INTEGER_WIDTH
from wsdgpu_kernels.models import shared_experts as kernels
from wsdgpu_kernels.models.shared_experts import LINEAR_SIZE, Prediction
from wsdgpu_kernels.models.sorted_keys import SHORT_KEY_SHIFT, find_features
from wsdgpu_kernels.primitives import DOT_STEP, WIDEST_PACK
from wsdgpu_kernels.text.annotated import Occurrences

# A batch is scored in slices, with an occurrence for this many of its bytes. On a CPU a slice is large enough for
# words to repeat in it, and small enough for its features to stay in the cache.
BYTES_PER_OCCURRENCE = 256
# The first numbers of a vector say nearly all that a near neighbor tells, at a fraction of the work.
NEAR_SIZE = 64
# Stands in place of a part of speech.
NO_EXPERT = len(POS)


def short_keys(keys: np.ndarray) -> np.ndarray:
    """The 32 bits of features' hashes that a model stores."""
    return (keys >> SHORT_KEY_SHIFT).astype(np.uint32)


@dataclass(frozen=True, eq=False)
class SharedExperts:
    """A sense scores its bias, its vector times the view of the context, and its weights for the features there."""

    has_expert: np.ndarray  # for each word of the index
    biases: np.ndarray  # float16, for each sense of the index
    vectors: np.ndarray  # int8, for each sense of the words with an expert
    projections: np.ndarray  # float16, from the dense block to the view, for each part of speech
    shared_keys: np.ndarray  # the features that move the view, whatever the word; sorted
    shared_rows: np.ndarray  # int8: what each of those adds to the view
    keys: np.ndarray  # the features that each word has weights for; sorted within each word
    key_counts: np.ndarray  # for each word
    weights: np.ndarray  # int8, for each of those features and each sense
    scales: np.ndarray  # what 1 stands for in `shared_rows`, and in `weights`

    def is_sound(self, index: SenseIndex, vectors: WordVectors) -> bool:
        """Whether kernels, which check no index, can run on these arrays."""
        senses = index.sense_counts.astype(np.int64)
        _, depth, view_size = self.projections.shape
        expected = (
            (self.has_expert, np.bool_, (len(index),)),
            (self.biases, np.float16, (senses.sum(),)),
            (self.vectors, np.int8, (senses[self.has_expert].sum(), view_size)),
            (self.projections, np.float16, (len(POS), depth, view_size)),
            (self.shared_keys, np.uint32, (len(self.shared_keys),)),
            (self.shared_rows, np.int8, (len(self.shared_keys), view_size)),
            (self.key_counts, np.uint32, (len(index),)),
            (self.keys, np.uint32, (self.key_counts.sum(),)),
            (self.weights, np.int8, ((self.key_counts * senses).sum(),)),
            (self.scales, np.float32, (2,)),
        )
        return bool(
            all(array.dtype == dtype and array.shape == shape for array, dtype, shape in expected)
            and view_size % DOT_STEP == 0
            and LINEAR_SIZE < view_size <= kernels.MOST_VIEW_SIZE
            and NEAR_SIZE <= vectors.values.shape[1] == depth - (len(SUMS) - 1) * NEAR_SIZE
            and depth <= MOST_INTEGER_WIDTH
            and max(len(self.shared_keys), len(self.keys)) < np.iinfo(np.int32).max
            and are_sorted(self.shared_keys, np.array([len(self.shared_keys)]))
            and are_sorted(self.keys, self.key_counts)
            and all(np.isfinite(array).all() for array in (self.biases, self.projections, self.scales))
        )


class _Batch(NamedTuple):
    """What the slices of a batch share. Each writes its features over the last one's, as new memory is slow."""

    text_batch: TextBatch
    token_entries: Array
    features: sparse.PaddedRows
    contexts: kernels.Contexts


class SharedPredictor:
    """An all-words model on a device. Several threads may share one. Its scores are divided by `temperature`."""

    def __init__(
        self, device: Device, stored: SharedExperts, index: SenseIndex, vectors: WordVectors, temperature: float = 1.0
    ) -> None:
        self._temperature = temperature
        self.device = device
        self._dense = VectorFeatures(device, vectors, NEAR_SIZE)
        self._depth = round_up(self._dense.width, DOT_STEP)
        self._pos = device.put(index.pos, np.int64)
        self._expert_pos = device.put(np.where(stored.has_expert, index.pos, NO_EXPERT), np.uint8)
        self._sense_counts = device.put(index.sense_counts)
        biases = np.pad(stored.biases.astype(np.float32), (0, WIDEST_PACK))
        self._senses = kernels.Senses(device.put(index.first_sense), device.put(biases))

        self._experts = _put_experts(device, stored, index)
        self._shared_keys = put_sorted_keys(device, stored.shared_keys, np.array([len(stored.shared_keys)]))
        self._own_keys = put_sorted_keys(device, stored.keys, stored.key_counts)

        # With these rows of zeros, it does not matter what the dense block holds past its width.
        padding = [(0, 0), (0, self._depth - self._dense.width), (0, 0)]
        projections = np.pad(stored.projections.astype(np.float32), padding) / INTEGER_SCALE
        self._hidden = Matrices(device, projections[:, :, LINEAR_SIZE:], INTEGER_LENGTH)
        self._folder = SenseFolder(device, self._experts, index, stored.has_expert, projections[:, :, :LINEAR_SIZE])

    def predict(
        self,
        text_batch: TextBatch,
        occurrences: Occurrences,
        word: Array,
        *,
        all_senses: bool = False,
        allowed: Array = None,
    ) -> Prediction:
        """Choose a sense for each of some annotated occurrences, given its word's place in the index.

        With `all_senses`, the prediction also holds the probability of every sense. `allowed` limits the senses of
        each occurrence, as `Prediction.allowed` does.
        """
        xp = self.device.xp
        count = len(word)
        widest = int(self._sense_counts[word].max()) if all_senses and count else 0
        allowed = xp.full(count, -1, np.int64) if allowed is None else allowed
        probabilities = xp.zeros((count, widest), np.float32)
        out = Prediction(
            xp.empty(count, np.int32), xp.empty(count, np.float32), probabilities, allowed, self._temperature
        )
        expert_pos = self._expert_pos[word]
        others = xp.flatnonzero(expert_pos == NO_EXPERT)
        self.device.run(kernels.score_by_biases, len(others), self._senses, word[others], others, out)

        # A slice of one part of speech has fewer different words, whose weights are then read fewer times.
        places = xp.concatenate([xp.flatnonzero(expert_pos == pos) for pos in range(len(POS))])
        word = word[places]
        self._folder.fold(word)
        slice_size = max(self.device.batch_bytes // BYTES_PER_OCCURRENCE, 1)
        batch = self._start_batch(text_batch, occurrences, min(slice_size, len(word)))
        for start in range(0, len(word), slice_size):
            rows = slice(start, start + slice_size)
            self._score_slice(batch, occurrences.take(places[rows]), word[rows], places[rows], out)
        return out

    def _start_batch(self, text_batch: TextBatch, occurrences: Occurrences, slice_size: int) -> _Batch:
        device = self.device
        contexts = kernels.Contexts(
            shared=room_for_rows(device, slice_size),
            own=room_for_rows(device, slice_size),
            dense=device.zeros(slice_size * self._depth, np.int16).reshape(slice_size, self._depth),
            hidden=self._hidden.room(slice_size),
            hidden_step=self._hidden.step,
        )
        token_entries = self._dense.look_up(text_batch, occurrences)
        return _Batch(text_batch, token_entries, sparse.room_for_features(device, slice_size), contexts)

    def _score_slice(
        self, batch: _Batch, occurrences: Occurrences, word: Array, places: Array, out: Prediction
    ) -> None:
        """Score occurrences of words that have an expert, into some rows of `out`."""
        run = self.device.run
        contexts = batch.contexts
        count = len(word)
        order = self._by_word(word)
        words = word[order]

        run(templates.extract_near, count, batch.text_batch.tokens, occurrences, *batch.features)
        tables = (self._shared_keys, self._own_keys)
        run(find_features, count, *tables, *batch.features, order, words, contexts.shared, contexts.own)

        self._dense.write_integers(batch.text_batch, occurrences, batch.token_entries, contexts.dense)
        self._hidden.multiply(contexts.dense, order, self._pos[words], contexts.hidden)

        turns = kernels.Turns(order, words, places[order])
        run(kernels.score, count, self._senses, self._experts, self._folder.folded, contexts, turns, out)

    def _by_word(self, word: Array) -> Array:
        """The order that sorts some words by part of speech, and brings equal ones together."""
        xp = self.device.xp
        # Sorting numbers that end in their places is several times as fast as `argsort`.
        sort_keys = (self._pos[word] * len(self._pos) + word) << 32 | xp.arange(len(word))
        return xp.sort(sort_keys) & 0xFFFFFFFF


def _put_experts(device: Device, stored: SharedExperts, index: SenseIndex) -> kernels.Experts:
    sense_counts = index.sense_counts.astype(np.int64)
    return kernels.Experts(
        first_vector=device.put(offsets_of(sense_counts * stored.has_expert)),
        vectors=device.put(stored.vectors),
        shared_rows=device.put_aligned(stored.shared_rows),
        shared_step=float(stored.scales[0]),
        first_weight=device.put(offsets_of(sense_counts * stored.key_counts)),
        weights=device.put(np.pad(stored.weights, (0, WIDEST_PACK))),
        weight_step=float(stored.scales[1]),
    )

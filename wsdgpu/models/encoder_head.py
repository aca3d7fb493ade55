"""The accurate model: a small head on a pretrained encoder, whose scores are added to an all-words model's."""

import hashlib
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.device import Array, Device
from wsdgpu.core.errors import WsdError
from wsdgpu.features.encoder import Encoder
from wsdgpu.features.encoder_windows import sentences_of
from wsdgpu.formats.streams.sources import PathLike
from wsdgpu.lexicon.sense_index import POS, SenseIndex
from wsdgpu.models.all_words import AllWordsModel
from wsdgpu.models.file import read_arrays, read_model_file, write_model_file
from wsdgpu.models.shared_experts import SharedPredictor
from wsdgpu.text.tokenizer import TextBatch
from wsdgpu_kernels.models.shared_experts import Prediction
from wsdgpu_kernels.text.annotated import Occurrences

KIND = "encoder-head"
# Like the built-in model, its head never changes under its name.
BUILT_IN_HEAD = Path(__file__).with_name("weights") / "wordnet-head-1.model"
# A word to which the fast model gives a sense with this probability is not in doubt, and keeps that answer.
SURE = 0.95
# Occurrences are encoded and scored so many at a time, which bounds the memory for their vectors.
OCCURRENCES_AT_A_TIME = 16_384
# How a head reads its encoder. Stored heads depend on both.
DEPTH = 2 / 3
MEAN_LAYERS = 4


def open_sentence_encoder(name: str, device: Device, *, keep_on_disk: bool) -> Encoder:
    """Return an encoder as heads are trained on it and apply it. Raises WsdError if it cannot be loaded."""
    return Encoder(name, device, keep_on_disk=keep_on_disk, depth=DEPTH, mean_layers=MEAN_LAYERS, bfloat16_on_cpu=True)


def inventory_digest(index: SenseIndex) -> str:
    """Return a hash of an index's senses and their order."""
    digest = hashlib.sha256()
    for array in (index.lemma_bytes, index.sense_counts, index.ending_bytes):
        digest.update(array.tobytes())
    return digest.hexdigest()[:32]


@dataclass(frozen=True, eq=False)
class HeadWeights:
    """A sense scores its bias plus its vector times the projection of the encoder's vector.

    Only the senses of ambiguous words have rows, in the order of the sense index.
    """

    mean: np.ndarray  # (width,), float32: taken from the encoder's vector first
    projections: np.ndarray  # (parts of speech, width, size), float16
    vectors: np.ndarray  # (senses, size), int8
    biases: np.ndarray  # (senses,), float16
    scales: np.ndarray  # (2,), float32: of the products, and of the fast model's log probabilities

    def is_sound(self) -> bool:
        """Whether the arrays fit together."""
        senses, size = self.vectors.shape
        expected = (
            (self.mean, np.float32, (len(self.mean),)),
            (self.projections, np.float16, (len(POS), len(self.mean), size)),
            (self.vectors, np.int8, (senses, size)),
            (self.biases, np.float16, (senses,)),
            (self.scales, np.float32, (2,)),
        )
        has_shapes = all((array.dtype, array.shape) == (kind, shape) for array, kind, shape in expected)
        floats = self.mean, self.projections, self.biases, self.scales
        return has_shapes and all(np.isfinite(array).all() for array in floats)


@dataclass(frozen=True, eq=False)
class EncoderHead:
    """A head's weights, and what they were made for."""

    weights: HeadWeights
    encoder: str  # a Hugging Face name or a folder
    encoder_identity: str  # the hash of its weights
    inventory: str  # from `inventory_digest`

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the head to a path or URL. Raises WsdError as `write_model_file` does."""
        header = {
            "experts": KIND,
            "encoder": self.encoder,
            "encoder_identity": self.encoder_identity,
            "inventory": self.inventory,
        }
        write_model_file(path, header, {"head": self.weights}, zipfile.ZIP_DEFLATED, overwrite=overwrite)

    @classmethod
    def load(cls, path: PathLike | None = None) -> "EncoderHead":
        """Return the head at a path or URL, or the built-in one. Raises WsdError for a file that holds no head."""

        def read(header: dict[str, Any], archive: zipfile.ZipFile) -> EncoderHead:
            if header["experts"] != KIND:
                raise WsdError(f"{path} is a model, not a head; name it with --model")
            weights = read_arrays(archive, "head", HeadWeights)
            if not weights.is_sound():
                raise ValueError("its parts do not fit together")
            return cls(weights, str(header["encoder"]), str(header["encoder_identity"]), str(header["inventory"]))

        return read_model_file(path or BUILT_IN_HEAD, read)


class AccuratePredictor(SharedPredictor):
    """An all-words model together with a head, on a device. Several threads may share one.

    `encoder_name` says where the head's encoder is, if not under its own name. Raises WsdError if that cannot be
    loaded or has other weights, or if the head is for other senses than the model's.
    """

    def __init__(
        self, device: Device, model: AllWordsModel, head: EncoderHead, encoder_name: str | None = None
    ) -> None:
        # With no temperature, since the head was fitted beside the scores as they are.
        super().__init__(device, model.experts, model.index, model.vectors)
        self._head = _HeadScorer(device, head, model.index, encoder_name)

    def predict(
        self,
        text_batch: TextBatch,
        occurrences: Occurrences,
        word: Array,
        *,
        all_senses: bool = False,
        allowed: Array = None,
    ) -> Prediction:
        """As the fast model's, but the encoder reads the sentences of the words that it leaves in doubt."""
        fast = super().predict(text_batch, occurrences, word, all_senses=True, allowed=allowed)
        in_doubt = self.device.xp.flatnonzero(fast.probability < SURE)
        for start in range(0, len(in_doubt), OCCURRENCES_AT_A_TIME):
            rows = in_doubt[start : start + OCCURRENCES_AT_A_TIME]
            probabilities = self._head(text_batch, occurrences.take(rows), word[rows], fast.probabilities[rows])
            fast.probabilities[rows] = probabilities
            fast.best[rows] = probabilities.argmax(axis=1).astype(np.int32)
            fast.probability[rows] = probabilities.max(axis=1)
        return fast


class _HeadScorer:
    def __init__(self, device: Device, head: EncoderHead, index: SenseIndex, encoder_name: str | None) -> None:
        weights = head.weights
        sense_counts = np.where(index.sense_counts > 1, index.sense_counts, 0).astype(np.int64)
        if head.inventory != inventory_digest(index) or len(weights.biases) != sense_counts.sum():
            raise WsdError("the head is for another WordNet than the model; give the two that were trained together")
        name = encoder_name or head.encoder
        self.encoder = open_sentence_encoder(name, device, keep_on_disk=False)
        if self.encoder.identity != head.encoder_identity or self.encoder.width != len(weights.mean):
            raise WsdError(f"the encoder {name} has other weights than the {head.encoder} that the head was trained on")

        self.device = device
        self._pos = device.put(index.pos)
        self._sense_counts = device.put(sense_counts)
        self._first_sense = device.put(offsets_of(sense_counts))
        self._mean = device.put(weights.mean)
        self._projections = device.put(weights.projections.astype(np.float32) * weights.scales[0])
        self._vectors = device.put(weights.vectors)
        self._biases = device.put(weights.biases, np.float32)
        self._fast_weight = float(weights.scales[1])

    def __call__(self, text_batch: TextBatch, occurrences: Occurrences, word: Array, fast: Array) -> Array:
        """Better probabilities than the `fast` ones: a row for each occurrence of an ambiguous word."""
        encoded = self.encoder.encode(sentences_of(self.device, text_batch, occurrences))
        contexts = self._project(self.device.put(encoded).astype(np.float32), word)
        return self._combine(contexts, word, fast)

    def _project(self, encoded: Array, word: Array) -> Array:
        xp = self.device.xp
        contexts = xp.empty((len(word), self._vectors.shape[1]), np.float32)
        for pos in range(len(POS)):
            rows = xp.flatnonzero(self._pos[word] == pos)
            contexts[rows] = (encoded[rows] - self._mean) @ self._projections[pos]
        return contexts

    def _combine(self, contexts: Array, word: Array, fast: Array) -> Array:
        """The softmax of the head's scores plus the fast model's weighted log probabilities."""
        xp = self.device.xp
        sense, row = self.device.ranges(self._first_sense[word], self._sense_counts[word])
        column = sense - self._first_sense[word][row]
        products = (contexts[row] * self._vectors[sense]).sum(axis=1)
        fast_scores = xp.log(xp.maximum(fast[row, column], np.float32(1e-30)))
        scores = xp.full(fast.shape, -np.inf, np.float32)
        scores[row, column] = products + self._biases[sense] + self._fast_weight * fast_scores
        scores = xp.where(fast > 0, scores, np.float32(-np.inf))  # A sense that the finder ruled out stays out.
        odds = xp.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

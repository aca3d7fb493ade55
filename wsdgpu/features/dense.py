"""The dense block of a row: its neighbors' word vectors, after an encoder's vector if there is one."""

from itertools import pairwise

import numpy as np

from wsdgpu.core.device import Array, Device
from wsdgpu.features.encoder import Encoder
from wsdgpu.features.vectors import VectorFeatures, WordVectors
from wsdgpu.text.tokenizer import Passages
from wsdgpu_kernels.text.annotated import Occurrences

# The mean squared length of a word's centered encoder vectors, beside about 80 for the sparse features.
ENCODER_SQUARE = 160


class DenseFeatures:
    def __init__(self, device: Device, vectors: WordVectors | None = None, encoder: Encoder | None = None) -> None:
        self.device, self.vectors, self.encoder = device, vectors, encoder
        self._parts = [part for part in (encoder, vectors and VectorFeatures(device, vectors)) if part]
        self.encoder_width = encoder.width if encoder else 0
        self.width = sum(part.width for part in self._parts)

    def __call__(self, passages: Passages, occurrences: Occurrences) -> Array:
        xp, blocks = self.device.xp, [part(passages, occurrences) for part in self._parts]
        if len(blocks) == 1:
            return blocks[0]
        return xp.concatenate([xp.zeros((len(occurrences.first), 0), np.float32), *blocks], axis=1)

    def standardize(self, block: Array, first_row: np.ndarray) -> tuple[Array, Array]:
        """Center each word's rows in place, and scale the encoder's columns. Return each word's means and scales."""
        xp, encoded, shape = self.device.xp, self.encoder_width, (len(first_row) - 1, self.width)
        means, scales = xp.zeros(shape, np.float32), xp.ones(shape, np.float32)
        for word, (start, stop) in enumerate(pairwise(first_row.tolist())):
            rows = block[start:stop]
            means[word] = rows.mean(axis=0)
            rows -= means[word]
            if encoded:
                square = float((rows[:, :encoded] ** 2).sum()) / len(rows)
                scales[word, :encoded] = scale = (ENCODER_SQUARE / square) ** 0.5 if square > 1e-4 else 0.0
                rows[:, :encoded] *= scale
        return means, scales

"""The dense block of a row: its neighbors' word vectors, after an encoder's vector if there is one."""

import numpy as np

from wsdgpu.core.device import Array, Device
from wsdgpu.features.encoder import Encoder
from wsdgpu.features.vectors import VectorFeatures, WordVectors
from wsdgpu.text.tokenizer import Passages
from wsdgpu_kernels.text.annotated import Occurrences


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

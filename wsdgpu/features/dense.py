"""The dense block of a row: its neighbors' word vectors, after an encoder's vector if there is one."""

from functools import cached_property

import numpy as np

from wsdgpu.core.device import Array, Device
from wsdgpu.features.encoder import Encoder
from wsdgpu.features.topics import TopicFeatures
from wsdgpu.features.vectors import VectorFeatures, WordVectors
from wsdgpu.text.tokenizer import TextBatch
from wsdgpu_kernels.text.annotated import Occurrences


class DenseFeatures:
    """Makes the dense block from word vectors, an encoder, both or neither."""

    def __init__(self, device: Device, vectors: WordVectors | None = None, encoder: Encoder | None = None) -> None:
        self.device = device
        self.vectors = vectors
        self.encoder = encoder
        self._parts: list[Encoder | VectorFeatures] = []
        if encoder:
            self._parts.append(encoder)
        if vectors:
            self._parts.append(VectorFeatures(device, vectors))
        self.encoder_width = encoder.width if encoder else 0
        self.width = sum(part.width for part in self._parts)

    @cached_property
    def topics(self) -> TopicFeatures | None:
        """What makes topic vectors from the same word vectors, if there are any. They are no part of the block."""
        return TopicFeatures(self.device, self.vectors) if self.vectors else None

    def __call__(self, text_batch: TextBatch, occurrences: Occurrences) -> Array:
        """The block of annotated occurrences, as float32 [occurrences, width]."""
        xp = self.device.xp
        blocks = [part(text_batch, occurrences) for part in self._parts]
        if not blocks:
            return xp.zeros((len(occurrences.first), 0), np.float32)
        return blocks[0] if len(blocks) == 1 else xp.concatenate(blocks, axis=1)

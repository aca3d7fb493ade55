"""How much an occurrence resembles the senses that a model was taught."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.device import Array, Device
from wsdgpu.features.topics import TopicFeatures
from wsdgpu.features.vectors import WordVectors
from wsdgpu.text.tokenizer import TextBatch
from wsdgpu_kernels.learners import prototypes as kernels
from wsdgpu_kernels.text.annotated import Occurrences

# The cosine at which familiarity is 0.5, and the rise in it that multiplies the odds by e.
MIDDLE_COSINE = 0.22
COSINE_STEP = 0.06
NO_PROTOTYPES = (
    "this model cannot tell how familiar a use is. That takes one that this release has trained with word vectors, "
    "as the default method does; train it again"
)


@dataclass(frozen=True)
class Prototypes:
    """The mean topic vector of each sense's labeled examples and definition. The pools have no part in it."""

    topics: np.ndarray  # float32 [sense, topic column], through all the words; at length 1, or zeros

    @classmethod
    def join(cls, parts: Sequence["Prototypes"]) -> "Prototypes":
        """Put several groups of words one after another."""
        return cls(np.concatenate([part.topics for part in parts]))

    def is_sound(self, senses: int, vectors: WordVectors | None) -> bool:
        """Whether kernels, which check no index, can run on this array."""
        if vectors is None:
            return False
        return self.topics.dtype == np.float32 and self.topics.shape == (senses, vectors.values.shape[1])


class Familiarity:
    """A model's prototypes on a device. `senses` is how many each word has."""

    def __init__(self, device: Device, prototypes: Prototypes, vectors: WordVectors, senses: np.ndarray) -> None:
        self._device = device
        self._features = TopicFeatures(device, vectors)
        self._prototypes = device.put(prototypes.topics)
        self._first_sense = device.put(offsets_of(senses))

    def __call__(self, text_batch: TextBatch, occurrences: Occurrences, word: Array) -> Array:
        """Return a float32 from 0 to 1 for each annotated occurrence, by its cosine with the nearest sense."""
        topics = self._features(text_batch, occurrences)
        return familiarity_of(self._device, topics, word, self._prototypes, self._first_sense)


def familiarity_of(device: Device, topics: Array, word: Array, prototypes: Array, first_sense: Array) -> Array:
    """Return the familiarity of each row of `topics`, given its word and where each word's prototypes begin."""
    cosines = device.xp.empty(len(word), np.float32)
    device.run(kernels.best_cosine, len(word), topics, word, prototypes, first_sense, cosines)
    return 1 / (1 + device.xp.exp((MIDDLE_COSINE - cosines) / COSINE_STEP))

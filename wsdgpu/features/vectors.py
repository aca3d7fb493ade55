"""Word vectors, and the dense features that they give to occurrences."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from wsdgpu.core.arrays import lookup_table, offsets_of
from wsdgpu.core.device import Array, Device
from wsdgpu.features.sparse import REACH
from wsdgpu.text.tokenizer import Passages
from wsdgpu_kernels.core import hashing
from wsdgpu_kernels.features import vectors as kernels
from wsdgpu_kernels.features.vectors import CONTENT, FUNCTION, IN_SENTENCE, LEFT, LINKED, OBJECT_LIKE, RIGHT
from wsdgpu_kernels.primitives import WIDEST_PACK
from wsdgpu_kernels.text.annotated import Occurrences

# Like a text pipeline, the shipped vectors never change under their name.
SHIPPED = "english-vectors-1"
SHIPPED_FILE = Path(__file__).with_name("weights") / f"{SHIPPED}.npz"

# Which neighbors a sum takes, the factor by which their weight falls with each token, and the sum's squared length.
# A row has about 80 sparse features, so that is the squared length which these stand beside.
SUMS = (
    (CONTENT, 0.97, 26),
    (IN_SENTENCE, 0.7, 9),
    (IN_SENTENCE | LEFT, 0.5, 6),
    (IN_SENTENCE | RIGHT, 0.5, 16),
    (IN_SENTENCE | RIGHT, 0.0, 5),
    (IN_SENTENCE | RIGHT | CONTENT, 0.7, 6),
    (OBJECT_LIKE, 1.0, 15),
    (FUNCTION, 1.0, 6),
    (LINKED, 1.0, 8),
)
LEAST_WEIGHT = 0.015
# Values this coarse lose nothing that cross-validation can see, and compress to half.
COARSE_LEVELS = 20


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)


@dataclass(frozen=True, eq=False)
class WordVectors:
    """On the host, the most frequent word first."""

    keys: np.ndarray  # each word's hash
    values: np.ndarray  # int8, all of about one length

    @classmethod
    def from_floats(cls, keys: np.ndarray, values: np.ndarray, levels: int = 100) -> "WordVectors":
        """Center, normalize and round vectors. A usual value takes about a third of `levels`."""
        values = unit_rows(values - values[:10_000].mean(axis=0)) * (levels / 3 * values.shape[1] ** 0.5)
        rounded = np.clip(np.round(values), -127, 127).astype(np.int8)
        return cls(keys, np.pad(rounded, [(0, 0), (0, -values.shape[1] % WIDEST_PACK)]))

    @property
    def width(self) -> int:
        """Of the dense block."""
        return len(SUMS) * self.values.shape[1]

    def is_sound(self) -> bool:
        return (
            (self.keys.dtype, self.values.dtype, self.values.ndim) == (np.int64, np.int8, 2)
            and self.keys.shape == self.values.shape[:1]
            and len(self.keys) <= hashing.VALUE_MASK
            and self.values.shape[1] % WIDEST_PACK == 0
        )


@cache
def shipped_vectors() -> WordVectors:
    with np.load(SHIPPED_FILE) as arrays:
        return WordVectors(arrays["keys"], arrays["values"])


class VectorFeatures:
    def __init__(self, device: Device, vectors: WordVectors, near_size: int | None = None) -> None:
        """All sums but the first, which is the topic's, take the first `near_size` numbers of each vector."""
        size = vectors.values.shape[1]
        first_column = offsets_of([size, *[near_size or size] * (len(SUMS) - 1)])
        self.device, self.width = device, int(first_column[-1])
        self._vocabulary = kernels.Vocabulary(
            lookup_table(device, device.put(vectors.keys)), device.put(vectors.values)
        )
        needs, decay, square = np.array(SUMS).T
        weights = decay[:, None] ** np.maximum(np.arange(REACH + 1) - 1, 0)
        weights *= weights >= LEAST_WEIGHT
        self._sums = kernels.Sums(
            device.put(needs, np.int64),
            device.put(weights, np.float32),
            device.put(np.sqrt(square), np.float32),
            device.put(first_column),
        )

    def __call__(self, passages: Passages, occurrences: Occurrences) -> Array:
        return self.within(passages)(occurrences)

    def within(self, passages: Passages) -> Callable[[Occurrences], Array]:
        """For taking a batch's occurrences a few at a time, once it is tagged."""
        xp, known_ranks = self.device.xp, self.device.xp.zeros(len(passages.start), np.int32)

        def block(occurrences: Occurrences) -> Array:
            out = xp.empty((len(occurrences.first), self.width), np.float32)
            arguments = passages.tokens, occurrences, self._vocabulary, known_ranks, self._sums
            self.device.run(kernels.add_up, len(out), *arguments, out)
            return out

        return block

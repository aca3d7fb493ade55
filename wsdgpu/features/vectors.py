"""Word vectors, and the dense features that they give to occurrences."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wsdgpu.core.arrays import lookup_table, offsets_of
from wsdgpu.core.device import Array, Device
from wsdgpu.features.sparse import REACH
from wsdgpu.text.tokenizer import TextBatch
from wsdgpu_kernels.core import hashing
from wsdgpu_kernels.features import vectors as kernels
from wsdgpu_kernels.primitives import SPARE_NUMBERS, WIDEST_PACK
from wsdgpu_kernels.text.annotated import Occurrences
from wsdgpu_kernels.text.tagset import RELATIONS

# Like a text pipeline, the shipped vectors never change under their name.
SHIPPED = "english-vectors-1"
SHIPPED_FILE = Path(__file__).with_name("weights") / f"{SHIPPED}.npz"


class NeighborSum(NamedTuple):
    """One part of the dense block: a weighted sum of the vectors of some of an occurrence's neighbors."""

    square: float  # the sum's squared length. A row's sparse features have about 80
    decay: float = 1.0  # the factor by which a neighbor's weight falls with each token
    left: bool = True
    right: bool = True
    in_sentence: bool = True
    topical_only: bool = False
    links: tuple[str, ...] = ()  # if any, only dependents with these relations count, and "head" for the head


OBJECT_LIKE = ("object", "adjective", "compound")
# Stored models depend on these.
SUMS = (
    NeighborSum(26, decay=0.97, in_sentence=False, topical_only=True),
    NeighborSum(9, decay=0.7),
    NeighborSum(6, decay=0.5, right=False),
    NeighborSum(16, decay=0.5, left=False),
    NeighborSum(5, decay=0.0, left=False),
    NeighborSum(6, decay=0.7, left=False, topical_only=True),
    NeighborSum(15, links=OBJECT_LIKE),
    NeighborSum(6, links=("case", "particle", "determiner", "adverb")),
    NeighborSum(8, links=(*OBJECT_LIKE, "subject", "oblique", "complement", "conjunct", "head")),
)
# Neighbors of less weight are left out.
LEAST_WEIGHT = 0.015
# Values this coarse lose nothing that cross-validation can see, and compress to half.
COARSE_LEVELS = 20
# The mean vector is taken over this many of the commonest words.
CENTERING_WORDS = 10_000
# In a block of integers, 1.0 is this much. The longest sum then just fits in int16.
INTEGER_SCALE = 6400
# The most that the Euclidean length of such a block can be.
INTEGER_LENGTH = INTEGER_SCALE * sum(part.square for part in SUMS) ** 0.5


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Scale each row of a matrix to length 1. Rows of zeros stay."""
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)


@dataclass(frozen=True, eq=False)
class WordVectors:
    """Word vectors on the host, the most frequent word first."""

    keys: np.ndarray  # int64 [words]: each word's hash
    values: np.ndarray  # int8 [words, size], all of about one length

    @classmethod
    def from_floats(cls, keys: np.ndarray, values: np.ndarray, levels: int = 100) -> "WordVectors":
        """Center, normalize and round vectors. A usual value becomes about a third of `levels`."""
        size = values.shape[1]
        centered = values - values[:CENTERING_WORDS].mean(axis=0)
        scaled = unit_rows(centered) * (levels / 3 * size**0.5)
        rounded = np.clip(np.round(scaled), -127, 127).astype(np.int8)
        return cls(keys, np.pad(rounded, [(0, 0), (0, -size % WIDEST_PACK)]))

    @property
    def width(self) -> int:
        """The number of columns in the dense block that these vectors give."""
        return len(SUMS) * self.values.shape[1]

    def is_sound(self) -> bool:
        """Whether kernels, which check no index, can run on these arrays."""
        return (
            self.keys.dtype == np.int64
            and self.values.dtype == np.int8
            and self.values.ndim == 2
            and self.keys.shape == self.values.shape[:1]
            and len(self.keys) <= hashing.VALUE_MASK
            and self.values.shape[1] % WIDEST_PACK == 0
        )


@cache
def shipped_vectors() -> WordVectors:
    """The English vectors that come with the package."""
    with np.load(SHIPPED_FILE) as arrays:
        return WordVectors(arrays["keys"], arrays["values"])


class VectorFeatures:
    """Makes the dense block of occurrences from word vectors. Several threads may share one."""

    def __init__(
        self, device: Device, vectors: WordVectors, near_size: int | None = None, sums: Sequence[NeighborSum] = SUMS
    ) -> None:
        """With `near_size`, all sums but the first, which is the topic's, take only so many numbers of each vector."""
        size = vectors.values.shape[1]
        first_column = offsets_of([size] + [near_size or size] * (len(sums) - 1))
        self.device = device
        self.width = int(first_column[-1])
        slots = lookup_table(device, device.put(vectors.keys), spare=4)
        self._vocabulary = kernels.Vocabulary(slots, device.put_aligned(vectors.values))
        weights = _weights_by_distance(sums)
        self._sums = _describe_sums(device, sums, weights, first_column)
        self._weights = device.put(weights, np.float32)
        self._integer_sums = self._sums._replace(length=self._sums.length * INTEGER_SCALE)
        self._integer_weights = device.put(np.round(weights * np.iinfo(np.int16).max), np.int32)

    def __call__(self, text_batch: TextBatch, occurrences: Occurrences) -> Array:
        """The block of annotated occurrences, as float32 [occurrences, width]."""
        token_entries = self.look_up(text_batch, occurrences)
        out = self.device.xp.empty((len(occurrences.first), self.width), np.float32)
        sources = kernels.Sources(text_batch.tokens, occurrences, self._vocabulary.vectors, token_entries)
        self.device.run(kernels.add_up, len(out), sources, self._sums, self._weights, out)
        return out

    def look_up(self, text_batch: TextBatch, occurrences: Occurrences) -> Array:
        """Find the vectors of the tokens around annotated occurrences, for `write_integers`."""
        tokens = text_batch.tokens
        token_entries = self.device.xp.empty((2, len(tokens.word) + SPARE_NUMBERS), np.int32)
        self.device.run(kernels.look_up, len(occurrences.first), tokens, occurrences, self._vocabulary, token_entries)
        return token_entries

    def write_integers(self, text_batch: TextBatch, occurrences: Occurrences, token_entries: Array, out: Array) -> None:
        """Write the block of some occurrences that were looked up, times INTEGER_SCALE, to the int16 rows of `out`.

        The block may have MOST_INTEGER_WIDTH columns at most.
        """
        sources = kernels.Sources(text_batch.tokens, occurrences, self._vocabulary.vectors, token_entries)
        count = len(occurrences.first)
        self.device.run(kernels.add_up_as_integers, count, sources, self._integer_sums, self._integer_weights, out)


def _weights_by_distance(sums: Sequence[NeighborSum]) -> np.ndarray:
    """A neighbor's weight, as [sums, distances]."""
    decay = np.array([part.decay for part in sums])
    tokens_between = np.maximum(np.arange(REACH + 1) - 1, 0)
    return decay[:, None] ** tokens_between


def _describe_sums(
    device: Device, sums: Sequence[NeighborSum], weights: np.ndarray, first_column: np.ndarray
) -> kernels.Sums:
    """Put some sums on a device."""
    reach = (weights[:, 1:] >= LEAST_WEIGHT).sum(axis=1)
    word_kind = [kernels.TOPICAL_WORD if part.topical_only else kernels.ANY_WORD for part in sums]
    return kernels.Sums(
        left_reach=device.put(reach * [part.left for part in sums], np.int64),
        right_reach=device.put(reach * [part.right for part in sums], np.int64),
        in_sentence=device.put([part.in_sentence for part in sums], np.int64),
        word_kind=device.put(word_kind, np.int64),
        relations=device.put([_link_bits(part.links) for part in sums], np.int64),
        length=device.put(np.sqrt([part.square for part in sums]), np.float32),
        first_column=device.put(first_column),
    )


def _link_bits(links: tuple[str, ...]) -> int:
    bits = [kernels.HEAD_BIT if link == "head" else RELATIONS.index(link) for link in links]
    return sum(1 << bit for bit in bits)

"""What the finder has learned, and the file that holds it."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from wsdgpu_kernels.core.hashing import KEY_MASK, VALUE_BITS

SHIPPED_FILE = Path(__file__).with_name("weights") / "finder-1.npz"
# The kernels' tables tell hashes apart by the bits from this one on.
LOWEST_KEY_BIT = VALUE_BITS + 1


@dataclass(frozen=True, eq=False)
class FinderWeights:
    """Everything here goes by hashes of spellings and sense keys, so it serves any index of WordNet."""

    weights: np.ndarray  # int8 [rows, readings]
    spelling_keys: np.ndarray  # sorted, as `table_keys` gives them
    traits: np.ndarray  # int8 [spellings, traits]: how raw text and SemCor use each spelling
    sense_keys: np.ndarray  # sorted, of the senses that WordNet does not spell in lower case alone
    sense_kinds: np.ndarray  # int32: how it spells each of those, and what sort of name it is

    def save(self, path: Path) -> None:
        """Write the file that `load` reads. Its arrays are laid out so that they compress well."""
        np.savez_compressed(
            path,
            weights=np.ascontiguousarray(self.weights.T),
            spelling_keys=packed_steps(self.spelling_keys >> LOWEST_KEY_BIT),
            traits=np.ascontiguousarray(self.traits.T),
            sense_keys=packed_steps(self.sense_keys >> LOWEST_KEY_BIT),
            sense_kinds=self.sense_kinds,
        )

    @classmethod
    def load(cls, path: Path) -> "FinderWeights":
        """Read a file that `save` wrote."""
        with np.load(path) as arrays:
            return cls(
                np.ascontiguousarray(arrays["weights"].T),
                unpacked_steps(arrays["spelling_keys"]) << LOWEST_KEY_BIT,
                np.ascontiguousarray(arrays["traits"].T),
                unpacked_steps(arrays["sense_keys"]) << LOWEST_KEY_BIT,
                arrays["sense_kinds"],
            )


@cache
def shipped_weights() -> FinderWeights:
    """Return the weights that come with the package."""
    return FinderWeights.load(SHIPPED_FILE)


def table_keys(hashes: np.ndarray) -> np.ndarray:
    """Return hashes with only the bits that the kernels' tables compare."""
    return (hashes & KEY_MASK) >> LOWEST_KEY_BIT << LOWEST_KEY_BIT


def packed_steps(values: np.ndarray) -> np.ndarray:
    """Return the steps between sorted numbers, as eight rows of bytes of which the last are nearly all zero."""
    steps = np.diff(values, prepend=0).astype("<i8")
    return np.ascontiguousarray(steps.view(np.uint8).reshape(-1, 8).T)


def unpacked_steps(packed: np.ndarray) -> np.ndarray:
    """Return the numbers that `packed_steps` was given."""
    return np.cumsum(np.ascontiguousarray(packed.T).view("<i8").ravel())

# mypy: disable-error-code="empty-body"
"""All that a kernel may need done differently on each device. Every target defines each of these functions.

A *pack* is `pack_size()` float32 values with the usual arithmetic: one vector register on the CPU, one number on the
GPU. So `range(lane * pack_size(), width, lanes * pack_size())` walks a row of class values with vector instructions on
one device and with lanes on the other. Mix packs only with float32 numbers: a bare `1.0` is a float64.
"""

from typing import Any, TypeAlias

Pack: TypeAlias = Any

# Rows of class values are padded to a multiple of this, so that both devices share one layout.
WIDEST_PACK = 8
# `top_class` chooses among this many classes at a time.
CLASS_GROUP = 32


def pack_size() -> int:
    """The number of values in a pack."""


def splat(value: Any) -> Pack:
    """A pack that holds one value throughout."""


def load(array: Any, at: int) -> Pack:
    """The pack that starts at a flat index of a float32 or int8 array."""


def store(array: Any, at: int, pack: Pack) -> None:
    """Write a pack at a flat index of a float32 array."""


def add_to(array: Any, at: int, pack: Pack) -> None:
    """Add a pack into an array, without waiting for the old values. One lane must own them, or order would vary."""


def prefetch(array: Any, at: int) -> None:
    """Start fetching a flat index into the cache. The GPU hides that wait behind other threads instead."""


def multiply_add(a: Pack, b: Pack, c: Pack) -> Pack:
    """`a * b + c`, in one instruction where there is one."""


def maximum(a: Pack, b: Pack) -> Pack:
    """The larger of each pair."""


def where_positive(test: Pack, a: Pack, b: Pack) -> Pack:
    """`a` where `test` is above zero, and `b` elsewhere."""


def exp(pack: Pack) -> Pack:
    """e to each power, for powers from -80 to 80."""


def log(pack: Pack) -> Pack:
    """The natural logarithm of positive values."""


def pack_sum(pack: Pack) -> Any:
    """The sum of a pack's values."""


def pack_max(pack: Pack) -> Any:
    """The largest of a pack's values."""


def sync() -> None:
    """Wait for the problem's other lanes, and see what they wrote."""


def warp_size() -> int:
    """The number of lanes in a warp: 32 on the GPU, and 1 on the CPU."""


def warp_sum(value: Any) -> Any:
    """The float32 sum of a value over a warp, the same in each of its lanes. All of them must call it together."""


def warp_max(value: Any) -> Any:
    """The float32 maximum of a value over a warp. All its lanes must call it together."""


def shuffle(value: Any, source: int) -> Any:
    """The number that lane `source` of this warp holds. All its lanes must call it together."""


def atomic_add(array: Any, at: int, value: int) -> None:
    """Add to an integer that other items may add to."""


def atomic_min(array: Any, at: int, value: int) -> None:
    """Lower an int64 that other items may lower."""


def claim(array: Any, at: int, value: int) -> int:
    """Write an int64 if the place holds zero, and return what it held."""


def local_array(size: int, dtype: Any) -> Any:
    """Uninitialized room of a constant size, for this lane alone and until the calling function returns."""


def local_packs(count: int, dtype: Any) -> Any:
    """Like `local_array`, with room for `count * pack_size()` values."""


def shared_array(size: int, dtype: Any) -> Any:
    """Uninitialized room of a constant size that a problem's lanes share. Call it in the kernel's own body only."""


def top_class(weights: Any, rows: Any, count: int, group: int, allowed: int) -> int:
    """Sum `count` rows of int8 weights, packed into int64, over one group of classes.

    Among the classes whose bit is set in `allowed`, return the largest `sum * CLASS_GROUP + class`.
    """

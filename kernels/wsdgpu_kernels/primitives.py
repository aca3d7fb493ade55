# mypy: disable-error-code="empty-body"
"""All that a kernel may need done differently on each device. Every target defines each of these functions.

A *pack* is `pack_size()` float32 values with the usual arithmetic: one vector register on the CPU, one number on the
GPU. So `range(lane * pack_size(), width, lanes * pack_size())` walks a row of class values with vector instructions on
one device and with lanes on the other. Mix packs only with float32 numbers: a bare `1.0` is a float64.
"""

from typing import Any

type Pack = Any

# Rows of class values are padded to a multiple of this, so that both devices share one layout.
WIDEST_PACK = 8
# `top_class` chooses among this many classes at a time.
CLASS_GROUP = 32
# `find_among` and `append_run` take this many numbers at once. Their arrays need as many to spare at the end.
SPARE_NUMBERS = 16
# An entry of `add_weighted_rows` holds a row's number above this many bits, and the place of its weight within them.
WEIGHT_BITS = 6
# The lengths of the rows in dot products are multiples of this.
DOT_STEP = 32
# `multiply_tile` gives this many rows and columns of a matrix product.
TILE_ROWS = 6
TILE_COLUMNS = 64


def pack_size() -> int:
    """The number of values in a pack."""


def splat(value: Any) -> Pack:
    """A pack that holds one value throughout."""


def load(array: Any, at: int) -> Pack:
    """The pack that starts at a flat index of a float32 or int8 array."""


def store(array: Any, at: int, pack: Pack) -> None:
    """Write a pack at a flat index of a float32 array, or of an int16 array, which drops the fractions."""


def add_to(array: Any, at: int, pack: Pack) -> None:
    """Add a pack into an array, without waiting for the old values. One lane must own them, or order would vary."""


def prefetch(array: Any, at: int) -> None:
    """Start fetching a flat index into the cache. The GPU hides that wait behind other threads instead."""


def prefetch_run(array: Any, start: int, count: int) -> None:
    """Like `prefetch`, for `count` elements from a flat index on. Neither minds the end of the array."""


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


def find_among(keys: Any, start: int, stop: int, key: int) -> int:
    """The first place from `start` on at which a uint32 array holds a key. If none is before `stop`, any later place.

    It is meant for short stretches.
    """


# The primitives below work on whole rows. All lanes of a warp call them together, and `lane` is the caller's number in
# its warp. What they write, the other lanes see after `sync`.


def append_if(is_wanted: bool, value: int, array: Any, count: int, lane: int) -> int:
    """Append the value of each lane that wants it to the `count` values of an array. Return the new count.

    Values go in the order of the lanes. The array needs room for one value more than it gets.
    """


def append_run(values: Any, start: int, stop: int, origin: int, array: Any, count: int, lane: int) -> int:
    """Like `append_if`, for those int32 `values` from `start` up to `stop` that are not negative.

    To each, its distance from the place `origin` is added.
    """


def add_weighted_rows(
    table: Any, entries: Any, count: int, weights: Any, width: int, lane: int, out: Any, start: int
) -> Any:
    """Add up rows of an int8 matrix, each times a weight. See WEIGHT_BITS for the `count` int32 `entries`.

    `weights` is float32, or else int32 with values from 0 to 32,767, which a CPU multiplies faster. The sums of the
    first `width` columns go to the float32 array `out`, from place `start` on. `width` is a multiple of WIDEST_PACK.
    Returns this lane's share of the sum of their squares.
    """


def add_rows(table: Any, rows: Any, count: int, lane: int, out: Any) -> None:
    """Add up `count` rows of an int8 matrix into the float32 array `out`.

    `rows` is int32, `count` is at most 255, and the matrix's width is a multiple of DOT_STEP.
    """


def dot_floats(table: Any, row: int, vector: Any, lane: int) -> Any:
    """This lane's float32 share of the dot product of a row of an int8 matrix with a float32 vector."""


def dot_integers(left: Any, left_row: int, right: Any, right_row: int, lane: int) -> Any:
    """This lane's share of the dot product of rows of two int16 matrices, as a float32.

    The product of the rows' Euclidean lengths must be below 2^31.
    """


def multiply_tile(left: Any, rows: Any, panels: Any, panel: int, lane: int, out: Any) -> None:
    """Multiply TILE_ROWS rows of the int16 matrix `left`, whose numbers are in the int32 array `rows`, by a panel.

    A panel is TILE_COLUMNS columns of an int16 matrix, with its rows interleaved in pairs: row `k` of column `c` is
    `panels[panel, k // 2, 2 * c + k % 2]`. The sums are exact, and must fit in int32. They go to the float32 array
    `out`, row after row.
    """

"""The GPU's versions of the primitives. With NUMBA_ENABLE_CUDASIM=1 the same code runs in Numba's simulator."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from wsdgpu_kernels.primitives import CLASS_GROUP, TILE_COLUMNS, TILE_ROWS, WEIGHT_BITS
from wsdgpu_kernels.targets import simulator

# numba-cuda 0.30 looks this up, and NumPy 2.5 has dropped it.
vars(np).setdefault("row_stack", np.vstack)

from numba import cuda  # noqa: E402

SIMULATED = bool(cuda.config.ENABLE_CUDASIM)
WARP_SIZE = simulator.WARP_SIZE if SIMULATED else 32
WHOLE_WARP = 0xFFFFFFFF
BUTTERFLY = tuple(WARP_SIZE >> step for step in range(1, WARP_SIZE.bit_length()))
BYTES_PER_INT64 = 8
LOWEST_KEY = -(2**31)
TILE_SUMS = 2 * TILE_ROWS

device_function: Callable[[Any], Any] = (lambda function: function) if SIMULATED else cuda.jit(device=True)


def _local_array(size: int, dtype: Any) -> Any:
    return cuda.local.array(size, dtype)


def _shared_array(size: int, dtype: Any) -> Any:
    return cuda.shared.array(size, dtype)


def _shuffle(value: Any, source: int) -> Any:
    return cuda.shfl_sync(WHOLE_WARP, value, source)


def _exchange(value: Any, bits: int) -> Any:
    return cuda.shfl_xor_sync(WHOLE_WARP, value, bits)


if SIMULATED:
    local_array: Any = simulator.local_array
    shared_array, shuffle, exchange = simulator.shared_array, simulator.shuffle, simulator.exchange
else:
    # Inlined before typing, since the size must be a constant and the array must outlive the call.
    local_array = cuda.jit(device=True, inline="always")(_local_array)
    shared_array = cuda.jit(device=True, inline="always")(_shared_array)
    shuffle = device_function(_shuffle)
    exchange = device_function(_exchange)
local_packs = local_array


@device_function
def pack_size() -> int:
    return 1


@device_function
def splat(value: Any) -> Any:
    return np.float32(value)


pack_sum = pack_max = splat


@device_function
def load(array: Any, at: int) -> Any:
    return np.float32(array.flat[at])


@device_function
def store(array: Any, at: int, pack: Any) -> None:
    array.flat[at] = pack


@device_function
def add_to(array: Any, at: int, pack: Any) -> None:
    cuda.atomic.add(array, at, pack)


atomic_add = add_to


@device_function
def prefetch(array: Any, at: int) -> None:
    pass


@device_function
def prefetch_run(array: Any, start: int, count: int) -> None:
    pass


@device_function
def multiply_add(a: Any, b: Any, c: Any) -> Any:
    return a * b + c


@device_function
def maximum(a: Any, b: Any) -> Any:
    return a if a > b else b


@device_function
def where_positive(test: Any, a: Any, b: Any) -> Any:
    return a if test > np.float32(0) else b


@device_function
def exp(pack: Any) -> Any:
    return np.float32(math.exp(pack))


@device_function
def log(pack: Any) -> Any:
    return np.float32(math.log(pack))


@device_function
def sync() -> None:
    cuda.syncthreads()


@device_function
def warp_size() -> int:
    return WARP_SIZE


@device_function
def warp_sum(value: Any) -> Any:
    total = np.float32(value)
    for bits in BUTTERFLY:
        total += exchange(total, bits)
    return total


@device_function
def warp_max(value: Any) -> Any:
    top = np.float32(value)
    for bits in BUTTERFLY:
        top = maximum(top, exchange(top, bits))
    return top


@device_function
def atomic_min(array: Any, at: int, value: int) -> None:
    cuda.atomic.min(array, at, value)


@device_function
def claim(array: Any, at: int, value: int) -> int:
    return cuda.atomic.cas(array, at, 0, value)


@device_function
def top_class(weights: Any, rows: Any, count: int, group: int, allowed: int) -> int:
    top: Any = LOWEST_KEY
    for first in range(0, CLASS_GROUP, BYTES_PER_INT64):
        # Flipping the sign bits adds 128 to each weight, so that four sums can share an integer.
        even = odd = np.uint64(0)
        for place in range(count):
            votes = weights[rows[place], (group * CLASS_GROUP + first) // BYTES_PER_INT64]
            raised = np.uint64(votes) ^ np.uint64(0x8080808080808080)
            even += raised & np.uint64(0x00FF00FF00FF00FF)
            odd += (raised >> np.uint64(8)) & np.uint64(0x00FF00FF00FF00FF)
        for byte in range(BYTES_PER_INT64):
            if allowed >> (first + byte) & 1:
                sums = odd if byte & 1 else even
                total = np.int64(sums >> np.uint64(byte // 2 * 16) & np.uint64(0xFFFF)) - 128 * count
                top = max(top, total * CLASS_GROUP + first + byte)
    return top


@device_function
def find_among(keys: Any, start: int, stop: int, key: int) -> int:
    for at in range(start, stop):
        if np.int64(keys[np.uint64(at)]) == key:
            return at
    return stop


@device_function
def append_if(is_wanted: bool, value: int, array: Any, count: int, lane: int) -> Any:
    # A prefix sum over the warp counts the wanted values up to each lane's own.
    wanted_so_far = np.int32(is_wanted)
    for step in BUTTERFLY:
        earlier = shuffle(wanted_so_far, max(lane - step, 0))
        if lane >= step:
            wanted_so_far = np.int32(wanted_so_far + earlier)
    if is_wanted:
        array[count + np.int64(wanted_so_far) - 1] = value
    return count + np.int64(shuffle(wanted_so_far, WARP_SIZE - 1))


@device_function
def append_run(values: Any, start: int, stop: int, origin: int, array: Any, count: int, lane: int) -> int:
    for base in range(start, stop, WARP_SIZE):
        at = base + lane
        value = np.int64(values[np.uint64(at)]) if at < stop else -1
        count = append_if(value >= 0, value + abs(at - origin), array, count, lane)
    return count


@device_function
def add_weighted_rows(
    table: Any, entries: Any, count: int, weights: Any, width: int, lane: int, out: Any, start: int
) -> Any:
    squares = np.float32(0)
    for column in range(lane, width, WARP_SIZE):
        total = np.float32(0)
        for place in range(count):
            entry = np.int64(entries[place])
            value = table[np.uint64(entry >> WEIGHT_BITS), np.uint64(column)]
            total += np.float32(value) * np.float32(weights[entry & (2**WEIGHT_BITS - 1)])
        out[start + column] = total
        squares += total * total
    return squares


@device_function
def add_rows(table: Any, rows: Any, count: int, lane: int, out: Any) -> None:
    for column in range(lane, table.shape[1], WARP_SIZE):
        total = np.int32(0)
        for place in range(count):
            total = np.int32(total + np.int32(table[np.uint32(rows[place]), np.uint64(column)]))
        out[column] = total


@device_function
def dot_floats(table: Any, row: int, vector: Any, lane: int) -> Any:
    total = np.float32(0)
    for column in range(lane, table.shape[1], WARP_SIZE):
        total += np.float32(table[np.uint64(row), np.uint64(column)]) * vector[np.uint64(column)]
    return total


@device_function
def _add_product(total: Any, a: Any, b: Any) -> Any:
    """`total + a * b` in 32 bits. Numba would widen it to 64, which a GPU does in several steps."""
    return np.int32(total + np.int32(a) * np.int32(b))


@device_function
def dot_integers(left: Any, left_row: int, right: Any, right_row: int, lane: int) -> Any:
    total = np.int32(0)
    for column in range(lane, left.shape[1], WARP_SIZE):
        at = np.uint64(column)
        total = _add_product(total, left[np.uint64(left_row), at], right[np.uint64(right_row), at])
    return np.float32(total)


@device_function
def multiply_tile(left: Any, rows: Any, panels: Any, panel: int, lane: int, out: Any) -> None:
    # A lane takes two columns at a time, so that each number that it reads of `left` serves twice.
    totals = local_array(TILE_SUMS, np.int32)
    weights = panels[np.uint64(panel)]
    for column in range(2 * lane, TILE_COLUMNS, 2 * WARP_SIZE):
        for place in range(TILE_SUMS):
            totals[place] = 0
        for k in range(left.shape[1]):
            first_weight = weights[np.uint64(k >> 1), np.uint64(2 * column + (k & 1))]
            second_weight = weights[np.uint64(k >> 1), np.uint64(2 * column + 2 + (k & 1))]
            for row in range(TILE_ROWS):
                value = left[np.uint32(rows[row]), np.uint64(k)]
                totals[2 * row] = _add_product(totals[2 * row], value, first_weight)
                totals[2 * row + 1] = _add_product(totals[2 * row + 1], value, second_weight)
        for row in range(TILE_ROWS):
            out[row * TILE_COLUMNS + column] = totals[2 * row]
            out[row * TILE_COLUMNS + column + 1] = totals[2 * row + 1]


@device_function
def place_in_grid() -> tuple[Any, Any, Any]:
    """This thread's block, its number in that block, and the number of blocks."""
    return np.int64(cuda.blockIdx.x), np.int64(cuda.threadIdx.x), np.int64(cuda.gridDim.x)


def in_this_module(launcher: Callable[..., None]) -> Callable[..., None]:
    """For the simulator, which gives its own `cuda` to the module of the launched function alone."""
    return lambda count, arguments: launcher(count, arguments)

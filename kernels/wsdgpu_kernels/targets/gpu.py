"""The CUDA target. With NUMBA_ENABLE_CUDASIM=1 the same code runs in Numba's simulator."""

import math
import sys
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from wsdgpu_kernels.kernel import Kernel
from wsdgpu_kernels.primitives import CLASS_GROUP
from wsdgpu_kernels.targets.compiling import Specializer, cached_on_disk, signature

# numba-cuda 0.30 looks this up, and NumPy 2.5 has dropped it.
vars(np).setdefault("row_stack", np.vstack)

from numba import cuda  # noqa: E402

SIMULATED = bool(cuda.config.ENABLE_CUDASIM)
# A problem's lanes mostly take a class each, so one warp is enough. A simulated thread is a Python thread.
PROBLEM_LANES, ITEM_THREADS, MOST_ITEM_BLOCKS = (4, 3, 2) if SIMULATED else (32, 128, 2**20)
SHARED_TYPE = np.dtype(np.float32) if SIMULATED else np.float32
BYTES_PER_INT64 = 8
LOWEST_KEY = -(2**31)

# Small batches are normal here.
warnings.filterwarnings("ignore", message=".*Grid size .* will likely result in GPU under-utilization")

device_function: Callable[[Any], Any] = (lambda function: function) if SIMULATED else cuda.jit(device=True)
specializer = Specializer(sys.modules[__name__], device_function)
body: Callable[..., None]


def _local_array(size: int, dtype: Any) -> Any:
    return cuda.local.array(size, dtype)


# Inlined before typing, since the size must be a constant and the array must outlive the call.
local_array = np.empty if SIMULATED else cuda.jit(device=True, inline="always")(_local_array)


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
def _over_lanes(value: Any, take_maximum: bool) -> Any:
    # Sized at launch: a fixed array fails to link once a kernel reaches this function by two routes.
    values = cuda.shared.array(0, SHARED_TYPE)
    cuda.syncthreads()  # Slower lanes may still be reading the last values.
    values[cuda.threadIdx.x] = value
    cuda.syncthreads()
    result = values[0]
    for lane in range(1, PROBLEM_LANES):
        result = max(result, values[lane]) if take_maximum else result + values[lane]
    return result


@device_function
def block_sum(value: Any) -> Any:
    return _over_lanes(value, False)


@device_function
def block_max(value: Any) -> Any:
    return _over_lanes(value, True)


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
def _place() -> tuple[int, int, int]:
    return np.int64(cuda.blockIdx.x), np.int64(cuda.threadIdx.x), np.int64(cuda.gridDim.x)  # type: ignore[return-value]


def _run_items(count: int, arguments: Any) -> None:
    block, thread, blocks = _place()
    for item in range(block * ITEM_THREADS + thread, count, blocks * ITEM_THREADS):
        body(item, *arguments)  # noqa: F821


def _run_problems(count: int, arguments: Any) -> None:
    problem, lane, _ = _place()
    body(problem, lane, np.int64(PROBLEM_LANES), *arguments)  # noqa: F821


def launcher(kernel: Kernel) -> Any:
    return specializer.launcher(_run_problems if kernel.has_lanes else _run_items, kernel)


@cache
def compiled(kernel: Kernel) -> Any:
    if SIMULATED:
        # The simulator swaps `cuda` in the globals of the launched function, which must be the primitives' globals.
        run = launcher(kernel)
        return cuda.jit(lambda count, arguments: run(count, arguments))
    with cached_on_disk(kernel, "cuda", cuda.config):
        return cuda.jit(signature(kernel), cache=True)(launcher(kernel))


def _device_view(argument: Any) -> Any:
    if isinstance(argument, tuple):
        return getattr(argument, "_make", tuple)(_device_view(part) for part in argument)
    if isinstance(argument, int | float | np.generic):
        return argument
    return cuda.as_cuda_array(argument, sync=False)


def launch(kernel: Kernel, count: int, arguments: tuple[Any, ...]) -> None:
    """Queue a kernel over CuPy arrays on the default stream, which CuPy's own operations use too."""
    if kernel.has_lanes:
        blocks, threads = count, PROBLEM_LANES
    else:
        blocks, threads = min(math.ceil(count / ITEM_THREADS), MOST_ITEM_BLOCKS), ITEM_THREADS
    default_stream, shared_bytes = 0, np.dtype(np.float32).itemsize * PROBLEM_LANES
    compiled(kernel)[blocks, threads, default_stream, shared_bytes](count, _device_view(arguments))


def select(gpu: int) -> None:
    """Make a GPU the calling thread's."""
    cuda.select_device(gpu)

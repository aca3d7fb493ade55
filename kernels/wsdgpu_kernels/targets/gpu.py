"""Launching on a GPU, over CuPy's arrays."""

import math
import threading
import warnings
from collections.abc import Callable
from functools import cache, lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from wsdgpu_kernels.kernel import Kernel
from wsdgpu_kernels.targets import gpu_primitives
from wsdgpu_kernels.targets.caching import load_or_compile
from wsdgpu_kernels.targets.compiling import Specializer, signature
from wsdgpu_kernels.targets.gpu_primitives import SIMULATED, WARP_SIZE, cuda, place_in_grid

ITEM_THREADS = 3 if SIMULATED else 128
MOST_ITEM_BLOCKS = 2 if SIMULATED else 2**20
BLOCK_LANES = WARP_SIZE * (2 if SIMULATED else 8)
DEFAULT_STREAM = 0

# Small batches are normal here.
warnings.filterwarnings("ignore", message=".*Grid size .* will likely result in GPU under-utilization")

specializer = Specializer(gpu_primitives, gpu_primitives.device_function)
body: Callable[..., None]
_recording = threading.local()
# Waiting for the whole GPU would spoil a graph that another thread is recording.
_one_graph_at_a_time = threading.Lock()


def _run_items(count: int, arguments: Any) -> None:
    block, thread, blocks = place_in_grid()
    for item in range(block * ITEM_THREADS + thread, count, blocks * ITEM_THREADS):
        body(item, *arguments)  # noqa: F821


def _run_warps(count: int, arguments: Any) -> None:
    problem, lane, _ = place_in_grid()
    body(problem, lane, np.int64(WARP_SIZE), *arguments)  # noqa: F821


def _run_blocks(count: int, arguments: Any) -> None:
    problem, lane, _ = place_in_grid()
    body(problem, lane, np.int64(BLOCK_LANES), *arguments)  # noqa: F821


def launcher(kernel: Kernel) -> Any:
    """The plain function that each GPU thread runs for a kernel."""
    template = {"thread": _run_items, "warp": _run_warps, "block": _run_blocks}[kernel.unit]
    return specializer.launcher(template, kernel)


def launch_shape(kernel: Kernel, count: int) -> tuple[int, int]:
    """The number of blocks for `count` items or problems, and of threads in each."""
    if kernel.unit == "thread":
        return min(math.ceil(count / ITEM_THREADS), MOST_ITEM_BLOCKS), ITEM_THREADS
    return count, WARP_SIZE if kernel.unit == "warp" else BLOCK_LANES


def _compile(kernel: Kernel) -> Any:
    return cuda.jit(signature(kernel), cache=True)(launcher(kernel))


@cache
def compiled(kernel: Kernel) -> Any:
    """The kernel as a CUDA function of the count and a tuple of its arguments."""
    if SIMULATED:
        return cuda.jit(gpu_primitives.in_this_module(launcher(kernel)))
    return load_or_compile(kernel, "gpu", cuda.config, _compile)


@lru_cache(maxsize=4096)
def _view_of_memory(address: int, shape: tuple[int, ...], typestr: str) -> Any:
    """Wrapping takes most of a launch's time. A view owns no memory, so it serves any array that comes to lie there."""
    interface = {"data": (address, False), "shape": shape, "typestr": typestr, "version": 3}
    return cuda.as_cuda_array(SimpleNamespace(__cuda_array_interface__=interface), sync=False)


def device_view(array: Any) -> Any:
    """A CuPy array as Numba takes it. Raises TypeError unless it is C-contiguous."""
    if not array.flags.c_contiguous:
        raise TypeError("a kernel takes only C-contiguous arrays")
    return _view_of_memory(array.data.ptr if array.size else 0, array.shape, array.dtype.str)


def _with_views(argument: Any) -> Any:
    if isinstance(argument, tuple):
        make = getattr(argument, "_make", tuple)
        return make(_with_views(part) for part in argument)
    if isinstance(argument, int | float | np.generic):
        return argument
    return device_view(argument)


def launch(kernel: Kernel, count: int, arguments: tuple[Any, ...]) -> None:
    """Queue a kernel on the default stream, which CuPy's own operations use too."""
    blocks, threads = launch_shape(kernel, count)
    stream = getattr(_recording, "stream", DEFAULT_STREAM)
    compiled(kernel)[blocks, threads, stream](count, _with_views(arguments))


class _Graph:
    """Launches that are made as usual once, which loads their kernels, and from then on as one CUDA graph."""

    def __init__(self, launches: Callable[[], None]) -> None:
        import cupy

        self._launches = launches
        self._stream = cupy.cuda.Stream(non_blocking=True)
        self._wait = cupy.cuda.runtime.deviceSynchronize
        self._has_run = False
        self._graph: Any = None

    def __call__(self) -> None:
        if not self._has_run:
            self._launches()
            self._has_run = True
            return
        with _one_graph_at_a_time:
            self._wait()  # The graph's stream and the default stream do not wait for each other.
            if self._graph is None:
                self._graph = self._record()
            self._graph.launch(self._stream)
            self._wait()

    def _record(self) -> Any:
        _recording.stream = cuda.external_stream(self._stream.ptr)
        with self._stream:
            self._stream.begin_capture()
            try:
                self._launches()
            finally:
                del _recording.stream
                graph = self._stream.end_capture()
        return graph


def replayable(launches: Callable[[], None]) -> Callable[[], None]:
    """See `Device.replayable`."""
    return _Graph(launches)


def select(gpu: int) -> None:
    """Make a GPU the calling thread's."""
    cuda.select_device(gpu)

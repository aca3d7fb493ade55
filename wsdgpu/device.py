"""The CPU or a GPU: where arrays live, where kernels run, and how work is spread over threads."""

import logging
import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias, TypeVar

import numpy as np

from wsdgpu.errors import WsdError, import_extra
from wsdgpu_kernels.kernel import Kernel

# A NumPy or CuPy array, on whichever device the code around it is using.
Array: TypeAlias = Any
T = TypeVar("T")
R = TypeVar("R")

CACHE_LINE = 64
DEFAULT_CPU_MEMORY = 2 << 30
_worker = threading.local()


@dataclass(frozen=True, eq=False)
class Device:
    name: str  # cpu or cuda
    description: str
    threads: int
    memory: int  # bytes that one batch of words may take in training
    batch_bytes: int  # of text, labeled in one go
    piece_bytes: int  # of text, split by one kernel item
    xp: Any = field(repr=False)  # numpy or cupy
    target: ModuleType = field(repr=False)
    gpu: int = 0

    @property
    def is_gpu(self) -> bool:
        return self.name == "cuda"

    def __reduce__(self) -> tuple[Any, ...]:
        """In a worker process, a device is that process's own, with one thread."""
        return partial(open_device, self.name, threads=1, gpu=self.gpu if self.is_gpu else None, memory=self.memory), ()

    def run(self, kernel: Kernel, count: int, *arguments: Any) -> None:
        if count:
            self.target.launch(kernel, int(count), arguments)

    def put(self, array: Any, dtype: Any = None) -> Array:
        """A host array as kernels take it."""
        return self.xp.asarray(np.require(array, dtype, ["C_CONTIGUOUS", "WRITEABLE"]))

    def get(self, array: Array) -> np.ndarray:
        return self.xp.asnumpy(array) if self.is_gpu else array

    def zeros(self, count: int, dtype: Any = np.float32) -> Array:
        """Zeros that start on a cache line, so that no pack straddles two. CuPy's all do."""
        if self.is_gpu:
            return self.xp.zeros(int(count), dtype)
        size = int(count) * np.dtype(dtype).itemsize
        room = np.zeros(size + CACHE_LINE, np.uint8)
        return room[-room.ctypes.data % CACHE_LINE :][:size].view(dtype)

    def put_aligned(self, array: np.ndarray) -> Array:
        if self.is_gpu:
            return self.put(array)
        aligned = self.zeros(array.size, array.dtype).reshape(array.shape)
        aligned[...] = array
        return aligned

    def offsets(self, counts: Array) -> Array:
        """Where each of several runs starts when they are laid end to end, and where the last ends."""
        offsets = self.xp.zeros(len(counts) + 1, np.int64)
        offsets[1:] = self.xp.cumsum(counts, dtype=np.int64)
        return offsets

    def ranges(self, starts: Array, counts: Array) -> tuple[Array, Array]:
        """The numbers of several ranges in one array, and the range that each is from."""
        offsets = self.offsets(counts)
        places = self.xp.arange(int(offsets[-1]))
        if self.is_gpu:  # CuPy's repeat wants its counts on the host.
            owner = self.xp.searchsorted(offsets, places, side="right") - 1
        else:
            owner = np.repeat(np.arange(len(counts)), counts)
        return places + (starts - offsets[:-1])[owner], owner

    def activate(self) -> None:
        """Make the calling thread's arrays and kernels go to this device."""
        if self.is_gpu:
            self.xp.cuda.Device(self.gpu).use()
            self.target.select(self.gpu)

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Results in order, from the device's threads. Items are drawn as needed, so few are in memory at a time."""
        if hasattr(_worker, "abandoned"):
            yield from map(function, items)
            return
        pending: deque[Future[R]] = deque()
        abandoned = threading.Event()
        pool = ThreadPoolExecutor(self.threads, initializer=self._start_worker, initargs=(abandoned,))
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                while pending and (len(pending) > 2 * self.threads or pending[0].done()):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)

    def stop_if_abandoned(self) -> None:
        """Lets work that takes minutes end soon after Ctrl-C or an error."""
        if hasattr(_worker, "abandoned") and _worker.abandoned.is_set():
            raise CancelledError

    def _start_worker(self, abandoned: threading.Event) -> None:
        _worker.abandoned = abandoned
        self.activate()


def usable_cores() -> int:
    """The cores that this process may use, within its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limits = Path("/sys/fs/cgroup/cpu.max")
    quota, period = limits.read_text().split() if limits.exists() else ("max", "")
    return cores if quota == "max" else min(cores, math.ceil(int(quota) / int(period)))


def open_device(
    kind: str = "auto", *, threads: int | None = None, gpu: int | None = None, memory: int | None = None
) -> Device:
    """Open `cpu` or `cuda`. `auto` takes a GPU if one is usable, and logs its choice."""
    if kind not in ("auto", "cpu", "cuda"):
        raise WsdError(f"there is no device {kind!r}; choose auto, cpu or cuda")
    if kind == "cuda" or (kind == "auto" and gpu is not None):
        return _open_gpu(threads, gpu or 0, memory)
    if kind == "auto":
        try:
            device = _open_gpu(threads, 0, memory)
        except WsdError:
            device = _open_cpu(threads, memory)
        logging.getLogger("wsdgpu").info("Device: %s (%s)", device.name, device.description)
        return device
    return _open_cpu(threads, memory)


def _open_cpu(threads: int | None, memory: int | None) -> Device:
    threads = threads or usable_cores()
    target = import_module("wsdgpu_kernels.targets.cpu")
    description = f"{threads} thread{'s' * (threads > 1)}"
    return Device("cpu", description, threads, memory or DEFAULT_CPU_MEMORY, 1 << 20, 1 << 16, np, target)


def _open_gpu(threads: int | None, gpu: int, memory: int | None) -> Device:
    cupy = import_extra("cupy", "cuda")
    try:
        count = cupy.cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        raise WsdError(f"no usable GPU: CUDA 13 needs an NVIDIA GPU with driver 580 or later ({error})") from error
    if not 0 <= gpu < count:
        raise WsdError(f"there is no GPU number {gpu}; CUDA sees {count}")
    import_extra("numba_cuda", "cuda")
    target = import_module("wsdgpu_kernels.targets.gpu")
    description = cupy.cuda.runtime.getDeviceProperties(gpu)["name"].decode()
    memory = memory or cupy.cuda.Device(gpu).mem_info[0] // 2
    # Two threads let one batch be prepared on the host while another runs.
    device = Device("cuda", description, threads or 2, memory, min(32 << 20, memory // 128), 128, cupy, target, gpu)
    device.activate()
    return device

"""The CPU or a GPU: where arrays live, where kernels run, and how work is spread over threads."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from wsdgpu.core.workers import Workers, is_worker_thread, stop_if_abandoned
from wsdgpu_kernels.kernel import Kernel

# A NumPy or CuPy array, on whichever device the code around it is using.
type Array = Any

CACHE_LINE = 64


@dataclass(frozen=True, eq=False)
class Device:
    """The CPU or one GPU. `open_device` makes one."""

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
        from wsdgpu.core.choosing_device import open_device

        return partial(open_device, self.name, threads=1, gpu=self.gpu if self.is_gpu else None, memory=self.memory), ()

    def run(self, kernel: Kernel, count: int, *arguments: Any) -> None:
        """Launch a kernel over `count` items or problems. On a GPU it may still be running on return."""
        if count:
            self.target.launch(kernel, int(count), arguments)

    def replayable(self, launches: Callable[[], None]) -> Callable[[], None]:
        """Return a function that does what `launches` does, and costs a GPU one launch however many kernels it runs.

        `launches` may only call `run`, with the same arrays and numbers each time.
        """
        return self.target.replayable(launches)

    def put(self, array: Any, dtype: Any = None) -> Array:
        """A host array as kernels take it."""
        return self.xp.asarray(np.require(array, dtype, ["C_CONTIGUOUS", "WRITEABLE"]))

    def get(self, array: Array) -> np.ndarray:
        """A device array on the host. On the CPU it is the same array, and no copy."""
        return self.xp.asnumpy(array) if self.is_gpu else array

    def zeros(self, count: int, dtype: Any = np.float32) -> Array:
        """Zeros that start on a cache line, so that no pack straddles two. CuPy's all do."""
        if self.is_gpu:
            return self.xp.zeros(int(count), dtype)
        size = int(count) * np.dtype(dtype).itemsize
        room = np.zeros(size + CACHE_LINE, np.uint8)
        return room[-room.ctypes.data % CACHE_LINE :][:size].view(dtype)

    def put_aligned(self, array: np.ndarray) -> Array:
        """Like `put`, but starting on a cache line."""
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

    def workers(self) -> Workers:
        """A pool of the device's threads, for several streams of work to share."""
        return Workers(self.threads, self.activate)

    def map[T, R](self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Results in order, from the device's threads. Items are drawn as needed, so few are in memory at a time."""
        if is_worker_thread():
            yield from map(function, items)
            return
        with self.workers() as workers:
            yield from workers.map(function, items)

    def stop_if_abandoned(self) -> None:
        """Lets work that takes minutes end soon after Ctrl-C or an error."""
        stop_if_abandoned()

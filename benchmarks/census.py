"""A census of what a job asks of a GPU, taken without one.

The job runs through the GPU's host code, batched as for an H100, over the tests' stand-in for CuPy. Its kernels run on
the CPU.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any, NamedTuple

from benchmarks.gpu_prices import price_launch
from tests.devices import fake_cupy
from wsdgpu.core.choosing_device import MOST_GPU_BATCH_BYTES, open_device
from wsdgpu.core.device import Device
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu_kernels.kernel import Kernel
from wsdgpu_kernels.targets import cpu

H100_BUDGET = 39 << 30
GPU_PIECE_BYTES = 128
# These need a result or its size on the host, so the host waits for all the work before them.
WAITS = {"asnumpy", "tolist", "item", "__int__", "__float__", "__bool__", "flatnonzero", "nonzero", "unique", "mask"}


class Launch(NamedTuple):
    threads: int  # that have work to do
    seconds: float  # estimated for an H100
    cpu_seconds: float
    is_replayed: bool


@dataclass
class Tally:
    """What one stage of a job did."""

    launches: dict[str, list[Launch]] = field(default_factory=lambda: defaultdict(list))
    replays: int = 0
    operations: int = 0  # of CuPy
    waits: int = 0
    touched_bytes: int = 0  # by those operations
    bytes_to_gpu: int = 0
    bytes_to_host: int = 0
    host_seconds: float = 0.0  # of the work that stays on the host


class CensusWatch(Stopwatch):
    """A stopwatch that tells a census which stage is running."""

    def __init__(self, census: "Census") -> None:
        super().__init__()
        self._census = census

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        with self._census.stage(name), super().stage(name):
            yield


class Census:
    """Give `device` and `stopwatch` to a job. All stages but `fit` share one tally."""

    def __init__(self) -> None:
        self.stopwatch = CensusWatch(self)
        self.fitting = Tally()
        self.rest = Tally()
        self._tally = self.rest
        self._is_replaying = False
        self._device_seconds = 0.0
        target = SimpleNamespace(launch=self._launch, replayable=self._replayable, select=lambda _: None)
        xp = fake_cupy.make_module(check_signatures=False)
        self.device = Device("cuda", "census", 1, H100_BUDGET, MOST_GPU_BATCH_BYTES, GPU_PIECE_BYTES, xp, target)
        fake_cupy.observer = self._note_operation

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        outer = self._tally
        self._tally = self.fitting if name == "fit" else outer
        began = time.process_time() - self._device_seconds
        yield
        if self._tally is not outer:
            self._tally.host_seconds += time.process_time() - self._device_seconds - began
        self._tally = outer

    def _note_operation(self, name: str, size: int, seconds: float) -> None:
        self._device_seconds += seconds
        self._tally.operations += 1
        self._tally.waits += name in WAITS
        if name == "asarray":
            self._tally.bytes_to_gpu += size
        elif name == "asnumpy":
            self._tally.bytes_to_host += size
        else:
            self._tally.touched_bytes += size

    def _launch(self, kernel: Kernel, count: int, arguments: tuple[Any, ...]) -> None:
        entered = time.process_time()
        arguments = fake_cupy.unwrap_arguments(arguments)
        run = cpu.compiled(kernel)
        cpu_seconds = 0.0

        def timed_run() -> float:
            nonlocal cpu_seconds
            began = time.thread_time()
            run(count, arguments)
            cpu_seconds = time.thread_time() - began
            return cpu_seconds

        threads, seconds = price_launch(kernel, count, arguments, timed_run)
        self._tally.launches[kernel.name].append(Launch(threads, seconds, cpu_seconds, self._is_replaying))
        self._device_seconds += time.process_time() - entered

    def _replayable(self, launches: Callable[[], None]) -> Callable[[], None]:
        calls = 0

        def replay() -> None:
            nonlocal calls
            calls += 1
            self._is_replaying = calls > 2  # The first call launches, and the second records.
            self._tally.replays += calls > 1
            launches()
            self._is_replaying = False

        return replay


def kernel_times_on_cpu(job: Callable[[Device], object]) -> Counter[str]:
    """Run a job as the CPU does, on one thread, and return the seconds of each kernel."""
    seconds: Counter[str] = Counter()

    def launch(kernel: Kernel, count: int, arguments: tuple[Any, ...]) -> None:
        run = cpu.compiled(kernel)
        began = time.thread_time()
        run(count, arguments)
        seconds[kernel.name] += time.thread_time() - began

    target = SimpleNamespace(launch=launch, replayable=cpu.replayable)
    job(replace(open_device("cpu", threads=1), target=target))
    return seconds

"""Launching on the CPU. A launch runs in the calling thread without the GIL, so callers' threads share the cores."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba

from wsdgpu_kernels.kernel import Kernel
from wsdgpu_kernels.targets import cpu_primitives
from wsdgpu_kernels.targets.caching import FolderCache, load_or_compile
from wsdgpu_kernels.targets.compiling import Specializer, signature

specializer = Specializer(cpu_primitives, cpu_primitives.inlined)
body: Callable[..., None]


def _run_items(count: int, arguments: Any) -> None:
    for item in range(count):
        body(item, *arguments)  # noqa: F821


def _run_problems(count: int, arguments: Any) -> None:
    for problem in range(count):
        body(problem, 0, 1, *arguments)  # noqa: F821


def _compile(kernel: Kernel) -> Any:
    launcher = specializer.launcher(_run_problems if kernel.has_lanes else _run_items, kernel)
    dispatcher = numba.njit(nogil=True, **cpu_primitives.OPTIONS)(launcher)
    dispatcher._cache = FolderCache(launcher)
    dispatcher.compile(signature(kernel))
    dispatcher.disable_compile()
    return dispatcher


@cache
def compiled(kernel: Kernel) -> Any:
    """The kernel as a function of the count and a tuple of its arguments."""
    return load_or_compile(kernel, "cpu", numba.config, _compile)


def launch(kernel: Kernel, count: int, arguments: tuple[Any, ...]) -> None:
    """Run a kernel over NumPy arrays."""
    compiled(kernel)(count, arguments)


def replayable(launches: Callable[[], None]) -> Callable[[], None]:
    """See `Device.replayable`. Launches are cheap here, so they are just made again."""
    return launches

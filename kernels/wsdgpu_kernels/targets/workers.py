"""Compiling on all cores. Numba compiles one function at a time in a process, so worker processes fill the cache.

The process that needs a kernel never depends on them. It waits while one is at that kernel, and otherwise compiles
the kernel itself. `WSDGPU_PARALLEL_COMPILE=0` turns off the workers and the waiting.
"""

import atexit
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

MOST_WORKERS = 16
# No kernel takes this long, so a process that holds a lock for longer has been suspended.
MOST_WAITING_SECONDS = 60


class Allowance(NamedTuple):
    """How many processes may compile for a target, and for which GPU."""

    processes: int
    gpu: int


_allowances: dict[str, Allowance] = {}


def allow(target: str, processes: int, gpu: int = 0) -> None:
    """Say how many processes may compile for `cpu` or `gpu`, should a kernel be missing. This starts none."""
    _allowances[target] = Allowance(min(processes, MOST_WORKERS), gpu)


def start(target: str, kernel_names: list[str], cache_folder: Path) -> None:
    """Start workers that compile these kernels into the cache. They end when done, or with this process.

    None is started while another process has workers for this cache and target.
    """
    allowance = _allowances.get(target, Allowance(1, 0))
    count = min(allowance.processes, len(kernel_names))
    if count < 2 or not _is_enabled():
        return
    lock = lock_of(cache_folder / target / "workers")
    try:
        lock.acquire(timeout=0)
    except OSError:  # which includes a timeout
        return
    # A module of our own, and not `multiprocessing`: that would run the user's script again, and a daemon such as a
    # Dask worker may not use it.
    command = [sys.executable, "-P", "-m", "wsdgpu_kernels.targets.worker_main", target, str(allowance.gpu)]
    environment = {**os.environ, "WSDGPU_CACHE": str(cache_folder), "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    processes: list[subprocess.Popen[bytes]] = []
    atexit.register(_kill, processes)
    with suppress(OSError):  # With fewer workers, compiling only takes longer.
        for _ in range(count):
            process = subprocess.Popen(
                command + kernel_names,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,  # An error comes again in the process that needs the kernel.
                env=environment,
            )
            processes.append(process)
    threading.Thread(target=_release_when_done, args=(processes, lock), daemon=True).start()


@contextmanager
def turn_to_compile(folder: Path) -> Iterator[None]:
    """Wait until no other process compiles into a kernel's folder, and have others wait meanwhile.

    This only saves work. Numba writes its files atomically, so compiling is safe where the lock cannot be had.
    """
    with ExitStack() as held:
        if _is_enabled():
            with suppress(OSError):
                held.enter_context(lock_of(folder).acquire(timeout=MOST_WAITING_SECONDS))
        yield


@cache
def lock_of(path: Path) -> Any:
    """Return the lock on a path among processes. Its holder may take it again, and it is freed if the holder dies."""
    from filelock import FileLock  # Importing it is slow, and only a first run needs it.

    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(f"{path}.lock", thread_local=False)


def _is_enabled() -> bool:
    return os.environ.get("WSDGPU_PARALLEL_COMPILE") != "0"


def _release_when_done(processes: list[subprocess.Popen[bytes]], lock: Any) -> None:
    for process in processes:
        process.wait()
        process.communicate()  # This closes its pipe, which before now would have ended it.
    lock.release()


def _kill(processes: list[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.kill()
    for process in processes:
        process.wait()

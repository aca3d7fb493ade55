"""The program of a process that `workers.start` starts. Its arguments are the target, the GPU and kernels' names."""

import os
import sys
import threading
from contextlib import suppress
from importlib import import_module

from wsdgpu_kernels.catalog import all_kernels
from wsdgpu_kernels.targets.caching import is_cached, kernel_folder
from wsdgpu_kernels.targets.workers import lock_of


def _exit_with_parent() -> None:
    """Wait for the end of standard input, which comes when the parent ends, even if it is killed."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def main(target_name: str, gpu: str, *kernel_names: str) -> None:
    """Compile, in order, each of the kernels that is not cached and that no other process is compiling."""
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    target = import_module(f"wsdgpu_kernels.targets.{target_name}")
    if target_name == "gpu":
        target.select(int(gpu))
    kernels = all_kernels()
    for name in kernel_names:
        kernel = kernels[name]
        lock = lock_of(kernel_folder(kernel, target_name))
        with suppress(TimeoutError), lock.acquire(timeout=0):
            if not is_cached(kernel, target_name):
                target.compiled(kernel)


if __name__ == "__main__":
    main(*sys.argv[1:])

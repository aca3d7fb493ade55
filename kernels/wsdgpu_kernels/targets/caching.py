"""Keeping compiled kernels on disk."""

import hashlib
import logging
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

from wsdgpu_kernels import primitives
from wsdgpu_kernels.kernel import Kernel

PACKAGE = Path(primitives.__file__).parent
IMPORT = re.compile(r"^from wsdgpu_kernels\.(?!targets)([\w.]+) import", re.MULTILINE)
_compiling = threading.RLock()
_temporary_folder = cache(tempfile.TemporaryDirectory)
log = logging.getLogger("wsdgpu")


class FolderCache(FunctionCache):
    """Numba's cache of a CPU function, made quicker to load and independent of where the package is installed.

    This rests on Numba's private classes, so `pyproject.toml` bounds its version.
    """

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        # The folder's name stands for the sources, in place of their paths and times.
        self._cache_file = IndexDataCacheFile(numba.config.CACHE_DIR, self._impl.filename_base, source_stamp=None)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba would first import all that it needs for compiling, which takes half a second."""
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


@cache
def cache_folder() -> Path:
    """Where compiled kernels, and whatever else can be made again, are kept."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(os.environ.get("WSDGPU_CACHE") or Path(home, "wsdgpu"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        log.warning("Compiled kernels will not be kept (%s). Set WSDGPU_CACHE.", error)
        return Path(_temporary_folder().name)
    return folder


def kernel_folder(kernel: Kernel, target: str) -> Path:
    """The folder of a kernel that is compiled for `cpu` or `gpu`. It changes with any source that the kernel uses."""
    own_module = kernel.body.__module__.partition(".")[2]
    target_modules = sorted(f"targets.{path.stem}" for path in PACKAGE.glob(f"targets/{target}*.py"))
    modules = [own_module, "targets.compiling", *target_modules]
    digest = hashlib.sha256()
    for module in modules:
        source = _source(module)
        digest.update(source.encode())
        modules += [name for name in dict.fromkeys(IMPORT.findall(source)) if name not in modules]
    return cache_folder() / target / f"{kernel.name}-{digest.hexdigest()[:16]}"


def load_or_compile(kernel: Kernel, target: str, config: Any, build: Callable[[Kernel], Any]) -> Any:
    """Return `build(kernel)`, with a Numba configuration pointed at the kernel's folder meanwhile."""
    folder = kernel_folder(kernel, target)
    with _compiling:
        users_folder = config.CACHE_DIR
        config.CACHE_DIR = str(folder)
        try:
            if folder.exists():
                try:
                    return build(kernel)
                except Exception:  # Unpickling a damaged file can fail in any way. Other errors come again below.
                    shutil.rmtree(folder, ignore_errors=True)
            _announce_compiling()
            return build(kernel)
        finally:
            config.CACHE_DIR = users_folder


@cache
def _source(module: str) -> str:
    return PACKAGE.joinpath(*module.split(".")).with_suffix(".py").read_text(encoding="utf-8")


@cache
def _announce_compiling() -> None:
    log.info("Compiling kernels. This takes up to a minute, and later runs reuse them.")

"""Keeping compiled kernels on disk, in a folder for each kernel and target. A target is `cpu` or `gpu`."""

import hashlib
import logging
import re
import shutil
import sys
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

from wsdgpu_kernels import primitives
from wsdgpu_kernels.catalog import all_kernels
from wsdgpu_kernels.kernel import Kernel
from wsdgpu_kernels.targets import workers
from wsdgpu_kernels.targets.folder import cache_folder

PACKAGE = Path(primitives.__file__).parent
IMPORT = re.compile(r"^from wsdgpu_kernels\.(?!targets)([\w.]+) import", re.MULTILINE)
_compiling = threading.RLock()
log = logging.getLogger("wsdgpu")


class FolderCache(FunctionCache):
    """Numba's cache of a CPU function, made quicker to load and independent of where the package is installed.

    This rests on Numba's private classes. So `pyproject.toml` bounds its version, and `test_caching.py` lists what
    is used of them.
    """

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        # The folder's name stands for the sources, in place of their paths and times.
        self._cache_file = IndexDataCacheFile(numba.config.CACHE_DIR, self._impl.filename_base, source_stamp=None)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Load as Numba does, but without first importing all that it needs for compiling, which is slow."""
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel_folder(kernel: Kernel, target: str) -> Path:
    """Return the folder of a compiled kernel. Its name changes with any source that the kernel uses."""
    own_module = kernel.body.__module__.partition(".")[2]
    modules = [own_module, "targets.compiling", *_target_modules(target)]
    digest = hashlib.sha256()
    for module in modules:  # The list grows by what each module imports.
        source = _source(module)
        digest.update(source.encode())
        modules += [name for name in _imports(source) if name not in modules]
    return cache_folder() / target / f"{kernel.name}-{digest.hexdigest()[:16]}"


def is_cached(kernel: Kernel, target: str) -> bool:
    """Return whether an installation like this one has finished compiling the kernel."""
    return (kernel_folder(kernel, target) / _marker_name(target)).exists()


def load_or_compile(kernel: Kernel, target: str, config: Any, build: Callable[[Kernel], Any]) -> Any:
    """Return `build(kernel)`, with the Numba configuration `config` pointed at the kernel's folder meanwhile.

    The first kernel that is not cached sets worker processes to compile all others that are not.
    """
    folder = kernel_folder(kernel, target)
    with _compiling:
        if is_cached(kernel, target):
            return _build_in(folder, kernel, config, build)
        _begin_compiling(target)
        with workers.turn_to_compile(folder):
            compiled = _build_in(folder, kernel, config, build)
            (folder / _marker_name(target)).touch()
        return compiled


def _build_in(folder: Path, kernel: Kernel, config: Any, build: Callable[[Kernel], Any]) -> Any:
    users_folder = config.CACHE_DIR
    config.CACHE_DIR = str(folder)
    try:
        if folder.exists():
            try:
                return build(kernel)
            except Exception:  # Unpickling a damaged file can fail in any way. Other errors come again below.
                shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
        return build(kernel)
    finally:
        config.CACHE_DIR = users_folder


@cache
def _begin_compiling(target: str) -> None:
    log.info("Compiling kernels. This takes up to a minute, and later runs reuse them.")
    missing = [name for name, kernel in all_kernels().items() if not is_cached(kernel, target)]
    workers.start(target, missing, cache_folder())


@cache
def _marker_name(target: str) -> str:
    """Name the empty file that says that a kernel is compiled. The name changes with what Numba's cache depends on."""
    facts: list[object] = [sys.implementation.cache_tag, numba.__version__]
    if target == "gpu":
        launcher = PACKAGE / "targets" / "gpu.py"
        facts += [launcher, launcher.stat().st_mtime]
    return f"compiled-{hashlib.sha256(repr(facts).encode()).hexdigest()[:16]}"


@cache
def _target_modules(target: str) -> list[str]:
    return sorted(f"targets.{path.stem}" for path in PACKAGE.glob(f"targets/{target}*.py"))


@cache
def _imports(source: str) -> list[str]:
    return list(dict.fromkeys(IMPORT.findall(source)))


@cache
def _source(module: str) -> str:
    return PACKAGE.joinpath(*module.split(".")).with_suffix(".py").read_text(encoding="utf-8")

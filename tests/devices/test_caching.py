"""The cache of compiled kernels, and the worker processes that fill it."""

import inspect
import os
import subprocess
import sys

import numba
import pytest
from numba.core.caching import FunctionCache, IndexDataCacheFile

from wsdgpu_kernels.catalog import all_kernels
from wsdgpu_kernels.targets import caching, cpu, workers

SMALL, OTHER_SMALL = list(all_kernels())[:2]
# With no main guard, which a worker must not need.
SCRIPT = """
import sys
from wsdgpu_kernels.targets import caching, workers

print("started")
workers.allow("cpu", 2)
workers.start("cpu", sys.argv[1:], caching.cache_folder())
print("compiling", flush=True)
sys.stdin.read()
"""


@pytest.fixture
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(caching, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(workers, "_allowances", {})
    monkeypatch.setenv("WSDGPU_CACHE", str(tmp_path))
    monkeypatch.delenv("WSDGPU_PARALLEL_COMPILE", raising=False)
    return tmp_path


def was_loaded(name):
    """Get a kernel as a new process would, and tell whether it came from the disk."""
    return bool(cpu.compiled.__wrapped__(all_kernels()[name]).stats.cache_hits)


def test_numbas_private_cache_classes_are_as_folder_cache_expects(monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    theirs = FunctionCache(was_loaded)
    expected = {
        IndexDataCacheFile: ["cache_path", "filename_base", "source_stamp"],
        getattr(theirs, "load_overload", None): ["sig", "target_context"],
        getattr(theirs, "_load_overload", None): ["sig", "target_context"],
        getattr(theirs, "_guard_against_spurious_io_errors", None): [],
    }
    changed = f"Numba {numba.__version__} has changed its cache: adapt FolderCache in targets/caching.py"
    for function, parameters in expected.items():
        assert function and list(inspect.signature(function).parameters) == parameters, changed
    assert isinstance(vars(theirs).get("_cache_file"), IndexDataCacheFile), changed
    assert hasattr(vars(theirs).get("_impl"), "filename_base"), changed
    assert isinstance(vars(numba.njit(cache=True)(was_loaded)).get("_cache"), FunctionCache), changed


def test_a_cache_file_that_is_cut_off_is_compiled_again(empty_cache):
    assert not was_loaded(SMALL)
    for ending in ("nbc", "nbi"):
        assert was_loaded(SMALL)
        (file,) = empty_cache.rglob(f"*.{ending}")
        file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
        assert not was_loaded(SMALL)
    assert was_loaded(SMALL)


def start_script(folder, *kernel_names):
    (folder / "script.py").write_text(SCRIPT)
    process = subprocess.Popen(
        [sys.executable, folder / "script.py", *kernel_names],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        text=True,
    )
    assert [process.stdout.readline(), process.stdout.readline()] == ["started\n", "compiling\n"]
    return process


def test_workers_fill_the_cache_and_a_second_run_starts_none(empty_cache):
    psutil = pytest.importorskip("psutil")
    with start_script(empty_cache, SMALL, OTHER_SMALL), start_script(empty_cache, SMALL, OTHER_SMALL) as second:
        assert psutil.Process(second.pid).children() == []
        with workers.lock_of(empty_cache / "cpu/workers").acquire(timeout=300):
            assert was_loaded(SMALL) and was_loaded(OTHER_SMALL)


@pytest.mark.parametrize("is_killed", [False, True])
def test_workers_end_with_their_parent(empty_cache, is_killed):
    psutil = pytest.importorskip("psutil")
    with start_script(empty_cache, *all_kernels()) as parent:
        children = psutil.Process(parent.pid).children()
        assert len(children) == 2
        if is_killed:
            parent.kill()
    for _ in range(600):
        _, children = psutil.wait_procs(children, timeout=0.1)
        if all(child.status() == psutil.STATUS_ZOMBIE for child in children):
            break
    assert len(list(empty_cache.rglob("*.nbc"))) < len(all_kernels()) // 4


def test_workers_can_be_turned_off(empty_cache, monkeypatch):
    monkeypatch.setenv("WSDGPU_PARALLEL_COMPILE", "0")
    monkeypatch.setattr(subprocess, "Popen", None)
    workers.allow("cpu", 8)
    workers.start("cpu", list(all_kernels()), empty_cache)
    assert list(empty_cache.iterdir()) == []


def test_a_cache_that_cannot_be_written_gives_way_to_a_temporary_one(monkeypatch, tmp_path, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("WSDGPU_CACHE", str(tmp_path / "file/cache"))
    folder = caching.cache_folder.__wrapped__()
    assert os.access(folder, os.W_OK) and "will not be kept" in caplog.text

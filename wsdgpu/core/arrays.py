"""Moving between Arrow, NumPy and the kernels' hash tables."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from wsdgpu.core.device import Array, Device
from wsdgpu_kernels.core import hashing

# A GPU thread hashes a run of keys. Runs this short keep many threads busy.
RUN_LENGTH = 32


def offsets_of(counts: Any) -> np.ndarray:
    """Where each of several runs starts when they are laid end to end, and where the last ends. On the host."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def flat(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A column as one array, with no copy if it has one chunk."""
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


# PyArrow's own conversions import pandas where it is installed, which would double a short run's time.
def numbers(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """An Arrow column of numbers with no nulls, as a NumPy array."""
    return np.from_dlpack(flat(column))


def arrow_numbers(values: np.ndarray) -> pa.Array:
    """A NumPy array of numbers as an Arrow array that shares its memory."""
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def arrow_strings(data: np.ndarray, offsets: np.ndarray) -> pa.Array:
    """An Arrow array over UTF-8 bytes and the int64 offsets of its values in them. Neither is copied or checked."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def strings(values: Iterable[str]) -> pa.Array:
    """Python strings as an Arrow array."""
    encoded = [value.encode() for value in values]
    data = np.frombuffer(b"".join(encoded), np.uint8)
    return arrow_strings(data, offsets_of([len(value) for value in encoded]))


def string_bytes(column: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """The UTF-8 bytes of a column of strings, and the offsets of its values in them."""
    array = flat(column).cast(pa.large_string())
    if not len(array):
        return np.zeros(0, np.uint8), np.zeros(1, np.int64)
    _, offset_buffer, data_buffer = array.buffers()
    # A slice of an array shares the whole array's buffers.
    offsets = np.frombuffer(offset_buffer, np.int64)[array.offset : array.offset + len(array) + 1]
    data = np.frombuffer(data_buffer or b"", np.uint8)[offsets[0] : offsets[-1]]
    return data, offsets - offsets[0]


def spans_within(sizes: Any, budget: float) -> Iterator[slice]:
    """Cut a sequence into consecutive spans whose sizes add up to a budget at most, or that hold one item."""
    offsets = offsets_of(sizes)
    start = 0
    while start < len(sizes):
        fitting_stop = int(np.searchsorted(offsets, offsets[start] + budget, side="right")) - 1
        stop = max(start + 1, fitting_stop)
        yield slice(start, stop)
        start = stop


def index_runs(device: Device, runs: hashing.Runs, spare: int = 2, *, are_entries: bool = False) -> hashing.Tables:
    """Build a hash table for each group of keys, with `spare` times as many slots as keys.

    A key's value is its first place in its group or, with `are_entries`, the value that it carries.
    """
    key_counts = runs.first_key[1:] - runs.first_key[:-1]
    start = device.offsets(spare * key_counts + 1)
    tables = hashing.Tables(device.xp.zeros(int(start[-1]), np.int64), start)
    device.run(hashing.index_keys, len(runs.table), runs, tables, are_entries)
    return tables


def runs_of(device: Device, keys: Array, first_key: Array) -> hashing.Runs:
    """Cut groups of keys into short runs. `first_key` [groups + 1] says where each group starts."""
    key_counts = first_key[1:] - first_key[:-1]
    run_counts = (key_counts + RUN_LENGTH - 1) // RUN_LENGTH
    run_in_table, table = device.ranges(device.xp.zeros_like(run_counts), run_counts)
    start = device.xp.concatenate([first_key[table] + run_in_table * RUN_LENGTH, first_key[-1:]])
    return hashing.Runs(keys, start, table, first_key)


def lookup_table(device: Device, keys: Array, spare: int = 2) -> Array:
    """The slots of one hash table from keys to their first places."""
    one_group = device.put([0, len(keys)], np.int64)
    return index_runs(device, runs_of(device, keys, one_group), spare).slots


def first_equal(device: Device, keys: Array, first_key: Array) -> Array:
    """For each key, the place of the first in its group that equals it. See `runs_of` for `first_key`."""
    runs = runs_of(device, keys, first_key)
    places = device.xp.empty(len(keys), np.int64)
    device.run(hashing.find_keys, len(runs.table), runs, index_runs(device, runs), places)
    return places

"""Moving between Arrow, NumPy and the kernels' hash tables."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from wsdgpu.core.device import Array, Device
from wsdgpu_kernels.core import hashing


def offsets_of(counts: Any) -> np.ndarray:
    """`Device.offsets` for counts on the host."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def flat(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


# PyArrow's own conversions import pandas where it is installed, which would double a short run's time.
def numbers(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """A column of numbers with no nulls."""
    return np.from_dlpack(flat(column))


def arrow_numbers(values: np.ndarray) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def arrow_strings(data: np.ndarray, offsets: np.ndarray) -> pa.Array:
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def strings(values: Iterable[str]) -> pa.Array:
    encoded = [value.encode() for value in values]
    return arrow_strings(np.frombuffer(b"".join(encoded), np.uint8), offsets_of([len(value) for value in encoded]))


def string_bytes(column: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """The UTF-8 bytes of a column of strings, and the offsets of its values in them."""
    array = flat(column).cast(pa.large_string())
    if not len(array):
        return np.zeros(0, np.uint8), np.zeros(1, np.int64)
    _, offset_buffer, data = array.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[array.offset : array.offset + len(array) + 1]
    return np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]], offsets - offsets[0]


def spans_within(sizes: Any, budget: float) -> Iterator[slice]:
    """Cut a sequence into consecutive spans whose sizes add up to a budget at most, or that hold one item."""
    offsets = offsets_of(sizes)
    start = 0
    while start < len(sizes):
        stop = max(start + 1, int(np.searchsorted(offsets, offsets[start] + budget, side="right")) - 1)
        yield slice(start, stop)
        start = stop


def index_runs(device: Device, runs: hashing.Runs, spare: int = 2, *, are_entries: bool = False) -> hashing.Tables:
    """Build a table for each group of keys, with `spare` times as many slots as keys."""
    start = device.offsets(spare * (runs.first_key[1:] - runs.first_key[:-1]) + 1)
    tables = hashing.Tables(device.xp.zeros(int(start[-1]), np.int64), start)
    device.run(hashing.index_keys, len(runs.table), runs, tables, are_entries)
    return tables


def runs_of(device: Device, keys: Array, first_key: Array) -> hashing.Runs:
    """Cut groups of keys into runs, short enough to keep a GPU's threads busy."""
    length = 32
    step, table = device.ranges(0 * first_key[:-1], (first_key[1:] - first_key[:-1] + length - 1) // length)
    start = device.xp.concatenate([first_key[table] + step * length, first_key[-1:]])
    return hashing.Runs(keys, start, table, first_key)


def lookup_table(device: Device, keys: Array, spare: int = 2) -> Array:
    """The slots of one table from keys to their first places."""
    return index_runs(device, runs_of(device, keys, device.put([0, len(keys)], np.int64)), spare).slots


def first_equal(device: Device, keys: Array, first_key: Array) -> Array:
    """For each key, the place of the first in its group that equals it."""
    runs = runs_of(device, keys, first_key)
    places = device.xp.empty(len(keys), np.int64)
    device.run(hashing.find_keys, len(runs.table), runs, index_runs(device, runs), places)
    return places

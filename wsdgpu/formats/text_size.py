"""Rough estimates of how much text an input holds, by which `auto` takes the CPU for a small job."""

import math
from collections.abc import Sequence, Sized
from typing import Any

from wsdgpu.formats.streams.sources import Source
from wsdgpu.formats.tables.frames import library_of

PACKED_ENDINGS = (".gz", ".bz2", ".xz", ".zst", ".zstd", ".parquet", ".xlsx")
PACKING = 3  # bytes of text in a byte of such a file
ROW_BYTES = 1000  # a guess, for the rows of a frame


def bytes_in_files(sources: Sequence[Source]) -> float:
    """About how much text some files hold. A pipe may hold any amount."""
    total = 0
    for source in sources:
        if source.size is None:
            return math.inf
        total += source.size * (PACKING if source.name.lower().endswith(PACKED_ENDINGS) else 1)
    return total


def bytes_in_memory(texts: Any) -> float:
    """About how much text a string, a list of strings or a frame holds. A cuDF frame always counts as large."""
    if isinstance(texts, str):
        return len(texts)
    if isinstance(texts, dict):
        return sum(map(bytes_in_memory, texts.values()))
    if isinstance(texts, list | tuple):
        return sum(len(text) for text in texts if isinstance(text, str))
    if isinstance(texts, Sized) and library_of(texts) != "cudf":
        return ROW_BYTES * len(texts)
    return math.inf

"""A rough estimate of a job's time on one core, by which `auto` takes the CPU for a small job."""

import math
from collections.abc import Sequence, Sized
from typing import Any

from wsdgpu.formats.streams.sources import Source
from wsdgpu.formats.tables.frames import library_of
from wsdgpu.labeling.options import LabelOptions
from wsdgpu.models.loading import AnyModel
from wsdgpu.models.trained import Model

# Bytes of text that one core labels in a second. Only their order of magnitude matters.
TRAINED_RATE = 30e6
ALL_WORDS_RATE = 5e6
ENCODER_RATE = 50e3
PACKED_ENDINGS = (".gz", ".bz2", ".xz", ".zst", ".zstd", ".parquet", ".xlsx")
PACKING = 3  # bytes of text in a byte of such a file
ROW_BYTES = 1000  # a guess, for the rows of a frame


def core_seconds(text_bytes: float, model: AnyModel, options: LabelOptions) -> float:
    """About how long one core would take to label this much text."""
    if getattr(model, "encoder", None):
        return text_bytes / ENCODER_RATE
    if isinstance(model, Model) and not options.all_words:
        return text_bytes / TRAINED_RATE
    return text_bytes / ALL_WORDS_RATE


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

"""A rough estimate of a training run's time on one core, by which `auto` takes the CPU for a small job."""

import math

import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.settings import Settings
from wsdgpu.training.methods import METHODS

# Bytes of raw text that one core gets through in a second. Only their order of magnitude matters.
SAMPLING_RATE = 50e6
VECTOR_LEARNING_RATE = 4e6
# A usual word occurs about once in this much text.
BYTES_PER_OCCURRENCE = 20_000


def core_seconds(examples: pa.Table, raw_bytes: float, settings: Settings, further_words: int = 0) -> float:
    """About how long one core would take to train on some EXAMPLES and that much raw text.

    `further_words` get pools although they have no examples.
    """
    if settings.solver == "cuml":
        return math.inf  # It runs only on a GPU.
    method = METHODS[settings.method]
    rows: float = len(examples)
    seconds = raw_bytes / VECTOR_LEARNING_RATE if settings.vectors == "learn" else 0.0
    if method.uses_pool:
        words = further_words + max(pc.count_distinct(examples[name]).as_py() for name in ("item", "lemma"))
        rows += max(words, 1) * min(settings.pool_size, raw_bytes / BYTES_PER_OCCURRENCE)
        seconds += raw_bytes / SAMPLING_RATE
    return seconds + rows * method.seconds_per_row

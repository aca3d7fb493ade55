"""Reading the weights and tables that ship with the text pipeline."""

from functools import cache
from pathlib import Path

import numpy as np

WEIGHTS = Path(__file__).with_name("weights")
ENGLISH_WEIGHTS = "english-1"


@cache
def shipped_array(file: str, name: str) -> np.ndarray:
    """Return the array `name` of a file in WEIGHTS, which is named without its ending. Callers share the array."""
    with np.load(WEIGHTS / f"{file}.npz") as arrays:
        return arrays[name]

"""Plain forms of what Numba's CUDA simulator lacks. There, each lane is a Python thread, so warps are small."""

import sys
import threading
from typing import Any

import numpy as np

WARP_SIZE = 8
# A lane that waits this long has been left alone by the others of its warp.
PATIENCE_SECONDS = 120
GARBAGE = 77
_lock = threading.Lock()


def _of_block(key: Any, make: Any) -> Any:
    """A value that the threads of the calling block share. The first to ask makes it."""
    block = vars(threading.current_thread())["_manager"]
    with _lock:
        values = vars(block).setdefault("shared_values", {})
        if key not in values:
            values[key] = make()
        return values[key]


def _thread_number() -> int:
    return vars(threading.current_thread())["thread_id"]


def local_array(size: int, dtype: Any) -> np.ndarray:
    """Like new memory on a GPU, it holds no zeros."""
    return np.full(size, GARBAGE, dtype)


def shared_array(size: int, dtype: Any) -> np.ndarray:
    """One array for each block and each call in the source."""
    caller = sys._getframe(1)
    return _of_block((caller.f_code, caller.f_lasti), lambda: local_array(size, dtype))


def shuffle(value: Any, source: int) -> Any:
    """The value that lane `source` of the calling warp gives."""
    warp, lane = divmod(_thread_number(), WARP_SIZE)
    values, barrier = _of_block(warp, lambda: ([None] * WARP_SIZE, threading.Barrier(WARP_SIZE)))
    values[lane] = value
    barrier.wait(PATIENCE_SECONDS)
    received = values[source % WARP_SIZE]
    barrier.wait(PATIENCE_SECONDS)
    return received


def exchange(value: Any, bits: int) -> Any:
    """The value of the lane whose number differs from the caller's in `bits`."""
    return shuffle(value, _thread_number() ^ bits)

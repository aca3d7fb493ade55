"""Room for kernels whose items are workers, each of which takes every so many tasks."""

import numpy as np

from wsdgpu.core.device import Array, Device

MOST_GPU_BYTES = 1 << 29


def worker_rows(device: Device, tasks: int, rows: int, width: int) -> tuple[int, Array]:
    """How many workers to launch, and `rows` rows of int32 zeros for each. A CPU thread is one worker."""
    width = max(int(width), 1)
    share = device.memory // (4 * max(device.threads, 2))  # Every host thread may hold such rows.
    affordable = min(share, MOST_GPU_BYTES) // (4 * rows * width) if device.is_gpu else 1
    workers = min(int(tasks), max(affordable, 1))
    return workers, device.xp.zeros((workers * rows, width), np.int32)

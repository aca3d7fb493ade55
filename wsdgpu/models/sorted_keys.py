"""Putting an all-words model's sorted keys on a device, with a directory of their buckets."""

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.device import Device
from wsdgpu_kernels.models.sorted_keys import FEATURE_ROOM, FoundRows, SortedKeys
from wsdgpu_kernels.primitives import SPARE_NUMBERS

# On average. Hardly a bucket then has more than SPARE_NUMBERS.
KEYS_PER_BUCKET = 4


def are_sorted(keys: np.ndarray, counts: np.ndarray) -> bool:
    """Whether each of some tables of keys, which lie end to end and have these sizes, is sorted."""
    descents = np.flatnonzero(keys[1:] < keys[:-1]) + 1
    return bool(np.isin(descents, offsets_of(counts), kind="table").all())


def put_sorted_keys(device: Device, keys: np.ndarray, counts: np.ndarray) -> SortedKeys:
    """Index sorted tables of uint32 keys, which lie end to end and have these sizes."""
    bucket_counts = counts.astype(np.int64) // KEYS_PER_BUCKET + 1
    first_bucket = offsets_of(bucket_counts)
    bucket_in_table = keys * np.repeat(bucket_counts, counts) >> 32
    bucket = np.repeat(first_bucket[:-1], counts) + bucket_in_table
    bucket_start = offsets_of(np.bincount(bucket, minlength=first_bucket[-1]))
    padded = np.pad(keys, (0, SPARE_NUMBERS))
    return SortedKeys(device.put(padded), device.put(bucket_start, np.int32), device.put(first_bucket))


def room_for_rows(device: Device, turns: int) -> FoundRows:
    """Arrays that `find_features` can write so many turns to."""
    return FoundRows(device.xp.empty((turns, FEATURE_ROOM), np.int32), device.xp.empty(turns, np.int64))

"""Checking that the shards which another release finished are the ones that this release would write.

Only then may a run add its own to them. Nothing short of labeling them again can tell, since a release may read a
format, find words or cut a large file in another way.
"""

import io
from collections.abc import Callable, Mapping
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wsdgpu.core.arrays import numbers
from wsdgpu.core.errors import WsdError
from wsdgpu.labeling.folder import ADVICE, Receipt, ShardFolder

PROBABILITY_TOLERANCE = 1e-3  # The CPU and a GPU differ in the last digits too.


class ShardCheck:
    """A store that writes nothing, and raises WsdError at the first shard that differs from the folder's."""

    def __init__(self, folder: ShardFolder, finished: Mapping[str, Receipt]) -> None:
        self._folder = folder
        self._is_last = {name: receipt.last for name, receipt in finished.items()}

    def wants(self, name: str) -> bool:
        """Only the finished shards are labeled again."""
        return name in self._is_last

    def store(self, name: str, write: Callable[[BinaryIO], Receipt]) -> Receipt:
        """Compare the shard that `write` writes with the folder's."""
        content = io.BytesIO()
        receipt = write(content)
        ours = pq.ParquetFile(content).read()
        theirs = pq.ParquetFile(pa.BufferReader(self._folder.read(name))).read()
        if receipt.last != self._is_last[name]:
            raise self.refusal(f"cuts the input of {name} in another place")
        difference = _difference(ours, theirs)
        if difference:
            raise self.refusal(f"gives {name} {difference}")
        return receipt

    def refusal(self, reason: str) -> WsdError:
        """The error for a folder that cannot be resumed. `reason` completes "this release ..."."""
        return WsdError(
            f"{self._folder.location} was begun by another release of wsdgpu, and this one {reason}. "
            f"Finish it with that release. Or else: {ADVICE}"
        )


def _difference(ours: pa.Table, theirs: pa.Table) -> str | None:
    if ours.column_names != theirs.column_names:
        return "other columns"
    if len(ours) != len(theirs):
        return f"{len(ours):,} records in place of {len(theirs):,}"
    for name in ours.column_names:
        if len(ours) and not _are_alike(ours[name], theirs[name]):
            return f"other values in the column {name!r}"
    return None


def _are_alike(ours: pa.ChunkedArray, theirs: pa.ChunkedArray) -> bool:
    if ours.equals(theirs):
        return True
    if ours.type != theirs.type:
        return False
    if pa.types.is_list(ours.type):
        return _are_alike(*(pa.chunked_array([column.combine_chunks().flatten()]) for column in (ours, theirs)))
    if pa.types.is_struct(ours.type):
        return all(map(_are_alike, ours.flatten(), theirs.flatten()))
    if pa.types.is_floating(ours.type) and len(ours) == len(theirs) and not ours.null_count + theirs.null_count:
        return bool(np.allclose(numbers(ours), numbers(theirs), rtol=0, atol=PROBABILITY_TOLERANCE, equal_nan=True))
    return False

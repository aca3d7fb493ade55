"""Cutting a corpus into shards. The same files and shard size always give the same shards."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from wsdgpu.core.errors import WsdError
from wsdgpu.formats.corpus import OnProgress, Reader
from wsdgpu.formats.documents.batches import slices
from wsdgpu.formats.streams.losses import Loss, OnLoss
from wsdgpu.formats.streams.sources import Source
from wsdgpu.labeling.folder import Receipt

SHARD_FORMAT = 2  # goes up whenever the same inputs would be cut into other shards, or get other records
SHARD_BYTES = 32 << 20
FILE_BYTES = 1024  # what opening a file costs, in bytes of text


@dataclass(eq=False)
class Shard:
    """Several small files, which whoever labels them reads, or else a part of a large one, already read."""

    name: str
    sources: Sequence[Source] = ()
    table: pa.Table | None = None
    last: bool = True  # whether its files have no further shard
    losses: list[Loss] = field(default_factory=list)  # from reading `table`

    @property
    def unread_bytes(self) -> int:
        """The size of the files that are still to be read."""
        return sum(source.size or 0 for source in self.sources)

    def batches(self, reader: Reader, batch_bytes: int, on_loss: OnLoss) -> Iterator[pa.Table]:
        """Give the shard's text. Raises WsdError if a file has changed since the run began."""
        for loss in self.losses:
            on_loss(loss)
        if self.table is not None:
            yield from slices(self.table, batch_bytes)
        yield from reader.batches(self.sources, batch_bytes, on_loss)
        _check_unchanged(self.sources)


def plan_shards(
    sources: Sequence[Source], reader: Reader, shard_bytes: int, done: Mapping[str, Receipt], on_progress: OnProgress
) -> Iterator[Iterator[Shard]]:
    """Give the shards of each group of small files, and of each large file, unless all of those shards are `done`.

    A large file is read as its shards are drawn, so different threads can read different files.
    """
    for number, group in enumerate(_groups(sources, shard_bytes)):
        if _is_done(number, done):
            on_progress(sum(source.size or 0 for source in group))
        elif is_large(group[0], shard_bytes):
            yield _split(number, group[0], reader, shard_bytes, on_progress)
        else:
            yield iter([Shard(_name(number, 0), group)])


def is_large(source: Source, shard_bytes: int) -> bool:
    """Whether a file is split into several shards. A pipe is, as its size is not known."""
    return source.size is None or source.size > shard_bytes


def _name(group: int, part: int) -> str:
    return f"part-{group:07d}-{part:06d}.parquet"


def _is_done(group: int, done: Mapping[str, Receipt]) -> bool:
    part = 0
    while _name(group, part) in done:
        if done[_name(group, part)].last:
            return True
        part += 1
    return False


def _groups(sources: Sequence[Source], shard_bytes: int) -> Iterator[list[Source]]:
    """Group files up to the shard size. A large file stands alone."""
    group: list[Source] = []
    size = 0
    for source in sources:
        cost = FILE_BYTES + (shard_bytes if source.size is None else source.size)
        if group and size + cost > shard_bytes:
            yield group
            group = []
            size = 0
        group.append(source)
        size += cost
    yield group


def _split(number: int, source: Source, reader: Reader, shard_bytes: int, on_progress: OnProgress) -> Iterator[Shard]:
    """Read a large file from its start, as offsets, line numbers and compression all need."""
    losses: list[Loss] = []
    tables = reader.batches([source], shard_bytes, losses.append, on_progress)
    table = next(tables, None)
    part = 0
    is_last = False
    while not is_last:
        following = next(tables, None)
        is_last = following is None
        _check_unchanged([source])
        yield Shard(_name(number, part), table=table, last=is_last, losses=losses.copy())
        losses.clear()
        table = following
        part += 1


def _check_unchanged(sources: Iterable[Source]) -> None:
    for source in sources:
        if source.has_changed():
            raise WsdError(f"{source.name} changed during the run")

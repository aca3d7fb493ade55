"""Cutting a corpus into shards, and labeling them."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby, pairwise

import pyarrow as pa

from wsdgpu.core.errors import WsdError
from wsdgpu.formats.corpus import OnProgress, Reader
from wsdgpu.formats.documents.batches import slices
from wsdgpu.formats.streams.losses import Loss
from wsdgpu.formats.streams.sources import Source
from wsdgpu.formats.writers.records import write_parquet
from wsdgpu.labeling.engine import Engine
from wsdgpu.labeling.folder import Receipt, ShardFolder
from wsdgpu.labeling.summary import Result, Tally

SHARD_FORMAT = 1  # goes up whenever the same inputs would be cut into other shards
SHARD_BYTES = 32 << 20
FILE_BYTES = 1024  # what opening a file costs, in bytes of text


@dataclass(eq=False)
class Shard:
    """Several small files, which whoever labels them reads, or else a part of a large one, already read."""

    name: str
    sources: Sequence[Source] = ()
    table: pa.Table | None = None
    last: bool = True
    losses: list[Loss] = field(default_factory=list)

    def batches(self, reader: Reader, batch_bytes: int) -> Iterator[pa.Table]:
        if self.table is not None:
            yield from slices(self.table, batch_bytes)
        yield from reader.batches(self.sources, batch_bytes, self.losses.append)
        _check_unchanged(self.sources)


def plan_shards(
    sources: Sequence[Source], reader: Reader, shard_bytes: int, done: Mapping[str, Receipt], on_progress: OnProgress
) -> Iterator[Shard]:
    """Give the shards that are not done. The same sources and `shard_bytes` always give the same shards."""
    for number, group in enumerate(_groups(sources, shard_bytes)):
        part = 0
        while (receipt := done.get(_name(number, part))) and not receipt.last:
            part += 1
        if receipt or not _is_large(group[0], shard_bytes):
            if not receipt:
                yield Shard(_name(number, 0), group)
            on_progress(sum(source.size or 0 for source in group))
        else:
            parts = _split(number, group[0], reader, shard_bytes, on_progress)
            yield from (shard for shard in parts if shard.name not in done)


def label_shards(shards: Iterable[Shard], reader: Reader, engine: Engine, folder: ShardFolder) -> Iterator[Receipt]:
    """One stream of batches runs through all shards, so that the device never waits at a shard's end."""
    device = engine.labeler.device

    def label(work: tuple[Shard, pa.Table | None]) -> tuple[Shard, Result | None]:
        shard, batch = work
        return shard, None if batch is None else engine.label(batch)

    # None ends each shard, so that one with no text is written too.
    work = ((shard, batch) for shard in shards for batch in chain(shard.batches(reader, device.batch_bytes), [None]))
    for shard, results in groupby(device.map(label, work), key=lambda result: result[0]):
        losses: list[Loss] = []
        file, tally = io.BytesIO(), Tally(losses.append)
        write_parquet(file, engine.schema, tally.records(result for _, result in results if result))
        for loss in shard.losses:
            tally.lose(loss)
        receipt = Receipt(shard.name, file.tell(), shard.last, tally.summary, losses)
        folder.commit(receipt, file.getvalue())
        yield receipt


def _name(group: int, part: int) -> str:
    return f"part-{group:07d}-{part:06d}.parquet"


def _is_large(source: Source, shard_bytes: int) -> bool:
    return source.size is None or source.size > shard_bytes


def _groups(sources: Sequence[Source], shard_bytes: int) -> Iterator[list[Source]]:
    group: list[Source] = []
    size = 0
    for source in sources:
        cost = FILE_BYTES + (shard_bytes if source.size is None else source.size)
        if group and size + cost > shard_bytes:
            yield group
            group, size = [], 0
        group.append(source)
        size += cost
    yield group


def _split(number: int, source: Source, reader: Reader, shard_bytes: int, on_progress: OnProgress) -> Iterator[Shard]:
    """Read from the start, as offsets, line numbers and compression all need."""
    losses: list[Loss] = []
    tables = reader.batches([source], shard_bytes, losses.append, on_progress)
    for part, (table, following) in enumerate(pairwise(chain([next(tables, None)], tables, [None]))):
        _check_unchanged([source])
        yield Shard(_name(number, part), table=table, last=following is None, losses=losses.copy())
        losses.clear()


def _check_unchanged(sources: Iterable[Source]) -> None:
    for source in sources:
        if source.has_changed():
            raise WsdError(f"{source.name} changed during the run")

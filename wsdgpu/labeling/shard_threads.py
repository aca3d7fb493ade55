"""Labeling shards on this machine.

Each shard has a thread that reads, encodes and writes it. All shards hand their batches to one pool of the device's
threads, so a single shard keeps the device as busy as many do.
"""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import BinaryIO, Protocol

from wsdgpu.core.workers import Workers
from wsdgpu.formats.corpus import Reader
from wsdgpu.formats.streams.losses import Loss
from wsdgpu.formats.writers.parquet import write_parquet
from wsdgpu.labeling.engine import Engine
from wsdgpu.labeling.folder import Receipt
from wsdgpu.labeling.shards import Shard
from wsdgpu.labeling.summary import Tally

# Called in the thread that started the run, with a finished shard's receipt and the bytes of files that it read.
type OnShard = Callable[[Receipt, int], None]


class ShardStore(Protocol):
    """Where finished shards go."""

    def wants(self, name: str) -> bool:
        """Whether the shard of this name is to be labeled."""

    def store(self, name: str, write: Callable[[BinaryIO], Receipt]) -> Receipt:
        """Call `write` with a file for the shard, and return its receipt."""


def label_shard(shard: Shard, reader: Reader, engine: Engine, workers: Workers, store: ShardStore) -> Receipt:
    """Read, label and store one shard. If anything fails, the shard is not stored, and a later run does it."""

    def write(file: BinaryIO) -> Receipt:
        losses: list[Loss] = []
        tally = Tally(losses.append)
        batches = shard.batches(reader, engine.labeler.device.batch_bytes, tally.lose)
        write_parquet(file, engine.schema, tally.records(workers.map(engine.label, engine.linked(batches))))
        return Receipt(shard.name, file.tell(), shard.last, tally.summary, losses)

    return store.store(shard.name, write)


def label_shards(
    plan: Iterator[Iterator[Shard]], reader: Reader, engine: Engine, store: ShardStore, at_once: int, on_shard: OnShard
) -> None:
    """Label the shards of `plan` that `store` wants, with `at_once` of them being read or written at any time."""
    begun: deque[Iterator[Shard]] = deque()  # large files that have more shards, and that no thread is reading
    reading: dict[Future[Shard | None], Iterator[Shard]] = {}
    labeling: dict[Future[Receipt], int] = {}
    # After an error the workers stop first, which makes the shards' threads give up.
    with ThreadPoolExecutor(at_once) as shard_threads, engine.labeler.device.workers() as workers:
        while True:
            while len(reading) + len(labeling) < at_once:
                shards = begun.popleft() if begun else next(plan, None)
                if shards is None:
                    break
                reading[shard_threads.submit(_next_shard, shards)] = shards
            running: list[Future] = [*reading, *labeling]
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                if future in labeling:
                    on_shard(future.result(), labeling.pop(future))
                    continue
                shards = reading.pop(future)
                shard = future.result()
                if shard and not shard.last:
                    begun.append(shards)
                if shard and store.wants(shard.name):
                    task = shard_threads.submit(label_shard, shard, reader, engine, workers, store)
                    labeling[task] = shard.unread_bytes


def _next_shard(shards: Iterator[Shard]) -> Shard | None:
    return next(shards, None)

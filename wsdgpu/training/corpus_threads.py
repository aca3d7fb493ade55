"""Working through a corpus on all threads, each of which reads its own files."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from wsdgpu.core.arrays import spans_within
from wsdgpu.core.device import Device
from wsdgpu.formats.corpus import OnProgress, Reader
from wsdgpu.formats.streams.losses import Loss, OnLoss
from wsdgpu.formats.streams.sources import Source

# A thread reads files of up to this many batches in all. Its results wait in memory until it has done them all.
BATCHES_PER_TASK = 4


class _Done(NamedTuple):
    results: list
    losses: list[Loss]
    bytes_read: int


def map_batches[R](
    function: Callable[[pa.Table], R],
    reader: Reader,
    sources: Sequence[Source],
    device: Device,
    on_loss: OnLoss,
    on_progress: OnProgress,
) -> Iterator[R]:
    """Yield `function(batch)` for each batch of some files, in their order.

    Small files are read by the device's threads. The calling thread reads large files and pipes, and hands their
    batches on. It alone calls `on_loss` and `on_progress`.
    """
    task_bytes = BATCHES_PER_TASK * device.batch_bytes
    sizes = [task_bytes + 1 if source.size is None else source.size for source in sources]

    def do_batch(batch: pa.Table) -> _Done:
        return _Done([function(batch)], [], 0)

    def do_files(files: Sequence[Source]) -> _Done:
        losses: list[Loss] = []
        results = [function(batch) for batch in reader.batches(files, device.batch_bytes, losses.append)]
        return _Done(results, losses, sum(file.size or 0 for file in files))

    def tasks() -> Iterator[Callable[[], _Done]]:
        for span in spans_within(sizes, task_bytes):
            if sizes[span.start] <= task_bytes:
                yield partial(do_files, sources[span])
            else:
                for batch in reader.batches(sources[span], device.batch_bytes, on_loss, on_progress):
                    yield partial(do_batch, batch)

    for done in device.map(lambda task: task(), tasks()):
        for loss in done.losses:
            on_loss(loss)
        on_progress(done.bytes_read)
        yield from done.results

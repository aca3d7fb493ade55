"""Labeling shards on a Dask cluster."""

import threading
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from wsdgpu.core.choosing_device import open_device
from wsdgpu.core.errors import WsdError, import_extra
from wsdgpu.labeling.engine import Engine
from wsdgpu.labeling.folder import Receipt, ShardFolder
from wsdgpu.labeling.job import Job
from wsdgpu.labeling.shards import Shard, label_shards

WORKER_WAIT_SECONDS = 120
_loading = threading.Lock()


@dataclass(frozen=True)
class Cluster:
    """A scheduler, and the device that each of its workers opens."""

    address: str
    device: str = "auto"
    threads: int | None = None  # for each shard; one by default, as a worker may label several at once
    memory: int | None = None


def label_on_cluster(cluster: Cluster, shards: Iterable[Shard], job: Job, folder: ShardFolder) -> Iterator[Receipt]:
    """Workers read and write the files themselves. Dask gives a dead worker's shard to another."""
    distributed = import_extra("distributed", "dask")
    try:
        distributed.comm.resolve_address(cluster.address)  # a Client that fails on this takes a minute to close
    except (ValueError, OSError) as error:
        raise WsdError(f"{cluster.address} is not a scheduler's address ({error})") from None
    with distributed.Client(cluster.address, set_as_default=False) as client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # scattered data would die with its worker
        try:
            client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except TimeoutError:
            raise WsdError(f"the scheduler at {cluster.address} has no workers") from None
        waiting, running = iter(shards), distributed.as_completed(loop=client.loop)
        while True:
            room = max(2 * sum(client.nthreads().values()), 2) - running.count()
            for shard in islice(waiting, max(room, 0)):
                running.add(client.submit(_label_shard, shard, job, cluster, folder, pure=False))
            if running.is_empty():
                return
            try:
                yield next(running).result()
            except (distributed.KilledWorker, distributed.CancelledError) as error:
                raise WsdError(f"the cluster failed ({error}). Run the same command again to resume") from None


def _label_shard(shard: Shard, job: Job, cluster: Cluster, folder: ShardFolder) -> Receipt:
    with _loading:
        engine = _engine(job, cluster)
    [receipt] = label_shards([shard], job.reader, engine, folder)
    return receipt


@lru_cache(1)
def _engine(job: Job, cluster: Cluster) -> Engine:
    return job.engine(open_device(cluster.device, threads=cluster.threads or 1, memory=cluster.memory))

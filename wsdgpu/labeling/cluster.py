"""Labeling shards on a Dask cluster. Workers read and write the files themselves."""

import sys
import threading
import time
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import count, islice
from queue import Empty, SimpleQueue
from typing import Any

from wsdgpu.core.choosing_device import count_gpus, open_device
from wsdgpu.core.errors import WsdError, import_extra
from wsdgpu.labeling.engine import Engine
from wsdgpu.labeling.folder import Receipt
from wsdgpu.labeling.job import Job
from wsdgpu.labeling.shard_threads import OnShard, ShardStore, label_shard
from wsdgpu.labeling.shards import Shard

WORKER_WAIT_SECONDS = 120  # how long a run goes on while the cluster has no worker
LOOK_SECONDS = 1  # between looks at which workers there are
RESUME = "Finished shards are kept. Run the same command again to resume"
_loading = threading.Lock()


@dataclass(frozen=True)
class Cluster:
    """The address of a Dask scheduler, and the device that each of its workers opens."""

    address: str
    device: str = "auto"
    threads: int | None = None  # for each shard; one by default, as a worker may label several at once
    memory: int | None = None
    gpu: int | None = None  # by default the workers of a machine spread over the GPUs that they see


def label_on_cluster(cluster: Cluster, shards: Iterable[Shard], job: Job, store: ShardStore, on_shard: OnShard) -> None:
    """Label the shards that `store` wants. Dask gives a dead worker's shard to another.

    Raises WsdError if the cluster fails, or has no worker for WORKER_WAIT_SECONDS.
    """
    distributed = import_extra("distributed", "dask")
    try:
        distributed.comm.resolve_address(cluster.address)  # a Client that fails on this takes a minute to close
    except (ValueError, OSError) as error:
        raise WsdError(f"{cluster.address} is not a scheduler's address ({error})") from None
    with distributed.Client(cluster.address, set_as_default=False) as client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # scattered data would die with its worker
        try:
            _run_shards(client, cluster, shards, job, store, on_shard)
        except (distributed.KilledWorker, distributed.CancelledError, distributed.comm.CommClosedError) as error:
            raise WsdError(f"the cluster failed ({error}). {RESUME}") from None


def _run_shards(
    client: Any, cluster: Cluster, shards: Iterable[Shard], job: Job, store: ShardStore, on_shard: OnShard
) -> None:
    waiting = (shard for shard in shards if store.wants(shard.name))
    running: dict[Any, int] = {}  # the bytes that each task will read
    finished: SimpleQueue[Any] = SimpleQueue()
    ranks: dict[str, int] = {}
    while True:
        threads = _wait_for_workers(client, cluster)
        ranks = rank_workers(threads, ranks)
        room = max(2 * sum(threads.values()) - len(running), 0)
        for shard in islice(waiting, room):
            task = client.submit(_label_shard, shard, job, cluster, store, ranks, pure=False)
            task.add_done_callback(finished.put)
            running[task] = shard.unread_bytes
        if not running:
            return
        try:
            task = finished.get(timeout=LOOK_SECONDS)
        except Empty:
            continue
        on_shard(task.result(), running.pop(task))


def _wait_for_workers(client: Any, cluster: Cluster) -> dict[str, int]:
    """Give the number of threads of each worker, by its address, once there is at least one."""
    deadline = time.monotonic() + WORKER_WAIT_SECONDS
    while time.monotonic() < deadline:
        threads = client.nthreads()
        if threads:
            return threads
        time.sleep(LOOK_SECONDS / 10)
    raise WsdError(f"the scheduler at {cluster.address} has had no workers for {WORKER_WAIT_SECONDS} seconds. {RESUME}")


def rank_workers(addresses: Iterable[str], earlier: Mapping[str, int]) -> dict[str, int]:
    """Number the workers of each machine from 0. One that has a number keeps it, and a new one gets the lowest free."""
    addresses = sorted(addresses)
    ranks = {address: earlier[address] for address in addresses if address in earlier}
    for address in addresses:
        if address not in ranks:
            taken = {rank for other, rank in ranks.items() if _machine(other) == _machine(address)}
            ranks[address] = next(rank for rank in count() if rank not in taken)
    return ranks


def choose_gpu(cluster: Cluster, rank: int) -> int | None:
    """The GPU for the worker of this rank on its machine, or None to leave the choice to `open_device`."""
    if cluster.gpu is not None or cluster.device == "cpu":
        return cluster.gpu
    # dask-cuda shows each worker all the GPUs, with its own first.
    gpus = 1 if "dask_cuda" in sys.modules else count_gpus()
    return rank % gpus if gpus > 1 else None


def _machine(address: str) -> str:
    return address.rpartition(":")[0]


def _label_shard(shard: Shard, job: Job, cluster: Cluster, store: ShardStore, ranks: Mapping[str, int]) -> Receipt:
    address = import_extra("distributed", "dask").get_worker().address
    rank = rank_workers({*ranks, address}, ranks)[address]  # This worker may have joined after the shard was sent.
    with _loading:
        engine = _engine(job, cluster, choose_gpu(cluster, rank))
    with engine.labeler.device.workers() as workers:
        return label_shard(shard, job.reader, engine, workers, store)


@lru_cache(1)
def _engine(job: Job, cluster: Cluster, gpu: int | None) -> Engine:
    return job.engine(open_device(cluster.device, threads=cluster.threads or 1, gpu=gpu, memory=cluster.memory))

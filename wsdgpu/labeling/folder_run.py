"""One run of a job into a folder of shards: claiming the folder, labeling what is missing, and finishing it."""

import logging
from collections.abc import Mapping, Sequence
from itertools import chain

from wsdgpu.core.device import Device
from wsdgpu.core.errors import WsdError
from wsdgpu.formats.corpus import OnProgress
from wsdgpu.formats.streams.losses import OnLoss
from wsdgpu.formats.streams.sources import Source
from wsdgpu.labeling.cluster import Cluster, label_on_cluster
from wsdgpu.labeling.earlier_shards import ShardCheck
from wsdgpu.labeling.folder import Receipt, ShardFolder
from wsdgpu.labeling.job import Job
from wsdgpu.labeling.shard_threads import OnShard, ShardStore, label_shards
from wsdgpu.labeling.shards import is_large, plan_shards
from wsdgpu.labeling.summary import Summary

# While a part of a large file is being cut, its text is in memory about this many times.
TEXT_COPIES = 4
log = logging.getLogger(__name__)


class FolderRun:
    """A pinned job, its inputs, and the device or cluster that labels them."""

    def __init__(
        self, job: Job, sources: Sequence[Source], shard_bytes: int, device: Device | Cluster, folder: ShardFolder
    ) -> None:
        self._job = job
        self._sources = sources
        self._shard_bytes = shard_bytes
        self._folder = folder
        # The model is loaded first, so that one that does not load leaves no claim on the folder.
        self._worker = device if isinstance(device, Cluster) else job.engine(device)

    def run(self, overwrite: bool, on_loss: OnLoss, on_progress: OnProgress) -> Summary:
        """Complete the folder, and give the counts of the whole job. `on_loss` hears of earlier runs' losses too."""
        summaries = {}

        def count(receipt: Receipt, read_bytes: int = 0) -> None:
            summaries[receipt.name] = receipt.summary
            on_progress(read_bytes)
            for loss in receipt.losses:
                on_loss(loss)

        other_claim = None if overwrite else self._folder.claim_of_another_release()
        if other_claim:
            done = self._folder.receipts()
            if self._folder.is_complete(done):
                log.info("Another release of wsdgpu finished this folder, so it stays as it is")
                for receipt in done.values():
                    count(receipt)
                return sum(summaries.values(), Summary())
            self._check_shards_of_another_release(done)
            self._folder.take_over(other_claim)

        done = self._folder.claim(overwrite=overwrite)
        if done:
            log.info("Resuming, with %d of the shards done", len(done))
        try:
            for receipt in done.values():
                count(receipt)
            self._label(self._folder, done, count, on_progress)
        except WsdError:
            self._folder.release_if_empty()  # A cluster finds a mistake in the options only now.
            raise
        summary = sum(summaries.values(), Summary())
        try:
            summary.require_documents()
        except WsdError:
            self._folder.clear()  # so that the corrected command finds it free
            raise
        self._folder.finish(summaries)
        return summary

    def _check_shards_of_another_release(self, done: Mapping[str, Receipt]) -> None:
        log.info("Another release of wsdgpu began this folder. Checking its %d shards", len(done))
        check = ShardCheck(self._folder, done)
        unchecked = set(done)
        self._label(check, {}, lambda receipt, _: unchecked.discard(receipt.name), lambda _: None)
        if unchecked:
            raise check.refusal(f"makes no shard {min(unchecked)}")

    def _label(
        self, store: ShardStore, done: Mapping[str, Receipt], on_shard: OnShard, on_progress: OnProgress
    ) -> None:
        reader = self._job.reader
        plan = plan_shards(self._sources, reader, self._shard_bytes, done, on_progress)
        if isinstance(self._worker, Cluster):
            label_on_cluster(self._worker, chain.from_iterable(plan), self._job, store, on_shard)
            return
        if any(source.size is None for source in self._sources):
            # This thread does the reading, as another that waits for a pipe could not be stopped by a signal.
            plan = (iter([shard]) for shard in chain.from_iterable(plan))
        label_shards(plan, reader, self._worker, store, self._shards_at_once(self._worker.labeler.device), on_shard)

    def _shards_at_once(self, device: Device) -> int:
        """One for each thread, unless the parts of large files, which are held whole, would not fit in memory."""
        if not any(is_large(source, self._shard_bytes) for source in self._sources):
            return device.threads
        affordable = device.memory // (TEXT_COPIES * self._shard_bytes)
        return min(device.threads, max(affordable, 2))

"""Labeling a corpus from files to files: the library call behind `wsdgpu label`."""

import hashlib
import json
import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import chain

from wsdgpu.core.choosing_device import AnyDevice, open_device
from wsdgpu.core.device import Device
from wsdgpu.core.errors import WsdError
from wsdgpu.core.progress import progress_bar
from wsdgpu.formats.corpus import OnProgress, Reader
from wsdgpu.formats.read_options import DEFAULT_READING, ReadOptions
from wsdgpu.formats.streams.losses import OnLoss
from wsdgpu.formats.streams.sources import STANDARD_STREAM, PathLike, Source
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS, Columns
from wsdgpu.formats.writers.records import ANSWER_ENDINGS, WRITERS
from wsdgpu.formats.writers.terminal import write_readable
from wsdgpu.labeling.cluster import Cluster, label_on_cluster
from wsdgpu.labeling.folder import ShardFolder
from wsdgpu.labeling.job import Job
from wsdgpu.labeling.options import USUAL_OPTIONS, LabelOptions
from wsdgpu.labeling.outputs import find_inputs, open_output, output_ending
from wsdgpu.labeling.shards import SHARD_BYTES, SHARD_FORMAT, label_shards, plan_shards
from wsdgpu.labeling.summary import Summary, Tally

log = logging.getLogger(__name__)


def label_corpus(
    inputs: Iterable[PathLike] | PathLike,
    output: PathLike,
    model: PathLike | None = None,
    *,
    device: AnyDevice | Cluster = "auto",
    read: ReadOptions = DEFAULT_READING,
    options: LabelOptions = USUAL_OPTIONS,
    targets: Columns = DEFAULT_COLUMNS,
    shard_bytes: int = SHARD_BYTES,
    overwrite: bool = False,
    on_loss: OnLoss = log.warning,
) -> Summary:
    """Label files, folders, globs and URLs with the model in a file, or else the built-in one.

    The ending of `output` picks its format. `targets` names the columns by which a table can point out its own words.
    `on_loss` hears of all that could not be read, and may raise to stop the run. `shard_bytes` and `overwrite` are for
    a folder of shards.
    """
    output = os.fspath(output)
    ending = output_ending(output)
    sources = find_inputs(inputs, output)
    reader = Reader.for_sources(sources, read, targets)
    job = Job(None if model is None else os.path.abspath(model), reader, options)
    device = device if isinstance(device, Cluster) else open_device(device)
    with progress_bar("Labeling", sum(source.size or 0 for source in sources), "B") as bar:
        run = _Run(job if ending else job.pinned(), sources, on_loss, bar.update)
        if ending is None:
            return run.to_folder(output, device, shard_bytes, overwrite)
        if isinstance(device, Cluster):
            raise WsdError("a cluster writes a folder of shards. Give an output with no ending")
        return run.to_file(output, ending, device)


@dataclass
class _Run:
    job: Job
    sources: Sequence[Source]
    on_loss: OnLoss
    on_progress: OnProgress

    def to_file(self, output: str, ending: str, device: Device) -> Summary:
        engine, tally = (
            self.job.engine(device, with_items=ending in ANSWER_ENDINGS, as_codes=ending == ".parquet"),
            Tally(self.on_loss),
        )
        batches = self.job.reader.batches(self.sources, device.batch_bytes, tally.lose, self.on_progress)
        with open_output(output) as file:
            write = write_readable if output == STANDARD_STREAM and file.isatty() else WRITERS[ending]
            write(file, engine.schema, tally.records(device.map(engine.label, batches)))
            _require_documents(tally.summary)
        return tally.summary

    def to_folder(self, output: str, device: Device | Cluster, shard_bytes: int, overwrite: bool) -> Summary:
        folder = ShardFolder(output, self._description(shard_bytes))
        # A model that does not load should leave no claim on the folder.
        worker = device if isinstance(device, Cluster) else self.job.engine(device)
        done = folder.claim(overwrite=overwrite)
        if done:
            log.info("Resuming, with %d of the shards done", len(done))
        shards = plan_shards(self.sources, self.job.reader, shard_bytes, done, self.on_progress)
        if isinstance(worker, Cluster):
            receipts = label_on_cluster(worker, shards, self.job, folder)
        else:
            receipts = label_shards(shards, self.job.reader, worker, folder)
        summaries = {}
        try:
            for receipt in chain(done.values(), receipts):
                summaries[receipt.name] = receipt.summary
                for loss in receipt.losses:
                    self.on_loss(loss)
        except WsdError:
            folder.release_if_empty()  # A cluster finds a mistake in the options only now.
            raise
        summary = sum(summaries.values(), Summary())
        if summary.losses and not summary.documents:
            folder.clear()  # so that the corrected command finds it free
        _require_documents(summary)
        folder.finish(summaries)
        return summary

    def _description(self, shard_bytes: int) -> dict[str, object]:
        files = hashlib.sha256()
        for source in self.sources:
            files.update(json.dumps([source.name, source.size, source.version]).encode())
        return {
            "shard format": SHARD_FORMAT,
            "model": self.job.model_digest,
            "inputs": {"files": len(self.sources), "digest": files.hexdigest()},
            "reading options": [asdict(self.job.reader.options), asdict(self.job.reader.targets or DEFAULT_COLUMNS)],
            "labeling options": asdict(self.job.options),
            "shard size": shard_bytes,
        }


def _require_documents(summary: Summary) -> None:
    if summary.losses and not summary.documents:
        raise WsdError("no document could be read")

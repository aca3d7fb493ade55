"""Labeling a corpus from files to files: the library call behind `wsdgpu label`."""

import logging
import os
import sys
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from itertools import islice

import pyarrow as pa

from wsdgpu.core.choosing_device import AnyDevice, open_device
from wsdgpu.core.device import Device
from wsdgpu.core.errors import WsdError
from wsdgpu.core.progress import progress_bar
from wsdgpu.formats.corpus import OnProgress, Reader
from wsdgpu.formats.documents.batches import is_documents
from wsdgpu.formats.read_options import DEFAULT_READING, ReadOptions
from wsdgpu.formats.streams.losses import OnLoss
from wsdgpu.formats.streams.sources import STANDARD_STREAM, PathLike, Source, find_sources, is_url
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS, Columns
from wsdgpu.formats.text_size import bytes_in_files
from wsdgpu.formats.writers.outputs import Output, refuse_inputs
from wsdgpu.formats.writers.records import ANSWER_ENDINGS, FORMATS, holds_records, records_kind
from wsdgpu.formats.writers.terminal import write_readable
from wsdgpu.labeling.cluster import Cluster
from wsdgpu.labeling.folder import ShardFolder
from wsdgpu.labeling.folder_run import FolderRun
from wsdgpu.labeling.job import Job
from wsdgpu.labeling.job_size import core_seconds
from wsdgpu.labeling.options import LESK_NEEDS_INSTANCES, USUAL_OPTIONS, LabelOptions
from wsdgpu.labeling.shards import SHARD_BYTES
from wsdgpu.labeling.summary import Summary, Tally
from wsdgpu.models.loading import absolute_location, load_model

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
    shard_bytes: int | None = None,
    overwrite: bool = False,
    on_loss: OnLoss = log.warning,
) -> Summary:
    """Label files, folders, globs and URLs with the model at a path or URL, or else the built-in one.

    The ending of `output` picks its format, and with no ending it is a folder of shards of `shard_bytes` of input each.
    `overwrite` lets the output replace a file of another kind, or a folder's shards. `targets` names the columns by
    which a table can point out its own words. `on_loss` hears of all that could not be read, and may raise to stop
    the run. Returns the run's counts, and raises WsdError for a mistake in the inputs or the options.
    """
    output = os.fspath(output)
    ending = _output_ending(output)
    _check_output_options(output, ending, device, shard_bytes, overwrite)
    if ending == ".conllu" and (options.top or options.gloss or read.carry):
        raise WsdError("CoNLL-U has no place for --top, --gloss or --carry. Write .tsv or .jsonl")
    sources = _find_inputs(inputs, output)
    job = Job(None if model is None else absolute_location(model), Reader.for_sources(sources, read, targets), options)
    read_files: list[Source | str] = [*sources]
    read_files += [path for path in (job.model_location, options.dictionary) if path]
    destination = None
    if ending and output != STANDARD_STREAM:
        kind = records_kind(ending, job.reader.carried.names)
        destination = Output(output, kind, inputs=[read_files, options.wordnet], overwrite=overwrite)
    if options.lesk and not _may_hold_instances(sources, job.reader):
        raise WsdError(LESK_NEEDS_INSTANCES)
    if not isinstance(device, Cluster):
        seconds = core_seconds(bytes_in_files(sources), load_model(job.model_location), options)
        device = open_device(device, core_seconds=seconds)

    with progress_bar("Labeling", sum(source.size or 0 for source in sources), "B") as bar:
        if ending and isinstance(device, Device):
            return _label_to_file(job, sources, device, destination, ending, on_loss, bar.update)
        job = job.pinned()
        shard_bytes = shard_bytes or SHARD_BYTES
        folder = ShardFolder(output, job.description(sources, shard_bytes))
        refuse_inputs(folder.own_files(), read_files)
        return FolderRun(job, sources, shard_bytes, device, folder).run(overwrite, on_loss, bar.update)


def _output_ending(output: str) -> str | None:
    """Give a key of FORMATS, or None for a folder of shards."""
    if output == STANDARD_STREAM:
        return ".jsonl"
    ending = os.path.splitext(output)[1].lower()
    if not ending or os.path.isdir(output):
        return None
    if ending not in FORMATS:
        raise WsdError(
            f"{output}: the ending picks the format. Use {', '.join(FORMATS)}, or end a folder's name with /"
        )
    return ending


def _check_output_options(
    output: str, ending: str | None, device: AnyDevice | Cluster, shard_bytes: int | None, overwrite: bool
) -> None:
    if ending and isinstance(device, Cluster):
        raise WsdError("a cluster writes a folder of shards. Give an output with no ending")
    if ending and shard_bytes is not None:
        raise WsdError("--shard-size is for a folder of shards. Give an output with no ending")
    if overwrite and output == STANDARD_STREAM:
        raise WsdError("--overwrite has no effect on standard output. Name an output with -o")


def _find_inputs(inputs: Iterable[PathLike] | PathLike, output: str) -> list[Source]:
    """List the inputs, leaving out of folders and globs the records that this run or an earlier one wrote."""

    def is_output(location: str) -> bool:
        if is_url(location):
            return location.startswith(output.rstrip("/") + "/")
        return holds_records(location)

    return find_sources(inputs, is_output)


def _may_hold_instances(sources: Sequence[Source], reader: Reader) -> bool:
    """Look at the start of each file, until one names its own target words. A pipe cannot be read twice."""
    for source in sources:
        if source.size is None:
            return True
        for batch in islice(reader.batches([source], 1 << 12, lambda loss: None), 1):
            if not is_documents(batch):
                return True
    return False


def _label_to_file(
    job: Job,
    sources: Sequence[Source],
    device: Device,
    output: Output | None,
    ending: str,
    on_loss: OnLoss,
    on_progress: OnProgress,
) -> Summary:
    """Write to `output`, or else to standard output. One thread reads, one writes, and the device's do the rest."""
    engine = job.engine(
        device, with_items=ending in ANSWER_ENDINGS, as_codes=ending == ".parquet", with_conllu=ending == ".conllu"
    )
    tally = Tally(on_loss)
    batches = job.reader.batches(sources, device.batch_bytes, tally.lose, on_progress)
    # A thread that waits for a pipe could not be stopped by a signal.
    has_pipe = any(source.size is None for source in sources)
    with (
        output.open() if output else nullcontext(sys.stdout.buffer) as file,
        closing(_read_ahead(batches)) as batches_ahead,
        device.workers() as workers,
    ):
        records = tally.records(workers.map(engine.label, engine.linked(batches if has_pipe else batches_ahead)))
        if output is None and file.isatty():
            write_readable(file, engine.schema, records)
        else:
            FORMATS[ending].write(file, engine.schema, records, map if has_pipe else workers.map)
        tally.summary.require_documents()
    return tally.summary


def _read_ahead(batches: Iterator[pa.Table]) -> Generator[pa.Table, None, None]:
    """Give the same batches, while another thread reads the next."""
    with ThreadPoolExecutor(1) as reading_thread:
        batch = next(batches, None)
        while batch is not None:
            following = reading_thread.submit(next, batches, None)
            yield batch
            batch = following.result()

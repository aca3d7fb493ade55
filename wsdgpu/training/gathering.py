"""Gathering all that a method learns from: the words, their pools, and the annotator's labels or dense features."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from wsdgpu.core.arrays import strings
from wsdgpu.core.device import Device
from wsdgpu.core.errors import WsdError
from wsdgpu.core.progress import progress_bar
from wsdgpu.core.schemas import EXAMPLES
from wsdgpu.core.settings import Settings
from wsdgpu.formats.corpus import Reader
from wsdgpu.formats.labeled import read_examples
from wsdgpu.formats.read_options import ReadOptions
from wsdgpu.formats.streams.losses import OnLoss, refuse
from wsdgpu.formats.streams.sources import find_sources
from wsdgpu.formats.tables.frames import frame_documents, to_arrow
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS, Columns, examples_from_table
from wsdgpu.text.inventory import choose_pipeline, take_inventory
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.training.extra_examples import joined
from wsdgpu.training.methods import METHODS
from wsdgpu.training.pools import Pools, collect_pools
from wsdgpu.training.trainer import TrainingSet

log = logging.getLogger(__name__)


def are_paths(value: Any) -> bool:
    return isinstance(value, str | os.PathLike | list | tuple)


def is_nothing(value: Any) -> bool:
    return are_paths(value) and not value


@dataclass(frozen=True)
class Reading:
    """How to read labeled examples and raw text, which come as paths or as a frame."""

    columns: Columns = DEFAULT_COLUMNS
    encoding: str | None = None
    on_loss: OnLoss = refuse

    def examples(self, labeled: Any, key: str | os.PathLike[str] | None) -> pa.Table:
        if are_paths(labeled):
            return read_examples(labeled, key=key, columns=self.columns, encoding=self.encoding)
        if key is not None:
            raise WsdError("a key goes with labeled files; a frame brings its own senses")
        table = to_arrow(labeled)
        if not len(table):
            raise WsdError("there are no labeled examples")
        return table if table.schema == EXAMPLES else examples_from_table(table, self.columns, labeled=True)

    def excluded(self, source: Any, device: Device) -> Iterator[pa.Table]:
        """What cannot be read cannot be kept out, so any loss here stops the run."""
        return replace(self, on_loss=refuse).texts(source, device, with_examples=True)

    def texts(self, source: Any, device: Device, *, with_examples: bool = False) -> Iterator[pa.Table]:
        options = ReadOptions(encoding=self.encoding or "utf-8", text_column=self.columns.text)
        if not are_paths(source):
            yield from frame_documents(source, options, device.batch_bytes)
        elif source:
            sources = find_sources(source)
            reader = Reader.for_sources(sources, options, self.columns if with_examples else None)
            with progress_bar("Reading", sum(one.size or 0 for one in sources), "B") as bar:
                yield from reader.batches(sources, device.batch_bytes, self.on_loss, bar.update)


PLAIN_READING = Reading()


def gather_training_set(
    examples: pa.Table,
    unlabeled: Any,
    exclude: Any,
    settings: Settings,
    device: Device,
    reading: Reading = PLAIN_READING,
) -> TrainingSet:
    """Find the words of some EXAMPLES, and sample their pools."""
    pipeline, method = Pipeline(choose_pipeline(examples, settings.language), device), METHODS[settings.method]
    inventory = take_inventory(pipeline, examples)
    data = TrainingSet(pipeline, inventory, Pools.empty(inventory))
    data = replace(data, dense=method.dense_features(pipeline, settings, reading.texts(unlabeled, device)))
    if is_nothing(unlabeled):
        return data
    pools = _sample(data, unlabeled, exclude, settings, reading)
    if method.uses_pool and settings.pool_size and not len(pools.examples):
        log.warning("The raw text has no new occurrence of any labeled word")
    return replace(data, pools=pools)


def with_sentences(
    data: TrainingSet, sentences: Sequence[str], exclude: Any, settings: Settings, reading: Reading = PLAIN_READING
) -> TrainingSet:
    """Add example sentences, such as a dictionary's, to the pools. They do not compete with a corpus for room."""
    if not sentences:
        return data
    extra = _sample(data, pa.table({reading.columns.text: strings(sentences)}), exclude, settings, reading)
    return replace(data, pools=joined(extra, data.pools))


def _sample(data: TrainingSet, unlabeled: Any, exclude: Any, settings: Settings, reading: Reading) -> Pools:
    if not METHODS[settings.method].uses_pool:
        log.warning("The method %s learns from labeled examples alone, and takes no pools", settings.method)
    elif settings.pool_size:
        device = data.pipeline.device
        corpus, excluded = reading.texts(unlabeled, device), reading.excluded(exclude, device)
        return collect_pools(data.pipeline, data.inventory, corpus, excluded, settings.pool_size, settings.seed)
    return Pools.empty(data.inventory)

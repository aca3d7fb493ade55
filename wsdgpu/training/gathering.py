"""Gathering all that a method learns from: the words, their pools, and the annotator's labels or dense features."""

import logging
import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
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
from wsdgpu.formats.streams.sources import Source, are_paths, find_sources, is_nothing
from wsdgpu.formats.tables.frames import frame_documents, to_arrow
from wsdgpu.formats.tables.groups import examples_from_groups, is_table_of_groups, wanted_of_groups
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS, Columns, examples_from_table
from wsdgpu.formats.tables.rows import rows_of_arrow
from wsdgpu.formats.tables.senses import Definition, definitions_from_table, is_table_of_senses
from wsdgpu.formats.text_size import bytes_in_files, bytes_in_memory
from wsdgpu.text.inventory import choose_pipeline
from wsdgpu.text.pipeline import ENGLISH, Pipeline
from wsdgpu.training.corpus_threads import map_batches
from wsdgpu.training.definitions import inventory_with_definitions
from wsdgpu.training.extra_examples import joined
from wsdgpu.training.long_forms import (
    LongForm,
    as_definitions,
    defined_long_forms,
    listed_long_forms,
    with_free_examples,
    with_one_sense_per_document,
)
from wsdgpu.training.methods import METHODS
from wsdgpu.training.pools import Pools, collect_pools
from wsdgpu.training.trainer import TrainingSet

log = logging.getLogger(__name__)

LEAST_BYTES_FOR_VECTORS = 100_000


@dataclass(frozen=True)
class Reading:
    """How to read labeled examples and raw text, which come as paths or as a frame."""

    columns: Columns = DEFAULT_COLUMNS
    encoding: str | None = None
    on_loss: OnLoss = refuse
    _listings: dict[str, list[Source]] = field(default_factory=dict, compare=False)

    def labeled(self, labeled: Any, key: str | os.PathLike[str] | None) -> tuple[pa.Table, list[Definition]]:
        """Read labeled data as a table of EXAMPLES, and the rows of the tables of senses among it.

        It is a path, a frame or a list of both. Raises WsdError if it has neither, or cannot be read.
        """
        inputs = labeled if isinstance(labeled, list | tuple) else [labeled]
        paths = [one for one in inputs if are_paths(one)]
        frames = [to_arrow(one) for one in inputs if not are_paths(one)]
        if key is not None and not paths:
            raise WsdError("a key goes with labeled files; a frame brings its own senses")
        definitions: list[Definition] = []
        tables = [EXAMPLES.empty_table()]
        if paths or not frames:
            options: dict[str, Any] = {"key": key, "columns": self.columns, "encoding": self.encoding}
            tables.append(read_examples(paths, definitions=definitions, **options))
        for table in frames:
            if not len(table):
                raise WsdError("there are no labeled examples")
            if is_table_of_groups(table.column_names):
                rows = rows_of_arrow(table, wanted_of_groups(self.columns), "table")
                tables.append(examples_from_groups(rows, self.columns, "table"))
            elif is_table_of_senses(table.column_names, self.columns):
                definitions += definitions_from_table(table, self.columns)
            elif table.schema == EXAMPLES:
                tables.append(table)
            else:
                tables.append(examples_from_table(table, self.columns, labeled=True))
        return pa.concat_tables(tables), definitions

    def excluded(self, source: Any, device: Device) -> Iterator[pa.Table]:
        """Read text to keep out of the pools. What cannot be read cannot be kept out, so any loss stops the run."""
        return replace(self, on_loss=refuse).texts(source, device, with_examples=True)

    def texts(self, source: Any, device: Device, *, with_examples: bool = False) -> Iterator[pa.Table]:
        """Read raw text in batches that suit a device. `with_examples` lets labeled files stand among it."""
        options = self._options()
        if not are_paths(source):
            yield from frame_documents(source, options, device.batch_bytes)
        elif source:
            sources = self._sources(source)
            reader = Reader.for_sources(sources, options, self.columns if with_examples else None)
            with reading_bar(sources) as bar:
                yield from reader.batches(sources, device.batch_bytes, self.on_loss, bar.update)

    def map_texts(self, source: Any, device: Device, function: Callable[[pa.Table], Any]) -> Iterator[Any]:
        """Yield what `function` makes of each batch of raw text, in order. The device's threads read and call it."""
        if not are_paths(source) or not source:
            yield from device.map(function, self.texts(source, device))
            return
        sources = self._sources(source)
        reader = Reader.for_sources(sources, self._options())
        with reading_bar(sources) as bar:
            yield from map_batches(function, reader, sources, device, self.on_loss, bar.update)

    def text_bytes(self, source: Any) -> float:
        """Estimate how much raw text an input holds, without reading it."""
        if is_nothing(source):
            return 0
        return bytes_in_files(self._sources(source)) if are_paths(source) else bytes_in_memory(source)

    def is_pipe(self, source: Any) -> bool:
        """Whether some of an input can be read only once."""
        return are_paths(source) and math.isinf(self.text_bytes(source))

    def long_forms(self, labeled: Any) -> list[LongForm]:
        """Return the long forms in those of some labeled inputs that are tables of abbreviations."""
        inputs = labeled if isinstance(labeled, list | tuple) else [labeled]
        inputs = [one if are_paths(one) else to_arrow(one) for one in inputs]
        return listed_long_forms(inputs, self.columns.word, self.columns.sense, self.encoding)

    def vector_source(self, vectors: str, pipeline: Pipeline, source: Any) -> str:
        """Return `learn` for `auto` where no vectors ship, if there is enough raw text and it can be read twice."""
        if vectors != "auto" or pipeline.name == ENGLISH:
            return vectors
        if self.is_pipe(source) or self.text_bytes(source) < LEAST_BYTES_FOR_VECTORS:
            return vectors
        log.info("No word vectors ship for this language, so they are learned from the raw text")
        return "learn"

    def _options(self) -> ReadOptions:
        return ReadOptions(encoding=self.encoding or "utf-8", text_column=self.columns.text)

    def _sources(self, paths: Any) -> list[Source]:
        """Listing a large folder takes a while, so it is done once."""
        key = repr(paths)
        if key not in self._listings:
            self._listings[key] = find_sources(paths)
        return self._listings[key]


def reading_bar(sources: Sequence[Source]) -> Any:
    """A progress bar for reading some files."""
    return progress_bar("Reading", sum(source.size or 0 for source in sources), "B")


def gather_training_set(
    examples: pa.Table,
    unlabeled: Any,
    exclude: Any,
    settings: Settings,
    device: Device,
    reading: Reading | None = None,
    definitions: Sequence[Definition] = (),
    long_forms: Sequence[LongForm] = (),
) -> TrainingSet:
    """Find the words of some EXAMPLES and `definitions`, load the method's dense features, and sample the pools.

    The raw text adds examples for `long_forms`, and for the definitions that spell out an abbreviation.
    Raises WsdError if there are definitions that the method, or one with no word vectors, cannot learn from.
    """
    reading = reading or Reading()
    method = METHODS[settings.method]
    if definitions and not method.takes_definitions:
        raise WsdError(f"the method {settings.method} cannot learn from a table of senses; vectors and distill can")
    described = [f"{definition.word} {definition.text or definition.sense}" for definition in definitions]
    pipeline = Pipeline(choose_pipeline(examples, settings.language, described), device)
    settings = replace(settings, vectors=reading.vector_source(settings.vectors, pipeline, unlabeled))
    if not is_nothing(unlabeled) and not reading.is_pipe(unlabeled):
        sought = [*long_forms, *defined_long_forms(pipeline.tokenizer, definitions)]
        map_corpus = partial(reading.map_texts, unlabeled, device)
        excluded = reading.excluded(exclude, device)
        examples = with_free_examples(pipeline, examples, definitions, sought, map_corpus, excluded)
    has_vectors = settings.vectors != "none" and (settings.vectors != "auto" or pipeline.name == ENGLISH)
    more_definitions = as_definitions(long_forms, definitions) if method.takes_definitions and has_vectors else []
    inventory, descriptions = inventory_with_definitions(pipeline, examples, [*definitions, *more_definitions])
    inventory = replace(inventory, words=with_one_sense_per_document(inventory.words, long_forms))
    dense = method.dense_features(pipeline, settings, reading.texts(unlabeled, device))
    if definitions and not dense.vectors:
        raise WsdError("definitions need word vectors. Give --vectors learn with raw text, or --vectors FILE")
    data = TrainingSet(pipeline, inventory, Pools.empty(inventory), dense=dense, descriptions=descriptions)
    if is_nothing(unlabeled):
        return data
    pools = _sample(data, unlabeled, exclude, settings, reading)
    if method.uses_pool and settings.pool_size and not len(pools.examples) and not (definitions or long_forms):
        log.warning("The raw text has no new occurrence of any labeled word")
    return replace(data, pools=pools)


def with_sentences(
    data: TrainingSet, sentences: Sequence[str], exclude: Any, settings: Settings, reading: Reading | None = None
) -> TrainingSet:
    """Add example sentences, such as a dictionary's, to the pools. They do not compete with a corpus for room."""
    if not sentences:
        return data
    reading = reading or Reading()
    extra = _sample(data, pa.table({reading.columns.text: strings(sentences)}), exclude, settings, reading)
    return replace(data, pools=joined(extra, data.pools))


def _sample(data: TrainingSet, unlabeled: Any, exclude: Any, settings: Settings, reading: Reading) -> Pools:
    if not METHODS[settings.method].uses_pool:
        log.warning("The method %s learns from labeled examples alone, and takes no pools", settings.method)
    elif settings.pool_size:
        device = data.pipeline.device
        map_corpus = partial(reading.map_texts, unlabeled, device)
        excluded = reading.excluded(exclude, device)
        return collect_pools(data.pipeline, data.inventory, map_corpus, excluded, settings.pool_size, settings.seed)
    return Pools.empty(data.inventory)

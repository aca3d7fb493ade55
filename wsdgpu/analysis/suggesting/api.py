"""`wsdgpu.suggest`: from the user's inputs to a table of what to label next."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from wsdgpu.analysis.suggesting import MOST_COUNT, POOL_PER_SUGGESTION, USUAL_COUNT, USUAL_POOL
from wsdgpu.analysis.suggesting.rows import suggestions
from wsdgpu.analysis.suggesting.wanted_words import wanted_inventory
from wsdgpu.core.choosing_device import AnyDevice, open_device
from wsdgpu.core.errors import WsdError
from wsdgpu.core.schemas import EXAMPLES
from wsdgpu.core.settings import Settings
from wsdgpu.core.terminal import some_of
from wsdgpu.features.dense import DenseFeatures
from wsdgpu.features.vector_sources import choose_vectors
from wsdgpu.formats.streams.losses import OnLoss, refuse
from wsdgpu.formats.streams.sources import are_paths, find_sources, is_nothing
from wsdgpu.formats.tables.frames import like, to_arrow
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS, Columns
from wsdgpu.formats.writers.suggestions import (
    Suggestion,
    check_columns,
    output_to_fill_in,
    suggested_examples,
    suggestions_table,
    write_suggestions,
)
from wsdgpu.text.examples import chunks
from wsdgpu.text.excerpts import excerpts
from wsdgpu.text.inventory import choose_pipeline
from wsdgpu.text.pipeline import UNIVERSAL, Pipeline
from wsdgpu.text.tokenizer import MOST_BATCH_BYTES
from wsdgpu.training.gathering import Reading
from wsdgpu.training.job_size import core_seconds
from wsdgpu.training.pools import collect_pools
from wsdgpu.training.trainer import TrainingSet

log = logging.getLogger(__name__)


def suggest(
    labeled: Any = (),
    unlabeled: Any = (),
    *,
    words: Sequence[str] | str = (),
    count: int = USUAL_COUNT,
    output: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    key: str | os.PathLike[str] | None = None,
    exclude: Any = (),
    columns: Columns = DEFAULT_COLUMNS,
    encoding: str | None = None,
    seed: int = Settings.seed,
    language: str = Settings.language,
    vectors: str = Settings.vectors,
    device: AnyDevice = "auto",
    on_loss: OnLoss | None = None,
) -> Any:
    """Choose `count` occurrences in `unlabeled` for each of `words`, or else for each word of `labeled`.

    The inputs are as for `train`. Give a labeled table with its senses left empty, and write it to `output` too, if
    that is given. An existing file there is replaced only with `overwrite`.

    Raises WsdError for bad input, and if the raw text has no new occurrence of any of the words.
    """
    if not 1 <= count <= MOST_COUNT:
        raise WsdError(f"the count of suggestions for each word must be between 1 and {MOST_COUNT:,}, not {count}")
    if is_nothing(unlabeled) or (is_nothing(labeled) and not words):
        raise WsdError("suggesting needs raw text to choose from, and labeled examples or a word to start")
    check_columns(columns)
    inputs = [labeled, unlabeled, key, exclude, vectors]
    destination = None if output is None else output_to_fill_in(output, inputs, overwrite)
    pool_size = max(USUAL_POOL, POOL_PER_SUGGESTION * count)
    settings = Settings(seed=seed, language=language, vectors=vectors, pool_size=pool_size)
    reading = Reading(columns, encoding, on_loss or refuse)

    examples, definitions = (EXAMPLES.empty_table(), []) if is_nothing(labeled) else reading.labeled(labeled, key)
    names = [words] if isinstance(words, str) else words
    seconds = core_seconds(examples, reading.text_bytes(unlabeled), settings, len(names))
    device = open_device(device, core_seconds=seconds)
    pipeline = Pipeline(choose_pipeline(examples, language), device)
    if pipeline.name == UNIVERSAL:
        raise WsdError("a table cannot join CoNLL-U with universal tags. Use --language english or --language neutral")
    inventory = wanted_inventory(pipeline, examples, names, definitions)
    vectors = reading.vector_source(vectors, pipeline, unlabeled)
    dense = DenseFeatures(device, choose_vectors(vectors, pipeline, reading.texts(unlabeled, device)))
    earlier = _sentences(pipeline, _earlier_suggestions(labeled, reading))
    excluded = chain(reading.excluded(exclude, device), [earlier])
    seen = replace(inventory, examples=_sentences(pipeline, inventory.examples))
    pools = collect_pools(pipeline, seen, partial(reading.map_texts, unlabeled, device), excluded, pool_size, seed)
    data = TrainingSet(pipeline, inventory, pools, dense=dense)
    rows = _all_rows(suggestions(data, count, settings), count)
    if destination:
        write_suggestions(destination, rows, columns)
    return like(unlabeled if are_paths(labeled) else labeled, suggestions_table(rows, columns))


def _earlier_suggestions(labeled: Any, reading: Reading) -> pa.Table:
    """Rows that were passed over are not offered again."""
    sources: list[Path | pa.Table] = []
    for given in labeled if isinstance(labeled, list | tuple) else [labeled]:
        sources += [Path(one.location) for one in find_sources(given)] if are_paths(given) else [to_arrow(given)]
    tables = [suggested_examples(source, reading.columns, reading.encoding) for source in sources]
    return pa.concat_tables([EXAMPLES.empty_table(), *tables])


def _sentences(pipeline: Pipeline, examples: pa.Table) -> pa.Table:
    """Each example cut to its own sentence. Occurrences in the rest of its context are still free to be suggested."""
    parts = [
        excerpts(pipeline.device, text_batch, occurrences, examples[rows], 0, MOST_BATCH_BYTES)[0]
        for rows, text_batch, occurrences in chunks(pipeline, examples)
    ]
    return pa.concat_tables(parts) if parts else examples


def _all_rows(by_word: dict[str, list[Suggestion]], count: int) -> list[Suggestion]:
    """Join the words' suggestions, and say which words have too few."""
    if not any(by_word.values()):
        raise WsdError(f"the raw text has no new occurrence of {some_of(list(by_word))}")
    short = [f"{name} ({len(rows)})" for name, rows in by_word.items() if len(rows) < count]
    if short:
        log.warning("The raw text has fewer than %d new and distinct occurrences of %s", count, some_of(short))
    return [row for rows in by_word.values() for row in rows]

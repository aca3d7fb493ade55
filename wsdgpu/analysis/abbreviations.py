"""`wsdgpu.abbreviations`: a table of the abbreviations that a corpus defines, which is labeled data for `train`."""

import os
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import pyarrow as pa

from wsdgpu.core.arrays import numbers
from wsdgpu.core.choosing_device import DeviceRequest, open_device
from wsdgpu.formats.corpus import Reader
from wsdgpu.formats.examples import HEAD_TAG
from wsdgpu.formats.read_options import DEFAULT_READING, ReadOptions
from wsdgpu.formats.streams.losses import OnLoss, refuse
from wsdgpu.formats.streams.sources import STANDARD_STREAM, are_paths, find_sources
from wsdgpu.formats.tables.frames import frame_documents
from wsdgpu.formats.writers.abbreviations import ABBREVIATIONS, abbreviations_output, write_abbreviations
from wsdgpu.text.abbreviations import context_around, find_definitions, sense_name, singular, spelling_key
from wsdgpu.text.tokenizer import Texts, Tokenizer
from wsdgpu.training.corpus_threads import map_batches
from wsdgpu.training.gathering import reading_bar


def abbreviations(
    corpus: Any, *, read: ReadOptions = DEFAULT_READING, threads: int | None = None, on_loss: OnLoss | None = None
) -> pa.Table:
    """Return a row for each definition of an abbreviation in a corpus, which is a path, a list of paths or a frame.

    The columns are `doc`, `word` and `long form` as written, a `sense` that the spellings of one long form share, and
    the `text` around the definition, in which only the marked short form is left of it.
    Raises WsdError for text that cannot be read, unless `on_loss` takes it.
    """
    return pa.concat_tables([ABBREVIATIONS.empty_table(), *_tables(corpus, read, threads, on_loss or refuse)])


def save_abbreviations(
    corpus: Any,
    output: str | os.PathLike[str],
    *,
    read: ReadOptions = DEFAULT_READING,
    threads: int | None = None,
    overwrite: bool = False,
    on_loss: OnLoss | None = None,
) -> int:
    """Like `abbreviations`, but write the rows as they are found, and return their number. `-` is standard output."""
    count = 0

    def counted_tables() -> Iterator[pa.Table]:
        nonlocal count
        for table in _tables(corpus, read, threads, on_loss or refuse):
            count += len(table)
            yield table

    if output == STANDARD_STREAM:
        write_abbreviations(sys.stdout.buffer, output, counted_tables())
    else:
        with abbreviations_output(output, [corpus], overwrite).open() as file:
            write_abbreviations(file, output, counted_tables())
    return count


def _tables(corpus: Any, read: ReadOptions, threads: int | None, on_loss: OnLoss) -> Iterator[pa.Table]:
    """The first spelling of a long form names its sense, so that no row has to wait for later ones."""
    senses: dict[tuple[str, str], str] = {}
    for rows in _rows_of_batches(corpus, read, threads, on_loss):
        if rows:
            docs, words, long_forms, texts = zip(*rows, strict=True)
            names = []
            for word, long_form in zip(words, long_forms, strict=True):
                key = singular(word).lower(), spelling_key(long_form)
                if key not in senses:
                    senses[key] = sense_name(word, long_form)
                names.append(senses[key])
            yield pa.table([docs, words, long_forms, names, texts], schema=ABBREVIATIONS)


def _rows_of_batches(corpus: Any, read: ReadOptions, threads: int | None, on_loss: OnLoss) -> Iterator[list[tuple]]:
    device = open_device(DeviceRequest("cpu", threads))
    find = partial(_rows, Tokenizer(device))
    if not are_paths(corpus):
        yield from device.map(find, frame_documents(corpus, read, device.batch_bytes))
        return
    sources = find_sources(corpus)
    with reading_bar(sources) as bar:
        yield from map_batches(find, Reader.for_sources(sources, read), sources, device, on_loss, bar.update)


def _rows(tokenizer: Tokenizer, documents: pa.Table) -> list[tuple]:
    """The document, short form, long form and marked context of each definition in a table of DOCUMENTS."""
    texts = Texts.from_arrow(tokenizer.device, documents["text"])
    data = texts.data.tobytes()
    offsets = texts.offsets.tolist()
    own_start = (texts.offsets[:-1] + numbers(documents["own_start"])).tolist()
    own_end = (texts.offsets[:-1] + numbers(documents["own_end"])).tolist()
    names = documents["doc"].to_pylist()
    rows = []
    for found in find_definitions(tokenizer, texts):
        if own_start[found.text] <= found.short_start < own_end[found.text]:
            limits = offsets[found.text], offsets[found.text + 1]
            before, after = context_around(data, found.start, found.end, limits, [])
            text = f"{HEAD_TAG.sub(' ', before)}<head>{found.word}</head>{HEAD_TAG.sub(' ', after)}"
            rows.append((names[found.text], found.word, found.long_form, text))
    return rows

"""The whole text of each document, which is what the offsets of its records point into."""

import logging
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from wsdgpu.formats.corpus import Reader
from wsdgpu.formats.documents.batches import is_documents
from wsdgpu.formats.read_options import DEFAULT_READING, ReadOptions
from wsdgpu.formats.streams.losses import OnLoss
from wsdgpu.formats.streams.sources import PathLike, find_sources
from wsdgpu.formats.tables.frames import frame_documents
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS, Columns

log = logging.getLogger(__name__)

BATCH_BYTES = 2 << 20


def read_texts(
    inputs: Iterable[PathLike] | PathLike,
    *,
    read: ReadOptions = DEFAULT_READING,
    targets: Columns = DEFAULT_COLUMNS,
    on_loss: OnLoss = log.warning,
) -> Iterator[tuple[str, str]]:
    """Yield the name and the text of each document, so that `text[start:end]` is the word of one of its records.

    The arguments are those of `label_corpus`. Raises WsdError for an input that names no file.
    """
    sources = find_sources(inputs)
    yield from _whole_texts(Reader.for_sources(sources, read, targets).batches(sources, BATCH_BYTES, on_loss))


def frame_texts(frame: Any, read: ReadOptions = DEFAULT_READING) -> Iterator[tuple[str, str]]:
    """Like `read_texts`, for data in memory."""
    return _whole_texts(frame_documents(frame, read, BATCH_BYTES))


def _whole_texts(batches: Iterable[pa.Table]) -> Iterator[tuple[str, str]]:
    name = ""
    parts: list[bytes] = []
    for batch in batches:
        for doc, is_first_part, text in _owned_parts(batch):
            if is_first_part and parts:
                yield name, b"".join(parts).decode()
                parts = []
            name = doc
            parts.append(text)
    if parts:
        yield name, b"".join(parts).decode()


def _owned_parts(batch: pa.Table) -> Iterator[tuple[str, bool, bytes]]:
    """Each row's document, whether the row begins it, and the row's text without its margins."""
    if is_documents(batch):
        for row in batch.select(["doc", "text", "offset", "own_start", "own_end"]).to_pylist():
            owned = row["text"].encode()[row["own_start"] : row["own_end"]]
            yield row["doc"], row["offset"] == 0 and row["own_start"] == 0, owned
    else:
        for row in batch.select(["id", "text"]).to_pylist():
            yield row["id"], True, row["text"].encode()

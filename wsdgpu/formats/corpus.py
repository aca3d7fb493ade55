"""Reading a corpus of any size as batches of documents."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa

from wsdgpu.formats.losses import Loss, OnLoss, refuse
from wsdgpu.formats.pieces import cut_document, pieces_table
from wsdgpu.formats.sources import PathLike, find_sources
from wsdgpu.formats.streams import Stream
from wsdgpu.formats.wikiextractor import read_articles


@dataclass(frozen=True)
class ReadOptions:
    encoding: str = "utf-8"


def read_documents(
    inputs: Iterable[PathLike] | PathLike,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    *,
    batch_bytes: int = 2 << 20,
    on_loss: OnLoss | None = None,
    on_progress: Callable[[int], object] | None = None,
) -> Iterator[pa.Table]:
    """Give DOCUMENTS tables of about `batch_bytes`. With no `on_loss`, a loss is an error."""
    pieces, size, piece_bytes = [], 0, min(batch_bytes, 1 << 19)
    for source in find_sources(inputs):
        with source.open() as file:
            stream = Stream(source.name, file, options.encoding, on_loss or refuse)
            if b"\0" in stream.head:
                stream.on_loss(Loss(source.name, None, "file", "not a text file"))
                continue
            wiki = stream.head.startswith(b"<doc id=")
            for piece in (
                read_articles(stream, piece_bytes) if wiki else cut_document(source.name, stream.text(), piece_bytes)
            ):
                pieces.append(piece)
                size += len(piece.text) + 64
                if size >= batch_bytes:
                    yield pieces_table(pieces)
                    pieces, size = [], 0
        if on_progress:
            on_progress(source.size or 0)
    if pieces:
        yield pieces_table(pieces)

"""Cutting documents into overlapping pieces, so that memory stays flat and no context is lost."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import arrow_numbers, arrow_strings, offsets_of, strings
from wsdgpu.core.schemas import DOCUMENTS, MARGIN_TOKENS

PIECE_BYTES = 1 << 19
MARGIN_BYTES = 1 << 16  # bounds the margin of text that has few spaces


class Piece(NamedTuple):
    """A row of DOCUMENTS."""

    doc: str
    text: bytes
    offset: int
    own_start: int
    own_end: int


def cut_document(doc: str, blocks: Iterable[bytes], piece_bytes: int) -> Iterator[Piece]:
    """Cut UTF-8 text into pieces that own about `piece_bytes` each."""
    text, offset = b"", 0
    start = own_start = 0  # the next piece in `text`, which has `offset` characters of the document before it
    for block in blocks:
        text, own_start, start = text[start:] + block, own_start - start, 0
        while len(text) > own_start + piece_bytes + MARGIN_BYTES + 8:
            own_end = _next_character(text, own_start + piece_bytes)
            yield Piece(doc, text[start : _margin_end(text, own_end)], offset, own_start - start, own_end - start)
            next_start = _margin_start(text, start, own_end)
            offset += len(text[start:next_start].decode())
            start, own_start = next_start, own_end
    yield Piece(doc, text[start:], offset, own_start - start, len(text) - start)


def _next_character(text: bytes, at: int) -> int:
    while at < len(text) and text[at] & 0xC0 == 0x80:
        at += 1
    return at


# Both margins take one more word, as the edge of the owned range may fall inside one.
def _margin_end(text: bytes, edge: int) -> int:
    limit = _next_character(text, edge + MARGIN_BYTES)
    beyond = text[edge:limit].split(None, MARGIN_TOKENS + 1)[MARGIN_TOKENS + 1 :]
    return limit - sum(map(len, beyond))


def _margin_start(text: bytes, start: int, edge: int) -> int:
    limit = _next_character(text, max(start, edge - MARGIN_BYTES))
    beyond = text[limit:edge].rsplit(None, MARGIN_TOKENS + 1)[: -MARGIN_TOKENS - 1]
    return limit + sum(map(len, beyond))


def pieces_table(pieces: Sequence[Piece]) -> pa.Table:
    docs, texts, *places = zip(*pieces, strict=True)
    text = arrow_strings(np.frombuffer(b"".join(texts), np.uint8), offsets_of(list(map(len, texts))))
    columns = [strings(docs).cast(pa.string()), text, *map(arrow_numbers, np.array(places, np.int64))]
    return pa.table([*columns, pa.nulls(len(pieces), DOCUMENTS.field("tokens").type)], schema=DOCUMENTS)

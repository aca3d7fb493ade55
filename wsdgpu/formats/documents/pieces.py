"""Cutting documents into overlapping pieces, so that memory stays flat and no context is lost."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import arrow_numbers, arrow_strings, offsets_of, strings
from wsdgpu.core.schemas import DOCUMENTS, MARGIN_TOKENS

PIECE_BYTES = 1 << 19
MARGIN_BYTES = 1 << 16  # bounds the margin of text that has few spaces
CHARACTER_SLACK = 8  # A piece's end and its margin's end may each move to the end of a character.


class Piece(NamedTuple):
    """A row of DOCUMENTS."""

    doc: str
    text: bytes
    offset: int
    own_start: int
    own_end: int
    carried: tuple[str | None, ...] = ()  # a value for each carried column, or none at all


def cut_document(
    doc: str, blocks: Iterable[bytes], piece_bytes: int, carried: tuple[str | None, ...] = ()
) -> Iterator[Piece]:
    """Cut the blocks of one document's UTF-8 text into pieces that own about `piece_bytes` each."""
    text = b""
    offset = 0  # the characters of the document before the next piece
    start = 0  # where the next piece starts in `text`
    own_start = 0  # where the part that it owns starts
    for block in blocks:
        text = text[start:] + block
        own_start -= start
        start = 0
        while len(text) > own_start + piece_bytes + MARGIN_BYTES + CHARACTER_SLACK:
            own_end = _next_character(text, own_start + piece_bytes)
            end = _margin_end(text, own_end)
            yield Piece(doc, text[start:end], offset, own_start - start, own_end - start, carried)
            next_start = _margin_start(text, start, own_end)
            offset += _count_characters(text, start, next_start)
            start = next_start
            own_start = own_end
    yield Piece(doc, text[start:], offset, own_start - start, len(text) - start, carried)


def pieces_table(pieces: Sequence[Piece], carried: pa.Schema) -> pa.Table:
    """Return some pieces as a table of DOCUMENTS, followed by the carried columns."""
    docs, texts, offsets, own_starts, own_ends, carried_values = zip(*pieces, strict=True)
    data = np.frombuffer(bytearray().join(texts), np.uint8)  # Kernels would need a copy of what is read-only.
    columns = [strings(docs).cast(pa.string()), arrow_strings(data, offsets_of(list(map(len, texts))))]
    columns += [arrow_numbers(np.array(values, np.int64)) for values in (offsets, own_starts, own_ends)]
    columns.append(pa.nulls(len(pieces), DOCUMENTS.field("tokens").type))
    for index, field in enumerate(carried):
        columns.append(pa.array([values[index] if values else None for values in carried_values], field.type))
    return pa.Table.from_arrays(columns, schema=pa.schema([*DOCUMENTS, *carried]))


def _count_characters(text: bytes, start: int, end: int) -> int:
    signed = np.frombuffer(text, np.int8)[start:end]
    return int(np.count_nonzero(signed >= -64))  # The bytes below that continue a character.


def _next_character(text: bytes, position: int) -> int:
    while position < len(text) and text[position] & 0xC0 == 0x80:
        position += 1
    return position


# Both margins take one more word, as the edge of the owned range may fall inside one.
def _margin_end(text: bytes, edge: int) -> int:
    limit = _next_character(text, edge + MARGIN_BYTES)
    beyond = text[edge:limit].split(None, MARGIN_TOKENS + 1)[MARGIN_TOKENS + 1 :]
    return limit - sum(map(len, beyond))


def _margin_start(text: bytes, start: int, edge: int) -> int:
    limit = _next_character(text, max(start, edge - MARGIN_BYTES))
    beyond = text[limit:edge].rsplit(None, MARGIN_TOKENS + 1)[: -MARGIN_TOKENS - 1]
    return limit + sum(map(len, beyond))

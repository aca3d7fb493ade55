"""WikiExtractor's files: articles between a `<doc id=...>` line and a `</doc>` line."""

import re
from collections.abc import Iterator
from itertools import count, groupby

from wsdgpu.formats.documents.pieces import Piece, cut_document
from wsdgpu.formats.streams.losses import Loss
from wsdgpu.formats.streams.stream import BLOCK_BYTES, Stream, count_lines, whole_lines

MARKER = re.compile(rb'<(?:doc id="([^"\n]*)"[^\n]*>|/doc>)[ \t\r]*(?:\n|\Z)')
# HTML that the extractor leaves behind. Only ASCII matches, so spaces in its place keep every offset.
RESIDUE = re.compile(
    rb"</?(?:br|ref|dl|dd|dt|dfn|div|span|poem|gallery|nowiki|onlyinclude|templatestyles|a(?= href|>))"
    rb"(?: [ -;=?-~]{0,300})?/?>",
    re.IGNORECASE,
)


def read_articles(stream: Stream, piece_bytes: int) -> Iterator[Piece]:
    """An article is named by its id. Its text is everything between the two lines."""
    for (_, doc), parts in groupby(_article_parts(stream), key=lambda part: part[0]):
        blocks = (RESIDUE.sub(lambda tag: b" " * len(tag[0]), text) for _, text in parts)
        yield from cut_document(doc, blocks, piece_bytes)


def _article_parts(stream: Stream) -> Iterator[tuple[tuple[int, str], bytes]]:
    article: tuple[int, str] | None = None  # its number, as two may share an id, and the id
    numbers, line = count(), 1
    for block in whole_lines(stream.text(), BLOCK_BYTES):
        start = counted = 0
        for marker in [*MARKER.finditer(block), None]:
            text = block[start : marker.start() if marker else None]
            if article:
                yield article, text
            elif stray := text.lstrip():
                at = start + len(text) - len(stray)
                line, counted = line + count_lines(block[counted:at]), at
                stream.skip_row(line, "text outside any <doc>")
            if marker:
                article, start = None if marker[1] is None else (next(numbers), marker[1].decode()), marker.end()
        line += count_lines(block[counted:])
    if article:
        stream.on_loss(Loss(stream.name, line, "file", f"the file ends inside the article {article[1]}"))

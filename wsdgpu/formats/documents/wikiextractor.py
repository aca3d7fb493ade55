"""WikiExtractor's files: articles between a `<doc id=...>` line and a `</doc>` line."""

import html
import re
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from wsdgpu.formats.documents.pieces import cut_document
from wsdgpu.formats.format import CorpusRequest, Format, Part
from wsdgpu.formats.streams.losses import Loss
from wsdgpu.formats.streams.stream import BLOCK_BYTES, Stream, count_lines, whole_lines

OPENING = re.compile(r'\s*<doc id="')
MARKER = re.compile(rb'<(?:doc id="([^"\n]*)"[^\r\n]*>|/doc>)[ \t]*(?:\r*\n|\r|\Z)')
# Titles hold bare quotes, so a value ends only where the next attribute begins or the tag ends.
ATTRIBUTE = re.compile(r' (\w+)="(.*?)"(?= \w+="|>\s*$)')
# HTML that the extractor leaves behind. Only ASCII matches, so spaces in its place keep every offset.
RESIDUE = re.compile(
    rb"</?(?:br|ref|dl|dd|dt|dfn|div|span|poem|gallery|nowiki|onlyinclude|templatestyles|a(?= href|>))"
    rb"(?: [ -;=?-~]{0,300})?/?>",
    re.IGNORECASE,
)


def _read_corpus(stream: Stream, request: CorpusRequest) -> Iterator[Part]:
    """An article is named by its id. Its text is everything between the two lines."""
    for opening, parts in groupby(_article_parts(stream), key=itemgetter(0)):
        carried = _attributes(opening[0].decode(), request.carry) if request.carry else ()
        yield from cut_document(opening[1].decode(), map(itemgetter(1), parts), request.piece_bytes, carried)


def _attributes(tag: str, names: tuple[str, ...]) -> tuple[str | None, ...]:
    values = {name: html.unescape(value) for name, value in ATTRIBUTE.findall(tag)}
    return tuple(values.get(name.lower()) for name in names)


def _article_parts(stream: Stream) -> Iterator[tuple[re.Match[bytes], bytes]]:
    """Yield the text of the articles block by block, each part with the match of its article's opening line."""
    opening = None
    line = 1
    uncounted = b""  # Most files are one block, whose lines are never needed.
    for block in whole_lines(stream.text(), BLOCK_BYTES):
        line += count_lines(uncounted)
        counted = 0  # `line` is the line of this position
        for start, text, marker in _split_at_markers(block):
            if opening:
                yield opening, text
            elif text.strip():
                first_character = start + len(text) - len(text.lstrip())
                line += count_lines(block[counted:first_character])
                counted = first_character
                stream.skip_row(line, "text outside any <doc>")
            if marker:
                opening = None if marker[1] is None else marker
        uncounted = block[counted:]
    if opening:
        line += count_lines(uncounted)
        stream.on_loss(Loss(stream.name, line, "file", f"the file ends inside the article {opening[1].decode()}"))


def _split_at_markers(block: bytes) -> Iterator[tuple[int, bytes, re.Match[bytes] | None]]:
    """Yield each stretch between markers: its start, its text with residue blanked, and the marker after it, if any.

    The patterns are tried only at each "<", which `find` reaches a hundred times as fast as a search by pattern.
    """
    start = 0
    parts: list[bytes] = []  # of the stretch, up to `copied`
    copied = 0
    position = block.find(b"<")
    while position >= 0:
        marker = MARKER.match(block, position)
        tag = marker or RESIDUE.match(block, position)
        if tag:
            parts.append(block[copied:position])
            copied = tag.end()
        if marker:
            yield start, b"".join(parts), marker
            parts.clear()
            start = copied
        elif tag:
            parts.append(b" " * (copied - position))
        position = block.find(b"<", max(copied, position + 1))
    parts.append(block[copied:])
    yield start, b"".join(parts), None


FORMAT = Format(
    "wikiextractor",
    recognizes=lambda stream: OPENING.match(stream.sample),
    also_under=(".txt", ".xml", ".html"),
    read_corpus=_read_corpus,
)

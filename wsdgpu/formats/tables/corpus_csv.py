"""Streaming CSV and TSV. Arrow parses a clean block; any other is read row by row, to find what is wrong."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from wsdgpu.formats.read_options import ReadOptions
from wsdgpu.formats.streams.stream import BLOCK_BYTES, Stream
from wsdgpu.formats.tables.corpus_rows import Rows
from wsdgpu.formats.tables.rows import NO_SEPARATOR, find_column, find_layout

MAX_OPEN_QUOTE_BYTES = 64 << 20
LINE = rb"[^\r\n]*(?:\r\n?|\n|\Z)"


def read_csv(stream: Stream, options: ReadOptions) -> Iterator[Rows]:
    blocks = stream.lines()
    first = next(blocks, b"")
    layout = find_layout(first[:BLOCK_BYTES].decode(errors="ignore"), options.required)
    header = next(line for number, line in enumerate(re.finditer(LINE, first), 1) if number == layout.header_line)
    parser = _Parser(
        stream,
        layout.separator,
        width=len(layout.names),
        positions=[find_column(layout.names, name) for name in options.columns],
        padded=f"{layout.separator} ".encode() in header[0],
        line=layout.header_line + 1,
    )
    waiting, retry_at = bytearray(), 0
    for block in chain[bytes | memoryview]([memoryview(first)[header.end() :]], blocks):
        waiting += block
        if len(waiting) > retry_at:  # doubling keeps a cell of many blocks linear
            yield from parser.consume(waiting, final=len(waiting) > MAX_OPEN_QUOTE_BYTES and retry_at > 0)
            retry_at = 2 * len(waiting)
    yield from parser.consume(waiting, final=True)


@dataclass
class _Parser:
    stream: Stream
    separator: str
    width: int
    positions: Sequence[int | None]
    padded: bool  # the header shows that spaces after a separator are not text
    line: int

    def consume(self, data: bytearray, final: bool) -> Iterator[Rows]:
        """Take the whole rows off the front of `data`. Unless `final`, a row with an open quote stays."""
        end = len(data) if final else _last_row_end(data)
        if end and (rows := self._parse_block(bytes(memoryview(data)[:end]))):
            del data[:end]
            yield rows
        elif parsed := self._parse_rows(data, final):
            yield Rows.from_lists(parsed)

    def _parse_block(self, block: bytes) -> Rows | None:
        # Arrow forgives a stray quote, and would join rows over it.
        separator = rf"\x{ord(self.separator):02x}"
        cell = rf'(?:"(?:[^"\r]|""|\r\n)*"|(?:[^"\r\n{separator}][^\r\n{separator}]*)?)'
        strict = rf"\A(?:{cell}(?:{separator}|\r?\n))*{cell}\z"
        if self.padded or not pc.match_substring_regex(pa.scalar(block, pa.large_binary()), strict).as_py():
            return None
        names = list(map(str, range(self.width)))
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block),
                pyarrow.csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=names),
                pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=True, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())),
            )
        except (OverflowError, pa.ArrowException):
            return None
        heights = 1 + sum(pc.count_substring(column, "\n").to_numpy() for column in table.columns)
        lines = self.line + np.cumsum(heights) - heights
        self.line += int(np.sum(heights))
        filled = np.any([_has_content(column) for column in table.columns], axis=0)
        return Rows.from_table(lines[filled], table if np.all(filled) else table.filter(filled), self.positions)

    def _parse_rows(self, data: bytearray, final: bool) -> list[tuple[int, list[str | None]]]:
        csv.field_size_limit(max(csv.field_size_limit(), len(data)))
        lines = [line.decode() for line in data.splitlines(keepends=True)]
        rows, at = [], 0
        while at < len(lines):
            following = (lines[index] for index in range(at, len(lines)))
            reader = csv.reader(following, delimiter=self.separator, strict=True, skipinitialspace=self.padded)
            try:
                cells, height = next(reader), reader.line_num
            except csv.Error:
                if at + reader.line_num == len(lines) and not final:
                    break
                cells, height = None, 1  # start again on the next line
            if cells is None and self.separator in ("\t", NO_SEPARATOR):  # scripts write TSV with no quoting
                cells = lines[at].rstrip("\r\n").split(self.separator)
            if fault := self._fault(cells):
                self.stream.skip_row(self.line + at, fault)
            elif cells and "".join(cells).strip():
                cells += [""] * self.width
                rows.append((self.line + at, [None if column is None else cells[column] for column in self.positions]))
            at += height
        self.line += at
        data[:] = "".join(lines[at:]).encode()
        return rows

    def _fault(self, cells: list[str] | None) -> str | None:
        if cells is None:
            return "a cell opens with a quote but does not end with one"
        if "".join(cells[self.width :]).strip():
            return f"{len(cells)} cells under a header of {self.width}. Put text that has {self.separator!r} in quotes"
        if len(cells) <= (self.positions[0] or 0) and "".join(cells).strip():
            return "the row ends before its text"
        return None


def _has_content(column: pa.ChunkedArray) -> np.ndarray:
    return (pc.binary_length(column).to_numpy() > 0) & ~pc.utf8_is_space(column).to_numpy()


def _last_row_end(data: bytearray) -> int:
    """Guess, by counting quotes, at the last line end that is outside them."""
    end, quotes = len(data), data.count(b'"')
    while quotes % 2:
        start = data.rfind(b"\n", 0, data.rfind(b'"', 0, end)) + 1
        end, quotes = start, quotes - data.count(b'"', start, end)
    return end

"""CSV and TSV. Arrow parses a clean block; any other is read row by row, to find what is wrong."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from wsdgpu.core.arrays import flat, numbers
from wsdgpu.formats.format import Format
from wsdgpu.formats.streams.losses import Place
from wsdgpu.formats.streams.stream import Stream
from wsdgpu.formats.tables.header import HEADER_SEARCH_LINES, Candidate, find_columns, find_header, repeats_header
from wsdgpu.formats.tables.rows import Rows, Wanted

SEPARATORS = ",\t;|"
NO_SEPARATOR = "\x1f"  # for a table of one column, whose commas are text
MAX_OPEN_QUOTE_BYTES = 64 << 20
MAX_HEADER_BYTES = 1 << 20
MOSTLY = 0.9  # the share of lines that must have all their cells for each line of TSV to count as a row
LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n|\Z)")
DECLARED_SEPARATOR = re.compile(rb'"?sep=([\t -~])', re.IGNORECASE)
OPENING_QUOTE = re.compile(r'[,;|\t]"')
QUOTED_CELL = re.compile(r'"(?:[^"]++|"")*+"')


def _read_rows(stream: Stream, wanted: Wanted) -> Iterator[Rows]:
    blocks = stream.lines()
    first_block = next(blocks, b"")
    header = find_header(_header_candidates(first_block), wanted.required, stream.name)
    header_line = next(islice(LINE.finditer(first_block), header.line - 1, None))
    parser = _Parser(stream, wanted, header, header_line[0])
    waiting = bytearray()
    retry_at = 0
    for block in chain[bytes | memoryview]([memoryview(first_block)[header_line.end() :]], blocks):
        waiting += block
        if len(waiting) > retry_at:
            gives_up_on_quote = retry_at > 0 and len(waiting) > MAX_OPEN_QUOTE_BYTES
            yield from parser.consume(waiting, final=gives_up_on_quote)
            retry_at = 2 * len(waiting)  # Doubling keeps the time for a cell of many blocks linear.
    yield from parser.consume(waiting, final=True)


def _header_candidates(block: bytes) -> Iterator[Candidate]:
    declared = DECLARED_SEPARATOR.match(block)
    is_inside_cell = False
    for number, match in enumerate(islice(LINE.finditer(block, 0, MAX_HEADER_BYTES), HEADER_SEARCH_LINES), 1):
        line = match[0].decode(errors="ignore").rstrip("\r\n")
        is_skipped = is_inside_cell or (declared and number == 1)
        if line.count('"') % 2:
            is_inside_cell = not is_inside_cell and bool(OPENING_QUOTE.search(line))
        if is_skipped:
            continue
        for separator in declared[1].decode() if declared else SEPARATORS:
            try:
                names = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            except (csv.Error, ValueError):
                continue
            yield Candidate(number, tuple(names), separator)


class _Parser:
    """Parses the rows under one header."""

    def __init__(self, stream: Stream, wanted: Wanted, header: Candidate, header_line: bytes) -> None:
        self._stream = stream
        self._names = header.names
        self._width = len(header.names)
        self._separator = header.separator if self._width > 1 else NO_SEPARATOR
        self._positions = find_columns(header.names, wanted.names, stream.name, header.line)
        # Spaces count in offsets, so they are dropped only where the header shows that they are padding.
        self._is_padded = f"{self._separator} ".encode() in header_line
        self._origin = Place(stream.name, 0)
        self._line = header.line + 1

    def consume(self, data: bytearray, final: bool) -> Iterator[Rows]:
        """Take the whole rows off the front of `data`. Unless `final`, a row with an open quote stays."""
        end = len(data) if final else _last_row_end(data)
        rows = self._parse_clean_block(bytes(memoryview(data)[:end])) if end else None
        if rows is None:
            rows = self._parse_row_by_row(data, final)
        else:
            del data[:end]
        if len(rows):
            yield rows

    def _parse_clean_block(self, block: bytes) -> Rows | None:
        if self._is_padded or not self._is_quoted_strictly(block):
            return None
        names = list(map(str, range(self._width)))
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block),
                pyarrow.csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=names),
                pyarrow.csv.ParseOptions(delimiter=self._separator, newlines_in_values=True, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())),
            )
        except (OverflowError, pa.ArrowException):
            return None
        columns = [flat(column) for column in table.columns]
        heights = np.ones(len(table), np.int64)
        if b'"' in block:
            heights += sum(numbers(pc.count_substring(column, "\n")) for column in columns)
        lines = self._line + np.cumsum(heights) - heights
        self._line += int(heights.sum())
        is_filled = np.any([_has_content(column) for column in columns], axis=0)
        rows = Rows(self._origin, lines, {name: columns[position] for name, position in self._positions.items()})
        return rows.select(is_filled & ~self._repeated_headers(columns))

    def _is_quoted_strictly(self, block: bytes) -> bool:
        """Arrow forgives a stray quote, and would join rows over it. In TSV, quotes around a tab may be stray too."""
        if b'"' not in block and b"\r" not in block:
            return True
        separator = rf"\x{ord(self._separator):02x}"
        not_quoted = r'"\r\t' if self._separator == "\t" else r'"\r'
        cell = rf'(?:"(?:[^{not_quoted}]|""|\r\n)*"|(?:[^"\r\n{separator}][^\r\n{separator}]*)?)'
        strict = rf"\A(?:{cell}(?:{separator}|\r?\n))*{cell}\z"
        return pc.match_substring_regex(pa.scalar(block, pa.large_binary()), strict).as_py()

    def _repeated_headers(self, columns: Sequence[pa.Array]) -> np.ndarray:
        repeats = np.ones(len(columns[0]), bool)
        for column, name in zip(columns, self._names, strict=True):  # Lengths rule out nearly all rows at no cost.
            repeats &= numbers(pc.binary_length(column)) <= len(name.encode()) + 4
            repeats &= numbers(pc.binary_length(column)) >= len(name.strip().encode())
        for row in np.flatnonzero(repeats).tolist():
            repeats[row] = repeats_header([column[row].as_py() for column in columns], self._names)
        return repeats

    def _parse_row_by_row(self, data: bytearray, final: bool) -> Rows:
        csv.field_size_limit(max(csv.field_size_limit(), len(data)))
        lines = [line.decode() for line in data.splitlines(keepends=True)]
        row_lines = []
        columns: dict[str, list[str | None]] = {name: [] for name in self._positions}
        index = 0
        while index < len(lines):
            cells, height = self._parse_row(lines, index, final)
            if not height:
                break
            fault = self._fault(cells)
            if fault:
                self._stream.skip_row(self._line + index, fault)
            elif cells and "".join(cells).strip() and not repeats_header(cells, self._names):
                row_lines.append(self._line + index)
                for name, position in self._positions.items():
                    columns[name].append(cells[position] if position < len(cells) else None)
            index += height
        self._line += index
        data[:] = "".join(lines[index:]).encode()
        return Rows.from_lists(self._origin, row_lines, columns)

    def _parse_row(self, lines: Sequence[str], first: int, final: bool) -> tuple[list[str] | None, int]:
        """Return a row's cells, or None if its quotes are wrong, and its count of lines, or 0 if more must come."""
        following = (lines[index] for index in range(first, len(lines)))
        reader = csv.reader(following, delimiter=self._separator, strict=True, skipinitialspace=self._is_padded)
        try:
            cells = next(reader)
        except csv.Error:
            if first + reader.line_num == len(lines) and not final:
                return None, 0
            may_be_unquoted = self._separator in ("\t", NO_SEPARATOR)
            return (self._split_line(lines[first]) if may_be_unquoted else None), 1
        height = reader.line_num
        is_plain_row = height == 1 and len(cells) == self._width
        if self._separator == "\t" and not is_plain_row and self._have_all_cells(lines[first : first + height]):
            return self._split_line(lines[first]), 1
        return cells, height

    def _have_all_cells(self, lines: Sequence[str]) -> bool:
        are_full = [line.count("\t") == self._width - 1 for line in lines if line.strip("\r\n ")]
        return bool(are_full) and are_full[0] and sum(are_full) >= MOSTLY * len(are_full)

    def _split_line(self, line: str) -> list[str]:
        """Spreadsheets quote the cells of TSV and scripts do not, so a quote is text unless it encloses its cell."""
        cells = line.rstrip("\r\n").split(self._separator)
        if self._is_padded:
            cells = [cell.lstrip(" ") for cell in cells]
        return [cell[1:-1].replace('""', '"') if QUOTED_CELL.fullmatch(cell) else cell for cell in cells]

    def _fault(self, cells: list[str] | None) -> str | None:
        if cells is None:
            return (
                "a cell opens with a quote but does not end with one. "
                "Put the whole cell in quotes, and double the quotes inside it"
            )
        if "".join(cells[self._width :]).strip():
            return (
                f"{len(cells)} cells under a header of {self._width}. Put text that has {self._separator!r} in quotes"
            )
        return None


def _has_content(column: pa.Array) -> np.ndarray:
    is_space = numbers(pc.utf8_is_space(column).cast(pa.uint8()))
    return (numbers(pc.binary_length(column)) > 0) & (is_space == 0)


def _last_row_end(data: bytearray) -> int:
    """Guess, by counting quotes, at the last line end that is outside them."""
    end = len(data)
    quotes = data.count(b'"')
    while quotes % 2:
        last_quote = data.rfind(b'"', 0, end)
        line_start = data.rfind(b"\n", 0, last_quote) + 1
        quotes -= data.count(b'"', line_start, end)
        end = line_start
    return end


FORMAT = Format("csv", endings=(".csv", ".tsv"), read_rows=_read_rows)

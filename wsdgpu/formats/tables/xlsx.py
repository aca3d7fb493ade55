"""Excel workbooks, which are read whole."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

from wsdgpu.formats.format import Format
from wsdgpu.formats.streams.losses import Loss, Place
from wsdgpu.formats.streams.packages import check_unpacked_size, reporting_damage
from wsdgpu.formats.streams.stream import Stream
from wsdgpu.formats.tables.header import (
    HEADER_SEARCH_LINES,
    Candidate,
    MissingColumnError,
    find_columns,
    find_header,
    repeats_header,
)
from wsdgpu.formats.tables.rows import Rows, Wanted, cell_text

# How Excel writes a control character, such as a carriage return, which XML cannot hold.
ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-Fa-f]|FFF[EF])_")

Sheet = Sequence[tuple[str, ...]]


def _read_rows(stream: Stream, wanted: Wanted) -> Iterator[Rows]:
    """Read every sheet that has the required columns. Each other sheet that is not empty is a loss."""
    sheets = _read_sheets(stream)
    headers = {}
    errors = {}
    for title, sheet in sheets.items():
        candidates = (Candidate(number, cells) for number, cells in enumerate(sheet[:HEADER_SEARCH_LINES], 1))
        try:
            headers[title] = find_header(candidates, wanted.required, stream.name)
        except MissingColumnError as error:
            if any(map(any, sheet)):
                errors[title] = error
    if not headers:
        raise next(iter(errors.values()), MissingColumnError(stream.name, None, "the table is empty"))
    for title, skipped in errors.items():
        stream.on_loss(Loss(stream.name, None, "part", f"skipped sheet {title}, as {skipped.cause}"))
    for title, header in headers.items():
        origin = Place(stream.name, 0, "row", title if len(sheets) > 1 else "")
        yield _sheet_rows(sheets[title], header, wanted, origin)


def _sheet_rows(sheet: Sheet, header: Candidate, wanted: Wanted, origin: Place) -> Rows:
    positions = find_columns(header.names, wanted.names, origin.file)
    lines = []
    columns: dict[str, list[str]] = {name: [] for name in positions}
    for line, cells in enumerate(sheet[header.line :], header.line + 1):
        picked = {name: cells[position] if position < len(cells) else "" for name, position in positions.items()}
        if any(map(str.strip, picked.values())) and not repeats_header(cells, header.names):
            lines.append(line)
            for name, cell in picked.items():
                columns[name].append(cell)
    return Rows.from_lists(origin, lines, columns)


def _read_sheets(stream: Stream) -> dict[str, Sheet]:
    import openpyxl

    package = stream.whole_bytes()
    sheets: dict[str, Sheet] = {}
    with reporting_damage(stream, ".xlsx"):
        check_unpacked_size(package, stream)
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions that we do not read
        with closing(openpyxl.load_workbook(package, read_only=True, data_only=True)) as book:
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some writers state a wrong size.
                sheets[sheet.title] = [tuple(map(_shown, row)) for row in sheet.iter_rows()]
    return sheets


def _shown(cell: Any) -> str:
    """A number that the sheet shows with leading zeros keeps them."""
    if isinstance(cell.value, str):
        return ESCAPED_CONTROL.sub(lambda escape: chr(int(escape[1], 16)), cell.value)
    if isinstance(cell.value, int) and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    if isinstance(cell.value, bool):
        return str(cell.value)
    return cell_text(cell.value) or ""


FORMAT = Format("xlsx", endings=(".xlsx",), is_binary=True, read_rows=_read_rows)

"""Records as a workbook, in which text is never taken for a formula.

openpyxl makes the workbook, and Arrow the XML of its rows, for which openpyxl would need a Python object for each cell.
"""

import html
import io
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import IO, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import strings
from wsdgpu.formats.writers.joining import all_rows, constant, join, replaced

SHEET_ROWS = 1_048_575  # Excel's limit, less the header
CELL_CHARACTERS = 32_767
EXACT_DIGITS = 15  # Excel rounds a number that has more
CREATOR = "wsdgpu"
_FORBIDDEN = "".join(map(chr, [*range(9), 11, 12, *range(14, 32), 0xFFFE, 0xFFFF]))
NOT_IN_XML = re.compile(f"[{_FORBIDDEN}]")
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;", **dict.fromkeys(_FORBIDDEN, "\ufffd")}
_WIDTHS = {"doc": 30, "start": 8, "end": 8, "pos": 6, "sense": 24, "gloss": 60, "sentence": 90}
_END_OF_ROWS = b"</sheetData>"
_TEXT_START = '<c t="inlineStr"><is><t xml:space="preserve">'
_TEXT_END = "</t></is></c>"


def write_xlsx(file: BinaryIO, names: Sequence[str], tables: Iterable[pa.Table]) -> None:
    """Write tables with no nested columns under the header `names`, going on to a new sheet when one is full."""
    with ExitStack() as stack:
        sheets = [stack.enter_context(TemporaryFile())]
        for sheet, batch in _by_sheet(tables):
            if sheet == len(sheets):
                sheets.append(stack.enter_context(TemporaryFile()))
            sheets[sheet].write(_rows(batch.columns))
        _assemble(file, names, sheets)


def workbook_columns(file: BinaryIO) -> list[str]:
    """The header of a workbook that `write_xlsx` made. It is empty for any other, and once a program has saved it."""
    try:
        archive = zipfile.ZipFile(file)
        properties = archive.read("docProps/core.xml")
        opening = archive.open("xl/worksheets/sheet1.xml").read(1 << 16).decode(errors="replace")
    except (zipfile.BadZipFile, KeyError, zlib.error, EOFError, RuntimeError):
        return []
    # Other programs note who saved the workbook, or at least number its rows.
    header = re.search("<sheetData><row>(.*?)</row>", opening, re.DOTALL)
    if not header or f">{CREATOR}<".encode() not in properties or b"lastModifiedBy" in properties:
        return []
    return [html.unescape(name) for name in re.findall(f"{_TEXT_START}([^<]*)", header[1])]


def _by_sheet(tables: Iterable[pa.Table]) -> Iterator[tuple[int, pa.RecordBatch]]:
    done = 0
    for table in tables:
        for batch in table.to_batches(1 << 14):
            while len(batch):
                part = batch[: SHEET_ROWS - done % SHEET_ROWS]
                yield done // SHEET_ROWS, part
                batch = batch[len(part) :]
                done += len(part)


def _rows(columns: Iterable[pa.Array]) -> pa.Buffer:
    cells = [pc.coalesce(_cells(column), constant("<c/>")) for column in columns]
    return all_rows(join("<row>", *cells, "</row>"))


def _cells(column: pa.Array) -> pa.Array:
    text = column.cast(pa.large_string())
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_finite(column), _number_cells(text), constant("<c/>"))
    if pa.types.is_integer(column.type):
        is_long = pc.match_substring_regex(text, f"[0-9]{{{EXACT_DIGITS + 1}}}")
        return pc.if_else(is_long, join(_TEXT_START, text, _TEXT_END), _number_cells(text))
    text = replaced(pc.utf8_slice_codeunits(text, 0, CELL_CHARACTERS), _ESCAPES)
    # Excel reads _x000D_ as the character 0D, unless its underscore is itself written that way.
    text = pc.replace_substring_regex(text, "_(x[0-9A-Fa-f]{4}_)", r"_x005F_\1")
    return join(_TEXT_START, text, _TEXT_END)


def _number_cells(text: pa.Array) -> pa.Array:
    return join("<c><v>", text, "</v></c>")


def _empty_workbook(names: Sequence[str], sheets: int) -> zipfile.ZipFile:
    from openpyxl import Workbook
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    book.properties.creator = CREATOR
    for number in range(sheets):
        sheet = book.create_sheet(f"records {number + 1}" if number else "records")
        sheet.freeze_panes = "A2"
        for position, name in enumerate(names, 1):
            sheet.column_dimensions[get_column_letter(position)].width = _WIDTHS.get(name, 14)
    content = io.BytesIO()
    book.save(content)
    return zipfile.ZipFile(content)


def _assemble(file: BinaryIO, names: Sequence[str], sheets: Sequence[IO[bytes]]) -> None:
    """Copy an empty workbook, and put the header and the XML in `sheets` into its sheets on the way."""
    empty = _empty_workbook(names, len(sheets))
    header = _rows(strings([name]) for name in names)
    rows_of = {f"xl/worksheets/sheet{number}.xml": rows for number, rows in enumerate(sheets, 1)}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name in empty.namelist():
            if name not in rows_of:
                archive.writestr(name, empty.read(name))
                continue
            rows = rows_of[name]
            before, after = empty.read(name).split(_END_OF_ROWS)
            # Spreadsheets prefer a plain zip, so only a sheet that may pass its limit gets the large kind.
            with archive.open(name, "w", force_zip64=rows.tell() > zipfile.ZIP64_LIMIT // 2) as member:
                member.write(before + header.to_pybytes())
                rows.seek(0)
                shutil.copyfileobj(rows, member)
                member.write(_END_OF_ROWS + after)

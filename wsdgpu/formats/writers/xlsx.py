"""Records as a workbook, in which text is never taken for a formula.

openpyxl makes the workbook, and Arrow the XML of its rows, for which openpyxl would need a Python object for each cell.
"""

import io
import re
import shutil
import zipfile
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
CREATOR = "wsdgpu"
_FORBIDDEN = "".join(map(chr, [*range(9), 11, 12, *range(14, 32), 0xFFFE, 0xFFFF]))
NOT_IN_XML = re.compile(f"[{_FORBIDDEN}]")
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;", **dict.fromkeys(_FORBIDDEN, "\ufffd")}
_WIDTHS = {"doc": 30, "start": 8, "end": 8, "pos": 6, "sense": 24, "gloss": 60, "sentence": 90}
_END_OF_ROWS = b"</sheetData>"


def write_xlsx(file: BinaryIO, names: Sequence[str], tables: Iterable[pa.Table]) -> None:
    with ExitStack() as stack:
        sheets = [stack.enter_context(TemporaryFile())]
        for sheet, batch in _by_sheet(tables):
            if sheet == len(sheets):
                sheets.append(stack.enter_context(TemporaryFile()))
            sheets[sheet].write(_rows(batch.columns))
        _assemble(file, names, sheets)


def is_records_workbook(file: BinaryIO) -> bool:
    """Excel notes who saved a workbook, so one that a user has edited does not count."""
    try:
        properties = zipfile.ZipFile(file).read("docProps/core.xml")
    except (zipfile.BadZipFile, KeyError):
        return False
    return f">{CREATOR}<".encode() in properties and b"lastModifiedBy" not in properties


def _by_sheet(tables: Iterable[pa.Table]) -> Iterator[tuple[int, pa.RecordBatch]]:
    done = 0
    for batch in (batch for table in tables for batch in table.to_batches(1 << 14)):
        while len(part := batch[: SHEET_ROWS - done % SHEET_ROWS]):
            yield done // SHEET_ROWS, part
            batch, done = batch[len(part) :], done + len(part)


def _rows(columns: Iterable[pa.Array]) -> pa.Buffer:
    return all_rows(join("<row>", *(pc.coalesce(_cells(column), constant("<c/>")) for column in columns), "</row>"))


def _cells(column: pa.Array) -> pa.Array:
    text = column.cast(pa.large_string())
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_finite(column), join("<c><v>", text, "</v></c>"), constant("<c/>"))
    if pa.types.is_integer(column.type):
        return join("<c><v>", text, "</v></c>")
    text = replaced(pc.utf8_slice_codeunits(text, 0, CELL_CHARACTERS), _ESCAPES)
    return join('<c t="inlineStr"><is><t xml:space="preserve">', text, "</t></is></c>")


def _empty_workbook(names: Sequence[str], sheets: int) -> zipfile.ZipFile:
    from openpyxl import Workbook
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    book.properties.creator = CREATOR
    for number in range(sheets):
        sheet = book.create_sheet(f"records {number + 1}" if number else "records")
        sheet.freeze_panes = "A2"
        for at, name in enumerate(names, 1):
            sheet.column_dimensions[get_column_letter(at)].width = _WIDTHS.get(name, 14)
    book.save(content := io.BytesIO())
    return zipfile.ZipFile(content)


def _assemble(file: BinaryIO, names: Sequence[str], sheets: Sequence[IO[bytes]]) -> None:
    empty, header = _empty_workbook(names, len(sheets)), _rows(strings([name]) for name in names)
    rows_of = {f"xl/worksheets/sheet{number}.xml": rows for number, rows in enumerate(sheets, 1)}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name in empty.namelist():
            if (rows := rows_of.get(name)) is None:
                archive.writestr(name, empty.read(name))
                continue
            before, after = empty.read(name).split(_END_OF_ROWS)
            # Spreadsheets prefer a plain zip, so only a sheet that may pass its limit gets the large kind.
            with archive.open(name, "w", force_zip64=rows.tell() > zipfile.ZIP64_LIMIT // 2) as member:
                member.write(before + header.to_pybytes())
                rows.seek(0)
                shutil.copyfileobj(rows, member)
                member.write(_END_OF_ROWS + after)

"""Records as a workbook, in which text is never taken for a formula."""

import re
import zipfile
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

import pyarrow as pa

SHEET_ROWS = 1_048_575  # Excel's limit, less the header
CREATOR = "wsdgpu"
NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def text_cell(sheet: Any, text: str) -> Any:
    from openpyxl.cell import WriteOnlyCell

    cell = WriteOnlyCell(sheet, NOT_IN_XML.sub("\ufffd", text))
    cell.data_type = "s"
    return cell


def write_xlsx(file: BinaryIO, names: Sequence[str], tables: Iterable[pa.Table]) -> None:
    from openpyxl import Workbook

    def append(values: Iterable[object]) -> None:
        sheet.append([text_cell(sheet, value) if isinstance(value, str) else value for value in values])

    book = Workbook(write_only=True)
    book.properties.creator = CREATOR
    sheet = book.create_sheet("records")
    append(names)
    rows = (row for table in tables for row in zip(*map(_values, table.columns), strict=True))
    try:
        for number, row in enumerate(rows):
            if number and number % SHEET_ROWS == 0:
                sheet = book.create_sheet(f"records {number // SHEET_ROWS + 1}")
                append(names)
            append(row)
    finally:
        for opened in book.worksheets:
            opened.close()
    book.save(file)


def is_records_workbook(file: BinaryIO) -> bool:
    """Excel notes who saved a workbook, so one that a user has edited does not count."""
    try:
        properties = zipfile.ZipFile(file).read("docProps/core.xml")
    except (zipfile.BadZipFile, KeyError):
        return False
    return f">{CREATOR}<".encode() in properties and b"lastModifiedBy" not in properties


def _values(column: pa.ChunkedArray) -> list[Any]:
    if pa.types.is_floating(column.type):  # by way of text, so that 0.9 does not show as 0.899999976
        return column.cast(pa.string()).cast(pa.float64()).to_pylist()
    return (column if pa.types.is_integer(column.type) else column.cast(pa.string())).to_pylist()

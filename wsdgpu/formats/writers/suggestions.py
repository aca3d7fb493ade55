"""The table of examples to label next: its columns, and writing it for a person with a spreadsheet."""

import csv
import io
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa

from wsdgpu.core.arrays import strings
from wsdgpu.core.errors import WsdError
from wsdgpu.formats.examples import HEAD_TAG
from wsdgpu.formats.streams.sources import PathLike
from wsdgpu.formats.tables.files import read_rows
from wsdgpu.formats.tables.labeled_table import (
    DEFAULT_COLUMNS,
    FORMULA_OPENING,
    GUARDED,
    ITEM,
    RANK,
    Columns,
    examples_from_table,
)
from wsdgpu.formats.tables.rows import Wanted, each_row, rows_of_arrow
from wsdgpu.formats.writers.outputs import TABLE_TO_FILL_IN, Output
from wsdgpu.formats.writers.parquet import write_parquet
from wsdgpu.formats.writers.records import write_jsonl
from wsdgpu.formats.writers.xlsx import NOT_IN_XML

IN_CONTEXT = "in context"
SENSES_SO_FAR = "senses so far"
ENDINGS = (".xlsx", ".csv", ".tsv", ".jsonl", ".parquet")
FILL_IN_COLOR = "FFF8D6"
LONGEST_MENU = 255  # Excel's limit, in characters
Parts = tuple[str, str, str]  # a text before an occurrence, the occurrence, and the text after it


class Suggestion(NamedTuple):
    """One occurrence to label."""

    word: str
    pos: str
    item: str
    senses: Sequence[str]  # those that the word has so far
    rank: int
    sentence: Parts
    context: Parts


def suggestions_table(rows: Sequence[Suggestion], columns: Columns) -> pa.Table:
    """Make the table. What to read and fill in comes first, and what `train` reads comes last."""
    blank = [""] * len(rows)
    cells = {
        columns.word: [row.word for row in rows],
        columns.sense: blank,
        IN_CONTEXT: ["{}[[{}]]{}".format(*row.sentence) for row in rows],
        SENSES_SO_FAR: [" | ".join(row.senses) for row in rows],
        RANK: [str(row.rank) for row in rows],
        columns.pos: [row.pos for row in rows],
        ITEM: [row.item for row in rows],
        columns.text: ["{}<head>{}</head>{}".format(*row.context) for row in rows],
    }
    # A column that the user has named must be in every labeled table.
    named = [name for name in astuple(columns) if name not in astuple(DEFAULT_COLUMNS)]
    cells |= {name: blank for name in named if name not in cells}
    kept = {}
    for name, column in cells.items():
        if any(column) or name in (columns.sense, *named):
            kept[name] = strings("'" + cell if GUARDED.match(cell) else cell for cell in column)
    return pa.table(kept)


def suggested_examples(source: Path | pa.Table, columns: Columns, encoding: str | None) -> pa.Table:
    """The EXAMPLES that a file or a table has from `suggest`, filled in or not. Most have none."""
    names = [RANK, columns.text]
    texts = []
    with suppress(WsdError):  # It lacks those columns. Reading it as labeled data reports all else.
        if isinstance(source, pa.Table):
            rows = each_row([rows_of_arrow(source, Wanted(names), "table")])
        else:
            rows = read_rows(source, names, encoding=encoding)
        texts = [cells[columns.text] for _, cells in rows if cells[RANK] and HEAD_TAG.search(cells[columns.text])]
    return examples_from_table(pa.table({"text": strings(texts)}), labeled=False)


def check_columns(columns: Columns) -> None:
    """Raise WsdError if the user has given a column a name that the table needs for one of its own."""
    taken = {name.casefold() for name in astuple(columns)} & {IN_CONTEXT, SENSES_SO_FAR, RANK, ITEM}
    if taken:
        raise WsdError(f"suggestions have a column {min(taken)!r} of their own. Rename yours")


def output_to_fill_in(location: PathLike, inputs: Iterable[Any], overwrite: bool) -> Output:
    """Where to write a table to fill in. Raises WsdError for an unknown ending, or for a file that must stay."""
    if _ending(location) not in ENDINGS:
        raise WsdError(f"{location}: the ending picks the format. Use {', '.join(ENDINGS)}")
    return Output(location, TABLE_TO_FILL_IN, inputs=inputs, overwrite=overwrite)


def write_suggestions(output: Output, rows: Sequence[Suggestion], columns: Columns) -> None:
    """Write the table in the format of the output's ending."""
    table = suggestions_table(rows, columns)
    write_to_fill_in(output, table, lambda file: _write_workbook(file, table, rows))


def write_to_fill_in(output: Output, table: pa.Table, write_workbook: Callable[[BinaryIO], None]) -> None:
    """Write any table that a person fills in. Each kind lays out its own workbook."""
    with output.open() as file:
        match _ending(output.location):
            case ".xlsx":
                write_workbook(file)
            case ".csv":
                _write_separated(",", file, table)
            case ".tsv":
                _write_separated("\t", file, table)
            case ".jsonl":
                write_jsonl(file, table.schema, [table])
            case ".parquet":
                write_parquet(file, table.schema, [table])


def _ending(location: PathLike) -> str:
    return os.path.splitext(location)[1].lower()


def _records(table: pa.Table) -> list[Sequence[str]]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def _write_separated(separator: str, file: BinaryIO, table: pa.Table) -> None:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator)
    writer.writerow(table.column_names)
    for row in _records(table):
        writer.writerow("'" + cell if FORMULA_OPENING.match(cell) else cell for cell in map(str, row))
    file.write(text.getvalue().encode("utf-8-sig"))  # Excel needs the mark to see UTF-8.


def _write_workbook(file: BinaryIO, table: pa.Table, rows: Sequence[Suggestion]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.rich_text import CellRichText, TextBlock
    from openpyxl.cell.text import InlineFont
    from openpyxl.styles import Alignment, Font, PatternFill
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    sheet = book.create_sheet("suggestions")
    sheet.freeze_panes = "C2"
    header = []
    for position, name in enumerate(table.column_names, 1):
        sheet.column_dimensions[get_column_letter(position)].width = {IN_CONTEXT: 90, SENSES_SO_FAR: 30}.get(name, 16)
        header.append(text_cell(sheet, name))
        header[-1].font = Font(bold=True)
    sheet.append(header)

    at_top = Alignment(vertical="top")
    wrapped = Alignment(vertical="top", wrap_text=True)
    yellow = PatternFill("solid", fgColor=FILL_IN_COLOR)
    red = InlineFont(b=True, color="B3261E")
    for row, record in zip(rows, _records(table), strict=True):
        cells = [text_cell(sheet, value) for value in record]
        for cell in cells:
            cell.alignment = at_top
        _, sense, in_context, *_ = cells
        sense.value = None
        sense.number_format = "@"  # As text, a sense such as 01 or 1-2 stays as it is typed.
        sense.fill = yellow
        before, word, after = row.sentence
        in_context.value = CellRichText(before + "[[", TextBlock(red, word), "]]" + after)
        in_context.alignment = wrapped
        sheet.append(cells)
    _add_menus(sheet, rows)
    book.save(file)


def text_cell(sheet: Any, text: str) -> Any:
    """Return a workbook's cell that holds text, which is never taken for a formula."""
    from openpyxl.cell import WriteOnlyCell

    cell = WriteOnlyCell(sheet, NOT_IN_XML.sub("\ufffd", text))
    cell.data_type = "s"
    return cell


def _add_menus(sheet: Any, rows: Sequence[Suggestion]) -> None:
    """Each word's senses as a drop-down list, if Excel can take them as they are. A new sense may still be typed."""
    from openpyxl.worksheet.datavalidation import DataValidation

    firsts = [at for at, row in enumerate(rows) if row.rank == 1]
    for first, stop in zip(firsts, [*firsts[1:], len(rows)], strict=True):
        senses = rows[first].senses
        menu = ",".join(senses)
        is_plain = menu.isprintable() and '"' not in menu and menu.split(",") == list(senses)
        if is_plain and len(menu) <= LONGEST_MENU and not any(map(FORMULA_OPENING.match, senses)):
            cells = f"B{first + 2}:B{stop + 1}"
            sheet.data_validations.append(DataValidation("list", f'"{menu}"', showErrorMessage=False, sqref=cells))

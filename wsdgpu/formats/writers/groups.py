"""The table of a word's groups of uses, for a person to name."""

from collections.abc import Sequence
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import arrow_numbers, strings
from wsdgpu.formats.tables.groups import GROUP, SENTENCES, SHARE, TYPICAL_WORDS
from wsdgpu.formats.tables.labeled_table import Columns
from wsdgpu.formats.writers.outputs import Output
from wsdgpu.formats.writers.suggestions import FILL_IN_COLOR, Parts, text_cell, write_to_fill_in

WIDTHS = {GROUP: 7, SHARE: 7, TYPICAL_WORDS: 30} | dict.fromkeys(SENTENCES, 55)
USUAL_WIDTH = 16


class UseGroup(NamedTuple):
    """Some uses of a word that resemble each other."""

    word: str
    pos: str  # empty unless the word was named with one
    number: int  # within its word, from 1
    share: float  # of all the word's sampled uses
    typical_words: Sequence[str]
    sentences: Sequence[Parts]  # the most typical first


def groups_table(groups: Sequence[UseGroup], columns: Columns) -> pa.Table:
    """Make the table, with a row for each group and its sense left empty."""
    cells = {
        columns.word: strings(group.word for group in groups),
        columns.sense: strings([""] * len(groups)),
        GROUP: arrow_numbers(np.array([group.number for group in groups], np.int64)),
        SHARE: arrow_numbers(np.array([round(group.share, 3) for group in groups], np.float64)),
        TYPICAL_WORDS: strings(", ".join(group.typical_words) for group in groups),
    }
    for place, name in enumerate(SENTENCES):
        cells[name] = strings(_marked(group.sentences, place) for group in groups)
    if any(group.pos for group in groups):
        cells[columns.pos] = strings(group.pos for group in groups)
    return pa.table(cells)


def _marked(sentences: Sequence[Parts], place: int) -> str:
    return "{}<head>{}</head>{}".format(*sentences[place]) if place < len(sentences) else ""


def write_groups(output: Output, table: pa.Table) -> None:
    """Write the table in the format of the output's ending."""
    write_to_fill_in(output, table, lambda file: _write_workbook(file, table))


def _write_workbook(file: BinaryIO, table: pa.Table) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font, PatternFill
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    sheet = book.create_sheet("groups")
    sheet.freeze_panes = "C2"
    header = [text_cell(sheet, name) for name in table.column_names]
    for position, cell in enumerate(header, 1):
        sheet.column_dimensions[get_column_letter(position)].width = WIDTHS.get(cell.value, USUAL_WIDTH)
        cell.font = Font(bold=True)
    sheet.append(header)

    wrapped = Alignment(vertical="top", wrap_text=True)
    for row in table.to_pylist():
        cells = [text_cell(sheet, one) if isinstance(one, str) else WriteOnlyCell(sheet, one) for one in row.values()]
        for cell in cells:
            cell.alignment = wrapped
        _, sense, _, share, *_ = cells
        sense.value = None
        sense.number_format = "@"  # As text, a sense such as 01 or 1-2 stays as it is typed.
        sense.fill = PatternFill("solid", fgColor=FILL_IN_COLOR)
        share.number_format = "0%"
        sheet.append(cells)
    book.save(file)

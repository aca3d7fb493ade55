"""The table that `discover` writes, as labeled data: each sentence of a group is an example of the group's sense."""

import logging
from collections.abc import Collection, Iterable

import pyarrow as pa

from wsdgpu.core.errors import InputError
from wsdgpu.formats.examples import examples_table
from wsdgpu.formats.tables.header import plain_name
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS, GUARDED, Columns, row_examples, row_id
from wsdgpu.formats.tables.rows import Row, Wanted

log = logging.getLogger(__name__)

GROUP = "group"
SHARE = "share"
TYPICAL_WORDS = "typical words"
SENTENCES = tuple(f"sentence {number}" for number in range(1, 11))


def is_table_of_groups(names: Collection[str]) -> bool:
    """Whether a header is that of a table from `discover`."""
    return {GROUP, SENTENCES[0]} <= set(map(plain_name, names))


def wanted_of_groups(columns: Columns) -> Wanted:
    """Return what to read of a table of groups."""
    return Wanted((columns.word, columns.sense), (columns.pos, *SENTENCES))


def examples_from_groups(rows: Iterable[Row], columns: Columns, file: str) -> pa.Table:
    """Return the EXAMPLES of the groups that have a sense. Raises InputError if none has, or for a bad row."""
    examples = []
    unnamed = 0
    for row in rows:
        word, sense, pos = (row.cells.get(name, "").strip() for name in (columns.word, columns.sense, columns.pos))
        if not sense:
            unnamed += 1
            continue
        for number, name in enumerate(SENTENCES, 1):
            if row.cells.get(name, "").strip():
                cells = {"word": word, "sense": sense, "pos": pos, "text": row.cells[name]}
                cells = {name: cell[1:] if GUARDED.match(cell) else cell for name, cell in cells.items()}
                identifier = f"{row_id(row, columns)}.{number}"
                examples += row_examples(Row(row.place, cells), identifier, DEFAULT_COLUMNS, labeled=True)
    if not examples:
        raise InputError(file, None, f"no group has a sense yet. Fill in the column {columns.sense!r}, and save")
    if unnamed:
        log.warning("%s: left out %d of the groups, with no sense yet", file, unnamed)
    return examples_table(examples)

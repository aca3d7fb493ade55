"""Tables of senses: a word, a sense, and perhaps a part of speech and a definition."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

import pyarrow as pa

from wsdgpu.formats.streams.losses import Place
from wsdgpu.formats.tables.header import plain_name
from wsdgpu.formats.tables.labeled_table import Columns, part_of_speech
from wsdgpu.formats.tables.rows import Row, Wanted, each_row, rows_of_arrow

DEFINITION_COLUMNS = ("definition", "gloss")
# What `--dictionary` also reads: WordNet keys, and synonyms.
KEYS = "wn"
SYNONYMS = "synset"
_ITEM = re.compile(r"(.+)\.([nvar])")


class Definition(NamedTuple):
    """One row of a table of senses."""

    word: str
    pos: str | None
    sense: str
    text: str  # empty if the sense has only its name
    place: Place
    keys: tuple[str, ...] = ()  # WordNet's sense keys or synset names, beside the sense's own name


def is_table_of_senses(names: Collection[str], columns: Columns) -> bool:
    """Whether a header is that of a table of senses. With other columns and no definitions, it lacks its text."""
    present = {plain_name(name) for name in names} - {""}
    needed = {plain_name(columns.word), plain_name(columns.sense)}
    if plain_name(columns.text) in present or not needed <= present:
        return False
    others = present - needed - {plain_name(columns.pos), KEYS, SYNONYMS}
    return not others or not others.isdisjoint(DEFINITION_COLUMNS)


def wanted_of_senses(columns: Columns) -> Wanted:
    """Return what to read of a table of senses."""
    return Wanted((columns.word, columns.sense), (columns.pos, *DEFINITION_COLUMNS, KEYS, SYNONYMS))


def definitions_from_rows(rows: Iterable[Row], columns: Columns) -> list[Definition]:
    """Return the rows of a table of senses. Raises InputError for one with no word or no sense."""
    definitions = []
    for place, typed in rows:
        cells = {name: cell.strip() for name, cell in typed.items()}
        for name in (columns.word, columns.sense):
            if not cells.get(name):
                raise place.error(f"{name!r} is empty. Fill it in, or remove the row")
        word = cells[columns.word]
        pos = part_of_speech(cells.get(columns.pos, ""), place)
        item = _ITEM.fullmatch(word)
        if item and pos in (None, item[2]):
            word, pos = item.groups()
        texts = [cells[name] for name in (*DEFINITION_COLUMNS, SYNONYMS) if cells.get(name)]
        keys = tuple(re.findall(r"[^\s;,]+", cells.get(KEYS, "")))
        definitions.append(Definition(word, pos, cells[columns.sense], "; ".join(texts), place, keys))
    return definitions


def definitions_from_table(table: pa.Table, columns: Columns) -> list[Definition]:
    """Check a table of senses in memory as a file would be checked, and return its rows."""
    return definitions_from_rows(each_row([rows_of_arrow(table, wanted_of_senses(columns), "table")]), columns)

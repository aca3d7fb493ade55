"""Labeled tables: a text, the word in it, and the word's sense."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from itertools import islice, zip_longest
from pathlib import Path

import pyarrow as pa

from wsdgpu.core.errors import WsdError
from wsdgpu.formats.examples import (
    HEAD_TAG,
    Example,
    Span,
    check_context,
    examples_table,
    join_at_heads,
    split_at_heads,
)
from wsdgpu.formats.tables.rows import Row, arrow_rows, read_rows

_POS_NAMES = {
    "n": "n noun propn nn nns nnp nnps",
    "v": "v verb aux vb vbd vbg vbn vbp vbz",
    "a": "a s j adj adjective jj jjr jjs",
    "r": "r adv adverb rb rbr rbs",
}
_POS = {name: pos for pos, names in _POS_NAMES.items() for name in names.split()}
_ROWS_TO_LOOK_AT = 100

# The columns that `suggest` adds. A row with a rank may be left without a sense.
RANK, ITEM = "suggestion rank", "senseval item"
# In such a row, one apostrophe before the opening of a formula is not part of the text.
FORMULA_OPENING = re.compile(r"\s*[-+=@]")
GUARDED = re.compile("'+" + FORMULA_OPENING.pattern)


@dataclass(frozen=True)
class Columns:
    """The names of a labeled table's columns."""

    text: str = "text"
    sense: str = "sense"
    word: str = "word"
    pos: str = "pos"
    id: str = "id"
    start: str = "start"
    end: str = "end"


DEFAULT_COLUMNS = Columns()


def read_labeled_table(
    path: Path, columns: Columns = DEFAULT_COLUMNS, *, encoding: str | None = None, labeled: bool = True
) -> pa.Table:
    rows = read_rows(path, _required(columns, labeled), _known(columns), encoding=encoding)
    return examples_table(list(_examples(filled_in(rows, path, columns), path, columns, labeled)))


def examples_from_table(table: pa.Table, columns: Columns = DEFAULT_COLUMNS, *, labeled: bool) -> pa.Table:
    """Check a table in memory as a file would be checked, and give its EXAMPLES."""
    rows = arrow_rows(table.column_names, table.to_batches(), "table", _required(columns, labeled), _known(columns))
    rows = filled_in(rows, Path("table"), columns) if labeled else rows
    return examples_table(list(_examples(rows, Path("table"), columns, labeled)))


def names_targets(path: Path, columns: Columns, encoding: str | None) -> bool:
    """Whether the first rows of a table say which word they are about."""
    targets = [columns.word, columns.start, columns.end]
    try:
        rows = read_rows(path, [columns.text], targets, encoding=encoding, head_only=True)
        return any(
            columns.word in cells
            or all(_offset(cells.get(name, "")) is not None for name in (columns.start, columns.end))
            or _has_marked_word(cells[columns.text])
            for _, cells in islice(rows, _ROWS_TO_LOOK_AT)
        )
    except WsdError:
        return False  # the reader of corpora reports it


def row_ids(row: Row, path: Path, columns: Columns) -> list[str]:
    """An id for each target of a row: its id cell or else `train.csv:12`, with #2 and so on for further marks."""
    place, cells = row
    position = re.sub(", (?:line|row|sheet) ", ":", place.removeprefix(str(path)))
    first = cells.get(columns.id, "").strip() or path.name + position
    marks = len(HEAD_TAG.findall(cells.get(columns.text, ""))) // 2
    return [first, *(f"{first}#{number}" for number in range(2, marks + 1))]


def _has_marked_word(text: str) -> bool:
    """The <head> of a web page holds other tags, and does not count."""
    return re.search(r"<head(?:\s[^<>]*+)?>[^<>]{1,100}</head>", text, re.IGNORECASE) is not None


def _required(columns: Columns, labeled: bool) -> list[str]:
    """A column that the user has named must be there."""
    named = [name for name, usual in zip(astuple(columns), astuple(DEFAULT_COLUMNS), strict=True) if name != usual]
    return [name for name in dict.fromkeys([columns.text, columns.sense, *named]) if labeled or name != columns.sense]


def _known(columns: Columns) -> list[str]:
    return [*astuple(columns), RANK, ITEM]


def filled_in(rows: Iterable[Row], path: Path, columns: Columns) -> Iterator[Row]:
    """Leave out the suggestions that still have no sense, and say so."""
    kept = blank = 0
    for place, cells in rows:
        if cells.get(RANK, "").strip() and not cells.get(columns.sense, "").strip():
            blank += 1
        else:
            kept += 1
            yield place, cells
    if blank and not kept:
        raise WsdError(f"{path}: no suggestion has a sense yet. Fill in the column {columns.sense!r}, and save")
    if blank:
        logging.getLogger(__name__).warning("%s: left out %d of %d rows, with no sense yet", path, blank, blank + kept)


def _examples(rows: Iterable[Row], path: Path, columns: Columns, labeled: bool) -> Iterator[Example]:
    for place, cells in rows:
        if cells.get(RANK, "").strip():
            cells = {name: cell[1:] if GUARDED.match(cell) else cell for name, cell in cells.items()}
        item = cells.get(ITEM, "").strip() or None
        word, sense, pos = (cells.get(name, "").strip() for name in (columns.word, columns.sense, columns.pos))
        check_context(cells[columns.text], place)
        if not cells[columns.text].strip():
            raise WsdError(f"{place}: {columns.text!r} is empty")
        if labeled and not sense:
            raise WsdError(f"{place}: {columns.sense!r} is empty. Fill it in, or remove the row")
        tag = _part_of_speech(pos, place)
        text, spans = join_at_heads(split_at_heads(cells[columns.text], place), place)
        spans = spans or _span_from_offsets(cells, columns, place)
        if not spans and not word:
            raise WsdError(
                f"{place}: nothing says which word is meant. Give a {columns.word!r} column, "
                f"or {columns.start!r} and {columns.end!r}, or put <head> and </head> around the word"
            )
        for identifier, span in zip_longest(row_ids((place, cells), path, columns), spans):
            yield Example(item, word or None, tag, identifier, text, span, [sense] if sense else [], place)


def _part_of_speech(name: str, place: str) -> str | None:
    if name and name.lower().rstrip(".") not in _POS:
        raise WsdError(f"{place}: {name!r} is not a known part of speech. Use noun, verb, adjective or adverb")
    return _POS.get(name.lower().rstrip("."))


def _offset(cell: str) -> int | None:
    match = re.fullmatch(r"([0-9]{1,9})(?:[.,]00?)?", cell.strip())
    return int(match[1]) if match else None


def _span_from_offsets(cells: dict[str, str], columns: Columns, place: str) -> list[Span]:
    text, typed = cells[columns.text], [cells.get(name, "").strip() for name in (columns.start, columns.end)]
    if not any(typed):
        return []
    start, end = map(_offset, typed)
    offsets = f"{place}: {columns.start} {typed[0]!r} and {columns.end} {typed[1]!r}"
    advice = "Offsets count characters from 0, and the end is just past the word"
    if start is None or end is None or not start < end <= len(text):
        raise WsdError(f"{offsets} are not a span of the text's {len(text)} characters. {advice}")
    if text[start:end] != text[start:end].strip() or _inside_word(text, start) or _inside_word(text, end):
        raise WsdError(f"{offsets} give {text[start:end][:60]!r}, which is not a whole word. {advice}")
    return [(start, end)]


def _inside_word(text: str, offset: int) -> bool:
    """Scripts with no letter case may have no spaces either, so they are not judged. Nor is the "n't" of "don't"."""
    pair = text[max(offset - 1, 0) : offset + 1]
    is_cased = len(pair) == 2 and all(letter.lower() != letter.upper() for letter in pair)
    return is_cased and text[offset : offset + 3].lower() not in ("n't", "n’t")

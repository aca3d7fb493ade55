"""Labeled tables: a text, the word in it, and the word's sense."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import zip_longest

import pyarrow as pa

from wsdgpu.core.errors import InputError
from wsdgpu.core.schemas import wordnet_pos
from wsdgpu.formats.examples import (
    HEAD_TAG,
    Example,
    Span,
    check_context,
    examples_table,
    join_at_heads,
    split_at_heads,
)
from wsdgpu.formats.streams.losses import Place
from wsdgpu.formats.tables.corrections import FURTHER_COLUMNS, corrected, is_record, marked_sentence
from wsdgpu.formats.tables.rows import Row, Wanted, each_row, rows_of_arrow
from wsdgpu.formats.tables.targets import (
    is_whole_word,
    span_from_index,
    span_from_offsets,
    span_from_pair,
    whole_number,
)

log = logging.getLogger(__name__)

_POS_NAMES = {
    "n": "n noun propn nn nns nnp nnps",
    "v": "v verb aux vb vbd vbg vbn vbp vbz",
    "a": "a s j adj adjective jj jjr jjs",
    "r": "r adv adverb rb rbr rbs",
}
_POS = {name: pos for pos, names in _POS_NAMES.items() for name in names.split()}
# The <head> of a web page holds other tags, and does not count.
_MARKED_WORD = re.compile(r"<head(?:\s[^<>]*+)?>[^<>]{1,100}</head>", re.IGNORECASE)

# The columns that `suggest` adds. A row with a rank may be left without a sense.
RANK = "suggestion rank"
ITEM = "senseval item"
# In such a row, one apostrophe before the opening of a formula is not part of the text.
FORMULA_OPENING = re.compile(r"\s*[-+=@]")
GUARDED = re.compile("'+" + FORMULA_OPENING.pattern)


@dataclass(frozen=True)
class Columns:
    """The names of a labeled table's columns. A table must have each that is not given its usual name."""

    text: str = "text"
    sense: str = "sense"
    word: str = "word"
    pos: str = "pos"
    id: str = "id"
    start: str = "start"
    end: str = "end"
    # These two count only when named, since many tables have an unrelated "index" or "span".
    span: str = ""  # both offsets in one cell
    index: str = ""  # the position of the target among the text's tokens, from 0

    def named(self, *fields: str) -> list[str]:
        """Return the names that the user chose, among those of some fields or else of all."""
        usual = asdict(DEFAULT_COLUMNS)
        return [name for field, name in asdict(self).items() if name != usual[field] and field in (fields or usual)]


DEFAULT_COLUMNS = Columns()
TARGET_FIELDS = ("word", "start", "end", "span", "index")


def wanted_columns(columns: Columns, *, labeled: bool) -> Wanted:
    """Return what to read of a labeled table. Unless `labeled`, it need not have senses."""
    required = [columns.text, columns.sense, *columns.named()]
    if not labeled:
        required = [name for name in required if name != columns.sense]
    optional = [name for name in (*asdict(columns).values(), RANK, ITEM) if name]
    if labeled:
        optional += FURTHER_COLUMNS
    nested = [columns.id, columns.span, *([columns.text] if columns.index else [])]
    return Wanted(list(dict.fromkeys(required)), optional, columns.text, nested)


def examples_from_rows(rows: Iterable[Row], columns: Columns, *, labeled: bool) -> pa.Table:
    """Return the EXAMPLES of some rows. Raises InputError for a bad row, or with `labeled` one that has no sense."""
    examples = []
    for row in corrected(rows, columns.sense) if labeled else rows:
        if labeled and is_record(row):
            examples += _record_examples(row, columns)
        else:
            examples += row_examples(row, row_id(row, columns), columns, labeled=labeled)
    return examples_table(examples)


def _record_examples(row: Row, columns: Columns) -> list[Example]:
    sense = row.cells.get(columns.sense, "").strip()
    # A record's own part of speech is the tagger's guess, and a wrong one would make a second word.
    cells = {"word": row.cells["lemma"], "sense": sense, "pos": wordnet_pos(sense), "text": marked_sentence(row)}
    return row_examples(Row(row.place, cells), row_id(row, columns), DEFAULT_COLUMNS, labeled=True)


def examples_from_table(table: pa.Table, columns: Columns = DEFAULT_COLUMNS, *, labeled: bool) -> pa.Table:
    """Check a table in memory as a file would be checked, and return its EXAMPLES."""
    rows = each_row([rows_of_arrow(table, wanted_columns(columns, labeled=labeled), "table")])
    return examples_from_rows(filled_in(rows, columns) if labeled else rows, columns, labeled=labeled)


def row_id(row: Row, columns: Columns) -> str:
    """Return a row's id cell, or else a name such as `train.csv:12`."""
    file, line, _, sheet = row.place
    place = [os.path.basename(file), *([sheet] if sheet else []), str(line)]
    return row.cells.get(columns.id, "").strip() or ":".join(place)


def target_ids(first_id: str, text: str) -> list[str]:
    """Return an id for each target of a row: its own, and then the same with #2 and so on for further marks."""
    marks = len(HEAD_TAG.findall(text)) // 2
    return [first_id, *(f"{first_id}#{number}" for number in range(2, marks + 1))]


def filled_in(rows: Iterable[Row], columns: Columns) -> Iterator[Row]:
    """Leave out the suggestions that still have no sense, and say so. Raises InputError if that leaves nothing."""
    kept = 0
    blank = 0
    for row in rows:
        if row.cells.get(RANK, "").strip() and not row.cells.get(columns.sense, "").strip():
            blank += 1
        else:
            kept += 1
            yield row
    if blank and not kept:
        cause = f"no suggestion has a sense yet. Fill in the column {columns.sense!r}, and save"
        raise InputError(row.place.file, None, cause)
    if blank:
        log.warning("%s: left out %d of %d rows, with no sense yet", row.place.file, blank, blank + kept)


def row_examples(row: Row, first_id: str, columns: Columns, *, labeled: bool) -> list[Example]:
    """Return an example for each target of a row. Raises InputError for a bad row."""
    place, cells = row
    if cells.get(RANK, "").strip():
        cells = {name: cell[1:] if GUARDED.match(cell) else cell for name, cell in cells.items()}
    word = cells.get(columns.word, "").strip()
    sense = cells.get(columns.sense, "").strip()
    check_context(cells[columns.text], place)
    if not cells[columns.text].strip():
        raise place.error(f"{columns.text!r} is empty")
    if labeled and not sense:
        raise place.error(f"{columns.sense!r} is empty. Fill it in, or remove the row")
    pos = part_of_speech(cells.get(columns.pos, "").strip(), place)
    text, spans = _text_and_spans(cells, columns, place)
    if not spans and not word:
        raise place.error(
            f"nothing says which word is meant. Give a {columns.word!r} column, or {columns.start!r} and "
            f"{columns.end!r}, or put <head> and </head> around the word, or use --span-column or --index-column"
        )
    item = cells.get(ITEM, "").strip() or None
    senses = [sense] if sense else []
    targets = zip_longest(target_ids(first_id, cells[columns.text]), spans)
    return [Example(item, word or None, pos, identifier, text, span, senses, place) for identifier, span in targets]


def names_targets(first_rows: Sequence[Row], columns: Columns) -> bool:
    """Whether a table says which word each row is about, to judge by its first rows. If not, it is a corpus."""
    if columns.named(*TARGET_FIELDS):
        return True
    if any(columns.word in cells or _MARKED_WORD.search(cells[columns.text]) for _, cells in first_rows):
        return True
    return _has_offsets(first_rows, columns)


def _has_offsets(rows: Sequence[Row], columns: Columns) -> bool:
    """The `start` and `end` of a transcript are times. They are offsets only if they mostly enclose a word."""
    numbered = 0
    inside = 0
    words = 0
    for _, cells in rows:
        start = whole_number(cells.get(columns.start, ""))
        end = whole_number(cells.get(columns.end, ""))
        if start is None or end is None:
            continue
        numbered += 1
        if start < end <= len(cells[columns.text]):
            inside += 1
            words += is_whole_word(cells[columns.text], start, end)
    if 2 * words > numbered or (numbered and columns.sense in rows[0].cells):
        return True
    if 2 * inside > numbered:
        log.warning(
            "%s: %r and %r mostly cut words, so they are not taken for offsets, and every word is labeled. "
            "Offsets count characters from 0, and the end is just past the word",
            *(rows[0].place.file, columns.start, columns.end),
        )
    return False


def part_of_speech(name: str, place: Place) -> str | None:
    """Return n, v, a or r for a cell, or None if it is empty. Raises InputError for an unknown name."""
    pos = _POS.get(name.lower().rstrip("."))
    if name and not pos:
        raise place.error(f"{name!r} is not a known part of speech. Use noun, verb, adjective or adverb")
    return pos


def _text_and_spans(cells: dict[str, str], columns: Columns, place: Place) -> tuple[str, list[Span]]:
    """Marks in the text win over the columns, and columns that the user has named over the usual ones."""
    text, spans = join_at_heads(split_at_heads(cells[columns.text], place), place)
    if spans:
        return text, spans
    if cells.get(columns.span, "").strip():
        return text, [span_from_pair(text, cells[columns.span], columns.span, place)]
    if cells.get(columns.index, "").strip():
        text, span = span_from_index(text, cells[columns.index], columns.index, place)
        return text, [span]
    start = cells.get(columns.start, "").strip()
    end = cells.get(columns.end, "").strip()
    if not start and not end:
        return text, []
    described = f"{columns.start} {start!r} and {columns.end} {end!r}"
    return text, [span_from_offsets(text, start, end, described, place)]

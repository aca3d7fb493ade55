"""Records that `label --sentence` wrote, and the column `correct sense`, as labeled data."""

import re
from collections.abc import Iterable

from wsdgpu.core.errors import InputError
from wsdgpu.core.schemas import SENTENCE, START_IN_SENTENCE
from wsdgpu.formats.examples import HEAD_TAG
from wsdgpu.formats.tables.rows import Row
from wsdgpu.formats.tables.targets import is_whole_word, whole_number

CORRECT_SENSE = "correct sense"
# A table with all these columns holds records.
_RECORD_COLUMNS = ("doc", "start", "end", "text", "lemma", "probability")
FURTHER_COLUMNS = (CORRECT_SENSE, *_RECORD_COLUMNS, SENTENCE.name, START_IN_SENTENCE.name)


def corrected(rows: Iterable[Row], sense_column: str) -> list[Row]:
    """If a table has the column `correct sense`, return only the rows that have it filled in, with it as their sense.

    Raises InputError if there is no such row.
    """
    rows = list(rows)
    if sense_column == CORRECT_SENSE or not any(CORRECT_SENSE in row.cells for row in rows):
        return rows
    kept = [row for row in rows if row.cells.get(CORRECT_SENSE, "").strip()]
    if not kept:
        cause = f"the column {CORRECT_SENSE!r} is empty. Fill it in for the rows to learn from, and save"
        raise InputError(rows[0].place.file, None, cause)
    return [Row(row.place, {**row.cells, sense_column: row.cells[CORRECT_SENSE]}) for row in kept]


def is_record(row: Row) -> bool:
    """Whether `label` wrote a row."""
    return all(name in row.cells for name in _RECORD_COLUMNS)


def marked_sentence(row: Row) -> str:
    """Return a record's sentence with <head> and </head> around its own occurrence.

    Raises InputError if it has no sentence, or if that does not show which occurrence is meant.
    """
    place, cells = row
    sentence = cells.get(SENTENCE.name, "")
    if not sentence.strip():
        raise place.error("a record is labeled data only with its sentence. Label the text again with --sentence")
    # Tags of the text's own give way to spaces, so that nothing moves.
    sentence = HEAD_TAG.sub(lambda tag: " " * len(tag[0]), sentence)
    # A word that was wrapped is on one line in its sentence.
    pattern = r"\s*".join(map(re.escape, cells["text"].split()))
    spans = [match.span() for match in re.finditer(pattern, sentence) if match[0]]
    given_start = whole_number(cells.get(START_IN_SENTENCE.name, ""))
    if given_start is None:
        spans = [span for span in spans if is_whole_word(sentence, *span)]
    if not spans:
        raise place.error(f"{cells['text'][:60]!r} is not in the record's sentence")
    if given_start is None and len(spans) > 1:
        cause = f"the sentence has {cells['text'][:60]!r} {len(spans)} times, and {START_IN_SENTENCE.name!r} is missing"
        raise place.error(f"{cause}. Label the text again with --sentence")
    # A spreadsheet, or the apostrophe that guards it from formulas, may have shifted the text a little.
    start, end = min(spans, key=lambda span: abs(span[0] - (given_start or 0)))
    return f"{sentence[:start]}<head>{sentence[start:end]}</head>{sentence[end:]}"

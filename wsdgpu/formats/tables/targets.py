"""How a row of a table points at its target word: by offsets, by one span, or by a token's index."""

import json
import re
import unicodedata

from wsdgpu.formats.examples import Span
from wsdgpu.formats.streams.losses import Place

_NUMBER = re.compile(r"\d{1,9}(?:[.,]00?|(?:[.,]\d{1,15})?[eE]\+?0?\d)?")  # as spreadsheets write 16: 16.0, 1.6E+01
_TWO_NUMBERS = re.compile(r"[\[(\s]*([0-9]{1,9})(?:\.0)?(?:\s*[-–,;:]\s*|\s+)([0-9]{1,9})(?:\.0)?[\])\s]*")
_WITHOUT_PUNCTUATION = re.compile(r"\w(?:.*\w)?")


def whole_number(cell: str) -> int | None:
    """Return the number from 0 up that a cell holds, or None."""
    if not _NUMBER.fullmatch(cell.strip()):
        return None
    number = float(cell.replace(",", "."))
    return int(number) if number.is_integer() else None


def is_whole_word(text: str, start: int, end: int) -> bool:
    """Whether `text[start:end]` neither cuts a word nor has space at its edges."""
    span = text[start:end]
    return span == span.strip() and not _is_inside_word(text, start) and not _is_inside_word(text, end)


def span_from_offsets(text: str, start_cell: str, end_cell: str, described: str, place: Place) -> Span:
    """Return the span that two cells give. Raises InputError, with the cells as `described`, unless it is a word."""
    start = whole_number(start_cell)
    end = whole_number(end_cell)
    advice = "Offsets count characters from 0, and the end is just past the word"
    if start is None or end is None or not start < end <= len(text):
        raise place.error(f"{described} are not a span of the text's {len(text)} characters. {advice}")
    if not is_whole_word(text, start, end):
        raise place.error(f"{described} give {text[start:end][:60]!r}, which is not a whole word. {advice}")
    return start, end


def span_from_pair(text: str, cell: str, column: str, place: Place) -> Span:
    """Like `span_from_offsets`, for one cell such as "[4, 8]", "4-8" or "4 8"."""
    pair = _TWO_NUMBERS.fullmatch(cell)
    if not pair:
        raise place.error(f"{column} {cell[:60]!r} is not two numbers, such as [4, 8]")
    return span_from_offsets(text, pair[1], pair[2], f"the numbers of {column} {cell!r}", place)


def span_from_index(text: str, cell: str, column: str, place: Place) -> tuple[str, Span]:
    """Return the text, and the span of the token whose index from 0 a cell gives, without punctuation at its edges.

    The tokens are parted by white space, or the text is a JSON list of them. Raises InputError for a bad index.
    """
    tokens = _listed_tokens(text)
    if tokens is None:
        spans = [token.span() for token in re.finditer(r"\S+", text)]
    else:
        text = " ".join(tokens)
        spans = []
        for token in tokens:
            start = spans[-1][1] + 1 if spans else 0
            spans.append((start, start + len(token)))
    index = whole_number(cell)
    if index is None or index >= len(spans):
        raise place.error(f"{column} {cell[:60]!r} is not one of the text's {len(spans)} tokens, counted from 0")
    word = _WITHOUT_PUNCTUATION.search(text, *spans[index])
    if not word:
        raise place.error(f"{column} {index} gives {text[slice(*spans[index])]!r}, which is no word. Count from 0")
    start, end = word.span()
    while end < spans[index][1] and unicodedata.category(text[end]).startswith("M"):  # an accent or a vowel sign
        end += 1
    return text, (start, end)


def _listed_tokens(text: str) -> list[str] | None:
    try:
        tokens = json.loads(text) if text.startswith('["') else None
    except (ValueError, RecursionError):
        return None
    return tokens if tokens and all(isinstance(token, str) for token in tokens) else None


def _is_inside_word(text: str, offset: int) -> bool:
    """Scripts with no letter case may have no spaces either, so they are not judged. Nor is the "n't" of "don't"."""
    pair = text[max(offset - 1, 0) : offset + 1]
    is_cased = len(pair) == 2 and all(letter.lower() != letter.upper() for letter in pair)
    return is_cased and text[offset : offset + 3].lower() not in ("n't", "n’t")

"""What the readers of labeled data share: rows of the EXAMPLES table, and <head> marks."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from wsdgpu.core.schemas import EXAMPLES
from wsdgpu.formats.streams.losses import Place

MAX_CONTEXT_CHARACTERS = 1_000_000
MAX_HEADS = 100  # Each mark in a table copies its text.
HEAD_TAG = re.compile(r"<(/?)head(?:\s[^<>]*)?>", re.IGNORECASE)
POS_OF_UNIVERSAL_TAG = {"NOUN": "n", "PROPN": "n", "VERB": "v", "AUX": "v", "ADJ": "a", "ADV": "r"}
SURROGATE = re.compile("[\ud800-\udfff]")

Span = tuple[int, int]


class Example(NamedTuple):
    """A row of EXAMPLES."""

    item: str | None
    lemma: str | None
    pos: str | None
    id: str
    text: str
    span: Span | None  # in characters
    senses: list[str]
    place: Place
    language: str | None = None


def examples_table(examples: Sequence[Example]) -> pa.Table:
    """Return examples as a table of EXAMPLES. Raises InputError for a string that is not Unicode text."""
    columns = {name: [getattr(row, name) for row in examples] for name in Example._fields}
    columns["place"] = [str(row.place) for row in examples]
    columns["tokens"] = [None] * len(examples)
    try:
        columns["start"] = [_byte_offset(row.text, row.span[0]) if row.span else None for row in examples]
        columns["end"] = [_byte_offset(row.text, row.span[1]) if row.span else None for row in examples]
        return pa.table(columns, schema=EXAMPLES)
    except UnicodeEncodeError:
        broken = next(row for row in examples if SURROGATE.search("".join(map(str, [*row, *row.senses]))))
        raise broken.place.error("holds half of a surrogate pair, which is not Unicode text") from None


def _byte_offset(text: str, offset: int) -> int:
    return offset if text.isascii() else len(text[:offset].encode())


def check_context(text: str, place: Place) -> None:
    """Raise an InputError if a text is too long to be the context of an example."""
    if len(text) > MAX_CONTEXT_CHARACTERS:
        raise place.error(f"the text is longer than the limit of {MAX_CONTEXT_CHARACTERS:,} characters")


def split_at_heads(text: str, place: Place) -> list[str]:
    """Return the pieces of text between <head> and </head> tags. Every second one is a marked word.

    Raises InputError if the tags do not pair up, or are too many.
    """
    pieces_and_slashes = HEAD_TAG.split(text)
    count = len(pieces_and_slashes) // 4
    if pieces_and_slashes[1::2] != ["", "/"] * count:
        raise place.error("<head> and </head> do not pair up")
    if count > MAX_HEADS:
        raise place.error(f"more than the limit of {MAX_HEADS} <head> marks in one text")
    return pieces_and_slashes[::2]


def join_at_heads(pieces: Sequence[str], place: Place) -> tuple[str, list[Span]]:
    """Return plain text and the spans of its marked words. A tag that alone parted two words becomes a space."""
    text = ""
    spans = []
    for index, piece in enumerate(pieces):
        if text[-1:].isalnum() and piece[:1].isalnum():
            text += " "
        text += piece
        is_marked = index % 2 == 1
        if is_marked:
            if not piece.strip():
                raise place.error("<head> marks no word")
            start = len(text) - len(piece.lstrip())
            spans.append((start, start + len(piece.strip())))
    return text, spans

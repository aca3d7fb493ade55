"""What the readers of labeled data share: rows of the EXAMPLES table, and <head> marks."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from wsdgpu.core.errors import WsdError
from wsdgpu.core.schemas import EXAMPLES

MAX_CONTEXT_CHARACTERS = 1_000_000
MAX_HEADS = 100  # each mark in a table copies its text
HEAD_TAG = re.compile(r"<(/?)head(?:\s[^<>]*)?>", re.IGNORECASE)

Span = tuple[int, int]


class Example(NamedTuple):
    item: str | None
    lemma: str | None
    pos: str | None
    id: str
    text: str
    span: Span | None  # in characters
    senses: list[str]
    place: str
    language: str | None = None


def examples_table(examples: Sequence[Example]) -> pa.Table:
    columns = {name: [getattr(row, name) for row in examples] for name in Example._fields}
    try:
        for side, name in enumerate(("start", "end")):
            columns[name] = [len(row.text[: row.span[side]].encode()) if row.span else None for row in examples]
        return pa.table({**columns, "tokens": [None] * len(examples)}, schema=EXAMPLES)
    except UnicodeEncodeError:
        broken = next(row for row in examples if re.search("[\ud800-\udfff]", "".join(map(str, [*row, *row.senses]))))
        raise WsdError(f"{broken.place!a}: holds half of a surrogate pair, which is not Unicode text") from None


def check_context(text: str, place: str) -> None:
    if len(text) > MAX_CONTEXT_CHARACTERS:
        raise WsdError(f"{place}: the text is longer than the limit of {MAX_CONTEXT_CHARACTERS:,} characters")


def split_at_heads(text: str, place: str) -> list[str]:
    """The pieces of text between <head> and </head> tags. Every second one is a marked word."""
    parts = HEAD_TAG.split(text)
    count = len(parts) // 4
    if parts[1::2] != ["", "/"] * count:
        raise WsdError(f"{place}: <head> and </head> do not pair up")
    if count > MAX_HEADS:
        raise WsdError(f"{place}: more than the limit of {MAX_HEADS} <head> marks in one text")
    return parts[::2]


def join_at_heads(pieces: Sequence[str], place: str) -> tuple[str, list[Span]]:
    """Plain text and the spans of its marked words. A tag that alone parted two words becomes a space."""
    text = ""
    spans = []
    for index, piece in enumerate(pieces):
        if text[-1:].isalnum() and piece[:1].isalnum():
            text += " "
        text += piece
        if index % 2:
            if not piece.strip():
                raise WsdError(f"{place}: <head> marks no word")
            start = len(text) - len(piece.lstrip())
            spans.append((start, start + len(piece.strip())))
    return text, spans

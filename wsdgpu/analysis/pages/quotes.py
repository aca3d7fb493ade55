"""An occurrence with the text on both sides of it, as a line of a concordance shows it."""

import re
from typing import NamedTuple

REACH = 80  # characters on each side
LONGEST_WORD = 100
SPACES = re.compile(r"[\s\x00-\x1f\x7f]+")


class Quote(NamedTuple):
    """One line of text, cut at an occurrence."""

    before: str
    word: str
    after: str


def quote(text: str, start: int, end: int, reach: int = REACH) -> Quote:
    """Quote `text[start:end]` with about `reach` characters on each side. An ellipsis shows where more was cut off."""
    before = SPACES.sub(" ", text[max(start - reach, 0) : start])
    if start > reach:
        before = "…" + (before[before.index(" ") :] if " " in before[:20] else before)
    after = SPACES.sub(" ", text[end : end + reach])
    if end + reach < len(text):
        after = (after[: after.rindex(" ") + 1] if " " in after[-20:] else after) + "…"
    return Quote(before.lstrip(), SPACES.sub(" ", text[start : min(end, start + LONGEST_WORD)]), after.rstrip())

"""Showing users' text on a terminal."""

import io
import sys
from collections.abc import Iterable

JOINERS = "\u200c\u200d"  # Some scripts are spelled with them.


def printable(text: str) -> str:
    """Control and direction characters become escapes such as \\x1b."""
    return "".join(one if one.isprintable() or one in JOINERS else ascii(one)[1:-1] for one in text)


def print_lines(lines: Iterable[str]) -> None:
    """Print lines, with escapes for the characters that the terminal's encoding lacks."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for line in lines:
        print(line)


def some_of(words: list[str], most: int = 5) -> str:
    """Name the first few of some words for a message, and count the rest."""
    named = ", ".join(words[:most])
    rest = len(words) - most
    return f"{named} and {rest:,} more" if rest > 0 else named

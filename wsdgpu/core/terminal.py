"""Showing users' text on a terminal."""

JOINERS = "\u200c\u200d"  # Some scripts are spelled with them.


def printable(text: str) -> str:
    """Control and direction characters become escapes such as \\x1b."""
    return "".join(one if one.isprintable() or one in JOINERS else ascii(one)[1:-1] for one in text)


def some_of(words: list[str], most: int = 5) -> str:
    """Name the first few of some words for a message, and count the rest."""
    named = ", ".join(words[:most])
    rest = len(words) - most
    return f"{named} and {rest:,} more" if rest > 0 else named

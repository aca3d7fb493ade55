"""What the readers of HTML and XML share: laying words out as paragraphs, and the limit on nesting."""

import re

MAX_DEPTH = 10_000
PARAGRAPH = "\n\n"  # A blank line ends a sentence, as a heading or a cell has no full stop.
_GAPS = ("", " ", "\n", PARAGRAPH)  # from the weakest to the strongest
_WHITE_SPACE = re.compile(r"[ \t\r\n\f]+")
TOO_DEEP = f"elements are nested deeper than the limit of {MAX_DEPTH:,}"


class Paragraphs:
    """Collects a document's words. Where several gaps meet, only the strongest is kept."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._gap = ""

    def add_gap(self, gap: str) -> None:
        """Part the next words from the last by a space, a line end or PARAGRAPH."""
        self._gap = max(self._gap, gap, key=_GAPS.index)

    def add_line_end(self) -> None:
        """End a line. A second line end makes a blank line."""
        self.add_gap(PARAGRAPH if self._gap == "\n" else "\n")

    def add_text(self, text: str, *, keep_spacing: bool = False) -> None:
        """Add some characters. White space counts as one space, and soft hyphens are left out."""
        text = text.replace("\xad", "")
        if not keep_spacing:
            text = _WHITE_SPACE.sub(" ", text)
        words = text if keep_spacing else text.strip(" ")
        if text.startswith(" ") and not keep_spacing:
            self.add_gap(" ")
        if words:
            self._parts += [self._gap if self._parts else "", words]
            self._gap = " " if text.endswith(" ") and not keep_spacing else ""

    def text(self) -> str:
        """Return all that was added."""
        return "".join(self._parts)

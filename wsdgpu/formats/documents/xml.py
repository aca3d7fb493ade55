"""XML of any other kind. A file is one document, whose text is the content of its elements."""

import re
from collections.abc import Mapping
from xml.parsers import expat

from wsdgpu.core.errors import InputError
from wsdgpu.formats.annotated.entities import resolve_entities
from wsdgpu.formats.documents import html
from wsdgpu.formats.documents.markup import MAX_DEPTH, PARAGRAPH, TOO_DEEP, Paragraphs
from wsdgpu.formats.format import Format, one_document
from wsdgpu.formats.streams.losses import Loss
from wsdgpu.formats.streams.stream import Stream

MAX_XML_BYTES = 256 << 20
# Elements of TEI, JATS and DocBook that may stand inside a word, beside those that HTML has.
INLINE = {"b", "i", "u", "em", "strong", "span", "sub", "hi", "emph", "emphasis", "italic", "bold", "sc"}
TOKENS = {"w", "pc", "c", "tok", "token", "word", "wf"}
ENTITIES_MULTIPLY = 43  # expat's XML_ERROR_AMPLIFICATION_LIMIT_BREACH
CODE_TYPE = re.compile(r"/(?:css|\w*script)")
ESCAPED_HTML = re.compile(r"</(?:p|a|b|i|em|strong|div|span|li|h[1-6])>|<(?:p|br|img)(?:\s[^<>]*)?/?>", re.IGNORECASE)


class BrokenXmlError(InputError):
    """XML is not well-formed."""


def new_parser() -> expat.XMLParserType:
    """Return a parser for the UTF-8 blocks of `Stream.text`. It never loads a DTD or an outside entity."""
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    return parser


def parse(parser: expat.XMLParserType, stream: Stream, max_bytes: int | None = None) -> None:
    """Feed a parser a whole file. Raises InputError if that is too large or not well-formed."""
    stream.use_declared_encoding()
    stream.limit_size(max_bytes)
    skipped_lines = 0
    try:
        for number, block in enumerate(stream.text()):
            if number == 0 and block.lstrip().startswith(b"<?xml"):  # Nothing may come before the declaration.
                skipped_lines = block[: block.index(b"<")].count(b"\n")
                block = block.lstrip()
            parser.Parse(block, False)
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        if error.code == ENTITIES_MULTIPLY:
            raise stream.error("its entities expand to over 100 times the size of the file", error.lineno) from None
        raise BrokenXmlError(
            stream.name, error.lineno + skipped_lines, f"broken XML ({expat.ErrorString(error.code)})"
        ) from None


class _Document:
    """Takes the parser's events. An element amid text parts words by a space, and any other begins a paragraph."""

    def __init__(self, stream: Stream) -> None:
        self.paragraphs = Paragraphs()
        self._stream = stream
        self._characters: list[str] = []  # since the last tag
        self._has_own_text = [False]  # for each open element, so far
        self._gap_after_element = ""  # if the last tag closed an element: its gap, unless text follows
        self._hidden_depth = 0  # of the open script or style sheet, or 0
        self.parser = new_parser()
        self.parser.UseForeignDTD(True)  # so that entities such as &nbsp; are passed on, and not refused
        self.parser.StartElementHandler = self._open
        self.parser.EndElementHandler = self._close
        self.parser.CharacterDataHandler = self._characters.append
        self.parser.SkippedEntityHandler = lambda name, _: self._characters.append(resolve_entities(f"&{name};"))

    def end_text(self) -> None:
        """Add the characters since the last tag."""
        text = "" if self._hidden_depth else "".join(self._characters)
        self._characters.clear()
        if text.strip():
            self._has_own_text[-1] = True
        if self._gap_after_element:
            self.paragraphs.add_gap(" " if self._has_own_text[-1] else self._gap_after_element)
            self._gap_after_element = ""
        if ESCAPED_HTML.search(text):  # as in a news feed
            self.paragraphs.add_text(html.html_text(text, self._stream), keep_spacing=True)
        else:
            self.paragraphs.add_text(text)

    def _open(self, element: str, attributes: Mapping[str, str]) -> None:
        self.end_text()
        if len(self._has_own_text) > MAX_DEPTH:
            raise self._stream.error(TOO_DEEP, self.parser.CurrentLineNumber)
        gap = _gap_around(element)
        self.paragraphs.add_gap(" " if gap and self._has_own_text[-1] else gap)
        self._has_own_text.append(False)
        # With no such type, a <script> may be that of a play, and a <style> that of a beer.
        is_code = element in ("script", "style") and CODE_TYPE.search(attributes.get("type", ""))
        if is_code and not self._hidden_depth:
            self._hidden_depth = len(self._has_own_text)

    def _close(self, element: str) -> None:
        self.end_text()
        if self._hidden_depth == len(self._has_own_text):
            self._hidden_depth = 0
        self._has_own_text.pop()
        self._gap_after_element = _gap_around(element)


def _gap_around(element: str) -> str:
    name = element.rpartition(":")[2].lower()
    if name in INLINE:
        return ""
    return " " if name in TOKENS else PARAGRAPH


def _extract(stream: Stream) -> str:
    document = _Document(stream)
    try:
        parse(document.parser, stream, MAX_XML_BYTES)
    except BrokenXmlError as error:
        document.end_text()
        cause = f"{error.cause}. Mend it, or give --format html, which forgives mistakes"
        if not document.paragraphs.text():
            raise stream.error(cause, error.line) from None
        stream.on_loss(Loss(stream.name, error.line, "file", cause))
    return document.paragraphs.text()


FORMAT = Format(
    "xml",
    endings=(".xml", ".nxml", ".tei", ".rss", ".atom"),
    recognizes=lambda stream: stream.sample.lstrip().startswith("<?xml"),
    read_corpus=one_document(_extract),
)

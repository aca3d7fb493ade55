"""Web pages. A file is one document, whose text is the words that a reader of the page sees."""

import re
from collections.abc import Mapping

from wsdgpu.formats.documents.markup import MAX_DEPTH, PARAGRAPH, TOO_DEEP, Paragraphs
from wsdgpu.formats.format import Format, one_document
from wsdgpu.formats.streams.stream import Stream

MAX_HTML_BYTES = 128 << 20
FEED_CHARACTERS = 1 << 16  # The parser is fed in steps, so that a refusal comes at once.
OPENING = re.compile(r"\s*(?:<\?xml[^<>]*>\s*)?(?:<!--.*?-->\s*)*+<(?:!doctype\s+html|html|body)[\s>]", re.I | re.S)
CHARSET = re.compile(rb"""(?is).{0,4096}?<(?:meta[^<>]*?charset|\?xml[^<>]*?encoding)\s*=\s*["']?([\w.-]+)""")
DOCUMENT_END = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)
HIDING_STYLE = re.compile(r"display\s*:\s*none", re.IGNORECASE)

NOT_PROSE = frozenset(("script", "style", "template", "noscript", "iframe", "svg", "math", "code", "rt", "rp", "xml"))
# These may stand inside a word. Any element that is in none of these sets parts words by a space.
INLINE = frozenset(re.findall(r"\w+", """
    a abbr b bdi bdo big cite data del dfn em font i ins kbd mark nobr q ruby s samp small span strike strong sub time
    tt u var wbr
"""))  # fmt: skip
BLOCKS = frozenset(re.findall(r"\w+", """
    address article aside blockquote body button caption center dd details dialog div dl dt fieldset figcaption figure
    footer form h1 h2 h3 h4 h5 h6 header hr legend li main nav ol option p pre section summary table td textarea th
    title tr ul
"""))  # fmt: skip


def html_text(markup: str, stream: Stream) -> str:
    """Return the words of some HTML from `stream`. Raises InputError if it is nested too deep."""
    from lxml import etree

    page = _Page(stream)
    parser = etree.HTMLParser(target=page, huge_tree=True, no_network=True)
    # Browsers show what comes after the end of the page, and some versions of the parser would drop it.
    markup = DOCUMENT_END.sub(" ", markup).replace("\0", "") or " "
    for start in range(0, len(markup), FEED_CHARACTERS):
        parser.feed(markup[start : start + FEED_CHARACTERS])
    return parser.close()


class _Page:
    """Takes the parser's events. lxml gives the methods their names."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._paragraphs = Paragraphs()
        self._depth = 0
        self._hidden_depth = 0  # of the outermost open element whose content is left out, or 0
        self._open_pre_elements = 0
        self._follows_line_break = False

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise self._stream.error(TOO_DEEP)
        self._open_pre_elements += tag == "pre"
        if self._hidden_depth:
            return
        if tag == "br":
            self._paragraphs.add_gap(PARAGRAPH if self._follows_line_break else "\n")
            self._follows_line_break = True
        self._add_gap(tag)
        is_hidden = "hidden" in attributes or HIDING_STYLE.search(attributes.get("style") or "")
        # Many pages hide their whole body until a script has run.
        if tag in NOT_PROSE or (is_hidden and tag not in ("html", "body")):
            self._hidden_depth = self._depth

    def end(self, tag: str) -> None:
        if self._hidden_depth == self._depth:
            self._hidden_depth = 0
        if not self._hidden_depth:
            self._add_gap(tag)
        self._open_pre_elements -= tag == "pre"
        self._depth -= 1

    def data(self, text: str) -> None:
        if not self._hidden_depth:
            self._paragraphs.add_text(text, keep_spacing=self._open_pre_elements > 0)
            self._follows_line_break &= text.isspace()

    def close(self) -> str:
        return self._paragraphs.text()

    def _add_gap(self, tag: str) -> None:
        if tag not in INLINE:
            self._paragraphs.add_gap(PARAGRAPH if tag in BLOCKS else " ")


def _extract(stream: Stream) -> str:
    if stream.encoding == "utf-8" and not stream.head.startswith(b"\xef\xbb\xbf"):
        stream.use_declared_encoding(CHARSET)
        if stream.encoding.lower() in ("iso-8859-1", "latin1", "us-ascii"):
            stream.encoding = "cp1252"  # as the HTML standard says
    return html_text(stream.whole_text(MAX_HTML_BYTES), stream)


FORMAT = Format(
    "html",
    endings=(".html", ".htm", ".xhtml"),
    recognizes=lambda stream: OPENING.match(stream.sample),
    also_under=(".xml",),
    read_corpus=one_document(_extract),
)

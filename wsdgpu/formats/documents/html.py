"""Web pages. A file is one document, whose text is the words that a reader of the page sees."""

import re
from collections import Counter
from typing import Any

from wsdgpu.formats.documents.markup import MAX_DEPTH, PARAGRAPH, TOO_DEEP, Paragraphs
from wsdgpu.formats.format import Format, one_document
from wsdgpu.formats.streams.stream import Stream

MAX_HTML_BYTES = 128 << 20
OPENING = re.compile(r"\s*(?:<\?xml[^<>]*>\s*)?(?:<!--.*?-->\s*)*+<(?:!doctype\s+html|html|body)[\s>]", re.I | re.S)
CHARSET = re.compile(rb"""(?is).{0,4096}?<(?:meta[^<>]*?charset|\?xml[^<>]*?encoding)\s*=\s*["']?([\w.-]+)""")
TAG = re.compile(r"<(/?)([A-Za-z][\w:-]*+)(?:[\s/][^<>]*+)?>")
# HTML has no <script/>, and would take the rest of an XHTML page for the script.
EMPTY_ELEMENT = re.compile(r"<(?:script|style|title|iframe|textarea)(?:\s[^<>]*)?/>", re.IGNORECASE)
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
NEED_NO_END = frozenset(re.findall(r"\w+", """
    area base br col dd dt embed hr img input li link meta option p param source td th tr track wbr
"""))  # fmt: skip


def html_text(markup: str, stream: Stream) -> str:
    """Return the words of some HTML from `stream`. Raises InputError if it is nested too deep."""
    from selectolax.lexbor import LexborHTMLParser

    _check_depth(markup, stream)
    paragraphs = Paragraphs()
    tree = LexborHTMLParser(EMPTY_ELEMENT.sub("", markup))
    # What is still to do, with the next last: a node and whether it is inside <pre>, or the gap at an element's end.
    waiting: list[tuple[Any, bool] | str] = [(tree.root, False)]
    while waiting:
        step = waiting.pop()
        if isinstance(step, str):
            paragraphs.add_gap(step)
            continue
        node, keeps_spacing = step
        tag = node.tag or ""
        if tag == "-text":
            paragraphs.add_text(node.text_content or "", keep_spacing=keeps_spacing)
        elif tag == "br":
            paragraphs.add_line_end()
        elif tag[:1].isalpha():  # an element, and no comment
            gap = _gap_around(tag)
            paragraphs.add_gap(gap)
            waiting.append(gap)
            if _is_shown(node):
                children = list(node.iter(include_text=True))
                waiting += [(child, keeps_spacing or tag == "pre") for child in reversed(children)]
    return paragraphs.text()


def _check_depth(markup: str, stream: Stream) -> None:
    """The parser's time grows with the square of the depth, so this goes by the tags, before it runs."""
    open_elements: Counter[str] = Counter()
    depth = 0
    for tag in TAG.finditer(markup):
        name = tag[2].lower()
        if name in NEED_NO_END or (tag[0].endswith("/>") and name not in BLOCKS):
            continue
        step = -min(open_elements[name], 1) if tag[1] else 1
        open_elements[name] += step
        depth += step
        if depth > MAX_DEPTH:
            raise stream.error(TOO_DEEP)


def _gap_around(tag: str) -> str:
    if tag in INLINE:
        return ""
    return PARAGRAPH if tag in BLOCKS else " "


def _is_shown(element: Any) -> bool:
    if element.tag in ("html", "body"):  # Many pages hide these until a script has run.
        return True
    attributes = element.attributes
    is_hidden = "hidden" in attributes or HIDING_STYLE.search(attributes.get("style") or "")
    return element.tag not in NOT_PROSE and not is_hidden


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

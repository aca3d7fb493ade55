"""Markdown. A file is one document, whose text is its prose, without code, addresses or markup."""

import re

from wsdgpu.formats.documents.html import html_text
from wsdgpu.formats.format import Format, one_document
from wsdgpu.formats.streams.stream import LINE_END, Stream

MAX_MARKDOWN_BYTES = 16 << 20
MAX_NESTING = 100  # of lists and quotations; a list and its item count as two
FRONT_MATTER = re.compile(r"\A(---|\+\+\+)[ \t]*\n[\w-]+[ \t]*[:=].*?\n(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
FOOTNOTE_MARK = re.compile(r"\[\^[\w-]+\]:?")
ADDRESS = re.compile(r" ?\b(?:(?:https?|ftp)://|www\.)\S*[^\s.,;:!?)]")


def _extract(stream: Stream) -> str:
    from markdown_it import MarkdownIt

    source = LINE_END.sub("\n", stream.whole_text(MAX_MARKDOWN_BYTES))
    source = FOOTNOTE_MARK.sub("", FRONT_MATTER.sub("", source))
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING + 2}).enable(["table", "strikethrough"])
    tokens = parser.parse(source)
    if any(token.level > MAX_NESTING for token in tokens):  # The parser drops what lies past its own limit.
        raise stream.error(f"lists or quotations are nested deeper than the limit of {MAX_NESTING}")
    page = parser.renderer.render(tokens, parser.options, {})
    return ADDRESS.sub("", html_text(page, stream))


FORMAT = Format("markdown", endings=(".md", ".markdown"), read_corpus=one_document(_extract))

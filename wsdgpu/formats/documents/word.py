"""Word documents. A file is one document: its body, then its footnotes, endnotes, headers and footers."""

from typing import Any

from wsdgpu.formats.documents.markup import PARAGRAPH, Paragraphs
from wsdgpu.formats.format import Format, one_document
from wsdgpu.formats.streams.packages import check_unpacked_size, import_parser, reporting_damage
from wsdgpu.formats.streams.stream import Stream

WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
FURTHER_PARTS = ("footnotes", "endnotes", "header", "footer")
GAPS = {WORD + "p": PARAGRAPH, WORD + "br": "\n", WORD + "cr": "\n", WORD + "tab": " ", WORD + "ptab": " "}
# Tracked deletions, the old place of moved text, and the second copy of a text box that is kept for old programs.
LEFT_OUT = {WORD + "del", WORD + "moveFrom", "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"}


def _extract(stream: Stream) -> str:
    docx = import_parser("docx", stream)
    package = stream.whole_bytes()
    paragraphs = Paragraphs()
    with reporting_damage(stream, ".docx"):
        check_unpacked_size(package, stream)
        document = docx.Document(package)
        # The library's own `paragraphs` would miss tables, text boxes and tracked insertions.
        _add_element(document.element.body, paragraphs)
        for kind in FURTHER_PARTS:
            for relation in document.part.rels.values():
                if relation.reltype.endswith("/" + kind):
                    _add_element(docx.oxml.parse_xml(relation.target_part.blob), paragraphs)
    return paragraphs.text()


def _add_element(element: Any, paragraphs: Paragraphs) -> None:
    if element.tag in LEFT_OUT:
        return
    paragraphs.add_gap(GAPS.get(element.tag, ""))
    if element.tag == WORD + "t":
        paragraphs.add_text(element.text or "")
    elif element.tag == WORD + "noBreakHyphen":
        paragraphs.add_text("-")
    for child in element:
        _add_element(child, paragraphs)
    paragraphs.add_gap(GAPS.get(element.tag, ""))


FORMAT = Format("docx", endings=(".docx",), is_binary=True, read_corpus=one_document(_extract))

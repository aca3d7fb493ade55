"""The table of formats, and telling a file's format from its ending and first bytes."""

import codecs
import re
from functools import cache

from wsdgpu.formats.annotated import all_words, conllu, senseval, senseval_all_words
from wsdgpu.formats.documents import html, markdown, pdf, plain_text, wikiextractor, word, xml
from wsdgpu.formats.format import Format
from wsdgpu.formats.streams.compression import COMPRESSED_ENDINGS
from wsdgpu.formats.streams.stream import SAMPLE_BYTES, Stream
from wsdgpu.formats.tables import csv, json_array, json_lines, parquet, xlsx

# Where several formats recognize a file, the first wins.
_IN_ORDER = (
    wikiextractor.FORMAT,
    json_lines.FORMAT,
    json_array.FORMAT,
    csv.FORMAT,
    parquet.FORMAT,
    xlsx.FORMAT,
    conllu.FORMAT,
    senseval.FORMAT,
    all_words.FORMAT,
    senseval_all_words.FORMAT,
    html.FORMAT,
    xml.FORMAT,
    markdown.FORMAT,
    word.FORMAT,
    pdf.FORMAT,
    plain_text.FORMAT,
)
FORMATS = {format.name: format for format in _IN_ORDER}
TABLE_ENDINGS = tuple(ending for format in _IN_ORDER if format.read_rows for ending in format.endings)

_BY_ENDING = {ending: format for format in _IN_ORDER for ending in format.endings}
_OTHER_OFFICE_ENDINGS = (".odt", ".ods", ".pptx", ".xls")
_CONTROL_BYTES = bytes([*range(9), *range(14, 26)])
_QUERY = re.compile(r"\?[^/]*$")


def file_ending(name: str) -> str:
    """Return the ending of a path or URL in lower case, such as ".csv" for "A.CSV.gz". It may be empty."""
    name = name.lower()
    if "://" in name:
        name = _QUERY.sub("", name.partition("::")[0])
    if name.endswith(COMPRESSED_ENDINGS):
        name = name.rpartition(".")[0]
    _, dot, ending = name.rpartition(".")
    return dot + ending if dot and ending.isalnum() else ""


def format_by_ending(name: str) -> Format | None:
    """Return the format that a name's ending stands for, if any."""
    return _BY_ENDING.get(file_ending(name))


def recognize_format(stream: Stream) -> Format:
    """Return the format of an open file. Whatever is nothing else counts as plain text."""
    ending = file_ending(stream.name)
    for format in _candidates(ending if ending in _BY_ENDING else ""):
        if format.recognizes and format.recognizes(stream):
            return format
    return _BY_ENDING.get(ending, plain_text.FORMAT)


def detect_format(stream: Stream, stated: str | None = None) -> Format:
    """Return the format that the user stated, or else the file's own.

    Raises InputError for a file that should be text and is not, or that is in UTF-16 though nobody said so.
    """
    format = FORMATS[stated] if stated else recognize_format(stream)
    if format.is_binary:
        return format
    if stream.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and stream.sample.startswith("\ufffd"):
        raise stream.error("this seems to be UTF-16. Save it as UTF-8, or give --encoding utf-16")
    if not stated and not stream.damage:  # Damage may leave a few garbled bytes after sound text.
        _check_is_text(stream)
    return format


@cache
def _candidates(known_ending: str) -> list[Format]:
    """The formats to try on a file's content. All are tried if its ending says nothing."""
    return [format for format in _IN_ORDER if not known_ending or known_ending in format.also_under]


def _check_is_text(stream: Stream) -> None:
    if stream.sample.startswith("{\\rtf") or stream.name.lower().endswith(_OTHER_OFFICE_ENDINGS):
        raise stream.error("not a text file. Save it as plain text or .docx, or a spreadsheet as .xlsx or .csv")
    if stream.head.startswith(b"PK\x03\x04"):
        raise stream.error(f"not a text file, but a zip archive. To read the files in it, give zip://::{stream.name}")
    start = stream.head[:SAMPLE_BYTES] if stream.encoding == "utf-8" else stream.sample.encode(errors="replace")
    controls = len(start) - len(start.translate(None, _CONTROL_BYTES))
    if controls > 1 + len(stream.sample) // 100:
        raise stream.error("not a text file. If it is one, give its --encoding or --format")

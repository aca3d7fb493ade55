"""Telling a corpus file's format from its ending and first bytes."""

import codecs
import re

from wsdgpu.core.errors import WsdError
from wsdgpu.formats.annotated.all_words import is_all_words
from wsdgpu.formats.annotated.senseval import is_senseval
from wsdgpu.formats.streams.stream import Stream

ENDING = re.compile(r"\.(\w+?)(?:\.(?:gz|bz2|xz|zst|zstd))?(?:\?[^/]*)?$")
OFFICE_ENDING = re.compile(r"\.(?:docx|odt|ods|pptx|xls)$")
ENDINGS = {
    "txt": "text",
    "jsonl": "jsonl",
    "ndjson": "jsonl",
    "csv": "csv",
    "tsv": "csv",
    "parquet": "parquet",
    "xlsx": "xlsx",
    "conllu": "conllu",
}
OPENINGS = re.compile(
    r'\s*(?:(?P<wikiextractor><doc id=")|(?P<jsonl>\{\s*"[^\n]*(?:\}\s*\n|\Z))|(?P<parquet>PAR1\x15)'
    r"|(?P<conllu>(?:#[^\n]*\n)*1(?:-[0-9]+)?(?:\t[^\t\n]*){9}\n))"
)
CONTROLS = bytes([*range(9), *range(14, 26)])
SAMPLE_BYTES = 4096


def format_by_ending(name: str) -> str | None:
    ending = ENDING.search(name.lower())
    return ENDINGS.get(ending[1]) if ending else None


def detect_format(stream: Stream, stated: str | None) -> str:
    sample = stream.head[:SAMPLE_BYTES].decode(stream.encoding, "replace").removeprefix("\ufeff")
    found = stated or format_by_ending(stream.name)
    if not stated and found in (None, "text"):
        opening = OPENINGS.match(sample)
        if opening and (not found or opening.lastgroup == "wikiextractor"):
            found = opening.lastgroup
        elif "<" in sample[:64] and is_senseval(stream.head):
            found = "senseval"
        elif "<" in sample[:64] and is_all_words(stream.head):
            found = "all-words"
    if found not in ("parquet", "xlsx", "senseval", "all-words"):
        if stream.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and sample.startswith("\ufffd"):
            raise WsdError("this seems to be UTF-16. Save it as UTF-8, or give --encoding utf-16")
        if not stated and (sample.startswith(("%PDF-", "{\\rtf")) or OFFICE_ENDING.search(stream.name.lower())):
            raise WsdError("not a text file. Save it as plain text, or a spreadsheet as .xlsx or .csv")
        if not stated and _count_controls(sample) > 1 + len(sample) // 100:
            raise WsdError("not a text file. If it is one, give its --encoding or --format")
    return found or "text"


def _count_controls(text: str) -> int:
    data = text.encode(errors="replace")
    return len(data) - len(data.translate(None, CONTROLS))

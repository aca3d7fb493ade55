"""PDF. A file is one document, whose text is that of its pages in order."""

import logging
import unicodedata

from wsdgpu.formats.format import Format, one_document
from wsdgpu.formats.streams.losses import Loss
from wsdgpu.formats.streams.packages import import_parser, reporting_damage
from wsdgpu.formats.streams.stream import Stream

LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}

# The parser remarks on every flaw that it mends. This keeps those off the terminal unless a program asks for them.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def _extract(stream: Stream) -> str:
    pypdf = import_parser("pypdf", stream)
    file = stream.whole_bytes()
    with reporting_damage(stream, "PDF"):
        pages = list(pypdf.PdfReader(file).pages)
    texts = []
    faults = []
    for number, page in enumerate(pages, 1):
        try:
            text = page.extract_text().strip()
            if text:
                texts.append(text)
            elif page.images:
                faults.append(f"page {number} has pictures and no text. If it is a scan, run OCR on it first")
            elif "/Contents" in page and not page.get_contents().get_data():
                faults.append(f"page {number} is damaged")
        except MemoryError:
            raise
        except Exception as error:  # The parser has no one type for damage.
            faults.append(f"page {number} could not be read ({error})")
    if not texts:
        raise stream.error(faults[0] if faults else "holds no text. If it is a scan, run OCR on it first")
    for fault in faults:
        stream.on_loss(Loss(stream.name, None, "part", fault))
    # A sentence may go on from one page to the next, so no blank line parts them.
    return "\n".join(texts).translate(LIGATURES)


FORMAT = Format(
    "pdf",
    endings=(".pdf",),
    recognizes=lambda stream: stream.head.startswith(b"%PDF-"),
    also_under=(".txt",),
    is_binary=True,
    read_corpus=one_document(_extract),
)

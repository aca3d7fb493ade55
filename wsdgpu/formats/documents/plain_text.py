"""Plain text. A file is one document."""

from collections.abc import Iterator

from wsdgpu.formats.documents.pieces import cut_document
from wsdgpu.formats.format import CorpusRequest, Format, Part
from wsdgpu.formats.streams.stream import Stream


def _read_corpus(stream: Stream, request: CorpusRequest) -> Iterator[Part]:
    return cut_document(stream.name, stream.text(), request.piece_bytes)


FORMAT = Format("text", endings=(".txt",), read_corpus=_read_corpus)

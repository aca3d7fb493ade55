"""What a format is. Each has a file that defines one `Format`, and a line in the table of `detection.py`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from wsdgpu.formats.documents.pieces import Piece, cut_document
from wsdgpu.formats.streams.stream import Stream
from wsdgpu.formats.tables.rows import Rows, Wanted

if TYPE_CHECKING:
    from wsdgpu.formats.annotated.tagged_text import TaggedText

type Part = Piece | pa.Table  # one piece of a document, or a table of DOCUMENTS or of EXAMPLES


class CorpusRequest(NamedTuple):
    """What a run asks of the reader of a corpus file."""

    piece_bytes: int  # about how much text a piece of a long document owns
    carry: tuple[str, ...] = ()  # the names of the fields to give with each piece, if the format has any
    with_targets: bool = False  # whether a file that names its own target words should give EXAMPLES


@dataclass(frozen=True)
class Format:
    """How to recognize and read one format.

    A table has only `read_rows`, which serves corpora, labeled data, keys and dictionaries alike. Every other format
    has `read_corpus`, and may have the other readers too. All raise InputError for a file that they cannot read, and
    report smaller losses to the stream.
    """

    name: str  # as `--format` takes it
    endings: tuple[str, ...] = ()  # such as ".csv"
    recognizes: Callable[[Stream], object] | None = None  # true if the stream's head is of this format
    also_under: tuple[str, ...] = ()  # other formats' endings that `recognizes` overrules
    is_binary: bool = False
    has_other_uses: bool = False  # In a folder of labeled data, such a file is skipped if it lacks the columns.
    read_rows: Callable[[Stream, Wanted], Iterator[Rows]] | None = None
    read_corpus: Callable[[Stream, CorpusRequest], Iterator[Part]] | None = None
    read_examples: Callable[[Stream], pa.Table] | None = None  # gives EXAMPLES
    read_tagged: "Callable[[Stream], list[TaggedText]] | None" = None
    read_schema: Callable[[Stream], pa.Schema] | None = None  # for a table whose columns have types


def one_document(extract: Callable[[Stream], str]) -> Callable[[Stream, CorpusRequest], Iterator[Part]]:
    """Return the `read_corpus` of a format whose file is one document, with the text that `extract` gives."""

    def read_corpus(stream: Stream, request: CorpusRequest) -> Iterator[Part]:
        text = extract(stream).encode(errors="replace")
        return cut_document(stream.name, [text], request.piece_bytes)

    return read_corpus

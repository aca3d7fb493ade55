"""Reading a corpus of any size as batches of documents."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import pyarrow as pa

from wsdgpu.core.errors import WsdError
from wsdgpu.formats.annotated.all_words import read_tagged_texts, tagged_examples
from wsdgpu.formats.annotated.conllu import read_conllu
from wsdgpu.formats.annotated.senseval import read_senseval
from wsdgpu.formats.detection import detect_format, format_by_ending
from wsdgpu.formats.documents.batches import gather, with_empty_columns
from wsdgpu.formats.documents.pieces import PIECE_BYTES, Piece, cut_document
from wsdgpu.formats.documents.wikiextractor import read_articles
from wsdgpu.formats.labeled import holds_examples
from wsdgpu.formats.read_options import DEFAULT_READING, ReadOptions
from wsdgpu.formats.streams.losses import Loss, LossError, OnLoss, refuse
from wsdgpu.formats.streams.sources import PathLike, Source, find_sources
from wsdgpu.formats.streams.stream import Stream
from wsdgpu.formats.tables.corpus_csv import read_csv
from wsdgpu.formats.tables.corpus_jsonl import read_jsonl
from wsdgpu.formats.tables.corpus_parquet import carried_types, read_parquet
from wsdgpu.formats.tables.corpus_rows import row_documents, row_examples, target_columns
from wsdgpu.formats.tables.corpus_xlsx import read_xlsx
from wsdgpu.formats.tables.labeled_table import Columns

TABLE_READERS = {"jsonl": read_jsonl, "csv": read_csv, "parquet": read_parquet, "xlsx": read_xlsx}

OnProgress = Callable[[int], object]  # takes the number of further bytes read, as they lie on disk


def read_documents(
    inputs: Iterable[PathLike] | PathLike,
    options: ReadOptions = DEFAULT_READING,
    *,
    batch_bytes: int = 2 << 20,
    on_loss: OnLoss | None = None,
    on_progress: OnProgress | None = None,
) -> Iterator[pa.Table]:
    """Give DOCUMENTS tables of about `batch_bytes`. With no `on_loss`, a loss is an error."""
    sources = find_sources(inputs)
    return Reader.for_sources(sources, options).batches(sources, batch_bytes, on_loss or refuse, on_progress)


@dataclass(frozen=True)
class Reader:
    options: ReadOptions
    carried: pa.Schema  # the last columns of every table
    targets: Columns | None  # if given, a file that names its own target words is read as EXAMPLES

    @classmethod
    def for_sources(cls, sources: Sequence[Source], options: ReadOptions, targets: Columns | None = None) -> "Reader":
        """Carried columns are strings, unless all files are Parquet, which has types."""
        types = [pa.string()] * len(options.carry)
        if types and all(source.size and format_by_ending(source.name) == "parquet" for source in sources):
            with suppress(WsdError, OSError, pa.ArrowException), sources[0].open() as file:  # reading reports these
                types = carried_types(file, options)
        return cls(options, pa.schema(zip(options.carried_names, types, strict=True)), targets)

    def batches(
        self, sources: Iterable[Source], batch_bytes: int, on_loss: OnLoss, on_progress: OnProgress | None = None
    ) -> Iterator[pa.Table]:
        piece_bytes = min(batch_bytes, PIECE_BYTES)
        parts = (part for source in sources for part in self._read(source, piece_bytes, on_loss, on_progress))
        return gather(parts, self.carried, batch_bytes)

    def _read(
        self, source: Source, piece_bytes: int, on_loss: OnLoss, on_progress: OnProgress | None
    ) -> Iterator[Piece | pa.Table]:
        reported = 0
        try:
            with source.open() as file:
                for part in self._parts(source, Stream(source.name, file, self.options.encoding, on_loss), piece_bytes):
                    yield part
                    if on_progress and source.size and not file.closed and (position := file.tell()) > reported:
                        on_progress(position - reported)
                        reported = position
        except (LossError, MemoryError):
            raise
        except (WsdError, OSError, UnicodeError, pa.ArrowException) as error:
            if (
                isinstance(error, OSError)
                and error.errno
                and not isinstance(error, PermissionError | FileNotFoundError)
            ):
                raise  # the disk or the network failed, and another run may do better
            on_loss(Loss(source.name, None, "file", getattr(error, "strerror", None) or str(error).strip()))
        if on_progress and source.size:
            on_progress(source.size - reported)

    def _parts(self, source: Source, stream: Stream, piece_bytes: int) -> Iterator[Piece | pa.Table]:
        match detect_format(stream, self.options.format):
            case "text":
                yield from cut_document(stream.name, stream.text(), piece_bytes)
            case "wikiextractor":
                yield from read_articles(stream, piece_bytes)
            case "conllu":
                yield from (with_empty_columns(table, self.carried) for table in read_conllu(stream, piece_bytes))
            case "senseval":
                with stream.local_copy(".xml") as path:
                    examples = read_senseval(path, stream.encoding)
                if not len(examples):
                    raise WsdError("holds no instances")
                if self.targets:
                    yield with_empty_columns(examples, self.carried)
                else:
                    for doc, text in zip(examples["id"].to_pylist(), examples["text"].to_pylist(), strict=True):
                        yield from cut_document(doc, [text.encode()], piece_bytes)
            case "all-words":
                with stream.local_copy(".xml") as path:
                    texts = read_tagged_texts(path)
                names_targets = self.targets and any(one.instances for one in texts)
                for tagged in texts:
                    if names_targets:
                        yield with_empty_columns(tagged_examples([tagged]), self.carried)
                    else:
                        yield from cut_document(f"{stream.name}:{tagged.name}", [tagged.text.encode()], piece_bytes)
            case table if self.targets and holds_examples(source.location, self.targets, stream.encoding):
                options = replace(self.options, target_columns=target_columns(self.targets))
                for rows in TABLE_READERS[table](stream, options):
                    # These ids are the ones that `score` gives the same rows.
                    ids = rows.ids(os.path.basename(stream.name) + ":")
                    yield from row_examples(rows, ids, self.carried, self.targets, stream.name, stream.on_loss)
            case table:
                for rows in TABLE_READERS[table](stream, self.options):
                    yield from row_documents(rows, rows.ids(stream.name + ":"), self.carried, piece_bytes)

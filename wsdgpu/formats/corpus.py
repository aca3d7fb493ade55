"""Reading a corpus of any size as batches of documents."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass

import pyarrow as pa

from wsdgpu.core.errors import InputError, UnavailableError
from wsdgpu.formats.detection import detect_format, format_by_ending
from wsdgpu.formats.documents.batches import gather
from wsdgpu.formats.documents.pieces import PIECE_BYTES
from wsdgpu.formats.format import CorpusRequest, Part
from wsdgpu.formats.read_options import DEFAULT_READING, ReadOptions
from wsdgpu.formats.streams.losses import Loss, LossError, OnLoss, refuse
from wsdgpu.formats.streams.sources import PathLike, Source, find_sources
from wsdgpu.formats.streams.stream import Stream, open_stream
from wsdgpu.formats.tables.corpus_rows import TableCorpus, carried_schema, corpus_columns
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS, Columns

type OnProgress = Callable[[int], object]  # takes the number of further bytes read, as they lie on disk


def read_documents(
    inputs: Iterable[PathLike] | PathLike,
    options: ReadOptions = DEFAULT_READING,
    *,
    batch_bytes: int = 2 << 20,
    on_loss: OnLoss | None = None,
    on_progress: OnProgress | None = None,
) -> Iterator[pa.Table]:
    """Read files, folders, globs and URLs as DOCUMENTS tables of about `batch_bytes`.

    With no `on_loss`, a loss raises LossError.
    """
    sources = find_sources(inputs)
    return Reader.for_sources(sources, options).batches(sources, batch_bytes, on_loss or refuse, on_progress)


@dataclass(frozen=True)
class Reader:
    """Reads the files of one corpus. It holds no state, so several threads or workers can use it at once."""

    options: ReadOptions
    carried: pa.Schema  # the last columns of every table
    targets: Columns | None  # if given, a file that names its own target words is read as EXAMPLES

    @classmethod
    def for_sources(cls, sources: Sequence[Source], options: ReadOptions, targets: Columns | None = None) -> "Reader":
        """Return the reader of some files. Carried columns are strings, unless all the files have typed columns."""
        carried = _typed_carried_schema(sources, options) if options.carry else None
        if carried is None:
            carried = pa.schema([(name, pa.string()) for name in options.carried_names])
        return cls(options, carried, targets)

    def description(self) -> list[dict[str, object]]:
        """Return the options as a folder of shards stores them. The same options keep their form in every release."""
        targets = {field: name for field, name in asdict(self.targets or DEFAULT_COLUMNS).items() if name}
        return [{**asdict(self.options), "target_columns": []}, targets]

    def batches(
        self, sources: Iterable[Source], batch_bytes: int, on_loss: OnLoss, on_progress: OnProgress | None = None
    ) -> Iterator[pa.Table]:
        """Yield tables of about `batch_bytes`, each of DOCUMENTS or of EXAMPLES, followed by the carried columns.

        What cannot be read goes to `on_loss`, which may raise to stop the run. Raises UnavailableError if a disk or a
        store keeps failing.
        """
        request = CorpusRequest(min(batch_bytes, PIECE_BYTES), self.options.carry, self.targets is not None)
        parts = (part for source in sources for part in self._read(source, request, on_loss, on_progress))
        return gather(parts, self.carried, batch_bytes)

    def _read(
        self, source: Source, request: CorpusRequest, on_loss: OnLoss, on_progress: OnProgress | None
    ) -> Iterator[Part]:
        reported = 0
        try:
            with open_stream(source, self.options.encoding, on_loss) as stream:
                for part in self._parts(stream, request):
                    yield part
                    if on_progress and reported < stream.position < (source.size or 0):
                        on_progress(stream.position - reported)
                        reported = stream.position
        except LossError:
            raise
        except InputError as error:
            on_loss(Loss(source.name, error.line, "file", error.cause))
        except OSError as error:
            raise UnavailableError(source.name, error.strerror or str(error)) from error
        if on_progress and source.size:
            on_progress(source.size - reported)

    def _parts(self, stream: Stream, request: CorpusRequest) -> Iterator[Part]:
        format = detect_format(stream, self.options.format)
        if format.read_corpus:
            return format.read_corpus(stream, request)
        assert format.read_rows
        table = TableCorpus(self.options, self.carried, request.piece_bytes, stream.on_loss)
        wanted = corpus_columns(self.options, self.targets)
        return table.parts(format.read_rows(stream, wanted), wanted, self.targets)


def _typed_carried_schema(sources: Sequence[Source], options: ReadOptions) -> pa.Schema | None:
    formats = {format_by_ending(source.name) if source.size else None for source in sources}
    format = formats.pop() if len(formats) == 1 else None
    if not format or not format.read_schema:
        return None
    try:
        with open_stream(sources[0], options.encoding) as stream:
            return carried_schema(format.read_schema(stream), options, stream.name)
    except InputError:
        return None  # Reading the file will report this.

"""Data frames, Arrow streams and strings in memory, which come in and go out by way of Arrow."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

import pyarrow as pa

from wsdgpu.core.errors import InputError, WsdError
from wsdgpu.formats.documents.batches import gather
from wsdgpu.formats.documents.pieces import PIECE_BYTES
from wsdgpu.formats.read_options import ReadOptions
from wsdgpu.formats.streams.losses import Loss
from wsdgpu.formats.tables.corpus_rows import TableCorpus, corpus_columns
from wsdgpu.formats.tables.labeled_table import Columns
from wsdgpu.formats.tables.rows import plain_type, rows_of_arrow

FRAME = "the frame"  # what messages call it
NOT_UTF8 = "the frame's text holds bytes that are not UTF-8. `wsdgpu label` on its file replaces them and says where"


def to_arrow(frame: Any, text_column: str = "text") -> pa.Table:
    """Return data in memory as an Arrow table. Raises WsdError for anything else.

    It may be a pandas, Polars, cuDF or Arrow table, any Arrow stream, a Hugging Face dataset, a dict of columns, or an
    iterable of dicts or of Arrow batches. A string, or a series or iterable of strings, becomes `text_column`.
    """
    try:
        data = _to_table_or_column(frame)
    except (pa.ArrowException, TypeError, ValueError, OverflowError) as error:
        raise WsdError(
            f"expected a table or strings, and could not convert this {type(frame).__name__}: {error}"
        ) from None
    return data if isinstance(data, pa.Table) else pa.table({text_column: data})


def _to_table_or_column(frame: Any) -> pa.Table | pa.Array | pa.ChunkedArray:
    library = library_of(frame)
    if library == "pandas" and frame.ndim == 2:
        return pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
    if library == "pandas":
        return pa.array(frame, pa.large_string(), from_pandas=True)
    if library == "cudf" and frame.ndim == 2:
        return frame.to_arrow(preserve_index=False).replace_schema_metadata()
    if hasattr(frame, "with_format") and hasattr(frame, "num_rows") and not isinstance(frame, Mapping):
        return frame.with_format("arrow")[:]  # A Hugging Face dataset gives its own table, with no copy.
    if hasattr(frame, "to_arrow"):
        frame = frame.to_arrow()
    if isinstance(frame, pa.Table | pa.Array | pa.ChunkedArray):
        return frame
    if isinstance(frame, dict):
        return pa.table(frame)
    if hasattr(frame, "__arrow_c_stream__") or hasattr(frame, "__arrow_c_array__"):
        values = pa.chunked_array(frame) if hasattr(frame, "__arrow_c_stream__") else pa.array(frame)
        if not pa.types.is_struct(values.type):
            return values
        return pa.table(values.flatten(), [field.name for field in values.type])
    return _from_items([frame] if isinstance(frame, str) else list(frame))


def _from_items(items: list[Any]) -> pa.Table | pa.Array:
    if items and all(isinstance(item, Mapping) for item in items):
        names = dict.fromkeys(name for item in items for name in item)
        return pa.table({name: [item.get(name) for item in items] for name in names})
    if items and all(isinstance(item, pa.Table | pa.RecordBatch) for item in items):
        return pa.concat_tables(map(pa.table, items))
    return pa.array(items, pa.large_string(), from_pandas=True)


def like(frame: Any, table: pa.Table) -> Any:
    """Return `table` as a frame of the library that `frame` is from, or else as it is."""
    match library_of(frame):
        case "pandas":
            return table.to_pandas()
        case "polars":
            return import_module("polars").from_arrow(table)
        case "cudf":
            return import_module("cudf").DataFrame.from_arrow(table)
    return table


def library_of(frame: Any) -> str:
    """Return "pandas", "polars", "cudf" or "". This goes by names, so that no library is imported for nothing."""
    roots = (kind.__module__.partition(".")[0] for kind in type(frame).__mro__)
    return next((root for root in roots if root in ("pandas", "polars", "cudf")), "")


class FrameCorpus:
    """The texts of data in memory. A row with no id is named by its position from 0.

    `carried` is the schema of the carried columns. Raises WsdError if a column is missing or holds no text.
    """

    def __init__(self, frame: Any, options: ReadOptions, targets: Columns | None = None) -> None:
        table = to_arrow(frame, options.text_column)
        self._options = options
        self._targets = targets
        self._rows = rows_of_arrow(table, corpus_columns(options, targets), FRAME, first_row=0)
        text = self._rows.column(options.text_column)
        try:
            text.validate(full=True)  # Parquet readers take any bytes for strings.
            if "binary" in str(plain_type(text.type)):
                text.cast(pa.large_string())
        except pa.ArrowInvalid:
            raise WsdError(NOT_UTF8) from None
        types = [self._rows.column(name).type for name in options.carry]
        self.carried = pa.schema(zip(options.carried_names, types, strict=True))

    def batches(self, batch_bytes: int) -> Iterator[pa.Table]:
        """Yield DOCUMENTS, or with targets EXAMPLES, as `Reader.batches` does. A bad row raises InputError."""
        corpus = self._corpus(min(PIECE_BYTES, batch_bytes))
        if self._targets:
            return gather([corpus.examples(self._rows, "", self._targets)], self.carried, batch_bytes)
        return gather(corpus.documents(self._rows, ""), self.carried, batch_bytes)

    def ids(self) -> pa.Array:
        """Return the name of each row."""
        return self._rows.ids(self._options.id_column, "")

    def carried_columns(self) -> list[pa.Array]:
        """Return the carried columns, whole."""
        return self._corpus(PIECE_BYTES).carried_columns(self._rows)

    def _corpus(self, piece_bytes: int) -> TableCorpus:
        return TableCorpus(self._options, self.carried, piece_bytes, refuse_row)


def frame_documents(frame: Any, options: ReadOptions, batch_bytes: int) -> Iterator[pa.Table]:
    """Yield the texts of data in memory as batches of DOCUMENTS."""
    return FrameCorpus(frame, options).batches(batch_bytes)


def refuse_row(loss: Loss) -> None:
    """Raise an InputError for a row of a frame."""
    raise InputError(FRAME, loss.line, loss.cause, "row")

"""Data frames and strings in memory, which come in and go out by way of Arrow."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

import numpy as np
import pyarrow as pa

from wsdgpu.core.errors import WsdError
from wsdgpu.formats.documents.batches import gather
from wsdgpu.formats.documents.pieces import PIECE_BYTES
from wsdgpu.formats.read_options import ReadOptions
from wsdgpu.formats.tables.corpus_parquet import column_positions
from wsdgpu.formats.tables.corpus_rows import Rows, row_documents

NOT_UTF8 = "the frame's text holds bytes that are not UTF-8. `wsdgpu label` on its file replaces them and says where"


def to_arrow(frame: Any) -> pa.Table:
    """Take a pandas, Polars, cuDF or Arrow table. A string, a series or a list of strings becomes a column `text`."""
    try:
        if library_of(frame) == "pandas" and frame.ndim == 2:
            return pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
        if library_of(frame) == "cudf" and frame.ndim == 2:
            return frame.to_arrow(preserve_index=False).replace_schema_metadata()
        if hasattr(frame, "to_arrow"):
            frame = frame.to_arrow()
        if isinstance(frame, pa.Array | pa.ChunkedArray):
            return pa.table({"text": frame})
        if library_of(frame) != "pandas" and (isinstance(frame, dict) or hasattr(frame, "__arrow_c_stream__")):
            return pa.table(frame)
        strings = [frame] if isinstance(frame, str) else frame
        return pa.table({"text": pa.array(strings, pa.large_string(), from_pandas=True)})
    except (pa.ArrowException, TypeError, UnicodeError) as error:
        raise WsdError(
            f"expected a table or strings, and could not convert this {type(frame).__name__}: {error}"
        ) from None


def like(frame: Any, table: pa.Table) -> Any:
    """Give `table` as a frame of the library that `frame` is from, or else as it is."""
    match library_of(frame):
        case "pandas":
            return table.to_pandas()
        case "polars":
            return import_module("polars").from_arrow(table)
        case "cudf":
            return import_module("cudf").DataFrame.from_arrow(table)
    return table


def frame_documents(frame: Any, options: ReadOptions, batch_bytes: int) -> Iterator[pa.Table]:
    """A frame's texts as batches of DOCUMENTS."""
    rows, carried = frame_rows(to_arrow(frame), options)
    return gather(row_documents(rows, rows.ids(""), carried, min(PIECE_BYTES, batch_bytes)), carried, batch_bytes)


def frame_rows(table: pa.Table, options: ReadOptions) -> tuple[Rows, pa.Schema]:
    """A table's wanted columns, and the schema of the carried ones."""
    positions = column_positions(table.schema, options)
    try:
        table.column(positions[0]).validate(full=True)  # Parquet readers take any bytes for strings.
    except pa.ArrowInvalid:
        raise WsdError(NOT_UTF8) from None
    types = [table.field(at).type for at in positions[2 : 2 + len(options.carry)]]
    carried = pa.schema(zip(options.carried_names, types, strict=True))
    return Rows.from_table(np.arange(len(table)), table, positions), carried


def library_of(frame: Any) -> str:
    """Go by names, so that no library is imported for a frame of another."""
    roots = (kind.__module__.partition(".")[0] for kind in type(frame).__mro__)
    return next((root for root in roots if root in ("pandas", "polars", "cudf")), "")

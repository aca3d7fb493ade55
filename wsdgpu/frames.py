"""Labeling data in memory. Every kind of frame comes in and goes out by way of Arrow."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np
import pyarrow as pa

from wsdgpu.errors import WsdError
from wsdgpu.formats.batches import gather
from wsdgpu.formats.corpus_parquet import column_positions
from wsdgpu.formats.corpus_rows import Rows, row_documents, row_examples, target_columns
from wsdgpu.formats.labeled_table import DEFAULT_COLUMNS, Columns
from wsdgpu.formats.losses import Loss
from wsdgpu.formats.pieces import PIECE_BYTES
from wsdgpu.formats.read_options import ReadOptions
from wsdgpu.labeling.engine import Engine
from wsdgpu.labeling.labeler import Labeler
from wsdgpu.labeling.summary import Tally


def to_arrow(frame: Any) -> pa.Table:
    """Take a pandas, Polars, cuDF or Arrow table. A string, a series or a list of strings becomes a column `text`."""
    try:
        if _library(frame) == "pandas" and frame.ndim == 2:
            return pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
        if hasattr(frame, "to_arrow"):
            frame = frame.to_arrow()
        if isinstance(frame, pa.Array | pa.ChunkedArray):
            return pa.table({"text": frame})
        if _library(frame) != "pandas" and (isinstance(frame, dict) or hasattr(frame, "__arrow_c_stream__")):
            return pa.table(frame)
        strings = [frame] if isinstance(frame, str) else frame
        return pa.table({"text": pa.array(strings, pa.large_string(), from_pandas=True)})
    except (pa.ArrowException, TypeError, UnicodeError) as error:
        raise WsdError(
            f"expected a table or strings, and could not convert this {type(frame).__name__}: {error}"
        ) from None


def like(frame: Any, table: pa.Table) -> Any:
    """Give `table` as a frame of the library that `frame` is from, or else as it is."""
    match _library(frame):
        case "pandas":
            return table.to_pandas()
        case "polars":
            return import_module("polars").from_arrow(table)
        case "cudf":
            return import_module("cudf").DataFrame.from_arrow(table)
    return table


def label_frame(
    labeler: Labeler,
    frame: Any,
    *,
    columns: Columns = DEFAULT_COLUMNS,
    carry: Sequence[str] = (),
    targets: bool = False,
) -> Any:
    """Label each row's text, and give the records in the same kind of frame.

    `doc` is the row's id, or else its position from 0. With `targets`, each row names the word to label, as the rows of
    a labeled table do.
    """
    table = to_arrow(frame)
    options = ReadOptions(
        text_column=columns.text, id_column=columns.id, carry=tuple(carry), target_columns=target_columns(columns)
    )
    positions = column_positions(table.schema, options)
    types = [table.field(at).type for at in positions[2 : 2 + len(carry)]]
    carried = pa.schema(zip(options.carried_names, types, strict=True))
    engine, device = Engine(labeler, carried), labeler.device
    rows = Rows.from_table(np.arange(len(table)), table, positions)
    if targets:
        parts = row_examples(rows, rows.ids(""), carried, columns, "the frame", _refuse_row)
    else:
        parts = row_documents(rows, rows.ids(""), carried, min(PIECE_BYTES, device.batch_bytes))
    tables = Tally(_refuse_row).records(device.map(engine.label, gather(parts, carried, device.batch_bytes)))
    return like(frame, pa.concat_tables([engine.schema.empty_table(), *tables]))


def _refuse_row(loss: Loss) -> None:
    raise WsdError(f"row {loss.line}: {loss.cause}")


def _library(frame: Any) -> str:
    """Go by names, so that no library is imported for a frame of another."""
    roots = (kind.__module__.partition(".")[0] for kind in type(frame).__mro__)
    return next((root for root in roots if root in ("pandas", "polars", "cudf")), "")

"""Labeling data in memory. Every kind of frame comes in and goes out by way of Arrow, but for cuDF's text."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np
import pyarrow as pa

from wsdgpu.arrays import arrow_numbers
from wsdgpu.cudf_strings import NOT_UTF8, view_strings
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
from wsdgpu.text.pipeline import UNIVERSAL


def to_arrow(frame: Any) -> pa.Table:
    """Take a pandas, Polars, cuDF or Arrow table. A string, a series or a list of strings becomes a column `text`."""
    try:
        if _library(frame) == "pandas" and frame.ndim == 2:
            return pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
        if _library(frame) == "cudf" and frame.ndim == 2:
            return frame.to_arrow(preserve_index=False).replace_schema_metadata()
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
    options = ReadOptions(
        text_column=columns.text, id_column=columns.id, carry=tuple(carry), target_columns=target_columns(columns)
    )
    device = labeler.device
    if _library(frame) == "cudf" and device.is_gpu and not targets and labeler.pipeline.name != UNIVERSAL:
        with suppress(MemoryError):  # Below, batches get smaller when memory runs short.
            records = _label_on_gpu(labeler, frame if frame.ndim == 2 else frame.to_frame(name="text"), options)
            if records is not None:
                return like(frame, records)
    rows, carried = _rows(to_arrow(frame), options)
    engine = Engine(labeler, carried)
    if targets:
        parts = row_examples(rows, rows.ids(""), carried, columns, "the frame", _refuse_row)
    else:
        parts = row_documents(rows, rows.ids(""), carried, min(PIECE_BYTES, device.batch_bytes))
    tables = Tally(_refuse_row).records(device.map(engine.label, gather(parts, carried, device.batch_bytes)))
    return like(frame, pa.concat_tables([engine.schema.empty_table(), *tables]))


def frame_documents(frame: Any, options: ReadOptions, batch_bytes: int) -> Iterator[pa.Table]:
    """A frame's texts as batches of DOCUMENTS."""
    rows, carried = _rows(to_arrow(frame), options)
    return gather(row_documents(rows, rows.ids(""), carried, min(PIECE_BYTES, batch_bytes)), carried, batch_bytes)


def _label_on_gpu(labeler: Labeler, frame: Any, options: ReadOptions) -> pa.Table | None:
    """Label a cuDF frame's text where it lies, if it can be. Only ids and carried columns come to the host."""
    names = list(frame.columns)
    table = pa.table([pa.nulls(len(frame))] * len(names), [str(name) for name in names])
    text, *others = (at for at in column_positions(table.schema, options)[: 2 + len(options.carry)] if at is not None)
    strings = view_strings(labeler.device, frame[names[text]])
    if strings is None:
        return None
    for at in others:
        table = table.set_column(at, table.field(at).name, frame[names[at]].to_arrow())
    rows, carried = _rows(table, options)
    ids, kept = rows.ids(""), rows.carried(carried)

    def label(span: slice) -> pa.Table:
        records, row, _ = labeler.label_texts(strings.texts(span), ids[span])
        values = [column.take(arrow_numbers(span.start + row)) for column in kept]
        return pa.table(records.columns + values, schema=pa.schema([*labeler.schema, *carried]))

    return pa.concat_tables(labeler.device.map(label, strings.spans()))


def _rows(table: pa.Table, options: ReadOptions) -> tuple[Rows, pa.Schema]:
    """A table's wanted columns, and the schema of the carried ones."""
    positions = column_positions(table.schema, options)
    try:
        table.column(positions[0]).validate(full=True)  # Parquet readers take any bytes for strings.
    except pa.ArrowInvalid:
        raise WsdError(NOT_UTF8) from None
    types = [table.field(at).type for at in positions[2 : 2 + len(options.carry)]]
    carried = pa.schema(zip(options.carried_names, types, strict=True))
    return Rows.from_table(np.arange(len(table)), table, positions), carried


def _refuse_row(loss: Loss) -> None:
    raise WsdError(f"row {loss.line}: {loss.cause}")


def _library(frame: Any) -> str:
    """Go by names, so that no library is imported for a frame of another."""
    roots = (kind.__module__.partition(".")[0] for kind in type(frame).__mro__)
    return next((root for root in roots if root in ("pandas", "polars", "cudf")), "")

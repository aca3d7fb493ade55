"""Labeling data in memory. Every kind of frame comes in and goes out by way of Arrow, but for cuDF's text."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa

from wsdgpu.core.errors import WsdError
from wsdgpu.formats.documents.batches import gather
from wsdgpu.formats.documents.pieces import PIECE_BYTES
from wsdgpu.formats.read_options import ReadOptions
from wsdgpu.formats.streams.losses import Loss
from wsdgpu.formats.tables.corpus_parquet import column_positions
from wsdgpu.formats.tables.corpus_rows import row_documents, row_examples, target_columns
from wsdgpu.formats.tables.frames import frame_rows, library_of, like, to_arrow
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS, Columns
from wsdgpu.labeling.engine import Engine
from wsdgpu.labeling.labeler import Labeler
from wsdgpu.labeling.options import LESK_NEEDS_INSTANCES
from wsdgpu.labeling.summary import Tally
from wsdgpu.text.cudf_strings import view_strings
from wsdgpu.text.pipeline import UNIVERSAL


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
    if labeler.options.lesk and not targets:
        raise WsdError(f"{LESK_NEEDS_INSTANCES}. Give targets=True if the rows name their words")
    options = ReadOptions(
        text_column=columns.text, id_column=columns.id, carry=tuple(carry), target_columns=target_columns(columns)
    )
    device = labeler.device
    if library_of(frame) == "cudf" and device.is_gpu and not targets and labeler.pipeline.name != UNIVERSAL:
        with suppress(MemoryError):  # Below, batches get smaller when memory runs short.
            records = _label_on_gpu(labeler, frame if frame.ndim == 2 else frame.to_frame(name="text"), options)
            if records is not None:
                return like(frame, records)
    rows, carried = frame_rows(to_arrow(frame), options)
    engine = Engine(labeler, carried)
    if targets:
        parts = row_examples(rows, rows.ids(""), carried, columns, "the frame", _refuse_row)
    else:
        parts = row_documents(rows, rows.ids(""), carried, min(PIECE_BYTES, device.batch_bytes))
    tables = Tally(_refuse_row).records(device.map(engine.label, gather(parts, carried, device.batch_bytes)))
    return like(frame, pa.concat_tables([engine.schema.empty_table(), *tables]))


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
    rows, carried = frame_rows(table, options)
    ids, kept = rows.ids(""), rows.carried(carried)
    engine = Engine(labeler, carried)

    def label(span: slice) -> pa.Table:
        return engine.finish(labeler.label_texts(strings.texts(span), ids[span]), kept, span.start)

    return pa.concat_tables(labeler.device.map(label, strings.spans()))


def _refuse_row(loss: Loss) -> None:
    raise WsdError(f"row {loss.line}: {loss.cause}")

"""Labeling data in memory. Every kind of frame comes in and goes out by way of Arrow, but for cuDF's text."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa

from wsdgpu.core.errors import WsdError
from wsdgpu.formats.read_options import ReadOptions
from wsdgpu.formats.tables.corpus_rows import corpus_columns
from wsdgpu.formats.tables.frames import FRAME, FrameCorpus, library_of, like, refuse_row
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS, Columns
from wsdgpu.formats.tables.rows import find_typed_columns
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
    options = ReadOptions(text_column=columns.text, id_column=columns.id, carry=tuple(carry))
    device = labeler.device
    if library_of(frame) == "cudf" and device.is_gpu and not targets and labeler.pipeline.name != UNIVERSAL:
        with suppress(MemoryError):  # Below, batches get smaller when memory runs short.
            records = _label_on_gpu(labeler, frame if frame.ndim == 2 else frame.to_frame(name=columns.text), options)
            if records is not None:
                return like(frame, records)
    corpus = FrameCorpus(frame, options, columns if targets else None)
    engine = Engine(labeler, corpus.carried)
    tables = Tally(refuse_row).records(device.map(engine.label, engine.linked(corpus.batches(device.batch_bytes))))
    return like(frame, pa.concat_tables([engine.schema.empty_table(), *tables]))


def _label_on_gpu(labeler: Labeler, frame: Any, options: ReadOptions) -> pa.Table | None:
    """Label a cuDF frame's text where it lies, if it can be. Only ids and carried columns come to the host."""
    names = list(frame.columns)
    table = pa.table([pa.nulls(len(frame))] * len(names), [str(name) for name in names])
    positions = find_typed_columns(table.schema, corpus_columns(options), FRAME)
    strings = view_strings(labeler.device, frame[names[positions[options.text_column]]])
    if strings is None:
        return None
    for position in {positions[name] for name in (options.id_column, *options.carry) if name in positions}:
        table = table.set_column(position, table.field(position).name, frame[names[position]].to_arrow())
    corpus = FrameCorpus(table, options)
    ids = corpus.ids()
    kept = corpus.carried_columns()
    engine = Engine(labeler, corpus.carried)

    def label(span: slice) -> pa.Table:
        return engine.finish(labeler.label_texts(strings.texts(span), ids[span]), kept, span.start)

    return pa.concat_tables(labeler.device.map(label, strings.spans()))

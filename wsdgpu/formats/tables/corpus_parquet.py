"""Streaming Parquet."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wsdgpu.core.errors import WsdError
from wsdgpu.formats.read_options import ReadOptions
from wsdgpu.formats.streams.losses import Loss
from wsdgpu.formats.streams.stream import BLOCK_BYTES, Stream
from wsdgpu.formats.tables.corpus_rows import Rows
from wsdgpu.formats.tables.rows import find_column

MAX_BATCH_ROWS = 8192


def column_positions(schema: pa.Schema, options: ReadOptions) -> list[int | None]:
    """Find ReadOptions.columns in Arrow data."""
    for name in options.required:
        if find_column(schema.names, name) is None:
            raise WsdError(f"no column is named {name!r}; the columns are {str(schema.names)[:200]}")
    text = schema.field(find_column(schema.names, options.text_column))
    if not any(kind in str(getattr(text.type, "value_type", text.type)) for kind in ("string", "binary", "null")):
        raise WsdError(f"the column {text.name!r} holds {text.type}, not text")
    return [find_column(schema.names, name) for name in options.columns]


def carried_types(file: BinaryIO, options: ReadOptions) -> list[pa.DataType]:
    schema = pq.read_schema(file)
    types = [schema.field(at).type for at in column_positions(schema, options)[2:]]
    return [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in types]


def read_parquet(stream: Stream, options: ReadOptions) -> Iterator[Rows]:
    file = pq.ParquetFile(stream.seekable(), buffer_size=BLOCK_BYTES, pre_buffer=False)
    names = [None if at is None else file.schema_arrow.names[at] for at in column_positions(file.schema_arrow, options)]
    wanted = list(dict.fromkeys(name for name in names if name is not None))
    line = 1
    for group in range(file.num_row_groups):
        facts = file.metadata.row_group(group)
        size = min(MAX_BATCH_ROWS, 1 + BLOCK_BYTES * facts.num_rows // max(facts.total_byte_size, 1))
        for batch in file.iter_batches(size, [group], wanted, use_threads=False):
            lines = np.arange(line, line + len(batch))
            line += len(batch)
            text = _valid_text(batch[wanted[0]], lines, stream)
            table = pa.table([text, *(batch[name] for name in wanted[1:])], wanted)
            if text.null_count:
                present = text.is_valid().to_numpy(zero_copy_only=False)
                for missing in lines[~present].tolist():
                    stream.skip_row(missing, f"no text under {options.text_column!r}")
                table, lines = table.filter(present), lines[present]
            yield Rows.from_table(lines, table, [None if name is None else wanted.index(name) for name in names])


def _valid_text(column: pa.Array, lines: np.ndarray, stream: Stream) -> pa.Array:
    """Parquet does not check its strings, and the cast from bytes does."""
    raw = column.cast(pa.large_binary())
    try:
        return raw.cast(pa.large_string())
    except pa.ArrowInvalid:
        cells = raw.to_pylist()
    texts = [None if cell is None else cell.decode(errors="replace") for cell in cells]
    for line, cell, text in zip(lines.tolist(), cells, texts, strict=True):
        if text and text.encode() != cell:
            stream.on_loss(Loss(stream.name, line, "bytes", "bytes that are not utf-8 were replaced"))
    return pa.array(texts, pa.large_string())

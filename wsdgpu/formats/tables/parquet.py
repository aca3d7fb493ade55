"""Parquet, read a few rows at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wsdgpu.formats.format import Format
from wsdgpu.formats.streams.losses import Loss, Place
from wsdgpu.formats.streams.stream import BLOCK_BYTES, Stream
from wsdgpu.formats.tables.rows import Rows, Wanted, find_typed_columns

MAX_BATCH_ROWS = 8192
MAX_BATCH_BYTES = 16 << 20
SAMPLE_ROWS = 16


def _read_schema(stream: Stream) -> pa.Schema:
    with _reporting_damage(stream):
        return pq.read_schema(stream.seekable())


def _read_rows(stream: Stream, wanted: Wanted) -> Iterator[Rows]:
    with _reporting_damage(stream):
        file = _open(stream.seekable())
        positions = find_typed_columns(file.schema_arrow, wanted, stream.name)
        stored_names = {name: file.schema_arrow.names[position] for name, position in positions.items()}
        line = 1
        for group in range(file.num_row_groups):
            names = {name: stored_names[name] for name in wanted.names if name in stored_names}
            stored = sorted(set(names.values()))
            for batch in file.iter_batches(_batch_rows(file, group, stored), [group], stored, use_threads=False):
                lines = np.arange(line, line + len(batch))
                line += len(batch)
                columns = {name: batch[stored_name] for name, stored_name in names.items()}
                for name, column in columns.items():
                    if name == wanted.text and not pa.types.is_nested(column.type):
                        columns[name] = _valid_text(column, lines, stream)
                    elif pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
                        columns[name] = _valid_text(column, lines, stream).cast(column.type)
                    else:
                        column.validate(full=True)
                yield Rows(Place(stream.name, 0, "row"), lines, columns)
            stream.position = (stream.size or 0) * (group + 1) // file.num_row_groups


@contextmanager
def _reporting_damage(stream: Stream) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):  # The file is not at fault.
            raise
        raise stream.error(f"not a readable Parquet file ({str(error).strip()})") from None


def _open(source: BinaryIO) -> pq.ParquetFile:
    file = pq.ParquetFile(source, buffer_size=BLOCK_BYTES, pre_buffer=False)
    if not any(pa.types.is_dictionary(kind) for kind in file.schema_arrow.types):
        return file
    # Arrow would give each batch of such a column its whole dictionary, which grows as the file is read. It has no
    # option against that, so we hide the note in which the writer asks for dictionaries.
    footer = BytesIO()
    file.metadata.write_metadata_file(footer)
    metadata = pq.read_metadata(BytesIO(footer.getvalue().replace(b"ARROW:schema", b"ARROW:hidden")))
    return pq.ParquetFile(source, metadata=metadata, buffer_size=BLOCK_BYTES, pre_buffer=False)


def _batch_rows(file: pq.ParquetFile, group: int, columns: list[str]) -> int:
    """How many rows make about a block. A repeated text is stored once, so the stored size can be far too low."""
    facts = file.metadata.row_group(group)
    by_stored_size = 1 + BLOCK_BYTES * facts.num_rows // max(facts.total_byte_size, 1)
    if by_stored_size <= SAMPLE_ROWS:
        return by_stored_size
    sample = next(file.iter_batches(SAMPLE_ROWS, [group], columns, use_threads=False), None)
    by_sample = 1 + MAX_BATCH_BYTES * len(sample) // max(sample.nbytes, 1) if sample else 1
    return min(MAX_BATCH_ROWS, by_stored_size, by_sample)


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
            stream.on_loss(Loss(stream.name, line, "bytes", "bytes that are not utf-8"))
    return pa.array(texts, pa.large_string())


FORMAT = Format(
    "parquet",
    endings=(".parquet",),
    recognizes=lambda stream: stream.head.startswith(b"PAR1\x15"),
    is_binary=True,
    read_rows=_read_rows,
    read_schema=_read_schema,
)

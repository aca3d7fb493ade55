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
MAX_CODED_BATCH_ROWS = 1 << 18
SAFE_BATCH_ROWS = 128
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
        row_bytes = _sampled_row_bytes(file, sorted(set(stored_names.values())))
        if wanted.coded:
            coded = [stored_names[name] for name in wanted.coded if name in stored_names]
            file = _with_dictionaries(stream.seekable(), file, coded)
        for group in range(file.num_row_groups):
            names = {name: stored_names[name] for name in wanted.names if name in stored_names}
            stored = sorted(set(names.values()))
            batch_rows = _batch_rows(file.metadata.row_group(group), row_bytes)
            if wanted.coded:  # Each batch repeats its group's dictionaries, so there should be few.
                batch_rows = min(MAX_CODED_BATCH_ROWS, 1 + 4 * MAX_BATCH_BYTES // max(row_bytes, 1))
            for batch in file.iter_batches(batch_rows, [group], stored, use_threads=False):
                row_bytes = batch.nbytes // max(len(batch), 1)
                lines = np.arange(line, line + len(batch))
                line += len(batch)
                columns = {}
                for name, stored_name in names.items():
                    columns[name] = _checked(batch[stored_name], name == wanted.text, lines, stream)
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


def _with_dictionaries(source: BinaryIO, file: pq.ParquetFile, names: list[str]) -> pq.ParquetFile:
    """Open a file again, so that those of some columns which hold strings come as they are stored: as codes."""
    schema = file.schema_arrow
    coded = [field.name for field in schema if field.name in names and field.type in (pa.string(), pa.large_string())]
    return pq.ParquetFile(
        source, metadata=file.metadata, read_dictionary=coded, buffer_size=BLOCK_BYTES, pre_buffer=False
    )


def _batch_rows(group: pq.RowGroupMetaData, row_bytes: int) -> int:
    """How many rows make about a block. A repeated text is stored once, so the stored size can be far too low."""
    by_stored_size = 1 + BLOCK_BYTES * group.num_rows // max(group.total_byte_size, 1)
    by_earlier_rows = 1 + MAX_BATCH_BYTES // max(row_bytes, 1)
    return min(MAX_BATCH_ROWS, by_stored_size, by_earlier_rows)


def _sampled_row_bytes(file: pq.ParquetFile, columns: list[str]) -> int:
    """The size of the first rows in memory, or 0 if their batch is too short to be of any danger."""
    if not file.num_row_groups or _batch_rows(file.metadata.row_group(0), 0) <= SAFE_BATCH_ROWS:
        return 0
    sample = next(file.iter_batches(SAMPLE_ROWS, [0], columns, use_threads=False), None)
    return sample.nbytes // len(sample) if sample else 0


def _checked(column: pa.Array, is_text: bool, lines: np.ndarray, stream: Stream) -> pa.Array:
    """Parquet does not check its strings, and the cast from bytes does. Invalid bytes are replaced and reported."""
    holds_strings = column.type in (pa.string(), pa.large_string())
    if pa.types.is_nested(column.type) or not (is_text or holds_strings):
        column.validate(full=True)
        return column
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

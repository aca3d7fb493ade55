"""Writing Parquet from columns of codes, so that a repeated string is made and hashed once for each row group."""

import base64
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from wsdgpu.core.schemas import WORDNET_COLUMNS
from wsdgpu.formats.writers.codes import CODED_STRING, distinct_codes

ROW_GROUP_BYTES = 16 << 20
TABLE_BYTES = 4096  # what a table of few rows still costs in memory
# These may come as codes. Every reader of the file sees them as strings.
CODED_COLUMNS = ("doc", "lemma", "pos", "sense", "source", *WORDNET_COLUMNS)
# A dictionary of these would be nearly as long as the column.
NUMBER_COLUMNS = ("start", "end", "probability")
# The least and greatest of these say nothing of a row group, and take longer to find than the column takes to write.
WITHOUT_STATISTICS = ("text", "lemma", "pos", "sense", "source", "ranked", "sentence", *WORDNET_COLUMNS)


def write_parquet(file: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table], spread: Callable = map) -> None:
    """Write tables of `schema`, whose CODED_COLUMNS may be codes. `spread` is a `map` that prepares the row groups."""
    written_schema = pa.schema([field.with_type(CODED_STRING) if _is_coded(field) else field for field in schema])

    def row_group(parts: list[pa.Table]) -> pa.Table:
        columns = []
        for position, field in enumerate(schema):
            chunks = [chunk for part in parts for chunk in part.column(position).chunks]
            columns.append(distinct_codes(chunks) if _is_coded(field) else pa.chunked_array(chunks, field.type))
        return pa.table(columns, schema=written_schema)

    with pq.ParquetWriter(
        file,
        written_schema,
        compression="zstd",
        use_dictionary=[*(name for name in schema.names if name not in NUMBER_COLUMNS), "ranked.list.element.sense"],
        dictionary_pagesize_limit=ROW_GROUP_BYTES,
        write_statistics=[name for name in schema.names if name not in WITHOUT_STATISTICS],
        write_batch_size=8192,
        store_schema=False,
    ) as writer:
        # Arrow's readers take the columns' types from here. The writer's own entry would make them give codes.
        writer.add_key_value_metadata({"ARROW:schema": base64.b64encode(schema.serialize())})
        for table in spread(row_group, _by_row_group(tables)):
            writer.write_table(table)


def _is_coded(field: pa.Field) -> bool:
    return field.name in CODED_COLUMNS and field.type == pa.string()


def _by_row_group(tables: Iterable[pa.Table]) -> Iterator[list[pa.Table]]:
    parts = []
    size = 0
    for table in filter(len, tables):
        parts.append(table)
        size += TABLE_BYTES + sum(map(_own_bytes, table.columns))
        if size >= ROW_GROUP_BYTES:
            yield parts
            parts = []
            size = 0
    if parts:
        yield parts


def _own_bytes(column: pa.ChunkedArray) -> int:
    """A dictionary is shared by many tables, so it does not count."""
    return 4 * len(column) if column.type == CODED_STRING else column.nbytes

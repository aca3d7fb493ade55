"""Gathering and slicing tables of text by size."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import numbers, spans_within
from wsdgpu.formats.documents.pieces import Piece, pieces_table

ROW_BYTES = 64  # what a row costs beside its text


def gather(parts: Iterable[Piece | pa.Table], carried: pa.Schema, batch_bytes: int) -> Iterator[pa.Table]:
    """Join parts, in order, into tables of about `batch_bytes`. Examples never share a table with documents."""
    for _, alike in groupby(parts, key=lambda part: isinstance(part, Piece) or is_documents(part)):
        held, size = [], 0
        for part in alike:
            for small, cost in (
                [(part, len(part.text) + ROW_BYTES)] if isinstance(part, Piece) else _cut(part, batch_bytes)
            ):
                held.append(small)
                size += cost
                if size >= batch_bytes:
                    batch, held, size = _join(held, carried), [], 0
                    yield batch
        if held:
            yield _join(held, carried)


def slices(table: pa.Table, batch_bytes: int) -> list[pa.Table]:
    return [part for part, _ in _cut(table, batch_bytes)]


def is_documents(table: pa.Table) -> bool:
    return "own_start" in table.column_names


def with_empty_columns(table: pa.Table, carried: pa.Schema) -> pa.Table:
    for field in carried:
        table = table.append_column(field, pa.nulls(len(table), field.type))
    return table


def _cut(table: pa.Table, batch_bytes: int) -> list[tuple[pa.Table, int]]:
    costs = numbers(pc.binary_length(table["text"])) + ROW_BYTES
    return [(table[span], int(costs[span].sum())) for span in spans_within(costs, batch_bytes)]


def _join(parts: list[Piece | pa.Table], carried: pa.Schema) -> pa.Table:
    tables: list[pa.Table] = []
    for are_pieces, group in groupby(parts, key=lambda part: isinstance(part, Piece)):
        alike = list(group)
        tables += [with_empty_columns(pieces_table(alike), carried)] if are_pieces else alike
    # Copying, even a single slice, lets go of the larger buffers that it came from.
    joined = pa.concat_tables(tables)
    return pa.table([pa.concat_arrays(column.chunks) for column in joined.columns], schema=joined.schema)

"""Gathering and slicing tables of text by size."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import numbers, spans_within
from wsdgpu.core.schemas import DOCUMENTS, EXAMPLES
from wsdgpu.formats.documents.pieces import Piece, pieces_table

ROW_BYTES = 64  # what a row costs beside its text


def gather(parts: Iterable[Piece | pa.Table], carried: pa.Schema, batch_bytes: int) -> Iterator[pa.Table]:
    """Join parts, in order, into tables of about `batch_bytes`. Examples never share a table with documents.

    A part that lacks the carried columns gets them as nulls.
    """
    for _, alike in groupby(parts, key=lambda part: isinstance(part, Piece) or is_documents(part)):
        held = []
        size = 0
        for part, cost in _with_costs(alike, batch_bytes):
            held.append(part)
            size += cost
            if size >= batch_bytes:
                batch = _join(held, carried)
                held.clear()
                size = 0
                yield batch
        if held:
            yield _join(held, carried)


def slices(table: pa.Table, batch_bytes: int) -> list[pa.Table]:
    """Cut a table between its rows into parts of at most `batch_bytes`, or of one row."""
    return [part for part, _ in _with_costs([table], batch_bytes)]


def is_documents(table: pa.Table) -> bool:
    """Whether a batch holds DOCUMENTS, and not EXAMPLES."""
    return "own_start" in table.column_names


def _with_costs(parts: Iterable[Piece | pa.Table], batch_bytes: int) -> Iterator[tuple[Piece | pa.Table, int]]:
    for part in parts:
        if isinstance(part, Piece):
            yield part, len(part.text) + ROW_BYTES
        elif len(part):
            costs = numbers(pc.binary_length(part["text"])) + ROW_BYTES
            for span in spans_within(costs, batch_bytes):
                yield part[span], int(costs[span].sum())


def _with_carried_columns(table: pa.Table, carried: pa.Schema) -> pa.Table:
    if table.num_columns == len(DOCUMENTS if is_documents(table) else EXAMPLES):
        for field in carried:
            table = table.append_column(field, pa.nulls(len(table), field.type))
    return table


def _join(parts: list[Piece | pa.Table], carried: pa.Schema) -> pa.Table:
    if all(isinstance(part, Piece) for part in parts):
        return pieces_table(parts, carried)
    tables: list[pa.Table] = []
    for are_pieces, group in groupby(parts, key=lambda part: isinstance(part, Piece)):
        if are_pieces:
            tables.append(pieces_table(list(group), carried))
        else:
            tables += [_with_carried_columns(table, carried) for table in group]
    # Copying, even a single slice, lets go of the larger buffers that it came from.
    joined = pa.concat_tables(tables)
    return pa.Table.from_arrays([pa.concat_arrays(column.chunks) for column in joined.columns], schema=joined.schema)

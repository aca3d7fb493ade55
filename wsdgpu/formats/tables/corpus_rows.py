"""The rows of a table as documents."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import string_bytes
from wsdgpu.core.errors import WsdError
from wsdgpu.core.schemas import DOCUMENTS, EXAMPLES
from wsdgpu.formats.documents.pieces import cut_document, pieces_table
from wsdgpu.formats.streams.losses import Loss, OnLoss
from wsdgpu.formats.streams.stream import BLOCK_BYTES
from wsdgpu.formats.tables.labeled_table import Columns, examples_from_table


class Rows(NamedTuple):
    lines: np.ndarray
    columns: Sequence[pa.Array]  # as ReadOptions.columns lists them: text, id, then the others
    sheet: str = ""  # with a colon after it, in a workbook of several

    @classmethod
    def from_lists(cls, rows: Sequence[tuple[int, Sequence[str | bytes | None]]]) -> "Rows":
        lines, cells = zip(*rows, strict=True)
        # By way of binary, or Arrow would check bytes by making a `str` of up to four times their size.
        columns = [pa.array(column, pa.large_binary()) for column in zip(*cells, strict=True)]
        return cls(np.array(lines), [column.cast(pa.large_string()) for column in columns])

    def ids(self, prefix: str) -> pa.Array:
        """A row with no id is named by `prefix` and its line."""
        ids = self.columns[1].cast(pa.string()).fill_null("")
        places = pc.binary_join_element_wise(prefix + self.sheet, pa.array(self.lines).cast(pa.string()), "")
        return pc.if_else(pc.equal(ids, ""), places, ids)

    def carried(self, schema: pa.Schema) -> list[pa.Array]:
        return [column.cast(field.type) for column, field in zip(self.columns[2:], schema, strict=False)]

    @classmethod
    def from_table(cls, lines: np.ndarray, table: pa.Table, positions: Sequence[int | None]) -> "Rows":
        absent = pa.nulls(len(table), pa.string())
        return cls(lines, [absent if at is None else table.column(at).combine_chunks() for at in positions])


def row_documents(rows: Rows, ids: pa.Array, carried: pa.Schema, piece_bytes: int) -> Iterator[pa.Table]:
    """Give DOCUMENTS tables, with the carried columns at the end."""
    text = rows.columns[0].cast(pa.large_string())
    text = text.fill_null("") if text.null_count else text
    sizes, zeros = pc.binary_length(text).to_numpy(), np.zeros(len(text), np.int64)
    no_tokens = pa.nulls(len(text), DOCUMENTS.field("tokens").type)
    table = pa.table(
        [ids, text, zeros, zeros, sizes, no_tokens, *rows.carried(carried)], schema=pa.schema([*DOCUMENTS, *carried])
    )
    done = 0
    for row in np.flatnonzero(sizes > piece_bytes).tolist():
        yield table[done:row]
        whole = string_bytes(text[row : row + 1])[0]
        blocks = (whole[at : at + BLOCK_BYTES].tobytes() for at in range(0, len(whole), BLOCK_BYTES))
        kept = table.columns[len(DOCUMENTS) :]
        for piece in cut_document(table["doc"][row].as_py(), blocks, piece_bytes):
            yield pa.table(
                pieces_table([piece]).columns + [column[row : row + 1] for column in kept], schema=table.schema
            )
        done = row + 1
    yield table[done:]


def row_examples(
    rows: Rows, ids: pa.Array, carried: pa.Schema, columns: Columns, file: str, on_loss: OnLoss
) -> Iterator[pa.Table]:
    """Give EXAMPLES tables, with the carried columns at the end, for rows that end with `target_columns`."""
    names = [columns.text, columns.id, *target_columns(columns)]
    table = pa.table([rows.columns[0], ids, *rows.columns[2 + len(carried) :]], names)
    kept = rows.carried(carried)
    ranges = [(0, len(table))]
    while ranges:
        first, end = ranges.pop()
        try:
            examples = examples_from_table(table[first:end], columns, labeled=False)
        except WsdError as error:
            if end - first > 1:  # halve until the bad row stands alone
                ranges += [((first + end) // 2, end), (first, (first + end) // 2)]
            else:
                on_loss(Loss(file, int(rows.lines[first]), "row", str(error).partition(": ")[2]))
            continue
        at = first - 1 + pc.replace_substring(examples["place"], "table, row ", "").cast(pa.int64()).to_numpy()
        places = pa.array([f"{file}, line {line}" for line in rows.lines[at].tolist()], pa.string())
        examples = examples.set_column(EXAMPLES.get_field_index("place"), "place", places)
        values = [column.take(at) for column in kept]
        yield pa.table(examples.columns + values, schema=pa.schema([*EXAMPLES, *carried]))


def target_columns(columns: Columns) -> tuple[str, ...]:
    return columns.word, columns.pos, columns.start, columns.end

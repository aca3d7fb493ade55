"""The rows of a table as a corpus: as documents, or as instances if the table names its own target words."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import arrow_numbers, numbers, string_bytes
from wsdgpu.core.errors import InputError
from wsdgpu.core.schemas import DOCUMENTS, EXAMPLES
from wsdgpu.formats.documents.pieces import cut_document, pieces_table
from wsdgpu.formats.examples import MAX_CONTEXT_CHARACTERS, Example, examples_table
from wsdgpu.formats.read_options import ReadOptions
from wsdgpu.formats.streams.losses import Loss, OnLoss
from wsdgpu.formats.streams.stream import BLOCK_BYTES
from wsdgpu.formats.tables.labeled_table import TARGET_FIELDS, Columns, names_targets, row_examples, wanted_columns
from wsdgpu.formats.tables.rows import Row, Rows, Wanted, as_text, find_typed_columns, plain_type

ROWS_TO_LOOK_AT = 100  # to tell whether a table names its own target words
NO_COLUMNS = pa.schema([])


def corpus_columns(options: ReadOptions, targets: Columns | None = None) -> Wanted:
    """Return what to read of a table in a corpus. With `targets`, that takes in the columns that point out words."""
    required = [options.text_column, *([] if options.id_column == "id" else [options.id_column]), *options.carry]
    optional = [options.id_column]
    nested = [options.id_column, *options.carry]
    if targets:
        labeled = wanted_columns(targets, labeled=False)
        pointing = [name for name in labeled.optional if name not in (targets.text, targets.id)]
        required += targets.named(*TARGET_FIELDS)
        optional += pointing
        nested += pointing  # In a corpus, a column of such a name may hold anything.
    nested = [name for name in nested if name != options.text_column]
    if targets and targets.index:
        nested.append(options.text_column)  # a list of tokens
    return Wanted(list(dict.fromkeys(required)), optional, options.text_column, nested)


def carried_schema(schema: pa.Schema, options: ReadOptions, file: str) -> pa.Schema:
    """Return the names and types that the carried columns of some Arrow data have in the records."""
    positions = find_typed_columns(schema, corpus_columns(options), file)
    types = [plain_type(schema.field(positions[name]).type) for name in options.carry]
    return pa.schema(zip(options.carried_names, types, strict=True))


@dataclass(frozen=True)
class TableCorpus:
    """Turns the rows of one table into tables of DOCUMENTS or EXAMPLES, followed by the carried columns."""

    options: ReadOptions
    carried: pa.Schema
    piece_bytes: int
    on_loss: OnLoss

    def parts(self, table: Iterator[Rows], wanted: Wanted, targets: Columns | None) -> Iterator[pa.Table]:
        """Yield the parts of a file, which is being read for `wanted`."""
        table = map(self._with_text, table)
        if targets:
            first_parts = _first_parts(table)
            if not names_targets(_first_rows(first_parts), self._with_own_names(targets)):
                targets = None
                wanted.optional = [self.options.id_column]
            table = chain(iter(first_parts), table)
            del first_parts  # so that they are let go once read
        for rows in table:
            if targets:  # These ids are the ones that `score` gives the same rows.
                yield self.examples(rows, os.path.basename(rows.origin.file) + ":", targets)
            else:
                yield from self.documents(rows, rows.origin.file + ":")

    def documents(self, rows: Rows, id_prefix: str) -> Iterator[pa.Table]:
        """Yield a document for each row, in pieces if it is long. A row with no id is named by `id_prefix` and line."""
        text = rows.column(self.options.text_column).cast(pa.large_string())
        if text.null_count:
            text = text.fill_null("")
        sizes = numbers(pc.binary_length(text))
        zeros = arrow_numbers(np.zeros(len(text), np.int64))
        no_tokens = pa.nulls(len(text), DOCUMENTS.field("tokens").type)
        ids = rows.ids(self.options.id_column, id_prefix)
        carried = self.carried_columns(rows)
        schema = pa.schema([*DOCUMENTS, *self.carried])
        columns = [ids, text, zeros, zeros, arrow_numbers(sizes), no_tokens, *carried]
        table = pa.Table.from_arrays(columns, schema=schema)
        done = 0
        for row in np.flatnonzero(sizes > self.piece_bytes).tolist():
            yield table[done:row]
            whole, _ = string_bytes(text[row : row + 1])
            blocks = (whole[start : start + BLOCK_BYTES].tobytes() for start in range(0, len(whole), BLOCK_BYTES))
            own_values = [column[row : row + 1] for column in carried]
            for piece in cut_document(ids[row].as_py(), blocks, self.piece_bytes):
                yield pa.Table.from_arrays(pieces_table([piece], NO_COLUMNS).columns + own_values, schema=schema)
            done = row + 1
        yield table[done:]

    def examples(self, rows: Rows, id_prefix: str, targets: Columns) -> pa.Table:
        """Return an example for each target of each row. A bad row is a loss."""
        columns = self._with_own_names(targets)
        ids = rows.ids(columns.id, id_prefix).to_pylist()
        examples: list[Example] = []
        source_rows: list[int] = []
        for index, row in enumerate(rows):
            try:
                found = row_examples(row, ids[index].strip(), columns, labeled=False)
            except InputError as error:
                self.on_loss(Loss(row.place.file, row.place.line, "row", error.cause))
                continue
            examples += [example._replace(senses=[]) for example in found]
            source_rows += [index] * len(found)
        indices = arrow_numbers(np.array(source_rows, np.int64))
        carried = [column.take(indices) for column in self.carried_columns(rows)]
        return pa.table(examples_table(examples).columns + carried, schema=pa.schema([*EXAMPLES, *self.carried]))

    def carried_columns(self, rows: Rows) -> list[pa.Array]:
        """Return the carried columns in the types that the records have. Raises InputError if one cannot be."""
        columns = []
        for name, field in zip(self.options.carry, self.carried, strict=True):
            column = rows.column(name)
            try:
                columns.append((as_text(column) if field.type == pa.string() else column).cast(field.type))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                cause = f"the column {name!r} holds {column.type}, where the first file's holds {field.type}"
                raise InputError(rows.origin.file, None, cause) from None
        return columns

    def _with_own_names(self, targets: Columns) -> Columns:
        return replace(targets, text=self.options.text_column, id=self.options.id_column)

    def _with_text(self, rows: Rows) -> Rows:
        text = rows.column(self.options.text_column)
        if not text.null_count:
            return rows
        has_text = numbers(text.is_valid().cast(pa.uint8())) > 0
        for line in rows.lines[~has_text].tolist():
            self.on_loss(Loss(rows.origin.file, line, "row", f"no text under {self.options.text_column!r}"))
        return rows.select(has_text)


def _first_parts(table: Iterator[Rows]) -> list[Rows]:
    """Take parts until they hold ROWS_TO_LOOK_AT rows or a block of text, or the table ends."""
    parts = []
    count = 0
    size = 0
    for rows in table:
        parts.append(rows)
        count += len(rows)
        size += sum(column.nbytes for column in rows.columns.values())
        if count >= ROWS_TO_LOOK_AT or size >= BLOCK_BYTES // 4:
            break
    return parts


def _first_rows(parts: Iterable[Rows]) -> list[Row]:
    """The rows to look at. A text that is too long to be a context is cut, as it would cost much as a `str`."""
    first_rows: list[Row] = []
    for rows in parts:
        count = ROWS_TO_LOOK_AT - len(first_rows)
        columns = {name: as_text(column[:count]) for name, column in rows.columns.items()}
        for name, column in columns.items():
            if column.nbytes > 4 * BLOCK_BYTES:
                columns[name] = pc.utf8_slice_codeunits(column, 0, MAX_CONTEXT_CHARACTERS)
        first_rows += Rows(rows.origin, rows.lines[:count], columns)
    return first_rows

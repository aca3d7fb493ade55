"""What every table reader takes and gives: the wanted columns, and rows as columns of Arrow data."""

import json
import math
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import arrow_numbers, flat, strings
from wsdgpu.core.errors import InputError
from wsdgpu.formats.streams.losses import Place
from wsdgpu.formats.tables.header import check_has_columns, find_columns


@dataclass
class Wanted:
    """The columns to read. Between two parts of a table, a caller may take names out of `optional`."""

    required: Sequence[str]
    optional: Sequence[str] = ()
    text: str | None = None  # the one that must hold strings
    nested: Sequence[str] = ()  # those that may hold lists or objects, which become JSON as text
    # Hints that make reading faster. A reader may ignore them.
    numbers: Sequence[str] = ()  # those that may come as floats
    coded: Sequence[str] = ()  # those whose few distinct strings may come as a dictionary array, in long batches

    @property
    def names(self) -> list[str]:
        """All the wanted names, each once."""
        return list(dict.fromkeys([*self.required, *self.optional]))


class Row(NamedTuple):
    """One row's cells as they were typed, by wanted name. An empty cell is "", and an absent column is absent."""

    place: Place
    cells: dict[str, str]


@dataclass(frozen=True)
class Rows:
    """Some consecutive rows of a table."""

    origin: Place  # their file and sheet; its line does not count
    lines: np.ndarray
    columns: Mapping[str, pa.Array]  # by wanted name, if the table has it; null where a row lacks the cell

    def __len__(self) -> int:
        return len(self.lines)

    @classmethod
    def from_lists(cls, origin: Place, lines: Sequence[int], cells: Mapping[str, Sequence[object]]) -> "Rows":
        """Make rows from columns of `str`, valid UTF-8 or None."""
        # By way of binary, or Arrow would check bytes by making a `str` of up to four times their size.
        columns = {name: pa.array(column, pa.large_binary()).cast(pa.large_string()) for name, column in cells.items()}
        return cls(origin, np.array(lines, np.int64), columns)

    def column(self, name: str) -> pa.Array:
        """Return a column, or nulls if the table lacks it."""
        return self.columns[name] if name in self.columns else pa.nulls(len(self), pa.string())

    def select(self, kept: np.ndarray) -> "Rows":
        """Return the rows where `kept` is true."""
        if kept.all():
            return self
        return Rows(self.origin, self.lines[kept], {name: cells.filter(kept) for name, cells in self.columns.items()})

    def ids(self, id_column: str, prefix: str) -> pa.Array:
        """Return each row's id. A row that has none is named by `prefix`, its sheet and its line."""
        ids = as_text(self.column(id_column)).cast(pa.string())
        if not ids.null_count and pc.all(pc.binary_length(ids).cast(pa.bool_())).as_py():
            return ids
        sheet = f"{self.origin.sheet}:" if self.origin.sheet else ""
        before, empty = strings([prefix + sheet, ""]).cast(pa.string())
        names = pc.binary_join_element_wise(before, arrow_numbers(self.lines).cast(pa.string()), empty)
        return pc.if_else(pc.equal(ids.fill_null(empty), empty), names, ids)

    def __iter__(self) -> Iterator[Row]:
        file, _, unit, sheet = self.origin
        columns = {name: as_text(column).to_pylist() for name, column in self.columns.items()}
        for index, line in enumerate(self.lines.tolist()):
            yield Row(Place(file, line, unit, sheet), {name: cells[index] or "" for name, cells in columns.items()})


def each_row(parts: Iterable[Rows]) -> Iterator[Row]:
    """Yield the rows that have something in a wanted column."""
    return (row for rows in parts for row in rows if any(map(str.strip, row.cells.values())))


def find_typed_columns(schema: pa.Schema, wanted: Wanted, file: str) -> dict[str, int]:
    """Return the position of each wanted column of Arrow data. Raises InputError if one is missing or of a bad type."""
    check_has_columns(schema.names, wanted.required, file)
    positions = find_columns(schema.names, wanted.names, file)
    for name, position in positions.items():
        field = schema.field(position)
        kind = plain_type(field.type)
        if name in wanted.nested and pa.types.is_nested(kind):
            continue
        if name == wanted.text and not str(kind).removeprefix("large_").startswith(("string", "binary", "null")):
            raise InputError(file, None, f"the column {field.name!r} holds {field.type}, not text")
        if pa.types.is_nested(kind):
            raise InputError(file, None, f"{field.name!r} must be text or a number, not {field.type}")
    return positions


def rows_of_arrow(table: pa.Table, wanted: Wanted, file: str, first_row: int = 1) -> Rows:
    """Return the wanted columns of a table in memory, which messages call `file`."""
    positions = find_typed_columns(table.schema, wanted, file)
    columns = {name: flat(table.column(position)) for name, position in positions.items()}
    return Rows(Place(file, 0, "row"), np.arange(first_row, first_row + len(table)), columns)


def plain_type(kind: pa.DataType) -> pa.DataType:
    """Return the type of a column's values, whether or not it is dictionary-encoded. A UUID counts as a string."""
    if pa.types.is_dictionary(kind):
        return kind.value_type
    return pa.string() if _is_uuid(kind) else kind


def as_text(column: pa.Array) -> pa.Array:
    """Return a column of any type as strings, as a person would type its values."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if _is_uuid(column.type):
        values = column.cast(pa.binary(16)).to_pylist()
        return pa.array([value and str(uuid.UUID(bytes=value)) for value in values], pa.large_string())
    if not pa.types.is_floating(column.type):
        try:
            return column.cast(pa.large_string())
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            pass  # Lists, objects and bytes that are not text have no cast.
    return pa.array([cell_text(value) for value in column.to_pylist()], pa.large_string())


def cell_text(value: object) -> str | None:
    """Return one value as text, or None if it is missing."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, float) and value.is_integer():  # A column of whole numbers with a gap becomes floats.
        return str(int(value))
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=cell_text)
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return value.hex()
    return str(value)


def _is_uuid(kind: pa.DataType) -> bool:
    if isinstance(kind, pa.BaseExtensionType):
        return kind.extension_name == "arrow.uuid"
    return kind == pa.binary(16)  # as older versions of Arrow read it

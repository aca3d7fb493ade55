"""What JSON Lines and JSON arrays share: from parsed objects to rows."""

import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from wsdgpu.core.errors import InputError
from wsdgpu.formats.streams.losses import Place
from wsdgpu.formats.streams.stream import Stream
from wsdgpu.formats.tables.header import MissingColumnError, check_has_columns, find_columns
from wsdgpu.formats.tables.rows import Rows, Wanted, cell_text

MAX_DEPTH = 500
TOO_DEEP = f"values are nested deeper than the limit of {MAX_DEPTH}"
STRING = re.compile(rb'"(?:[^"\\]++|\\.?)*+"?')


class TypedFloat(float):
    """A number that remembers how it was typed, since the sense 1.10 is not the sense 1.1."""

    def __init__(self, spelling: str) -> None:
        self.spelling = spelling


def new_decoder(**hooks: Any) -> json.JSONDecoder:
    """Return a decoder that keeps numbers as typed, and takes NaN for a missing value."""
    return json.JSONDecoder(parse_float=TypedFloat, parse_constant=lambda _: None, **hooks)


def is_too_deep(value: bytes) -> bool:
    """Whether some JSON is nested deeper than MAX_DEPTH."""
    if value.count(b"[") + value.count(b"{") <= MAX_DEPTH:
        return False
    characters = np.frombuffer(STRING.sub(b"", value), np.uint8)
    steps = np.isin(characters, list(b"[{")).astype(np.int8) - np.isin(characters, list(b"]}"))
    return bool(np.cumsum(steps, dtype=np.int32).max(initial=0) > MAX_DEPTH)


class RowCollector:
    """Gathers the wanted values of some objects, each of which may have its own keys."""

    def __init__(self, stream: Stream, wanted: Wanted, unit: str) -> None:
        self._stream = stream
        self._wanted = wanted
        self._unit = unit
        self._lines: list[int] = []
        self._columns: dict[str, list[bytes | None]] = {name: [] for name in wanted.names}
        self._faults: list[tuple[int, str]] = []
        self._positions_by_keys: dict[tuple[str, ...], dict[str, int]] = {}

    def add(self, line: int, record: object) -> None:
        """Add a row, or note why it cannot be one."""
        if not isinstance(record, dict):
            self.add_fault(line, "not a JSON object")
        elif record:
            try:
                cells = self._cells(record)
            except InputError as error:
                self.add_fault(line, error.cause)
                return
            self._lines.append(line)
            for name, column in self._columns.items():
                column.append(cells.get(name))

    def add_fault(self, line: int, cause: str) -> None:
        """Note a row that cannot be read."""
        self._faults.append((line, cause))

    def finish(self, *, is_first: bool) -> Rows:
        """Report the faults, and return the rows.

        If these are the file's first rows and none has a required key, raises MissingColumnError instead.
        """
        keys = list(dict.fromkeys(key for keys in self._positions_by_keys for key in keys))
        if is_first and keys:
            check_has_columns(keys, self._wanted.required, self._stream.name)
        elif is_first and self._faults and self._unit == "row":  # an array of something else, such as numbers
            raise MissingColumnError(self._stream.name, None, "holds no objects to read as rows")
        for line, cause in self._faults:
            self._stream.skip_row(line, cause)
        present = {name for positions in self._positions_by_keys.values() for name in positions}
        present.update(self._wanted.required)
        columns = {name: column for name, column in self._columns.items() if name in present}
        return Rows.from_lists(Place(self._stream.name, 0, self._unit), self._lines, columns)

    def _cells(self, record: Mapping[str, object]) -> dict[str, bytes | None]:
        keys = tuple(record)
        if keys not in self._positions_by_keys:
            self._positions_by_keys[keys] = find_columns(keys, self._columns, self._stream.name)
        positions = self._positions_by_keys[keys]
        return {name: self._cell(name, record[keys[position]]) for name, position in positions.items()}

    def _cell(self, name: str, value: object) -> bytes | None:
        if value is None or isinstance(value, bytes):
            return value
        if isinstance(value, list | dict):
            if name not in self._wanted.nested:
                raise self._stream.error(f"{name!r} must be text or a number, not {type(value).__name__}")
        elif name == self._wanted.text and not isinstance(value, str):
            raise self._stream.error(f"no text under {name!r}")
        text = value.spelling if isinstance(value, TypedFloat) else cell_text(value) or ""
        return text.encode(errors="replace")  # Half of a surrogate pair, as in a post that was cut short, becomes "?".

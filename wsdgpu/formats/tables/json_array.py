"""JSON that is not laid out in lines: an array of rows, an object that holds one, or objects one after another."""

import json
import re
from collections.abc import Iterator
from typing import Any

from wsdgpu.core.errors import InputError
from wsdgpu.formats.format import Format
from wsdgpu.formats.streams.stream import BLOCK_BYTES, Stream
from wsdgpu.formats.tables.header import find_column
from wsdgpu.formats.tables.json_records import MAX_DEPTH, TOO_DEEP, RowCollector, is_too_deep, new_decoder
from wsdgpu.formats.tables.rows import Rows, Wanted

OPENING = re.compile(r'\s*\[\s*\{\s*"|\s*\{\s*\n\s*"[^"\n]*"\s*:')
SPACE = re.compile(r"\s*")
BETWEEN_VALUES = re.compile(r"\s*,?\s*")
DECODER = new_decoder()


def _read_rows(stream: Stream, wanted: Wanted) -> Iterator[Rows]:
    rows = RowCollector(stream, wanted, "row")
    size = 0
    is_first = True
    fault = None
    try:
        for number, (record, length) in enumerate(_records(stream, wanted), 1):
            rows.add(number, {wanted.text: record} if wanted.text and isinstance(record, str) else record)
            size += length
            if size >= BLOCK_BYTES:
                yield rows.finish(is_first=is_first)
                rows = RowCollector(stream, wanted, "row")
                size = 0
                is_first = False
    except _BrokenJsonError as error:
        fault = error
    yield rows.finish(is_first=is_first)  # The rows before a fault are kept.
    if fault:
        raise fault


class _BrokenJsonError(InputError):
    """The rest of the file cannot be parsed."""


def _records(stream: Stream, wanted: Wanted) -> Iterator[tuple[Any, int]]:
    """Yield each row, with about how many characters it takes. An array is parsed one element at a time."""
    text = stream.whole_text()
    position = _after(SPACE, text, 0)
    while position < len(text):
        if text[position] == "[":
            position = _after(SPACE, text, position + 1)
            while not text.startswith("]", position):
                record, end = _parse_value(text, position, stream)
                yield record, end - position
                position = _after(BETWEEN_VALUES, text, end)
            end = position + 1
        else:
            value, end = _parse_value(text, position, stream)
            inner = _inner_rows(value, wanted, stream)
            yield from ((record, (end - position) // len(inner)) for record in inner)
        position = _after(BETWEEN_VALUES, text, end)


def _after(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _parse_value(text: str, start: int, stream: Stream) -> tuple[Any, int]:
    try:
        value, end = DECODER.raw_decode(text, start)
        if end - start < MAX_DEPTH or not is_too_deep(text[start:end].encode()):
            return value, end
    except RecursionError:
        pass
    except ValueError as error:
        line = error.lineno if isinstance(error, json.JSONDecodeError) else None
        raise _BrokenJsonError(stream.name, line, f"broken JSON ({getattr(error, 'msg', error)})") from None
    raise _BrokenJsonError(stream.name, text.count("\n", 0, start) + 1, TOO_DEEP)


def _inner_rows(value: Any, wanted: Wanted, stream: Stream) -> list[Any]:
    """An object such as {"data": [...]} holds rows. Any other is one."""

    def is_row(record: Any) -> bool:
        return isinstance(record, dict) and find_column(list(record), wanted.required[0], stream.name) is not None

    if not isinstance(value, dict) or is_row(value):
        return [value]
    arrays = [inner for inner in value.values() if isinstance(inner, list)]
    tables = [array for array in arrays if any(map(is_row, array))]
    if not tables:  # The keys of these will show in the message.
        tables = [array for array in arrays if array and isinstance(array[0], dict)][:1]
    return [record for table in tables for record in table] or [value]


FORMAT = Format(
    "json",
    endings=(".json",),
    recognizes=lambda stream: OPENING.match(stream.sample),
    also_under=(".jsonl", ".ndjson"),
    has_other_uses=True,
    read_rows=_read_rows,
)

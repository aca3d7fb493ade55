"""Streaming JSON Lines. Arrow parses a clean block; any other is read line by line, to find what is wrong."""

import io
import json
import re
import secrets
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from wsdgpu.core.errors import WsdError
from wsdgpu.formats.read_options import ReadOptions
from wsdgpu.formats.streams.stream import BLOCK_BYTES, Stream, count_lines
from wsdgpu.formats.tables.corpus_rows import Rows
from wsdgpu.formats.tables.rows import find_column

MAX_ARROW_BYTES = 16 << 20  # a block this large has a line that Arrow would copy and then refuse
STRING = re.compile(rb'"(?:[^"\\]++|\\.?)*+"?')
# Never ends inside a character, an escape or a surrogate pair.
STRING_PART = re.compile(rb"(?:[^\\]{1,1024}+[\x80-\xbf]*+|\\u[dD][89abAB]..\\u....|\\u....|\\.?){1,1024}+")
SET_ASIDE = secrets.token_hex(16)  # a key that no input has


def read_jsonl(stream: Stream, options: ReadOptions) -> Iterator[Rows]:
    line = 1
    for block in stream.lines():
        count = count_lines(block) + (not block.endswith(b"\n"))
        rows = _parse_block(block, np.arange(line, line + count), options) if len(block) < MAX_ARROW_BYTES else None
        if rows is not None:
            yield rows
        elif parsed := _parse_lines(block, line, stream, options):
            yield Rows.from_lists(parsed)
        line += count


def _parse_block(block: bytes, lines: np.ndarray, options: ReadOptions) -> Rows | None:
    try:
        sample = _parse_object(io.BytesIO(block).readline())
        keys = [_spelling(tuple(sample), name) or name for name in options.columns]
        types = {key: pa.int64() if type(sample.get(key)) is int else pa.large_string() for key in keys}
        types[keys[0]] = pa.large_string()
        table = pyarrow.json.read_json(
            pa.BufferReader(block),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            pyarrow.json.ParseOptions(explicit_schema=pa.schema(types), unexpected_field_behavior="ignore"),
        )
        table.validate(full=True)
    except (ValueError, OverflowError, pa.ArrowException):
        return None
    found = [name for name, key in zip(options.columns, keys, strict=True) if table[key].null_count < len(table)]
    if len(table) != len(lines) or table[keys[0]].null_count or not set(found).issuperset(options.required):
        return None
    return Rows.from_table(lines, table, [table.column_names.index(key) for key in keys])


def _parse_lines(block: bytes, first_line: int, stream: Stream, options: ReadOptions) -> list[tuple[int, list]]:
    rows, faults = [], []
    seen: dict[str, Any] = {}
    for line, content in enumerate(block.splitlines(keepends=True), first_line):
        if content.isspace():
            continue
        try:
            record = _parse_object(content)
            seen |= record
            keys = [_spelling(tuple(record), name) for name in options.columns]
            values = [None if key is None else record[key] for key in keys]
            if not isinstance(values[0], str | bytes):
                raise ValueError(f"no text under {options.text_column!r}")
            rows.append((line, [None if value is None else _encode(value) for value in values]))
        except ValueError as error:
            faults.append((line, str(error)))
    lacking = [name for name in options.required if _spelling(tuple(seen), name) is None]
    if first_line == 1 and seen and lacking:
        raise WsdError(f"no key is named {lacking[0]!r}; the keys are {str(list(seen))[:200]}. Give one as an option")
    for fault in faults:
        stream.skip_row(*fault)
    return rows


def _parse_object(line: bytes) -> dict[str, Any]:
    try:
        record = json.loads(line.decode()) if len(line) <= BLOCK_BYTES else _parse_long(line)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not one JSON object on one line ({getattr(error, 'msg', error)})") from None
    if not isinstance(record, dict):
        raise ValueError("not a JSON object")
    return record


def _parse_long(line: bytes) -> object:
    """Give long strings as UTF-8, unescaped in parts: as `str` they can take four bytes for each character."""
    long: list[bytes] = []

    def set_aside(string: re.Match[bytes]) -> bytes:
        if string.end() - string.start() <= BLOCK_BYTES:
            return string[0]
        text = io.BytesIO()
        for part in STRING_PART.finditer(line, string.start() + 1, string.end() - 1):
            text.write(_encode(json.loads(b'"%b"' % part[0])))
        long.append(text.getvalue())
        return b'{"%b": %d}' % (SET_ASIDE.encode(), len(long) - 1)

    short = STRING.sub(set_aside, line).decode()
    return json.loads(short, object_hook=lambda record: long[record[SET_ASIDE]] if SET_ASIDE in record else record)


@lru_cache(256)
def _spelling(keys: tuple[str, ...], wanted: str) -> str | None:
    at = find_column(keys, wanted)
    return None if at is None else keys[at]


def _encode(value: object) -> bytes:
    """Half of a surrogate pair, as in a post that was cut short, becomes one question mark."""
    if isinstance(value, bytes):
        return value
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=bytes.decode)
    return text.encode(errors="replace")

"""JSON Lines. Arrow parses a clean block; any other is read line by line, to find what is wrong."""

import io
import json
import re
import secrets
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from wsdgpu.core.arrays import flat
from wsdgpu.core.errors import InputError
from wsdgpu.formats.format import Format
from wsdgpu.formats.streams.losses import Place
from wsdgpu.formats.streams.stream import BLOCK_BYTES, Stream, count_lines
from wsdgpu.formats.tables.header import find_columns
from wsdgpu.formats.tables.json_records import STRING, TOO_DEEP, RowCollector, is_too_deep, new_decoder
from wsdgpu.formats.tables.rows import Rows, Wanted

MAX_ARROW_BYTES = 16 << 20  # A block this large has a line that Arrow would copy and then refuse.
OPENING = re.compile(r'\s*\{\s*"[^\n]*(?:\}\s*\n|\Z)')
TWO_OBJECTS = re.compile(rb"[^{\[]*+\{[^\n]*\}[ \t\r]*\n\s*\{")
# Never ends inside a character, an escape or a surrogate pair.
STRING_PART = re.compile(rb"(?:[^\\]{1,1024}+[\x80-\xbf]*+|\\u[dD][89abAB]..\\u....|\\u....|\\.?){1,1024}+")
SET_ASIDE = secrets.token_hex(16)  # a key that no input has
DECODER = new_decoder()


def _read_rows(stream: Stream, wanted: Wanted) -> Iterator[Rows]:
    line = 1
    for block in stream.lines():
        count = count_lines(block) + (not block.endswith(b"\n"))
        rows = _parse_clean_block(block, np.arange(line, line + count), stream.name, wanted)
        if rows is None:
            rows = _parse_line_by_line(block, line, stream, wanted)
        if len(rows):
            yield rows
        line += count


def _parse_clean_block(block: bytes, lines: np.ndarray, file: str, wanted: Wanted) -> Rows | None:
    """Return None unless every line is an object whose wanted keys are spelled and typed as in the first."""
    if len(block) >= MAX_ARROW_BYTES:
        return None
    try:
        sample = _parse_line(io.BytesIO(block).readline())
        if not isinstance(sample, dict):
            return None
        sample_keys = list(sample)
        keys = {name: name for name in wanted.names}
        keys |= {name: sample_keys[position] for name, position in find_columns(sample_keys, keys, file).items()}
        types = {}
        for name, key in keys.items():
            types[key] = pa.int64() if type(sample.get(key)) is int and name != wanted.text else pa.string()
            if name in wanted.numbers:
                types[key] = pa.float64()
        table = pyarrow.json.read_json(
            pa.BufferReader(block),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            pyarrow.json.ParseOptions(explicit_schema=pa.schema(types), unexpected_field_behavior="ignore"),
        )
        table.validate(full=True)  # An escape can stand for half of a surrogate pair.
    except (ValueError, OverflowError, InputError, pa.ArrowException):
        return None
    if len(table) != len(lines):
        return None
    columns = {name: flat(table[key]) for name, key in keys.items() if table[key].null_count < len(table)}
    for name in wanted.required:
        if name not in columns or (columns[name].null_count and (name == wanted.text or name not in wanted.nested)):
            return None
    return Rows(Place(file, 0), lines, columns)


def _parse_line_by_line(block: bytes, first_line: int, stream: Stream, wanted: Wanted) -> Rows:
    rows = RowCollector(stream, wanted, "line")
    for line, content in enumerate(block.splitlines(keepends=True), first_line):
        if content.isspace():
            continue
        try:
            record = _parse_line(content)
        except ValueError as error:
            rows.add_fault(line, f"not one JSON object on one line ({getattr(error, 'msg', error)})")
        else:
            rows.add(line, record)
    return rows.finish(is_first=first_line == 1)


def _parse_line(line: bytes) -> Any:
    """Raises ValueError for anything but one value within the limit on nesting."""
    if is_too_deep(line):
        raise ValueError(TOO_DEEP)
    if len(line) > BLOCK_BYTES:
        return _parse_long_line(line)
    return DECODER.decode(line.decode().removeprefix("\ufeff"))  # Files that were joined keep their byte order marks.


def _parse_long_line(line: bytes) -> object:
    """Give long strings as UTF-8, unescaped in parts: as `str` they can take four bytes for each character."""
    long_strings: list[bytes] = []

    def set_aside(string: re.Match[bytes]) -> bytes:
        if string.end() - string.start() <= BLOCK_BYTES:
            return string[0]
        text = io.BytesIO()
        for part in STRING_PART.finditer(line, string.start() + 1, string.end() - 1):
            text.write(json.loads(b'"%b"' % part[0]).encode(errors="replace"))
        long_strings.append(text.getvalue())
        return b'{"%b": %d}' % (SET_ASIDE.encode(), len(long_strings) - 1)

    def put_back(record: dict[str, Any]) -> object:
        return long_strings[record[SET_ASIDE]] if SET_ASIDE in record else record

    return new_decoder(object_hook=put_back).decode(STRING.sub(set_aside, line).decode())


def _recognizes(stream: Stream) -> object:
    """In a .json file, one object on one line is more likely to hold the rows than to be one."""
    return OPENING.match(stream.sample) and (".json" not in stream.name[-10:].lower() or TWO_OBJECTS.match(stream.head))


FORMAT = Format(
    "jsonl", endings=(".jsonl", ".ndjson"), recognizes=_recognizes, also_under=(".json",), read_rows=_read_rows
)

"""Records as a table for people to read."""

import shutil
from collections.abc import Iterable
from typing import Any, BinaryIO

import pyarrow as pa

from wsdgpu.core.terminal import printable

# A stream's widest cells are not known in advance, so the first rows set the widths.
MEASURED_ROWS = 500
WIDEST = 48
LEAST_LAST_WIDTH = 24
GAP = "  "
HIDDEN = ("doc", "end", "start_in_sentence", "end_in_sentence")
LONG = ("gloss", "sentence")  # These come last.
DISPENSABLE = ("supersense", "start")  # on a narrow terminal, in this order


def write_readable(file: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    """Write records in columns, with each document's name above its rows and the last column cut to the terminal."""
    names = _shown_columns(schema)
    terminal_width = shutil.get_terminal_size().columns
    widths: dict[str, int] = {}
    document = "-"
    for table in filter(len, tables):
        for batch in table.to_batches(MEASURED_ROWS):
            records = [{**record, "sense": record.get("synset") or record["sense"]} for record in batch.to_pylist()]
            if not widths:
                widths = _widths(names, records, terminal_width)
                file.write(_line(list(widths), widths, terminal_width))
            for record in records:
                if record["doc"] not in (document, "-"):
                    file.write(f"── {printable(record['doc'])}\n".encode())
                document = record["doc"]
                file.write(_line([_cell(record[name]) for name in widths], widths, terminal_width))
        file.flush()


def _shown_columns(schema: pa.Schema) -> list[str]:
    # WordNet's keys are for programs; a synset's name tells people the lemma and the part of speech too.
    hidden = (*HIDDEN, "lemma", "pos", "synset") if "synset" in schema.names else HIDDEN
    shown = [name for name in schema.names if name not in hidden]
    return sorted(shown, key=lambda name: name in LONG)


def _widths(names: list[str], records: list[dict[str, Any]], terminal_width: int) -> dict[str, int]:
    """The width of each column that there is room for."""
    widths = {}
    for name in names:
        widest_cell = max(len(_cell(record[name])) for record in records)
        widths[name] = min(max(len(name), widest_cell), WIDEST)
    for name in DISPENSABLE:
        *leading, last = widths.values()
        if sum(leading) + len(GAP) * len(leading) + min(last, LEAST_LAST_WIDTH) > terminal_width:
            widths.pop(name, None)
    return widths


def _line(cells: list[str], widths: dict[str, int], terminal_width: int) -> bytes:
    *leading, last = cells
    line = "".join(cell.ljust(width) + GAP for cell, width in zip(leading, widths.values(), strict=False))
    room = max(terminal_width - len(line), LEAST_LAST_WIDTH)
    line += last if len(last) <= room else last[: room - 1] + "…"
    return line.rstrip().encode() + b"\n"


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    if isinstance(value, dict):
        return " ".join(map(_cell, value.values()))
    if isinstance(value, float):
        return f"{value:.2f}"
    return printable(" ".join(str(value).split()))

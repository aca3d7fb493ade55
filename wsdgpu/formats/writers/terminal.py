"""Records as a table for people to read."""

import shutil
from collections.abc import Iterable
from typing import Any, BinaryIO

import pyarrow as pa

from wsdgpu.core.terminal import printable

# A stream's widest cells are not known in advance, so the first rows set the widths.
MEASURED_ROWS, WIDEST = 500, 48
LEAST_LAST_WIDTH = 24
HIDDEN = ("doc", "end")
DISPENSABLE = ("supersense", "start")  # on a narrow terminal, in this order


def write_readable(file: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    """The name of each document stands above its rows, and the last column is cut to the terminal's width."""
    # WordNet's keys are for programs; a synset's name tells people the lemma and the part of speech too.
    hidden = (*HIDDEN, "lemma", "pos", "synset") if "synset" in schema.names else HIDDEN
    names = sorted(
        (name for name in schema.names if name not in hidden), key=lambda name: name in ("gloss", "sentence")
    )
    widths, document, columns = dict[str, int](), "-", shutil.get_terminal_size().columns

    def line(cells: list[str]) -> bytes:
        lead = "".join(cell.ljust(width) + "  " for cell, width in zip(cells[:-1], widths.values(), strict=False))
        room = max(columns - len(lead), LEAST_LAST_WIDTH)
        return (lead + (cells[-1] if len(cells[-1]) <= room else cells[-1][: room - 1] + "…")).rstrip().encode() + b"\n"

    for table in filter(len, tables):
        for batch in table.to_batches(MEASURED_ROWS):
            records = [{**record, "sense": record.get("synset") or record["sense"]} for record in batch.to_pylist()]
            if not widths:
                widths = _widths(names, records, columns)
                file.write(line(list(widths)))
            for record in records:
                if record["doc"] != document and (document := record["doc"]) != "-":
                    file.write(f"── {printable(document)}\n".encode())
                file.write(line([_cell(record[name]) for name in widths]))
        file.flush()


def _widths(names: list[str], records: list[dict[str, Any]], columns: int) -> dict[str, int]:
    """Of the columns to show."""
    widths = {name: min(max(len(name), *(len(_cell(one[name])) for one in records)), WIDEST) for name in names}
    for name in DISPENSABLE:
        *lead, last = widths.values()
        if sum(lead) + 2 * len(lead) + min(last, LEAST_LAST_WIDTH) > columns:
            widths.pop(name, None)
    return widths


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    if isinstance(value, dict):
        return " ".join(map(_cell, value.values()))
    return (
        f"{value:.2f}" if isinstance(value, float) else printable(" ".join(str("" if value is None else value).split()))
    )

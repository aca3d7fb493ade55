"""Writing the table of counts to a file, and printing it."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import pyarrow as pa

from wsdgpu.analysis.counting.grouping import decoded
from wsdgpu.analysis.counting.report import CORPUS_REPORT
from wsdgpu.core.errors import WsdError
from wsdgpu.core.terminal import printable
from wsdgpu.formats.record_files import COUNTS_MARK
from wsdgpu.formats.streams.sources import PathLike
from wsdgpu.formats.writers.outputs import Kind, Output
from wsdgpu.formats.writers.records import ENCODED_ROWS, FORMATS, SAMPLE_BYTES

TABLE_ENDINGS = [ending for ending in (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet") if ending in FORMATS]
PAGE_ENDINGS = (".html", ".htm")
MEASURED_ROWS = 10_000  # The first rows set the widths of a printed table.
WIDEST = 48


def ending_of(location: PathLike) -> str:
    """Return the ending of a path or URL, in lower case."""
    return os.path.splitext(location)[1].lower()


def counts_output(location: PathLike, inputs: Iterable[Any], overwrite: bool) -> Output:
    """Where to write the table or the report. Raises WsdError for an unknown ending, or for a file that must stay."""
    ending = ending_of(location)
    if ending in PAGE_ENDINGS:
        return Output(location, CORPUS_REPORT.kind, inputs=inputs, overwrite=overwrite)
    if ending not in TABLE_ENDINGS:
        raise WsdError(f"{location}: the ending picks the format. Use {', '.join(TABLE_ENDINGS)} or .html")

    def recognizes(file: BinaryIO) -> bool:
        names = [name for name in _written_columns(file, ending) if name != "synset"]
        return names[:2] == ["lemma", "pos"] and names[-3:] == [COUNTS_MARK, "share_high", "expected"]

    kind = Kind("holds no counts, or counts with columns or edits of your own", recognizes)
    return Output(location, kind, inputs=inputs, overwrite=overwrite)


def write_counts(output: Output, counts: pa.Table) -> None:
    """Write the table in the format of the output's ending."""
    parts = (decoded(counts[start : start + ENCODED_ROWS]) for start in range(0, len(counts), ENCODED_ROWS))
    with output.open() as file:
        FORMATS[ending_of(output.location)].write(file, decoded(counts[:0]).schema, parts)


def readable_lines(counts: pa.Table) -> Iterator[str]:
    """Yield the table as lines for a terminal."""
    widths: list[int] = []
    for start in range(0, len(counts), MEASURED_ROWS):
        rows = [_readable_cells(row) for row in decoded(counts[start : start + MEASURED_ROWS]).to_pylist()]
        if not widths:
            rows.insert(0, {name: printable(name) for name in rows[0]})
            widths = [min(max(len(row[name]) for row in rows), WIDEST) for name in rows[0]]
        for row in rows:
            cells = []
            for (name, cell), width in zip(row.items(), widths, strict=True):
                cells.append(cell.rjust(width) if name in ("count", "share", "expected") else cell.ljust(width))
            yield "  ".join(cells).rstrip()


def _readable_cells(row: dict[str, Any]) -> dict[str, str]:
    cells = {}
    for name, value in row.items():
        if name == COUNTS_MARK:
            cells["95% interval"] = f"{value:.1%} to {row['share_high']:.1%}"
        elif value is None:
            cells[name] = ""
        elif name != "share_high":
            cells[name] = printable(format(value, {"count": ",", "share": ".1%", "expected": ",.1f"}.get(name, "")))
    return cells


def _written_columns(file: BinaryIO, ending: str) -> list[str]:
    """The header of a table that we wrote. A spreadsheet saves CSV without our quotes, and so makes it the user's."""
    if ending == ".csv":
        return re.findall(r'(?:^|,)"([^"]*)"|,[^"]', file.readline(SAMPLE_BYTES).decode())
    if ending == ".jsonl":
        return list(json.loads(file.readline(SAMPLE_BYTES)))
    columns_of = FORMATS[ending].columns_of
    return columns_of(file) if columns_of else []

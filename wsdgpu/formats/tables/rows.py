"""What table readers share: finding the header and its columns, and reading cells as they were typed."""

import csv
import io
import json
import logging
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from wsdgpu.core.errors import WsdError
from wsdgpu.formats.streams.whole_file import LINE_END, MAX_FILE_BYTES, check_size, read_text

TABLE_ENDINGS = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx")
SEPARATORS = ",\t;|"
NO_SEPARATOR = "\x1f"  # for a table of one column, whose commas are text
HEADER_SEARCH_LINES = 100

# A place such as "train.csv, line 12", and the cells by wanted name. An empty cell is "", an absent column is absent.
Row = tuple[str, dict[str, str]]


@dataclass(frozen=True)
class Layout:
    separator: str
    header_line: int  # from 1, so also the number of lines to skip, empty ones included, to reach the data
    names: tuple[str, ...]


def find_column(names: Sequence[str], wanted: str) -> int | None:
    """Where `wanted` is in `names`. An exact match wins; otherwise letter case and stray spaces do not count."""
    found = [index for index, name in enumerate(names) if name == wanted]
    found = found or [index for index, name in enumerate(names) if _plain(name) == _plain(wanted)]
    if len(found) > 1:
        raise WsdError(f"{len(found)} columns are named {wanted!r}. Rename all but one")
    return found[0] if found else None


def find_layout(head: str, wanted: Sequence[str]) -> Layout:
    """Find the first line of CSV or TSV text that names every wanted column. Errors do not name the file."""
    lines = LINE_END.split(head.removeprefix("\ufeff"), HEADER_SEARCH_LINES)[:HEADER_SEARCH_LINES]
    declared = re.match(r'"?sep=(.)', lines[0], re.IGNORECASE)
    candidates = [
        Layout(separator if len(names) > 1 else NO_SEPARATOR, number, names)
        for number, line in enumerate(lines, 1)
        for separator in (declared[1] if declared else SEPARATORS)
        if (names := _split_header(line, separator))
    ]
    return candidates[_find_header([layout.names for layout in candidates], wanted)]


def read_rows(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    encoding: str | None = None,
    head_only: bool = False,
) -> Iterator[Row]:
    """The rows of a local table that are not empty. `head_only` is for a look at the start of a file of any size."""
    ending = path.suffix.lower()
    if ending in (".parquet", ".xlsx"):
        if not head_only:
            check_size(path, path.stat().st_size)
        return (_parquet_rows if ending == ".parquet" else _excel_rows)(path, required, optional)
    read = _json_rows if ending in (".jsonl", ".ndjson") else _separated_rows
    return read(read_text(path, encoding, head_only=head_only), str(path), required, optional)


def arrow_rows(
    names: Sequence[str], batches: Iterable[pa.RecordBatch], name: str, required: Sequence[str], optional: Sequence[str]
) -> Iterator[Row]:
    """The rows of Arrow data, in the form that `read_rows` gives."""
    positions = _positions(names, name, required, optional)
    records = (
        record
        for batch in batches
        for record in zip(*(batch.column(index).to_pylist() for index in positions.values()), strict=True)
    )
    in_order = {wanted: index for index, wanted in enumerate(positions)}
    return _pick(((f"{name}, row {number}", record) for number, record in enumerate(records, 1)), in_order)


def _plain(name: str) -> str:
    return " ".join(name.replace("\ufeff", "").split()).casefold()


def _split_header(line: str, separator: str) -> tuple[str, ...]:
    try:
        return tuple(next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
    except (csv.Error, ValueError):
        return ()


def _find_header(candidates: Sequence[Sequence[str]], wanted: Sequence[str]) -> int:
    lacking = [[name for name in wanted if _plain(name) not in map(_plain, names)] for names in candidates]
    if [] in lacking:
        return lacking.index([])
    if not any(map(any, candidates)):
        raise WsdError("the table is empty")
    filled = [[name for name in names if name.strip()] for names in candidates]
    nearest = min(range(len(filled)), key=lambda index: (len(lacking[index]), len(filled[index]) < 2))
    raise WsdError(
        f"no column is named {' or '.join(map(repr, lacking[nearest]))}; the header seems to be "
        f"{str(filled[nearest])[:200]}. Rename the column, or name it with an option such as --text-column"
    )


def _positions(names: Sequence[str], place: str, required: Sequence[str], optional: Sequence[str]) -> dict[str, int]:
    try:
        _find_header([names], required)
        found = {wanted: find_column(names, wanted) for wanted in (*required, *optional)}
    except WsdError as error:
        raise WsdError(f"{place}: {error}") from None
    return {wanted: index for wanted, index in found.items() if index is not None}


def _pick(records: Iterable[tuple[str, Sequence[object]]], positions: dict[str, int]) -> Iterator[Row]:
    for place, record in records:
        cells = {name: _cell(record[at], name, place) if at < len(record) else "" for name, at in positions.items()}
        repeats_header = len(cells) > 1 and all(cell.strip().lower() == name.lower() for name, cell in cells.items())
        if any(cell.strip() for cell in cells.values()) and not repeats_header:
            yield place, cells


def _cell(value: object, column: str, place: str) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | dict | bytes):
        raise WsdError(f"{place}: {column!r} must be text or a number, not {type(value).__name__}")
    if isinstance(value, float) and value.is_integer():  # a column of whole numbers with a gap becomes floats
        return str(int(value))
    return "" if value is None or value != value else str(value)


def _separated_rows(text: str, name: str, required: Sequence[str], optional: Sequence[str]) -> Iterator[Row]:
    try:
        layout = find_layout(text, required)
    except WsdError as error:
        raise WsdError(f"{name}: {error}") from None
    positions = _positions(layout.names, f"{name}, line {layout.header_line}", required, optional)
    header, *lines = islice(io.StringIO(text, newline=""), layout.header_line - 1, None)
    width = len(layout.names)
    if layout.separator == "\t" and all(line.count("\t") == width - 1 for line in lines if line.strip()):
        lines = ["\t".join(map(_quote, line.rstrip("\r\n").split("\t"))) for line in lines]
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    # Spaces count in offsets, so they are dropped only where the header shows that they are padding.
    padded = f"{layout.separator} " in header
    reader = csv.reader(lines, delimiter=layout.separator, strict=True, skipinitialspace=padded)
    while True:
        place = f"{name}, line {layout.header_line + reader.line_num + 1}"
        try:
            record = next(reader, None)
        except csv.Error:
            raise WsdError(
                f"{place}: a cell opens with a quote but does not end with one. "
                "Put the whole cell in quotes, and double the quotes inside it"
            ) from None
        if record is None:
            return
        if any(cell.strip() for cell in record[width:]):
            raise WsdError(
                f"{place}: {len(record)} cells under a header of {width}. Quote text that has {layout.separator!r}"
            )
        yield from _pick([(place, record)], positions)


def _quote(cell: str) -> str:
    """Spreadsheets quote the cells of TSV and scripts do not, so an opening quote may be part of the text."""
    quoted = len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in cell[1:-1].replace('""', "")
    return cell if quoted else '"' + cell.replace('"', '""') + '"'


def _json_rows(text: str, name: str, required: Sequence[str], optional: Sequence[str]) -> Iterator[Row]:
    decoder = json.JSONDecoder(parse_int=str, parse_float=str)
    positions: dict[tuple[str, ...], dict[str, int]] = {}
    for number, line in enumerate(LINE_END.split(text), 1):
        if not line.strip():
            continue
        place = f"{name}, line {number}"
        try:
            record = decoder.decode(line)
        except (ValueError, RecursionError) as error:
            raise WsdError(f"{place}: not one JSON object on one line ({getattr(error, 'msg', error)})") from None
        if not isinstance(record, dict):
            raise WsdError(f"{place}: not a JSON object")
        if (names := tuple(record)) and names not in positions:
            positions[names] = _positions(names, place, required, optional)
        yield from _pick([(place, list(record.values()))], positions.get(names, {}))


def _parquet_rows(path: Path, required: Sequence[str], optional: Sequence[str]) -> Iterator[Row]:
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            yield from arrow_rows(file.schema_arrow.names, file.iter_batches(1024), str(path), required, optional)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise WsdError(f"{path}: not a readable Parquet file ({error})") from None


def _excel_rows(path: Path, required: Sequence[str], optional: Sequence[str]) -> Iterator[Row]:
    """The rows of every sheet that has the required columns."""
    sheets = _excel_sheets(path)
    errors = {}
    for title, records in sheets.items():
        heads = [[_cell(value, "", title) for value in record] for record in records[:HEADER_SEARCH_LINES]]
        try:
            header = _find_header(heads, required)
        except WsdError as error:
            errors[title] = error
            continue
        name = f"{path}, sheet {title}" if len(sheets) > 1 else str(path)
        placed = [(f"{name}, row {number}", record) for number, record in enumerate(records, 1)]
        yield from _pick(placed[header + 1 :], _positions(heads[header], name, required, optional))
    if errors and len(errors) == len(sheets):
        raise WsdError(f"{path}: {next(iter(errors.values()))}")
    for title, cause in errors.items():
        if sheets[title]:
            logging.getLogger(__name__).warning("%s: skipped sheet %s, as %s", path, title, cause)


def _excel_sheets(path: Path) -> dict[str, list[list[object]]]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        with (
            warnings.catch_warnings(action="ignore"),  # about styles and extensions that we do not read
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some writers state a wrong size
            return {sheet.title: [list(map(_shown, row)) for row in sheet.iter_rows()] for sheet in book.worksheets}
    except WsdError:
        raise
    except Exception as error:  # openpyxl has no error type of its own for a damaged file
        raise WsdError(f"{path}: not a readable .xlsx file ({error})") from None


def _shown(cell: Any) -> object:
    """A number that the sheet shows with leading zeros keeps them."""
    if isinstance(cell.value, int) and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    return cell.value

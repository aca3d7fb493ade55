"""Writing records in each format, and recognizing the files that were written so.

A writer takes a binary file, the schema, the tables, and `spread`: a `map` that may encode them on other threads.
"""

import csv
import json
import os
import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from typing import BinaryIO, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from wsdgpu.core.arrays import strings
from wsdgpu.core.schemas import (
    END_IN_SENTENCE,
    FAMILIARITY,
    RANKED_SENSES,
    RECORDS,
    SENTENCE,
    START_IN_SENTENCE,
    SUPERSENSE_PROBABILITY,
    WORDNET_COLUMNS,
)
from wsdgpu.formats.keys import write_answers
from wsdgpu.formats.writers.joining import all_rows, constant, join, replaced
from wsdgpu.formats.writers.json_text import json_lines, json_values
from wsdgpu.formats.writers.outputs import Kind
from wsdgpu.formats.writers.parquet import write_parquet
from wsdgpu.formats.writers.xlsx import workbook_columns, write_xlsx

ANSWER_ENDINGS = (".ans", ".key")  # their tables have an `item` column too
OWN_COLUMNS = (
    *RECORDS.names,
    *WORDNET_COLUMNS,
    SUPERSENSE_PROBABILITY.name,
    FAMILIARITY.name,
    RANKED_SENSES.name,
    SENTENCE.name,
    START_IN_SENTENCE.name,
    END_IN_SENTENCE.name,
)
FIRST_COLUMNS = ["doc", "start", "end", "text", "lemma"]  # of the records of every release
# What a spreadsheet would run: anything after =, or after a sign or @ unless the cell is a plain number.
FORMULA = r"^(\s*(?:=|[-+@][0-9.]*[^0-9.]))"
CONLLU_MARK = b"# generator = wsdgpu\n"
ENCODED_ROWS = 1 << 16
SAMPLE_BYTES = 1 << 20  # of a file of JSON Lines, in which to look for a column of the user's own


def write_jsonl(file: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table], spread: Callable = map) -> None:
    """Write a JSON object for each row."""
    batches = (batch for table in tables for batch in table.to_batches(ENCODED_ROWS) if len(batch))
    for lines in spread(json_lines, batches):
        file.write(lines)
        file.flush()


def write_csv(file: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table], spread: Callable = map) -> None:
    """Write a header and the rows. A cell that a spreadsheet would run gets an apostrophe before it."""
    pyarrow.csv.write_csv(pa.table([pa.nulls(0)] * len(schema), schema.names), file)
    for lines in spread(_csv_lines, tables):
        file.write(lines)


def write_tsv(file: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table], spread: Callable = map) -> None:
    """Like `write_csv`, with tabs between the cells and no quotes. Tabs and line ends in a cell become spaces."""
    header = pa.table([strings([name]) for name in schema.names], schema.names)
    for lines in spread(_tsv_lines, chain([header], filter(len, tables))):
        file.write(lines)


def write_conllu(file: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table], spread: Callable = map) -> None:
    """Write tables whose one column holds lines of CoNLL-U, after a comment by which the file is known as ours."""
    file.write(CONLLU_MARK)
    for table in filter(len, tables):
        file.write(all_rows(table.column(0).combine_chunks()))


def write_workbook(file: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table], spread: Callable = map) -> None:
    """Write an Excel workbook, with as many sheets as the rows need."""
    write_xlsx(file, schema.names, spread(_flat, tables))


def write_answer_lines(
    file: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table], spread: Callable = map, *, with_item: bool
) -> None:
    """Write Senseval's `item id sense` lines, or without `with_item` its `id sense` lines."""
    for table in tables:
        items, ids, senses = (table[name].to_pylist() for name in ("item", "doc", "sense"))
        write_answers(file, items, ids, senses, with_item=with_item)


def _spreadsheet_columns(table: pa.Table) -> list[pa.ChunkedArray]:
    columns = []
    for column in _flat(table).columns:
        is_text = "string" in str(column.type)
        columns.append(pc.replace_substring_regex(column, FORMULA, r"'\1") if is_text else column)
    return columns


def _tsv_lines(table: pa.Table) -> pa.Buffer:
    cells = []
    for column in _spreadsheet_columns(table):
        text = column.combine_chunks().cast(pa.large_string()).fill_null(constant(""))
        cells.append(replaced(text, dict.fromkeys("\t\r\n", " ")))
    return all_rows(join(pc.binary_join_element_wise(*cells, constant("\t")), "\n"))


def _csv_lines(table: pa.Table) -> pa.Buffer:
    columns = _spreadsheet_columns(table)
    lines = pa.BufferOutputStream()
    pyarrow.csv.write_csv(pa.table(columns, table.column_names), lines, pyarrow.csv.WriteOptions(include_header=False))
    return lines.getvalue()


def _flat(table: pa.Table) -> pa.Table:
    """Lists and structs become JSON."""
    columns = []
    for column in table.columns:
        columns.append(json_values(column.combine_chunks()) if pa.types.is_nested(column.type) else column)
    return pa.table(columns, table.column_names)


def _parquet_columns(file: BinaryIO) -> list[str]:
    return pq.read_schema(file).names


def _jsonl_columns(file: BinaryIO) -> list[str]:
    if file.read(len(b'{"doc":')) != b'{"doc":':
        return []
    file.seek(0)
    keys = (key for line in file.readlines(SAMPLE_BYTES) for key in json.loads(line))
    return list(dict.fromkeys(keys))


def _csv_columns(file: BinaryIO) -> list[str]:
    """We quote the header. A spreadsheet does not, so a file that the user has corrected and saved is not ours."""
    header = file.readline(SAMPLE_BYTES)
    return next(csv.reader([header.decode()])) if header.startswith(b'"doc",') else []


def _tsv_columns(file: BinaryIO) -> list[str]:
    return file.readline(SAMPLE_BYTES).decode().removesuffix("\n").split("\t")


def _conllu_columns(file: BinaryIO) -> list[str]:
    return RECORDS.names if file.read(len(CONLLU_MARK)) == CONLLU_MARK else []


def _holds_answers(file: BinaryIO, fields: int) -> bool:
    line_pattern = re.compile(rb" ".join([rb"[^\s\0]+"] * fields) + rb"\n")
    return all(map(line_pattern.fullmatch, iter(partial(file.readline, SAMPLE_BYTES), b"")))


class RecordFormat(NamedTuple):
    """How to write records in one format, and how to read the columns' names of a file that we wrote."""

    write: Callable[..., None]
    columns_of: Callable[[BinaryIO], list[str]] | None = None  # None for lines of answers
    answer_fields: int = 0


FORMATS = {
    ".parquet": RecordFormat(write_parquet, _parquet_columns),
    ".jsonl": RecordFormat(write_jsonl, _jsonl_columns),
    ".csv": RecordFormat(write_csv, _csv_columns),
    ".tsv": RecordFormat(write_tsv, _tsv_columns),
    ".conllu": RecordFormat(write_conllu, _conllu_columns),
    ".xlsx": RecordFormat(write_workbook, workbook_columns),
    ".ans": RecordFormat(partial(write_answer_lines, with_item=True), answer_fields=3),
    ".key": RecordFormat(partial(write_answer_lines, with_item=False), answer_fields=2),
}


def records_kind(ending: str, carried: Iterable[str]) -> Kind:
    """The kind of a file of records. With a column that is neither ours nor `carried`, a file is the user's work."""
    _, columns_of, answer_fields = FORMATS[ending]
    if columns_of is None:
        return Kind("does not hold one answer a line", partial(_holds_answers, fields=answer_fields))
    known = {*OWN_COLUMNS, *carried}

    def recognizes(file: BinaryIO) -> bool:
        columns = columns_of(file)
        return _are_of_records(columns) and known.issuperset(columns)

    return Kind("holds no records, or records with columns or edits of your own", recognizes)


def holds_records(path: str) -> bool:
    """Whether a local file is one that `label` wrote, and so no part of a corpus."""
    ending = os.path.splitext(path)[1].lower()
    if ending not in FORMATS:
        return False
    columns_of = FORMATS[ending].columns_of
    try:
        if columns_of is None or not os.path.getsize(path):
            return True
        with open(path, "rb") as file:
            return _are_of_records(columns_of(file))
    except (OSError, ValueError, TypeError, RecursionError, csv.Error, pa.ArrowException):
        return False


def _are_of_records(columns: list[str]) -> bool:
    return columns[: len(FIRST_COLUMNS)] == FIRST_COLUMNS and "source" in columns

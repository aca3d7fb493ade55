"""Writing records. Each writer takes a binary file, the schema and the tables."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from wsdgpu.core.schemas import RECORDS
from wsdgpu.formats.keys import write_answers
from wsdgpu.formats.writers.json_text import json_lines, json_values
from wsdgpu.formats.writers.parquet import write_parquet
from wsdgpu.formats.writers.xlsx import is_records_workbook, write_xlsx

ANSWER_ENDINGS = (".ans", ".key")  # their tables have an `item` column too
# What a spreadsheet would run: anything after =, or after a sign or @ unless the cell is a plain number.
FORMULA = r"^(\s*(?:=|[-+@][0-9.]*[^0-9.]))"
OWN_OPENING = re.compile(rb'"doc","start","end","text","lemma",|\{"doc":.*,"start":.*,"lemma":.*,"source":|\Z')


def write_jsonl(file: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    for table in tables:
        for batch in filter(len, table.to_batches(1 << 16)):
            file.write(json_lines(batch))
        file.flush()


def write_csv(file: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    pyarrow.csv.write_csv(pa.table([pa.nulls(0)] * len(schema), schema.names), file)
    for table in map(_flat, tables):
        columns = [
            pc.replace_substring_regex(column, FORMULA, r"'\1") if "string" in str(column.type) else column
            for column in table.columns
        ]
        pyarrow.csv.write_csv(
            pa.table(columns, table.column_names), file, pyarrow.csv.WriteOptions(include_header=False)
        )


def write_workbook(file: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    write_xlsx(file, schema.names, map(_flat, tables))


def write_answer_lines(file: BinaryIO, schema: pa.Schema, tables: Iterable[pa.Table], *, with_item: bool) -> None:
    for table in tables:
        write_answers(file, *(table[name].to_pylist() for name in ("item", "doc", "sense")), with_item=with_item)


WRITERS: dict[str, Callable[[BinaryIO, pa.Schema, Iterable[pa.Table]], None]] = {
    ".parquet": write_parquet,
    ".jsonl": write_jsonl,
    ".csv": write_csv,
    ".xlsx": write_workbook,
    ".ans": partial(write_answer_lines, with_item=True),
    ".key": partial(write_answer_lines, with_item=False),
}


def holds_records(path: str) -> bool:
    """Whether one of these writers made this local file."""
    ending = path[path.rfind(".") :].lower()
    if ending not in WRITERS or ending in ANSWER_ENDINGS:
        return ending in ANSWER_ENDINGS
    try:
        with open(path, "rb") as file:
            if ending == ".parquet":
                return pq.read_schema(file).names[: len(RECORDS)] == RECORDS.names
            return is_records_workbook(file) if ending == ".xlsx" else bool(OWN_OPENING.match(file.readline(4096)))
    except (OSError, pa.ArrowException):
        return False


def _flat(table: pa.Table) -> pa.Table:
    """Lists and structs become JSON."""
    columns = [
        json_values(column.combine_chunks()) if pa.types.is_nested(column.type) else column for column in table.columns
    ]
    return pa.table(columns, table.column_names)

import csv
import datetime
import io
import json

import numpy as np
import openpyxl
import openpyxl.utils.escape
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wsdgpu.core.schemas import RANKED_SENSES, RECORDS
from wsdgpu.formats.writers import parquet
from wsdgpu.formats.writers import xlsx as records_xlsx
from wsdgpu.formats.writers.codes import coded
from wsdgpu.formats.writers.records import FORMATS, holds_records
from wsdgpu.formats.writers.terminal import write_readable

SCHEMA = RECORDS.append(RANKED_SENSES)
RECORD = {"doc": "a", "start": 4, "end": 8, "text": "bank", "lemma": "bank", "pos": "n", "sense": "01"}
RECORD |= {"probability": 0.5, "source": "expert", "ranked": [{"sense": "01", "probability": 0.5}]}


def written(ending, rows, schema=SCHEMA):
    file, table = io.BytesIO(), pa.Table.from_pylist(rows, schema)
    FORMATS[ending].write(file, schema, [table[:1], table[:0], table[1:]])
    file.seek(0)
    return file


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.none() | st.text() | st.text('\\"\n\0\x1f\u2028é')))
def test_json_lines_and_parquet_give_back_any_text(strings):
    rows = [RECORD | {"sense": text, "ranked": text and [{"sense": text, "probability": 1}] * 2} for text in strings]
    rows = [row | {"ranked": []} if row["ranked"] == "" else row for row in rows]
    assert list(map(json.loads, written(".jsonl", rows).read().decode().splitlines())) == rows
    assert pq.read_table(written(".parquet", rows)).to_pylist() == rows


def test_json_lines_take_carried_types():
    table = pa.table({"day": [datetime.date(2020, 1, 2)], "x": [float("nan")], "yes": [True], "none": [None]})
    found = json.load(written(".jsonl", table.to_pylist(), table.schema))
    assert found == {"day": "2020-01-02", "x": None, "yes": True, "none": None}


def test_csv_disarms_formulas_and_nothing_else():
    senses = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "-1.5", "-", "+", 'a,"b"\n', "NA"]
    text = written(".csv", [RECORD | {"sense": sense} for sense in senses]).read().decode()
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["sense"] for row in rows] == ["'" + sense for sense in senses[:5]] + senses[5:]
    assert json.loads(rows[0]["ranked"]) == RECORD["ranked"]


def test_a_workbook_keeps_text_as_text_and_goes_on_to_another_sheet(monkeypatch):
    monkeypatch.setattr(records_xlsx, "SHEET_ROWS", 2)
    rows = [RECORD | {"sense": sense, "probability": 0.9} for sense in ["=1+1", "01", "a\0b"]]
    sheets = openpyxl.load_workbook(written(".xlsx", rows)).worksheets
    cells = [(row[6].value, row[6].data_type, row[7].value) for sheet in sheets for row in sheet.iter_rows(min_row=2)]
    assert len(sheets) == 2 and cells == [("=1+1", "s", 0.9), ("01", "s", 0.9), ("a\ufffdb", "s", 0.9)]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.none() | st.text(min_size=1) | st.text(" <>&\"'\r\n\t=é\x1b", min_size=1), min_size=1))
def test_a_workbook_gives_back_any_text(strings):
    sheet = openpyxl.load_workbook(written(".xlsx", [RECORD | {"sense": text} for text in strings])).active
    expected = [text and records_xlsx.NOT_IN_XML.sub("\ufffd", text) for text in strings]
    assert [row[6:8] for row in sheet.values] == [("sense", "probability"), *((text, 0.5) for text in expected)]


def test_a_workbook_takes_carried_types_and_cuts_long_cells():
    table = pa.table({"=day": [datetime.date(2020, 1, 2)], "x": [float("nan")], "n": [3], "long": ["é" * 40_000]})
    sheet = openpyxl.load_workbook(written(".xlsx", table.to_pylist(), table.schema)).active
    assert list(sheet.values) == [("=day", "x", "n", "long"), ("2020-01-02", None, 3, "é" * 32_767)]
    assert sheet["A1"].data_type == "s" and sheet.freeze_panes == "A2"


@pytest.mark.parametrize(
    ("columns", "shown"), [(200, "start text sense"), (105, "start text sense"), (96, "text sense")]
)
def test_the_terminal_table_lines_up_and_fits(monkeypatch, columns, shown):
    monkeypatch.setenv("COLUMNS", str(columns))
    more = {"synset": "depository_financial_institution.n.01", "supersense": "noun.group", "gloss": "word " * 50}
    table = pa.Table.from_pylist([RECORD | more, RECORD | more | {"synset": "bank.n.01"}]).drop_columns("ranked")
    write_readable(file := io.BytesIO(), table.schema, [table])
    header, _, *rows = file.getvalue().decode().splitlines()
    assert " ".join(header.split()).startswith(shown) and ("supersense" in header) == (columns == 200)
    assert {(row.index("expert"), len(row)) for row in rows} == {(header.index("source"), columns)}


@pytest.mark.parametrize("ending", [".jsonl", ".csv", ".parquet", ".xlsx"])
@pytest.mark.parametrize("rows", [[], [RECORD]])
def test_our_own_files_are_told_from_others(tmp_path, ending, rows):
    path = tmp_path / f"out{ending}"
    path.write_bytes(written(ending, rows).read())
    assert holds_records(str(path))
    path.write_text('{"doc":"a","text":"bank"}\n')
    assert not holds_records(str(path))


def test_a_workbook_keeps_long_ids_exact():
    ids = [2**53 + 1, -(10**15), 10**15 - 1, None]
    table = pa.table({"id": ids, "note": ["a_x000D_b"] * 4})
    sheet = openpyxl.load_workbook(written(".xlsx", table.to_pylist(), table.schema)).active
    assert [row[0] for row in sheet.values] == ["id", "9007199254740993", "-1000000000000000", 10**15 - 1, None]
    assert openpyxl.utils.escape.unescape(sheet["B2"].value) == "a_x000D_b"


@pytest.mark.parametrize("seed", range(8))
def test_parquet_from_codes_is_read_as_the_strings_themselves(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(parquet, "ROW_GROUP_BYTES", 20_000)
    schema = pa.schema([("sense", pa.string()), ("day", pa.timestamp("ms", "Europe/Oslo")), ("n", pa.large_string())])
    dictionaries = [pa.array([None, *map(str, rng.integers(0, 50, size))]) for size in (2, 300, 300)]
    tables = []
    for rows in rng.integers(0, 900, 12):
        dictionary = dictionaries[rng.integers(3)]
        senses = coded(dictionary, rng.integers(0, len(dictionary), rows))
        others = [pa.array(np.arange(rows)).cast(field.type) for field in list(schema)[1:]]
        tables.append(pa.table([senses if rng.random() < 0.8 else senses.cast(pa.string()), *others], schema.names))
    parquet.write_parquet(file := io.BytesIO(), schema, tables)
    expected = pa.concat_tables(table.cast(schema) for table in tables)
    assert pq.read_table(file) == expected and pq.ParquetFile(file).num_row_groups > 1
    assert pl.read_parquet(file.getvalue()).equals(pl.from_arrow(expected))

import csv
import random

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from damage import read_damaged
from wsdgpu.core.errors import WsdError
from wsdgpu.formats.streams import stream as streams
from wsdgpu.formats.tables.files import read_rows
from wsdgpu.formats.tables.header import find_column

WANTED = ["text", "sense"]
ROWS = [{"text": "Un café, noir", "sense": "01"}, {"text": 'a "b"', "sense": "NA"}]


def read(path, content=None, **options):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return [cells for _, cells in read_rows(path, WANTED, **options)]


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_find_column():
    assert find_column(["id", " Text\xa0"], "text") == 1
    assert find_column(["Text", "text"], "text") == 1
    assert find_column(["id"], "text") is None
    with pytest.raises(WsdError, match="2 columns are named 'text'"):
        find_column(["TEXT", "Text"], "text")


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("Bank, 2024;\r\n\r\nID;Text\r\n1;a", "a"),
        ("Exported by,Ann\nid,text\n1,a", "a"),
        ("My export, 2024\nurl,text,year\nu,a,1", "a"),
        ("sep=:\nid:text\n1:a", "a"),
        ("text\na, b; c\n", "a, b; c"),
    ],
)
def test_the_header_and_the_separator_are_found(tmp_path, content, text):
    (tmp_path / "a.csv").write_bytes(content.encode())
    assert [row.cells for row in read_rows(tmp_path / "a.csv", ["text"])] == [{"text": text}]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'text,sense\n"Un café, noir",01\n"a ""b""",NA'),
        ("a.csv", '\ufeffsep=;\r\nMy data;\r\n;\r\n TEXT ;Sense\r\nUn café, noir;01\r\n;\r\n\r\n"a ""b""";NA;\r\n'),
        ("a.csv", 'sense, text\r01, "Un café, noir"\rsense, text\rNA, a "b"\r'),
        ("a.csv", 'text|x|sense\nUn café, noir||01\na "b"||NA\n'),
        ("a.tsv", 'text\tsense\nUn café, noir\t01\n"a ""b"""\tNA\n'),
        ("a.jsonl", '\ufeff{"Text": "Un café, noir", "sense": "01"}\r\n\n{}\n{"sense": "NA", "text": "a \\"b\\""}'),
    ],
)
def test_files_as_people_save_them(tmp_path, name, content):
    assert read(tmp_path / name, content) == ROWS


def test_bare_quotes_in_tsv_do_not_merge_rows(tmp_path):
    texts = ['" Open', 'close "', '"Hi," he said']
    rows = read(tmp_path / "a.tsv", "text\tsense\n" + "".join(f"{text}\tx\n" for text in texts))
    assert [row["text"] for row in rows] == texts


@pytest.mark.parametrize("separator", ",;\t")
def test_reads_what_the_csv_module_writes(tmp_path, separator):
    rng = random.Random(0)
    characters = 'ab ,;"\né\u2028' + "\t" * (separator != "\t")
    for _ in range(100):
        rows = [{name: "".join(rng.sample(characters, 4)) + "x" for name in WANTED} for _ in range(3)]
        with (tmp_path / "a.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=separator).writerows([WANTED, *(row.values() for row in rows)])
        assert read(tmp_path / "a.csv") == rows


def test_places_count_physical_lines(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text('Title\ntext,sense\n"a\nb",x\n\nc,y\n')
    assert [str(place) for place, _ in read_rows(path, WANTED)] == [f"{path}, line 3", f"{path}, line 6"]


def test_numbers_stay_as_typed(tmp_path):
    assert read(tmp_path / "a.jsonl", '{"text": null, "sense": 1.10}') == [{"text": "", "sense": "1.10"}]
    pq.write_table(pa.table({"sense": [1.0, float("nan")], "Text": ["a", "b"]}), tmp_path / "a.parquet")
    assert [row["sense"] for row in read(tmp_path / "a.parquet")] == ["1", ""]


def test_workbook(tmp_path, caplog):
    path = tmp_path / "a.xlsx"
    first = [["Title"], [], ["Text", "Sense "], ["Un café, noir", 1], []]
    book = save_workbook(path, notes=[["Read me"]], first=first, second=[["sense", "text"], ["NA", 'a "b"']])
    book["first"]["B4"].number_format = "00"
    book.save(path)
    assert read(path) == ROWS
    assert len(caplog.messages) == 1 and "skipped sheet notes" in caplog.text


def test_encoding_is_named_not_guessed(tmp_path):
    content = "text,sense\ncafé,x\n".encode("cp1252")
    assert read(tmp_path / "a.csv", content, encoding="cp1252")[0]["text"] == "café"
    with pytest.raises(WsdError, match=r"line 2: bytes that are not utf-8.*--encoding"):
        read(tmp_path / "a.csv")
    with pytest.raises(WsdError, match="not a known text encoding"):
        read(tmp_path / "a.csv", encoding="klingon")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "a.csv: the table is empty"),
        ("a.csv", "Title\ntext;label\na;b\n", r"no column is named 'sense'.*\['text', 'label'\]"),
        ("a.csv", "text,sense,sense\na,b,c\n", "line 1: 2 columns"),
        ("a.csv", "text,sense\na, b,x\n", "line 2: 3 cells under a header of 2"),
        ("a.csv", 'text,sense\n"a,x\nb,y\n', "line 2: a cell opens with a quote"),
        ("a.jsonl", '{"text": "a", "sense": "b"}\n{"text"', "line 2: not one JSON object"),
        ("a.jsonl", "[" * 100_000, "line 1: not one JSON object"),
        ("a.jsonl", '{"text": ["a"], "sense": "b"}', "'text' must be text or a number"),
        ("a.parquet", "text,sense", "not a readable Parquet file"),
        ("a.xlsx", "text,sense", "not a readable .xlsx file"),
    ],
    ids=range(10),
)
def test_errors(tmp_path, name, content, message):
    with pytest.raises(WsdError, match=message):
        read(tmp_path / name, content)


def test_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "MAX_FILE_BYTES", 10_000)
    with pytest.raises(WsdError, match="limit of 10,000 bytes"):
        read(tmp_path / "a.csv", "text,sense\n" + "a,b\n" * 3000)
    save_workbook(tmp_path / "a.xlsx", data=[WANTED, ["a" * 20_000, "b"]])
    assert (tmp_path / "a.xlsx").stat().st_size < 10_000
    with pytest.raises(WsdError, match="limit of 10,000 bytes"):
        read(tmp_path / "a.xlsx")


def test_fuzz_binary_tables(tmp_path):
    save_workbook(tmp_path / "a.xlsx", data=[WANTED, ["a", "b"]])
    pq.write_table(pa.Table.from_pylist(ROWS), tmp_path / "a.parquet")
    for name in ("a.xlsx", "a.parquet"):
        results = list(read_damaged(tmp_path / name, read, rounds=150))
        assert results and all(list(row) == WANTED for rows in results for row in rows)

import csv
import io
import json
import random

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpora import read, texts, whole_documents
from wsdgpu.formats.streams import stream as streams

CELLS = st.lists(st.sampled_from(["bank", " ", '"', ",", ";", "\t", "\n", "\r\n", "é", "😀", "NA", "01"])).map("".join)
ROWS = [["01", 'The "bank", é', "web"], ["NA", "two\nlines", "news"], ["", "no id", "web"]]


def write_table(path, names, rows):
    if path.suffix == ".parquet":
        pq.write_table(pa.table(list(map(list, zip(*rows, strict=True))), names), path, row_group_size=2)
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in [names, *rows]:
            book.active.append(row)
        book.save(path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(dict(zip(names, row, strict=True))) + "\n" for row in rows))
    else:
        with path.open("w", newline="") as file:
            csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ",").writerows([names, *rows])
    return path


@pytest.mark.parametrize(("ending", "line"), [("csv", 5), ("tsv", 5), ("jsonl", 3), ("parquet", 3), ("xlsx", 4)])
def test_options_pick_the_columns(tmp_path, ending, line):
    path = write_table(tmp_path / f"a.{ending}", ["Key", " Body", "source"], ROWS)
    rows, losses = read(path, text_column="body", id_column="key", carry=("source",))
    assert not losses
    found = [[row["doc"], row["text"], row["input_source"]] for row in rows]
    assert found == [*ROWS[:2], [f"{path}:{line}", "no id", "web"]]
    for options in [{}, {"text_column": "body", "id_column": "url"}, {"text_column": "body", "carry": ("url",)}]:
        rows, [loss] = read(path, **options)
        assert not rows and loss.kind == "file" and "Body" in loss.cause


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_a_long_cell_comes_in_pieces_that_carry_its_columns(tmp_path, ending):
    rows = [["a", "short", "1"], ["b", "the é bank\n" * 120_000, "2"], ["c", "short", "3"]]
    found, _ = read(write_table(tmp_path / f"a.{ending}", ["id", "text", "n"], rows), 100_000, carry=("n",))
    assert len(found) > 10 and whole_documents(found) == {row[0]: row[1] for row in rows}
    assert {(row["doc"], row["n"]) for row in found} == {(row[0], row[2]) for row in rows}


@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(CELLS, CELLS), max_size=12), st.sampled_from(",;\t"), st.integers(16, 200), st.integers(0, 12)
)
def test_csv_agrees_with_python_around_a_bad_row(tmp_path_factory, cells, separator, block_bytes, bad):
    path, file = tmp_path_factory.mktemp("csv") / "a.csv", io.StringIO()
    writer, expected, faults = csv.writer(file, delimiter=separator), [], []
    writer.writerow(["note", "text"])
    if separator == "\t":  # With tabs inside its cells, TSV can be read in two ways.
        cells = [[cell.replace("\t", " ") for cell in row] for row in cells]
    for number, row in enumerate(cells):
        if number == bad:
            faults.append(file.getvalue().count("\n") + 1)
            writer.writerow("abc")
        line = file.getvalue().count("\n") + 1
        expected += [(f"{path}:{line}", row[1], row[0])] if "".join(row).strip() else []
        writer.writerow(row)
    path.write_bytes(file.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "BLOCK_BYTES", block_bytes)
        rows, losses = read(path, carry=("note",))
    assert [(row["doc"], row["text"], row["note"]) for row in rows] == expected
    assert [loss.line for loss in losses] == faults


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffid;Text\r\n1;one\r\n\r\n;\r\n2;two",
        "My export\n\nid,text\n1,one\n  \n2,two,,\n",
        "sep=|\nid|text\n1|one\n2|two\n",
        'id, text\n1, "one"\n2, two\n',
        "id,text\r1,one\r2,two\r",
    ],
)
def test_csv_as_people_save_it(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content.encode())
    assert whole_documents(read(tmp_path)[0]) == {"1": "one", "2": "two"}
    assert texts(tmp_path) == ["one", "two"]


def test_an_open_quote_costs_only_its_own_row(tmp_path):
    (tmp_path / "a.csv").write_text('id,text\n1,"open\n2,5" disk\n3,"fine"\n4\n5,"open\n6,last\n'.replace('5" ', "5 "))
    rows, losses = read(tmp_path)
    assert [row["doc"] for row in rows] == ["2", "3", "6"]
    assert [(loss.line, loss.kind) for loss in losses] == [(2, "row"), (5, "row"), (6, "row")]


def test_quotes_in_unquoted_tsv_are_text(tmp_path):
    (tmp_path / "a.tsv").write_text('id\ttext\n1\t"No," she said\n2\t"open\n3\ta 5" disk, then\n')
    assert texts(tmp_path) == ['"No," she said', '"open', 'a 5" disk, then']


def test_bad_json_lines_are_skipped_by_line(tmp_path):
    lines = ['{"id": 1, "text": "one"}', "", '{"text": "cut', "[1]", '{"text": null}', '{"text": 5}', '{"id": 7}']
    lines += ['{"id": "x", "text": "half \\ud83d"}', "[" * 100_000, '{"text": "a"} {"text": "b"}']
    (tmp_path / "wiki_00").write_text("\n".join(lines))
    rows, losses = read(tmp_path)
    assert whole_documents(rows) == {"1": "one", "x": "half ?"}
    assert sorted(loss.line for loss in losses) == [3, 4, 5, 6, 7, 9, 10]


def test_json_values_are_carried_alike_by_both_parsers(tmp_path):
    clean = '{"id": 1, "text": "a", "n": 20, "s": "2020-01-01"}\n{"id": 2, "text": "b", "n": null, "s": "\\u00e9"}\n'
    for name, content in {"clean.jsonl": clean, "gap.jsonl": clean + "\n"}.items():
        (tmp_path / name).write_text(content)
        rows, _ = read(tmp_path / name, carry=("n", "s"))
        assert [(row["doc"], row["n"], row["s"]) for row in rows] == [("1", "20", "2020-01-01"), ("2", None, "é")]


def test_parquet_keeps_types_and_reports_bad_cells(tmp_path):
    text = pa.array([b"one", None, b"caf\xe9"]).view(pa.string())
    table = pa.table({"text": text, "year": [1, 2, 3], "kind": pa.array(list("aab")).dictionary_encode()})
    pq.write_table(table, tmp_path / "a.parquet")
    rows, losses = read(tmp_path, carry=("year", "kind"))
    assert [(row["text"], row["year"], row["kind"]) for row in rows] == [("one", 1, "a"), ("caf\ufffd", 3, "b")]
    assert sorted((loss.line, loss.kind) for loss in losses) == [(2, "row"), (3, "bytes")]
    assert "not text" in read(tmp_path, text_column="year")[1][0].cause


@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_a_very_long_json_string_is_unescaped_as_python_does(tmp_path, ensure_ascii):
    rng = random.Random(0)
    text = "".join(rng.choices(["😀", "語" * 400, '"', "\\", "\n", "é", "u", "bank "], k=12_000))
    line = json.dumps({"id": "a", "more": [text], "text": text}, ensure_ascii=ensure_ascii)
    (tmp_path / "a.jsonl").write_text(f"{line}\n{line[:-9]}\n{line}".replace('"a"', '"b"', 1))
    rows, losses = read(tmp_path, carry=("more",))
    assert whole_documents(rows) == {"a": text, "b": text} and json.loads(rows[0]["more"]) == [text]
    assert [loss.line for loss in losses] == [2]

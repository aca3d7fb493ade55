"""A table means the same to `train` and to `label`, and nothing in it is dropped or misread."""

import csv
import gzip
import io
import json
import random
import uuid

import fsspec
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpora import instances, read, texts
from wsdgpu.core.errors import InputError
from wsdgpu.formats.corpus import read_documents
from wsdgpu.formats.labeled import read_examples
from wsdgpu.formats.streams import stream as streams
from wsdgpu.formats.tables.labeled_table import Columns


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(gzip.compress(content.encode()) if name.endswith(".gz") else content.encode())
        return tmp_path / name

    return save


def targets(examples):
    return [row["text"].encode()[row["start"] : row["end"]].decode() for row in examples]


@pytest.mark.parametrize("separator", ",;\t|")
def test_train_and_label_see_the_rows_that_python_wrote(save, monkeypatch, separator):
    rng = random.Random(0)
    atoms = ["bank", " ", '"', '""', ",", ";", "|", "\n", "\r\n", "\r", "é", "😀", "text", "'", "\\"]
    atoms += ["\t"] * (separator != "\t")
    for _ in range(60):
        names = rng.sample(["text", "sense", "word", "note"], 4)
        rows = []
        for _ in range(rng.randint(1, 8)):
            noise = ["".join(rng.choices(atoms, k=rng.randint(0, 4))) for _ in range(3)]
            rows.append({"text": f"{noise[0]} bank {noise[1]}", "sense": "01", "word": "bank", "note": noise[2]})
        file = io.StringIO()
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        writer = csv.DictWriter(file, names, delimiter=separator, quoting=quoting)
        writer.writeheader()
        writer.writerows(rows)
        path = save(rng.choice(["a.csv", "a.tsv", "a.csv.gz"]), file.getvalue())
        monkeypatch.setattr(streams, "BLOCK_BYTES", rng.choice([40, 100, 1 << 20]))
        trained = read_examples(path).to_pylist()
        labeled, losses = instances(path)
        assert [row["text"] for row in trained] == [row["text"] for row in rows] == texts(path), file.getvalue()
        assert [{**row, "senses": []} for row in trained] == labeled and not losses


@pytest.mark.parametrize(
    "content",
    [
        "id,type,body\n1,text,The bank lent money.\n2,image,Reeds line the bank.",
        ",type,body\n0,image,Reeds line the bank.\n1,Text,The bank lent money.",
        "Export\n\ntype;body;tag\ntext;The bank lent money.;\n",
        "id,kind,level,body\n1,text,word,The bank lent money.",
        "id;body\n1;Mail, text, or call",
        'id,body\n1,"Send a\ntext\nto the bank"',
    ],
)
def test_a_row_that_says_text_is_no_header(save, content):
    rows, [loss] = read(save("a.csv", content))
    assert not rows and "no column is named 'text'" in loss.cause and "'body'" in loss.cause


def test_in_tsv_a_line_with_all_its_cells_is_a_row(save):
    cells = ['"The bank lent money', "Reeds line the bank.", 'A bank pipe of 12"']
    assert texts(save("a.tsv", "id\ttext\n" + "\n".join(f"1{cell[1]}\t{cell}" for cell in cells))) == cells


@pytest.mark.parametrize(
    "times", [[(0, 2400)], [(0, 3), (3, 6), (6, 30)], [("0.0", "2.4"), ("2.4", "3.0")], [("00:00", "00:03")]]
)
def test_a_transcript_is_a_corpus(save, times):
    path = save("a.tsv", "start\tend\ttext\n" + "".join(f"{a}\t{b}\tThe bank lent money.\n" for a, b in times))
    assert instances(path) == ([], []) and texts(path) == ["The bank lent money."] * len(times)


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz"])
def test_targets_are_found_wherever_the_table_lies(save, name):
    path = save(name, "target,text\nbank,The bank is by the plant.")
    fsspec.filesystem("memory").pipe(str(path), path.read_bytes())
    for location in (path, f"memory://{path}"):
        [example], losses = instances(location, word="target")
        assert (example["lemma"], example["id"], losses) == ("bank", f"{name}:2", [])
    assert "no column is named 'term'" in instances(path, word="term")[1][0].cause


ROWS = [{"id": 1, "text": "First line.\nBank fees rose."}, {"text": "Reeds", "more": {"text": "no"}}]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps(ROWS)),
        ("a.json.gz", json.dumps(ROWS, indent=2)),
        ("a.jsonl", json.dumps(ROWS)),
        ("export", json.dumps(ROWS)),
        ("a.json", json.dumps({"version": 1, "tags": ["a"], "data": ROWS})),
        ("a.json", "\n".join(map(json.dumps, ROWS))),
        ("a.json", "\n".join(json.dumps(row, indent=1) for row in ROWS)),
        ("a.json", json.dumps([row["text"] for row in ROWS])),
    ],
    ids=range(8),
)
def test_json_holds_rows(save, name, content):
    assert texts(save(name, content)) == [row["text"] for row in ROWS]


def test_faults_in_json_are_losses(save):
    rows, losses = read(save("a.json", '[{"text": "one"}, 5,\n{"text": "three"},\n{"text": "cu'))
    assert [row["text"] for row in rows] == ["one", "three"]
    assert [(loss.line, loss.kind) for loss in losses] == [(2, "row"), (3, "file")]
    assert "no column is named 'text'" in read(save("a.json", '{"name": "bank"}'))[1][0].cause


def test_a_folder_of_labeled_data_may_hold_other_json(save, tmp_path, caplog):
    save("a.json", json.dumps([{"text": "A bank", "word": "bank", "sense": 1.10}]))
    save("about.json", '{"name": "bank"}')
    assert read_examples(tmp_path)["senses"].to_pylist() == [["1.1"]] and "about.json" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("a.csv", 'text,sense,at\n"The é bank, they said",x,2', {"index": "at"}),
        ("a.jsonl", '{"text": ["New York", "é", "bank", "."], "sense": "x", "at": 2}', {"index": "at"}),
        ("a.jsonl", '{"text": "The é bank", "sense": "x", "at": [6, 10]}', {"span": "at"}),
        *(("a.csv", f'text,sense,at\nThe é bank,x,"{span}"', {"span": "at"}) for span in ["(6, 10)", "6-10", "6,10"]),
    ],
)
def test_a_token_index_or_a_span_points_at_the_target(save, name, content, columns):
    path = save(name, content)
    assert targets(read_examples(path, columns=Columns(**columns)).to_pylist()) == ["bank"]
    assert targets(instances(path, **columns)[0]) == ["bank"]


def test_lists_in_parquet_point_at_the_target(tmp_path):
    table = pa.table({"tokens": [["A", "bank"]], "text": ["A bank"], "sense": ["x"], "at": [1], "span": [[2, 6]]})
    pq.write_table(table, tmp_path / "a.parquet")
    for columns in ({"text": "tokens", "index": "at"}, {"span": "span"}):
        assert targets(read_examples(tmp_path, columns=Columns(**columns)).to_pylist()) == ["bank"]
        assert targets(instances(tmp_path, **columns)[0]) == ["bank"]


@pytest.mark.parametrize(("field", "cell"), [("index", "3"), ("index", "2"), ("span", "4"), ("span", "4 7")])
def test_an_error_carries_its_file_and_line(save, field, cell):
    path = save("a.csv", f"text,sense,at\n\nThe bank .,x,{cell}")
    with pytest.raises(InputError) as caught:
        read_examples(path, columns=Columns(**{field: "at"}))
    assert (caught.value.file, caught.value.line) == (str(path), 3)
    assert instances(path, **{field: "at"}) == ([], [(str(path), 3, "row", caught.value.cause)])


def test_a_workbook_counts_a_skipped_sheet_and_unescapes_line_ends(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["text"])
    book.active.append(["The bank_x000D_\nlent"])
    book.create_sheet("empty")
    book.create_sheet("more").append(["body"])
    book.save(tmp_path / "a.xlsx")
    [row], [loss] = read(tmp_path)
    assert row["text"] == "The bank\r\nlent" and "sheet more" in loss.cause


def test_a_uuid_column_is_read_as_text(tmp_path):
    key = uuid.UUID(int=2**127 + 255)
    ids = pa.array([key.bytes], pa.binary(16))
    pq.write_table(pa.table({"id": ids.cast(pa.uuid()), "text": ["A bank"]}), tmp_path / "a.parquet")
    [row], losses = read(tmp_path, carry=("id",))
    assert (row["doc"], row["id"], losses) == (str(key), str(key), [])


@pytest.mark.parametrize("distinct", [2, 1200])
@pytest.mark.parametrize("is_dictionary", [True, False])
def test_dictionary_encoded_parquet_is_read_in_flat_memory(tmp_path, distinct, is_dictionary):
    schema = pa.schema({"text": pa.dictionary(pa.int32(), pa.string()) if is_dictionary else pa.string()})
    chunks = [[f"{(start + row) % distinct:>50000}" for row in range(20)] for start in range(0, 1200, 20)]
    column = pa.chunked_array([pa.array(chunk).cast(schema.field(0).type) for chunk in chunks])
    pq.write_table(pa.table([column], schema=schema), tmp_path / "a.parquet", compression="zstd", write_batch_size=20)
    before = pa.total_allocated_bytes()
    held = [(len(batch), pa.total_allocated_bytes() - before) for batch in read_documents(tmp_path)]
    assert sum(count for count, _ in held) == 1200 and max(size for _, size in held) < 25 << 20

import pyarrow as pa
import pytest

from damage import read_damaged
from wsdgpu.core.errors import WsdError
from wsdgpu.formats.labeled import read_examples
from wsdgpu.formats.tables.labeled_table import Columns, examples_from_table


def examples(columns=None, labeled=True, **cells):
    table = pa.Table.from_pylist([{"text": "Café bank shut", "sense": "x", **cells}])
    return examples_from_table(table, columns or Columns(), labeled=labeled).to_pylist()


def pick(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_a_word_leaves_the_span_open(tmp_path):
    (tmp_path / "a.csv").write_text("text,word,sense,pos\nBanks lend,bank ,01,NNS\n\nBank on it,bank,NA ,\n")
    rows = read_examples(tmp_path / "a.csv").to_pylist()
    assert pick(rows, "item", "lemma", "pos", "id", "start", "senses") == [
        (None, "bank", "n", "a.csv:2", None, ["01"]),
        (None, "bank", None, "a.csv:4", None, ["NA"]),
    ]


def test_character_offsets_become_bytes():
    assert pick(examples(start=5, end="9.0"), "lemma", "start", "end") == [(None, 6, 10)]
    assert pick(examples(text="去银行了", start=1, end=3), "start", "end") == [(3, 9)]


def test_each_mark_gives_a_row():
    rows = examples(text="é <head>bank</head>, <HEAD> banks</HEAD>", id="7")
    assert pick(rows, "id", "text", "start", "end") == [
        ("7", "é bank,  banks", 3, 7),
        ("7#2", "é bank,  banks", 10, 15),
    ]


@pytest.mark.parametrize(("name", "pos"), [("Noun", "n"), ("VBZ", "v"), ("adj.", "a"), ("ADV", "r"), ("r", "r")])
def test_parts_of_speech(name, pos):
    assert examples(word="bank", pos=name)[0]["pos"] == pos


def test_other_column_names():
    rows = examples(Columns(word="Term", sense="label"), term="bank", label=2)
    assert pick(rows, "lemma", "senses") == [("bank", ["2"])]
    with pytest.raises(WsdError, match="no column is named 'tag'"):
        examples(Columns(pos="tag"), word="bank")


def test_unlabeled_rows():
    assert examples(labeled=False, word="bank", sense=None)[0]["senses"] == []
    assert examples(Columns(sense="label"), labeled=False, word="bank")[0]["senses"] == []


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({}, "nothing says which word is meant"),
        ({"word": "bank", "sense": " "}, "'sense' is empty"),
        ({"word": "bank", "text": None}, "'text' is empty"),
        ({"word": "bank", "pos": "thing"}, "'thing' is not a known part of speech"),
        ({"start": 5}, "not a span"),
        ({"start": -1, "end": 3}, "not a span"),
        ({"start": 5, "end": 99}, "not a span"),
        ({"start": 5, "end": 8}, "'ban', which is not a whole word"),
        ({"start": 6, "end": 10}, "'ank ', which is not a whole word"),
        ({"text": "<head>bank"}, "do not pair up"),
        ({"text": "<head>a</head>" * 101}, "limit of 100"),
    ],
)
def test_errors(cells, message):
    with pytest.raises(WsdError, match=f"table, row 1: .*{message}"):
        examples(**cells)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'text,word,sense,start,end\n"é, bank",bank,x,3,7\n<head>bank</head>,,y,,\n'),
        ("a.tsv", 'text\tword\tsense\tpos\n"a bank\tbank\tx\tn\n<head>bank</head>\t\ty\t\n'),
        ("a.jsonl", '{"text": "a <head>bank</head> for the people", "sense": 1, "id": "the first one"}\n' * 2),
    ],
)
def test_fuzz(tmp_path, name, content):
    (tmp_path / name).write_text(content, "utf-8")
    rows = [row for table in read_damaged(tmp_path / name, read_examples, 800) for row in table.to_pylist()]
    assert rows and all(row["lemma"] or row["text"].encode()[row["start"] : row["end"]].decode() for row in rows)

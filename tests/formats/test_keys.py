import random

import pyarrow as pa
import pytest

from damage import read_damaged
from wsdgpu.core.errors import WsdError
from wsdgpu.core.schemas import RECORDS
from wsdgpu.evaluation.scorer import score
from wsdgpu.formats.keys import read_answers, read_key, read_sensemap, write_answers
from wsdgpu.formats.writers.records import FORMATS

KEY = {"1": ["x"], "2": ["1/2"]}


def saved(folder, content, name="file"):
    (folder / name).write_bytes(content.encode())
    return folder / name


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("\ufeffart 1 x y\r\n\r\nart\t2\tz", {"1": ["x", "y"], "2": ["z"]}),
        ("art 1 x\n", {"1": ["x"]}),
        ("1 x y\n2 z\n", {"1": ["x", "y"], "2": ["z"]}),
        ("d000.s000.t000 x y\n", {"d000.s000.t000": ["x", "y"]}),
        ("art 1 x\nbar 1 y\nbar 2 z\nbar 2 z\n", {"art 1": ["x"], "bar 1": ["y"], "2": ["z"]}),
    ],
)
def test_keys(tmp_path, content, expected):
    assert read_key(saved(tmp_path, content)) == expected


def test_labeled_files_as_keys(tmp_path):
    assert read_key(saved(tmp_path, "ID;Sense\n01;river side\n", "a.csv")) == {"01": ["river side"]}
    table = saved(tmp_path, "text,sense\n<head>a</head> <head>a</head>,x\n", "a.csv")
    assert read_key(table) == {"a.csv:2": ["x"], "a.csv:2#2": ["x"]}
    xml = '<lexelt item="a"><instance id="1"><answer senseid="x"/><context><head>a</head></context></instance></lexelt>'
    assert read_key(saved(tmp_path, xml)) == {"1": ["x"]}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("art 1 x/0.25 y/.5 !! a comment\nart 1 z\n", {"1": [("x", 0.25), ("y", 0.5)]}),
        ("art 1 x/0.9 y\r\nart 2", {"1": [("x", 1), ("y", 1)], "2": []}),
        ("1 x\n2 1/2 a/b\n", {"1": [("x", 1)], "2": [("1/2", 1), ("a/b", 1)]}),
        ("1 2\n2 1\n", {"1": [("2", 1)], "2": [("1", 1)]}),
    ],
)
def test_answers(tmp_path, content, expected):
    assert read_answers(saved(tmp_path, content), KEY) == expected


def test_ids_that_repeat_under_other_items(tmp_path):
    key = read_key(saved(tmp_path, "art 1 x\nbar 1 y\n"))
    assert score(read_answers(saved(tmp_path, "art.n 1 x\nbar.n 1 y\n"), key), key).correct == 2


@pytest.mark.parametrize("ending", [".csv", ".xlsx", ".jsonl", ".parquet"])
def test_records_as_answers(tmp_path, ending):
    key = {"01": ["01"], "=id": ["=x"], "a.csv:2": ["'y"], "art 1": ["x"], "bar 1": ["y"], "none": ["x"]}
    rows = [("01", "w", "01"), ("01", "w", "z"), ("=id", "w", "=x"), ("in/a.csv:2", "w", "'y"), ("none", "w", None)]
    rows += [("1", "art", "x"), ("1", "bar", "z"), ("stray", "w", "x")]
    table = pa.Table.from_pylist([{"doc": doc, "lemma": w, "pos": "n", "sense": s} for doc, w, s in rows], RECORDS)
    with (path := tmp_path / f"out{ending}").open("wb") as file:
        FORMATS[ending].write(file, RECORDS, [table])
    result = score(read_answers(path, key), key)
    assert (result.correct, result.attempted, result.total, result.unknown) == (4, 5, 6, 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,sense\nThe bank,x\n", "records that `label` wrote first, then the key"),
        ("doc,lemma,sense\n1,bank,x\n1,plant,y\n", "line 3: '1' has records for both 'bank' and 'plant'"),
    ],
)
def test_tables_that_are_no_answers(tmp_path, content, message):
    with pytest.raises(WsdError, match=message):
        read_answers(saved(tmp_path, content, "a.csv"), KEY)


def test_a_key_leaves_out_the_suggestions_with_no_sense(tmp_path):
    assert read_key(saved(tmp_path, "sense,suggestion rank,text\n,1,a\nx,2,b\n", "a.csv")) == {"a.csv:3": ["x"]}


def test_sensemap(tmp_path):
    path = saved(tmp_path, "y 2 p\r\nq\r\nx 2 p 3 r\r\ny 2 p")
    assert read_sensemap(path) == {"x": ("p", 2), "y": ("p", 2), "p": ("r", 3)}


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_key, "\n", "the key is empty"),
        (read_key, "art 1 x\nart 2\nart 3 x\n", "line 2: '2' has no sense"),
        (read_key, "art 1 x\nart 1 y\n", "line 2: '1' came earlier with another sense"),
        (read_sensemap, "x 2\n", "line 1: a line of a sense map"),
        (read_sensemap, "x 0 p\n", "line 1: a line of a sense map"),
        (read_sensemap, "x 2 p\nx 2 q\n", "line 2: 'x' came earlier"),
        *((lambda path: read_answers(path, KEY), f"a 1 x/{bad}", "line 1: the weight") for bad in ("-1", "nan", "0,5")),
    ],
)
def test_errors(tmp_path, read, content, message):
    with pytest.raises(WsdError, match=message):
        read(saved(tmp_path, content))


def test_senseval_tags_are_written_untouched(tmp_path):
    with (tmp_path / "a.ans").open("wb") as file:
        write_answers(file, ["art.n", None, "a"], ["1", "2", "3"], ["art%1:06:00::", "a b", None], with_item=True)
    assert (tmp_path / "a.ans").read_text() == "art.n 1 art%1:06:00::\n- 2 a\\u0020b\n"


@pytest.mark.parametrize("with_item", [True, False])
def test_any_text_survives_a_write_and_a_read(tmp_path, with_item):
    rng = random.Random(0)
    pieces = [*" \t\n\r/!\\%é1\xa0\x85\ufeff\0<", "\\u0020", "u002f", "/0.5"]
    key = {"".join(rng.choices(pieces, k=4)): ["".join(rng.choices(pieces, k=4))] for _ in range(2000)}
    with (tmp_path / "a.ans").open("wb") as file:
        write_answers(file, ["an item"] * len(key), key, [sense for (sense,) in key.values()], with_item=with_item)
    assert read_key(tmp_path / "a.ans") == key
    assert score(read_answers(tmp_path / "a.ans", key), key).recall == 1


@pytest.mark.parametrize(
    ("content", "use"),
    [
        ("a 1 x y\na 2 p\n", lambda path: score({"1": "x"}, read_key(path))),
        ("a 1 x/0.5 y/2 !! c\na 2 1/2\n", lambda path: score(read_answers(path, KEY), KEY)),
        ("x 2 p 3 q\ny 2 p\nq\n", lambda path: score({"1": "q"}, KEY, read_sensemap(path), "mixed")),
    ],
)
def test_fuzz(tmp_path, content, use):
    results = list(read_damaged(saved(tmp_path, content), use))
    assert results and all(0 <= result.correct <= result.attempted <= result.total for result in results)


def test_fuzz_records(tmp_path):
    path = saved(tmp_path, 'doc,lemma,pos,sense\n"1",a,n,x\n2,a,n,1/2\n', "a.csv")
    results = list(read_damaged(path, lambda path: score(read_answers(path, KEY), KEY)))
    assert results and all(0 <= result.correct <= result.attempted <= 2 for result in results)


def test_real_all_words_key(data):
    assert len(read_key(data("all-words/senseval2/senseval2.gold.key.txt"))) == 2282

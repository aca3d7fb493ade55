import csv
import io
import random
import subprocess
import sys
import tracemalloc
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.stats import binomtest

import wsdgpu
from corpora import prose
from plain import examples
from wsdgpu import sample
from wsdgpu.analysis.counting import grouping
from wsdgpu.analysis.counting.outputs import TABLE_ENDINGS
from wsdgpu.cli.main import main
from wsdgpu.formats.writers.records import ANSWER_ENDINGS, FORMATS

WORD = ["lemma", "pos"]
FORMULAS = ["=1+1", "@home", "-x", "plain", "'quoted", "007", 'a,"b"']


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "corpus.parquet"
    texts = [prose(seed, 6) + " We took part in a New York stock market." for seed in range(30)]
    years = [1998 + row % 3 for row in range(30)]
    outlets = [[*FORMULAS, None][row % 8] for row in range(30)]
    pq.write_table(
        pa.table({"id": [f"d{row}" for row in range(30)], "text": texts, "year": years, "outlet": outlets}), path
    )
    return path


def label(corpus, output, *options):
    assert main(["label", str(corpus), "-o", str(output), "--device", "cpu", *map(str, options)]) == 0
    return output


def assert_agrees(counts, records, by=(), sense="sense", tolerance=1e-5):
    keys = [*WORD, *by]
    records = records.astype(dict.fromkeys(by, "string")).fillna(dict.fromkeys(keys, ""))
    expected = records.groupby([*keys, sense]).probability.agg(["size", "sum"])
    share = expected["size"] / expected["size"].groupby(keys).transform("sum")
    got = counts.astype(dict.fromkeys(by, "string")).fillna(dict.fromkeys(keys, "")).set_index([*keys, "sense"])
    assert got["count"].to_dict() == expected["size"].to_dict() != {} and len(got) == len(expected)
    assert got["share"].to_dict() == pytest.approx(share.to_dict())
    assert got["expected"].to_dict() == pytest.approx(expected["sum"].to_dict(), abs=tolerance)


@pytest.mark.parametrize("is_built_in", [False, True])
@pytest.mark.parametrize("ending", ["", *(ending for ending in FORMATS if ending not in ANSWER_ENDINGS)])
def test_counts_agree_with_pandas_in_every_format(corpus, tiny_model_path, tmp_path, ending, is_built_in):
    options = [] if is_built_in else ["--model", tiny_model_path]
    splits = [[], ["doc"]]
    if ending != ".conllu":  # It has no place for carried columns.
        options += ["--carry", "year", "--carry", "outlet"]
        splits += [["year", "outlet"]]
    records = pd.read_parquet(label(corpus, tmp_path / "reference.parquet", *options))
    written = label(corpus, tmp_path / f"records{ending}", *options)
    tolerance = 0.01 if ending == ".conllu" else 1e-4  # Its probabilities have four decimals.
    for by in splits:
        assert_agrees(wsdgpu.count(written, by).to_pandas(), records, by, tolerance=tolerance)
    if is_built_in:
        counts = wsdgpu.count(written, level="supersense").to_pandas()
        assert_agrees(counts, records, sense="supersense", tolerance=tolerance)


@pytest.mark.parametrize("ending", ANSWER_ENDINGS)
def test_answer_files_are_counted(tiny_model_path, tmp_path, ending):
    test = pd.read_csv(sample.LABELED, sep="\t").drop(columns="sense")
    test.assign(id=[f"{word}.n.{row}" for row, word in enumerate(test.word)]).to_csv(tmp_path / "test.csv", index=False)
    records = pd.read_parquet(label(tmp_path / "test.csv", tmp_path / "a.parquet", "--model", tiny_model_path))
    counts = wsdgpu.count(label(tmp_path / "test.csv", tmp_path / f"a{ending}", "--model", tiny_model_path)).to_pandas()
    assert counts.set_index([*WORD, "sense"])["count"].to_dict() == records.groupby([*WORD, "sense"]).size().to_dict()
    assert counts.expected.isna().all()


@pytest.mark.parametrize("ending", [".parquet", ".jsonl", ".csv"])
def test_ranked_senses_all_add_to_the_expected_count(corpus, tiny_model_path, tmp_path, ending):
    options = "--model", tiny_model_path, "--top", 2
    records = pd.read_parquet(label(corpus, tmp_path / "reference.parquet", *options))
    ranked = pd.DataFrame([{"doc": row.doc, **one} for row in records.itertuples() for one in row.ranked])
    counts = wsdgpu.count(label(corpus, tmp_path / f"records{ending}", *options), "doc").to_pandas()
    expected = ranked.groupby(["doc", "sense"]).probability.sum().to_dict()
    assert counts.groupby(["doc", "sense"]).expected.sum().to_dict() == pytest.approx(expected, abs=1e-4)
    assert counts["count"].sum() == len(records) == pytest.approx(counts.expected.sum()) and 0 in set(counts["count"])


def random_records(seed, rows):
    rng = random.Random(seed)
    choices = {"lemma": "abc", "pos": ["n", "v", None], "sense": ["1", "2", "é", None], "year": [9, 10, None]}
    columns = {name: [rng.choice(values) for _ in range(rows)] for name, values in choices.items()}
    return pa.table({**columns, "probability": [rng.random() for _ in range(rows)]})


@pytest.mark.parametrize("ending", TABLE_ENDINGS)
def test_many_batches_with_gaps_add_up(tmp_path, monkeypatch, caplog, ending):
    monkeypatch.setattr(grouping, "LEAST_MERGED_ROWS", 10)
    tables = [random_records(seed, 40 * seed) for seed in range(1, 6)]
    for at, table in enumerate(tables):
        with (tmp_path / f"{at}{ending}").open("wb") as file:
            FORMATS[ending].write(file, table.schema, [table])
    records = pa.concat_tables(tables).to_pandas().astype({"year": "Int64"})
    counts = wsdgpu.count(tmp_path, "year").to_pandas()
    counts["year"] = pd.to_numeric(counts.year).astype("Int64")
    assert_agrees(counts, records, ["year"])
    assert list(counts.year[:12].dropna().unique()) == [9, 10]


def test_intervals_are_wilsons():
    counts = wsdgpu.count(
        pd.concat([random_records(0, 300).to_pandas(), pd.DataFrame({"lemma": ["z"], "sense": ["1"]})])
    )
    for row in counts.itertuples():
        interval = binomtest(row.count, round(row.count / row.share)).proportion_ci(method="wilson")
        assert (row.share_low, row.share_high) == pytest.approx(tuple(interval))


def test_frames_come_back_as_they_came():
    columns = {"lemma": ["a"] * 3, "sense": ["x", "y", "y"], "day": [date(2020, 1, 2)] * 3, "n": [1.5] * 3}
    categories = pd.DataFrame(columns).astype({"sense": "category", "lemma": "category"})
    for frame in pd.DataFrame(columns), categories, pl.DataFrame(columns), pa.table(columns):
        counts = wsdgpu.count(frame, ["day", "n"])
        rows = pa.table(counts).select(["day", "n", "sense", "count"]).to_pylist()
        assert type(counts) is type(frame) and rows[0] == {"day": date(2020, 1, 2), "n": 1.5, "sense": "y", "count": 2}
    assert len(wsdgpu.count(pd.DataFrame(columns)[:0], "day")) == 0


def test_named_words_are_counted_alone():
    counts = wsdgpu.count(random_records(0, 300), words=["A", "b.v"])
    assert set(zip(counts["lemma"].to_pylist(), counts["pos"].to_pylist(), strict=True)) == {
        *(("a", pos) for pos in ("n", "v", None)),
        ("b", "v"),
    }


def test_memory_does_not_grow_with_the_records(tmp_path):
    part = random_records(0, 1000).take(np.arange(50_000) % 1000)
    with pq.ParquetWriter(tmp_path / "r.parquet", part.schema) as writer:
        for _ in range(40):
            writer.write_table(part)
    usual_pool = pa.default_memory_pool()
    pool = pa.proxy_memory_pool(usual_pool)
    pa.set_memory_pool(pool)
    tracemalloc.start()
    try:
        total = sum(wsdgpu.count(tmp_path / "r.parquet")["count"].to_pylist())
        python_peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        pa.set_memory_pool(usual_pool)
        POOLS.append(pool)
    assert total == 40 * (len(part) - part["sense"].null_count)
    assert python_peak + pool.max_memory() < 10 * part.nbytes  # A few of the 40 parts wait between the two threads.


POOLS = []  # A pool must outlive all that was allocated from it.


@pytest.mark.parametrize("ending", [*TABLE_ENDINGS, ".html"])
def test_an_output_replaces_only_earlier_counts(tmp_path, ending):
    output = tmp_path / f"counts{ending}"
    for by in [], ["year"]:
        wsdgpu.count(random_records(0, 50), by, output=output)
    output.write_text("my own notes")
    with pytest.raises(wsdgpu.WsdError, match="stays as it is"):
        wsdgpu.count(random_records(0, 50), output=output)
    wsdgpu.count(random_records(0, 50), output=output, overwrite=True)
    assert b"my own" not in output.read_bytes()


def test_text_stays_text_in_spreadsheets_and_on_terminals(tmp_path, capsys):
    records = pa.table({"lemma": ["=cmd()"], "sense": ["@x\x1b[2J"], "outlet": ["-a"]})
    for name in "c.csv", "c.xlsx":
        wsdgpu.count(records, "outlet", output=tmp_path / name)
    assert list(csv.reader(io.StringIO((tmp_path / "c.csv").read_text())))[1][:4] == [
        "'=cmd()",
        "",
        "'-a",
        "'@x\x1b[2J",
    ]
    assert pd.read_excel(tmp_path / "c.xlsx").lemma[0] == "=cmd()"
    pq.write_table(records, tmp_path / "r.parquet")
    assert main(["count", str(tmp_path / "r.parquet")]) == 0
    assert capsys.readouterr().out.splitlines()[1].split()[:4] == ["=cmd()", r"@x\x1b[2J", "1", "100.0%"]


def test_a_report_can_be_made_from_a_pipe(tmp_path):
    line = b'{"lemma":"bank","sense":"river","text":"bank","sentence":"On the muddy bank.","probability":1}\n'
    command = [sys.executable, "-m", "wsdgpu", "count", "-", "-o", tmp_path / "a.html"]
    done = subprocess.run(command, input=line, capture_output=True, check=True)
    assert b"On the muddy " in (tmp_path / "a.html").read_bytes() and b"quotes the corpus" in done.stderr


def test_an_unfinished_folder_is_counted_with_a_warning(corpus, tiny_model_path, tmp_path, capsys):
    folder = label(corpus, tmp_path / "shards", "--model", tiny_model_path)
    assert main(["count", str(folder)]) == 0 and "not finished" not in capsys.readouterr().err
    (folder / "_manifest.json").unlink()
    assert main(["count", str(folder)]) == 0 and "not finished" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.csv", "no such file"),
        ("notes.txt", "holds no records"),
        ("texts.csv", "holds no records"),
        ("counts.csv", "holds counts"),
        ("bad.csv", "bad.csv, line 3: the probability 'high'"),
        ("large.csv", "large.csv, line 2: the probability 7"),
        ("r.csv --by year", "no column 'year'"),
        ("r.csv --by count", "of their own"),
        ("r.csv --word yak", "no word 'yak'"),
        ("r.csv --level supersense", "no supersenses"),
        ("r.csv -o r.csv --overwrite", "is an input"),
        ("r.csv -o counts.txt", "the ending picks"),
        ("r.csv --corpus notes.txt", "only the report"),
        ("r.csv --corpus notes.txt -o a.html", "has none of the records' words"),
        ("r.csv --corpus gone.txt -o a.html", "no such file"),
        ("r.csv --wordnet gone -o a.html", "no WordNet"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_no_file(tmp_path, monkeypatch, capsys, arguments, cause):
    files = {
        "r.csv": "doc,start,end,text,lemma,sense\nnotes.txt,0,4,bank,bank,river\n",
        "bad.csv": "lemma,sense,probability\na,b,0.5\na,b,high\n",
        "large.csv": "lemma,sense,probability\na,b,7\n",
        "counts.csv": "lemma,sense,count,share_low\na,b,7,0.5\n",
        "texts.csv": "id,text\n1,A bank.\n",
        "notes.txt": "A bank.",
    }
    monkeypatch.chdir(tmp_path)
    for name, content in files.items():
        Path(name).write_text(content)
    assert main(["count", *arguments.split()]) == 1 and cause in capsys.readouterr().err
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == files


def test_in_conllu_a_trained_word_may_have_the_key_of_another_lemma(cpu, tmp_path):
    model = wsdgpu.train(examples(("art", "art_gallery%1:06:00::", "The art gallery.")), method="nb", device=cpu)
    model.save(tmp_path / "m")
    (tmp_path / "a.txt").write_text("We saw the art gallery.")
    counts = wsdgpu.count(label(tmp_path / "a.txt", tmp_path / "a.conllu", "--model", tmp_path / "m"))
    assert counts.select([*WORD, "count"]).to_pylist() == [{"lemma": "art", "pos": "n", "count": 1}]

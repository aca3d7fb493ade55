import gzip
import json
import os
import re
import subprocess
import sys
from unittest.mock import Mock

import pandas as pd
import pytest

from wsdgpu.cli.main import main
from wsdgpu.core.schemas import RECORDS

TEXT = "The bank lent money to the town. A plant grew in the garden."


@pytest.fixture
def label(tiny_model_path, tmp_path, monkeypatch, capfd):
    """Run the command in an empty folder, and give its status and what it printed."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text(TEXT)

    def run(line):
        status = main(["label", *line.split(), "--model", str(tiny_model_path), "--device", "cpu"])
        return status, *capfd.readouterr()

    return run


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("out.CSV", pd.read_csv),
        ("out.jsonl", lambda path: pd.read_json(path, lines=True)),
        ("new/out.parquet", pd.read_parquet),
        ("out.xlsx", pd.read_excel),
        ("out", pd.read_parquet),
        ("v1.2/", pd.read_parquet),
    ],
)
def test_the_ending_picks_the_format(label, name, read):
    status, printed, errors = label(f"a.txt -o {name}")
    assert (status, printed) == (0, "") and "documents 1" in errors and "labels 2" in errors
    records = read(name)
    assert list(records.columns) == RECORDS.names and records["start"].tolist() == [4, 35]


def test_options_add_to_the_records(label, tmp_path):
    (tmp_path / "a.csv").write_text(f"Key;Body;Year\n01;{TEXT}; 2020\n")
    options = "a.csv -o - --text-column body --id-column key --carry Year --top 2 --sentence"
    first, second = map(json.loads, label(options)[1].splitlines())
    assert (first["doc"], first["Year"], first["sentence"]) == ("01", " 2020", "The bank lent money to the town.")
    assert [entry["sense"] for entry in first["ranked"]][:1] == [first["sense"]] and len(first["ranked"]) == 2
    middle = (first["probability"] + second["probability"]) / 2
    assert len(label(f"{options} --min-probability {middle}")[1].splitlines()) == 1


def test_answers_are_written_for_instances_that_have_an_expert(label, tmp_path):
    item = '<lexelt item="{0}.n"><instance id="{0}.1"><context>The <head>{0}</head> .</context></instance></lexelt>'
    (tmp_path / "a.xml").write_text(item.format("bank") + item.format("town"))
    sense = json.loads(label("a.xml -o -")[1].splitlines()[0])["sense"]
    for name, line in {"a.ans": f"bank.n bank.1 {sense}\n", "a.key": f"bank.1 {sense}\n"}.items():
        status, _, errors = label(f"a.xml -o {name}")
        assert status == 0 and "unanswered 1" in errors and (tmp_path / name).read_text() == line


def test_the_status_tells_a_run_with_losses_and_strict_keeps_the_earlier_output(label, tmp_path):
    (tmp_path / "b.jsonl").write_text('{"text": "The bank shut."}\n{"text": \n')
    (tmp_path / "c.txt").write_bytes(b"The bank shut.\n\xff")
    (tmp_path / "d.txt.gz").write_bytes(gzip.compress(b"The bank shut.\n")[:-3])
    status, _, errors = label(". -o out.csv")
    assert status == 3 and "skipped rows 1, losses 3" in errors
    assert all(f"{name}, line 2: " in errors for name in ["b.jsonl", "c.txt", "d.txt.gz"])
    earlier = (tmp_path / "out.csv").read_text()
    assert earlier.count("\n") == 6
    status, _, errors = label(". -o out.csv --strict")
    assert status == 1 and errors.startswith("wsdgpu: ./b.jsonl, line 2: ")
    assert (tmp_path / "out.csv").read_text() == earlier


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("missing -o out.csv", "no such file"),
        ("a.txt -o out.txt", "the ending picks the format"),
        ("a.txt -o out.ans", "names no target words"),
        ("a.txt -o out.xlsx --format csv", "no column is named 'text'"),
        ("a.txt -o out.csv --format klingon", "not a format"),
        ("a.txt -o out.csv --encoding klingon", "not a known text encoding"),
        ("a.txt -o out.csv --min-probability 90", "between 0 and 1"),
        ("a.txt -o out.csv --top -1", "negative"),
        ("a.txt -o out.csv --gloss", "senses are its own"),
        ("a.txt -o out.csv --shard-size 1M", "folder of shards"),
        ("a.txt --overwrite", "no effect"),
        ("a.txt -o out.csv --lesk", "only the instances"),
        ("a.txt -o out.csv --all-words --no-gloss --wordnet dict", "no effect"),
        ("a.txt -o out.csv --scheduler unused", "folder of shards"),
    ],
)
def test_a_mistake_gets_a_message_and_no_output(label, tmp_path, line, cause):
    status, _, errors = label(line)
    assert status == 1 and cause in errors and os.listdir(tmp_path) == ["a.txt"]


@pytest.mark.parametrize(
    ("name", "content"), [("b.docx", b"PK\3\4"), ("b.pdf", b"%PDF-1.4"), ("b.rtf", rb"{\rtf1 The bank shut.}")]
)
def test_a_document_that_cannot_be_read_is_reported(label, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    status, printed, errors = label(".")
    assert status == 3 and f"{name}: not a " in errors and name not in printed


def test_pipes_work_and_plain_text_needs_no_pandas(tiny_model_path):
    command = [sys.executable, "-X", "importtime", "-m", "wsdgpu", "label", "-", "-o", "-", "--model", tiny_model_path]
    result = subprocess.run([*command, "--device", "cpu"], input=gzip.compress(TEXT.encode()), capture_output=True)
    assert [json.loads(line)["text"] for line in result.stdout.splitlines()] == ["bank", "plant"]
    assert result.returncode == 0 and not re.search(rb"\| +pandas\.core$", result.stderr, re.MULTILINE)


@pytest.mark.parametrize("options", ["a.txt --dictionary d.csv --lesk", "rows.csv --lesk", "a.txt --all-words"])
def test_an_option_that_the_built_in_model_would_ignore_is_an_error(tmp_path, monkeypatch, capfd, options):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text(TEXT)
    (tmp_path / "rows.csv").write_text(f"word,text\nbank,{TEXT}\n")
    assert main(["label", *options.split(), "--device", "cpu"]) == 1
    printed, errors = capfd.readouterr()
    assert not printed and options.split()[-1] in errors


def test_a_closed_pipe_ends_the_run_quietly_where_there_is_no_sigpipe(label, monkeypatch):
    def closed(*_, **__):
        raise BrokenPipeError

    monkeypatch.delattr("signal.SIGPIPE")
    monkeypatch.setattr("wsdgpu.labeling.corpus.label_corpus", closed)
    monkeypatch.setattr("wsdgpu.cli.main.os", Mock())
    assert label("a.txt") == (141, "", "")

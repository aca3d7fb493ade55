"""The one rule for outputs: no run replaces what it reads, or a file of another kind without --overwrite."""

import os
import random
import shutil
from pathlib import Path

import fsspec
import openpyxl
import pandas as pd
import pytest
from fsspec.implementations.memory import MemoryFileSystem

import wsdgpu
from wsdgpu import sample
from wsdgpu.cli.main import main
from wsdgpu.evaluation.reporting import Report

TABLE = "word,sense,text\nbank,money,The bank lent money.\nbank,river,Reeds line the bank.\n"


@pytest.fixture
def run(tiny_model_path, tmp_path, monkeypatch, capfd):
    """Run a command in a folder of a user's files, and give its status and its messages."""
    monkeypatch.chdir(tmp_path)
    for folder in ("data", "texts"):
        os.mkdir(folder)
    for name in ("bank.csv", "more.csv", "data/a.csv"):
        Path(name).write_text(TABLE)
    Path("texts/n.txt").write_text("Her bank refused the loan. Ducks nest on the bank of the river.")
    Path("texts/r.jsonl").write_text('{"text": "The bank shut its doors."}\n')
    Path("link.csv").symlink_to("data/a.csv")
    os.link("texts/r.jsonl", "hard.jsonl")
    shutil.copy(tiny_model_path, "bank.model")

    def command(line):
        words = line.split()
        more = {"inspect": [], "train": ["--method", "nb", "--device", "cpu"]}.get(words[0], ["--device", "cpu"])
        return main(words + more), capfd.readouterr().err

    return command


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("overwrite", ["", "--overwrite"])
@pytest.mark.parametrize(
    "line",
    [
        "train data/ -o data/a.csv",
        "train data/*.csv -o link.csv",
        "train link.csv -o data/../data/a.csv",
        "train bank.csv --unlabeled texts/ -o texts/n.txt",
        "train bank.csv --unlabeled texts/ -o m --report texts/n.txt",
        "train bank.csv --vectors texts/n.txt -o texts/n.txt",
        "train bank.csv -o m --report ./m",
        "train bank.csv -o file://{}/bank.csv",
        "label texts -o hard.jsonl --model bank.model",
        "label file://{}/data -o data/a.csv --model bank.model",
        "inspect bank.model --html bank.model",
        "suggest data --unlabeled texts -o link.csv",
    ],
)
def test_an_input_is_never_replaced(run, line, overwrite):
    before = files()
    status, errors = run(f"{line.format(os.getcwd())} {overwrite}")
    assert status == 1 and "is an input" in errors and files() == before


@pytest.mark.parametrize(
    "line",
    [
        "train -o more.csv bank.csv",
        "train bank.csv -o m --report more.csv",
        "label texts/n.txt --model bank.model -o more.csv",
        "inspect bank.model --html more.csv",
        "suggest bank.csv --unlabeled texts -o more.csv",
    ],
)
def test_a_file_of_another_kind_is_replaced_only_if_asked_or_empty(run, line):
    before = files()
    status, errors = run(line)
    assert status == 1 and "more.csv exists" in errors and "--overwrite" in errors and files() == before
    assert run(f"{line} --overwrite")[0] == 0 and Path("more.csv").read_text("latin-1") != TABLE
    assert run(line)[0] == line.startswith("suggest")  # Its table may have been filled in since.
    Path("more.csv").write_text("")
    assert run(line)[0] == 0 and Path("more.csv").stat().st_size


def add_column_to_workbook(path):
    book = openpyxl.load_workbook(path)
    book.active["Z1"] = "mine"
    book.save(path)


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("r.csv", lambda path: pd.read_csv(path).assign(mine=1).to_csv(path, index=False, quoting=1)),
        ("r.csv", lambda path: pd.read_csv(path).assign(sense="corrected").to_csv(path, index=False)),
        ("r.parquet", lambda path: pd.read_parquet(path).assign(mine=1).to_parquet(path)),
        ("r.jsonl", lambda path: path.write_text(path.read_text().removesuffix("}\n") + ',"mine":1}\n')),
        ("r.xlsx", add_column_to_workbook),
    ],
)
def test_records_that_the_user_has_worked_on_are_kept(run, name, edit):
    line = f"label texts/n.txt --model bank.model -o {name}"
    assert run(f"{line} --top 2 --sentence")[0] == run(line)[0] == 0
    edit(Path(name))
    before = files()
    assert run(line)[0] == 1 and files() == before


def test_carried_columns_and_answers_can_be_written_again_but_a_gold_key_stays(run):
    for output in ("r.csv --carry word", "r.xlsx --carry word", "r.ans", "r.key"):
        assert [run(f"label bank.csv --model bank.model -o {output}")[0] for _ in range(2)] == [0, 0]
    Path("r.key").write_text("bank.n bank.1 money river\n")
    assert run("label bank.csv --model bank.model -o r.key")[0] == 1


def test_overwrite_spares_inputs_inside_the_folder_of_shards(run):
    assert run("label texts --model bank.model -o out")[0] == 0
    os.mkdir("own")
    pd.DataFrame({"text": ["The bank shut."]}).to_parquet("own/part-0-0.parquet")
    before = files()
    for inputs, folder in [(next(Path("out").glob("part-*")), "out"), ("own", "own"), ("own/*", "own")]:
        status, errors = run(f"label {inputs} --model bank.model -o {folder} --overwrite")
        assert status == 1 and "is an input" in errors and files() == before


def test_models_and_reports_can_be_at_a_url(run, tmp_path):
    root = f"memory://{tmp_path.name}"
    before = files()
    assert [run(f"train bank.csv -o {root}/m --report {root}/r.json")[0] for _ in range(2)] == [0, 0]
    assert run(f"inspect {root}/m --html {root}/m.html")[0] == 0
    assert run(f"label texts --model {root}/m -o {root}/out")[0] == 0
    assert files() == before and wsdgpu.Model.load(f"{root}/m").words[0].senses == ("money", "river")
    assert len(wsdgpu.label("The bank shut.", f"{root}/m", device="cpu")) == 1
    fsspec.filesystem("memory").pipe_file(f"{root}/t/a.csv", TABLE.encode())
    assert "is not a model" in run(f"train bank.csv -o {root}/t/a.csv")[1]
    assert "is an input" in run(f"label {root}/t --model bank.model -o {root}/t/a.csv --overwrite")[1]
    assert "no such file" in run(f"label texts --model {root}/absent")[1]


def test_python_follows_the_same_rule(run):
    model = wsdgpu.Model.load("bank.model")
    calls = [
        lambda **options: model.save("more.csv", **options),
        lambda **options: wsdgpu.label_corpus("texts", "more.csv", "bank.model", device="cpu", **options),
        lambda **options: wsdgpu.suggest(sample.LABELED, "texts", words="bank", output="more.csv", **options),
    ]
    for call in calls:
        Path("more.csv").write_text(TABLE)
        with pytest.raises(wsdgpu.WsdError, match="stays as it is"):
            call()
        call(overwrite=True)
        assert Path("more.csv").read_bytes() != TABLE.encode()


def test_a_reproduction_replaces_only_its_own_report(tmp_path):
    pytest.importorskip("matplotlib")
    (tmp_path / "paper.md").write_text("My notes")
    with pytest.raises(wsdgpu.WsdError, match="stays as it is"):
        Report(tmp_path, "paper")
    for overwrite in (True, False):
        report = Report(tmp_path, "paper", overwrite=overwrite)
        report.data.update(device="cpu", seed=0, pool_size=1)
        with report.plot("curve", "Curve"):
            pass
        report.save()
    assert "Curve" in (tmp_path / "paper.md").read_text()


def test_no_run_changes_the_bytes_of_an_input(run):
    rng = random.Random(0)
    names = {
        "data/a.csv": ["data", "data/", "data/*.csv", "d*/a.*", "link.csv", "./data/a.csv"],
        "texts/r.jsonl": ["texts", "texts/*", "**/r.jsonl", "hard.jsonl"],
        "bank.model": ["bank.model"],
    }
    outputs = [*names, "link.csv", "hard.jsonl", "texts/../data/a.csv", "data", "texts/", "new.csv", "new", "new.jsonl"]
    lines = [
        "train {0} --unlabeled {1} -o {3}",
        "train {0} --exclude {1} -o m --report {3}",
        "label {0} {1} --model {2} -o {3}",
        "suggest {0} --unlabeled {1} -n 1 -o {3}",
    ]
    statuses = set()
    for _ in range(60):
        line = rng.choice(lines)
        read = list(names) if "{2}" in line else list(names)[:2]
        before = [Path(name).read_bytes() for name in read]
        model = Path("bank.model").read_bytes()
        line = line.format(*map(rng.choice, names.values()), rng.choice(outputs)) + rng.choice(["", " --overwrite"])
        statuses.add(run(line)[0])
        assert [Path(name).read_bytes() for name in read] == before, line
        Path("bank.model").write_bytes(model)
    assert statuses >= {0, 1}


@pytest.mark.parametrize(("step", "failures", "status"), [("info", 1, 0), ("put_file", 1, 0), ("put_file", 9, 1)])
def test_a_store_that_fails_is_asked_again(run, tmp_path, monkeypatch, step, failures, status):
    real, faults = getattr(MemoryFileSystem, step), [RuntimeError("503")] * failures

    def failing(*arguments, **options):
        if faults:
            raise faults.pop()
        return real(*arguments, **options)

    monkeypatch.setattr(MemoryFileSystem, step, failing)
    monkeypatch.setattr("wsdgpu.formats.streams.remote.RETRY_WAITS", (0,))
    found, errors = run(f"train bank.csv -o memory://{tmp_path.name}/m")
    assert found == status and ("could not be written (RuntimeError: 503)" in errors) == bool(status)

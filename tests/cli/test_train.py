import json
import os
import subprocess
import sys

import pytest

from wsdgpu import sample
from wsdgpu.cli.main import main
from wsdgpu.models.trained import Model

INSTANCE = '<instance id="{}"><context>{}</context></instance>'


def run(*arguments):
    return main([str(argument) for argument in arguments])


def test_demo_shows_labeled_sentences(capsys):
    assert run("demo", "--device", "cpu") == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()[2:]] == [
        "finance",
        "river",
        "finance",
        "factory",
        "flora",
    ]


def test_doctor_checks_the_cpu(capsys):
    assert run("doctor") == 0
    assert "ok     The CPU trains and labels" in capsys.readouterr().out


def test_train_label_and_score_in_a_row(tmp_path, capsys):
    body = INSTANCE.format("a", "The <head>bank</head> made a loan.") + INSTANCE.format(
        "b", "Ducks swam to the river <head>bank</head>."
    )
    (tmp_path / "test.xml").write_text(f'<lexelt item="bank.n">{body}</lexelt>')
    (tmp_path / "key").write_text("bank.n a finance\nbank.n b finance\n")
    model, report = tmp_path / "m", tmp_path / "r.json"
    assert (
        run(
            "train", sample.LABELED, "--unlabeled", sample.UNLABELED, "-o", model, "--report", report, "--device", "cpu"
        )
        == 0
    )
    assert "the most frequent sense gets 50.0%" in capsys.readouterr().err
    assert run("label", tmp_path / "test.xml", "--model", model, "-o", tmp_path / "a.ans") == 0
    assert run("score", tmp_path / "a.ans", tmp_path / "key", "--json") == 0
    assert json.loads(capsys.readouterr().out)["recall"] == 0.5
    written = json.loads(report.read_text())
    assert (written["device"], set(written["seconds"])) == ("cpu", {"read", "annotate", "features", "fit", "describe"})
    assert written["words"]["bank.n"]["pool"] == 16


def test_options_change_a_model_of_the_paper(tmp_path):
    assert (
        run(
            "train",
            sample.LABELED,
            "-o",
            tmp_path / "m",
            "--paper-model",
            "M0-0.9",
            "--thresholds",
            "0.7, 0.8",
            "--no-stop-rule",
        )
        == 0
    )
    settings = Model.load(tmp_path / "m").settings
    assert (settings.method, settings.resize, settings.thresholds, settings.stop_rule) == (
        "bootstrap",
        False,
        (0.7, 0.8),
        False,
    )


def test_an_input_is_never_overwritten(tmp_path, capsys):
    (tmp_path / "t.tsv").write_bytes(sample.LABELED.read_bytes())
    assert run("train", tmp_path / "t.tsv", "-o", tmp_path / "t.tsv") == 1
    assert "overwritten" in capsys.readouterr().err and (tmp_path / "t.tsv").read_bytes() == sample.LABELED.read_bytes()


@pytest.mark.parametrize(
    "arguments", [["missing.csv"], [sample.LABELED, "--unlabeled", "missing"], [sample.LABELED, "--gpu", "99"]]
)
def test_a_mistake_gets_one_message_and_no_model(tmp_path, capsys, arguments):
    assert run("train", *arguments, "-o", tmp_path / "m") == 1
    assert capsys.readouterr().err.splitlines()[-1].startswith("wsdgpu: ") and not list(tmp_path.iterdir())


def test_help_imports_nothing_heavy():
    program = "import sys, wsdgpu.cli.main as cli; cli.build_parser(); print({'numpy', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_compiling_is_announced_once_and_then_kept(tmp_path):
    program = (
        "import logging, numpy, wsdgpu; from wsdgpu_kernels.text.matching import mix_pairs;"
        "logging.basicConfig(level='INFO');"
        "wsdgpu.open_device('cpu').run(mix_pairs, 1, *numpy.ones((3, 1), 'int64'))"
    )
    environment = {**os.environ, "WSDGPU_CACHE": str(tmp_path)}
    runs = [
        subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True, check=True)
        for _ in range(2)
    ]
    assert ["Compiling" in done.stderr for done in runs] == [True, False] and list(tmp_path.rglob("*.nbc"))

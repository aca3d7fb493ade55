import json
import subprocess
import sys

import pytest

FILES = {
    "a.ans": "w 1 x\nw 2 p\nw 9 x\n",
    "a.key": "w 1 x\nw 2 x\nw 3 x\nw 4 x\n",
    "map": "x 2 p\n",
    "gold.csv": "No;Label\n1;x\n2;p\n",
    "other.key": "w 5 x\n",
    "money.key": "w 1 money\nw 2 river\n",
}


@pytest.fixture
def run(tmp_path):
    for name, content in FILES.items():
        (tmp_path / name).write_text(content)
    command = [sys.executable, "-m", "wsdgpu", "score", "a.ans"]
    return lambda line: subprocess.run(command + line.split(), cwd=tmp_path, capture_output=True, text=True)


def test_json(run):
    result = run("a.key --sensemap map --grain mixed --json")
    expected = {"correct": 1.5, "attempted": 2, "total": 4, "precision": 0.75, "recall": 0.375, "f1": 0.5}
    assert (result.returncode, json.loads(result.stdout)) == (0, expected)
    assert "the key lacks their ids: 1" in result.stderr


def test_a_table_as_the_key(run):
    assert "100.00%  (2.00 correct of 2 in the key)" in run("gold.csv --id-column no --sense-column label").stdout


def test_answers_from_another_inventory_get_a_warning(run):
    assert "Did `label` get the right --model?" in run("money.key").stderr


@pytest.mark.parametrize(
    ("key", "message"), [("other.key", "no answer is to an instance"), ("lost", "wsdgpu: lost: no such file")]
)
def test_mistakes_get_one_line(run, key, message):
    result = run(key)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr

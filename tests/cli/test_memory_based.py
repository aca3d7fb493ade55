import json

import pytest

from wordnets import FACTORY, FLORA, MONEY, SHORE, write_wordnet
from wsdgpu import sample
from wsdgpu.cli.main import main

SENSES = {"1": "The <head>bank</head> made loans .", "2": "Rivers left the <head>bank</head> ."}
MAPPING = "".join(f'<sense id="{name}" wn="{key}" gloss="a bank"/>' for name, key in (("1", MONEY), ("2", SHORE)))


def lexical_sample(name, count, answers):
    instances = [
        f'<instance id="{name}{number}">'
        + f'<answer instance="{name}{number}" senseid="{sense}"/>' * answers
        + f"<context>{name} {number} : {SENSES[sense]}</context></instance>"
        for number, sense in enumerate("12" * count)
    ]
    return '<lexelt item="bank.n">\n' + "\n".join(instances) + "\n</lexelt>\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_wordnet(tmp_path / "data/wordnet")
    test_texts = [f"test {number} : {SENSES[sense]}" for number, sense in enumerate("1212")]
    files = {
        "data/task/EnglishLS.train": lexical_sample("train", 3, True),
        "data/task/EnglishLS.test": lexical_sample("test", 2, False),
        "data/task/EnglishLS.test.key": "".join(f"bank.n test{at} {sense}\n" for at, sense in enumerate("1212")),
        "data/task/EnglishLS.sensemap": "1\n2\n",
        "data/task/EnglishLS.dictionary.mapping.xml": f'<lexelt item="bank.n">{MAPPING}</lexelt>',
        "data/corpus/raw.txt": "\n\n".join(["The bank has cash.", "A river has a bank.", *test_texts])
        .replace("<head>", "")
        .replace("</head>", ""),
        "examples.txt": "a loan from the bank\n\nthe bank of a river\nnothing here\n",
        "senses.csv": "word,sense,gloss\nbank,finance,it lends money\nbank,river,land by flowing water\n",
        "test.csv": "word,text\nbank,The bank made loans.\nplant,Plants line the river.\nplant,The plant\nzorb,zorb\n",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)

    def run(command):
        status = main([*command.split(), "--device", "cpu"])
        return status, "".join(capsys.readouterr())

    return run


def test_training_takes_sentences_from_files_and_wordnet_and_senses_from_a_dictionary(run, tmp_path):
    command = (
        f"train {sample.LABELED} -o model --method knn-filter --filter none --wordnet data/wordnet --report r.json"
    )
    status, printed = run(command)
    assert status == 1 and "--dictionary" in printed
    for option, added in (("", 4), ("--no-wordnet-examples", 2)):
        status, printed = run(f"{command} --dictionary senses.csv --examples examples.txt {option}")
        words = json.loads((tmp_path / "r.json").read_text())["words"]
        assert status == 0 and "such as plant.n" in printed
        assert [words["bank.n"][count] for count in ("pool", "annotated", "added")] == [added] * 3


def test_lesk_answers_the_instances_that_have_no_expert(run, tmp_path):
    assert run("train data/task/EnglishLS.train -o model --method knn")[0] == 0

    def answers(options):
        assert run(f"label test.csv --model model -o out.jsonl {options}")[0] == 0
        records = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
        return [(record["sense"], record["source"]) for record in records]

    assert answers("") == [("1", "expert"), *[(None, "fallback")] * 3]
    expected = [("1", "expert"), (FLORA, "lesk"), (FACTORY, "fallback"), (None, "fallback")]
    assert answers("--lesk --wordnet data/wordnet --top 2") == expected
    assert answers("--lesk --wordnet data/wordnet --min-probability 0.6") == expected[:2]
    assert "or --lesk" in run("label test.csv --model model -o out.jsonl --wordnet data/wordnet")[1]


def test_reproduce_writes_the_tables_and_keeps_the_test_set_out_of_the_pools(run, tmp_path):
    pytest.importorskip("matplotlib")
    status, printed = run("reproduce kuebler2009 --data data -o out")
    assert status == 0 and "| supervised | 0 (0) | 100.0 (79.3) | 100.0 (75.1) |" in printed
    tables = json.loads((tmp_path / "out/kuebler2009.json").read_text())
    assert [row["Examples"]["ours"] for row in tables["table3"]] == [6, 2, 2, 10, 4]
    assert [row["Fine"] for row in tables["lesk"]] == [100, 50, 50]
    assert (tmp_path / "out/kuebler2009-thresholds.png").read_bytes().startswith(b"\x89PNG")


def test_reproduce_says_where_to_get_what_is_missing(run, tmp_path):
    pytest.importorskip("matplotlib")
    (tmp_path / "data/corpus").rename(tmp_path / "elsewhere")
    assert "--unlabeled" in run("reproduce kuebler2009 --data data -o out")[1]
    (tmp_path / "data/task/EnglishLS.test.key").unlink()
    status, printed = run("reproduce kuebler2009 --data data -o out --unlabeled elsewhere")
    assert status == 1 and "EnglishLS.test.key" in printed and "senseval3/data.html" in printed

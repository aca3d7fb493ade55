import json
import random
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

import wsdgpu
from plain import examples
from wordnets import FACTORY, FLORA, write_wordnet
from wsdgpu import sample
from wsdgpu.analysis.inspection import report
from wsdgpu.analysis.inspection.report import model_report
from wsdgpu.analysis.inspection.summary import summary
from wsdgpu.cli.main import main

STORED = Path(__file__).parents[2] / "stored_models"


def printed(capsys, *arguments):
    assert main(["inspect", *map(str, arguments)]) == 0
    return capsys.readouterr().out


def test_a_few_words_are_printed_in_full(tiny_model_path, capsys):
    text = printed(capsys, tiny_model_path)
    for part in (
        "Method bootstrap: 2 words and 4 senses, from 24 labeled examples and 32 of 32 unlabeled ones",
        "the most frequent sense gets 50.0%",
        "It leaves out what the pools added.",
        "Round 1 added 16 at threshold",
        "river - 6 labeled, 8 added;",
        'preposition "on" (2 of 2)',
    ):
        assert part in text
    assert "bank" not in printed(capsys, tiny_model_path, "--word", "Plant")


def test_many_words_get_a_line_each_up_to_a_limit(tiny_model_path):
    findings = wsdgpu.inspect(tiny_model_path)
    words = [replace(findings.words[0], name=f"w{number:03}", labeled=number) for number in range(150)]
    lines = summary(replace(findings, words=words)).splitlines()
    assert [line.split()[0] for line in lines if line.startswith("w")] == [word.name for word in words[50:]]
    assert "... and 50 words" in lines[-3]


@pytest.mark.parametrize("path", sorted(STORED.glob("*.model")), ids=lambda path: path.stem)
def test_stored_models_show_what_they_have(path, tmp_path, capsys):
    text = printed(capsys, path, "--html", tmp_path / "a.html")
    shown = {"bootstrap": "Round 1 added 16", "knn": "the nearest verb after", "vectors": "accuracy 95.8%"}
    assert shown.get(path.stem.rpartition("-")[2], "of 6 right") in text and "  river" in text
    assert ("has no notes" in text) == ("notes" not in path.stem) and b"factory" in (tmp_path / "a.html").read_bytes()


@pytest.mark.parametrize("learner", ["knn", "nb"])
def test_a_filter_shows_what_lesk_offered_and_what_was_kept(cpu, tmp_path, learner):
    labeled = {
        "word": ["plant"] * 3,
        "sense": [FACTORY, FLORA, FLORA],
        "text": ["A plant shut.", "Plants.", "My plant."],
    }
    options = {"method": "knn-filter", "filter": "none", "filter_learner": learner, "wordnet_examples": False}
    model = wsdgpu.train(labeled, sample.UNLABELED, wordnet=write_wordnet(tmp_path), device=cpu, **options)
    (word,) = (findings := wsdgpu.inspect(model)).words
    assert 0 < word.added == word.annotated == sum(sense.added for sense in word.senses) and word.validated == 3
    assert f"Lesk had a sense for {word.annotated}" in summary(findings)


def test_control_characters_do_not_reach_the_terminal(hostile_model, tmp_path, capsys):
    hostile_model.save(tmp_path / "m")
    text = printed(capsys, tmp_path / "m")
    assert text.replace("\n", "").isprintable() and r"\x1b[2J\x9b31m\u202e$data {0}\nred - 4 labeled" in text
    assert main(["inspect", str(tmp_path / "m"), "--html", str(tmp_path / "\x1b[2J.html")]) == 0
    assert "\x1b" not in capsys.readouterr().err


def test_no_tag_opens_in_users_text(hostile_model):
    html = model_report(wsdgpu.inspect(hostile_model), "<b>.model").decode()
    assert (html.count("<script"), html.count("</script"), html.count("<img"), html.count("<b>")) == (2, 2, 0, 0)


def test_train_can_leave_the_notes_out(tmp_path, capsys):
    assert main(["train", str(sample.LABELED), "-o", str(tmp_path / "m"), "--no-notes", "--device", "cpu"]) == 0
    assert "has no notes" in printed(capsys, tmp_path / "m") and b"preposition" not in (tmp_path / "m").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing"], "No such file"),
        (["data.csv"], "not a wsdgpu model"),
        (["m.html", "--word", "yak", "--html", "a.html"], "no word 'yak'"),
        (["m.html", "--html", "m.html"], "is an input"),
        (["m.html", "--html", "data.csv"], "stays as it is"),
        (["m.html", "--html", "."], "is a folder"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_no_file(
    tiny_model_path, tmp_path, monkeypatch, capsys, arguments, cause
):
    files = {"m.html": tiny_model_path.read_bytes(), "data.csv": b"text,sense\n"}
    monkeypatch.chdir(tmp_path)
    for name, content in files.items():
        Path(name).write_bytes(content)
    assert main(["inspect", *arguments]) == 1 and cause in capsys.readouterr().err
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == files


def test_damaged_notes_and_reports_give_a_result_or_a_clear_error(tiny_model_path):
    model, rng, shown = wsdgpu.Model.load(tiny_model_path), random.Random(0), 0

    def damaged(value):
        if rng.random() < 0.01:
            return rng.choice([None, -1, 0, 99, 10**400, float("nan"), float("inf"), "\ud800", [], {}, [[]]])
        if isinstance(value, dict):
            return {name: damaged(part) for name, part in value.items() if rng.random() > 0.003}
        return [damaged(part) for part in value] if isinstance(value, list) else value

    for _ in range(500):
        notes = json.dumps(damaged(json.loads(model.notes))).encode()
        with suppress(wsdgpu.WsdError):
            findings = wsdgpu.inspect(replace(model, notes=notes, report=damaged(model.report)))
            assert summary(findings).replace("\n", "").isprintable()
            assert b"NaN" not in (html := model_report(findings, "m")) and b"Infinity" not in html
            shown += 1
    assert 50 < shown < 450


def test_the_terminal_explains_its_counts(tiny_model_path, capsys):
    assert '"(9 of 10)" means that 10 labeled examples have the feature' in printed(capsys, tiny_model_path)


def noisy_examples(seed):
    rng = random.Random(seed)
    words = ["river", "loan", "mud", "cash", "café", "fee"]
    return [("bank", rng.choice("abc"), f"The {' '.join(rng.sample(words, 3))} bank {row}.") for row in range(18)]


@pytest.mark.parametrize("method", ["nb", "vectors", "knn"])
def test_the_misjudged_sentences_are_those_of_the_confusions(cpu, method):
    rows = noisy_examples(0)
    model = wsdgpu.train(examples(*rows), method=method, device=cpu)
    (word,) = wsdgpu.inspect(model, examples(*reversed(rows))).words
    confusions = {(sense.name, guess): min(times, 5) for sense in word.senses for guess, times in sense.guesses.items()}
    confusions = {pair: times for pair, times in confusions.items() if pair[0] != pair[1]}
    assert Counter((one.sense, one.guess) for one in word.mistakes) == confusions != {}
    assert all((one.quote.word, one.sense, "".join(one.quote)) in rows for one in word.mistakes)
    assert (word.mistakes_source, word.found) == ("held out", ["bank"]) and "banks" in word.forms
    assert not any(text.encode() in model.notes for _, _, text in rows)


def test_other_examples_are_answered_by_the_model(tiny_model_path, tmp_path, capsys):
    text = "We fished from the bank of the river."
    (tmp_path / "new.csv").write_text(f"word,sense,text\nbank,finance,{text}\nbank,river,{text} Yes.\n")
    bank, plant = wsdgpu.inspect(tiny_model_path, tmp_path / "new.csv").words
    assert [(one.sense, one.guess, one.place[-6:]) for one in bank.mistakes] == [("finance", "river", "line 2")]
    assert (bank.mistakes_source, plant.mistakes_source) == ("model", "")
    assert "Taken for river in: We fished from the [[bank]]" in printed(
        capsys, tiny_model_path, "--labeled", tmp_path / "new.csv"
    )
    with pytest.raises(wsdgpu.WsdError, match="none of the model's words"):
        wsdgpu.inspect(tiny_model_path, examples(("yak", "a", "A yak.")))


def test_wordnet_says_what_its_keys_mean(cpu, tmp_path):
    model = wsdgpu.train(examples(("plant", FLORA, "A plant."), ("plant", "own", "My plant.")), method="nb", device=cpu)
    findings = wsdgpu.inspect(model, wordnet=write_wordnet(tmp_path))
    assert [bool(sense.meaning) for sense in findings.words[0].senses] == [False, True] and "Means: " in summary(
        findings
    )


def test_a_page_that_would_be_too_large_has_fewer_features(tiny_model_path, monkeypatch):
    findings = wsdgpu.inspect(tiny_model_path)
    whole = model_report(findings, "m")
    monkeypatch.setattr(report, "MOST_BYTES", 100)
    assert b"preposition" in whole and b"preposition" not in model_report(findings, "m")

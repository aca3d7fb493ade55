import random
import re
import zipfile
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from sklearn.naive_bayes import MultinomialNB

import wsdgpu
from plain import design, examples, random_batch
from wsdgpu import sample
from wsdgpu.core.settings import Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.learners.cross_validation import validate_linear
from wsdgpu.learners.folds import assign_folds
from wsdgpu.training.gathering import gather_training_set
from wsdgpu.training.trainer import train_model

TOPICS = {"money": "loan cash fee debt", "river": "reed boat mud duck", "tilt": "wing pilot jet sky"}


def noisy_rows(count, word="bank"):
    """The senses take turns, and each sentence has two nouns of its sense's topic and one of any."""
    rng = random.Random(word)
    for number in range(count):
        sense = list(TOPICS)[number % 3]
        first, second = rng.sample(TOPICS[sense].split(), 2)
        other = rng.choice(" ".join(TOPICS.values()).split())
        yield word, sense, f"In {1900 + number} the {first} saw a {word} with {second} and {other}."


@pytest.mark.parametrize("method", ["nb", "maxent", "svm", "knn", "bootstrap", "vectors"])
def test_every_method_has_counts_confusions_and_clues(cpu, method):
    raw = {"text": [text for *_, text in noisy_rows(90)][45:]}
    raw["text"] = [text.replace("In ", "Early in ") for text in raw["text"]]
    (word,) = wsdgpu.inspect(wsdgpu.train(examples(*noisy_rows(45)), raw, method=method, device=cpu)).words
    assert (word.labeled, word.validated, word.most_frequent) == (45, 45, 15) and word.right > 36
    assert sum(sense.added for sense in word.senses) == word.added and (word.added > 0 or method != "bootstrap")
    for sense in word.senses:
        assert sense.labeled == sum(sense.guesses.values()) == 15
        assert set(re.findall(r"\w+", sense.clues[0].text)) & set(TOPICS[sense.name].split())


def test_the_counts_of_clues_are_those_of_the_text(cpu):
    rows = [*noisy_rows(40), *noisy_rows(31, "plant")]
    checked = 0
    for word in wsdgpu.inspect(wsdgpu.train(examples(*rows), method="nb", device=cpu)).words:
        for sense in word.senses:
            for clue in sense.clues:
                if match := re.fullmatch(r'"(\w+)" within (10|50) words|"(\w+)" within 5 words', clue.text):
                    having = [own for name, own, text in rows if name == word.name and (match[1] or match[3]) in text]
                    assert (clue.examples, clue.out_of) == (having.count(sense.name), len(having))
                    checked += 1
    assert checked >= 6


def test_guesses_are_those_of_a_classifier_that_has_not_seen_the_row(cpu):
    batch = random_batch(cpu, 3, senses=[3, 5], pool=10)
    guesses = validate_linear("nb", batch, Settings())[0].guesses.reshape(2, -1)
    folds = assign_folds(batch.labels, 3)
    for word, fold in enumerate(folds.reshape(2, -1)):
        matrix, targets = (part[:40] for part in design(batch, word))
        for held in range(3):
            row, sense = np.nonzero(targets * (fold != held)[:, None])
            seen = np.flatnonzero(matrix[row].sum(axis=0))
            expected = MultinomialNB(alpha=0.1).fit(matrix[row][:, seen], sense).predict(matrix[fold == held][:, seen])
            assert guesses[word, fold == held].tolist() == expected.tolist()


@pytest.mark.parametrize("method", ["svm", "knn"])
def test_senses_that_the_text_does_not_tell_get_no_more_than_chance(cpu, method):
    rng = random.Random(0)
    rows = [(word, rng.choice("ab"), text) for word, _, text in noisy_rows(100)]
    (word,) = wsdgpu.inspect(wsdgpu.train(examples(*rows, *rows), method=method, device=cpu)).words
    assert word.validated == 200 and word.right < 130


def test_the_default_methods_confusions_add_up_to_its_report(cpu):
    model = wsdgpu.train(sample.LABELED, sample.UNLABELED, device=cpu)
    for word in wsdgpu.inspect(model).words:
        assert all(getattr(word, name) == model.report[word.name][name] for name in ("right", "most_frequent", "added"))


def test_added_examples_are_counted_under_their_senses(cpu):
    rivers = [text for text in sample.UNLABELED.read_text().split("\n\n") if re.search("river|stream|canal", text)]
    options = {"method": "bootstrap", "resize": False, "stop_rule": False, "thresholds": 0.5, "device": cpu}
    bank = wsdgpu.inspect(wsdgpu.train(sample.LABELED, {"text": rivers}, **options)).words[0]
    assert {sense.name: sense.added for sense in bank.senses} == {"finance": 0, "river": len(rivers)}


def test_a_row_with_two_senses_is_right_with_either(cpu):
    table = examples(*noisy_rows(30))
    both = [[*senses, "other"] for senses in table["senses"].to_pylist()]
    table = table.set_column(table.schema.get_field_index("senses"), table.field("senses"), [both])
    (word,) = wsdgpu.inspect(wsdgpu.train(table, method="nb", device=cpu)).words
    assert Counter({sense.name: sense.labeled for sense in word.senses}).most_common(1) == [("other", 30)]
    assert word.validated == word.most_frequent == 30 and word.right >= 28


@pytest.mark.parametrize("method", ["nb", "knn", "vectors"])
def test_notes_change_no_expert_and_depend_on_no_batch(cpu, method, monkeypatch):
    lone = ("ant", "a", "An ant."), ("yak", "a", "A yak."), ("yak", "a", "One yak.")
    table, settings = examples(*lone, *noisy_rows(20), *noisy_rows(25, "plant")), Settings(method=method)
    data = gather_training_set(table, (), (), settings, replace(cpu, memory=1))
    apart, bare = (train_model(data, settings, Stopwatch(), with_notes=wanted) for wanted in (True, False))
    np.testing.assert_equal(vars(apart.experts), vars(bare.experts))
    monkeypatch.setattr("wsdgpu.training.trainer.TrainingSet.batches", lambda _: [[slice(0, 4)]])
    assert train_model(data, settings, Stopwatch()).notes == apart.notes != bare.notes
    assert [word.validated for word in wsdgpu.inspect(apart).words] == [0, 20, 25, 2]


@pytest.mark.parametrize("method", ["nb", "knn"])
def test_a_model_holds_no_sentence_and_no_word_of_one_text_alone(cpu, tmp_path, method):
    rows = [("bank", "a", "Zebulon left the bank."), ("bank", "a", "Zebulon left the bank.")]
    rows += [("bank", "b", f"Muddy banks collapse. {more}") for more in ("Yes.", "No.", "Maybe.")]
    wsdgpu.train(examples(*rows), method=method, device=cpu).save(tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m") as archive:
        stored = b"".join(map(archive.read, archive.namelist())).lower()
    assert b"muddy" in stored and b"zebulon" not in stored and not re.search(rb"muddy \S+ collapse", stored)


PRIVATE = [
    ("We met Margaret Baker at the bank for a loan", "margaret baker"),
    ("Baker asked the bank for a loan", "baker"),
    ("Rose Smith asked the bank for a loan", "rose smith"),
    ("The bank gave zebulon kowalczyk a loan", "zebulon kowalczyk"),
    ("The bank at 221 Elm Street gave a loan", "221 elm street"),
    ("The bank gave account 4417-1234 a loan", "4417 1234"),
    ("The bank gave forty dollars as a loan", "forty"),
    ("Ask the bank jane.hunter@garden.org for a loan", "jane hunter garden"),
    ("Ask the bank https://garden.org/secret/plan for a loan", "garden secret plan"),
    ("Ask the bank /home/hunter/secret.txt for a loan", "home hunter secret"),
    ("The bank in NEW YORK gave a loan", "new york"),
]


@pytest.mark.parametrize("method", ["nb", "knn"])
@pytest.mark.parametrize("language", ["english", "neutral"])
def test_notes_quote_no_name_number_or_address(cpu, method, language):
    # Each sentence is a sense of its own, so that all its features are clues.
    cases = [case for case in PRIVATE if language == "english" or not re.search("zebulon|forty", case[0])]
    ends = "today", "again", "there", "once"
    rows = [("bank", chr(97 + at), f"{text} {end}.") for at, (text, _) in enumerate(cases) for end in ends]
    model = wsdgpu.train(examples(*rows), method=method, language=language, device=cpu)
    clues = [clue.text for sense in wsdgpu.inspect(model).words[0].senses for clue in sense.clues]
    quoted = set(re.findall(r"\w+", " ".join(re.findall(r'"(.*?)"', " ".join(clues)))))
    assert len(quoted) > 3 and not quoted & set(" ".join(private for _, private in cases).split())


def test_a_long_token_is_not_quoted(cpu):
    rows = [("bank", sense, f"{end} bank {sense * size}") for sense, size in (("x", 31), ("y", 30)) for end in "abc"]
    notes = wsdgpu.train(examples(*rows), method="nb", language="neutral", device=cpu).notes
    assert b"y" * 30 in notes and b"xxx" not in notes


def test_a_model_holds_no_folder_of_its_vectors_or_of_an_unneeded_encoder(cpu, tmp_path):
    (tmp_path / "own.txt").write_text("loan 1 0\nriver 0 1\n")
    model = wsdgpu.train(sample.LABELED, vectors=str(tmp_path / "own.txt"), encoder=str(tmp_path), device=cpu)
    model.save(tmp_path / "m")
    assert model.settings.vectors == "own.txt" and str(tmp_path.parent).encode() not in (tmp_path / "m").read_bytes()

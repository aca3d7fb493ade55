import hashlib
import json
import os
import pty
import random
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import wsdgpu
from wordnets import write_wordnet
from wsdgpu import sample
from wsdgpu.cli.main import main
from wsdgpu.lexicon.definitions import Definitions
from wsdgpu.lexicon.wordnet import WordNet
from wsdgpu.models.all_words import BUILT_IN, AllWordsModel

RECORDED = Path(__file__).parents[1] / "stored_models" / "wordnet-1.json"


def found(text, *columns, **options):
    records = wsdgpu.label(text, **{"device": "cpu", "gloss": False} | options).select(columns or ["lemma"])
    return [
        row[columns[0] if columns else "lemma"] if len(row) == 1 else tuple(row.values()) for row in records.to_pylist()
    ]


def test_it_never_changes_under_its_name_and_gives_its_recorded_answers():
    recorded = json.loads(RECORDED.read_text())
    assert hashlib.sha256(BUILT_IN.read_bytes()).hexdigest()[:16] == recorded["digest"]
    senses, probabilities = zip(*found(sample.NEW.read_text(), "sense", "probability"), strict=True)
    assert list(senses) == recorded["senses"]
    np.testing.assert_allclose(probabilities, recorded["probabilities"], atol=1e-3)


def test_all_shipped_weights_fit_in_52_megabytes():
    assert sum(file.stat().st_size for file in Path(wsdgpu.__file__).parent.glob("*/weights/*")) < 52_000_000


def test_the_context_chooses_the_sense():
    texts = ["The bank approved the loan.", "Reeds grow on the muddy bank of the river."]
    assert found(texts, "sense", "synset", "supersense", words="bank") == [
        ("bank%1:14:00::", "depository_financial_institution.n.01", "noun.group"),
        ("bank%1:17:01::", "bank.n.01", "noun.object"),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Interest rates rose quickly.",
            [("Interest rates", "interest rate"), ("rose", "rise"), ("quickly", "quickly")],
        ),
        ("An interest-rate cut.", [("interest-rate", "interest rate"), ("cut", "cut")]),
        ("She gave up.", [("gave up", "give up")]),
        ("She gave it up.", [("gave", "give up")]),
        ("They have learned it.", [("learned", "learn")]),
        ("We go to Paris.", [("go", "go"), ("Paris", "paris")]),
        ("They are well-known mice.", [("are", "be"), ("well-known", "well-known"), ("mice", "mouse")]),
        ("The rivers, the xqzzt.", [("rivers", "river")]),
        ("THE DOGS", [("DOGS", "dog")]),
        ("Two mothers-in-law met Embody.", [("Two", "two"), ("mothers-in-law", "mother-in-law"), ("met", "meet")]),
        ("They embody it.", [("embody", "embody")]),
        ("", []),
    ],
)
def test_words_and_phrases_are_found(text, expected):
    assert found(text, "text", "lemma") == expected


def test_the_source_tells_experts_from_only_and_first_senses():
    index, experts = (model := AllWordsModel.built_in()).index, model.experts
    word = np.flatnonzero((index.sense_counts > 1) & ~experts.has_expert & (index.pos == 0))[-1]
    lemma, first = index.lemmas[word].as_py(), index.keys[index.first_sense[word]].as_py()
    rows = {
        "text": [f"The {one}." for one in ("bank", "aardvark", lemma, "xqzzt")],
        "word": ["bank", "aardvark", lemma, "xqzzt"],
    }
    assert found(rows, "source", targets=True) == ["expert", "only-sense", "fallback", "fallback"]
    assert found(rows, "sense", targets=True)[1:] == ["aardvark%1:05:00::", first, None]


def test_a_row_names_its_word_in_any_form_and_a_given_part_of_speech_binds():
    rows = {
        "text": ["The <head>Banks</head> lent it.", "The rivers rose.", "A bank."],
        "word": ["", "rivers", "bank"],
        "pos": ["", "", "v"],
    }
    assert found(rows, "lemma", "pos", targets=True) == [("bank", "n"), ("river", "n"), ("bank", "v")]


def test_options_limit_words_and_parts_of_speech():
    text = "Old banks raise the interest rate, and planes bank sharply."
    assert found(text, "text", words=["BANK", "interest_rate"]) == ["banks", "interest rate", "bank"]
    assert found(text, "text", pos="adjectives, r") == found(text, "text", pos="ar") == ["Old", "sharply"]
    with pytest.raises(wsdgpu.WsdError, match="no word 'bnak'"):
        found(text, words="bnak")
    with pytest.raises(wsdgpu.WsdError, match="no part of speech"):
        found(text, pos="pronoun")


def test_a_trained_model_takes_over_its_words_and_leaves_the_rest(tiny_model_path):
    text, columns = (
        sample.UNLABELED.read_text() + "\n\nHer bank account is empty.",
        ("start", "lemma", "sense", "probability"),
    )
    own, built_in = found(text, *columns, model=tiny_model_path), found(text, *columns)
    both = found(text, *columns, model=tiny_model_path, all_words=True)
    assert both == sorted(both) and set(own) <= set(both)
    assert {row[:3] for row in built_in if "bank" not in row[1] and "plant" not in row[1]} <= {row[:3] for row in both}
    assert [row[1] for row in both[-4:-2]] == ["bank", "account"] and built_in[-3][1] == "bank account"


def test_a_model_of_another_language_cannot_stand_before_it():
    with pytest.raises(wsdgpu.WsdError, match="English"):
        found(
            "A bank.",
            model=wsdgpu.train({"text": ["Ufer"], "word": ["Ufer"], "sense": ["a"]}, language="neutral", device="cpu"),
            all_words=True,
        )


def test_ranked_senses_are_a_distribution_and_batches_change_nothing(cpu):
    words = sample.UNLABELED.read_text().split()
    text = " ".join(random.Random(0).choices(words, k=6000))
    whole = wsdgpu.label(text, top=64, gloss=False, device=cpu)
    assert all(text[row["start"] : row["end"]] == row["text"] for row in whole.to_pylist())
    # What is missing from 1 is the doubt about the span and the part of speech.
    totals = np.array([sum(one["probability"] for one in row) for row in whole["ranked"].to_pylist()])
    assert 0 < totals.min() < 0.9 < np.median(totals) < totals.max() < 1 + 1e-5
    assert wsdgpu.label(text, top=64, gloss=False, device=replace(cpu, batch_bytes=8000)) == whole


def test_glosses_come_where_wordnet_is_at_hand(tmp_path, monkeypatch, capfd):
    wordnet, text = write_wordnet(tmp_path / "wordnet"), tmp_path / "a.txt"
    index = wordnet / "index.sense"
    index.write_text(index.read_text().replace("river%1:00:00::", "river%1:17:00::"))
    text.write_text("The river flows.")
    monkeypatch.setattr("wsdgpu.lexicon.wordnet._USUAL_PLACES", ())
    for name in ("WNSEARCHDIR", "WNHOME", "NLTK_DATA"):
        monkeypatch.delenv(name, raising=False)

    def glosses(*options):
        status = main(["label", str(text), "--device", "cpu", *options])
        return status or [json.loads(line).get("gloss", "absent") for line in capfd.readouterr().out.splitlines()]

    assert glosses() == ["absent"] * 2 and glosses("--gloss") == glosses("--wordnet", "nowhere") == 1
    monkeypatch.setenv("WNSEARCHDIR", str(wordnet))
    assert glosses() == ["flowing water", None] and glosses("--no-gloss") == ["absent"] * 2


def test_shards_hold_the_same_records(tmp_path, cpu):
    for output in ("one.parquet", "shards"):
        wsdgpu.label_corpus(sample.UNLABELED, tmp_path / output, device=cpu)
    assert pq.read_table(tmp_path / "shards").to_pylist() == pq.read_table(tmp_path / "one.parquet").to_pylist() != []


def test_a_terminal_gets_a_table_with_no_control_characters(tmp_path):
    (tmp_path / "a.txt").write_text("The aardvark \x1b[2J slept.")
    reader, terminal = pty.openpty()
    command = [sys.executable, "-m", "wsdgpu", "label", "a.txt", "--sentence", "--no-gloss"]
    subprocess.run(command, stdout=terminal, cwd=tmp_path, env={**os.environ, "COLUMNS": "200"}, check=True)
    header, name, row, *_ = os.read(reader, 10_000).decode().splitlines()
    assert header.split() == ["start", "text", "sense", "probability", "source", "supersense", "sentence"]
    assert name.endswith("a.txt") and row.index("noun.animal") == header.index("supersense")
    assert row.split()[:5] == ["4", "aardvark", "aardvark.n.01", "0.99", "only-sense"] and "\\x1b[2J" in row


def test_keys_and_glosses_are_wordnets(data):
    wordnet, index = WordNet(data("wordnet-3.0")), AllWordsModel.built_in().index
    assert sorted(index.keys.to_pylist()) == sorted(wordnet.senses)
    keys = index.keys[::97]
    expected = [wordnet.synsets[wordnet.senses[key].synset].definition or None for key in keys.to_pylist()]
    assert Definitions(wordnet.folder)(keys).to_pylist() == expected


@pytest.mark.filterwarnings("ignore:The multilingual functions")
def test_synsets_and_supersenses_are_named_as_in_nltk(data, tmp_path, monkeypatch):
    nltk = pytest.importorskip("nltk")
    shutil.copytree(data("wordnet-3.0"), folder := tmp_path / "corpora" / "wordnet")
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    theirs, index = nltk.corpus.reader.WordNetCorpusReader(str(folder), None), AllWordsModel.built_in().index
    columns = (column[::41].to_pylist() for column in (index.keys, index.synsets, index.supersenses))
    for key, name, supersense in zip(*columns, strict=True):
        synset = theirs.lemma_from_key(key).synset()
        assert (name, supersense) == (synset.name(), synset.lexname())


def test_it_is_far_above_the_first_sense_on_the_development_set(data, tmp_path, capfd):
    folder = data("all-words/semeval2007")
    assert main(["label", str(folder / "semeval2007.data.xml"), "-o", str(tmp_path / "a.key"), "--device", "cpu"]) == 0
    assert main(["score", str(tmp_path / "a.key"), str(folder / "semeval2007.gold.key.txt"), "--json"]) == 0
    figures = json.loads(capfd.readouterr().out)
    assert figures["attempted"] == figures["total"] == 455 and figures["f1"] > 0.552 + 0.07


def test_spacy_tokens_get_its_senses():
    spacy = pytest.importorskip("spacy")
    import wsdgpu.integrations.spacy_factory  # noqa: F401

    nlp = spacy.blank("en")
    nlp.add_pipe("wsdgpu")
    assert [token._.synset for token in nlp("The interest rate.")] == [None, *["interest_rate.n.01"] * 2, None]

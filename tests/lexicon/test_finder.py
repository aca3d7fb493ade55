"""Which words of raw text get a record from the built-in model, by kind."""

import random
from dataclasses import replace

import numpy as np
import pytest

import wsdgpu
from wsdgpu.core.arrays import strings
from wsdgpu.lexicon.finder import Finder
from wsdgpu.lexicon.finder_weights import SHIPPED_FILE, FinderWeights, shipped_weights
from wsdgpu.models.all_words import AllWordsModel
from wsdgpu.text.pipeline import ENGLISH, Pipeline
from wsdgpu.text.tokenizer import Texts
from wsdgpu_kernels.lexicon.readings import LARGEST_WEIGHT


def records(text, **options):
    return wsdgpu.label(text, **{"device": "cpu", "gloss": False} | options).to_pylist()


def column(text, name, **options):
    return {record["text"]: record[name] for record in records(text, **options)}


def labeled(text, **options):
    return [record["text"] for record in records(text, **options)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "In this case we added sugar to it in order to sweeten it, as well as salt.",
            ["case", "added", "sugar", "sweeten", "salt"],
        ),
        ("We spoke of it to her, and in that house at night.", ["spoke", "house", "night"]),
        ("She went to the store.", ["went", "store"]),
        ("Of course they sold real estate.", ["Of course", "sold", "real estate"]),
        ("He met a ten-year-old man.", ["met", "ten", "year", "old", "man"]),
    ],
)
def test_a_phrase_gets_a_record_only_where_it_is_meant(text, expected):
    assert labeled(text) == expected


def test_fragments_and_function_words_get_no_record():
    lemmas = column("He ain't coming, lest the co-author re-read the Acme Inc. report.", "lemma")
    assert lemmas == {"n't": "not", "coming": "come", "co-author": "coauthor", "re-read": "reread", "report": "report"}
    assert labeled("We can't, and won't, re-tile it.") == ["n't", "n't", "tile"]


def test_an_entry_with_a_hyphen_is_not_taken_for_the_word_without():
    assert column("They joined a co-op.", "lemma")["co-op"] == "co-op"
    assert list(column("She re-signed the form and re-sent it.", "lemma").values()) == ["sign", "form", "send"]


def test_a_name_gets_no_common_words_sense():
    synsets = column("Tim Cook said that Apple will open a shop near Bath with Mr. Baker.", "synset")
    assert synsets.pop("Bath", "bath.n.05") == "bath.n.05"  # the town
    assert list(synsets) == ["said", "open", "shop"]
    assert labeled("Rose Hill and Mark Stone work for Shell.") == ["work"]
    assert labeled("The cook ate an apple in the bath.") == ["cook", "ate", "apple", "bath"]


@pytest.mark.parametrize(
    ("text", "name", "synset"),
    [
        ("The opera was written by Mozart.", "Mozart", "mozart.n.01"),
        ("Bob Einstein told jokes, and Einstein made us laugh.", "Einstein", None),
        ("James Cook sailed west. Later Cook was killed.", "Cook", "cook.n.02"),
        ("Tim Cook spoke first. Later Cook left.", "Cook", None),
        ("We met John Smith there.", "John Smith", None),
        ("They shot Abraham Lincoln there.", "Abraham Lincoln", "lincoln.n.01"),
        ("She moved to Paris in May.", "Paris", "paris.n.01"),
        ("She met Paris Jones there.", "Paris", None),
    ],
)
def test_a_name_means_wordnets_individual_only_with_support(text, name, synset):
    assert column(text, "synset").get(name) == synset


@pytest.mark.parametrize("accent", ["é", "e\u0301"])
def test_accents_do_not_hide_a_word(accent):
    text = "She sipped coffee in the café, a naïve résumé in hand.".replace("é", accent)
    found = [(record["lemma"], record["pos"]) for record in records(text)]
    assert found[2:5] == [("cafe", "n"), ("naive", "a"), ("resume", "n")]


def test_letter_case_tells_units_and_acronyms_from_words():
    synsets = column("The buffer held 5 mM Ca and a 3 mm rod.", "synset")
    assert synsets["mm"] == "millimeter.n.01" and "mM" not in synsets
    assert synsets.get("Ca", "calcium.n.01") == "calcium.n.01"
    synsets = column("Give 5 mg of Mg.", "synset")
    assert (synsets["mg"], synsets["Mg"]) == ("milligram.n.01", "magnesium.n.01")
    assert column("He died of AIDS, though teaching aids helped us.", "lemma")["AIDS"] == "aids"
    assert "us" not in labeled("They helped us.")
    assert column("THE DOGS BARKED.", "lemma") == {"DOGS": "dog", "BARKED": "bark"}


@pytest.mark.parametrize(
    "address",
    [
        "bank@example.org",
        "https://example.org/plant.html",
        "www.river-bank.example/plant?seed=1",
        "plant.pdf",
        "/home/bank/plant",
        "C:\\bank\\plant",
        "@bank",
    ],
)
def test_nothing_inside_an_address_gets_a_record(address):
    assert labeled(f"Write to {address} or see {address}. ({address})") == ["Write", "see"]


def test_a_slash_or_a_missing_space_makes_no_address():
    assert labeled("Use red/green/blue paint.The dog barked.") == [
        "Use",
        "red",
        "green",
        "blue",
        "paint",
        "dog",
        "barked",
    ]


@pytest.mark.parametrize("line_end", ["-\n", "-\r\n", "- \n  ", "\u00ad\n"])
def test_a_word_broken_at_the_end_of_a_line_is_one_word(line_end):
    lemmas = column(f"The govern{line_end}ment lent money.", "lemma")
    assert lemmas == {f"govern{line_end}ment": "government", "lent": "lend", "money": "money"}


def test_a_hyphen_at_the_end_of_a_line_may_be_the_texts_own():
    assert list(column("A well-\nknown dog-\nfriendly hotel.", "lemma").values())[:2] == ["well-known", "dog"]
    assert labeled(["The govern-", "ment fell."])[-1] == "fell"
    assert "government" not in column(["The govern-", "ment fell."], "lemma").values()


def test_a_word_that_is_asked_for_is_found_inside_a_phrase():
    text = "The bank account was closed."
    assert labeled(text)[0] == "bank account"
    assert labeled(text, words="bank") == ["bank"]
    assert labeled(text, words="bank,bank account") == ["bank account"]


@pytest.mark.parametrize("line_end", ["\n", " \r\n  "])
def test_a_wrapped_sentence_is_one_line(line_end):
    assert column(f"Reeds line the{line_end}bank. Go.", "sentence", sentence=True)["bank"] == "Reeds line the bank."


def test_doubt_about_the_word_lowers_the_probability_even_of_an_only_sense():
    sure, doubtful = records(["The aardvark slept.", "They paid by credit card."], words="aardvark,credit card")
    assert sure["source"] == doubtful["source"] == "only-sense"
    assert 0.4 < doubtful["probability"] < sure["probability"] <= 1


def test_records_depend_on_no_batch_and_no_other_document(cpu):
    pieces = "Cook|James Cook|café|govern-\nment|a@b.org|gave|it|up|the|bank|account|.|-|\n\n|mM|THE|n't|é|@|/|www."
    rng = random.Random(0)
    texts = [rng.choice([" ", " ", ""]).join(rng.choices(pieces.split("|"), k=rng.randrange(150))) for _ in range(60)]
    together = records(texts, device=cpu)
    assert together == records(texts, device=replace(cpu, batch_bytes=500))
    assert all(texts[int(one["doc"])][one["start"] : one["end"]] == one["text"] for one in together)
    assert all(0 < one["probability"] <= 1 for one in together)


def test_mending_leaves_the_given_batch_as_it_was(cpu):
    finder = Finder(Pipeline(ENGLISH, cpu), AllWordsModel.built_in().index)
    batch = finder.pipeline.tokenizer.tokenize(Texts.from_arrow(cpu, strings(["A café at a@b.org"])))
    words = batch.tokens.word.copy()
    assert len(finder.mend(batch).start) == 4
    np.testing.assert_array_equal(batch.tokens.word, words)


def test_the_weights_are_small_and_survive_their_file(tmp_path):
    shipped = shipped_weights()
    assert SHIPPED_FILE.stat().st_size < 2_000_000 and np.abs(shipped.weights).max() <= LARGEST_WEIGHT
    few = FinderWeights(*(array[:100] for array in vars(shipped).values()))
    few.save(tmp_path / "few.npz")
    for name, array in vars(FinderWeights.load(tmp_path / "few.npz")).items():
        np.testing.assert_array_equal(array, getattr(few, name))

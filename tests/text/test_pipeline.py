import hashlib

import numpy as np
import pytest

from benchmarks.text_pipeline import accuracy
from plain import forms, tokenized
from wsdgpu.features import sparse
from wsdgpu.features.vectors import VectorFeatures, shipped_vectors
from wsdgpu.text.morphology import morphology
from wsdgpu.text.pipeline import ENGLISH, Pipeline
from wsdgpu.text.shipped import WEIGHTS
from wsdgpu_kernels.text.tagset import RELATIONS, TAGS


@pytest.fixture(scope="module")
def english(cpu):
    return Pipeline(ENGLISH, cpu)


def annotate(pipeline, texts):
    text_batch = tokenized(pipeline, texts)
    starts = text_batch.sentence_start
    pipeline.annotate(text_batch, text_batch.occurrences(pipeline.device, starts[:-1], starts[1:] - 1), 0)
    return text_batch


def test_a_sentence_gets_its_tags_lemmas_and_relations(english):
    text_batch = annotate(english, ["The children found bigger knives."])
    tokens, words = text_batch.tokens, forms(text_batch)
    assert [TAGS[tag] for tag in tokens.tag] == ["DT", "NNS", "VBD", "JJR", "NNS", "."]
    assert tokens.lemma.tolist() == tokenized(english, ["the child find big knife ."]).tokens.word.tolist()
    arcs = {(RELATIONS[tokens.relation[at]], words[at], words[at + tokens.head[at]]) for at in range(len(words))}
    assert arcs > {("subject", "children", "found"), ("object", "knives", "found"), ("adjective", "bigger", "knives")}


def test_sentences_taken_in_turns_come_out_as_they_do_alone_and_form_trees(english):
    rng, words = np.random.default_rng(0), ["the", "bank", "of", "runs", "red", "and", "quickly", "she", "saw", ","]
    texts = [" ".join(rng.choice(words, rng.integers(1, 30))) for _ in range(70)]
    alone = [annotate(english, [text]).tokens for text in texts]
    for name, column in annotate(english, texts).tokens._asdict().items():
        assert column.tolist() == [value for tokens in alone for value in getattr(tokens, name)]
    assert all((tokens.head == 0).sum() == 1 for tokens in alone)


def test_a_parse_that_stops_at_an_occurrence_gives_it_the_features_of_a_whole_one(english, cpu):
    text = "The old bank, which lent money to farmers in the valley, closed its doors after the flood of May."
    whole, vectors = annotate(english, [text]), VectorFeatures(cpu, shipped_vectors())
    for at in np.arange(len(whole.start))[:, None]:
        text_batch = tokenized(english, [text])
        english.annotate(text_batch, occurrence := text_batch.occurrences(cpu, at, at), 50)
        found, expected = (sparse.close_up(cpu, sparse.extract(cpu, one, occurrence)) for one in (text_batch, whole))
        np.testing.assert_equal((found, vectors(text_batch, occurrence)), (expected, vectors(whole, occurrence)))


@pytest.mark.parametrize(
    ("lemma", "pos", "expected"),
    [
        ("see", "v", {"see", "sees", "saw", "seen", "seeing"}),
        ("hop", "v", {"hop", "hops", "hopped", "hopping"}),
        ("child", "n", {"child", "children", "childs"}),
        ("hot", "a", {"hot", "hotter", "hottest"}),
        ("vlog", "v", {"vlog", "vlogs", "vlogged", "vlogging"}),
        ("interest rate", "n", {"interest rate", "interest rates"}),
    ],
)
def test_forms_of_known_and_new_words(lemma, pos, expected):
    assert set(morphology().forms(lemma, pos)) == expected


def test_tags_from_raw_text_are_right_on_pud(english, data):
    assert accuracy(english, data("treebanks/pud/en_pud-ud-test.conllu"))["tags"] >= 0.95


@pytest.mark.parametrize(("name", "digest"), [("alphabet-1", "de87db8179b4325d"), ("english-1", "3c7d451300d0bab6")])
def test_shipped_weights_never_change_under_their_name(name, digest):
    assert hashlib.sha256((WEIGHTS / f"{name}.npz").read_bytes()).hexdigest()[:16] == digest


@pytest.mark.parametrize("seed", range(10))
def test_tagging_some_ranges_gives_them_the_tags_and_lemmas_of_the_whole_text(english, seed):
    rng = np.random.default_rng(seed)
    words = ["the", "banks", "of", "runs", "found", "and", "Left", "she", "saw", ",", "."]
    texts = [" ".join(rng.choice(words, 60)) for _ in range(3)]
    whole, text_batch = annotate(english, texts).tokens, tokenized(english, texts)
    start = rng.integers(0, 170, 8)
    stop = start + rng.integers(1, 11, 8)
    english.tag_ranges(text_batch, start, stop)
    wanted = np.concatenate([np.arange(*edges) for edges in zip(start, stop, strict=True)])
    assert text_batch.tokens.tag[wanted].tolist() == whole.tag[wanted].tolist()
    assert text_batch.tokens.lemma[wanted].tolist() == whole.lemma[wanted].tolist()
    assert not text_batch.tokens.tag[stop.max() + 2 :].any()

"""With a WordNet of eight synsets."""

import random
from contextlib import suppress
from dataclasses import fields, replace

import numpy as np
import pyarrow as pa
import pytest

import wsdgpu
from encoders import save_encoder
from wordnets import FACTORY, FLORA, MONEY, SHORE, write_wordnet
from wsdgpu import sample
from wsdgpu.cli.main import main
from wsdgpu.formats.corpus import read_documents
from wsdgpu.formats.labeled import read_tagged
from wsdgpu.lexicon.finder import Finder
from wsdgpu.lexicon.wordnet import WordNet
from wsdgpu.models.all_words import AllWordsModel
from wsdgpu.models.encoder_head import open_sentence_encoder
from wsdgpu.models.loading import load_model
from wsdgpu.text.pipeline import ENGLISH, Pipeline

pytest.importorskip("torch", reason="needs the encoder extra")

from wsdgpu.training.all_words import building, compaction, fitting, priors
from wsdgpu.training.all_words.batches import BatchMaker, SparseFeatures
from wsdgpu.training.all_words.network import Hyperparameters
from wsdgpu.training.all_words.rows import RAW_TEXT
from wsdgpu.training.all_words.sentences import choose_sentences
from wsdgpu.training.all_words.training_set import Labels, gather_training_set

SENTENCES = {
    MONEY: "The * lent cash to the firm .",
    SHORE: "Reeds grew on the * of the river .",
    FACTORY: "The firm built a * for cars .",
    FLORA: "A green * grew in the garden .",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("all-words")
    write_wordnet(folder / "wordnet")
    (folder / "semcor").mkdir()
    for number, (key, sentence) in enumerate(list(SENTENCES.items()) * 6):
        lemma, sense = key.split("%")
        tagged = f'<wf lemma="{lemma}" wnsn="1" lexsn="{sense}">{lemma}</wf>'
        words = "".join(tagged if word == "*" else f"<wf>{word}</wf>" for word in sentence.split())
        text = f'<contextfile><context filename="t{number}"><s>{words}</s></context></contextfile>'
        (folder / "semcor" / f"{number}.xml").write_text(text)
    return folder


@pytest.fixture(scope="module")
def data(folder, cpu):
    return gather_training_set(read_tagged([folder / "semcor"]), WordNet(folder / "wordnet"), None, cpu)


def fitted(data, **settings):
    batches = BatchMaker(data, data.rows.dense, SparseFeatures(data, 2, 2), "cpu")
    return fitting.fit(batches, data.given_labels, Hyperparameters(**settings), ""), batches


def as_new_text(data, rows):
    """The same rows, which now see the counts of all texts."""
    new = replace(data, rows=rows._replace(origin=np.full_like(rows.origin, RAW_TEXT)))
    vars(new)["priors"] = data.priors
    return new


def probabilities_of_records(folder, model, device, **options):
    texts = [one.text for one in read_tagged([folder / "semcor"])]
    records = wsdgpu.label(texts, model, words="bank,plant", top=2, gloss=False, device=device, **options)
    by_sense = [sorted(row, key=lambda one: one["sense"]) for row in records["ranked"].to_pylist()]
    probabilities = np.array([[one["probability"] for one in row] for row in by_sense])
    return probabilities / probabilities.sum(axis=1, keepdims=True)  # without the finder's doubt


@pytest.fixture
def exact(monkeypatch):
    """Arithmetic in float32, fine rounding, and no use of WordNet's order."""
    for name, value in (("VECTOR_STEP", 0.06), ("ROW_STEP", 0.1), ("WEIGHT_STEP", 0.002), ("STUDENT_SCALE", 1)):
        monkeypatch.setattr(compaction, name, value)
    monkeypatch.setattr(priors, "RANK_POWER", 0)
    monkeypatch.setattr(fitting, "has_bfloat16", lambda place: False)
    monkeypatch.setattr("wsdgpu.features.encoder.has_bfloat16", lambda place: False)


@pytest.mark.parametrize("with_teacher", [False, True])
def test_the_command_makes_a_model_that_labels(folder, tmp_path, monkeypatch, capfd, with_teacher):
    command = ["train-all-words", folder / "semcor", "--wordnet", folder / "wordnet", "-o", tmp_path / "m"]
    if with_teacher:
        monkeypatch.setattr("wsdgpu.features.encoder_cache.cache_folder", lambda: tmp_path)
        save_encoder(tmp_path, 0)
        command += ["--unlabeled", sample.UNLABELED, "--encoder", tmp_path, "--gloss-encoder", tmp_path]
        command += ["--head", tmp_path / "head"]
    assert main([*map(str, command), "--hold-out", "5", "--device", "cpu"]) == 0
    assert "Student: 100.00% right" in capfd.readouterr().err
    report = load_model(tmp_path / "m").report
    assert (report["tagged"], report["examples"], report["taught"] > 0) == (20, 2, with_teacher)
    texts = [sentence.replace("*", key.partition("%")[0]) for key, sentence in SENTENCES.items()]
    records = wsdgpu.label(texts, tmp_path / "m", words="bank,plant", gloss=False, device="cpu")
    assert records["sense"].to_pylist() == list(SENTENCES)
    if with_teacher:
        options = {"words": "bank,plant", "gloss": False, "accurate": True, "head": str(tmp_path / "head")}
        assert wsdgpu.label(texts, tmp_path / "m", device="cpu", **options)["sense"].to_pylist() == list(SENTENCES)


def test_a_sense_that_wordnet_lacks_is_named(folder, tmp_path, capfd):
    (tmp_path / "a.xml").write_text((folder / "semcor" / "0.xml").read_text().replace("1:00:00", "1:99:00"))
    assert (
        main(["train-all-words", str(tmp_path), "--wordnet", str(folder / "wordnet"), "-o", str(tmp_path / "m")]) == 1
    )
    assert "a.xml, line 1: bank%1:99:00:: is no sense key" in capfd.readouterr().err


def test_the_kernels_give_the_networks_probabilities(folder, data, exact, cpu):
    network, batches = fitted(data, epochs=2)
    model = building.stored_student(network, batches, data.given_labels)
    tagged = np.flatnonzero((data.rows.origin >= 0) & (data.sense_counts > 1))
    batches.data = as_new_text(data, data.rows)
    expected = np.exp(fitting.predict(network, batches, tagged)[data.candidates(tagged)]).reshape(-1, 2)
    assert np.ptp(expected) > 0.3 and len(model.experts.keys) and len(model.experts.shared_keys)
    np.testing.assert_allclose(probabilities_of_records(folder, model, cpu), expected, atol=0.01)


def test_the_stored_head_gives_the_teachers_probabilities(folder, data, exact, monkeypatch, tmp_path, cpu):
    for name, value in (("HEAD_SCALE", 1), ("FAST_MODEL_SCALE", 0)):
        monkeypatch.setattr(compaction, name, value)
    monkeypatch.setattr("wsdgpu.models.encoder_head.SURE", 2)
    monkeypatch.setattr(building, "TEACHER", replace(building.TEACHER, epochs=8))
    tagged = np.flatnonzero((data.rows.origin >= 0) & (data.sense_counts > 1))

    def predict_tagged(network, batches, rows):
        batches.data = as_new_text(data, data.rows)
        return fitting.predict(network, batches, tagged)

    monkeypatch.setattr(building, "predict", predict_tagged)
    save_encoder(tmp_path, 0)
    teacher = building.fit_teacher(data, open_sentence_encoder(str(tmp_path), cpu, keep_on_disk=False))
    teacher.head.save(tmp_path / "head")
    model = building.stored_student(*fitted(data, epochs=1), data.given_labels)
    found = probabilities_of_records(folder, model, cpu, accurate=True, head=str(tmp_path / "head"))
    expected = np.exp(teacher.log_probabilities[data.candidates(tagged)]).reshape(-1, 2)
    assert np.ptp(expected) > 0.3
    np.testing.assert_allclose(found, expected, atol=0.015)


def test_fitting_repeats_exactly(data):
    first, second = (fitted(data)[0].state_dict() for _ in range(2))
    assert all(first[name].equal(second[name]) for name in first)


def test_a_teachers_labels_do_not_displace_the_given_ones(data):
    senses = np.repeat([[0, 0], [-1, -1]], [10, 5000], axis=0)
    one_word = replace(data, rows=data.rows._replace(word=np.zeros(len(senses), np.int64), senses=senses))
    rows = fitting._sample_epoch(one_word, Labels(np.ones(len(senses)), None), 100, np.random.default_rng(0))
    assert (rows < 10).sum() == 10 and 70 < (rows >= 10).sum() < 130


def test_a_row_sees_no_count_of_its_own_text(data):
    counted = priors.Priors(data.index, data.sense_features, np.array([0, 0, 0, 1]), np.array([0, 0, 1, 1]))
    columns = counted.for_rows(np.array([0, 1] * 3), np.repeat([0, 1, 2], 2), np.array([0, 1, 7]))
    np.testing.assert_allclose(np.exp(columns[:, 0]) - priors.SMOOTHING, [1, 1, 2, 0, 3, 1], atol=1e-5)


def test_chosen_sentences_fill_the_budget_whatever_the_batches(data, cpu):
    finder, worth = Finder(Pipeline(ENGLISH, cpu), data.index), 1.0 * (data.index.sense_counts > 1)
    whole = list(read_documents(sample.UNLABELED))
    chosen = [choose_sentences(finder, corpus, worth, 60) for corpus in (whole, [pa.concat_tables(whole * 2), *whole])]
    assert chosen[0]["priority"] == chosen[1]["priority"]
    assert sum(chosen[0]["size"].to_pylist()[:-1]) < 60 <= sum(chosen[0]["size"].to_pylist())


def test_a_damaged_model_gives_a_result_or_a_clear_error(data, tmp_path, cpu):
    experts, refused = compaction.compact_student(*fitted(data, size=192), data.index.sense_counts > 1), 0
    for seed in range(120):
        rng, parts = random.Random(seed), [data.index, experts]
        name = rng.choice(fields(parts[seed % 2])).name
        array = getattr(parts[seed % 2], name).copy()
        array.view(np.uint8).flat[rng.randrange(array.nbytes)] = rng.randrange(256)
        parts[seed % 2] = replace(parts[seed % 2], **{name: rng.choice([array, array, array[1:], array.astype(float)])})
        AllWordsModel(*parts, data.vectors, {}).save(tmp_path / "m")
        refused += 1
        with suppress(wsdgpu.WsdError):
            wsdgpu.label("The bank lent cash to a plant.", tmp_path / "m", top=2, gloss=False, device=cpu).validate(
                full=True
            )
            refused -= 1
    assert 50 < refused < 120

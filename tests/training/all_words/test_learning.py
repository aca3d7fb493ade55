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
from wsdgpu.models.loading import load_model
from wsdgpu.text.pipeline import ENGLISH, Pipeline
from wsdgpu.training.all_words import compaction, priors
from wsdgpu.training.all_words.material import gather_material
from wsdgpu.training.all_words.network import Recipe, _contest_errors
from wsdgpu.training.all_words.sentences import choose_sentences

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
def material(folder, cpu):
    return gather_material(read_tagged([folder / "semcor"]), WordNet(folder / "wordnet"), None, cpu)


def fitted(material, **recipe):
    nothing = np.zeros((len(material.rows.word), 0), np.float16)
    return material.fit(material.given_targets(), nothing, Recipe(least_shared=2, **recipe), "")


@pytest.mark.parametrize("with_teacher", [False, True])
def test_the_command_makes_a_model_that_labels(folder, tmp_path, monkeypatch, capfd, with_teacher):
    command = ["train-all-words", folder / "semcor", "--wordnet", folder / "wordnet", "-o", tmp_path / "m"]
    if with_teacher:
        monkeypatch.setattr("wsdgpu.features.encoder_cache.cache_folder", lambda: tmp_path)
        save_encoder(tmp_path, 0)
        command += ["--unlabeled", sample.UNLABELED, "--encoder", tmp_path, "--gloss-encoder", tmp_path]
    assert main([*map(str, command), "--hold-out", "5", "--device", "cpu"]) == 0
    assert "Student: 100.00% right" in capfd.readouterr().err
    report = load_model(tmp_path / "m").report
    assert (report["tagged"], report["examples"], report["taught"] > 0) == (20, 2, with_teacher)
    texts = [sentence.replace("*", key.partition("%")[0]) for key, sentence in SENTENCES.items()]
    records = wsdgpu.label(texts, tmp_path / "m", words="bank,plant", gloss=False, device="cpu")
    assert records["sense"].to_pylist() == list(SENTENCES)


def test_a_sense_that_wordnet_lacks_is_named(folder, tmp_path, capfd):
    (tmp_path / "a.xml").write_text((folder / "semcor" / "0.xml").read_text().replace("1:00:00", "1:99:00"))
    assert (
        main(["train-all-words", str(tmp_path), "--wordnet", str(folder / "wordnet"), "-o", str(tmp_path / "m")]) == 1
    )
    assert "a.xml, line 1: bank%1:99:00:: is no sense key" in capfd.readouterr().err


def test_the_kernels_give_the_networks_probabilities(folder, material, monkeypatch, cpu):
    for name, value in (("VECTOR_STEP", 0.06), ("ROW_STEP", 0.1), ("WEIGHT_STEP", 0.002), ("CAUTION", 1)):
        monkeypatch.setattr(compaction, name, value)
    monkeypatch.setattr(priors, "RANK_POWER", 0)
    network, rows = fitted(material, passes=2), material.rows
    model = AllWordsModel(
        material.index, compaction.compact(network, material.index.sense_counts > 1), material.vectors, {}
    )
    is_tagged = rows.origin >= 0
    network.rows = rows._replace(origin=np.full_like(rows.origin, -2))  # New text sees the counts of all texts.
    expected = network.predict(is_tagged)[np.repeat(is_tagged, np.diff(network.first_share))].reshape(-1, 2)
    texts = [one.text for one in read_tagged([folder / "semcor"])]
    records = wsdgpu.label(texts, model, words="bank,plant", top=2, gloss=False, device=cpu)
    found = [
        [one["probability"] for one in sorted(row, key=lambda one: one["sense"])]
        for row in records["ranked"].to_pylist()
    ]
    assert np.ptp(expected) > 0.3 and len(model.experts.keys) and len(model.experts.shared_keys)
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_gradients_match_differences_of_the_loss(material, monkeypatch):
    network, targets = fitted(material, passes=1, dropout=0, contrast=0), material.given_targets()
    batch, gradients = np.arange(len(targets.weight)), {}
    parameters = {name: one for name, one in vars(network).items() if hasattr(one, "step")}
    for one in network._by_pos:
        monkeypatch.setattr(one, "step", lambda *_: None)
    for name, one in parameters.items():
        monkeypatch.setattr(one, "step", lambda *arguments, name=name: gradients.update({name: arguments[:-1]}))
    network._run(batch, targets)
    for name, one in parameters.items():
        direction, start = np.random.default_rng(0).standard_normal(one.values.shape), one.values.copy()
        *where, gradient = gradients[name]
        seen = direction if not where else direction[where[0]] if where[0].ndim == 1 else where[0] @ direction
        losses = []
        for step in (1e-3, -1e-3):
            one.values[:] = start + step * direction
            losses.append(-(np.repeat(targets.weight, 2) * targets.shares) @ np.log(network._run(batch)))
        one.values[:] = start
        assert (losses[0] - losses[1]) / 2e-3 == pytest.approx((seen * gradient).sum(), rel=0.03, abs=0.01), name
    assert len(parameters) == 6


def test_the_contest_expects_each_answer_as_often_as_it_occurs():
    errors = _contest_errors(np.zeros((3, 2), np.float32), np.array([0, 0, 1]))
    np.testing.assert_allclose(errors * 3, [[-1, 1], [-1, 1], [2, -2]], atol=1e-6)


def test_a_row_sees_no_count_of_its_own_text(material):
    counted = priors.Priors(material.index, material.knowledge, np.array([0, 0, 0, 1]), np.array([0, 0, 1, 1]))
    columns = counted(np.array([0, 1] * 3), np.repeat([0, 1, 2], 2), np.array([0, 1, 7]))
    np.testing.assert_allclose(np.exp(columns[:, 0]) - priors.SMOOTHING, [1, 1, 2, 0, 3, 1], atol=1e-5)


def test_chosen_sentences_fill_the_budget_whatever_the_batches(material, cpu):
    finder, worth = Finder(Pipeline(ENGLISH, cpu), material.index), 1.0 * (material.index.sense_counts > 1)
    whole = list(read_documents(sample.UNLABELED))
    chosen = [choose_sentences(finder, corpus, worth, 60) for corpus in (whole, [pa.concat_tables(whole * 2), *whole])]
    assert chosen[0]["priority"] == chosen[1]["priority"]
    assert sum(chosen[0]["size"].to_pylist()[:-1]) < 60 <= sum(chosen[0]["size"].to_pylist())


def test_a_damaged_model_gives_a_result_or_a_clear_error(material, tmp_path, cpu):
    experts, refused = compaction.compact(fitted(material, size=176), material.index.sense_counts > 1), 0
    for seed in range(120):
        rng, parts = random.Random(seed), [material.index, experts]
        name = rng.choice(fields(parts[seed % 2])).name
        array = getattr(parts[seed % 2], name).copy()
        array.view(np.uint8).flat[rng.randrange(array.nbytes)] = rng.randrange(256)
        parts[seed % 2] = replace(parts[seed % 2], **{name: rng.choice([array, array, array[1:], array.astype(float)])})
        AllWordsModel(*parts, material.vectors, {}).save(tmp_path / "m")
        refused += 1
        with suppress(wsdgpu.WsdError):
            wsdgpu.label("The bank lent cash to a plant.", tmp_path / "m", top=2, gloss=False, device=cpu).validate(
                full=True
            )
            refused -= 1
    assert 50 < refused < 120

"""`label --accurate`, with a tiny encoder and a head of random weights for the built-in model's senses."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import wsdgpu
from devices import fake_cupy
from encoders import save_encoder
from wsdgpu import sample
from wsdgpu.cli.main import main
from wsdgpu.features.encoder import Encoder
from wsdgpu.features.encoder_windows import Windows
from wsdgpu.models import encoder_head
from wsdgpu.models.all_words import BUILT_IN, AllWordsModel
from wsdgpu.models.encoder_head import EncoderHead, HeadWeights, inventory_digest, open_sentence_encoder
from wsdgpu.models.loading import model_digest

TEXT = "The bank lent money to the plant. An aardvark. The river rose."


@pytest.fixture(scope="module")
def head(tmp_path_factory, cpu):
    """Its `encoder` is a folder, which also holds the head's file."""
    folder = tmp_path_factory.mktemp("head")
    save_encoder(folder, 0)
    encoder = open_sentence_encoder(str(folder), cpu, keep_on_disk=False)
    index = AllWordsModel.built_in().index
    senses = index.sense_counts[index.sense_counts > 1].sum()
    rng = np.random.default_rng(0)
    weights = HeadWeights(
        mean=rng.standard_normal(encoder.width, np.float32),
        projections=rng.standard_normal((4, encoder.width, 3)).astype(np.float16),
        vectors=rng.integers(-5, 6, (senses, 3), np.int8),
        biases=rng.standard_normal(senses).astype(np.float16),
        scales=np.array([0.05, 0.4], np.float32),
    )
    made = EncoderHead(weights, str(folder), encoder.identity, inventory_digest(index))
    made.save(folder / "head.model")
    return made


@pytest.fixture
def accurate(head):
    return {"accurate": True, "head": f"{head.encoder}/head.model", "gloss": False}


@pytest.fixture
def read_windows(monkeypatch):
    """A list that gets all the windows that are encoded."""
    read, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self, windows: read.append(windows) or encode(self, windows))
    return read


def test_probabilities_join_the_heads_scores_and_the_fast_models(head, accurate, cpu):
    text = "The bank rose."
    options = {"words": "bank", "top": 99, "device": cpu}
    [fast] = wsdgpu.label(text, gloss=False, **options).to_pylist()
    [found] = wsdgpu.label(text, **accurate, **options).to_pylist()

    index = AllWordsModel.built_in().index
    keys = index.keys.filter(index.sense_counts[index.word_of_sense] > 1).to_pylist()
    senses = [keys.index(one["sense"]) for one in fast["ranked"]]
    window = replace(Windows.whole([text]), start=np.array([4]), end=np.array([8]))
    [encoded] = open_sentence_encoder(head.encoder, cpu, keep_on_disk=False).encode(window)
    weights = head.weights
    scores = 0.05 * weights.vectors[senses] @ ((encoded - weights.mean) @ weights.projections[0])
    # The head was fitted beside the fast model's scores as they are before calibration.
    uncalibrated = np.array([one["probability"] for one in fast["ranked"]]) ** AllWordsModel.built_in().temperature
    odds = np.exp(scores + weights.biases[senses]) * uncalibrated**0.4
    expected = {keys[sense]: share for sense, share in zip(senses, odds / odds.sum(), strict=True)}
    total = sum(one["probability"] for one in found["ranked"])  # less than 1 by the doubt about the word itself
    assert {one["sense"]: one["probability"] / total for one in found["ranked"]} == pytest.approx(expected, abs=2e-3)
    assert found["sense"] == max(expected, key=expected.get)


def test_records_have_the_fast_models_columns_and_places(accurate, cpu):
    fast = wsdgpu.label(TEXT, gloss=False, device=cpu)
    found = wsdgpu.label(TEXT, device=cpu, **accurate)
    assert found.schema == fast.schema
    assert found.select(["start", "end", "lemma"]) == fast.select(["start", "end", "lemma"])
    assert found["sense"] != fast["sense"]


def test_a_sentence_with_nothing_in_doubt_is_not_read(accurate, cpu, read_windows, monkeypatch):
    wsdgpu.label(TEXT, device=cpu, **accurate)
    [windows] = read_windows
    assert windows.text.unique().to_pylist() == ["The bank lent money to the plant.", "The river rose."]
    monkeypatch.setattr(encoder_head, "SURE", 0)
    assert wsdgpu.label(TEXT, device=cpu, **accurate)["sense"] == wsdgpu.label(TEXT, device=cpu)["sense"]
    assert len(read_windows) == 1


def test_a_record_does_not_depend_on_slices(accurate, cpu, monkeypatch):
    whole = wsdgpu.label(TEXT, device=cpu, **accurate)
    monkeypatch.setattr(encoder_head, "OCCURRENCES_AT_A_TIME", 2)
    sliced = wsdgpu.label(TEXT, device=cpu, **accurate)
    assert sliced["sense"] == whole["sense"]
    np.testing.assert_allclose(sliced["probability"], whole["probability"], atol=0.02)


def test_the_host_code_keeps_to_what_cupy_arrays_allow(accurate, cpu):
    def launch(kernel, count, arguments):
        cpu.target.launch(kernel, count, fake_cupy.unwrap_arguments(arguments))

    target = SimpleNamespace(launch=launch, select=lambda gpu: None)
    gpu = replace(cpu, name="cuda", xp=fake_cupy.make_module(), target=target)
    found = wsdgpu.label(TEXT, device=gpu, **accurate)
    assert found["sense"] == wsdgpu.label(TEXT, device=cpu, **accurate)["sense"]


def test_a_word_that_the_fast_model_has_no_expert_for_is_scored(accurate, cpu):
    model = AllWordsModel.built_in()
    is_rare_noun = ~model.experts.has_expert & (model.index.sense_counts > 1) & (model.index.pos == 0)
    lemma = model.index.lemmas.filter(is_rare_noun).to_pylist()[500]
    row = pa.table({"word": [lemma], "text": [f"It is a {lemma}."]})
    [fast] = wsdgpu.label(row, targets=True, device=cpu).to_pylist()
    [found] = wsdgpu.label(row, targets=True, device=cpu, **accurate).to_pylist()
    assert (fast["source"], found["source"]) == ("fallback", "expert")
    assert found["probability"] != fast["probability"]


def test_a_trained_model_keeps_its_own_words(accurate, cpu):
    own = wsdgpu.train(sample.LABELED, method="nb", device=cpu)
    with pytest.raises(wsdgpu.WsdError, match="needs --all-words"):
        wsdgpu.label(TEXT, own, device=cpu, **accurate)
    both = {one["text"]: one["sense"] for one in wsdgpu.label(TEXT, own, all_words=True, **accurate).to_pylist()}
    alone = {one["text"]: one["sense"] for one in wsdgpu.label(TEXT, device=cpu, **accurate).to_pylist()}
    assert (both["bank"], both["rose"]) == ("finance", alone["rose"])


def test_shards_note_the_head_and_are_not_mixed_with_the_fast_models(head, accurate, tmp_path, cpu, capfd):
    (tmp_path / "a.txt").write_text(TEXT)
    command = ["label", str(tmp_path / "a.txt"), "-o", str(tmp_path / "out"), "--no-gloss", "--device", "cpu"]
    assert main([*command, "--accurate", "--head", accurate["head"], "--encoder", head.encoder]) == 0
    assert pq.read_table(tmp_path / "out")["sense"] == wsdgpu.label(TEXT, device=cpu, **accurate)["sense"]
    assert model_digest(accurate["head"]) in json.loads((tmp_path / "out/_manifest.json").read_text())["job"]["model"]
    assert main(command) == 1
    assert "another run" in capfd.readouterr().err


def test_a_cluster_gives_the_same_senses(accurate, tmp_path, cpu):
    distributed = pytest.importorskip("distributed")
    (tmp_path / "a.txt").write_text(TEXT)
    command = ["label", str(tmp_path / "a.txt"), "-o", str(tmp_path / "out"), "--no-gloss", "--device", "cpu"]
    settings = {"host": "127.0.0.1", "processes": False, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(n_workers=1, protocol="tcp", dashboard_address=None, **settings) as local:
        assert main([*command, "--accurate", "--head", accurate["head"], "--scheduler", local.scheduler_address]) == 0
    assert pq.read_table(tmp_path / "out")["sense"] == wsdgpu.label(TEXT, device=cpu, **accurate)["sense"]


def test_mistakes_get_clear_errors(head, accurate, tmp_path, cpu):
    save_encoder(tmp_path, 1)
    replace(head, inventory="other").save(tmp_path / "other.model")
    replace(head, weights=replace(head.weights, mean=head.weights.mean[1:])).save(tmp_path / "damaged.model")
    for options, message in [
        ({"encoder": str(tmp_path)}, "has other weights"),
        ({"head": str(tmp_path / "other.model")}, "for another WordNet"),
        ({"head": str(tmp_path / "damaged.model")}, "damaged"),
        ({"head": str(BUILT_IN)}, "is a model, not a head"),
        ({"accurate": False}, "add --accurate"),
    ]:
        with pytest.raises(wsdgpu.WsdError, match=message):
            wsdgpu.label(TEXT, device=cpu, **(accurate | options))


def test_the_built_in_head_never_changes_and_is_for_the_built_in_model():
    assert model_digest(str(encoder_head.BUILT_IN_HEAD)).startswith("8f6ccc1f76847ff0")
    head = EncoderHead.load()
    assert head.encoder == "FacebookAI/roberta-large"
    assert head.inventory == inventory_digest(AllWordsModel.built_in().index)

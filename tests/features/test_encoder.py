"""With a tiny encoder of random weights, made here."""

import subprocess
import sys

import numpy as np
import pytest

import wsdgpu
from encoders import save_encoder
from plain import tokenized
from wsdgpu import sample
from wsdgpu.core.arrays import strings
from wsdgpu.features.encoder import Encoder, Window, sentences_of, windows_of
from wsdgpu.features.vector_blending import blend
from wsdgpu.features.vectors import shipped_vectors, unit_rows
from wsdgpu.text.pipeline import NEUTRAL, Pipeline

transformers = pytest.importorskip("transformers", reason="needs the encoder extra")
TEXT = sample.NEW.read_text()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr("wsdgpu.features.encoder_cache.cache_folder", lambda: tmp_path)
    save_encoder(tmp_path, 0)
    return tmp_path


def test_a_window_is_sixteen_tokens_a_side_with_plain_spaces(cpu):
    passages = tokenized(Pipeline(NEUTRAL, cpu), ["far " * 5 + "é\n  " * 15 + "(bank), yes"])
    (window,) = windows_of(cpu, passages, passages.occurrences(cpu, np.array([21]), np.array([21])))
    assert window == Window("é " * 15 + "(bank), yes", 31, 35)


def test_a_vector_is_the_mean_of_the_targets_pieces_in_the_fifth_layer(cpu, folder):
    windows = [Window("the banks of the river rose", 4, 9), Window("a plant", 2, 7)]
    inputs = transformers.AutoTokenizer.from_pretrained(folder)(windows[0].text, return_tensors="pt")
    states = transformers.AutoModel.from_pretrained(folder)(**inputs, output_hidden_states=True).hidden_states
    found = Encoder(str(folder), cpu, keep_on_disk=False).encode(windows)
    np.testing.assert_allclose(found[0, :12], states[5][0, 2:4].mean(0).detach(), atol=2e-3)


def test_a_second_run_encodes_only_what_the_cache_lacks(cpu, folder, monkeypatch):
    windows, encoded = [Window(f"{word} bank", len(word) + 1, len(word) + 5) for word in ("the", "a", "his")], []
    first = Encoder(str(folder), cpu, keep_on_disk=True).encode(windows[:2])
    again, run = Encoder(str(folder), cpu, keep_on_disk=True), Encoder.pieces
    monkeypatch.setattr(Encoder, "pieces", lambda self, batch: encoded.extend(batch) or run(self, batch))
    assert (again.encode(windows)[:2] == first).all() and encoded == ["his bank"]


def test_an_encoder_model_labels_and_refuses_other_weights(cpu, folder):
    wsdgpu.train(sample.LABELED, method="encoder", encoder=str(folder), device=cpu).save(folder / "m")
    assert wsdgpu.label("The bank approved the loan within a week.", folder / "m", device=cpu)["sense"].to_pylist() == [
        "finance"
    ]
    save_encoder(folder, 1)
    with pytest.raises(wsdgpu.WsdError, match="other weights"):
        wsdgpu.label(TEXT, folder / "m", device=cpu)


def test_a_distilled_model_learns_from_the_pool_and_labels_without_torch(cpu, folder):
    model = wsdgpu.train(sample.LABELED, sample.UNLABELED, method="distill", encoder=str(folder), device=cpu)
    model.save(folder / "m")
    assert sum(word["added"] for word in model.report.values()) > 0
    program = (
        "import sys, wsdgpu; print(len(wsdgpu.label(sys.argv[2], sys.argv[1], device='cpu')), 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, folder / "m", TEXT], text=True) == "5 False\n"


def test_a_missing_encoder_is_a_clear_error(cpu, tmp_path):
    with pytest.raises(wsdgpu.WsdError, match="cannot load the encoder"):
        wsdgpu.train(sample.LABELED, method="encoder", encoder=str(tmp_path), device=cpu)


def test_a_sentence_is_encoded_once_for_all_its_words(cpu, folder, monkeypatch):
    passages, first = tokenized(Pipeline(NEUTRAL, cpu), ["The bank\n lent  money. A plant grew."]), np.array([1, 3, 6])
    windows, encoder = (
        sentences_of(cpu, passages, passages.occurrences(cpu, first, first)),
        Encoder(str(folder), cpu, keep_on_disk=False),
    )
    assert [text[start:end] for text, start, end in windows] == ["bank", "money", "plant"]
    alone, encoded, pieces = [encoder.encode([window])[0] for window in windows], [], encoder.pieces
    monkeypatch.setattr(encoder, "pieces", lambda texts: encoded.extend(texts) or pieces(texts))
    np.testing.assert_allclose(encoder.encode(windows), alone, atol=2e-3)
    assert sorted(encoded) == ["A plant grew.", "The bank lent money."]


def test_blended_vectors_take_on_the_encoders_likenesses(cpu, folder):
    encoder, pipeline = Encoder(str(folder), cpu, keep_on_disk=False), Pipeline(NEUTRAL, cpu)
    words, rows = encoder.whole_words()
    assert "bank" in words and "##s" not in words and "[CLS]" not in words
    with encoder.torch.no_grad():
        piece = encoder.tokenizer.convert_tokens_to_ids("river")
        encoder.network.get_input_embeddings().weight[piece] = encoder.torch.tensor(rows[words.index("money")])
    keys = pipeline.tokenizer.spell_whole(strings(["river", "money"])).word.tolist()
    before, after = (
        unit_rows(one.values[[one.keys.tolist().index(key) for key in keys]].astype(float))
        for one in (shipped_vectors(), blend(shipped_vectors(), encoder, pipeline))
    )
    assert before[0] @ before[1] < 0.2 and after[0] @ after[1] > 0.6

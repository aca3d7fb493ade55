import hashlib
import shutil

import pytest

import wsdgpu
from corpora import prose
from wsdgpu.labeling import api, corpus
from wsdgpu.models import loading
from wsdgpu.text.pipeline import Pipeline


def counted(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given, **named: (calls.append(named), real(*given, **named))[1])
    return calls


def test_a_word_with_one_labeled_sense_is_marked(cpu):
    labeled = {
        "word": ["mole", "bank", "bank"],
        "sense": ["animal", "money", "river"],
        "text": ["The mole dug a tunnel.", "The bank lent money.", "Reeds line the bank."],
    }
    records = wsdgpu.label("Add one mole of salt to the bank.", wsdgpu.train(labeled, device=cpu), device=cpu)
    assert records["source"].to_pylist() == ["only-sense", "expert"]


def test_a_path_is_read_and_hashed_again_only_when_its_file_changes(tiny_model_path, cpu, tmp_path, monkeypatch):
    path = shutil.copy(tiny_model_path, tmp_path / "m")
    reads, hashes = counted(monkeypatch, loading, "read_model_file"), counted(monkeypatch, hashlib, "file_digest")
    (tmp_path / "a.txt").write_text("The bank shut.")
    wsdgpu.label_corpus(tmp_path / "a.txt", tmp_path / "out", path, device=cpu)
    assert wsdgpu.label("The bank shut.", path, device=cpu)["sense"][0].as_py() in ("finance", "river")
    assert (len(reads), len(hashes)) == (1, 1)
    wsdgpu.train({"word": ["bank"], "sense": ["new"], "text": ["A bank."]}, method="nb", device=cpu).save(path)
    assert wsdgpu.label("The bank shut.", path, device=cpu)["sense"].to_pylist() == ["new"]


def test_all_words_parses_once_and_leaves_the_answers_of_the_trained_model(tiny_model_path, cpu, monkeypatch):
    text = prose(0, 40)
    alone = wsdgpu.label(text, tiny_model_path, device=cpu).to_pylist()
    parses = counted(monkeypatch, Pipeline, "parse")
    layered = wsdgpu.label(text, tiny_model_path, all_words=True, gloss=False, device=cpu)
    own = [row for row in layered.select(list(alone[0])).to_pylist() if "%" not in row["sense"]]
    assert own == alone and len(parses) <= 1


def test_auto_hears_how_large_the_job_is(tiny_model_path, tmp_path, monkeypatch):
    in_memory, in_files = counted(monkeypatch, api, "open_device"), counted(monkeypatch, corpus, "open_device")
    api._device.cache_clear()
    wsdgpu.label(["The bank shut."], tiny_model_path, device="cpu")
    (tmp_path / "a.txt").write_text("The bank shut. " * 2000)
    wsdgpu.label_corpus(tmp_path / "a.txt", tmp_path / "out.csv", tiny_model_path, device="cpu")
    assert (in_memory[0]["core_seconds"], in_files[0]["core_seconds"]) == (0, pytest.approx(0.001))

import io
import json
import random
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import wsdgpu
from wsdgpu import sample
from wsdgpu.models.file import FORMAT_VERSION
from wsdgpu.models.trained import Model

STORED = Path(__file__).parents[1] / "stored_models"


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return target


@pytest.mark.parametrize("path", sorted(STORED.glob("*.model")), ids=lambda path: path.stem)
def test_stored_models_give_their_recorded_answers(cpu, path):
    records = wsdgpu.label(sample.NEW.read_text(), path, device=cpu)
    senses, probabilities = zip(*json.loads(path.with_suffix(".json").read_text()), strict=True)
    assert records["sense"].to_pylist() == list(senses)
    np.testing.assert_allclose(records["probability"], probabilities, atol=1e-3)


def test_todays_format_has_stored_models():
    assert list(STORED.glob(f"format-{FORMAT_VERSION}-*.model"))


def test_saving_a_loaded_model_gives_the_same_bytes(tiny_model_path, tmp_path):
    Model.load(tiny_model_path).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == tiny_model_path.read_bytes()


def test_a_failed_save_leaves_the_earlier_file_whole(tiny_model_path, tmp_path, monkeypatch):
    (tmp_path / "m").write_text("earlier")
    model = Model.load(tiny_model_path)
    monkeypatch.setattr(np.lib.format, "write_array", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        model.save(tmp_path / "m", overwrite=True)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("m", "earlier")]


@pytest.mark.parametrize("change", [{"format": 99}, {"features": "le-9"}, {"pipeline": "english-9"}])
def test_a_later_versions_model_is_refused(cpu, tiny_model_path, tmp_path, change):
    path = rewritten(
        tiny_model_path,
        tmp_path / "m",
        lambda name, data: json.dumps(json.loads(data) | change) if name == "model.json" else data,
    )
    with pytest.raises(wsdgpu.WsdError, match="later"):
        wsdgpu.label("A bank.", path, device=cpu)


def test_a_pickle_is_never_loaded(tiny_model_path, tmp_path):
    np.save(pickled := io.BytesIO(), np.array([{}]), allow_pickle=True)
    path = rewritten(
        tiny_model_path, tmp_path / "m", lambda name, data: pickled.getvalue() if "weights" in name else data
    )
    with pytest.raises(wsdgpu.WsdError, match="pickle"):
        Model.load(path)


@pytest.mark.parametrize("path", sorted(STORED.glob("*.model")), ids=lambda path: path.stem)
def test_a_damaged_model_gives_a_result_or_a_clear_error(cpu, tmp_path, path):
    rng, refused = random.Random(0), 0

    def damaged(_, data):
        data = bytearray(data)
        if rng.random() < 0.3:
            data[rng.randrange(min(len(data), rng.choice([200, 10**9])))] = rng.randrange(256)
        return bytes(data)

    for trial in range(60):
        copy = tmp_path / f"{trial}.model"
        rewritten(path, copy, damaged) if trial % 4 else copy.write_bytes(path.read_bytes()[: rng.randrange(3000)])
        refused += 1
        with suppress(wsdgpu.WsdError):
            wsdgpu.label("The bank has a plant.", copy, device=cpu)
            refused -= 1
    assert 15 <= refused < 60

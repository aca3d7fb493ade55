"""Tests that need a real GPU."""

from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest

import wsdgpu
from devices.launches import assert_close, checking
from devices.scenarios import SCENARIOS
from encoders import save_encoder
from wsdgpu import sample
from wsdgpu.formats.labeled import read_examples
from wsdgpu.labeling.labeler import Labeler
from wsdgpu_kernels.catalog import all_kernels


@pytest.fixture(scope="module")
def gpu():
    try:
        return wsdgpu.open_device("cuda")
    except wsdgpu.WsdError as error:
        pytest.skip(f"needs a GPU: {error}")


def test_every_kernel_matches_the_cpu(gpu, cpu, tmp_path_factory):
    checked = set()
    for scenario in SCENARIOS.values():
        found = scenario(checking(gpu, checked), tmp_path_factory.mktemp("gpu"))
        assert_close(found, scenario(cpu, tmp_path_factory.mktemp("cpu")))
    assert checked == set(all_kernels())


@pytest.mark.parametrize("method", ["nb", "maxent", "svm", "bootstrap", "knn", "vectors"])
def test_a_model_gives_the_cpus_answers_and_training_repeats(gpu, cpu, data, method):
    inputs = data("senseval3/EnglishLS.train"), data("senseval2/eng-lex-sample.training.xml")
    model, again = (wsdgpu.train(*inputs, method=method, device=gpu) for _ in range(2))
    np.testing.assert_equal(vars(model.experts), vars(again.experts))
    test = read_examples(data("senseval3/EnglishLS.test"), labeled=False)
    on_gpu, on_cpu = (Labeler(model, device).label_examples(test).records["sense"].to_pylist() for device in (gpu, cpu))
    assert np.mean(np.array(on_gpu) == np.array(on_cpu)) >= 0.999


@pytest.mark.parametrize("is_built_in", [False, True], ids=["experts", "built-in"])
def test_shards_have_the_cpus_records_whatever_the_batches(gpu, cpu, data, tmp_path, is_built_in):
    corpus = data("corpus-oanc/written_1/journal")
    model = None if is_built_in else tmp_path / "model"
    if model:
        wsdgpu.train(data("senseval3/EnglishLS.train"), device=cpu).save(model)
    devices = {"cpu": cpu, "gpu": gpu, "small-batches": replace(gpu, batch_bytes=1 << 20)}
    for name, device in devices.items():
        wsdgpu.label_corpus(corpus, tmp_path / name, model, device=device, shard_bytes=4 << 20)
    on_cpu, on_gpu, in_small_batches = (pq.read_table(tmp_path / name) for name in devices)
    assert on_gpu == in_small_batches
    columns = ["doc", "start", "end", "lemma", "pos", "sense"]
    # The finder rounds otherwise on each device, so a word at one of its thresholds may be found on only one.
    same = on_gpu.select(columns).join(on_cpu.select(columns), columns, join_type="left semi")
    assert len(same) >= 0.9999 * max(len(on_cpu), len(on_gpu)) > 0


def test_an_encoder_in_bfloat16_gives_the_cpus_probabilities(gpu, cpu, tmp_path):
    pytest.importorskip("transformers", reason="needs the encoder extra")
    save_encoder(tmp_path, 0)
    model = wsdgpu.train(sample.LABELED, method="encoder", encoder=str(tmp_path), device=gpu)
    on_gpu, on_cpu = (wsdgpu.label(sample.NEW.read_text(), model, device=device) for device in (gpu, cpu))
    assert len(on_cpu) > 0
    np.testing.assert_allclose(on_gpu["probability"], on_cpu["probability"], atol=0.03)


def test_doctor_passes(gpu, capsys):
    from wsdgpu.cli.main import main

    assert main(["doctor"]) == 0
    assert gpu.description in capsys.readouterr().out

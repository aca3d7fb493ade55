"""Tests that need a real GPU."""

import numpy as np
import pytest

import wsdgpu
from devices.launches import assert_close, checking
from devices.scenarios import SCENARIOS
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


def test_doctor_passes(gpu, capsys):
    from wsdgpu.cli.main import main

    assert main(["doctor"]) == 0
    assert gpu.description in capsys.readouterr().out

import os
from pathlib import Path

import pytest

import wsdgpu
from wsdgpu import sample


@pytest.fixture(scope="session")
def data():
    """Look up a real data set by its path under WSDGPU_DATA, and skip the test where it is missing."""

    def find(name):
        root = os.environ.get("WSDGPU_DATA")
        if not root or not (Path(root) / name).exists():
            pytest.skip(f"needs {name} under WSDGPU_DATA")
        return Path(root) / name

    return find


@pytest.fixture(scope="session")
def tiny_model_path(tmp_path_factory):
    """A model of the nouns "bank" (finance, river) and "plant" (factory, flora)."""
    path = tmp_path_factory.mktemp("model") / "tiny.model"
    wsdgpu.train(sample.LABELED, sample.UNLABELED, method="bootstrap", device="cpu").save(path)
    return path


@pytest.fixture(scope="session")
def cpu():
    return wsdgpu.open_device("cpu")

import os
import tomllib
from importlib.metadata import entry_points
from pathlib import Path

import pytest


@pytest.fixture
def installed_entry_point(tmp_path_factory, monkeypatch):
    """Where the project is on the path without being installed, show child processes what pyproject.toml declares."""
    if not entry_points(group="spacy_factories", name="wsdgpu"):
        project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
        metadata = tmp_path_factory.mktemp("site") / "wsdgpu-0.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text("Name: wsdgpu\nVersion: 0\n")
        target = project["entry-points"]["spacy_factories"]["wsdgpu"]
        (metadata / "entry_points.txt").write_text(f"[spacy_factories]\nwsdgpu = {target}\n")
        monkeypatch.setenv("PYTHONPATH", str(metadata.parent), prepend=os.pathsep)

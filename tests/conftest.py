import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """Look up a real data set by its path under WSDGPU_DATA, and skip the test where it is missing."""

    def find(name):
        root = os.environ.get("WSDGPU_DATA")
        if not root or not (Path(root) / name).exists():
            pytest.skip(f"needs {name} under WSDGPU_DATA")
        return Path(root) / name

    return find

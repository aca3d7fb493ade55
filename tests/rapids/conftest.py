import pytest

import wsdgpu
from rapids import stand_ins


@pytest.fixture
def stand_in(monkeypatch):
    return stand_ins.install(monkeypatch)


@pytest.fixture
def real():
    pytest.importorskip("cuml", reason="needs the rapids extra and a GPU")
    try:
        return wsdgpu.open_device("cuda")
    except wsdgpu.WsdError as error:
        pytest.skip(f"needs a GPU: {error}")


@pytest.fixture(params=["stand_in", "real"])
def gpu(request):
    """Tests hold for RAPIDS on a GPU, and for its stand-ins anywhere."""
    return request.getfixturevalue(request.param)

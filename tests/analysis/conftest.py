import pytest

import wsdgpu
from plain import examples

HOSTILE = [
    "</script><script>document.title='run'</script>",
    "<img src=x onerror=\"document.title='run'\"><!--",
    "\x1b[2J\x9b31m\u202e$data {0}\nred",
]


@pytest.fixture(scope="session")
def hostile_model(cpu):
    """Its senses, and a word beside them, are markup and control characters."""
    rows = [
        ("bank", sense, f"In {year} a {near} bank was {near}.")
        for sense, near in zip(HOSTILE, ("<", "\x1b", "{}"), strict=True)
        for year in range(1990, 1994)
    ]
    return wsdgpu.train(examples(*rows), method="nb", device=cpu)

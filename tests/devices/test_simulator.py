import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from devices.scenarios import SCENARIOS
from wsdgpu_kernels.catalog import all_kernels


def test_every_kernel_and_the_host_code_match_the_cpu_under_the_simulator():
    pytest.importorskip("numba_cuda", reason="needs the cuda extra")
    environment = {**os.environ, "NUMBA_ENABLE_CUDASIM": "1"}
    checked = set()
    for name in SCENARIOS:
        command = [sys.executable, "-m", "devices.simulate", name]
        run = subprocess.run(command, env=environment, cwd=Path(__file__).parents[1], capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
        checked.update(json.loads(run.stdout))
    assert checked == set(all_kernels())

"""Every kernel compiles for an H100, with no driver, and keeps its values in registers."""

import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from wsdgpu_kernels.catalog import all_kernels
from wsdgpu_kernels.targets.compiling import signature

KERNELS = all_kernels()


@pytest.mark.parametrize("name", KERNELS)
def test_kernel_compiles_without_spills(name, monkeypatch, tmp_path):
    pytest.importorskip("numba_cuda", reason="needs the cuda extra")
    import nvidia

    from wsdgpu_kernels.targets import gpu

    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(9, 0)))
    ptx, _ = gpu.cuda.compile_ptx(gpu.launcher(KERNELS[name]), signature(KERNELS[name]), cc=(9, 0))
    (tmp_path / "kernel.ptx").write_text(ptx)
    ptxas = next((found for root in nvidia.__path__ for found in Path(root).glob("*/bin/ptxas")), "ptxas")
    command = [ptxas, "-v", "-arch=sm_90", "kernel.ptx", "-o", "kernel.cubin"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert set(re.findall(r"(\d+) bytes spill", report)) == {"0"}, report

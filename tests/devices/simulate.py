"""Run one scenario through the CUDA back end under Numba's simulator, and print the kernels that matched the CPU."""

import json
import sys
import tempfile
import warnings
from pathlib import Path

import wsdgpu
from devices import fake_cupy
from devices.launches import assert_close, checking, mapped
from devices.scenarios import SCENARIOS
from wsdgpu_kernels.targets import cpu, gpu

# Loading the lexicon would take the simulator minutes. Those kernels have smaller launches too.
MOST_SIMULATED_ITEMS = 1000


def launch(kernel, count, arguments):
    if count <= MOST_SIMULATED_ITEMS:
        return gpu.launch(kernel, count, arguments)
    cpu.launch(kernel, count, mapped(view, arguments))
    return NotImplemented


def view(array):
    assert array.hidden.flags.c_contiguous
    return array.hidden


def main(name):
    assert gpu.SIMULATED and gpu.BLOCK_LANES > gpu.WARP_SIZE > 1
    warnings.filterwarnings("ignore", "overflow encountered")  # Hashes wrap around on purpose.
    sys.setswitchinterval(1e-4)
    fake_cupy.install()
    gpu.device_view = view
    checked = set()
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        expected = SCENARIOS[name](wsdgpu.open_device("cpu"), Path(first))
        found = SCENARIOS[name](checking(wsdgpu.open_device("cuda"), checked, launch), Path(second))
    assert_close(found, expected)
    print(json.dumps(sorted(checked)))


main(sys.argv[1])

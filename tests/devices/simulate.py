"""Run one scenario through the CUDA back end under Numba's simulator, and print the kernels that matched the CPU."""

import json
import sys
import tempfile
import threading
import warnings
from pathlib import Path

import wsdgpu
from devices import fake_cupy
from devices.launches import assert_close, checking, mapped
from devices.scenarios import SCENARIOS
from wsdgpu_kernels.models import products
from wsdgpu_kernels.targets import cpu, gpu

# The lexicon and the built-in model's matrices would take the simulator minutes. Their kernels have small launches too.
MOST_SIMULATED_ITEMS = 1000
MOST_SIMULATED_DEPTH = 32
POLL_SECONDS = 1e-4


def launch(kernel, count, arguments):
    is_large_product = kernel is products.multiply and arguments[0].shape[1] > MOST_SIMULATED_DEPTH
    if count <= MOST_SIMULATED_ITEMS and not is_large_product:
        return gpu.launch(kernel, count, arguments)
    cpu.launch(kernel, count, mapped(view, arguments))
    return NotImplemented


def view(array):
    assert array.hidden.flags.c_contiguous
    return array.hidden


def wait_without_spinning():
    """The simulator polls a block's threads in a loop that holds the GIL, which slows those threads severalfold."""
    from numba.cuda.simulator.kernel import BlockThread

    def is_alive(thread):
        if not thread.syncthreads_blocked:
            thread.join(POLL_SECONDS)
        return threading.Thread.is_alive(thread)

    BlockThread.is_alive = is_alive


def main(name):
    assert gpu.SIMULATED and gpu.BLOCK_LANES > gpu.WARP_SIZE > 1
    warnings.filterwarnings("ignore", "overflow encountered")  # Hashes wrap around on purpose.
    sys.setswitchinterval(1e-4)
    wait_without_spinning()
    fake_cupy.install()
    gpu.device_view = view
    checked = set()
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        expected = SCENARIOS[name](wsdgpu.open_device("cpu"), Path(first))
        found = SCENARIOS[name](checking(wsdgpu.open_device("cuda"), checked, launch), Path(second))
    assert_close(found, expected)
    print(json.dumps(sorted(checked)))


main(sys.argv[1])

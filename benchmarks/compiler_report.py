"""What NVIDIA's compiler says of a kernel for an H100. This needs the `cuda` extra, but no GPU or driver."""

import re
from functools import cache
from types import SimpleNamespace
from typing import NamedTuple
from unittest import mock

from wsdgpu_kernels.kernel import Kernel
from wsdgpu_kernels.targets.compiling import signature

H100 = (9, 0)
# What one block may use on every GPU that we support.
MOST_REGISTERS = 65_536
MOST_SHARED_BYTES = 49_152
REGISTER_UNIT = 8  # A thread's registers are given out in multiples of this.


class Resources(NamedTuple):
    threads: int  # in a block
    registers: int  # of a thread
    stack_bytes: int
    spill_bytes: int
    shared_bytes: int

    @property
    def block_registers(self) -> int:
        return -(-self.registers // REGISTER_UNIT) * REGISTER_UNIT * self.threads

    @property
    def can_launch(self) -> bool:
        """Whether a block fits a multiprocessor."""
        return self.block_registers <= MOST_REGISTERS and self.shared_bytes <= MOST_SHARED_BYTES


@cache
def resources_of(kernel: Kernel) -> Resources:
    """Compile a kernel for sm_90, and return what `ptxas` reports."""
    from wsdgpu_kernels.targets import gpu

    with mock.patch("numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=H100)):
        ptx, _ = gpu.cuda.compile_ptx(gpu.launcher(kernel), signature(kernel), cc=H100)
    report = _assemble(ptx.encode())

    def largest(unit: str) -> int:
        return max(map(int, re.findall(rf"(\d+) {unit}", report)), default=0)

    return Resources(
        threads=gpu.launch_shape(kernel, 1)[1],
        registers=largest("registers"),
        stack_bytes=largest("bytes (?:stack frame|cumulative stack size)"),
        spill_bytes=largest("bytes spill"),
        shared_bytes=largest("bytes smem"),
    )


def _assemble(ptx: bytes) -> str:
    """Assemble as numba-cuda does, and return the log. The host's own `ptxas` may be too old for the wheels' PTX."""
    from cuda.bindings import nvjitlink

    options = ["-arch=sm_90", "-verbose", "-Xptxas=-v", "-no-cache"]
    linker = nvjitlink.create(len(options), options)
    try:
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, ptx, len(ptx), "kernel")
        nvjitlink.complete(linker)
        log = bytearray(nvjitlink.get_info_log_size(linker))
        nvjitlink.get_info_log(linker, log)
    finally:
        nvjitlink.destroy(linker)
    return log.decode()

"""Every kernel compiles for an H100, with no driver, and every launch of it fits that GPU."""

import pytest

from benchmarks.compiler_report import resources_of
from wsdgpu_kernels.catalog import all_kernels

KERNELS = all_kernels()
MOST_STACK_BYTES = 512


@pytest.mark.parametrize("name", KERNELS)
def test_kernel_compiles_and_its_blocks_fit(name):
    pytest.importorskip("numba_cuda", reason="needs the cuda extra")
    resources = resources_of(KERNELS[name])
    assert resources.registers > 0 and resources.can_launch, resources
    assert resources.spill_bytes == 0 and resources.stack_bytes <= MOST_STACK_BYTES, resources

"""Load every CUDA library that wsdgpu can reach, and check that each came from this environment's wheels.

It needs no driver. Run it with the Python of an environment that has only the extra `cuda` or `cuda12`.
"""

import re
import sys
from importlib import import_module
from pathlib import Path

import cupy
from cuda import pathfinder
from cuda.bindings import nvjitlink

from wsdgpu.core.choosing_device import CUDA_NEEDS
from wsdgpu_kernels.catalog import all_kernels
from wsdgpu_kernels.targets import gpu
from wsdgpu_kernels.targets.compiling import signature

# Each library, with the module through which CuPy calls it.
CUPY_LIBRARIES = {
    "cublas": "cupy.cublas",  # matrix products
    "cusolver": "cupyx.cusolver",  # `linalg.qr` and `linalg.solve`
    "cusparse": "cupyx.cusparse",  # sparse matrices
    "curand": "cupy_backends.cuda.libs.curand",
}
LOADED = re.compile(r"/\S*/lib(?:cublas|cublasLt|cusolver|cusparse|curand|nvrtc|nvrtc-builtins|nvJitLink|nvvm)\.so\S*")
# The headers that CuPy's own kernels include.
CUPY_KERNEL = """
#include <cupy/carray.cuh>
#include <cupy/atomics.cuh>
#include <cuda_fp16.h>
#include <cub/block/block_reduce.cuh>
extern "C" __global__ void nothing() {}
"""


def load_cupys_libraries() -> None:
    for library, module in CUPY_LIBRARIES.items():
        import_module(module)
        pathfinder.load_nvidia_dynamic_lib(library)


def compile_as_cupy_does(architecture: int) -> None:
    """This takes NVRTC and the toolkit's headers."""
    core = cupy._core.core
    options = core.add_cupy_include_dirs(
        core.add_runtime_include_dirs(("--std=c++17", "--device-as-default-execution-space"))
    )
    # CuPy's public function for this would ask the driver for the current device.
    cupy.cuda.compiler._NVRTCProgram(CUPY_KERNEL).compile((*options, f"-arch=compute_{architecture}"))


def compile_as_numba_does(architecture: int) -> None:
    """This takes NVVM, its library of device functions, and nvJitLink."""
    kernel = next(iter(all_kernels().values()))
    capability = divmod(architecture, 10)
    device = type("Device", (), {"compute_capability": capability})
    import_module("numba.cuda.dispatcher").get_current_device = device
    ptx, _ = gpu.cuda.compile_ptx(gpu.launcher(kernel), signature(kernel), cc=capability)
    linker = nvjitlink.create(1, [f"-arch=sm_{architecture}"])
    nvjitlink.add_data(linker, nvjitlink.InputType.PTX, ptx.encode(), len(ptx), kernel.name)
    nvjitlink.complete(linker)


def main() -> None:
    oldest = round(10 * CUDA_NEEDS[cupy.cuda.runtime.runtimeGetVersion() // 1000].capability)
    load_cupys_libraries()
    compile_as_cupy_does(oldest)
    compile_as_numba_does(oldest)
    paths = sorted(set(LOADED.findall(Path("/proc/self/maps").read_text())))
    print(*paths, sep="\n")
    foreign = [path for path in paths if not Path(path).is_relative_to(Path(sys.prefix).resolve())]
    if foreign:
        sys.exit(f"These came from the host, so the extra lacks them: {', '.join(foreign)}")


if __name__ == "__main__":
    main()

"""Report the devices, and check the GPU's results against the CPU's."""

import argparse
import platform
from itertools import chain

from wsdgpu.core.errors import WsdError

LIBRARIES = (
    "wsdgpu",
    "numpy",
    "numba",
    "pyarrow",
    "cupy-cuda13x",
    "cupy-cuda12x",
    "numba-cuda",
    "cuml-cu13",
    "scikit-learn",
    "torch",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("--gpu", type=int, metavar="N", help="the GPU to check, which must then be usable (default: 0)")


def _version(library: str) -> str:
    from importlib import metadata  # Every command would otherwise wait for this import.

    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return "not installed"


def run(arguments: argparse.Namespace) -> int:
    """Print the versions, the devices and each check. Return 1 if a check failed, and otherwise 0."""
    from wsdgpu.cli.diagnosis import check_cpu, check_gpu
    from wsdgpu.core.choosing_device import open_device
    from wsdgpu_kernels.targets.folder import cache_folder

    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}")
    for library in LIBRARIES:
        print(f"  {library}: {_version(library)}")
    cpu = open_device("cpu")
    print(f"Cache: {cache_folder()}")
    print(f"CPU: {cpu.description}")
    gpu = None
    try:
        gpu = open_device("cuda", gpu=arguments.gpu)
        print(f"GPU: {gpu.description}, with a budget of {gpu.memory / 2**30:.1f} GB and {gpu.threads} host threads")
    except WsdError as error:
        if arguments.gpu is not None:
            raise
        print(f"GPU: none, so only the CPU is checked. Cause: {error}")
    has_failed = False
    for check in chain([check_cpu(cpu)], check_gpu(gpu, cpu) if gpu else ()):
        status = "ok" if check.passed else "FAILED"
        print(f"{status:6} {check.name}: {check.detail}", flush=True)
        has_failed |= not check.passed
    return int(has_failed)

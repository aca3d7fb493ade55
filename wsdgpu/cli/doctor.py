"""Report the devices, and check the GPU's results against the CPU's."""

import argparse
import platform
from importlib import metadata
from itertools import chain

from wsdgpu.core.errors import WsdError

LIBRARIES = ("wsdgpu", "numpy", "numba", "pyarrow", "cupy-cuda13x", "numba-cuda", "cuml-cu13", "scikit-learn", "torch")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--gpu", type=int, metavar="N", help="the GPU to check, which must then be usable (default: 0)")


def _version(library: str) -> str:
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return "not installed"


def run(arguments: argparse.Namespace) -> int:
    from wsdgpu.cli.diagnosis import check_cpu, check_gpu
    from wsdgpu.core.choosing_device import open_device
    from wsdgpu_kernels.targets.caching import cache_folder

    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}")
    print(*(f"  {library}: {_version(library)}" for library in LIBRARIES), sep="\n")
    cpu, gpu = open_device("cpu"), None
    print(f"Cache: {cache_folder()}\nCPU: {cpu.description}")
    try:
        gpu = open_device("cuda", gpu=arguments.gpu)
        print(f"GPU: {gpu.description}, with a budget of {gpu.memory / 2**30:.1f} GB")
    except WsdError as error:
        if arguments.gpu is not None:
            raise
        print(f"GPU: none, so only the CPU is checked. Cause: {error}")
    failures = 0
    for check in chain([check_cpu(cpu)], check_gpu(gpu, cpu) if gpu else ()):
        print(f"{'ok    ' if check.passed else 'FAILED'} {check.name}: {check.detail}", flush=True)
        failures += not check.passed
    return int(failures > 0)

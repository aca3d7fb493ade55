"""Listing the kernels."""

from importlib import import_module
from pathlib import Path

from wsdgpu_kernels.kernel import Kernel


def all_kernels() -> dict[str, Kernel]:
    """Import every module of kernels, and return all kernels by name."""
    kernels = {}
    for path in sorted(Path(__file__).parent.glob("*/[!_]*.py")):
        if path.parent.name == "targets":
            continue
        module = import_module(f"wsdgpu_kernels.{path.parent.name}.{path.stem}")
        for value in vars(module).values():
            if isinstance(value, Kernel):
                kernels[value.name] = value
    return kernels

"""Listing the kernels."""

from importlib import import_module
from pathlib import Path

from wsdgpu_kernels.kernel import Kernel

# The packages of kernels, about as a run first needs them. A first run compiles them in this order.
PACKAGES = ("text", "core", "features", "models", "lexicon", "learners")


def all_kernels() -> dict[str, Kernel]:
    """Import every module of kernels, and return all kernels by name."""
    kernels = {}
    root = Path(__file__).parent
    others = sorted({path.parent.name for path in root.glob("*/__init__.py")} - {"targets", *PACKAGES})
    for package in [*PACKAGES, *others]:
        for path in sorted((root / package).glob("[!_]*.py")):
            module = import_module(f"wsdgpu_kernels.{package}.{path.stem}")
            for value in vars(module).values():
                if isinstance(value, Kernel):
                    kernels[value.name] = value
    return kernels

"""Checking each launch on a CUDA device against the CPU's run of the same kernel on the same arguments."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from wsdgpu_kernels.targets import cpu

# Rounding can decide whether the dual solver skips a small step, so devices differ within its tolerance.
TOLERANCES = {"dual_fit": 0.02}


def mapped(function, value):
    """Apply a function to the arrays among nested arguments."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(mapped(function, part) for part in value)
    return value if isinstance(value, int | float | np.generic) else function(value)


def leaves(value, name="arguments"):
    if isinstance(value, tuple):
        for field, part in zip(getattr(value, "_fields", range(len(value))), value, strict=True):
            yield from leaves(part, f"{name}.{field}")
    elif isinstance(value, np.ndarray):
        yield name, value


def assert_same(kernel, expected, found):
    for (name, want), (_, got) in zip(leaves(expected), leaves(found), strict=True):
        message = f"{kernel.name}: {name}"
        if name.endswith("slots"):  # Where an entry lands depends on which came first.
            np.testing.assert_array_equal(np.sort(got), np.sort(want), message)
        elif want.dtype.kind == "f":
            np.testing.assert_allclose(got, want, 1e-4, TOLERANCES.get(kernel.name, 1e-4), err_msg=message)
        elif want.dtype == np.int16:  # These are rounded floats.
            np.testing.assert_allclose(got, want, 0, 1, err_msg=message)
        elif name.endswith(("visits", "updates")):  # Rounding can decide on one more pass, too.
            np.testing.assert_array_equal(got > 0, want > 0, message)
        elif kernel.name == "bootstrap_propose" and want.ndim == 2 and want.dtype == np.int64:
            np.testing.assert_allclose(got, want, 0, 2**36, err_msg=message)  # The keys hold rounded supports.
        else:
            np.testing.assert_array_equal(got, want, message)


def checking(device, checked, launch=None):
    """A copy of a device that adds the name of each kernel that matched the CPU to a set."""

    def checked_launch(kernel, count, arguments):
        copies = {}  # An array that is given twice stays one array.
        expected = mapped(lambda array: copies.setdefault(id(array), device.get(array)), arguments)
        cpu.launch(kernel, count, expected)
        if (launch or device.target.launch)(kernel, count, arguments) is not NotImplemented:
            assert_same(kernel, expected, mapped(device.get, arguments))
            checked.add(kernel.name)

    target = SimpleNamespace(launch=checked_launch, select=device.target.select, replayable=cpu.replayable)
    return replace(device, threads=1, target=target)


def assert_close(found, expected):
    """Compare nested plain values."""
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        assert_close(list(found.values()), list(expected.values()))
    elif isinstance(expected, list | tuple):
        for pair in zip(found, expected, strict=True):
            assert_close(*pair)
    elif isinstance(expected, float):
        assert abs(found - expected) < 0.02, (found, expected)
    else:
        assert found == expected, (found, expected)

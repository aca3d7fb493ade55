"""Checking that this machine's devices and solvers give the CPU's results on the built-in sample."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from wsdgpu import sample
from wsdgpu.core.device import Device
from wsdgpu.core.settings import LINEAR_LEARNERS
from wsdgpu.labeling.api import label
from wsdgpu.models.trained import Model
from wsdgpu.training.api import train
from wsdgpu.training.methods import METHODS

# Applying one model differs only by rounding. Solvers stop at slightly different points.
APPLYING_TOLERANCE, FITTING_TOLERANCE = 1e-3, 0.05


class Check(NamedTuple):
    name: str
    passed: bool
    detail: str


def _probabilities(model: Model, device: Device) -> np.ndarray:
    records = label(sample.UNLABELED.read_text(encoding="utf-8"), model, top=2, device=device)
    return np.array(
        [
            [one["probability"] for one in sorted(ranked, key=lambda one: one["sense"])]
            for ranked in records["ranked"].to_pylist()
        ]
    )


def _compare(name: str, found: np.ndarray, expected: np.ndarray, tolerance: float) -> Check:
    if found.shape != expected.shape:
        return Check(name, False, f"{len(found)} labels in place of {len(expected)}")
    gap = float(np.abs(found - expected).max())
    return Check(name, gap <= tolerance, f"probabilities differ by {gap:.1e} at most")


def _trained(device: Device, method: str, **settings: Any) -> Model:
    return train(
        sample.LABELED,
        sample.UNLABELED if METHODS[method].uses_pool else (),
        method=method,
        device=device,
        **settings,
    )


def check_cpu(cpu: Device) -> Check:
    records = label("The bank approved the loan.", _trained(cpu, "nb"), device=cpu)
    senses = records["sense"].to_pylist()
    return Check("The CPU trains and labels", senses == ["finance"], f"a sentence about a loan got {' '.join(senses)}")


def check_gpu(gpu: Device, cpu: Device) -> Iterator[Check]:
    for method in (*LINEAR_LEARNERS, "knn", "bootstrap", "vectors"):
        model = _trained(cpu, method)
        expected = _probabilities(model, cpu)
        yield _compare(
            f"The GPU labels as the CPU does ({method})", _probabilities(model, gpu), expected, APPLYING_TOLERANCE
        )
        found = _probabilities(_trained(gpu, method), cpu)
        yield _compare(f"The GPU trains as the CPU does ({method})", found, expected, FITTING_TOLERANCE)
    for method in LINEAR_LEARNERS if find_spec("cuml") else ():
        found, expected = (_probabilities(_trained(gpu, method, solver=solver), gpu) for solver in ("cuml", "native"))
        yield _compare(f"cuML fits as the native solver does ({method})", found, expected, FITTING_TOLERANCE)

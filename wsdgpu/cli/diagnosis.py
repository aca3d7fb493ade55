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

# Applying one model differs only by rounding. Solvers stop at slightly different points.
APPLYING_TOLERANCE = 1e-3
FITTING_TOLERANCE = 0.05
METHODS_WITH_RAW_TEXT = ("bootstrap", "vectors")


class Check(NamedTuple):
    """The result of one check."""

    name: str
    passed: bool
    detail: str


def _probabilities(model: Model, device: Device) -> np.ndarray:
    """By occurrence in the sample's raw text, and by sense in the order of their names."""
    records = label(sample.UNLABELED.read_text(encoding="utf-8"), model, top=2, device=device)
    rows = []
    for ranked in records["ranked"].to_pylist():
        by_name = sorted(ranked, key=lambda one: one["sense"])
        rows.append([one["probability"] for one in by_name])
    return np.array(rows)


def _compare(name: str, found: np.ndarray, expected: np.ndarray, tolerance: float) -> Check:
    if found.shape != expected.shape:
        return Check(name, False, f"{len(found)} labels in place of {len(expected)}")
    gap = float(np.abs(found - expected).max())
    return Check(name, gap <= tolerance, f"probabilities differ by {gap:.1e} at most")


def _trained(device: Device, method: str, **settings: Any) -> Model:
    raw_text = sample.UNLABELED if method in METHODS_WITH_RAW_TEXT else ()
    return train(sample.LABELED, raw_text, method=method, device=device, **settings)


def check_cpu(cpu: Device) -> Check:
    """Check that a model trained on the sample labels one sentence rightly."""
    records = label("The bank approved the loan.", _trained(cpu, "nb"), device=cpu)
    senses = records["sense"].to_pylist()
    return Check("The CPU trains and labels", senses == ["finance"], f"a sentence about a loan got {' '.join(senses)}")


def check_gpu(gpu: Device, cpu: Device) -> Iterator[Check]:
    """Yield checks that the GPU's libraries work, and that it labels and trains by each method as the CPU does."""
    yield _check_libraries(gpu)
    for method in (*LINEAR_LEARNERS, "knn", *METHODS_WITH_RAW_TEXT):
        model = _trained(cpu, method)
        expected = _probabilities(model, cpu)
        labeled = _probabilities(model, gpu)
        yield _compare(f"The GPU labels as the CPU does ({method})", labeled, expected, APPLYING_TOLERANCE)
        trained = _probabilities(_trained(gpu, method), cpu)
        yield _compare(f"The GPU trains as the CPU does ({method})", trained, expected, FITTING_TOLERANCE)
    if find_spec("cuml"):
        for method in LINEAR_LEARNERS:
            by_cuml = _probabilities(_trained(gpu, method, solver="cuml"), gpu)
            native = _probabilities(_trained(gpu, method), gpu)
            yield _compare(f"cuML fits as the native solver does ({method})", by_cuml, native, FITTING_TOLERANCE)


def _check_libraries(gpu: Device) -> Check:
    """CuPy loads cuBLAS and cuSOLVER at their first use, so a missing one would show only late in a run."""
    name = "cuBLAS and cuSOLVER work"
    matrix = gpu.put([[2, 1], [0, 3]], np.float32)
    try:
        orthogonal, triangular = gpu.xp.linalg.qr(matrix)
        product = gpu.get(orthogonal @ triangular)
    except (ImportError, RuntimeError) as error:
        return Check(name, False, f"{error}. The extras cuda and cuda12 bring them")
    gap = float(np.abs(product - gpu.get(matrix)).max())
    return Check(name, gap <= APPLYING_TOLERANCE, f"a matrix and its factors' product differ by {gap:.1e} at most")

"""Choosing between the CPU and a GPU, and opening the one chosen."""

import logging
import math
import os
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TypeAlias

import numpy as np

from wsdgpu.core.device import Device
from wsdgpu.core.errors import WsdError, import_extra

DEFAULT_CPU_MEMORY = 2 << 30
# About what starting CUDA and loading the kernels adds to a command on an H100.
GPU_START_SECONDS = 2.0
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DeviceRequest:
    """The arguments of `open_device`, kept until the size of the job is known."""

    kind: str = "auto"
    threads: int | None = None
    gpu: int | None = None
    memory: int | None = None


AnyDevice: TypeAlias = Device | DeviceRequest | str


def open_device(
    kind: AnyDevice = "auto",
    *,
    threads: int | None = None,
    gpu: int | None = None,
    memory: int | None = None,
    core_seconds: float = math.inf,
) -> Device:
    """Open `cpu`, `cuda` or `auto`. A device that is open already is returned as it is.

    `auto` takes a usable GPU, unless the CPU would be done before a GPU had started. It goes by `core_seconds`, an
    estimate of the job's time on one core. Raises WsdError if a GPU that was asked for cannot be used.
    """
    if isinstance(kind, Device):
        return kind
    request = kind if isinstance(kind, DeviceRequest) else DeviceRequest(kind, threads, gpu, memory)
    if request.kind not in ("auto", "cpu", "cuda"):
        raise WsdError(f"there is no device {request.kind!r}; choose auto, cpu or cuda")
    if request.kind == "cpu":
        return _open_cpu(request)
    if request.kind == "cuda" or request.gpu is not None:
        return _open_gpu(request)
    device = _open_cpu(request)
    if core_seconds / device.threads > GPU_START_SECONDS:
        try:
            device = _open_gpu(request)
        except WsdError as error:
            log.debug("No GPU: %s", error)
    log.info("Device: %s (%s)", device.name, device.description)
    return device


def usable_cores() -> int:
    """The cores that this process may use, within its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limits = Path("/sys/fs/cgroup/cpu.max")
    quota, period = limits.read_text().split() if limits.exists() else ("max", "")
    return cores if quota == "max" else min(cores, math.ceil(int(quota) / int(period)))


def _open_cpu(request: DeviceRequest) -> Device:
    threads = request.threads or usable_cores()
    return Device(
        name="cpu",
        description=f"{threads} thread{'s' * (threads > 1)}",
        threads=threads,
        memory=request.memory or DEFAULT_CPU_MEMORY,
        batch_bytes=1 << 20,
        piece_bytes=1 << 16,
        xp=np,
        target=import_module("wsdgpu_kernels.targets.cpu"),
    )


def _open_gpu(request: DeviceRequest) -> Device:
    cupy = import_extra("cupy", "cuda")
    gpu = request.gpu or 0
    try:
        count = cupy.cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        raise WsdError(f"no usable GPU: CUDA 13 needs an NVIDIA GPU with driver 580 or later ({error})") from error
    if not 0 <= gpu < count:
        raise WsdError(f"there is no GPU number {gpu}; CUDA sees {count}")
    import_extra("numba_cuda", "cuda")
    memory = request.memory or cupy.cuda.Device(gpu).mem_info[0] // 2
    device = Device(
        name="cuda",
        description=cupy.cuda.runtime.getDeviceProperties(gpu)["name"].decode(),
        threads=request.threads or 2,
        memory=memory,
        batch_bytes=min(32 << 20, memory // 128),
        piece_bytes=128,
        xp=cupy,
        target=import_module("wsdgpu_kernels.targets.gpu"),
        gpu=gpu,
    )
    device.activate()
    return device

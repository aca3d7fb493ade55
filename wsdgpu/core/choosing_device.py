"""Choosing between the CPU and a GPU, and opening the one chosen."""

import logging
import math
import os
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wsdgpu.core.device import Device
from wsdgpu.core.errors import WsdError, import_extra
from wsdgpu_kernels.targets import workers

DEFAULT_CPU_MEMORY = 2 << 30
# About what starting CUDA and loading the kernels adds to a command on an H100.
GPU_START_SECONDS = 2.0
GPU_BYTES_PER_TEXT_BYTE = 64  # what labeling a batch may take
LEAST_GPU_BATCH_BYTES = 1 << 20  # A small budget gets fewer threads, as smaller batches would leave the GPU idle.
MOST_GPU_BATCH_BYTES = 16 << 20
GPU_BYTES_PER_COMPILER = 1 << 30  # Each process that compiles has a CUDA context of its own.
CGROUP_ROOT = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")
log = logging.getLogger(__name__)


class CudaNeeds(NamedTuple):
    """The oldest driver, and the lowest compute capability, that will do."""

    driver: int
    capability: float


CUDA_NEEDS = {12: CudaNeeds(driver=525, capability=7.0), 13: CudaNeeds(driver=580, capability=7.5)}
USE_CUDA_12 = "install the extra cuda12 in place of cuda, in a new environment"


class OutdatedGpuError(WsdError):
    """There is a GPU, but it or its driver is too old for the CUDA that is installed."""


@dataclass(frozen=True)
class DeviceRequest:
    """The arguments of `open_device`, kept until the size of the job is known."""

    kind: str = "auto"
    threads: int | None = None
    gpu: int | None = None
    memory: int | None = None


type AnyDevice = Device | DeviceRequest | str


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
    if request.kind == "cpu" and request.gpu is not None:
        raise WsdError(f"GPU number {request.gpu} was asked for together with the device cpu; leave one of them out")
    if request.kind == "cpu":
        return _open_cpu(request)
    if request.kind == "cuda" or request.gpu is not None:
        return _open_gpu(request)
    device = _open_cpu(request)
    if core_seconds / device.threads > GPU_START_SECONDS:
        try:
            device = _open_gpu(request)
        except OutdatedGpuError as error:
            log.warning("Using the CPU, because %s.", error)
        except WsdError as error:
            log.debug("No GPU: %s", error)
    log.info("Device: %s (%s)", device.name, device.description)
    return device


def count_gpus() -> int:
    """Return how many GPUs CUDA sees, which is 0 without CuPy or a driver. This opens none of them."""
    try:
        return import_module("cupy").cuda.runtime.getDeviceCount()
    except (ImportError, RuntimeError):
        return 0


def usable_cores() -> int:
    """Return how many cores this process may use, within the quota of its container or job."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [_cpu_quota(folder) for folder in _own_cgroups()]
    return math.ceil(min([cores, *quotas]))


def _own_cgroups() -> list[Path]:
    """The folders of this process's control group and of those above it, under cgroup v2 or v1."""
    folders = []
    lines = OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []
    for line in lines:
        _, controllers, name = line.split(":", 2)
        if controllers == "" or "cpu" in controllers.split(","):
            root = CGROUP_ROOT / "cpu" if controllers else CGROUP_ROOT
            group = Path(name.lstrip("/"))
            # In a container the name may be the host's, while the container's own group is mounted at the root.
            folders += [root / path for path in (group, *group.parents)]
    return folders


def _cpu_quota(cgroup: Path) -> float:
    """How many cores' time a control group may take."""
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # v2, then v1
        with suppress(OSError):
            quota, period = " ".join((cgroup / name).read_text() for name in names).split()
            if quota not in ("max", "-1"):
                return int(quota) / int(period)
    return math.inf


def _open_cpu(request: DeviceRequest) -> Device:
    threads = request.threads or usable_cores()
    workers.allow("cpu", threads)
    return Device(
        name="cpu",
        description="1 thread" if threads == 1 else f"{threads} threads",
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
    description = _name_of_usable_gpu(cupy.cuda.runtime, gpu)
    import_extra("numba_cuda", "cuda")
    free_bytes, _ = cupy.cuda.Device(gpu).mem_info
    memory = request.memory or free_bytes // 2
    # Each host thread has one batch on the GPU at a time, and all of those must fit the budget together.
    text_bytes = memory // GPU_BYTES_PER_TEXT_BYTE
    threads = request.threads or min(usable_cores(), max(text_bytes // LEAST_GPU_BATCH_BYTES, 1))
    workers.allow("gpu", min(threads, (free_bytes - memory) // GPU_BYTES_PER_COMPILER), gpu)
    device = Device(
        name="cuda",
        description=description,
        threads=threads,
        memory=memory,
        batch_bytes=min(MOST_GPU_BATCH_BYTES, max(text_bytes // threads, 1)),
        piece_bytes=128,
        xp=cupy,
        target=import_module("wsdgpu_kernels.targets.gpu"),
        gpu=gpu,
    )
    device.activate()
    return device


def _name_of_usable_gpu(runtime: Any, gpu: int) -> str:
    """Ask CuPy's `runtime` for a GPU's name. Raises OutdatedGpuError if it is too old, and WsdError if it is absent."""
    cuda = runtime.runtimeGetVersion() // 1000
    needs = CUDA_NEEDS[cuda]
    driver = runtime.driverGetVersion()  # the newest CUDA that it runs, such as 12040 for 12.4
    if driver == 0:
        raise WsdError(f"no usable GPU: there is no NVIDIA driver, and CUDA {cuda} needs {needs.driver} or later")
    if driver // 1000 < cuda:
        advice = f", or {USE_CUDA_12}" if driver // 1000 == 12 else ""
        raise OutdatedGpuError(
            f"the NVIDIA driver is too old: it runs CUDA up to {driver // 1000}.{driver % 1000 // 10}, "
            f"and CUDA {cuda} is installed. Update it to {needs.driver} or later{advice}"
        )
    try:
        count = runtime.getDeviceCount()
    except RuntimeError as error:
        raise WsdError(f"no usable GPU: {error}") from error
    if not 0 <= gpu < count:
        raise WsdError(f"there is no GPU number {gpu}; CUDA sees {count}")
    properties = runtime.getDeviceProperties(gpu)
    name = properties["name"].decode()
    capability = properties["major"] + properties["minor"] / 10
    if capability < needs.capability:
        advice = f". To use it, {USE_CUDA_12}" if capability >= CUDA_NEEDS[12].capability else ""
        raise OutdatedGpuError(
            f"the {name} is too old: its compute capability is {capability}, "
            f"and with CUDA {cuda} wsdgpu needs {needs.capability} or more{advice}"
        )
    return name

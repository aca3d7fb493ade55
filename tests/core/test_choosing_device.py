import logging
import sys
from types import ModuleType, SimpleNamespace

import pytest

import wsdgpu
from wsdgpu.core import choosing_device
from wsdgpu_kernels.targets import workers

GB = 1 << 30


@pytest.fixture
def machine(monkeypatch):
    """Give a function that puts a made-up GPU behind CuPy."""

    def install(cuda=13000, driver=13000, capability=(9, 0), free=80 * GB, cores=16):
        properties = {"name": b"Card", "major": capability[0], "minor": capability[1]}
        runtime = SimpleNamespace(
            runtimeGetVersion=lambda: cuda,
            driverGetVersion=lambda: driver,
            getDeviceCount=lambda: 1,
            getDeviceProperties=lambda _: properties,
        )
        card = SimpleNamespace(use=lambda: None, mem_info=(free, free))
        cupy = SimpleNamespace(cuda=SimpleNamespace(runtime=runtime, Device=lambda _: card))
        monkeypatch.setitem(sys.modules, "cupy", cupy)
        monkeypatch.setitem(sys.modules, "numba_cuda", ModuleType("numba_cuda"))
        monkeypatch.setitem(sys.modules, "wsdgpu_kernels.targets.gpu", SimpleNamespace(select=lambda _: None))
        monkeypatch.setattr(choosing_device, "usable_cores", lambda: cores)
        monkeypatch.setattr(workers, "_allowances", {})

    return install


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"driver": 12040}, "driver is too old: it runs CUDA up to 12.4.* 580 or later, or install the extra cuda12"),
        ({"driver": 11080}, "driver is too old.* 580 or later$"),
        ({"cuda": 12090, "driver": 11080}, "driver is too old.* 525 or later$"),
        ({"capability": (7, 0)}, "Card is too old: its compute capability is 7.0.* 7.5 or more.* cuda12"),
        ({"capability": (6, 1)}, "Card is too old.* 7.5 or more$"),
        ({"cuda": 12090, "capability": (6, 1)}, "Card is too old.* 7.0 or more$"),
    ],
)
def test_an_old_card_or_driver_is_named_and_auto_takes_the_cpu(machine, caplog, facts, message):
    machine(**facts)
    with pytest.raises(wsdgpu.WsdError, match=message) as error:
        wsdgpu.open_device("cuda")
    assert wsdgpu.open_device("auto").name == "cpu"
    warnings = [record.getMessage() for record in caplog.records if record.levelno == logging.WARNING]
    assert warnings == [f"Using the CPU, because {error.value}."]


@pytest.mark.parametrize("facts", [{"capability": (7, 5)}, {"cuda": 12090, "driver": 12000, "capability": (7, 0)}])
def test_the_oldest_that_will_do_is_taken(machine, facts):
    machine(**facts)
    assert wsdgpu.open_device("auto").name == "cuda"


def test_a_machine_with_no_driver_gets_no_warning(machine, caplog):
    machine(driver=0)
    assert wsdgpu.open_device("auto").name == "cpu"
    assert all(record.levelno < logging.WARNING for record in caplog.records)
    with pytest.raises(wsdgpu.WsdError, match="no NVIDIA driver"):
        wsdgpu.open_device("cuda")


@pytest.mark.parametrize(("free", "asked", "threads"), [(80 * GB, None, 16), (GB // 2, None, 4), (GB // 2, 40, 40)])
def test_the_batches_of_all_host_threads_fit_the_gpus_budget(machine, free, asked, threads):
    machine(free=free)
    gpu = wsdgpu.open_device("cuda", threads=asked)
    assert gpu.threads == threads
    assert 0 < gpu.threads * gpu.batch_bytes * choosing_device.GPU_BYTES_PER_TEXT_BYTE <= gpu.memory


@pytest.mark.parametrize(
    ("own", "files", "cores"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/jobs/a", {"jobs/cpu.max": "400000 100000", "jobs/a/cpu.max": "max 100000"}, 4),
        ("4:cpu,cpuacct:/docker/abc", {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ("2:cpuset:/\n1:cpu:/a", {"cpu/a/cpu.cfs_quota_us": "200000", "cpu/a/cpu.cfs_period_us": "100000"}, 2),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
        (None, {}, 64),
    ],
)
def test_cores_are_limited_by_the_quota_of_cgroup_v1_or_v2(monkeypatch, tmp_path, own, files, cores):
    for name, text in {**files, **({"own": own} if own else {})}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(choosing_device, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(choosing_device, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    assert choosing_device.usable_cores() == cores


def test_gpus_are_counted_and_the_cpu_takes_no_gpu_number(machine, monkeypatch):
    machine()
    assert choosing_device.count_gpus() == 1
    with pytest.raises(wsdgpu.WsdError, match="leave one of them out"):
        wsdgpu.open_device("cpu", gpu=0)
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert choosing_device.count_gpus() == 0

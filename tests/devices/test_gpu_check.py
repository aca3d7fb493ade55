import os
import subprocess
import sys
import tarfile

import pytest

from benchmarks.gpu_check import DATA_SETS, Phase, gather_data, plan, run_phases


def python(code):
    return [sys.executable, "-c", code]


def test_failures_are_recorded_and_later_steps_run(tmp_path):
    phases = [
        Phase(0, {"endless": python("import signal; signal.pause()")}),
        Phase(60, {"wrong": python("raise SystemExit('the cause')"), "absent": [str(tmp_path / "tool")], "extra": []}),
        Phase(60, {"last": python("print(6 * 7)")}),
    ]
    assert run_phases(phases, tmp_path / "results.md", os.environ) == 1
    results = (tmp_path / "results.md").read_text()
    for row in ("endless | FAILED: out of time", "wrong | FAILED: exit status 1", "absent | FAILED", "extra | skipped"):
        assert row in results
    assert "last | ok" in results and "\nthe cause\n" in results and "\n42\n" in results
    assert run_phases(phases[-1:], tmp_path / "results.md", os.environ) == 0


LOOKUP = """\
========= Program hit CUDA_ERROR_INVALID_VALUE (error 1) due to "x" on CUDA API call to cuGetProcAddress_v2.
=========     Saved host backtrace up to driver entry point at error
========= \n"""
FAULT = "========= Invalid __global__ write of size 4 bytes\n=========     at dual_fit+0x70\n"
RACE = "========= Error: Race reported between Write access at a+0x90\n=========     and Read access at a+0xb0\n"
LAUNCH = '========= Program hit cudaErrorLaunchFailure (error 719) due to "x" on CUDA API call to cudaMemcpy.\n'


@pytest.mark.parametrize(
    ("reports", "status"),
    [
        (LOOKUP * 34, "ok (34 failed API lookups; 0 other API errors; 0 faults"),
        (LOOKUP + FAULT * 2 + RACE, "FAILED (1 failed API lookups; 0 other API errors; 3 faults"),
        (LAUNCH, "FAILED (0 failed API lookups; 1 other API errors; 0 faults"),
    ],
    ids=["lookups", "faults", "launch"],
)
def test_the_sanitizers_text_is_kept_and_only_failed_lookups_pass(tmp_path, reports, status):
    text = f"========= COMPUTE-SANITIZER\n{reports}========= ERROR SUMMARY: some errors\n"
    log = tmp_path / "memcheck.txt"
    stand_in = [*python(f"import sys; open(sys.argv[2], 'w').write({text!r})"), "--log-file", str(log)]
    failed = run_phases([Phase(60, {"memcheck": stand_in})], tmp_path / "results.md", os.environ)
    assert f"| memcheck | {status}" in (tmp_path / "results.md").read_text()
    assert failed == status.startswith("FAILED") and log.read_text() == text


def test_data_may_be_packed_or_not_and_the_plan_fits_ten_minutes(tmp_path):
    source, data = tmp_path / "source", tmp_path / "data"
    for folder in (data, *(source / name for name in ("senseval2", "senseval3", "corpus-large"))):
        folder.mkdir(parents=True)
    with pytest.raises(SystemExit, match="neither a folder corpus-oanc"):
        gather_data(source, tmp_path)
    with tarfile.open(source / "corpus-oanc.tar.xz", "w:xz") as archive:
        archive.add(source / "senseval2", "corpus-oanc")
    phases = plan(source, data, tmp_path / "logs")
    subprocess.run(phases[0].steps["unpack corpus-oanc"], check=True)
    assert {path.name for path in data.iterdir()} == set(DATA_SETS)
    assert sum(phase.seconds for phase in phases) < 600


def test_the_package_runs_without_the_libraries_that_a_gpu_machine_may_lack():
    code = """
import importlib, pkgutil, sys
sys.modules.update(dict.fromkeys(["cuml", "cudf", "dask", "distributed", "openpyxl", "polars"]))
sys.modules.update(dict.fromkeys(["compression.zstd", "py3langid", "selectolax", "simplemma"]))
import wsdgpu.cli.main
for module in pkgutil.walk_packages(wsdgpu.__path__, "wsdgpu."):
    if module.name != "wsdgpu.__main__":
        importlib.import_module(module.name)
import benchmarks.gpu_goals
sys.exit(wsdgpu.cli.main.main(["demo", "--device", "cpu"]))
"""
    run = subprocess.run(python(code), capture_output=True, text=True)
    assert run.returncode == 0 and "[bank]" in run.stdout, run.stderr

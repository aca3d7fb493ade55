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


def test_data_may_be_packed_or_not_and_the_plan_fits_ten_minutes(tmp_path):
    source, data = tmp_path / "source", tmp_path / "data"
    for folder in (data, *(source / name for name in ("senseval2", "senseval3", "corpus-large"))):
        folder.mkdir(parents=True)
    with pytest.raises(SystemExit, match="neither a folder corpus-oanc"):
        gather_data(source, tmp_path)
    with tarfile.open(source / "corpus-oanc.tar.xz", "w:xz") as archive:
        archive.add(source / "senseval2", "corpus-oanc")
    phases = plan(source, data, tmp_path / "plots")
    subprocess.run(phases[0].steps["unpack corpus-oanc"], check=True)
    assert {path.name for path in data.iterdir()} == set(DATA_SETS)
    assert sum(phase.seconds for phase in phases) < 600


def test_the_package_runs_without_the_libraries_that_a_gpu_machine_may_lack():
    code = """
import importlib, pkgutil, sys
sys.modules.update(dict.fromkeys(["cuml", "cudf", "dask", "distributed", "openpyxl", "polars"]))
import wsdgpu.cli.main
for module in pkgutil.walk_packages(wsdgpu.__path__, "wsdgpu."):
    if module.name != "wsdgpu.__main__":
        importlib.import_module(module.name)
import benchmarks.labeling, benchmarks.scaling, benchmarks.table7
sys.exit(wsdgpu.cli.main.main(["demo", "--device", "cpu"]))
"""
    run = subprocess.run(python(code), capture_output=True, text=True)
    assert run.returncode == 0 and "[bank]" in run.stdout, run.stderr

"""Run the GPU tests, compute-sanitizer and the benchmarks within ten minutes, and write one results file.

    python -m benchmarks.gpu_check --data DIR -o gpu-check.md

It runs the checkout, which need not be installed. A failed step does not stop the others.
"""

import argparse
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
DATA_SETS = ("senseval2", "senseval3", "corpus-oanc")
MOST_OUTPUT = 60_000  # characters of one step
SCENARIOS = """
import pathlib, sys, tempfile, wsdgpu
from devices.scenarios import SCENARIOS
device = wsdgpu.open_device(sys.argv[1])
if device.is_gpu:
    device.xp.cuda.set_allocator(None)  # Within CuPy's pool, a stray access would land in a neighbor unseen.
for name, scenario in SCENARIOS.items():
    with tempfile.TemporaryDirectory() as folder:
        scenario(device, pathlib.Path(folder))
    print(name, "ran")
"""
_running: set[int] = set()  # the steps' process groups


class Phase(NamedTuple):
    """Steps that run side by side. A phase also gets the time that earlier ones left over."""

    seconds: float
    steps: dict[str, list[str]]


class Outcome(NamedTuple):
    name: str
    command: list[str]
    status: str
    seconds: float
    output: str

    @property
    def failed(self) -> bool:
        return self.status.startswith("FAILED")


def gather_data(source: Path, data: Path) -> dict[str, list[str]]:
    """Link the unpacked sets into `data`, and give the steps that unpack the others. Larger corpora stay out."""
    steps = {}
    for name in DATA_SETS:
        if (source / name).is_dir():
            (data / name).symlink_to(source / name)
        elif (archive := source / f"{name}.tar.xz").is_file():
            steps[f"unpack {name}"] = [sys.executable, "-m", "tarfile", "--filter=data", "-e", str(archive), str(data)]
        else:
            sys.exit(f"{source} holds neither a folder {name} nor {archive.name}")
    return steps


def plan(source: Path, data: Path, plots: Path) -> list[Phase]:
    scenarios = {device: [sys.executable, "-c", SCENARIOS, device] for device in ("cpu", "cuda")}
    pytest = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
    folders = os.pathsep.join([os.environ.get("PATH", ""), "/usr/local/cuda/bin"])
    sanitizer = [shutil.which("compute-sanitizer", path=folders) or "compute-sanitizer", "--error-exitcode", "1"]
    # Libraries probe the driver with calls that are meant to fail, and their own kernels are not ours to check.
    sanitizer += ["--report-api-errors", "no", "--kernel-name", "kns=wsdgpu_kernels"]

    def benchmark(seconds: int, name: str, *options: str) -> Phase:
        command = [sys.executable, "-m", f"benchmarks.{name}", "--data", str(data), "--device", "cuda", "--quick"]
        return Phase(seconds, {name: [*command, *options]})

    preparation = {
        "nvidia-smi": ["nvidia-smi"],
        **gather_data(source, data),
        **{f"compile for {device}": command for device, command in scenarios.items()},
    }
    checks = {
        "GPU tests": [*pytest, "tests/devices/test_gpu.py"],
        "RAPIDS tests": [*pytest, "tests/rapids", "-k", "not stand_in"] if find_spec("cuml") else [],
        **{tool: [*sanitizer, "--tool", tool, *scenarios["cuda"]] for tool in ("memcheck", "racecheck")},
    }
    benchmarks = benchmark(110, "table7"), benchmark(90, "scaling", "-o", str(plots)), benchmark(60, "labeling")
    return [Phase(150, preparation), Phase(160, checks), *benchmarks]


def run_step(name: str, command: list[str], deadline: float, environment: dict[str, str]) -> Outcome:
    start = time.monotonic()
    if not command:
        return Outcome(name, command, "skipped: not installed", 0, "")
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=ROOT, env=environment, process_group=0
            )
        except OSError as error:
            return Outcome(name, command, "FAILED: did not start", 0, str(error))
        _running.add(process.pid)
        try:
            status = f"FAILED: exit status {code}" if (code := process.wait(deadline - start)) else "ok"
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)  # with its workers, which would disturb the next benchmark
            process.wait()
            status = "FAILED: out of time"
        _running.remove(process.pid)
        log.seek(0)
        output = log.read().strip()
    if status == "ok" and "pytest" in command and " passed" not in output.splitlines()[-1]:
        status = "skipped: no test ran"
    return Outcome(name, command, status, time.monotonic() - start, output[-MOST_OUTPUT:])


def stop(number: int, _: object) -> None:
    """Steps have process groups of their own, which a signal to ours does not reach."""
    for group in list(_running):
        os.killpg(group, signal.SIGKILL)
    sys.exit(128 + number)


def report(outcomes: list[Outcome]) -> str:
    lines = ["# GPU check", "", "| Step | Result | Seconds |", "|---|---|---|"]
    lines += [f"| {one.name} | {one.status} | {one.seconds:.0f} |" for one in outcomes]
    for one in outcomes:
        command = shlex.join("SCENARIOS" if part == SCENARIOS else part for part in one.command)
        lines += ["", f"## {one.name}", "", "````", f"$ {command}", one.output, "````"] if command else []
    return "\n".join([*lines, ""])


def run_phases(phases: list[Phase], results: Path, environment: dict[str, str]) -> int:
    outcomes: list[Outcome] = []
    deadline = time.monotonic()
    for seconds, steps in phases:
        deadline += seconds
        with ThreadPoolExecutor(len(steps)) as pool:
            for future in [pool.submit(run_step, *step, deadline, environment) for step in steps.items()]:
                outcomes.append(outcome := future.result())
                print(f"{outcome.name}: {outcome.status} ({outcome.seconds:.0f} s)", flush=True)
                results.write_text(report(outcomes), encoding="utf-8")
    return int(any(outcome.failed for outcome in outcomes))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help=f"holds {', '.join(DATA_SETS)}, or their .tar.xz")
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("gpu-check.md"), help="plots go in a folder beside it"
    )
    arguments = parser.parse_args()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    results = arguments.output.resolve()
    results.parent.mkdir(parents=True, exist_ok=True)
    paths = filter(None, [ROOT, ROOT / "kernels", ROOT / "tests", os.environ.get("PYTHONPATH")])
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, paths)), "PYTHONUNBUFFERED": "1"}
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # These tests need none of the machine's plugins.
    with tempfile.TemporaryDirectory() as data:
        phases = plan(arguments.data.resolve(), Path(data), results.with_name(f"{results.stem}-plots"))
        return run_phases(phases, results, {**environment, "WSDGPU_DATA": data})


if __name__ == "__main__":
    sys.exit(main())

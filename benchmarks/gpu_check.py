"""Run the GPU tests, compute-sanitizer and the benchmark of the goals within ten minutes, and write one results file.

    python -m benchmarks.gpu_check --data DIR -o gpu-check.md

It runs the checkout, which need not be installed. A failed step does not stop the others. All that
compute-sanitizer says is kept in a folder beside the results file, and the results count its errors by kind.
"""

import argparse
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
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
SANITIZER_TOOLS = ("memcheck", "racecheck")
# The first line of one of compute-sanitizer's reports. The lines of its details are indented further.
REPORT_HEADING = re.compile(r"^========= (\S.*)", re.MULTILINE)
# Headings that report no fault.
REMARKS = ("COMPUTE-SANITIZER", "ERROR SUMMARY", "RACECHECK SUMMARY", "LEAK SUMMARY")
API_ERROR = re.compile(r"Program hit (\w+).* CUDA API call to (\w+)")
# Libraries ask the driver for functions, features or a context that it may lack, and go on without them.
LOOKUP_CALL = re.compile(
    r"GetProcAddress|GetDriverEntryPoint|GetExportTable|Get(Function|Global|Kernel|Attribute)|CtxGet"
)
LOOKUP_FAILURE = re.compile(r"INVALID_?(VALUE|CONTEXT)|NOT_?FOUND|NOT_?SUPPORTED", re.IGNORECASE)
LOOKUPS, API_ERRORS, FAULTS = "failed API lookups", "other API errors", "faults of memory, races and the rest"
_running: set[int] = set()  # the steps' process groups


class Phase(NamedTuple):
    """Steps that run side by side. A phase also gets the time that earlier ones left over."""

    seconds: float
    steps: dict[str, list[str]]


class Outcome(NamedTuple):
    """How a step went. Its status is "ok", or begins with "ok", "skipped" or "FAILED"."""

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
        archive = source / f"{name}.tar.xz"
        if (source / name).is_dir():
            (data / name).symlink_to(source / name)
        elif archive.is_file():
            steps[f"unpack {name}"] = [sys.executable, "-m", "tarfile", "--filter=data", "-e", str(archive), str(data)]
        else:
            sys.exit(f"{source} holds neither a folder {name} nor {archive.name}")
    return steps


def plan(source: Path, data: Path, files: Path) -> list[Phase]:
    """Return the phases, which read the data sets in `source` through `data`, and put logs in `files`."""
    scenarios = {device: [sys.executable, "-c", SCENARIOS, device] for device in ("cpu", "cuda")}
    pytest = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
    folders = os.pathsep.join([os.environ.get("PATH", ""), "/usr/local/cuda/bin"])
    sanitizer = [shutil.which("compute-sanitizer", path=folders) or "compute-sanitizer"]
    sanitizer += ["--kernel-name", "kns=wsdgpu_kernels"]  # The libraries' own kernels are not ours to check.
    sanitizer += ["--print-limit", "0"]  # Or else failed lookups could use up the limit, and hide a fault.

    preparation = {
        "nvidia-smi": ["nvidia-smi"],
        **gather_data(source, data),
        **{f"compile for {device}": command for device, command in scenarios.items()},
    }
    checks = {
        "GPU tests": [*pytest, "tests/devices/test_gpu.py"],
        "RAPIDS tests": [*pytest, "tests/rapids", "-k", "not stand_in"] if find_spec("cuml") else [],
    }
    for tool in SANITIZER_TOOLS:
        checks[tool] = [*sanitizer, "--tool", tool, "--log-file", str(files / f"{tool}.txt"), *scenarios["cuda"]]
    goals = [sys.executable, "-m", "benchmarks.gpu_goals", "--data", str(data), "--device", "cuda", "--quick"]
    return [Phase(150, preparation), Phase(240, checks), Phase(180, {"gpu_goals": goals})]


def sort_reports(text: str) -> dict[str, Counter[str]]:
    """Count the reports in compute-sanitizer's text, by kind and heading. One that is not understood is a fault."""
    kinds: dict[str, Counter[str]] = {LOOKUPS: Counter(), API_ERRORS: Counter(), FAULTS: Counter()}
    for heading in REPORT_HEADING.findall(text):
        api_error = API_ERROR.match(heading)
        if api_error:
            failure, call = api_error.groups()
            is_lookup = LOOKUP_CALL.search(call) and LOOKUP_FAILURE.search(failure)
            kinds[LOOKUPS if is_lookup else API_ERRORS][f"{failure} from {call}"] += 1
        elif not heading.startswith(REMARKS):
            kinds[FAULTS][heading] += 1
    return kinds


def with_sanitizers_findings(outcome: Outcome) -> Outcome:
    """Add a sanitizer's reports to its step's outcome. Any but failed lookups make the step fail."""
    log = Path(outcome.command[outcome.command.index("--log-file") + 1])
    text = log.read_text(errors="replace") if log.exists() else ""
    kinds = sort_reports(text)
    lines = [outcome.output, "", f"The whole text is in {log}."]
    for kind, headings in kinds.items():
        lines.append(f"{headings.total()} {kind}")
        lines += [f"  {count} times: {heading}" for heading, count in headings.most_common(50)]
    status = outcome.status
    if kinds[FAULTS] or kinds[API_ERRORS]:
        status = "FAILED" if status == "ok" else status
    elif status == "ok" and "SUMMARY" not in text:
        status = "FAILED: its text has no summary"
    counts = "; ".join(f"{headings.total()} {kind}" for kind, headings in kinds.items())
    return outcome._replace(status=f"{status} ({counts})" if text else status, output="\n".join(lines))


def run_step(name: str, command: list[str], deadline: float, environment: dict[str, str]) -> Outcome:
    """Run a command until it ends or the monotonic clock reaches `deadline`. An empty command is skipped."""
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
            code = process.wait(deadline - start)
            status = f"FAILED: exit status {code}" if code else "ok"
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)  # with its workers, which would disturb the next benchmark
            process.wait()
            status = "FAILED: out of time"
        _running.remove(process.pid)
        log.seek(0)
        output = log.read().strip()
    if status == "ok" and "pytest" in command and " passed" not in output.splitlines()[-1]:
        status = "skipped: no test ran"
    outcome = Outcome(name, command, status, time.monotonic() - start, output[-MOST_OUTPUT:])
    return with_sanitizers_findings(outcome) if name in SANITIZER_TOOLS else outcome


def stop(number: int, _: object) -> None:
    """Steps have process groups of their own, which a signal to ours does not reach."""
    for group in list(_running):
        os.killpg(group, signal.SIGKILL)
    sys.exit(128 + number)


def report(outcomes: list[Outcome]) -> str:
    """Return the results as Markdown."""
    lines = ["# GPU check", "", "| Step | Result | Seconds |", "|---|---|---|"]
    lines += [f"| {one.name} | {one.status} | {one.seconds:.0f} |" for one in outcomes]
    for one in outcomes:
        command = shlex.join("SCENARIOS" if part == SCENARIOS else part for part in one.command)
        lines += ["", f"## {one.name}", "", "````", f"$ {command}", one.output, "````"] if command else []
    return "\n".join([*lines, ""])


def run_phases(phases: list[Phase], results: Path, environment: dict[str, str]) -> int:
    """Run the phases, writing `results` anew after each step. Return 1 if a step failed, and otherwise 0."""
    outcomes: list[Outcome] = []
    deadline = time.monotonic()
    for seconds, steps in phases:
        deadline += seconds
        with ThreadPoolExecutor(len(steps)) as pool:
            futures = [pool.submit(run_step, name, command, deadline, environment) for name, command in steps.items()]
            for future in futures:
                outcome = future.result()
                outcomes.append(outcome)
                print(f"{outcome.name}: {outcome.status} ({outcome.seconds:.0f} s)", flush=True)
                results.write_text(report(outcomes), encoding="utf-8")
    return int(any(outcome.failed for outcome in outcomes))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help=f"holds {', '.join(DATA_SETS)}, or their .tar.xz")
    parser.add_argument("-o", "--output", type=Path, default=Path("gpu-check.md"), help="logs go in a folder beside it")
    arguments = parser.parse_args()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    results = arguments.output.resolve()
    files = results.with_name(f"{results.stem}-logs")
    files.mkdir(parents=True, exist_ok=True)
    for tool in SANITIZER_TOOLS:
        (files / f"{tool}.txt").unlink(missing_ok=True)  # An earlier run's text must not pass for this one's.
    paths = filter(None, [ROOT, ROOT / "kernels", ROOT / "tests", os.environ.get("PYTHONPATH")])
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, paths)), "PYTHONUNBUFFERED": "1"}
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # These tests need none of the machine's plugins.
    with tempfile.TemporaryDirectory() as data:
        phases = plan(arguments.data.resolve(), Path(data), files)
        return run_phases(phases, results, {**environment, "WSDGPU_DATA": data})


if __name__ == "__main__":
    sys.exit(main())

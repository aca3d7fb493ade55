"""What the benchmarks share: their options, running the command line, and printing tables."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.hardware import hardware
from wsdgpu.core.choosing_device import open_device
from wsdgpu.core.device import Device
from wsdgpu.evaluation.datasets import Datasets, LexicalSample
from wsdgpu.formats.labeled import read_examples
from wsdgpu.labeling.labeler import Labeler
from wsdgpu.models.trained import Model
from wsdgpu.training.api import train
from wsdgpu.training.methods import METHODS


def option_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", required=True, metavar="DIR", help="as for `wsdgpu reproduce`")
    parser.add_argument(
        "--device", choices=("auto", "cpu", "cuda"), default="auto", help="a GPU is timed beside the CPU"
    )
    parser.add_argument("--quick", action="store_true", help="smaller inputs")
    return parser


def start(options: argparse.Namespace) -> tuple[Datasets, list[Device]]:
    """Print the hardware. The CPU comes first among the devices."""
    chosen = open_device(options.device)
    print(hardware(chosen), flush=True)
    return Datasets(options.data), [open_device("cpu"), chosen] if chosen.is_gpu else [chosen]


class Run(NamedTuple):
    seconds: float
    peak_megabytes: float  # of the largest process
    output: str
    cpu_seconds: float


def run_command(*arguments: Any, checkout: Path | None = None) -> Run:
    """Run `wsdgpu` as a user would, from another checkout if one is given."""
    environment = dict(os.environ)
    if checkout:
        environment["PYTHONPATH"] = os.pathsep.join([str(checkout), str(checkout / "kernels")])
    # A child's peak counts its parent's memory at the fork, so a small process stands in between.
    between = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN); print(used.ru_maxrss, used.ru_utime + used.ru_stime)"
    )
    began = time.perf_counter()
    command = [sys.executable, "-S", "-c", between, sys.executable, "-P", "-m", "wsdgpu", *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment)
    seconds = time.perf_counter() - began
    if done.returncode:
        raise RuntimeError(done.stdout)
    output, _, used = done.stdout.rstrip().rpartition("\n")
    peak, cpu_seconds = map(float, used.split())
    return Run(seconds, peak / 1024, output, cpu_seconds)


def train_with_report(*arguments: Any) -> tuple[Run, dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        run = run_command("train", *arguments, "--report", report := Path(folder, "report.json"))
        return run, json.loads(report.read_text())


def both_tasks(datasets: Datasets) -> pa.Table:
    """The training examples of the 124 distinct words. Senseval-2's serve for the six that both tasks have."""
    second, third = read_examples(datasets.senseval2().train), read_examples(datasets.senseval3().train)
    return pa.concat_tables([second, third.filter(pc.invert(pc.is_in(third["item"], second["item"].unique())))])


def model_of_both_tasks(datasets: Datasets, device: Device, **settings: Any) -> Model:
    tests = [datasets.senseval2().test, datasets.senseval3().test]
    corpora = datasets.corpora() if METHODS[settings["method"]].uses_pool else ()
    return train(both_tasks(datasets), corpora, exclude=tests, device=device, **settings)


class Verdict(NamedTuple):
    accuracy: float  # fine-grained, in percent
    calibration_error: float  # over ten equal bins of the top probability


class Judge:
    """Scores models on a task's test set."""

    def __init__(self, sample: LexicalSample) -> None:
        self.sample, self.test = sample, read_examples(sample.test, key=sample.key)

    def __call__(self, model: Model, device: Device) -> Verdict:
        return verdict_of(Labeler(model, device).label_examples(self.test).records, self.test)


def verdict_of(records: pa.Table, examples: pa.Table) -> Verdict:
    """Judge the records of some labeled examples, which have one record each."""
    pairs = zip(records["sense"].to_pylist(), examples["senses"].to_pylist(), strict=True)
    right = np.array([sense in gold for sense, gold in pairs])
    probability = records["probability"].to_numpy()
    gaps = np.bincount(np.minimum(probability * 10, 9).astype(int), probability - right)
    return Verdict(100 * right.mean(), np.abs(gaps).sum() / len(right))


def count_words(texts: Iterable[str]) -> int:
    """Between spaces."""
    return sum(len(text.split()) for text in texts)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """As Markdown, a row as soon as it is known."""
    print("\n| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    for row in rows:
        print("| " + " | ".join(map(_shown, row)) + " |", flush=True)


def _shown(cell: Any) -> str:
    if isinstance(cell, int | float):
        return f"{cell:,.0f}" if isinstance(cell, int) or cell >= 100 else f"{cell:.2f}"
    return cell or ""

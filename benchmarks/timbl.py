"""Running the `timbl` program on rows of symbols, for the benchmark and for the tests that compare with it."""

import re
import subprocess
from pathlib import Path

import numpy as np


def write_rows(path: Path, values: np.ndarray, senses: np.ndarray) -> None:
    np.savetxt(path, np.column_stack([values, senses]), "%d")


def run_timbl(train: Path, test: Path, k: int) -> tuple[Path, float]:
    """IB1 with overlap and gain ratio. Return its output, and the seconds that it says classifying took."""
    output = test.with_suffix(f".k{k}")
    command = ["timbl", "-f", train, "-t", test, "-o", output, "-F", "Columns", "-a0", "-mO", "-w1", f"-k{k}"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return output, float(re.findall(r"Seconds taken: ([\d.]+)", printed)[-1])


def read_senses(output: Path) -> np.ndarray:
    return np.array([int(line.rpartition(" ")[2]) for line in output.read_text().splitlines()])

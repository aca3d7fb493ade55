"""Table 7 of Le et al. for the paper, scikit-learn, our CPU path and, with a GPU, our CUDA path and cuML.

Every row runs the command line. scikit-learn is run as an expert would run it: at the loosest tolerances that keep its
accuracy (see `sklearn_tolerances.py`), with no checks of its input, on matrices cut to the columns in use, with warm
starts where it has them, and in a process for each core. It also gets our reading, features, scoring, selection and
DataEvaluate, so the two ratios show what our solvers alone gain: in fitting, and in the whole `train` command.
"""

import json
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import option_parser, print_table, run_command, start, train_with_report
from wsdgpu.evaluation.datasets import LexicalSample
from wsdgpu.evaluation.le2008_figures import TABLE_4, TABLE_7
from wsdgpu.sample import LABELED, UNLABELED

STAGES = ("read", "annotate", "features", "fit")
COLUMNS = [
    "Task",
    "System",
    "Maxent fit, s",
    *(f"{stage}, s" for stage in STAGES),
    "Train, s",
    "Test, s",
    "Peak, MB",
    "Accuracy",
    "Accuracy over scikit-learn's",
    "Speed-up of fitting",
    "Speed-up of train",
]
BASELINE = "scikit-learn"
QUICK_POOL_SIZE = 500
EQUAL_ACCURACY = 0.5  # Points. Seeds alone move the accuracy by some tenths.


def measure(sample: LexicalSample, device: str, solver: str, options: list[Any], folder: Path) -> dict[str, float]:
    """Train by maxent and by bootstrapping, which takes `options`, and test. Return the figures by column."""
    model = folder / "model"
    answers = folder / "answers.ans"
    training = [sample.train, "-o", model, "--device", device, "--solver", solver]
    _, supervised = train_with_report(*training, "--method", "maxent")
    trained, report = train_with_report(*training, "--method", "bootstrap", "--exclude", sample.test, *options)
    tested = run_command("label", sample.test, "--model", model, "-o", answers, "--device", device)
    scores = json.loads(run_command("score", answers, sample.key, "--json").output)
    return {
        "Maxent fit, s": supervised["seconds"]["fit"],
        **{f"{stage}, s": report["seconds"].get(stage, 0.0) for stage in STAGES},
        "Train, s": trained.seconds,
        "Test, s": tested.seconds,
        "Peak, MB": trained.peak_megabytes,
        "Accuracy": 100 * scores["recall"],
    }


def papers_figures(task: int) -> dict[str, float]:
    """Return what the paper prints for Senseval-2 (0) or Senseval-3 (1), by column."""
    return {
        "Maxent fit, s": TABLE_7["maxent, s"][task],
        "Train, s": TABLE_7["bootstrap training, s"][task],
        "Test, s": TABLE_7["testing, s"][task],
        "Accuracy": TABLE_4["M3-two"]["max"][task],
    }


def comparison(figures: dict[str, float], baseline: dict[str, float]) -> dict[str, Any]:
    """Return the columns that compare a system with scikit-learn. A gap too wide to call equal is marked."""
    gap = figures["Accuracy"] - baseline["Accuracy"]
    return {
        "Accuracy over scikit-learn's": f"{gap:+.2f}" + (" (not equal)" if abs(gap) > EQUAL_ACCURACY else ""),
        "Speed-up of fitting": baseline["fit, s"] / figures["fit, s"],
        "Speed-up of train": baseline["Train, s"] / figures["Train, s"],
    }


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=1, help="figures are means over this many (default: 1)")
    options = parser.parse_args()
    datasets, devices = start(options)
    systems = {BASELINE: ("cpu", "sklearn"), "wsdgpu, CPU": ("cpu", "native")}
    if devices[-1].is_gpu:
        systems["wsdgpu, CUDA"] = ("cuda", "native")
        if find_spec("cuml"):
            systems["cuML"] = ("cuda", "cuml")
    pools: list[Any] = ["--pool-size", QUICK_POOL_SIZE] if options.quick else []
    for corpus in datasets.corpora():
        pools += ["--unlabeled", corpus]

    def rows(folder: Path) -> Iterator[dict[str, Any]]:
        for task, sample in enumerate((datasets.senseval2(), datasets.senseval3())):
            yield {"Task": sample.name, "System": "The paper (Pentium IV)", **papers_figures(task)}
            means = {}
            for name, system in systems.items():
                runs = [measure(sample, *system, [*pools, "--seed", seed], folder) for seed in range(options.seeds)]
                means[name] = {column: float(np.mean([run[column] for run in runs])) for column in runs[0]}
                yield {"Task": sample.name, "System": name, **means[name], **comparison(means[name], means[BASELINE])}

    with tempfile.TemporaryDirectory() as folder:
        for device, solver in systems.values():  # This compiles the kernels, so that no timed run does.
            for method in ("maxent", "bootstrap"):
                choice = ["--device", device, "--solver", solver, "--method", method]
                raw_text = ["--unlabeled", UNLABELED] if method == "bootstrap" else []
                run_command("train", LABELED, "-o", Path(folder, "model"), *choice, *raw_text)
            run_command("label", UNLABELED, "--model", Path(folder, "model"), "--device", device)
        print_table(COLUMNS, ([row.get(column, "") for column in COLUMNS] for row in rows(Path(folder))))


if __name__ == "__main__":
    main()

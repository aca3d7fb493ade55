"""Table 7 of Le et al. for the paper, scikit-learn, our CPU path and, with a GPU, our CUDA path and cuML.

Every row runs the command line. scikit-learn gets our features, our scoring and selection kernels and our DataEvaluate,
matrices cut to the columns in use, warm starts where it has them, and a process for each core.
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
    "Fit speed-up",
]


def measure(sample: LexicalSample, device: str, solver: str, pools: list[Any], seed: int, folder: Path) -> list[float]:
    model, answers, chosen = folder / "model", folder / "answers.ans", ("--device", device, "--solver", solver)
    _, supervised = train_with_report(sample.train, "-o", model, "--method", "maxent", *chosen)
    training, report = train_with_report(
        sample.train, "-o", model, "--method", "bootstrap", "--seed", seed, *pools, *chosen
    )
    testing = run_command("label", sample.test, "--model", model, "-o", answers, "--device", device)
    accuracy = 100 * json.loads(run_command("score", answers, sample.key, "--json").output)["recall"]
    stages = [report["seconds"][stage] for stage in STAGES]
    return [supervised["seconds"]["fit"], *stages, training.seconds, testing.seconds, training.peak_megabytes, accuracy]


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=1, help="figures are means over this many (default: 1)")
    options = parser.parse_args()
    datasets, devices = start(options)
    systems = {"scikit-learn": ("cpu", "sklearn"), "wsdgpu, CPU": ("cpu", "native")}
    if devices[-1].is_gpu:
        systems |= {"wsdgpu, CUDA": ("cuda", "native")} | ({"cuML": ("cuda", "cuml")} if find_spec("cuml") else {})
    pools = [part for corpus in datasets.corpora() for part in ("--unlabeled", corpus)] + [
        "--pool-size",
        500,
    ] * options.quick

    def rows(folder: Path) -> Iterator[list[Any]]:
        for at, sample in enumerate((datasets.senseval2(), datasets.senseval3())):
            maxent, training, testing = (
                TABLE_7[name][at] for name in ("maxent, s", "bootstrap training, s", "testing, s")
            )
            yield [
                sample.name,
                "The paper (Pentium IV)",
                maxent,
                *[""] * 4,
                training,
                testing,
                "",
                TABLE_4["M3-two"]["max"][at],
                "",
            ]
            fits = []
            for name, system in systems.items():
                runs = [
                    measure(sample, *system, [*pools, "--exclude", sample.test], seed, folder)
                    for seed in range(options.seeds)
                ]
                figures = np.mean(runs, axis=0).tolist()
                fits.append(figures[len(STAGES)])
                yield [sample.name, name, *figures, fits[0] / fits[-1]]

    for device in devices:
        run_command("demo", "--device", device.name)  # Compiles the kernels.
    with tempfile.TemporaryDirectory() as folder:
        print_table(COLUMNS, rows(Path(folder)))


if __name__ == "__main__":
    main()

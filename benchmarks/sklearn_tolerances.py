"""Find the loosest tolerances that keep scikit-learn's accuracy, which `--solver sklearn` then uses.

Each learner is cross-validated on every third word of the two Senseval training sets. No test set is read. From
scikit-learn's default the tolerance is loosened step by step, and the last one is chosen before the mean accuracy
first falls more than half a point below the default's, which is about the standard error of that accuracy.
"""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.cross_validate import accuracy
from benchmarks.harness import option_parser, print_table, start
from wsdgpu.core.settings import Settings
from wsdgpu.learners.estimators import SKLEARN_TOLERANCES

# The first is scikit-learn's default. The two learners measure their progress in different units.
CANDIDATES = {"maxent": (1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1), "svm": (1e-4, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0)}
ALLOWED_LOSS = 0.5


def loosest(accuracies: dict[float, float]) -> float:
    """Choose among tolerances, given from the default on with their accuracies."""
    chosen = default = next(iter(accuracies))
    for tolerance, figure in accuracies.items():
        if figure < accuracies[default] - ALLOWED_LOSS:
            break
        chosen = tolerance
    return chosen


def main() -> None:
    options = option_parser(__doc__).parse_args()
    datasets, (cpu, *_) = start(options)
    cpu = replace(cpu, threads=1)  # Worker processes would not see the tolerance that is set here.
    samples = datasets.senseval2(), datasets.senseval3()
    every = 10 if options.quick else 3
    for learner, tolerances in CANDIDATES.items():
        settings = Settings(method=learner, solver="sklearn")
        rows = []
        for tolerance in tolerances:
            SKLEARN_TOLERANCES[learner] = tolerance
            with threadpool_limits(1):
                figures = [accuracy(datasets, sample, settings, cpu, every) for sample in samples]
            rows.append([f"{tolerance:g}", *figures, float(np.mean(figures))])
        print_table([f"Tolerance of {learner}", *(sample.name for sample in samples), "Mean"], rows)
        means = {tolerance: row[-1] for tolerance, row in zip(tolerances, rows, strict=True)}
        print(f"\nChosen: {loosest(means):g}", flush=True)


if __name__ == "__main__":
    main()

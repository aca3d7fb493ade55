"""Learning curves: what the pools give when a word has few labeled examples, on both Senseval test sets.

A seed chooses the labeled examples. The pools are sampled once.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks.harness import Judge, option_parser, start
from wsdgpu.core.settings import Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.evaluation.reporting import Report
from wsdgpu.formats.labeled import read_examples
from wsdgpu.text.inventory import take_inventory
from wsdgpu.training.gathering import gather_training_set
from wsdgpu.training.trainer import TrainingSet, train_model

SIZES, SEEDS = (5, 10, 25, 50), 5


def with_fewer_labels(data: TrainingSet, size: int, seed: int) -> TrainingSet:
    rng, edges = np.random.default_rng(seed), data.inventory.first_example
    rows = np.concatenate(
        [np.sort(start + rng.permutation(count)[:size]) for start, count in zip(edges, np.diff(edges), strict=False)]
    )
    return replace(data, inventory=take_inventory(data.pipeline, data.inventory.examples.take(rows)))


def half_interval(values: np.ndarray) -> np.ndarray:
    """Of 95%, for the mean over the last axis."""
    return stats.sem(values, axis=-1) * stats.t.ppf(0.975, values.shape[-1] - 1)


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="DIR", help="for the table and the plot")
    parser.add_argument("--unrelated", required=True, metavar="PATH", help="raw text from another domain")
    parser.add_argument("--distill-pool-size", type=int, default=1000, metavar="N", help="0 leaves distill out")
    options = parser.parse_args()
    (datasets, (*_, device)), report = start(options), Report(options.output, "curves")
    runs = {
        "no pool": ((), Settings()),
        "usual pool": (datasets.corpora(), Settings()),
        "unrelated pool": (options.unrelated, Settings()),
    }
    if options.distill_pool_size:
        runs["distill"] = datasets.corpora(), Settings(method="distill", pool_size=options.distill_pool_size)
    with report.plot("accuracy", "Gain over the default with no pool, with 95% intervals over seeds", 2) as panels:
        for sample, axes in zip((datasets.senseval2(), datasets.senseval3()), panels, strict=True):
            judge, curves = Judge(sample), {}
            for name, (corpus, settings) in runs.items():
                data = gather_training_set(read_examples(sample.train), corpus, sample.test, settings, device)
                models = (
                    train_model(with_fewer_labels(data, size, seed), settings, Stopwatch(), with_notes=False)
                    for size in SIZES
                    for seed in range(SEEDS)
                )
                curves[name] = np.reshape([judge(model, device).accuracy for model in models], (len(SIZES), SEEDS))
                print(sample.name, name, curves[name].mean(axis=1).round(2), flush=True)
            alone = curves.pop("no pool")
            shown = {"no pool": alone} | {f"gain, {name}": curve - alone for name, curve in curves.items()}
            rows = [
                [
                    name,
                    *(
                        f"{mean:.2f} ± {half:.2f}"
                        for mean, half in zip(curve.mean(axis=1), half_interval(curve), strict=True)
                    ),
                ]
                for name, curve in shown.items()
            ]
            report.table(
                sample.name, f"{sample.name}: fine accuracy by labeled examples a word", ["", *map(str, SIZES)], rows
            )
            for name, curve in curves.items():
                axes.errorbar(
                    SIZES, (curve - alone).mean(axis=1), half_interval(curve - alone), marker="o", capsize=3, label=name
                )
            axes.axhline(0, color="gray", linewidth=0.5)
            axes.set(
                title=sample.name, xticks=SIZES, xlabel="Labeled examples a word", ylabel="Points of fine accuracy"
            )
            axes.legend()
    report.save()
    print(report.markdown)


if __name__ == "__main__":
    main()

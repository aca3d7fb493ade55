"""Learning curves: what the pools give when a word has few labeled examples, on both Senseval test sets.

A seed chooses the labeled examples. The pools are sampled once.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from benchmarks.cross_validate import with_labels
from benchmarks.harness import Judge, option_parser, start
from wsdgpu.core.device import Device
from wsdgpu.core.settings import Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.evaluation.datasets import Datasets, LexicalSample
from wsdgpu.evaluation.reporting import Report
from wsdgpu.formats.labeled import read_examples
from wsdgpu.training.gathering import gather_training_set
from wsdgpu.training.trainer import train_model

SIZES = (5, 10, 25, 50)
SEEDS = 5


def half_interval(values: np.ndarray) -> np.ndarray:
    """Of 95%, for the mean over the last axis."""
    return stats.sem(values, axis=-1) * stats.t.ppf(0.975, values.shape[-1] - 1)


def learning_curve(
    sample: LexicalSample, corpus: Any, settings: Settings, device: Device, sizes: tuple[int, ...] = SIZES
) -> np.ndarray:
    """Test accuracy as [size, seed]."""
    judge = Judge(sample)
    data = gather_training_set(read_examples(sample.train), corpus, sample.test, settings, device)
    every_row = np.arange(len(data.inventory.examples))
    curve = np.zeros((len(sizes), SEEDS))
    for at, size in enumerate(sizes):
        for seed in range(SEEDS):
            model = train_model(with_labels(data, every_row, size, seed), settings, Stopwatch(), with_notes=False)
            curve[at, seed] = judge(model, device).accuracy
    return curve


def table_row(name: str, curve: np.ndarray) -> list[str]:
    """A curve's means over the seeds, with their intervals."""
    pairs = zip(curve.mean(axis=1), half_interval(curve), strict=True)
    return [name] + [f"{mean:.2f} ± {half:.2f}" for mean, half in pairs]


def pooled_runs(datasets: Datasets, options: argparse.Namespace) -> dict[str, tuple[Any, Settings]]:
    """The raw text and the settings of each run that is compared with having no pool."""
    runs = {"usual pool": (datasets.corpora(), Settings()), "unrelated pool": (options.unrelated, Settings())}
    if options.distill_pool_size:
        runs["distill"] = datasets.corpora(), Settings(method="distill", pool_size=options.distill_pool_size)
    return runs


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="DIR", help="for the table and the plot")
    parser.add_argument("--unrelated", required=True, metavar="PATH", help="raw text from another domain")
    parser.add_argument("--distill-pool-size", type=int, default=1000, metavar="N", help="0 leaves distill out")
    options = parser.parse_args()
    datasets, devices = start(options)
    report = Report(options.output, "curves")
    with report.plot("accuracy", "Gain over the default with no pool, with 95% intervals over seeds", 2) as panels:
        for sample, axes in zip((datasets.senseval2(), datasets.senseval3()), panels, strict=True):
            alone = learning_curve(sample, (), Settings(), devices[-1])
            rows = [table_row("no pool", alone)]
            for name, (corpus, settings) in pooled_runs(datasets, options).items():
                gain = learning_curve(sample, corpus, settings, devices[-1]) - alone
                rows.append(table_row(f"gain, {name}", gain))
                print(sample.name, *rows[-1], flush=True)
                axes.errorbar(SIZES, gain.mean(axis=1), half_interval(gain), marker="o", capsize=3, label=name)
            title = f"{sample.name}: fine accuracy by labeled examples a word"
            report.table(sample.name, title, ["", *map(str, SIZES)], rows)
            axes.axhline(0, color="gray", linewidth=0.5)
            axes.set(title=sample.name, xticks=SIZES)
            axes.set(xlabel="Labeled examples a word", ylabel="Points of fine accuracy")
            axes.legend()
    report.save()
    print(report.markdown)


if __name__ == "__main__":
    main()

"""Accuracy, calibration and labeling speed of every method, as a table and a plot beside published systems."""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.harness import Judge, count_words, model_of_both_tasks, option_parser, start
from wsdgpu.core.device import Device
from wsdgpu.evaluation.datasets import Datasets
from wsdgpu.evaluation.reporting import Report
from wsdgpu.formats.corpus import read_documents
from wsdgpu.labeling.api import label
from wsdgpu.models.trained import Model
from wsdgpu.training.api import train
from wsdgpu.training.methods import METHODS

PUBLISHED = {
    "Le et al. 2008": (66.3, 73.3),
    "IMS with word2vec, Iacobacci et al. 2016": (69.9, 75.2),
    "BERT nearest neighbors, Wiedemann et al. 2019": (76.5, 80.1),
}
SECONDS_OF_LABELING = 3
SAMPLED_TEXTS = 8192
COLUMNS = ["System", "Senseval-2", "Senseval-3", "ECE 2, %", "ECE 3, %", "Words a second", "Instances a second"]


def rates(model: Model, texts: pa.Table, device: Device) -> tuple[float, float]:
    """Words and instances a second, on a sample that doubles until it takes long enough."""
    label(texts[:1], model, device=device)
    for count in 2 ** np.arange(1, 32):
        began = time.perf_counter()
        instances = len(label(texts[:count], model, device=device))
        seconds = time.perf_counter() - began
        if seconds > SECONDS_OF_LABELING / 2 or count >= len(texts):
            break
    return count_words(texts["text"][:count].to_pylist()) / seconds, instances / seconds


def training_options(method: str, datasets: Datasets, options: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments of `train` for one row of the table."""
    chosen: dict[str, Any] = {"method": method}
    if method == "distill":
        chosen["pool_size"] = options.distill_pool_size
    if METHODS[method].uses_lesk:
        chosen |= {"wordnet": datasets.wordnet(), "dictionary": datasets.senseval3_dictionary()}
    return chosen


def accuracies(judges: list[Judge], datasets: Datasets, device: Device, chosen: dict[str, Any]) -> list[float]:
    """Each task's accuracy, and then each one's calibration error, in percent."""
    corpora = datasets.corpora() if METHODS[chosen["method"]].uses_pool else ()
    verdicts = []
    for judge in judges:
        model = train(judge.sample.train, corpora, exclude=judge.sample.test, device=device, **chosen)
        verdicts.append(judge(model, device))
    return [one.accuracy for one in verdicts] + [100 * one.calibration_error for one in verdicts]


def sampled_texts(datasets: Datasets) -> pa.Table:
    """Some documents of the corpora, in random order."""
    texts = pa.concat_tables(read_documents(datasets.corpora())).select(["text"])
    return texts.take(np.random.default_rng(0).permutation(len(texts))[:SAMPLED_TEXTS])


def plot_against_speed(report: Report, rows: list[list[Any]]) -> None:
    """A panel for each task, with the published systems as lines."""
    with report.plot("speed", "Accuracy against labeling speed", 2) as panels:
        for task, axes in enumerate(panels):
            for row in rows:
                axes.plot(row[COLUMNS.index("Words a second")], row[1 + task], "o", label=row[0])
            for name, pair in PUBLISHED.items():
                axes.axhline(pair[task], color="gray", linewidth=0.5)
                place = axes.get_yaxis_transform()
                axes.text(0.02, pair[task], name, transform=place, fontsize=7, color="gray", va="bottom")
            axes.set(title=COLUMNS[1 + task], xscale="log")
            axes.set(xlabel="Words a second, with 124 experts", ylabel="Fine accuracy, %")
        panels[-1].legend(fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5))


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="DIR", help="for the table and the plot")
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS)
    parser.add_argument("--distill-pool-size", type=int, default=1000, metavar="N")
    parser.add_argument("--no-speed", action="store_true", help="measures only accuracy and calibration")
    options = parser.parse_args()
    datasets, devices = start(options)
    device = devices[-1]
    report = Report(options.output, "accuracy")
    texts = None if options.no_speed else sampled_texts(datasets)
    judges = [Judge(datasets.senseval2()), Judge(datasets.senseval3())]

    rows = []
    for method in options.methods:
        chosen = training_options(method, datasets, options)
        row = [method, *accuracies(judges, datasets, device, chosen)]
        if texts is None:
            row += [None, None]
        else:
            row += map(round, rates(model_of_both_tasks(datasets, device, **chosen), texts, device))
        rows.append(row)
    published = [[name, *pair, None, None, None, None] for name, pair in PUBLISHED.items()]
    report.table("methods", "Fine accuracy and labeling speed", COLUMNS, rows + published)
    if texts is not None:
        plot_against_speed(report, rows)
    report.save()
    print(report.markdown)


if __name__ == "__main__":
    main()

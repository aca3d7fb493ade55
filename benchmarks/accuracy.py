"""Accuracy, calibration and labeling speed of every method, as a table and a plot beside published systems."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.harness import Judge, count_words, model_of_both_tasks, option_parser, start
from wsdgpu.core.device import Device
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


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="DIR", help="for the table and the plot")
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS)
    parser.add_argument("--distill-pool-size", type=int, default=1000, metavar="N")
    options = parser.parse_args()
    (datasets, (*_, device)), report = start(options), Report(options.output, "accuracy")
    texts = pa.concat_tables(read_documents(datasets.corpora())).select(["text"])
    texts = texts.take(np.random.default_rng(0).permutation(len(texts))[:8192])
    judges = [Judge(sample) for sample in (datasets.senseval2(), datasets.senseval3())]

    def rows() -> Iterator[list[Any]]:
        for method in options.methods:
            settings: dict[str, Any] = {"method": method} | (
                {"pool_size": options.distill_pool_size} if method == "distill" else {}
            )
            settings |= (
                {"wordnet": datasets.wordnet(), "dictionary": datasets.senseval3_dictionary()}
                if METHODS[method].uses_lesk
                else {}
            )
            corpora = datasets.corpora() if METHODS[method].uses_pool else ()
            verdicts = [
                one(train(one.sample.train, corpora, exclude=one.sample.test, device=device, **settings), device)
                for one in judges
            ]
            speed = rates(model_of_both_tasks(datasets, device, **settings), texts, device)
            yield [
                method,
                *(one.accuracy for one in verdicts),
                *(100 * one.calibration_error for one in verdicts),
                *map(round, speed),
            ]

    measured = list(rows())
    columns = ["System", "Senseval-2", "Senseval-3", "ECE 2, %", "ECE 3, %", "Words a second", "Instances a second"]
    report.table(
        "methods",
        "Fine accuracy and labeling speed",
        columns,
        [*measured, *([name, *pair, *[None] * 4] for name, pair in PUBLISHED.items())],
    )
    with report.plot("speed", "Accuracy against labeling speed", 2) as panels:
        for task, axes in enumerate(panels):
            for row in measured:
                axes.plot(row[5], row[1 + task], "o", label=row[0])
            for name, pair in PUBLISHED.items():
                axes.axhline(pair[task], color="gray", linewidth=0.5)
                axes.text(
                    0.02, pair[task], name, transform=axes.get_yaxis_transform(), fontsize=7, color="gray", va="bottom"
                )
            axes.set(
                title=columns[1 + task],
                xscale="log",
                xlabel="Words a second, with 124 experts",
                ylabel="Fine accuracy, %",
            )
        panels[-1].legend(fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5))
    report.save()
    print(report.markdown)


if __name__ == "__main__":
    main()

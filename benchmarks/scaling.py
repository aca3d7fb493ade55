"""How bootstrapping's time grows with the number of words, and with the size of the pools."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.harness import option_parser, start
from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.device import Device
from wsdgpu.core.settings import Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.evaluation.reporting import Report
from wsdgpu.formats.labeled import read_examples
from wsdgpu.text.inventory import Inventory
from wsdgpu.text.pipeline import ENGLISH, Pipeline
from wsdgpu.training.gathering import gather_training_set
from wsdgpu.training.pools import Pools
from wsdgpu.training.trainer import TrainingSet, train_model

# More words are copies of this many real ones, each with its own name and so its own random draws.
REAL_WORDS, POOL_OF_COPIES = 50, 300
WORDS_WITH_LARGE_POOLS = 4


def subset(data: TrainingSet, chosen: Sequence[int], pool_size: int, device: Device) -> TrainingSet:
    inventory, pools = data.inventory, data.pools
    words = [
        replace(inventory.words[word], name=f"{copy:05} {inventory.words[word].name}")
        for copy, word in enumerate(chosen)
    ]
    labeled = [inventory.examples[slice(*inventory.first_example[word : word + 2])] for word in chosen]
    pooled = [pools.examples[slice(*pools.first_example[word : word + 2])][:pool_size] for word in chosen]
    parts = [
        (pa.concat_tables(tables).combine_chunks(), offsets_of([len(table) for table in tables]))
        for tables in (labeled, pooled)
    ]
    return TrainingSet(Pipeline(ENGLISH, device), Inventory(words, *parts[0]), Pools(*parts[1]), dense=data.dense)


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="DIR", help="for the table and the plot")
    options = parser.parse_args()
    (datasets, devices), report = start(options), Report(options.output, "scaling")
    settings = Settings(method="bootstrap", pool_size=30_000)
    data = gather_training_set(read_examples(datasets.senseval3().train), datasets.corpora(), (), settings, devices[0])
    largest = np.argsort(-np.diff(data.pools.first_example))[:WORDS_WITH_LARGE_POOLS].tolist()
    counts = (50, 500, 5000) if options.quick else (100, 1000, 10_000)
    sweeps = {
        "words": [(np.arange(count) % REAL_WORDS, POOL_OF_COPIES) for count in counts],
        "pool": [(largest, size) for size in (300, 1000, 3000, 10_000, 30_000)],
    }

    def rows(sweep: str) -> Iterator[list[Any]]:
        for device in devices:
            train_model(
                subset(data, largest, 50, device), settings, Stopwatch(), with_notes=False
            )  # Loads the kernels.
            for chosen, size in sweeps[sweep]:
                part, watch = subset(data, chosen, size, device), Stopwatch()
                train_model(part, settings, watch, with_notes=False)
                pool = len(part.pools.examples) // len(chosen)
                yield [
                    device.name,
                    len(chosen),
                    pool,
                    len(list(part.batches())),
                    watch.seconds["fit"],
                    sum(watch.seconds.values()),
                ]

    with report.plot("time", "Bootstrapping time", len(sweeps)) as panels:
        for column, (sweep, axes) in enumerate(zip(sweeps, panels, strict=True), 1):
            measured = list(rows(sweep))
            report.table(
                sweep, f"By {sweep}", ["Device", "Words", "Pool", "Batches", "Fit, s", "With features, s"], measured, 2
            )
            for device in devices:
                points = [(row[column], row[4]) for row in measured if row[0] == device.name]
                axes.loglog(*zip(*points, strict=True), marker="o", label=device.name)
            axes.set(xlabel={"words": "Words", "pool": "Mean pool size"}[sweep], ylabel="Seconds to fit")
            axes.legend()
    report.save()
    print(report.markdown)


if __name__ == "__main__":
    main()

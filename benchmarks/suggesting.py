"""Labeling what `suggest` chooses against labeling at random, on line, hard, serve and interest.

Every third instance is kept for the test, and the others are the raw text. Their own senses stand in for the user.
A seed decides the first labels, the pool and the random choice. `train` runs with its defaults and no raw text.
"""

import logging
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import wsdgpu
from benchmarks.curves import half_interval
from benchmarks.harness import option_parser, print_table, start
from wsdgpu.core.device import Device
from wsdgpu.formats.labeled import read_examples
from wsdgpu.formats.tables.labeled_table import examples_from_table
from wsdgpu.labeling.labeler import Labeler

SEEDS, FIRST_LABELS, ROUNDS, COUNT = 5, (0, 10), 2, 20


class Task:
    def __init__(self, path: Path, device: Device, *, validate: bool) -> None:
        examples, self.device = read_examples(path), device
        part = np.arange(len(examples)) % 3
        self.test = examples.filter(part == int(validate))
        rest = examples.filter(part > int(validate))
        lemma, pos = (examples[name][0].as_py() for name in ("lemma", "pos"))
        # Only one occurrence in an instance has a known sense, so instances with several are offered to neither side.
        forms = rf"\b{lemma.removesuffix('e')}e?(s|d|ing|r|st)?\b"
        self.raw = rest.filter(pc.equal(pc.count_substring_regex(rest["text"], forms, ignore_case=True), 1))
        self.name = f"{lemma}.{pos}"
        self._texts = [" ".join(text.split()) for text in self.raw["text"].to_pylist()]

    def suggested(self, labeled: pa.Table, seed: int) -> pa.Table:
        """The product's table, filled in and read as `train` would read it."""
        options = {"words": self.name, "count": COUNT, "seed": seed, "device": self.device}
        table = wsdgpu.suggest(labeled if len(labeled) else (), self.raw.select(["text"]), **options)
        senses = [self._sense(re.sub("</?head>", "", text)) for text in table["text"].to_pylist()]
        return examples_from_table(table.drop_columns("sense").append_column("sense", [senses]), labeled=True)

    def _sense(self, excerpt: str) -> str:
        row = next(row for row, text in enumerate(self._texts) if excerpt in text)
        return self.raw["senses"][row][0].as_py()

    def accuracy(self, labeled: pa.Table) -> float:
        records = Labeler(wsdgpu.train(labeled, device=self.device), self.device).label_examples(self.test).records
        return 100 * pc.mean(pc.equal(records["sense"], pc.list_element(self.test["senses"], 0))).as_py()

    def run(self, first_labels: int, seed: int) -> list[tuple[float, float]]:
        """The accuracy of the random and the suggested labels after each round."""
        shuffled = self.raw.take(np.random.default_rng(seed).permutation(len(self.raw)))
        chosen, results = shuffled[:first_labels], []
        for _ in range(ROUNDS):
            chosen = pa.concat_tables([chosen, self.suggested(chosen, seed)])
            results.append((self.accuracy(shuffled[: len(chosen)]), self.accuracy(chosen)))
        return results


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--validate", action="store_true", help="test on half of the raw text, for choosing settings")
    options = parser.parse_args()
    datasets, (*_, device) = start(options)
    logging.basicConfig()
    tasks = [Task(path, device, validate=options.validate) for path in datasets.four_words().values()]
    seeds = range(2 if options.quick else SEEDS)
    print("\n" + "; ".join(f"{task.name}: {len(task.raw):,} raw, {len(task.test):,} test" for task in tasks))
    rows = []
    for first in FIRST_LABELS:
        by_round = np.transpose([[task.run(first, seed) for seed in seeds] for task in tasks], (2, 3, 0, 1))
        for done, (random, suggested) in enumerate(by_round, 1):
            gain = (suggested - random).mean(axis=0)
            pairs = [*zip(random, suggested, strict=True), (random, suggested)]
            cells = [f"{before.mean():.1f} → {after.mean():.1f}" for before, after in pairs]
            wins = f"{(suggested > random).sum()} of {random.size}"
            rows.append(
                [f"{first}" + f" + {COUNT}" * done, *cells, f"{gain.mean():+.1f} ± {half_interval(gain):.1f}", wins]
            )
    print_table(["Labels", *(task.name for task in tasks), "Mean", "Gain", "Runs won"], rows)


if __name__ == "__main__":
    main()

"""Compare settings by five-fold cross-validation on the two Senseval training sets. No test set is read.

Each SETTINGS is a JSON object, such as '{"method": "bootstrap", "smoothing": 0.2}' or
'{"method": "encoder", "encoder": "google-bert/bert-base-uncased"}'. Each fold labels the pools afresh.
The table has each task's accuracy and expected calibration error, in percent.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.harness import Verdict, option_parser, print_table, start, verdict_of
from wsdgpu.core.device import Device
from wsdgpu.core.settings import Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.evaluation.datasets import Datasets, LexicalSample
from wsdgpu.formats.labeled import read_examples
from wsdgpu.labeling.labeler import Labeler
from wsdgpu.learners.folds import assign_folds, labeled_words
from wsdgpu.text.inventory import take_inventory
from wsdgpu.training.gathering import gather_training_set
from wsdgpu.training.methods import METHODS
from wsdgpu.training.trainer import TrainingSet, train_model

FOLDS = 5


def with_labels(data: TrainingSet, rows: np.ndarray, most: int | None = None, seed: int = 0) -> TrainingSet:
    """Keep some of the labeled rows or, if `most` is given, a random choice of that many of them for each word."""
    if most is not None:
        shuffled = np.random.default_rng(seed).permutation(rows)
        word = np.searchsorted(data.inventory.first_example, shuffled, side="right")
        rows = np.sort(np.concatenate([shuffled[word == one][:most] for one in np.unique(word)]))
    return replace(data, inventory=take_inventory(data.pipeline, data.inventory.examples.take(rows)))


def cross_validate(data: TrainingSet, settings: Settings, most_labels: int | None) -> Verdict:
    """Hold out each fold in turn, and judge all the answers together."""
    labels = data.group(slice(0, len(data.inventory.words))).labels
    # A word's only text stays in training.
    fold = np.where(labels.can_validate[labeled_words(labels)], assign_folds(labels, FOLDS), FOLDS)
    tests = []
    records = []
    for held in range(FOLDS):
        training = with_labels(data, np.flatnonzero(fold != held), most_labels, seed=held)
        model = train_model(training, settings, Stopwatch(), with_notes=False)
        tests.append(data.inventory.examples.filter(fold == held))
        records.append(Labeler(model, data.pipeline.device).label_examples(tests[-1]).records)
    return verdict_of(pa.concat_tables(records), pa.concat_tables(tests))


def gather(datasets: Datasets, sample: LexicalSample, settings: Settings, device: Device, every: int) -> TrainingSet:
    """Read every so many words of a training set, with their pools if the method has any."""
    examples = read_examples(sample.train)
    items = examples["item"].unique().sort()[::every]
    corpora = datasets.corpora() if METHODS[settings.method].uses_pool and settings.pool_size else ()
    return gather_training_set(examples.filter(pc.is_in(examples["item"], items)), corpora, (), settings, device)


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("settings", nargs="+", metavar="SETTINGS")
    parser.add_argument("--labels", type=int, metavar="N", help="trains on at most this many examples of each word")
    options = parser.parse_args()
    datasets, devices = start(options)
    samples = datasets.senseval2(), datasets.senseval3()
    every = 5 if options.quick else 1

    def rows() -> Iterator[list[Any]]:
        for text in options.settings:
            settings = Settings(**json.loads(text))
            row = [text]
            for sample in samples:
                data = gather(datasets, sample, settings, devices[-1], every)
                verdict = cross_validate(data, settings, options.labels)
                row += [verdict.accuracy, 100 * verdict.calibration_error]
            yield row

    print_table(["Settings", "Senseval-2", "ECE", "Senseval-3", "ECE"], rows())


if __name__ == "__main__":
    main()

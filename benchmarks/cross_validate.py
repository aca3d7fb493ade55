"""Compare settings by five-fold cross-validation on the two Senseval training sets. No test set is read.

Each SETTINGS is a JSON object, such as '{"method": "bootstrap", "smoothing": 0.2}' or
'{"method": "encoder", "encoder": "google-bert/bert-base-uncased"}'. Each fold labels the pools afresh.
"""

import json
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from benchmarks.harness import option_parser, print_table, start
from wsdgpu.core.device import Device
from wsdgpu.core.settings import Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.evaluation.datasets import Datasets, LexicalSample
from wsdgpu.formats.labeled import read_examples
from wsdgpu.labeling.labeler import Labeler
from wsdgpu.text.inventory import take_inventory
from wsdgpu.training.gathering import gather_training_set
from wsdgpu.training.methods import METHODS
from wsdgpu.training.trainer import train_model

FOLDS = 5


def accuracy(datasets: Datasets, sample: LexicalSample, settings: Settings, device: Device, every: int) -> float:
    examples = read_examples(sample.train)
    examples = examples.filter(pc.is_in(examples["item"], examples["item"].unique().sort()[::every]))
    data = gather_training_set(
        examples, datasets.corpora() if METHODS[settings.method].uses_pool else (), (), settings, device
    )
    examples, rng = data.inventory.examples, np.random.default_rng(0)
    counts, right = np.diff(data.inventory.first_example), []
    # A word's only example stays in training.
    fold = np.concatenate([rng.permutation(count) % FOLDS if count > 1 else [FOLDS] for count in counts])
    for held in range(FOLDS):
        model = train_model(
            replace(data, inventory=take_inventory(data.pipeline, examples.filter(fold != held))),
            settings,
            Stopwatch(),
            with_notes=False,
        )
        test = examples.filter(fold == held)
        senses = Labeler(model, device).label_examples(test).records["sense"].to_pylist()
        right += [sense in gold for sense, gold in zip(senses, test["senses"].to_pylist(), strict=True)]
    return 100 * float(np.mean(right))


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("settings", nargs="+", metavar="SETTINGS")
    options = parser.parse_args()
    datasets, (*_, device) = start(options)
    samples, every = (datasets.senseval2(), datasets.senseval3()), 5 if options.quick else 1
    rows = (
        [text, *(accuracy(datasets, sample, Settings(**json.loads(text)), device, every) for sample in samples)]
        for text in options.settings
    )
    print_table(["Settings", *(sample.name for sample in samples)], rows)


if __name__ == "__main__":
    main()

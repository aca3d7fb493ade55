"""Learning a user's own senses from definitions, from three labels a sense, and from discovered groups.

The data is `own-senses/coarse`, with its training sentences as the raw text. Figures are means over the ten words.
`--development` never reads the test sentences: it holds out every third training sentence instead.
"""

import logging
import resource
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from scipy import stats

import wsdgpu
from benchmarks.curves import learning_curve
from benchmarks.harness import option_parser, print_table, start
from wsdgpu.core.device import Device
from wsdgpu.core.settings import Settings
from wsdgpu.evaluation.datasets import Datasets
from wsdgpu.formats.tables.groups import SENTENCES
from wsdgpu.lexicon.wordnet import WordNet

PARTS = ("definitions", "labels", "discover", "familiarity", "senseval", "distill", "scale")
DRAWS = 5
LABELS_PER_SENSE = 3
DISTILL_POOL_SIZE = 300
MANY_WORDS = 1000
Figure = list[Any]  # what was measured, and its value


class Coarse(NamedTuple):
    """Tables with the columns `word` and `sense`, and `text` or `definition`."""

    senses: pa.Table
    train: pa.Table
    test: pa.Table
    raw: pa.Table  # only `text`, with no marks
    device: Device

    def model(self, labeled: Any, **settings: Any) -> wsdgpu.Model:
        return wsdgpu.train(labeled, self.raw, device=self.device, **settings)

    def records(self, model: wsdgpu.Model, **options: Any) -> pa.Table:
        return wsdgpu.label(self.test.drop(["sense"]), model, targets=True, device=self.device, **options)

    def accuracy(self, model: wsdgpu.Model) -> float:
        is_right = column(self.records(model), "sense") == column(self.test, "sense")
        words = column(self.test, "word")
        return 100 * float(np.mean([is_right[words == word].mean() for word in np.unique(words)]))


def column(table: pa.Table, name: str) -> np.ndarray:
    return np.array(table[name].to_pylist())


def read_coarse(folder: Path, is_development: bool, device: Device) -> Coarse:
    train = pyarrow.csv.read_csv(folder / "train.csv")
    if is_development:
        is_held_out = np.arange(len(train)) % 3 == 0
        test = train.filter(is_held_out)
        train = train.filter(~is_held_out)
    else:
        test = pyarrow.csv.read_csv(folder / "test.csv")
    raw = pa.table({"text": pc.replace_substring_regex(train["text"], "</?head>", "")})
    return Coarse(pyarrow.csv.read_csv(folder / "senses.csv"), train, test, raw, device)


def few_labels(data: Coarse, seed: int) -> pa.Table:
    """Draw LABELS_PER_SENSE training sentences of each sense."""
    shuffled = np.random.default_rng(seed).permutation(len(data.train))
    kinds = np.char.add(column(data.train, "word"), column(data.train, "sense"))[shuffled]
    rows = [shuffled[kinds == kind][:LABELS_PER_SENSE] for kind in np.unique(kinds)]
    return data.train.take(np.concatenate(rows))


def mistakes(data: Coarse) -> pa.Table:
    """Up to three training sentences of each word that the definitions get wrong."""
    records = wsdgpu.label(data.train.drop(["sense"]), data.model(data.senses), targets=True, device=data.device)
    is_wrong = column(records, "sense") != column(data.train, "sense")
    words = column(data.train, "word")
    return data.train.take(
        np.concatenate([np.flatnonzero(is_wrong & (words == word))[:3] for word in np.unique(words)])
    )


def definitions(data: Coarse) -> Iterator[Figure]:
    yield ["Definitions, no raw text", data.accuracy(data.model(data.senses, pool_size=0))]
    yield ["Definitions", data.accuracy(data.model(data.senses))]
    yield ["Definitions, and three mistakes a word corrected", data.accuracy(data.model([data.senses, mistakes(data)]))]
    yield ["The senses' names alone", data.accuracy(data.model(data.senses.drop(["definition"])))]


def distill(data: Coarse) -> Iterator[Figure]:
    model = data.model(data.senses, method="distill", pool_size=DISTILL_POOL_SIZE)
    yield [f"Definitions, distill with pools of {DISTILL_POOL_SIZE}", data.accuracy(model)]


def labels(data: Coarse) -> Iterator[Figure]:
    draws = [few_labels(data, seed) for seed in range(DRAWS)]
    yield ["Three labels a sense, no raw text", np.mean([data.accuracy(data.model(one, pool_size=0)) for one in draws])]
    yield ["Three labels a sense", np.mean([data.accuracy(data.model(one)) for one in draws])]
    yield ["The same, and definitions", np.mean([data.accuracy(data.model([one, data.senses])) for one in draws])]
    yield ["All labels", data.accuracy(data.model(data.train, pool_size=0))]


def letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.replace("<head>", "").replace("</head>", "")))


def discover(data: Coarse) -> Iterator[Figure]:
    """Each group is named as its reader would name it, by the commonest true sense of the sentences that it shows."""
    groups = wsdgpu.discover(data.raw, data.train["word"].unique().to_pylist(), device=data.device)
    known = [(row["word"], letters(row["text"]), row["sense"]) for row in data.train.to_pylist()]
    names = []
    for group in groups.to_pylist():
        votes: Counter[str] = Counter()
        for shown in filter(None, (letters(group[name]) for name in SENTENCES)):
            votes.update(sense for word, text, sense in known if word == group["word"] and shown in text)
        names.append(votes.most_common(1)[0][0] if votes else "")
    named = groups.set_column(groups.schema.get_field_index("sense"), "sense", pa.array(names))
    yield ["Eight named groups", data.accuracy(data.model(named))]


def area_under_curve(scores: np.ndarray, is_positive: np.ndarray) -> float:
    pairs = is_positive.sum() * (~is_positive).sum()
    return stats.mannwhitneyu(scores[is_positive], scores[~is_positive]).statistic / pairs


def familiarity(data: Coarse) -> Iterator[Figure]:
    """Every sense is left out in turn. Familiarity does not depend on the pools, so none are taken."""
    senses_of: dict[str, list[str]] = {}
    for row in data.senses.to_pylist():
        senses_of.setdefault(row["word"], []).append(row["sense"])
    words = column(data.test, "word")
    truth = column(data.test, "sense")
    sources = {"all labels": data.train, "three labels a sense": few_labels(data, 0), "definitions": data.senses}
    for name, table in sources.items():
        areas: dict[str, list[float]] = {word: [] for word in senses_of}
        for turn in range(max(map(len, senses_of.values()))):
            left_out = {word: senses[turn] for word, senses in senses_of.items() if turn < len(senses)}
            is_kept = [left_out.get(row["word"]) != row["sense"] for row in table.to_pylist()]
            model = data.model(table.filter(is_kept), pool_size=0)
            scores = column(data.records(model, familiarity=True), "familiarity")
            for word, sense in left_out.items():
                areas[word].append(area_under_curve(scores[words == word], truth[words == word] != sense))
        area = np.mean([np.mean(own) for own in areas.values()])
        yield [f"Familiarity from {name}: area under the ROC curve", f"{area:.3f}"]


def senseval(datasets: Datasets, device: Device) -> Iterator[Figure]:
    sizes = (5, 10)
    for sample in (datasets.senseval2(), datasets.senseval3()):
        for name, corpus in (("no raw text", ()), ("raw text", datasets.corpora())):
            curve = learning_curve(sample, corpus, Settings(), device, sizes)
            for size, accuracies in zip(sizes, curve, strict=True):
                yield [f"{sample.name}, {size} labels a word, {name}", accuracies.mean()]


def scale(datasets: Datasets, folder: Path, device: Device) -> Iterator[Figure]:
    """Train the nouns that WordNet has tagged most often, from its definitions. Run this part alone for its memory."""
    wordnet = WordNet(folder / "wordnet-3.0")
    tagged: Counter[str] = Counter()
    for sense in wordnet.senses.values():
        if sense.pos == "n" and len(wordnet.senses_of(sense.lemma, "n")) > 1:
            tagged[sense.lemma] += sense.tag_count
    rows = []
    for lemma, _ in tagged.most_common(MANY_WORDS):
        for sense in wordnet.senses_of(lemma, "n"):
            definition = wordnet.synsets[sense.synset].definition
            rows.append({"word": lemma, "pos": "n", "sense": str(sense.number), "definition": definition})
    del wordnet
    began = time.perf_counter()
    model = wsdgpu.train(pa.Table.from_pylist(rows), datasets.corpora(), device=device)
    yield [f"{len(model.words):,} words from definitions: seconds", time.perf_counter() - began]
    yield ["Their pool examples", f"{sum(word['pool'] for word in model.report.values()):,}"]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    yield ["Peak memory in GB", peak / 1e9]


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS[:4], help="default: the first four")
    parser.add_argument("--development", action="store_true", help="holds out training sentences, and reads no test")
    options = parser.parse_args()
    datasets, devices = start(options)
    logging.getLogger("wsdgpu").setLevel(logging.ERROR)
    folder = Path(options.data)
    data = read_coarse(folder / "own-senses" / "coarse", options.development, devices[-1])
    parts = {
        "definitions": definitions(data),
        "labels": labels(data),
        "discover": discover(data),
        "familiarity": familiarity(data),
        "senseval": senseval(datasets, devices[-1]),
        "distill": distill(data),
        "scale": scale(datasets, folder, devices[-1]),
    }
    print_table(["Given", "Result"], (figure for name in options.parts for figure in parts[name]))


if __name__ == "__main__":
    main()

"""Running the models of Le et al. (2008) on a Senseval task, and following the rounds of their Figures 2 and 3."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import arrow_numbers
from wsdgpu.core.device import Device
from wsdgpu.core.errors import WsdError
from wsdgpu.core.settings import PAPER_MODELS, RULES, Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.evaluation import le2008_figures as paper
from wsdgpu.evaluation.datasets import LexicalSample
from wsdgpu.evaluation.scorer import score
from wsdgpu.features import sparse
from wsdgpu.formats.labeled import read_examples
from wsdgpu.labeling.labeler import Labeler
from wsdgpu.learners.batch import Batch, word_seeds
from wsdgpu.learners.bootstrap import History, bootstrap, final_classifier
from wsdgpu.learners.linear_experts import LinearExperts, LinearPredictor
from wsdgpu.text.examples import annotated
from wsdgpu.text.inventory import take_inventory
from wsdgpu.text.pipeline import ENGLISH, Pipeline
from wsdgpu.training.gathering import gather_training_set
from wsdgpu.training.pools import CONTEXT_COLUMNS, Pools
from wsdgpu.training.trainer import TrainingSet, assemble, featurize, fit, train_model

FIGURE_ROUNDS = 5
FIGURE_3_LABELED, FIGURE_3_HELD_OUT = 200, 100


@dataclass
class Results:
    """Of one task. Lists have an entry for each seed."""

    credits: dict[str, list[np.ndarray]] = field(default_factory=dict)  # by model, for each test instance
    largest_share: dict[str, list[np.ndarray]] = field(default_factory=dict)  # by model, after each round
    table_7: dict[str, list[float]] = field(default_factory=dict)

    def accuracies(self, model: str) -> np.ndarray:
        return 100 * np.mean(self.credits[model], axis=1)


class Study:
    def __init__(self, sample: LexicalSample, corpora: Sequence[str], device: Device, settings: Settings) -> None:
        self.sample, self.corpora, self.device, self.settings = sample, corpora, device, settings
        self.train, self.test = read_examples(sample.train), read_examples(sample.test, key=sample.key)
        self.key = dict(zip(self.test["id"].to_pylist(), self.test["senses"].to_pylist(), strict=True))
        self.results = Results()
        supervised = gather_training_set(self.train, (), (), settings, device)
        self.words = supervised.inventory.words
        number = {word.name: at for at, word in enumerate(self.words)}
        if unknown := set(self.test["item"].to_pylist()) - set(number):
            raise WsdError(f"{sample.test} has words that {sample.train} lacks, such as {min(unknown)}")
        self._test_word = np.array([number[item] for item in self.test["item"].to_pylist()])
        chunks = [
            sparse.extract(device, *chunk[1:]) for chunk in annotated(supervised.pipeline, self.test, sparse.REACH)
        ]
        self._test_rows = sparse.PaddedRows(*map(device.xp.concatenate, zip(*chunks, strict=True)))
        for learner in paper.SUPERVISED:
            self._score(
                learner,
                train_model(supervised, replace(settings, method=learner), Stopwatch(), with_notes=False).experts,
                "max",
            )
        watch = Stopwatch()
        train_model(
            supervised, replace(settings, method="maxent"), watch, with_notes=False
        )  # Again, now that its kernels are loaded.
        self.results.table_7.update(labeled=[len(self.train)], test=[len(self.test)])
        self.results.table_7["maxent, s"] = [sum(watch.seconds.values())]

    def run(self, seed: int) -> None:
        """Every model of Table 2 on one seed's pools."""
        settings, watch = replace(self.settings, seed=seed), Stopwatch()
        data = gather_training_set(self.train, self.corpora, self.sample.test, settings, self.device)
        spans = [span for batch in data.batches() for span in batch]
        batches = featurize(data, spans, settings, watch)
        with watch.stage("fit"):
            model = assemble(data, list(fit(data, spans, batches, settings)), settings)
        training = sum(watch.seconds.values())
        with watch.stage("test"):
            Labeler(model, self.device).label_examples(self.test)
        figures = {
            "unlabeled": len(data.pools.examples),
            "bootstrap training, s": training,
            "testing, s": watch.seconds["test"],
        }
        for name, figure in figures.items():
            self.results.table_7.setdefault(name, []).append(figure)

        seeds = [word_seeds(seed, [word.name for word in self.words[span]]) for span in spans]

        def histories(own: Settings) -> list[tuple[Batch, History]]:
            return list(
                self.device.map(lambda at: (batches[at], bootstrap(batches[at], own, seeds[at])), range(len(spans)))
            )

        def final(runs: list[tuple[Batch, History]], own: Settings) -> LinearExperts:
            return LinearExperts.join(list(self.device.map(lambda run: final_classifier(*run, own), runs)))

        for name in paper.TABLE_3:
            own = replace(settings, **PAPER_MODELS[name])
            runs = histories(own)
            self._score(name, final(runs, own), "max")
        for name in paper.TABLE_4:  # These go on from M2-combined, which came last.
            experts = final(runs, replace(settings, **PAPER_MODELS[name]))
            for rule in RULES:
                self._score(f"{name} {rule}", experts, rule)
        for name in ("M0-0.9", "M1-0.9"):
            shares = [_largest_shares(*run) for run in histories(_fixed_rounds(settings, name))]
            self.results.largest_share.setdefault(name, []).append(np.concatenate(shares).mean(axis=0))

    def _score(self, name: str, experts: LinearExperts, rule: str) -> None:
        device, word = self.device, self._test_word
        predictor = LinearPredictor(device, experts, np.array([len(one.senses) for one in self.words]), rule)
        no_dense = device.xp.zeros((len(word), 0), np.float32)
        best = predictor.probabilities(device.put(word), self._test_rows, no_dense).argmax(axis=1).tolist()
        answers = dict(
            zip(self.key, (self.words[at].senses[sense] for at, sense in zip(word, best, strict=True)), strict=True)
        )
        self.results.credits.setdefault(name, []).append(np.array(list(score(answers, self.key).credits.values())))


def _fixed_rounds(settings: Settings, model: str) -> Settings:
    return replace(settings, **PAPER_MODELS[model], stop_rule=False, max_rounds=FIGURE_ROUNDS)


def _labeled_sets(batch: Batch, history: History, word: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The rows of L0 to L5, numbered within the word, and their targets."""
    get, first = batch.device.get, batch.labels.first_row[word]
    sizes = history.sizes[np.minimum(np.arange(FIGURE_ROUNDS + 1), len(history.sizes) - 1), word]
    rows = get(history.rows)[first : first + sizes[-1]]
    targets = get(batch.whole.targets)[get(batch.whole.first_target)[rows, None] + np.arange(batch.width[word])]
    return [(rows[:size] - first, targets[:size]) for size in sizes]


def _largest_shares(batch: Batch, history: History) -> np.ndarray:
    sets = (_labeled_sets(batch, history, word) for word in range(len(batch)))
    return np.array([[targets.sum(axis=0).max() / targets.sum() for _, targets in rounds] for rounds in sets])


def error_rates(path: Path, device: Device, settings: Settings, seeds: Sequence[int]) -> dict[str, np.ndarray]:
    """Figure 3 for one fully labeled word: by model, the share of wrong labels among those added up to each round."""
    examples, pipeline, rates = read_examples(path), Pipeline(ENGLISH, device), dict[str, list[list[float]]]()
    for seed in seeds:
        shuffled: pa.Table = examples.take(arrow_numbers(np.random.default_rng(seed).permutation(len(examples))))
        inventory, pool = (
            take_inventory(pipeline, shuffled[:FIGURE_3_LABELED]),
            shuffled[FIGURE_3_LABELED + FIGURE_3_HELD_OUT :],
        )
        (word,), gold = inventory.words, pool["senses"].to_pylist()
        data = TrainingSet(pipeline, inventory, Pools(pool.select(CONTEXT_COLUMNS), np.array([0, len(pool)])))
        (batch,) = featurize(data, [slice(0, 1)], settings, Stopwatch())
        for model in ("M2-single", "M2-combined"):
            history = bootstrap(batch, _fixed_rounds(settings, model), word_seeds(seed, [word.name]))
            rounds = []
            for rows, targets in _labeled_sets(batch, history, 0)[1:]:
                added = zip(
                    rows[FIGURE_3_LABELED:] - FIGURE_3_LABELED, targets[FIGURE_3_LABELED:].argmax(axis=1), strict=True
                )
                wrong = [word.senses[sense] not in gold[row] for row, sense in added]
                rounds.append(sum(wrong) / max(len(wrong), 1))
            rates.setdefault(model, []).append(rounds)
    return {model: np.mean(by_seed, axis=0) for model, by_seed in rates.items()}

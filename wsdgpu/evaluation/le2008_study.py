"""Running the models of Le et al. (2008) on a Senseval task."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wsdgpu.core.device import Device
from wsdgpu.core.errors import WsdError
from wsdgpu.core.settings import PAPER_MODELS, RULES, Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.evaluation import le2008_figures as paper
from wsdgpu.evaluation.datasets import LexicalSample
from wsdgpu.evaluation.le2008_rounds import FIGURE_2_ROUNDS, largest_shares
from wsdgpu.evaluation.scorer import score
from wsdgpu.features import sparse
from wsdgpu.formats.labeled import read_examples
from wsdgpu.labeling.labeler import Labeler
from wsdgpu.learners.batch import Batch, word_seeds
from wsdgpu.learners.bootstrap import History, bootstrap, final_classifier
from wsdgpu.learners.linear_experts import LinearExperts, LinearPredictor
from wsdgpu.text.examples import annotated
from wsdgpu.training.gathering import gather_training_set
from wsdgpu.training.trainer import TrainingSet, assemble, featurize, fit, train_model

Run = tuple[Batch, History]  # a batch of words, and how bootstrapping went for them


class Results:
    """What was found on one task. The lists have an entry for each seed."""

    def __init__(self) -> None:
        self.credits: dict[str, list[np.ndarray]] = defaultdict(list)  # by model, for each test instance
        self.rounds: dict[str, list[np.ndarray]] = defaultdict(list)  # by model, for each word
        self.largest_share: dict[str, list[np.ndarray]] = defaultdict(list)  # by model, after each round
        self.table_7: dict[str, list[float]] = defaultdict(list)  # by row

    def accuracies(self, model: str) -> np.ndarray:
        """Return a model's fine-grained accuracy in percent, for each seed."""
        return 100 * np.mean(self.credits[model], axis=1)


class Study:
    """Scores the supervised learners when it is made, and the bootstrapping models at each `run`.

    Raises WsdError if the test set has a word that the training set lacks.
    """

    def __init__(self, sample: LexicalSample, corpora: Sequence[str], device: Device, settings: Settings) -> None:
        self.sample = sample
        self.corpora = corpora
        self.device = device
        self.settings = settings
        self.results = Results()
        self.train = read_examples(sample.train)
        self.test = read_examples(sample.test, key=sample.key)
        self.key = dict(zip(self.test["id"].to_pylist(), self.test["senses"].to_pylist(), strict=True))
        supervised = gather_training_set(self.train, (), (), settings, device)
        self.words = supervised.inventory.words

        number_of = {word.name: at for at, word in enumerate(self.words)}
        items = self.test["item"].to_pylist()
        unknown = set(items) - set(number_of)
        if unknown:
            raise WsdError(f"{sample.test} has words that {sample.train} lacks, such as {min(unknown)}")
        self._test_word = np.array([number_of[item] for item in items])
        chunks = []
        for _, text_batch, occurrences in annotated(supervised.pipeline, self.test, sparse.REACH):
            chunks.append(sparse.extract(device, text_batch, occurrences))
        columns = zip(*chunks, strict=True)
        self._test_rows = sparse.PaddedRows(*(device.xp.concatenate(column) for column in columns))
        self._run_supervised(supervised)

    def _run_supervised(self, data: TrainingSet) -> None:
        for learner in paper.SUPERVISED:
            model = train_model(data, replace(self.settings, method=learner), Stopwatch(), with_notes=False)
            self._score(learner, model.experts, "max")
        watch = Stopwatch()  # Maxent is timed on a second run, when its kernels are loaded.
        train_model(data, replace(self.settings, method="maxent"), watch, with_notes=False)
        self.results.table_7["maxent, s"].append(sum(watch.seconds.values()))
        self.results.table_7["labeled"].append(len(self.train))
        self.results.table_7["test"].append(len(self.test))

    def run(self, seed: int) -> None:
        """Run every model of Table 2 on one seed's pools, and add to the results."""
        settings = replace(self.settings, seed=seed)
        data = gather_training_set(self.train, self.corpora, self.sample.test, settings, self.device)
        spans = [span for batch in data.batches() for span in batch]
        batches = self._time_whole_method(data, spans, settings)
        seeds = [word_seeds(seed, [word.name for word in self.words[span]]) for span in spans]

        def bootstrap_all(chosen: Settings) -> list[Run]:
            histories = self.device.map(lambda at: bootstrap(batches[at], chosen, seeds[at]), range(len(spans)))
            return list(zip(batches, histories, strict=True))

        for name in paper.TABLE_3:
            chosen = replace(settings, **PAPER_MODELS[name])
            runs = bootstrap_all(chosen)
            self._score(name, self._final_experts(runs, chosen), "max")
            self.results.rounds[name].append(np.concatenate([history.rounds for _, history in runs]))
        for name in paper.TABLE_4:  # These go on from M2-combined, which came last.
            experts = self._final_experts(runs, replace(settings, **PAPER_MODELS[name]))
            for rule in RULES:
                self._score(f"{name} {rule}", experts, rule)
        for name in ("M0-0.9", "M1-0.9"):
            runs = bootstrap_all(replace(settings, **PAPER_MODELS[name], stop_rule=False, max_rounds=FIGURE_2_ROUNDS))
            shares = np.concatenate([largest_shares(batch, history) for batch, history in runs])
            self.results.largest_share[name].append(shares.mean(axis=0))

    def _time_whole_method(self, data: TrainingSet, spans: list[slice], settings: Settings) -> list[Batch]:
        """Train and test as the commands do, for Table 7. Return the features, which all models share."""
        watch = Stopwatch()
        batches = featurize(data, spans, settings, watch)
        with watch.stage("fit"):
            model = assemble(data, list(fit(data, spans, batches, settings)), settings)
        self.results.table_7["bootstrap training, s"].append(sum(watch.seconds.values()))
        with watch.stage("test"):
            Labeler(model, self.device).label_examples(self.test)
        self.results.table_7["testing, s"].append(watch.seconds["test"])
        self.results.table_7["unlabeled"].append(len(data.pools.examples))
        return batches

    def _final_experts(self, runs: list[Run], settings: Settings) -> LinearExperts:
        parts = self.device.map(lambda run: final_classifier(*run, settings), runs)
        return LinearExperts.join(list(parts))

    def _score(self, name: str, experts: LinearExperts, rule: str) -> None:
        device = self.device
        sense_counts = np.array([len(word.senses) for word in self.words])
        predictor = LinearPredictor(device, experts, sense_counts, rule)
        no_dense = device.xp.zeros((len(self._test_word), 0), np.float32)
        probabilities = predictor.probabilities(device.put(self._test_word), self._test_rows, no_dense)
        answers = {}
        for instance, word, sense in zip(self.key, self._test_word, probabilities.argmax(axis=1).tolist(), strict=True):
            answers[instance] = self.words[word].senses[sense]
        credits = score(answers, self.key).credits
        self.results.credits[name].append(np.array(list(credits.values())))

"""Senseval-3 with its annotated pools, ready for the experiments of Kübler and Zhekova (2009)."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import arrow_numbers
from wsdgpu.core.device import Device
from wsdgpu.core.errors import WsdError
from wsdgpu.core.settings import Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.evaluation.datasets import Datasets
from wsdgpu.evaluation.scorer import Answer, score
from wsdgpu.features import symbolic
from wsdgpu.formats.keys import read_sensemap
from wsdgpu.formats.labeled import read_examples
from wsdgpu.learners.neighbors import Answers, NeighborExperts, NeighborPredictor, SymbolRows
from wsdgpu.learners.neighbors_selection import Probes, fit_neighbors
from wsdgpu.lexicon.dictionary import read_dictionary
from wsdgpu.lexicon.lesk import Lesk
from wsdgpu.lexicon.wordnet import WordNet
from wsdgpu.text.words import Word
from wsdgpu.training.annotation import lesk_proposals
from wsdgpu.training.filters import Proposals
from wsdgpu.training.gathering import gather_training_set, with_sentences
from wsdgpu.training.trainer import featurize
from wsdgpu_kernels.learners import neighbors as kernels


class Part(NamedTuple):
    """Some words, which one thread takes."""

    words: list[Word]
    rows: SymbolRows
    proposals: Proposals
    test: Probes
    test_ids: list[str]
    supervised: dict[bool, NeighborExperts]  # of the labeled rows, by whether an oracle selected their features


# Chooses the rows that a part's experts store, given its supervised experts.
type Experiment = Callable[[Part, NeighborExperts], Answers]


class Outcome(NamedTuple):
    """The result of one experiment."""

    answers: dict[str, str]  # by test instance
    added: dict[str, int]  # by word: the pool rows that were stored


class Accuracy(NamedTuple):
    """In percent."""

    coarse: float
    fine: float


class Study:
    """Reads the data, annotates the pools and makes all features, once. Raises WsdError for missing data."""

    def __init__(self, datasets: Datasets, device: Device, settings: Settings) -> None:
        self.device = device
        self.settings = replace(settings, method="knn-filter")
        sample = datasets.senseval3()
        corpora = datasets.corpora()
        dictionary = read_dictionary(datasets.senseval3_dictionary())
        wordnet = WordNet(datasets.wordnet())
        self.sensemap = read_sensemap(sample.sensemap)
        test = read_examples(sample.test, key=sample.key)
        self.key = dict(zip(test["id"].to_pylist(), test["senses"].to_pylist(), strict=True))

        data = gather_training_set(read_examples(sample.train), corpora, sample.test, self.settings, device)
        self.from_corpora = len(data.pools.examples)
        data = with_sentences(data, wordnet.examples, sample.test, self.settings)
        self.words = data.inventory.words
        items = np.array(test["item"].to_pylist())
        if set(items) != {word.name for word in self.words}:
            raise WsdError(f"{sample.train} and {sample.test} do not have the same words")
        self.tests = {word.name: test.take(arrow_numbers(np.flatnonzero(items == word.name))) for word in self.words}

        self.lesk = Lesk(data.pipeline, wordnet, dictionary)
        self.data = replace(data, proposals=lesk_proposals(self.lesk, self.words, data.pools))
        spans = [span for batch in self.data.batches() for span in batch]
        made = featurize(self.data, spans, self.settings, Stopwatch())
        self.parts = [self._part(self.words[span], *features) for span, features in zip(spans, made, strict=True)]

    def _part(self, words: list[Word], rows: SymbolRows, proposals: Proposals) -> Part:
        tests = [self.tests[word.name] for word in words]
        test = pa.concat_tables(tests)
        counts = np.array([len(one) for one in tests])
        is_right = np.zeros((len(test), rows.labels.senses.max()), np.int8)
        for row, (at, gold) in enumerate(zip(_owners(counts), test["senses"].to_pylist(), strict=True)):
            senses = words[at].senses
            is_right[row, : len(senses)] = [sense in gold for sense in senses]
        values = symbolic.of_examples(self.data.pipeline, test, Stopwatch())
        context = np.full(len(test), kernels.NEW_CONTEXT, np.int32)
        probes = Probes(kernels.Probes(values, self.device.put(context), self.device.put(is_right)), counts)
        supervised = {
            False: fit_neighbors(rows, rows.labeled, self.settings),
            True: fit_neighbors(rows, rows.labeled, self.settings, probes),
        }
        return Part(words, rows, proposals, probes, test["id"].to_pylist(), supervised)

    def run(self, experiment: Experiment, *, oracle: bool = False) -> Outcome:
        """Store the rows that an experiment chooses, select features and k, and answer the test set.

        The selection is made on the labeled rows or, by an oracle, on the test set.
        """
        whole = Outcome({}, {})
        for outcome in self.device.map(lambda part: self._run_part(part, experiment, oracle), self.parts):
            whole.answers.update(outcome.answers)
            whole.added.update(outcome.added)
        return whole

    def _run_part(self, part: Part, experiment: Experiment, oracle: bool) -> Outcome:
        stored = experiment(part, part.supervised[oracle])
        experts = fit_neighbors(part.rows, stored, self.settings, part.test if oracle else None)
        predictor = NeighborPredictor(self.device, experts, part.rows.labels.senses)
        test_word = _owners(part.test.counts)
        support = predictor.classify(self.device.put(test_word), part.test.arrays.values).support
        answers = {}
        for name, at, sense in zip(part.test_ids, test_word, support.argmax(axis=1).tolist(), strict=True):
            answers[name] = part.words[at].senses[sense]
        added_rows = np.intersect1d(stored.row, part.rows.pool)
        added = np.bincount(part.rows.word[added_rows], minlength=len(part.words))
        return Outcome(answers, {word.name: int(count) for word, count in zip(part.words, added, strict=True)})

    def accuracy(self, answers: Mapping[str, Answer], word: str | None = None) -> Accuracy:
        """Score answers on all test instances, or on those of one word."""
        key = self.key
        if word:
            key = {name: key[name] for name in self.tests[word]["id"].to_pylist()}
        coarse = score(answers, key, self.sensemap, "coarse")
        fine = score(answers, key, self.sensemap, "fine")
        return Accuracy(100 * coarse.recall, 100 * fine.recall)


def _owners(counts: np.ndarray) -> np.ndarray:
    """The word of each row, given how many rows each word has."""
    return np.repeat(np.arange(len(counts)), counts)

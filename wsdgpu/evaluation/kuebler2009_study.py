"""Senseval-3 with its annotated pools, ready for the experiments of Kübler and Zhekova (2009)."""

from collections.abc import Callable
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
from wsdgpu.evaluation.scorer import score
from wsdgpu.features import symbolic
from wsdgpu.formats.keys import read_sensemap
from wsdgpu.formats.labeled import read_examples
from wsdgpu.learners.neighbors import Answers, NeighborPredictor, SymbolRows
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


class Outcome(NamedTuple):
    answers: dict[str, str]  # by test instance
    added: dict[str, int]  # by word


class Study:
    def __init__(self, datasets: Datasets, device: Device, settings: Settings) -> None:
        sample, corpora = datasets.senseval3(), datasets.corpora()
        dictionary, wordnet = read_dictionary(datasets.senseval3_dictionary()), WordNet(datasets.wordnet())
        self.device, self.settings = device, replace(settings, method="knn-filter")
        self.sensemap, test = read_sensemap(sample.sensemap), read_examples(sample.test, key=sample.key)
        self.key = dict(zip(test["id"].to_pylist(), test["senses"].to_pylist(), strict=True))
        data = gather_training_set(read_examples(sample.train), corpora, sample.test, self.settings, device)
        self.from_corpora = len(data.pools.examples)
        data = with_sentences(data, wordnet.examples, sample.test, self.settings)
        self.words, items = data.inventory.words, np.array(test["item"].to_pylist())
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
        test, counts = pa.concat_tables(tests), np.array([len(one) for one in tests])
        is_right = np.zeros((len(test), rows.labels.senses.max()), np.int8)
        for row, (at, gold) in enumerate(zip(_owners(counts), test["senses"].to_pylist(), strict=True)):
            is_right[row, : len(words[at].senses)] = [sense in gold for sense in words[at].senses]
        values, put = symbolic.of_examples(self.data.pipeline, test, Stopwatch()), self.device.put
        probes = kernels.Probes(values, put(np.full(len(test), kernels.NEW_CONTEXT, np.int32)), put(is_right))
        return Part(words, rows, proposals, Probes(probes, counts), test["id"].to_pylist())

    def run(self, stored: Callable[[Part], Answers], *, oracle: bool = False) -> Outcome:
        """Store some rows, select features and k on the labeled rows or the test set, and answer the test set."""

        def one(part: Part) -> Outcome:
            answers, word = stored(part), _owners(part.test.counts)
            experts = fit_neighbors(part.rows, answers, self.settings, part.test if oracle else None)
            predictor = NeighborPredictor(self.device, experts, part.rows.labels.senses)
            best = predictor.classify(self.device.put(word), part.test.arrays.values).support.argmax(axis=1).tolist()
            senses = [part.words[at].senses[sense] for at, sense in zip(word, best, strict=True)]
            added = np.bincount(part.rows.word[np.intersect1d(answers.row, part.rows.pool)], minlength=len(part.words))
            return Outcome(
                dict(zip(part.test_ids, senses, strict=True)),
                {word.name: int(count) for word, count in zip(part.words, added, strict=True)},
            )

        whole = Outcome({}, {})
        for outcome in self.device.map(one, self.parts):
            whole.answers.update(outcome.answers)
            whole.added.update(outcome.added)
        return whole

    def accuracy(self, answers: dict, word: str | None = None) -> tuple[float, float]:
        """Coarse and fine, in percent, of all test instances or one word's."""
        key = {name: self.key[name] for name in self.tests[word]["id"].to_pylist()} if word else self.key
        coarse, fine = (100 * score(answers, key, self.sensemap, grain).recall for grain in ("coarse", "fine"))
        return coarse, fine


def _owners(counts: np.ndarray) -> np.ndarray:
    return np.repeat(np.arange(len(counts)), counts)

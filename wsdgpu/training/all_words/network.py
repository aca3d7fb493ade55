"""Fitting all words' experts at once, so that rare senses learn from their relatives.

A sense's vector is a function of its glosses plus a vector for each of its traits and one of its own. Teacher and
student are the same network, but the teacher also sees an encoder's vector.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.choosing_device import open_device
from wsdgpu.core.progress import progress_bar
from wsdgpu.lexicon.sense_index import POS, SenseIndex
from wsdgpu.training.all_words.knowledge import Knowledge
from wsdgpu.training.all_words.parameters import Matrix, Numbers, Table
from wsdgpu.training.all_words.priors import Priors
from wsdgpu.training.all_words.rows import Rows
from wsdgpu_kernels.models.shared_experts import LINEAR_SIZE

ranges = open_device("cpu").ranges


@dataclass(frozen=True)
class Recipe:
    """Chosen on held-out texts of SemCor."""

    size: int = 224  # of the view
    passes: int = 3
    batch: int = 256
    most_rows: int = 250  # of one word in a pass
    matrix_rate: float = 5e-4
    decay: float = 6.0  # of the projection
    table_rate: float = 0.1
    weight_rate: float = 0.05
    dropout: float = 0.3  # of a sense's traits and its own vector
    contrast: float = 0.3  # the weight of telling the right sense from those of the batch's other rows
    least_shared: int = 30  # occurrences of a feature, for a shared row
    least_own: int = 2  # and with one word, for weights of that word's own


class Targets(NamedTuple):
    """How much each row counts, and for each sense of its word in turn, how far that is right."""

    weight: np.ndarray
    shares: np.ndarray


class Network:
    def __init__(
        self, index: SenseIndex, knowledge: Knowledge, priors: Priors, rows: Rows, encoded: np.ndarray, recipe: Recipe
    ) -> None:
        """`encoded` has a row for each of `rows`, and no columns for a student."""
        self.index, self.knowledge, self.priors, self.rows, self.recipe = index, knowledge, priors, rows, recipe
        self._encoded, self._rng, size = encoded, np.random.default_rng(0), recipe.size
        self._senses = index.sense_counts.astype(np.int64)
        self._first_key, self.first_share = offsets_of(rows.key_counts), offsets_of(self._senses[rows.word])
        self.shared_keys, self._shared_of = _frequent(rows.keys, recipe.least_shared)
        self.own_keys, self._own_of = _frequent(
            np.repeat(rows.word, rows.key_counts) << 32 | rows.keys, recipe.least_own
        )
        self.first_weight = offsets_of(self._senses[self.own_keys >> 32])

        # It starts by matching the context's topic with the glosses, as Lesk would.
        projection = 0.01 * self._rng.standard_normal((rows.dense.shape[1] + encoded.shape[1], size))
        projection[:LINEAR_SIZE, :LINEAR_SIZE] += 0.2 * np.eye(LINEAR_SIZE)
        glossing = np.zeros((knowledge.glosses.shape[1], size))
        glossing[: 3 * LINEAR_SIZE, :LINEAR_SIZE] = np.tile(np.eye(LINEAR_SIZE), (3, 1))
        self._projection = Matrix(projection, recipe.matrix_rate, recipe.decay)
        self._by_pos = [Matrix(0 * projection, recipe.matrix_rate / 2, 2 * recipe.decay) for _ in POS]
        self._glossing = Matrix(glossing, 3 * recipe.matrix_rate, recipe.decay / 10)
        self._prior = Matrix(0.4 * (np.arange(priors.width) < 2), 0.01)
        self._traits = sparse.hstack([knowledge.traits, sparse.eye_array(len(knowledge.synset))], "csr", np.float32)
        self._trait_rows = Table(self._traits.shape[1], size, recipe.table_rate, 1)
        self.shared_rows = Table(len(self.shared_keys), size, recipe.table_rate, 30)
        self.weights = Numbers(self.first_weight[-1], recipe.weight_rate, 0.3)

    def projection(self, pos: int) -> np.ndarray:
        return self._projection.values + self._by_pos[pos].values

    def vectors(self, senses: np.ndarray, traits: sparse.csr_array | None = None) -> np.ndarray:
        traits = self._traits[senses] if traits is None else traits
        return self._glosses(senses) @ self._glossing.values + traits @ self._trait_rows.values

    def biases(self, sense: np.ndarray, row: np.ndarray, origin: np.ndarray) -> np.ndarray:
        return self.priors(sense, row, origin) @ self._prior.values

    def fit(self, targets: Targets, title: str) -> None:
        recipe, word, usable = self.recipe, self.rows.word, targets.weight > 0
        chance = usable * recipe.most_rows / np.maximum(np.bincount(word, usable), 1)[word]
        with progress_bar(title, recipe.passes, "pass") as bar:
            for done in range(recipe.passes):
                batches = list(
                    self._batches(self._rng.permutation(np.flatnonzero(self._rng.random(len(word)) < chance)))
                )
                for step, at in enumerate(self._rng.permutation(len(batches))):
                    left = 1 - (done + step / len(batches)) / recipe.passes
                    self._run(batches[at], targets, min(1.0, 1.5 * left))
                bar.update()

    def predict(self, chosen: np.ndarray) -> np.ndarray:
        """Probabilities, laid out as `Targets.shares`, with zeros for the rows that were not chosen."""
        shares = np.zeros(self.first_share[-1], np.float32)
        for batch in self._batches(np.flatnonzero(chosen)):
            shares[self._places(batch)] = self._run(batch)
        return shares

    def _batches(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        for pos in range(len(POS)):
            alike = rows[self.index.pos[self.rows.word[rows]] == pos]
            yield from (alike[start : start + self.recipe.batch] for start in range(0, len(alike), self.recipe.batch))

    def _places(self, batch: np.ndarray) -> np.ndarray:
        return ranges(self.first_share[batch], self._senses[self.rows.word[batch]])[0]

    def _glosses(self, senses: np.ndarray) -> np.ndarray:
        return self.knowledge.glosses[self.knowledge.synset[senses]]

    def _run(self, batch: np.ndarray, targets: Targets | None = None, pace: float = 0.0) -> np.ndarray:
        """Give the probabilities of rows of one part of speech and, if there are targets, learn from them."""
        word = self.rows.word[batch]
        counts, pos = self._senses[word], self.index.pos[word[0]]
        (sense, row), first = ranges(self.index.first_sense[word], counts), offsets_of(counts)
        senses, column = np.unique(sense, return_inverse=True)
        traits = self._traits[senses]
        if targets:
            traits.data *= (self._rng.random(traits.nnz) >= self.recipe.dropout) / np.float32(1 - self.recipe.dropout)
        vectors = self.vectors(senses, traits)

        key, owner = ranges(self._first_key[batch], self.rows.key_counts[batch])
        shared, own = self._shared_of[key], self._own_of[key]
        entries = np.ones((shared >= 0).sum(), np.float32), (owner[shared >= 0], shared[shared >= 0])
        bags = sparse.csr_array(entries, (len(batch), len(self.shared_keys)))
        weight, feature = ranges(self.first_weight[own[own >= 0]], counts[owner[own >= 0]])
        voted = weight + (first[owner[own >= 0]] - self.first_weight[own[own >= 0]])[feature]
        dense = np.concatenate([self.rows.dense[batch], self._encoded[batch]], axis=1, dtype=np.float32)
        projected = dense @ self.projection(pos)
        view = projected + bags @ self.shared_rows.values
        view[:, LINEAR_SIZE:] = np.maximum(view[:, LINEAR_SIZE:], 0)
        priors = self.priors(sense, row, self.rows.origin[batch])
        scores = np.einsum("ij,ij->i", view[row], vectors[column]) + priors @ self._prior.values
        scores += np.bincount(voted, self.weights.values[weight], len(scores))
        powers = np.exp(scores - np.maximum.reduceat(scores, first[:-1])[row])
        probabilities = powers / np.add.reduceat(powers, first[:-1])[row]
        if not targets:
            return probabilities

        shares, row_weight = targets.shares[self._places(batch)], targets.weight[batch]
        errors = (probabilities - shares) * row_weight[row]
        spread = sparse.csr_array((errors, column, first), (len(batch), len(senses)))
        to_view, to_vectors = spread @ vectors, spread.T @ view
        to_view[:, LINEAR_SIZE:] *= view[:, LINEAR_SIZE:] > 0
        # The shared rows know the word itself, which would give this contest away.
        right, answer = np.unique(column[np.lexsort((-shares, row))[first[:-1]]], return_inverse=True)
        contest = self.recipe.contrast * _contest_errors(projected @ vectors[right].T, answer)
        to_vectors[right] += contest.T @ projected
        to_projection = dense.T @ (to_view + contest @ vectors[right])
        self._projection.step(to_projection, pace)
        self._by_pos[pos].step(to_projection, pace)
        self._glossing.step(self._glosses(senses).T @ to_vectors, pace)
        self._prior.step(errors @ priors, pace)
        self._trait_rows.step(traits, to_vectors, pace)
        self.shared_rows.step(bags, to_view, pace)
        self.weights.step(weight, errors[voted], pace)
        return probabilities


def _contest_errors(scores: np.ndarray, answer: np.ndarray) -> np.ndarray:
    """The gradient of the cross entropy, with each answer's frequency allowed for."""
    powers = np.exp(scores - scores.max(axis=1, keepdims=True)) * np.bincount(answer).astype(np.float32)
    powers /= powers.sum(axis=1, keepdims=True)
    powers[np.arange(len(answer)), answer] -= 1
    return powers


def _frequent(keys: np.ndarray, least: int) -> tuple[np.ndarray, np.ndarray]:
    """The keys that occur often enough, and each key's place among those or -1."""
    distinct, place, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return distinct[counts >= least], np.where(counts >= least, np.cumsum(counts >= least) - 1, -1).astype(np.int32)[
        place
    ]

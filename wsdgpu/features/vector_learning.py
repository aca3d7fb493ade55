"""Learning word vectors from a corpus, by factorizing positive pointwise mutual information (Levy et al. 2015).

Counting, unlike skip-gram's racing updates, gives one result however the work is spread.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import first_equal, spans_within
from wsdgpu.core.device import Array, Device
from wsdgpu.core.errors import WsdError
from wsdgpu.features.vectors import WordVectors, unit_rows
from wsdgpu.text.examples import batches
from wsdgpu.text.pipeline import Pipeline
from wsdgpu_kernels.features import vector_counts as kernels

DIMENSIONS, MOST_WORDS, LEAST_COUNT = 160, 50_000, 5
MOST_TOKENS = 200_000_000  # Reading stops here.
# The dimensions are found from the commonest words, and the others are projected onto them.
BASIS_WORDS = 10_000
CONTEXT_SMOOTHING = 0.75


class _View(NamedTuple):
    """One kind of context: the commonest words at some steps, with a set of columns for each step or for all."""

    topical_only: bool
    steps: tuple[int, ...]
    by_position: bool
    contexts: int
    weight: float


VIEWS = (
    _View(True, (-4, -3, -2, -1, 1, 2, 3, 4), False, 12_000, 1.0),
    _View(False, (-2, -1, 1, 2), True, 2500, 0.9),
)


def learn_vectors(pipeline: Pipeline, corpus: Iterable[pa.Table], levels: int = 100) -> WordVectors:
    device, xp = pipeline.device, pipeline.device.xp
    keys, ranks, topical = _ranked_lemmas(pipeline, corpus)
    if len(keys) < 2:
        raise WsdError(f"the raw text is too small to learn vectors from: hardly a word occurs {LEAST_COUNT} times")
    blocks = [
        _Counts(device, device.put(ranks[topical] if view.topical_only else ranks), len(keys), view) for view in VIEWS
    ]

    def information(words: slice) -> list[Array]:
        return list(device.map(lambda block: block.information(words), blocks))

    def times(parts: list[Array], basis: Array) -> Array:
        return parts[0] @ basis[: parts[0].shape[1]] + parts[1] @ basis[parts[0].shape[1] :]

    first, *rest = spans_within(np.ones(len(keys)), BASIS_WORDS)
    common = information(first)
    size = min(2 * DIMENSIONS, len(keys))
    basis = device.put(
        np.random.default_rng(0).standard_normal((sum(part.shape[1] for part in common), size), np.float32)
    )
    for _ in range(3):
        image = times(common, basis)
        basis = xp.linalg.qr(xp.concatenate([part.T @ image for part in common]))[0]
    _, strengths, directions = np.linalg.svd(device.get(times(common, basis)), full_matrices=False)
    kept = slice(0, min(DIMENSIONS, int((strengths > 1e-3 * strengths[0]).sum())))
    basis = basis @ device.put(directions[kept].T / np.sqrt(strengths[kept]))
    values = [device.get(times(common, basis))]
    del common
    values += [device.get(times(information(words), basis)) for words in rest]
    whole = np.concatenate(values)
    return WordVectors.from_floats(keys, unit_rows(whole), levels)


def _ranked_lemmas(pipeline: Pipeline, corpus: Iterable[pa.Table]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The vocabulary by falling frequency; and for each token its rank, and whether it is topical."""
    device, xp = pipeline.device, pipeline.device.xp

    def lemmas_of(documents: pa.Table) -> list[tuple[np.ndarray, ...]]:
        parts = []
        for _, passages in batches(pipeline, documents):
            pipeline.tag(passages, passages.sentence_start[:-1], passages.sentence_start[1:])
            lemmas, limits = passages.tokens.lemma, xp.empty(len(passages.start), np.uint8)
            device.run(kernels.first_topical_ranks, len(limits), passages.tokens, limits)
            first = first_equal(device, lemmas, device.put([0, len(lemmas)], np.int64))
            is_first = first == xp.arange(len(first))
            parts.append(
                tuple(map(device.get, (lemmas[is_first], device.offsets(is_first)[first].astype(np.int32), limits)))
            )
        return parts

    parts: list[tuple[np.ndarray, ...]] = [(np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.uint8))]
    tokens = 0
    for more in device.map(lemmas_of, corpus):
        parts += more
        if (tokens := tokens + sum(len(part[1]) for part in more)) > MOST_TOKENS:
            break
    keys, number = np.unique(np.concatenate([part[0] for part in parts]), return_inverse=True)
    counts = np.bincount(number, np.concatenate([np.bincount(part[1]) for part in parts]))
    order = np.argsort(-counts, kind="stable")
    rank = np.split(np.argsort(order).astype(np.int32)[number], np.cumsum([len(part[0]) for part in parts]))
    ranks = np.concatenate([own[part[1]] for own, part in zip(rank, parts, strict=False)])
    limits = np.concatenate([part[2] for part in parts])
    return keys[order[: min(MOST_WORDS, int((counts >= LEAST_COUNT).sum()))]], ranks, (limits > 0) & (ranks >= limits)


class _Counts:
    def __init__(self, device: Device, ranks: Array, words: int, view: _View) -> None:
        self.device, self.ranks, self.view, self.contexts = device, ranks, view, min(view.contexts, words)
        positions = np.arange(len(view.steps)) * view.by_position
        self.first_column = device.put(positions * self.contexts)
        frequency = np.bincount(device.get(ranks[ranks < self.contexts]), minlength=self.contexts)
        share = np.tile((frequency + 1.0) ** CONTEXT_SMOOTHING, positions[-1] + 1)
        self.share = device.put(share / share.sum(), np.float32)

    def information(self, words: slice) -> Array:
        """The rows of some words, each scaled to the view's weight."""
        device, xp = self.device, self.device.xp
        counts = xp.zeros((words.stop - words.start, len(self.share)), np.int32)
        steps = device.put(self.view.steps, np.int64)
        device.run(
            kernels.count_pairs,
            len(self.ranks),
            self.ranks,
            steps,
            self.first_column,
            self.contexts,
            words.start,
            counts,
        )
        rows = counts.view(np.float32)  # Converted in place, a few at a time, to halve the memory.
        for span in spans_within(np.ones(len(counts)), 100):
            part = counts[span].astype(np.float32)
            part = xp.log(xp.maximum(part / (xp.maximum(part.sum(axis=1, keepdims=True), 1) * self.share), 1))
            rows[span] = part * (self.view.weight / xp.maximum(xp.linalg.norm(part, axis=1, keepdims=True), 1e-9))
        return rows

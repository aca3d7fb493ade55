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
from wsdgpu.text.tokenizer import TextBatch
from wsdgpu_kernels.features import vector_counts as kernels

DIMENSIONS = 160
MOST_WORDS = 50_000
LEAST_COUNT = 5
MOST_TOKENS = 200_000_000  # Reading stops here.
# The dimensions are found from the commonest words, and the others are projected onto them.
BASIS_WORDS = 10_000
CONTEXT_SMOOTHING = 0.75
POWER_ITERATIONS = 3
# A dimension is dropped if its singular value is below this share of the largest.
LEAST_SINGULAR_VALUE = 1e-3
# Counts become mutual information in place, this many rows at a time, which halves the memory.
ROWS_AT_ONCE = 100


class ContextKind(NamedTuple):
    """One kind of context: the commonest words at some steps from a word."""

    topical_only: bool  # whether other words are skipped
    steps: tuple[int, ...]
    by_position: bool  # whether each step has columns of its own
    words: int
    weight: float


CONTEXT_KINDS = (
    ContextKind(topical_only=True, steps=(-4, -3, -2, -1, 1, 2, 3, 4), by_position=False, words=12_000, weight=1.0),
    ContextKind(topical_only=False, steps=(-2, -1, 1, 2), by_position=True, words=2500, weight=0.9),
)


class _BatchLemmas(NamedTuple):
    """The lemmas of one batch of text, on the host."""

    keys: np.ndarray  # the distinct lemmas' hashes
    key_of_token: np.ndarray  # a place in `keys`
    first_topical_rank: np.ndarray  # for each token; 0 if it is never topical


def learn_vectors(pipeline: Pipeline, corpus: Iterable[pa.Table], levels: int = 100) -> WordVectors:
    """Learn vectors for the commonest lemmas of tables of documents. See `WordVectors.from_floats` for `levels`.

    Raises WsdError if the text is too small.
    """
    device = pipeline.device
    keys, ranks, is_topical = _rank_lemmas(_read_lemmas(pipeline, corpus))
    if len(keys) < 2:
        raise WsdError(f"the raw text is too small to learn vectors from: hardly a word occurs {LEAST_COUNT} times")
    matrices = []
    for kind in CONTEXT_KINDS:
        tokens = ranks[is_topical] if kind.topical_only else ranks
        matrices.append(_PmiMatrix(device, device.put(tokens), len(keys), kind))

    def rows_of(words: slice) -> list[Array]:
        return list(device.map(lambda matrix: matrix.rows(words), matrices))

    common_words, *other_words = spans_within(np.ones(len(keys)), BASIS_WORDS)
    common_rows = rows_of(common_words)
    basis = _find_basis(device, common_rows, min(2 * DIMENSIONS, len(keys)))
    values = [device.get(_multiply(common_rows, basis))]
    del common_rows
    for words in other_words:
        values.append(device.get(_multiply(rows_of(words), basis)))
    return WordVectors.from_floats(keys, unit_rows(np.concatenate(values)), levels)


def _multiply(blocks: list[Array], basis: Array) -> Array:
    """The product of two blocks of columns, side by side, and a basis. Joining them would double the memory."""
    left, right = blocks
    return left @ basis[: left.shape[1]] + right @ basis[left.shape[1] :]


def _find_basis(device: Device, blocks: list[Array], trial_size: int) -> Array:
    """What turns rows of mutual information into vectors, by a randomized SVD in `trial_size` dimensions."""
    xp = device.xp
    columns = sum(block.shape[1] for block in blocks)
    basis = device.put(np.random.default_rng(0).standard_normal((columns, trial_size), np.float32))
    for _ in range(POWER_ITERATIONS):
        image = _multiply(blocks, basis)
        basis, _ = xp.linalg.qr(xp.concatenate([block.T @ image for block in blocks]))
    _, singular_values, directions = np.linalg.svd(device.get(_multiply(blocks, basis)), full_matrices=False)
    rank = int((singular_values > LEAST_SINGULAR_VALUE * singular_values[0]).sum())
    size = min(DIMENSIONS, rank)
    return basis @ device.put(directions[:size].T / np.sqrt(singular_values[:size]))


def _read_lemmas(pipeline: Pipeline, corpus: Iterable[pa.Table]) -> list[_BatchLemmas]:
    """Lemmatize the corpus, up to about MOST_TOKENS."""

    def lemmas_of(documents: pa.Table) -> list[_BatchLemmas]:
        return [_lemmatize(pipeline, text_batch) for _, text_batch in batches(pipeline, documents)]

    # With this empty batch, an empty corpus is no special case.
    read = [_BatchLemmas(np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.uint8))]
    tokens = 0
    for more in pipeline.device.map(lemmas_of, corpus):
        read += more
        tokens += sum(len(batch.key_of_token) for batch in more)
        if tokens > MOST_TOKENS:
            break
    return read


def _lemmatize(pipeline: Pipeline, text_batch: TextBatch) -> _BatchLemmas:
    device = pipeline.device
    pipeline.tag(text_batch, text_batch.sentence_start[:-1], text_batch.sentence_start[1:])
    lemmas = text_batch.tokens.lemma
    first_topical_rank = device.xp.empty(len(lemmas), np.uint8)
    device.run(kernels.first_topical_ranks, len(lemmas), text_batch.tokens, first_topical_rank)
    first = first_equal(device, lemmas, device.put([0, len(lemmas)], np.int64))
    is_first = first == device.xp.arange(len(first))
    key_of_token = device.offsets(is_first)[first].astype(np.int32)
    return _BatchLemmas(device.get(lemmas[is_first]), device.get(key_of_token), device.get(first_topical_rank))


def _rank_lemmas(read: list[_BatchLemmas]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The vocabulary's keys by falling frequency; and for each token its rank, and whether it is topical."""
    keys, word_of_key = np.unique(np.concatenate([batch.keys for batch in read]), return_inverse=True)
    counts_in_batches = np.concatenate([np.bincount(batch.key_of_token) for batch in read])
    counts = np.bincount(word_of_key, counts_in_batches)
    by_frequency = np.argsort(-counts, kind="stable")
    vocabulary_size = min(MOST_WORDS, int((counts >= LEAST_COUNT).sum()))

    rank_of_key = np.argsort(by_frequency).astype(np.int32)[word_of_key]
    batch_ranks = np.split(rank_of_key, np.cumsum([len(batch.keys) for batch in read])[:-1])
    ranks = np.concatenate([own[batch.key_of_token] for own, batch in zip(batch_ranks, read, strict=True)])
    first_topical_rank = np.concatenate([batch.first_topical_rank for batch in read])
    is_topical = (first_topical_rank > 0) & (ranks >= first_topical_rank)
    return keys[by_frequency[:vocabulary_size]], ranks, is_topical


class _PmiMatrix:
    """The positive pointwise mutual information of words with one kind of context. Rows are made on demand."""

    def __init__(self, device: Device, ranks: Array, vocabulary_size: int, kind: ContextKind) -> None:
        self._device = device
        self._ranks = ranks
        self._weight = kind.weight
        self._contexts = min(kind.words, vocabulary_size)
        self._steps = device.put(kind.steps, np.int64)
        positions = np.arange(len(kind.steps)) * kind.by_position
        self._first_column = device.put(positions * self._contexts)
        frequency = np.bincount(device.get(ranks[ranks < self._contexts]), minlength=self._contexts)
        smoothed = np.tile((frequency + 1.0) ** CONTEXT_SMOOTHING, positions[-1] + 1)
        self._context_probability = device.put(smoothed / smoothed.sum(), np.float32)

    def rows(self, words: slice) -> Array:
        """The rows of a range of ranks, each with the kind's weight as its length."""
        xp = self._device.xp
        counts = xp.zeros((words.stop - words.start, len(self._context_probability)), np.int32)
        arguments = (self._ranks, self._steps, self._first_column, self._contexts, words.start, counts)
        self._device.run(kernels.count_pairs, len(self._ranks), *arguments)
        rows = counts.view(np.float32)
        for start in range(0, len(counts), ROWS_AT_ONCE):
            span = slice(start, start + ROWS_AT_ONCE)
            observed = counts[span].astype(np.float32)
            expected = xp.maximum(observed.sum(axis=1, keepdims=True), 1) * self._context_probability
            information = xp.log(xp.maximum(observed / expected, 1))
            lengths = xp.maximum(xp.linalg.norm(information, axis=1, keepdims=True), 1e-9)
            rows[span] = information * (self._weight / lengths)
        return rows

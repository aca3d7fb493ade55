"""The all-words model's integer kernels, against the plain formula in float64."""

from dataclasses import replace

import numpy as np
import pytest

from corpora import prose
from plain import tokenized
from wsdgpu.core.arrays import offsets_of
from wsdgpu.features import sparse
from wsdgpu.features.vectors import VectorFeatures, WordVectors
from wsdgpu.models.all_words import AllWordsModel
from wsdgpu.models.products import Matrices
from wsdgpu.models.shared_experts import NEAR_SIZE, SharedPredictor, short_keys
from wsdgpu.models.sorted_keys import put_sorted_keys, room_for_rows
from wsdgpu.text.pipeline import ENGLISH, Pipeline
from wsdgpu_kernels.features.templates import MOST_FEATURES
from wsdgpu_kernels.models.shared_experts import LINEAR_SIZE
from wsdgpu_kernels.models.sorted_keys import SHORT_KEY_SHIFT, find_features


def plain_probabilities(model, word, keys, dense):
    index = model.index
    stored = model.experts
    counts = index.sense_counts.astype(np.int64)
    scores = stored.biases[index.first_sense[word] :][: counts[word]].astype(float)
    if stored.has_expert[word]:
        view = dense @ stored.projections[index.pos[word]].astype(float)
        own_keys = stored.keys[stored.key_counts[:word].sum() :][: stored.key_counts[word]]
        weights = stored.weights[counts[:word] @ stored.key_counts[:word] :][: len(own_keys) * counts[word]]
        for key in keys:
            view += stored.scales[0] * stored.shared_rows[stored.shared_keys == key].sum(axis=0)
            scores += stored.scales[1] * weights.reshape(-1, counts[word])[own_keys == key].sum(axis=0)
        view[LINEAR_SIZE:] = np.maximum(view[LINEAR_SIZE:], 0)
        scores += stored.vectors[counts[:word] @ stored.has_expert[:word] :][: counts[word]] @ view
    odds = np.exp(scores - scores.max())
    return odds / odds.sum()


def with_odd_shapes(model):
    """A model with vectors of 72 numbers and 32 hidden units, so that its arrays need padding."""
    stored = model.experts
    view = slice(0, LINEAR_SIZE + 32)
    dropped = np.arange(72, model.vectors.values.shape[1])
    experts = replace(
        stored,
        projections=np.delete(stored.projections, dropped, axis=1)[:, :, view],
        vectors=stored.vectors[:, view],
        shared_rows=stored.shared_rows[:, view],
    )
    return replace(model, experts=experts, vectors=WordVectors(model.vectors.keys, model.vectors.values[:, :72]))


def without_features(model):
    """A model that knows no sparse feature, as one that learned from very little text."""
    stored = model.experts
    none = {name: getattr(stored, name)[:0] for name in ("shared_keys", "shared_rows", "keys", "weights")}
    return replace(model, experts=replace(stored, key_counts=0 * stored.key_counts, **none))


def without_experts(model):
    stored = without_features(model).experts
    return replace(model, experts=replace(stored, has_expert=stored.has_expert & False, vectors=stored.vectors[:0]))


@pytest.fixture(scope="module")
def annotated(cpu):
    """Every token of a text as an occurrence of a random word: of any kind, or with many senses."""
    pipeline = Pipeline(ENGLISH, cpu)
    text_batch = tokenized(pipeline, [prose(5, 8), "Banks"])
    pipeline.annotate_all(text_batch)
    every = np.arange(len(text_batch.start))
    counts = AllWordsModel.built_in().index.sense_counts
    rng = np.random.default_rng(0)
    kinds = [rng.choice(len(counts), 30), rng.choice(np.flatnonzero(counts > 4), 30), [counts.argmax()]]
    return text_batch, text_batch.occurrences(cpu, every, every), rng.choice(np.concatenate(kinds), len(every))


@pytest.mark.parametrize("change", [replace, with_odd_shapes, without_features, without_experts])
def test_probabilities_follow_the_formula(cpu, annotated, change):
    model = change(AllWordsModel.built_in())
    assert model.experts.is_sound(model.index, model.vectors)
    text_batch, occurrences, words = annotated
    predictor = SharedPredictor(cpu, model.experts, model.index, model.vectors)
    found = predictor.predict(text_batch, occurrences, words, all_senses=True)

    dense = VectorFeatures(cpu, model.vectors, NEAR_SIZE)(text_batch, occurrences)
    keys, counts = sparse.extract(cpu, text_batch, occurrences, near=True)
    expected = np.zeros_like(found.probabilities)
    for row, word in enumerate(words):
        probabilities = plain_probabilities(model, word, short_keys(keys[row, : counts[row]]), dense[row])
        expected[row, : len(probabilities)] = probabilities
    np.testing.assert_allclose(found.probabilities, expected, atol=5e-4)
    np.testing.assert_array_equal(found.best, found.probabilities.argmax(axis=1))
    np.testing.assert_array_equal(found.probability, found.probabilities.max(axis=1))


def test_an_answer_does_not_depend_on_what_else_is_scored(cpu, annotated):
    model = AllWordsModel.built_in()
    text_batch, occurrences, words = annotated
    whole = SharedPredictor(cpu, model.experts, model.index, model.vectors).predict(text_batch, occurrences, words)
    in_small_slices = SharedPredictor(replace(cpu, batch_bytes=2000), model.experts, model.index, model.vectors)
    for rows in np.split(np.random.default_rng(1).permutation(len(words)), [0, 1, 40]):
        part = in_small_slices.predict(text_batch, occurrences.take(rows), words[rows])
        np.testing.assert_array_equal(part.best, whole.best[rows])
        np.testing.assert_array_equal(part.probability, whole.probability[rows])


def test_a_model_whose_keys_are_out_of_order_is_unsound():
    model = AllWordsModel.built_in()
    for name in ("keys", "shared_keys"):
        reversed_keys = getattr(model.experts, name)[::-1]
        assert not replace(model.experts, **{name: reversed_keys}).is_sound(model.index, model.vectors)


def test_products_are_exact_and_do_not_overflow(cpu):
    rng = np.random.default_rng(0)
    floats = rng.standard_normal((3, 96, 70))
    # Rows that lie along a column give the largest sums.
    rows = np.round(floats[0].T * 6000).astype(np.int16, order="C")
    matrices = Matrices(cpu, floats, np.linalg.norm(rows, axis=1).max())
    order = rng.integers(0, len(rows), 200)
    matrix_of = rng.integers(0, 3, 200)
    rounded = np.round(floats / matrices.step).astype(np.int64)
    expected = np.einsum("rk,rkc->rc", rows[order].astype(np.int64), rounded[matrix_of])
    assert expected.max() > 2**30
    found = matrices.room(len(order))
    matrices.multiply(rows, order, matrix_of, found)
    np.testing.assert_array_equal(found[:, :70], expected.astype(np.float32))


def test_keys_are_found_in_crowded_buckets_and_only_in_their_own_table(cpu):
    rng = np.random.default_rng(0)
    candidates = np.concatenate([np.arange(100), 2**32 - 1 - np.arange(20), rng.integers(0, 2**32, 50)])
    tables = [np.sort(rng.choice(candidates, size, replace=False)) for size in (0, 1, 150, 0, 40, 3)]
    sizes = np.array([len(table) for table in tables])
    sorted_keys = put_sorted_keys(cpu, np.concatenate(tables).astype(np.uint32), sizes)
    assert sorted_keys.bucket_start[sorted_keys.first_bucket].tolist() == offsets_of(sizes).tolist()

    every = np.arange(len(tables))
    keys = np.zeros((len(tables), MOST_FEATURES), np.int64)
    keys[:, : len(candidates)] = candidates << SHORT_KEY_SHIFT
    counts = np.full(len(tables), len(candidates))
    found = room_for_rows(cpu, len(tables))
    unused = room_for_rows(cpu, len(tables))
    cpu.run(find_features, len(tables), sorted_keys, sorted_keys, keys, counts, every, every, unused, found)
    for table, rows, count in zip(tables, *found, strict=True):
        assert table[rows[:count]].tolist() == [key for key in candidates if key in table]

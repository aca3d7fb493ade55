"""Pruning and rounding a fitted network into the arrays of a model."""

import numpy as np

from wsdgpu.core.arrays import spans_within
from wsdgpu.lexicon.sense_index import POS
from wsdgpu.models.shared_experts import SharedExperts
from wsdgpu.training.all_words.network import Network, ranges
from wsdgpu.training.all_words.rows import RAW_TEXT

MOST_KEYS = 700_000
# Steps of rounding, as shares of the values' root mean square. Coarse ones compress well.
VECTOR_STEP, ROW_STEP = 0.4, 0.4
WEIGHT_STEP = 0.02  # of a score
# On all scores. The network is surer than new text bears out.
CAUTION = 0.85


def compact(network: Network, has_expert: np.ndarray) -> SharedExperts:
    index, senses = network.index, network.index.sense_counts.astype(np.int64)
    sense, word = np.arange(len(index.word_of_sense)), index.word_of_sense
    biases = CAUTION * network.biases(sense, word, np.full(len(index), RAW_TEXT))
    # A word with no expert gets its first sense, and odds that fall with the sense's number.
    biases = np.where(has_expert[word], biases, -np.log(1 + sense - index.first_sense[word]))
    biases -= biases[index.first_sense[word]]

    sense = sense[has_expert[word]]
    vectors = np.concatenate([network.vectors(sense[span]) for span in spans_within(np.ones(len(sense)), 10_000)])
    # Only differences between a word's senses count, and those are smaller.
    counts = senses[has_expert]
    vectors -= np.repeat(np.add.reduceat(vectors, np.cumsum(counts) - counts) / counts[:, None], counts, axis=0)
    vectors, vector_step = _rounded(CAUTION * vectors, VECTOR_STEP)
    shared_rows, row_step = _rounded(network.shared_rows.values, ROW_STEP)

    owner, first, weights = network.own_keys >> 32, network.first_weight, CAUTION * network.weights.values
    reach = np.zeros(len(owner))
    if len(owner):
        reach = (np.maximum.reduceat(weights, first[:-1]) - np.minimum.reduceat(weights, first[:-1])) * has_expert[
            owner
        ]
    kept = np.sort(np.argsort(-reach, kind="stable")[: min(MOST_KEYS, (reach > WEIGHT_STEP).sum())])
    return SharedExperts(
        has_expert,
        (np.round(biases * 32) / 32).astype(np.float16),
        vectors,
        np.array([network.projection(pos) * vector_step for pos in range(len(POS))], np.float16),
        network.shared_keys,
        shared_rows,
        network.own_keys[kept].astype(np.uint32),
        np.bincount(owner[kept], minlength=len(index)).astype(np.uint32),
        _in_steps(weights[ranges(first[kept], senses[owner[kept]])[0]], WEIGHT_STEP),
        np.array([row_step * vector_step, WEIGHT_STEP], np.float32),
    )


def _rounded(values: np.ndarray, share: float) -> tuple[np.ndarray, float]:
    step = share * float(np.sqrt(np.square(values).sum() / max(values.size, 1))) or 1.0
    return _in_steps(values, step), step


def _in_steps(values: np.ndarray, step: float) -> np.ndarray:
    return np.clip(np.round(values / step), -127, 127).astype(np.int8)

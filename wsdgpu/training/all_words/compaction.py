"""Pruning and rounding fitted networks into the arrays that are stored."""

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.lexicon.sense_index import POS
from wsdgpu.models.encoder_head import HeadWeights
from wsdgpu.models.shared_experts import SharedExperts
from wsdgpu.training.all_words.batches import BatchMaker, SparseFeatures
from wsdgpu.training.all_words.network import SenseNetwork
from wsdgpu.training.all_words.training_set import ranges

MOST_KEYS = 700_000
# Steps of rounding, as shares of the values' root mean square. Coarse ones compress well.
VECTOR_STEP = 0.4
ROW_STEP = 0.4
# Steps of rounding, in scores.
WEIGHT_STEP = 0.02
BIAS_STEP = 1 / 32

# Factors on scores that calibrate the probabilities. Each lies between the best for held-out texts of SemCor and the
# lower best for SemEval-2007, since a network is surer than text of another kind bears out.
STUDENT_SCALE = 0.9
HEAD_SCALE = 0.6
FAST_MODEL_SCALE = 0.35  # beside the head, on top of STUDENT_SCALE


def compact_student(network: SenseNetwork, batches: BatchMaker, has_expert: np.ndarray) -> SharedExperts:
    """Return a student's weights as the kernels apply them. `has_expert` says which words keep theirs."""
    assert batches.features
    index = batches.data.index
    word = index.word_of_sense
    # A word with no expert gets its first sense, and odds that fall with the sense's number.
    by_number = -np.log(1 + np.arange(len(word)) - index.first_sense[word])
    biases = np.where(has_expert[word], STUDENT_SCALE * _biases(network, batches), by_number)
    vectors, vector_step = _rounded(STUDENT_SCALE * _sense_vectors(network, batches, has_expert), VECTOR_STEP)
    shared_rows, row_step = _rounded(network.shared_vectors.cpu().numpy(), ROW_STEP)

    features = batches.features
    weights = STUDENT_SCALE * network.own_weights.cpu().numpy().ravel()
    kept = _strongest_features(features, weights, has_expert)
    kept_weights, _ = ranges(features.first_weight[kept], index.sense_counts[features.own_words[kept]])
    return SharedExperts(
        has_expert=has_expert,
        biases=_rounded_biases(biases),
        vectors=vectors,
        projections=(_projections(network) * vector_step).astype(np.float16),
        shared_keys=features.shared_keys,
        shared_rows=shared_rows,
        keys=features.own_keys[kept],
        key_counts=np.bincount(features.own_words[kept], minlength=len(index)).astype(np.uint32),
        weights=_in_steps(weights[kept_weights], WEIGHT_STEP),
        scales=np.array([row_step * vector_step, WEIGHT_STEP], np.float32),
    )


def compact_teacher(network: SenseNetwork, batches: BatchMaker, mean: np.ndarray, scale: np.ndarray) -> HeadWeights:
    """Return a teacher's weights as a head. Its inputs were an encoder's vectors, less `mean` and times `scale`."""
    index = batches.data.index
    is_ambiguous = index.sense_counts > 1
    vectors, vector_step = _rounded(_sense_vectors(network, batches, is_ambiguous), VECTOR_STEP)
    biases = HEAD_SCALE * _biases(network, batches)
    return HeadWeights(
        mean=mean.astype(np.float32),
        projections=(scale[:, None] * _projections(network)).astype(np.float16),
        vectors=vectors,
        biases=_rounded_biases(biases[is_ambiguous[index.word_of_sense]]),
        scales=np.array([HEAD_SCALE * vector_step, FAST_MODEL_SCALE], np.float32),
    )


def _projections(network: SenseNetwork) -> np.ndarray:
    return np.stack([network.projection_for(pos).cpu().numpy() for pos in range(len(POS))])


def _biases(network: SenseNetwork, batches: BatchMaker) -> np.ndarray:
    """Each sense's prior score, less that of its word's first sense."""
    index = batches.data.index
    biases = batches.data.priors.for_new_text() @ network.prior_weights.cpu().numpy()
    return biases - biases[index.first_sense[index.word_of_sense]]


def _sense_vectors(network: SenseNetwork, batches: BatchMaker, is_wanted: np.ndarray) -> np.ndarray:
    """The vectors of some words' senses, less each word's mean. Only differences count, and those are smaller."""
    index = batches.data.index
    senses = np.flatnonzero(is_wanted[index.word_of_sense])
    vectors = network.sense_vectors(batches.senses(senses)).cpu().numpy()
    counts = index.sense_counts[is_wanted]
    means = np.add.reduceat(vectors, offsets_of(counts)[:-1]) / counts[:, None]
    return vectors - np.repeat(means, counts, axis=0)


def _strongest_features(features: SparseFeatures, weights: np.ndarray, has_expert: np.ndarray) -> np.ndarray:
    """The places of the words' own features that part their senses most, in order."""
    starts = features.first_weight[:-1]
    spread = np.maximum.reduceat(weights, starts) - np.minimum.reduceat(weights, starts)
    spread *= has_expert[features.own_words]
    count = min(MOST_KEYS, (spread > WEIGHT_STEP).sum())
    return np.sort(np.argsort(-spread, kind="stable")[:count])


def _rounded(values: np.ndarray, share: float) -> tuple[np.ndarray, float]:
    root_mean_square = float(np.sqrt(np.square(values).sum() / max(values.size, 1)))
    step = share * root_mean_square or 1.0
    return _in_steps(values, step), step


def _rounded_biases(biases: np.ndarray) -> np.ndarray:
    return (np.round(biases / BIAS_STEP) * BIAS_STEP).astype(np.float16)


def _in_steps(values: np.ndarray, step: float) -> np.ndarray:
    return np.clip(np.round(values / step), -127, 127).astype(np.int8)

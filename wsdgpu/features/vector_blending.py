"""Improving word vectors with an encoder's own, which have seen far more text but cover fewer words."""

import numpy as np

from wsdgpu.core.arrays import strings
from wsdgpu.features.encoder import Encoder
from wsdgpu.features.vector_learning import BASIS_WORDS
from wsdgpu.features.vectors import COARSE_LEVELS, WordVectors, unit_rows
from wsdgpu.text.pipeline import Pipeline

# The length of a word's embedding in the encoder, beside 1 for its own vector.
ENCODER_WEIGHT = 1.5


def blend(vectors: WordVectors, encoder: Encoder, pipeline: Pipeline) -> WordVectors:
    """Put each vector beside the encoder's embedding of its word, and keep the principal components of the pairs.

    The result has the same words and size. If the encoder knows none of the common words, the vectors stay as they are.
    """
    words, embeddings = encoder.whole_words()
    spelled = pipeline.tokenizer.spell_whole(strings(words))
    keys, first_spelling = np.unique(pipeline.device.get(spelled.word), return_index=True)
    _, known, place_in_keys = np.intersect1d(vectors.keys, keys, return_indices=True)
    is_common = known < BASIS_WORDS
    if not is_common.any():
        return vectors
    own = unit_rows(vectors.values.astype(np.float32))
    size = own.shape[1]
    theirs = embeddings[first_spelling[place_in_keys]]
    theirs = unit_rows(theirs - theirs[is_common].mean(axis=0))

    # A word that the encoder splits has no embedding, so ridge regression guesses one from its own vector.
    gram = own[known].T @ own[known] + np.eye(size, dtype=np.float32)
    guessed = own @ np.linalg.solve(gram, own[known].T @ theirs)
    guessed[known] = theirs

    pairs = np.concatenate([own, ENCODER_WEIGHT * guessed], axis=1)
    _, eigenvectors = np.linalg.eigh(np.cov(pairs[:BASIS_WORDS].T))
    components = eigenvectors[:, ::-1][:, :size]
    return WordVectors.from_floats(vectors.keys, pairs @ components.astype(np.float32), COARSE_LEVELS)

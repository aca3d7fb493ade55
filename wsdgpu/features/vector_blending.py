"""Improving word vectors with an encoder's own, which have seen far more text but cover fewer words."""

import numpy as np

from wsdgpu.core.arrays import strings
from wsdgpu.features.encoder import Encoder
from wsdgpu.features.vector_learning import BASIS_WORDS
from wsdgpu.features.vectors import COARSE_LEVELS, WordVectors, unit_rows
from wsdgpu.text.pipeline import Pipeline

ENCODER_WEIGHT = 1.5


def blend(vectors: WordVectors, encoder: Encoder, pipeline: Pipeline) -> WordVectors:
    """The main directions of both side by side. A word that the encoder splits gets its half by regression."""
    words, embeddings = encoder.whole_words()
    keys, first = np.unique(pipeline.device.get(pipeline.tokenizer.spell_whole(strings(words)).word), return_index=True)
    _, known, at = np.intersect1d(vectors.keys, keys, return_indices=True)
    if not (known < BASIS_WORDS).any():
        return vectors
    own, theirs = unit_rows(vectors.values.astype(np.float32)), embeddings[first[at]]
    theirs, size = unit_rows(theirs - theirs[known < BASIS_WORDS].mean(axis=0)), own.shape[1]
    guessed = own @ np.linalg.solve(own[known].T @ own[known] + np.eye(size, dtype=np.float32), own[known].T @ theirs)
    guessed[known] = theirs
    both = np.concatenate([own, ENCODER_WEIGHT * guessed], axis=1)
    directions = np.linalg.eigh(np.cov(both[:BASIS_WORDS].T))[1][:, ::-1][:, :size]
    return WordVectors.from_floats(vectors.keys, both @ directions.astype(np.float32), COARSE_LEVELS)

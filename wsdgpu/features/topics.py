"""Topic vectors: what the text around an occurrence, or a definition, is about.

A topic vector is a sum of the vectors of content words, at length 1. It differs from the first sum of the dense block
in two ways, which both make its cosines mean more: frequent words count for less (Arora et al. 2017), and the
directions in which all words vary most are shrunk.

Models store topic vectors for `familiarity`, so the constants here must not change.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from wsdgpu.core.arrays import strings
from wsdgpu.core.device import Array, Device
from wsdgpu.features.sparse import REACH
from wsdgpu.features.vectors import NeighborSum, VectorFeatures, WordVectors, unit_rows
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.text.tokenizer import Texts

TOPIC_SUM = NeighborSum(1, decay=0.97, in_sentence=False, topical_only=True)
# The word of this rank in frequency counts half as much as a rare one.
HALF_WEIGHT_RANK = 100
# A word's frequency is taken to be in proportion to 1 / (rank + this), by Zipf's law.
ZIPF_OFFSET = 10
# The mean and the covariance are taken over this many of the commonest words.
SAMPLED_WORDS = 10_000
# Each principal direction is scaled by its variance to this power. Full whitening would be -0.5.
WHITENING_POWER = -0.35
# Directions with less than this share of the mean variance are not blown up further.
LEAST_VARIANCE_SHARE = 0.1
# The usual size of a rare word's numbers, which then nearly all fit in int8.
USUAL_VALUE = 32
WORDS_AT_A_TIME = 4096


class TopicFeatures(VectorFeatures):
    """Gives annotated occurrences their topic vectors, as float32 [occurrences, width]."""

    def __init__(self, device: Device, vectors: WordVectors) -> None:
        super().__init__(device, _topical(vectors), sums=(TOPIC_SUM,))

    def of_texts(self, pipeline: Pipeline, texts: Sequence[str]) -> Array:
        """Return the topic vector of the first REACH tokens of each text. One with no known word gets zeros."""
        # A topic lies around an occurrence, so each text gets a mark to stand for one.
        marked = strings(f": {text}" for text in texts)
        text_batch = pipeline.tokenizer.tokenize(Texts.from_arrow(self.device, marked))
        marks = text_batch.first_token[:-1].copy()
        occurrences = text_batch.occurrences(self.device, marks, marks)
        pipeline.annotate(text_batch, occurrences, REACH)
        return self(text_batch, occurrences)


@lru_cache(maxsize=1)
def _topical(vectors: WordVectors) -> WordVectors:
    """The same words' vectors, partly whitened, and shorter for frequent words."""
    count, size = vectors.values.shape
    rank = np.arange(1, count + 1, dtype=np.float32)
    word_weights = rank / (rank + HALF_WEIGHT_RANK)

    sample = vectors.values[:SAMPLED_WORDS].astype(np.float64)
    shares = (word_weights / (rank + ZIPF_OFFSET))[:SAMPLED_WORDS]
    shares /= shares.sum()
    mean = shares @ sample
    sample -= mean
    variances, directions = np.linalg.eigh((sample.T * shares) @ sample)
    variances = np.maximum(variances, LEAST_VARIANCE_SHARE * variances.mean() + 1e-9)
    whitening = ((directions * variances**WHITENING_POWER) @ directions.T).astype(np.float32)

    lengths = word_weights * (USUAL_VALUE * size**0.5)
    values = np.empty_like(vectors.values)
    for start in range(0, count, WORDS_AT_A_TIME):
        part = slice(start, start + WORDS_AT_A_TIME)
        whitened = unit_rows((vectors.values[part] - mean.astype(np.float32)) @ whitening)
        values[part] = np.clip(np.round(whitened * lengths[part, None]), -127, 127)
    return WordVectors(vectors.keys, values)

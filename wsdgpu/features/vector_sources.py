"""Getting the word vectors that the settings name."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import strings
from wsdgpu.features.vector_learning import learn_vectors
from wsdgpu.features.vectors import WordVectors, shipped_vectors
from wsdgpu.formats.vector_text import read_vector_text
from wsdgpu.text.pipeline import ENGLISH, Pipeline


def choose_vectors(source: str, pipeline: Pipeline, corpus: Iterable[pa.Table]) -> WordVectors | None:
    """The vectors for `auto`, `none`, `learn` or the path of a text file. Only `learn` reads the corpus.

    Raises WsdError if the file is bad, or if the corpus is too small to learn from.
    """
    if source == "none":
        return None
    if source == "auto":
        return shipped_vectors() if pipeline.name == ENGLISH else None
    if source == "learn":
        return learn_vectors(pipeline, corpus)
    words, values = read_vector_text(source)
    keys = pipeline.device.get(pipeline.tokenizer.spell_whole(strings(words)).word)
    # Words match in any letter case, so of several spellings the first, which is the commonest, stands for all.
    _, first_places = np.unique(keys, return_index=True)
    first = np.sort(first_places)
    return WordVectors.from_floats(keys[first], values[first])

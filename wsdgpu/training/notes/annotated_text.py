"""Labeled examples as annotated text on the host, from which the notes take their words."""

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import first_equal, flat
from wsdgpu.features import sparse
from wsdgpu.text.examples import Chunk, annotated
from wsdgpu.text.lexicon import lexicon_forms
from wsdgpu.text.pipeline import ENGLISH, Pipeline
from wsdgpu_kernels.core import hashing
from wsdgpu_kernels.text.annotated import Occurrences, Tokens


class AnnotatedText:
    """Some examples with their tokens. Methods that take `at` take a token's position."""

    def __init__(self, pipeline: Pipeline, chunk: Chunk, examples: pa.Table) -> None:
        get = pipeline.device.get
        text_batch = chunk.text_batch
        self.pipeline = pipeline
        self.rows = chunk.rows  # of the table that the chunk is from
        self.tokens = Tokens(*map(get, text_batch.tokens))
        self.occurrences = Occurrences(*map(get, chunk.occurrences))
        self.data = get(text_batch.texts.data)  # the UTF-8 bytes of all the texts
        self.text_start = get(text_batch.texts.offsets)  # in `data`, and the end of the last
        self.start = get(text_batch.start)  # of each token, in `data`
        self.end = get(text_batch.end)
        self._given = flat(examples["tokens"]).flatten()
        self._lexicon = get(pipeline.lexicon.slots) if pipeline.name == ENGLISH else None

    def distinct(self, column: np.ndarray) -> np.ndarray:
        """The first token with each value of a column."""
        device = self.pipeline.device
        first = device.get(first_equal(device, device.put(column), device.put([0, len(column)], np.int64)))
        return np.flatnonzero(first == np.arange(len(column)))

    def word(self, at: int) -> str:
        """A token in lower case."""
        if len(self._given):
            return self._given[at]["form"].as_py().lower()
        return self.data[self.start[at] : self.end[at]].tobytes().decode().lower()

    def lemma(self, at: int) -> str:
        """A token's lemma in lower case."""
        if self.tokens.lemma[at] == self.tokens.word[at]:
            return self.word(at)
        given = self._given[at]["lemma"].as_py() if len(self._given) else None
        if given:
            return given.lower()
        if self._lexicon is None:
            return self.word(at)
        entry = hashing.find(self._lexicon, 0, len(self._lexicon), int(self.tokens.lemma[at]))
        return lexicon_forms()[entry].as_py()

    def is_unknown_in_english(self, word_hash: int) -> bool:
        """Whether the text is English and the pipeline's lexicon lacks a word."""
        if self._lexicon is None:
            return False
        return hashing.find(self._lexicon, 0, len(self._lexicon), word_hash) == hashing.MISSING


def annotate(pipeline: Pipeline, examples: pa.Table) -> list[AnnotatedText]:
    """Tag and parse some examples as far as any feature looks."""
    chunks = annotated(pipeline, examples, sparse.REACH)
    return [AnnotatedText(pipeline, chunk, examples[chunk.rows]) for chunk in chunks]

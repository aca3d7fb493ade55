"""Choosing the sentences of a corpus that are most worth a teacher's time."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import arrow_numbers, numbers
from wsdgpu.features.sparse import REACH
from wsdgpu.lexicon.finder import Finder
from wsdgpu.text.examples import batches
from wsdgpu.text.excerpts import excerpts, owned
from wsdgpu.text.tokenizer import TextBatch
from wsdgpu.training.pools import MOST_CONTEXT_BYTES
from wsdgpu_kernels.text import matching, tagset

LEAST_TOKENS = 9
MOST_TOKENS = 40
# A sentence's sampling weight is this power of its value for each token.
SAMPLING_POWER = 4


def choose_sentences(
    finder: Finder, corpus: Iterable[pa.Table], label_value: np.ndarray, tokens: int
) -> pa.Table | None:
    """Return a weighted sample of whole sentences with about so many tokens, or None for an empty corpus.

    `label_value` says for each word how much one more label would teach. The result is a table of examples, each of
    which spans its sentence. A sentence's draw comes from its hash, so the order of the corpus does not matter.
    """
    chosen: list[pa.Table] = []
    limit = np.inf  # the priority of the last sentence that fits, once the sample is full

    def candidates(documents: pa.Table) -> list[pa.Table]:
        parts = batches(finder.pipeline, documents)
        return [_candidates(finder, text_batch, documents[rows], label_value, limit) for rows, text_batch in parts]

    for more in finder.device.map(candidates, corpus):
        pooled = pa.concat_tables(chosen + more)
        priorities, order = np.unique(numbers(pooled["priority"]), return_index=True)  # Repeats have one priority.
        count = np.searchsorted(np.cumsum(numbers(pooled["size"])[order]), tokens) + 1
        chosen = [pooled.take(arrow_numbers(order[:count]))]
        if count <= len(order):
            limit = priorities[count - 1]
    return chosen[0] if chosen else None


def _candidates(
    finder: Finder, text_batch: TextBatch, documents: pa.Table, label_value: np.ndarray, limit: float
) -> pa.Table:
    """The usable sentences of a batch, each with its size in tokens and its priority. The lowest are chosen."""
    device = finder.device
    get = device.get
    edges = text_batch.sentence_start
    sentences = text_batch.occurrences(device, edges[:-1], edges[1:] - 1)
    size = np.diff(get(edges))
    occurrences, word = finder.find(text_batch)
    sentence_of = np.searchsorted(get(edges), get(occurrences.sentence_start))
    density = np.bincount(sentence_of, label_value[get(word)], len(size)) / size

    hashes = device.xp.empty(len(text_batch.start), np.int64)
    device.run(matching.chain, len(size), edges, text_batch.tokens.word, hashes)
    random_bits = (get(hashes[sentences.last]) >> 11) & (2**52 - 1)
    uniform = (random_bits + 0.5) / 2**52
    priority = -np.log(uniform) / (density + 1e-9) ** SAMPLING_POWER

    is_usable = get(text_batch.tokens.tag[sentences.last]) == tagset.TAGS.index(".")
    is_usable &= (size >= LEAST_TOKENS) & (size <= MOST_TOKENS)
    is_usable &= (density > 0) & (priority <= limit)
    kept = np.flatnonzero(is_usable & get(owned(device, text_batch, sentences, documents)))
    table, fits = excerpts(device, text_batch, sentences.take(device.put(kept)), documents, REACH, MOST_CONTEXT_BYTES)
    kept = kept[get(fits)]
    table = table.append_column("priority", arrow_numbers(priority[kept]))
    return table.append_column("size", arrow_numbers(size[kept]))

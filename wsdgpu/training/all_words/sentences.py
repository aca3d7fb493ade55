"""Choosing the sentences of a corpus that are most worth a teacher's time."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import arrow_numbers, numbers
from wsdgpu.features.sparse import REACH
from wsdgpu.lexicon.finder import Finder
from wsdgpu.text.examples import batches
from wsdgpu.text.excerpts import excerpts, owned
from wsdgpu.text.tokenizer import Passages
from wsdgpu.training.pools import MOST_CONTEXT_BYTES
from wsdgpu_kernels.text import matching, tagset

LEAST_TOKENS, MOST_TOKENS = 9, 40
# The odds of a sentence go by this power of its worth for each token.
CHOOSINESS = 4


def choose_sentences(finder: Finder, corpus: Iterable[pa.Table], worth: np.ndarray, tokens: int) -> pa.Table | None:
    """Examples that span whole sentences, with so many tokens in all. `worth` is that of a label for each word."""
    pipeline, chosen, limit = finder.pipeline, None, np.inf

    def offers(documents: pa.Table) -> list[pa.Table]:
        return [
            _offer(finder, passages, documents[rows], worth, limit) for rows, passages in batches(pipeline, documents)
        ]

    for more in pipeline.device.map(offers, corpus):
        pooled = pa.concat_tables([*([] if chosen is None else [chosen]), *more])
        priorities, order = np.unique(numbers(pooled["priority"]), return_index=True)  # Repeats have one priority.
        count = np.searchsorted(np.cumsum(numbers(pooled["size"])[order]), tokens) + 1
        chosen, limit = (
            pooled.take(arrow_numbers(order[:count])),
            priorities[count - 1] if count <= len(order) else limit,
        )
    return chosen


def _offer(finder: Finder, passages: Passages, documents: pa.Table, worth: np.ndarray, limit: float) -> pa.Table:
    device, get, edges = finder.device, finder.device.get, passages.sentence_start
    occurrences, word = finder.find(passages)
    sentences, size = passages.occurrences(device, edges[:-1], edges[1:] - 1), np.diff(get(edges))
    density = (
        np.bincount(np.searchsorted(get(edges), get(occurrences.sentence_start)), worth[get(word)], len(size)) / size
    )
    hashes = device.xp.empty(len(passages.start), np.int64)
    device.run(matching.chain, len(size), edges, passages.tokens.word, hashes)
    draw = ((get(hashes[sentences.last]) >> 11 & 2**52 - 1) + 0.5) / 2**52
    priority = -np.log(draw) / (density + 1e-9) ** CHOOSINESS
    is_whole = get(passages.tokens.tag[sentences.last]) == tagset.TAGS.index(".")
    is_fit = is_whole & (size >= LEAST_TOKENS) & (size <= MOST_TOKENS) & (density > 0) & (priority <= limit)
    kept = np.flatnonzero(is_fit & get(owned(device, passages, sentences, documents)))
    table, fits = excerpts(device, passages, sentences.take(device.put(kept)), documents, REACH, MOST_CONTEXT_BYTES)
    kept = kept[get(fits)]
    return table.append_column("priority", arrow_numbers(priority[kept])).append_column(
        "size", arrow_numbers(size[kept])
    )

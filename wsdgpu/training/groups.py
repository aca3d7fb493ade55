"""Groups of words that are fitted together, and the features of their rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import flat, numbers, offsets_of, strings
from wsdgpu.core.device import Array
from wsdgpu.core.settings import Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.features import sparse, symbolic
from wsdgpu.features.dense import DenseFeatures
from wsdgpu.learners.batch import Batch, Labels
from wsdgpu.learners.neighbor_member import BatchWithSymbols
from wsdgpu.learners.neighbors import SymbolRows
from wsdgpu.text.examples import Chunk, annotated
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.text.words import Word
from wsdgpu.training.built_in_hints import HINT_COLUMNS, BuiltInHints
from wsdgpu.training.filters import Proposals

# With more labels than this, a word gains too little from its pool's graph to be worth the time.
FEW_LABELS = 80
# A pool that is smaller than this, or than half the labeled data, has too little shape to learn from.
LEAST_POOL = 20


@dataclass(frozen=True)
class Group:
    """Some words with their rows. Each word's labeled examples come first, and then its pool."""

    words: list[Word]
    examples: pa.Table
    labels: Labels
    proposals: Proposals | None  # an annotator's labels for the pools
    dense: DenseFeatures
    descriptions: Sequence[tuple[str, ...]] = ()  # of each word's senses, if any word is defined
    hints: BuiltInHints | None = None  # for English


class Topics(NamedTuple):
    """A group's topic vectors."""

    rows: Array  # [row, topic column] on the device
    senses: Array  # [sense, topic column] on the device, through all the words; zeros for a sense with no description
    is_defined: np.ndarray  # [word] whether a table of senses has it
    hints: Array  # [row, HINT_COLUMNS] on the device; zeros unless its word is defined or has few labels
    encoder_cosines: Array = (
        None  # [row, class] on the device, between a row and a definition, if an encoder gives them
    )


def has_few_labels(labeled: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Whether each word's labels are few enough, and its pool large enough, to spread the one over the other."""
    return (labeled <= FEW_LABELS) & (rows - labeled >= np.maximum(labeled // 2, LEAST_POOL))


def labels_of(words: list[Word], labeled: pa.Table, labeled_counts: np.ndarray, pool_sizes: np.ndarray) -> Labels:
    """Turn some words' labeled examples, which lie word after word, into the numbers that the learners take."""
    first_row = offsets_of(labeled_counts + pool_sizes)
    word = np.repeat(np.arange(len(words)), labeled_counts)
    row = np.arange(len(labeled)) + offsets_of(pool_sizes)[word]
    sense_counts = np.array([len(one.senses) for one in words])
    example, sense = _answers(words, sense_counts, flat(labeled["senses"]), word)
    return Labels(first_row, labeled_counts, sense_counts, row[example], sense, _text_numbers(labeled["text"], word))


def _answers(
    words: list[Word], sense_counts: np.ndarray, senses: pa.Array, word: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each distinct pair of an example and one of its senses, with the sense as its place in `Word.senses`."""
    names = strings(sense for one in words for sense in one.senses)
    example = numbers(pc.list_parent_indices(senses))
    # Two words may have senses of one name, so a key holds the word as well as the name's first place.
    known_word = np.repeat(np.arange(len(words)), sense_counts)
    known_keys = known_word * len(names) + numbers(pc.index_in(names, names))
    given_keys = word[example] * len(names) + numbers(pc.index_in(senses.flatten().cast(names.type), names))
    order = np.argsort(known_keys)
    sense = order[np.searchsorted(known_keys[order], given_keys)] - offsets_of(sense_counts)[word[example]]
    _, first_mention = np.unique(example * len(names) + sense, return_index=True)
    kept = np.sort(first_mention)
    return example[kept], sense[kept]


def _text_numbers(texts: pa.ChunkedArray, word: np.ndarray) -> np.ndarray:
    """Number each word's distinct texts from 0 in sorted order, so that the order of the rows does not matter."""
    rank = numbers(pc.rank(flat(texts), tiebreaker="dense")).astype(np.int64)
    words_apart = len(texts) + 1
    keys, number = np.unique(word * words_apart + rank, return_inverse=True)
    return number - np.searchsorted(keys, word * words_apart)


def linear_batch(
    pipeline: Pipeline, group: Group, settings: Settings, watch: Stopwatch, also: Callable[[Chunk], None] | None = None
) -> Batch:
    """Return a group's sparse and dense features, and the symbolic ones too if the committee or a filter needs them.

    `also` is called with each annotated chunk of the rows.
    """
    device = pipeline.device
    is_filtered = group.proposals is not None or settings.filter in ("quality", "ratio")
    needs_symbols = is_filtered or "knn" in settings.committee
    # A defined word may have no rows at all.
    hashed_parts = [sparse.HashedRows(device.xp.zeros(0, np.int64), device.xp.zeros(0, np.int64))]
    symbol_parts = []
    dense = device.xp.empty((len(group.examples), group.dense.width), np.float32)
    with watch.stage("annotate"):
        for span, text_batch, occurrences in annotated(pipeline, group.examples, sparse.REACH):
            with watch.stage("features"):
                hashed_parts.append(sparse.close_up(device, sparse.extract(device, text_batch, occurrences)))
                dense[span] = group.dense(text_batch, occurrences)
                if also:
                    also(Chunk(span, text_batch, occurrences))
                if needs_symbols:
                    symbol_parts.append(symbolic.extract(device, text_batch, occurrences))
    with watch.stage("features"):
        rows = sparse.number_columns(device, hashed_parts, device.put(group.labels.first_row))
        if not symbol_parts:
            return Batch(device, group.labels, rows, dense)
        symbols = SymbolRows(device, group.labels, device.xp.concatenate(symbol_parts))
        return BatchWithSymbols(symbols, rows, dense)


def batch_with_topics(
    pipeline: Pipeline, group: Group, settings: Settings, watch: Stopwatch
) -> tuple[Batch, Topics | None]:
    """Like `linear_batch`, with the topic vectors of the rows and the senses too if there are word vectors."""
    features = group.dense.topics
    if features is None:
        return linear_batch(pipeline, group, settings, watch), None
    device = pipeline.device
    labels = group.labels
    is_defined = np.array([bool(texts) for texts in group.descriptions or [()] * len(labels)])
    wants_hints = is_defined | has_few_labels(labels.labeled, labels.rows)
    tables = group.hints.for_words(group.words, wants_hints) if group.hints and wants_hints.any() else None
    word = device.put(np.repeat(np.arange(len(labels)), labels.rows))
    topics = Topics(
        rows=device.xp.empty((len(word), features.width), np.float32),
        senses=device.xp.zeros((int(labels.senses.sum()), features.width), np.float32),
        is_defined=is_defined,
        hints=device.xp.zeros((len(word), HINT_COLUMNS), np.float32),
    )

    def note_topics(chunk: Chunk) -> None:
        topics.rows[chunk.rows] = features(chunk.text_batch, chunk.occurrences)
        if group.hints and tables:
            topics.hints[chunk.rows] = group.hints(chunk, word[chunk.rows], tables)

    batch = linear_batch(pipeline, group, settings, watch, note_topics)
    if is_defined.any():
        described = device.put(np.flatnonzero(np.repeat(is_defined, labels.senses)))
        topics.senses[described] = features.of_texts(pipeline, [text for own in group.descriptions for text in own])
    return batch, topics


def symbol_rows(pipeline: Pipeline, group: Group, watch: Stopwatch) -> SymbolRows:
    """Return a group's symbolic features, which nearest neighbors compare."""
    with watch.stage("annotate"):
        return SymbolRows(pipeline.device, group.labels, symbolic.of_examples(pipeline, group.examples, watch))

"""From words and their pools to groups of uses, each with its typical words and sentences."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from wsdgpu.analysis.discovering.clustering import cluster_rows
from wsdgpu.analysis.suggesting.rows import markable, texts_of
from wsdgpu.core.arrays import arrow_numbers, offsets_of
from wsdgpu.core.progress import progress_bar
from wsdgpu.core.settings import Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.features.vectors import unit_rows
from wsdgpu.formats.tables.groups import SENTENCES
from wsdgpu.formats.writers.groups import UseGroup
from wsdgpu.formats.writers.suggestions import Parts
from wsdgpu.learners.batch import word_seeds
from wsdgpu.models.familiarity import familiarity_of
from wsdgpu.text.words import Word
from wsdgpu.training.groups import batch_with_topics
from wsdgpu.training.spreading import features_and_graph
from wsdgpu.training.trainer import TrainingSet

# Topics are smoothed over each use's neighbors before they are grouped.
NEIGHBOR_SHARE = 0.8
SMOOTHING_STEPS = 3
# A use with less familiarity than this fits none of a model's senses.
LEAST_FAMILIARITY = 0.5
# A word with few uses gets fewer groups.
LEAST_USES_PER_GROUP = 3
TYPICAL_WORD_COUNT = 8
# Typical words are sought among this many words to each side of a use.
NEAR_WORDS = 15
_WORD = re.compile(r"[^\W\d_]{2,30}")


def find_groups(
    data: TrainingSet, count: int, settings: Settings, prototypes: list[np.ndarray] | None = None
) -> dict[str, list[UseGroup]]:
    """Return up to `count` groups for each word of a training set that has only pools, by the word's name.

    With `prototypes` of each word's known senses, only the uses that are unlike all of those are grouped.
    """
    data = replace(data, pools=markable(data.pools))
    found: dict[str, list[UseGroup]] = {}
    spans = [span for batch in data.batches() for span in batch]

    def group_span(span: slice) -> dict[str, list[UseGroup]]:
        return _of_span(data, span, count, settings, prototypes and prototypes[span])

    with progress_bar("Grouping", len(data.inventory.words), "word") as bar:
        for part in data.pipeline.device.map(group_span, spans):
            found |= part
            bar.update(len(part))
    return found


def _of_span(
    data: TrainingSet, span: slice, count: int, settings: Settings, prototypes: list[np.ndarray] | None
) -> dict[str, list[UseGroup]]:
    device = data.pipeline.device
    group = data.group(span)
    labels = group.labels
    found: dict[str, list[UseGroup]] = {word.name: [] for word in group.words}
    if not len(group.examples):
        return found
    batch, topics = batch_with_topics(data.pipeline, group, settings, Stopwatch())
    assert topics, "discovering has word vectors"
    _, graph = features_and_graph(batch, topics, np.ones(len(batch), bool))
    smoothed = unit_rows(device.get(graph.spread(topics.rows, NEIGHBOR_SHARE, SMOOTHING_STEPS)))
    # A use with no known word around it cannot be placed.
    is_grouped = np.count_nonzero(smoothed, axis=1) > 0
    if prototypes:
        word_of_row = device.put(np.repeat(np.arange(len(batch)), labels.rows))
        known = device.put(np.concatenate(prototypes)), device.put(offsets_of([len(own) for own in prototypes]))
        is_grouped &= device.get(familiarity_of(device, topics.rows, word_of_row, *known)) < LEAST_FAMILIARITY

    examples = group.examples.combine_chunks()  # or else each word's `take` would do so again
    seeds = word_seeds(settings.seed, list(found)).view(np.uint64)
    for at, word in enumerate(group.words):
        rows = np.arange(labels.first_row[at], labels.first_row[at + 1])
        if is_grouped[rows].any():
            sentences = [sentence for sentence, _ in texts_of(data.pipeline, examples.take(arrow_numbers(rows)))]
            members = _members(smoothed[rows], is_grouped[rows], count, np.random.default_rng(seeds[at]))
            found[word.name] = _describe(word, members, sentences)
    return found


def _members(topics: np.ndarray, is_grouped: np.ndarray, count: int, random: np.random.Generator) -> list[np.ndarray]:
    """The rows of each group, the largest group first, and within a group the most typical row first."""
    rows = np.flatnonzero(is_grouped)
    clusters = cluster_rows(topics[rows], min(count, max(len(rows) // LEAST_USES_PER_GROUP, 1)), random)
    order = np.argsort(-clusters.cosine, kind="stable")
    members = [rows[order[clusters.cluster[order] == cluster]] for cluster in np.unique(clusters.cluster)]
    return sorted(members, key=len, reverse=True)


def _describe(word: Word, members: list[np.ndarray], sentences: list[Parts]) -> list[UseGroup]:
    near_words = [_near_words(sentence) - set(word.forms) for sentence in sentences]
    overall = Counter(near for words in near_words for near in words)
    groups = []
    for number, rows in enumerate(members, 1):
        share = len(rows) / len(sentences)
        own = Counter(near for row in rows for near in near_words[row])
        shown = [sentences[row] for row in _shown(rows)]
        groups.append(UseGroup(word.lemma, word.given_pos, number, share, _typical(own, overall, share), shown))
    return groups


def _shown(rows: np.ndarray) -> np.ndarray:
    """Rows from all through a group's more typical half, since the most typical few are much alike."""
    reach = max(len(rows) // 2, min(len(rows), len(SENTENCES)))
    return rows[np.unique(np.arange(len(SENTENCES)) * reach // len(SENTENCES))]


def _near_words(sentence: Parts) -> set[str]:
    before, _, after = sentence
    return {*_WORD.findall(before.lower())[-NEAR_WORDS:], *_WORD.findall(after.lower())[:NEAR_WORDS]}


def _typical(own: Counter[str], overall: Counter[str], share: float) -> list[str]:
    """The words that a group has much more often than its share of the uses would have it."""
    evidence = {}
    for near, times in own.items():
        expected = overall[near] * share
        if times > max(1, 1.5 * expected):
            evidence[near] = times * np.log(times / expected) - (times - expected)
    return sorted(evidence, key=lambda near: (-evidence[near], near))[:TYPICAL_WORD_COUNT]

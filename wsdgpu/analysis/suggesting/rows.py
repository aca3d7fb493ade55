"""From words and their pools to the rows of a table of suggestions."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.analysis.suggesting.choosing import choose
from wsdgpu.analysis.suggesting.resemblance import resemblances
from wsdgpu.analysis.suggesting.wanted_words import NO_SENSES
from wsdgpu.core.arrays import arrow_numbers, numbers, offsets_of
from wsdgpu.core.progress import progress_bar
from wsdgpu.core.settings import Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.formats.examples import HEAD_TAG
from wsdgpu.formats.writers.suggestions import Parts, Suggestion
from wsdgpu.formats.writers.xlsx import NOT_IN_XML
from wsdgpu.text.examples import chunks
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.text.words import Word
from wsdgpu.training.groups import linear_batch
from wsdgpu.training.pools import Pools
from wsdgpu.training.standardizing import standardize
from wsdgpu.training.trainer import TrainingSet


def suggestions(data: TrainingSet, count: int, settings: Settings) -> dict[str, list[Suggestion]]:
    """Return up to `count` suggestions for each word, by its name."""
    data = replace(data, pools=markable(data.pools))
    found: dict[str, list[Suggestion]] = {}
    spans = [span for batch in data.batches() for span in batch]
    with progress_bar("Choosing", len(data.inventory.words), "word") as bar:
        for part in data.pipeline.device.map(lambda span: _of_span(data, span, count, settings), spans):
            found |= part
            bar.update(len(part))
    return found


def markable(pools: Pools) -> Pools:
    """Return pools without the texts that have a <head> tag of their own, as web pages do."""
    is_free = pc.invert(pc.match_substring_regex(pools.examples["text"], HEAD_TAG.pattern, ignore_case=True))
    free_before = offsets_of(numbers(is_free.cast(pa.uint8())))
    return Pools(pools.examples.filter(is_free), free_before[pools.first_example])


def _of_span(data: TrainingSet, span: slice, count: int, settings: Settings) -> dict[str, list[Suggestion]]:
    pipeline = data.pipeline
    group = data.group(span)
    found: dict[str, list[Suggestion]] = {word.name: [] for word in group.words}
    if len(group.examples) == group.labels.labeled.sum():
        return found
    batch, _ = standardize(linear_batch(pipeline, group, settings, Stopwatch()))
    picks = choose(batch, resemblances(pipeline, group), count, settings)
    examples = group.examples.combine_chunks()  # or else each word's `take` would do so again
    for at, (word, rows) in enumerate(zip(group.words, picks, strict=True), span.start):
        naming = _naming(word, data.labeled(slice(at, at + 1)))
        senses = () if word.senses == NO_SENSES else word.senses
        texts = texts_of(pipeline, examples.take(arrow_numbers(np.array(rows)))) if rows else []
        found[word.name] = [Suggestion(*naming, senses, rank, *parts) for rank, parts in enumerate(texts, 1)]
    return found


def _naming(word: Word, labeled: pa.Table) -> tuple[str, str, str]:
    """The word, part of speech and item under which new rows join the labeled ones."""
    if not len(labeled):
        return word.lemma, word.given_pos, ""
    pos = pc.max(labeled["pos"]).as_py() or ""
    item = pc.max(labeled["item"]).as_py() or ""
    return word.lemma, pos, "" if pos else item


def texts_of(pipeline: Pipeline, examples: pa.Table) -> list[tuple[Parts, Parts]]:
    """Return the sentence of each example, and its whole context."""
    texts = []
    for rows, text_batch, found in chunks(pipeline, examples):
        start, end = text_batch.start, text_batch.end
        edges = start[found.sentence_start], start[found.first], end[found.last], end[found.sentence_stop - 1]
        wholes = examples["text"][rows].cast(pa.large_binary()).to_pylist()
        within_text = [(edge - text_batch.texts.offsets[:-1]).tolist() for edge in edges]
        for text, sentence_start, word_start, word_end, sentence_end in zip(wholes, *within_text, strict=True):
            word = _tidy(text[word_start:word_end])
            sentence = _tidy(text[sentence_start:word_start]), word, _tidy(text[word_end:sentence_end])
            context = _tidy(text[:word_start]), word, _tidy(text[word_end:])
            texts.append((sentence, context))
    return texts


def _tidy(text: bytes) -> str:
    """Unwrapped and without control characters. An empty line stays where nothing else ends the sentence."""
    clean = re.sub(r"\.\s+", ". ", NOT_IN_XML.sub(" ", text.decode()))
    return re.sub(r"\s+", lambda gap: "\n\n" if gap[0].count("\n") > 1 else " ", clean)

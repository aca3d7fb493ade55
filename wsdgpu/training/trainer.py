"""From labeled examples and pools to a model, in batches that fit the memory budget."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import offsets_of, spans_within
from wsdgpu.core.errors import WsdError, import_extra
from wsdgpu.core.progress import progress_bar
from wsdgpu.core.settings import MOST_ROWS, Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.features.dense import DenseFeatures
from wsdgpu.learners.batch import Labels, padded
from wsdgpu.models.trained import EncoderMark, Model
from wsdgpu.text.inventory import Inventory
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.training.filters import Proposals
from wsdgpu.training.methods import METHODS, Fitted, Group, learners_rows
from wsdgpu.training.notes.notes import take_notes
from wsdgpu.training.pools import CONTEXT_COLUMNS, Pools

# A CPU thread takes about this many rows at a time, whose weights then stay in its caches.
ROWS_PER_THREAD = 6000
# What a row takes while its word is fitted: a fixed part, and parts for each sense and each dense column.
ROW_BYTES, ROW_BYTES_PER_SENSE, ROW_BYTES_PER_DENSE = 4000, 400, 8


@dataclass(frozen=True)
class TrainingSet:
    pipeline: Pipeline
    inventory: Inventory
    pools: Pools
    proposals: Proposals | None = None  # an annotator's labels for the pools
    dense: DenseFeatures | None = None

    def __post_init__(self) -> None:
        if self.rows.max() > MOST_ROWS:
            name = self.inventory.words[self.rows.argmax()].name
            raise WsdError(
                f"{name} has {self.rows.max():,} labeled and unlabeled examples, and the limit is {MOST_ROWS:,}"
            )

    @property
    def rows(self) -> np.ndarray:
        return np.diff(self.inventory.first_example + self.pools.first_example)

    def labeled(self, span: slice) -> pa.Table:
        return self.inventory.examples[slice(*self.inventory.first_example[[span.start, span.stop]])]

    def group(self, span: slice) -> Group:
        inventory, pools = self.inventory, self.pools
        words, edges = inventory.words[span], slice(span.start, span.stop + 1)
        first_labeled, first_pooled = inventory.first_example[edges], pools.first_example[edges]
        first_row = offsets_of(np.diff(first_labeled + first_pooled))
        parts, answers, contexts = [], [], []
        for at, word in enumerate(words):
            labeled = inventory.examples[first_labeled[at] : first_labeled[at + 1]]
            parts += [labeled.select(CONTEXT_COLUMNS), pools.examples[first_pooled[at] : first_pooled[at + 1]]]
            number = {sense: place for place, sense in enumerate(word.senses)}
            for row, senses in enumerate(labeled["senses"].to_pylist(), first_row[at]):
                answers += [(row, number[sense]) for sense in dict.fromkeys(senses)]
            seen: dict[str, int] = {}
            contexts += [seen.setdefault(text, len(seen)) for text in labeled["text"].to_pylist()]
        senses = np.array([len(word.senses) for word in words])
        answer_row, answer_sense = np.array(answers, np.int64).reshape(-1, 2).T
        context = np.array(contexts, np.int64)
        labels = Labels(first_row, np.diff(first_labeled), senses, answer_row, answer_sense, context)
        proposals = self.proposals and self.proposals.part(first_pooled[0], first_pooled[-1])
        return Group(
            words, pa.concat_tables(parts), labels, proposals, self.dense or DenseFeatures(self.pipeline.device)
        )

    def batches(self) -> Iterator[list[slice]]:
        """Spans of words: a list for each batch, with a span for each piece of work in it."""
        device, rows = self.pipeline.device, self.rows
        senses = padded(np.array([len(word.senses) for word in self.inventory.words]))
        row_bytes = (
            ROW_BYTES + ROW_BYTES_PER_SENSE * senses + ROW_BYTES_PER_DENSE * (self.dense.width if self.dense else 0)
        )
        for batch in spans_within(rows * row_bytes, device.memory):
            share = np.inf if device.is_gpu else min(ROWS_PER_THREAD, rows[batch].sum() / (2 * device.threads))
            yield [
                slice(batch.start + span.start, batch.start + span.stop) for span in spans_within(rows[batch], share)
            ]


def featurize(data: TrainingSet, spans: list[slice], settings: Settings, watch: Stopwatch) -> list[Any]:
    def one(span: slice) -> Any:
        parts.append(own := Stopwatch())
        return METHODS[settings.method].featurize(data.pipeline, data.group(span), settings, own)

    features = []
    with watch.interleaved() as parts, progress_bar("Features", spans[-1].stop - spans[0].start, "word") as bar:
        for span, made in zip(spans, data.pipeline.device.map(one, spans), strict=True):
            features.append(made)
            bar.update(span.stop - span.start)
    return features


def fit(data: TrainingSet, spans: list[slice], features: list[Any], settings: Settings) -> Iterator[Fitted]:
    method, words = METHODS[settings.method], data.inventory.words
    work = [(made, words[span], settings) for span, made in zip(spans, features, strict=True)]
    device = data.pipeline.device
    if settings.solver == "sklearn" and not device.is_gpu and data.rows.sum() > ROWS_PER_THREAD:
        # scikit-learn holds the GIL for much of a fit, so only processes give it all the cores.
        joblib = import_extra("joblib", "sklearn")
        parallel = joblib.Parallel(device.threads, return_as="generator", batch_size=1, max_nbytes=None)
        return parallel(joblib.delayed(method.fit)(*arguments) for arguments in work)
    return device.map(lambda arguments: method.fit(*arguments), work)


def describe(
    data: TrainingSet, spans: list[slice], features: list[Any], fitted: list[Fitted], settings: Settings
) -> Iterator[str]:
    """Each word's notes, as JSON."""

    def one(at: int) -> list[dict[str, Any]]:
        return take_notes(data.pipeline, data.labeled(spans[at]), learners_rows(features[at]), fitted[at], settings)

    for notes in data.pipeline.device.map(one, range(len(spans))):
        yield from (json.dumps(word, separators=(",", ":")) for word in notes)


def assemble(data: TrainingSet, fitted: list[Fitted], settings: Settings) -> Model:
    words, labeled, pooled = (
        data.inventory.words,
        np.diff(data.inventory.first_example),
        np.diff(data.pools.first_example),
    )
    reports = [report for part in fitted for report in part.reports]
    report = {
        word.name: {"senses": len(word.senses), "labeled": int(labeled[at]), "pool": int(pooled[at]), **reports[at]}
        for at, word in enumerate(words)
    }
    experts = type(fitted[0].experts).join([part.experts for part in fitted])
    vectors, encoder = (data.dense.vectors, data.dense.encoder) if data.dense else (None, None)
    needed = EncoderMark(encoder.identity, encoder.width) if encoder and settings.method == "encoder" else None
    return Model(words, experts, settings, data.pipeline.name, report, vectors, needed)


def train_model(data: TrainingSet, settings: Settings, watch: Stopwatch, *, with_notes: bool = True) -> Model:
    fitted, notes = list[Fitted](), list[str]()
    with progress_bar("Training", len(data.inventory.words), "word") as bar:
        for spans in data.batches():
            features = featurize(data, spans, settings, watch)
            with watch.stage("fit"):
                for part in fit(data, spans, features, settings):
                    fitted.append(part)
                    bar.update(len(part.reports))
            if with_notes:
                with watch.stage("describe"):
                    notes += describe(data, spans, features, fitted[-len(spans) :], settings)
            del features
    with watch.stage("fit"):
        model = assemble(data, fitted, settings)
    return replace(model, notes=f"[{','.join(notes)}]".encode()) if notes else model

"""From labeled examples and pools to a model, in batches that fit the memory budget."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import spans_within
from wsdgpu.core.errors import WsdError, import_extra
from wsdgpu.core.progress import progress_bar
from wsdgpu.core.settings import MOST_ROWS, Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.features.dense import DenseFeatures
from wsdgpu.learners.batch import padded
from wsdgpu.learners.calibration import Calibration
from wsdgpu.models.familiarity import Prototypes
from wsdgpu.models.trained import EncoderMark, Model
from wsdgpu.text.inventory import Inventory
from wsdgpu.text.pipeline import ENGLISH, Pipeline
from wsdgpu.training.built_in_hints import BuiltInHints
from wsdgpu.training.filters import Proposals
from wsdgpu.training.groups import Group, has_few_labels, labels_of
from wsdgpu.training.method import Fitted
from wsdgpu.training.methods import METHODS
from wsdgpu.training.notes.notes import take_notes
from wsdgpu.training.pools import CONTEXT_COLUMNS, Pools

# A CPU thread takes about this many rows at a time, whose weights then stay in its caches.
ROWS_PER_THREAD = 6000
# Smaller groups would spend their time in Python, where threads only get in each other's way.
LEAST_ROWS_PER_THREAD = 2000
# What a row takes while its word is fitted: a fixed part, and parts for each sense and each dense column.
ROW_BYTES = 4000
ROW_BYTES_PER_SENSE = 400
ROW_BYTES_PER_DENSE = 9
# If some word has few labels, each row also has a place in the teacher's block and in the search for neighbors.
ROW_BYTES_PER_DENSE_WITH_GRAPH = 18
# A word also takes a dense weight for each sense in a teacher and a student for each fold.
BYTES_PER_DENSE_WEIGHT = 32


@dataclass(frozen=True)
class TrainingSet:
    """All that a method learns from. Raises WsdError if a word has more than MOST_ROWS rows."""

    pipeline: Pipeline
    inventory: Inventory
    pools: Pools
    proposals: Proposals | None = None  # an annotator's labels for the pools
    dense: DenseFeatures | None = None
    descriptions: Sequence[tuple[str, ...]] = ()  # of each word's senses; none for a word that is not defined

    def __post_init__(self) -> None:
        if self.rows.max() > MOST_ROWS:
            name = self.inventory.words[self.rows.argmax()].name
            raise WsdError(
                f"{name} has {self.rows.max():,} labeled and unlabeled examples, and the limit is {MOST_ROWS:,}"
            )

    @property
    def rows(self) -> np.ndarray:
        """How many labeled and pool examples each word has."""
        return np.diff(self.inventory.first_example + self.pools.first_example)

    @cached_property
    def _hints(self) -> BuiltInHints | None:
        return BuiltInHints(self.pipeline.device) if self.pipeline.name == ENGLISH else None

    def labeled(self, span: slice) -> pa.Table:
        """The labeled examples of a span of words."""
        first = self.inventory.first_example
        return self.inventory.examples[first[span.start] : first[span.stop]]

    def group(self, span: slice) -> Group:
        """A span of words with their rows."""
        words = self.inventory.words[span]
        first_labeled = self.inventory.first_example[span.start : span.stop + 1]
        first_pooled = self.pools.first_example[span.start : span.stop + 1]
        contexts = self.inventory.examples.select(CONTEXT_COLUMNS)
        parts = []
        for at in range(len(words)):
            parts.append(contexts[first_labeled[at] : first_labeled[at + 1]])
            parts.append(self.pools.examples[first_pooled[at] : first_pooled[at + 1]])
        labels = labels_of(words, self.labeled(span), np.diff(first_labeled), np.diff(first_pooled))
        proposals = self.proposals.part(first_pooled[0], first_pooled[-1]) if self.proposals else None
        dense = self.dense or DenseFeatures(self.pipeline.device)
        return Group(words, pa.concat_tables(parts), labels, proposals, dense, self.descriptions[span], self._hints)

    def batches(self) -> Iterator[list[slice]]:
        """Cut the words into batches that fit the device's memory budget. Each is a list of its groups' spans."""
        senses = padded(np.array([len(word.senses) for word in self.inventory.words]))
        dense_width = self.dense.width if self.dense else 0
        labeled = np.diff(self.inventory.first_example)
        has_graph = any(self.descriptions) or has_few_labels(labeled, self.rows).any()
        per_dense = ROW_BYTES_PER_DENSE_WITH_GRAPH if has_graph else ROW_BYTES_PER_DENSE
        row_bytes = ROW_BYTES + ROW_BYTES_PER_SENSE * senses + per_dense * dense_width
        word_bytes = self.rows * row_bytes + BYTES_PER_DENSE_WEIGHT * senses * dense_width
        for batch in spans_within(word_bytes, self.pipeline.device.memory):
            yield self.group_spans(batch)

    def group_spans(self, batch: slice) -> list[slice]:
        """Cut a batch into groups for the CPU's threads. A GPU takes it whole."""
        device = self.pipeline.device
        if device.is_gpu:
            return [batch]
        rows = self.rows[batch]
        two_for_each_thread = rows.sum() / (2 * device.threads)
        size = min(max(two_for_each_thread, LEAST_ROWS_PER_THREAD), ROWS_PER_THREAD)
        return [slice(batch.start + span.start, batch.start + span.stop) for span in spans_within(rows, size)]


def featurize(data: TrainingSet, spans: list[slice], settings: Settings, watch: Stopwatch) -> list[Any]:
    """Return the features of each span of words, as the settings' method makes them."""
    method = METHODS[settings.method]

    def featurize_group(span: slice) -> Any:
        return method.featurize(data.pipeline, data.group(span), settings, new_watch())

    with watch.interleaved() as new_watch:
        return list(data.pipeline.device.map(featurize_group, spans))


def fit(data: TrainingSet, spans: list[slice], features: list[Any], settings: Settings) -> Iterator[Fitted]:
    """Fit each span of words to its features, on all the device's threads."""
    method = METHODS[settings.method]
    device = data.pipeline.device
    work = [(own, data.inventory.words[span], settings) for span, own in zip(spans, features, strict=True)]
    if _fits_in_processes(data, settings):
        joblib = import_extra("joblib", "sklearn")
        parallel = joblib.Parallel(device.threads, return_as="generator", batch_size=1, max_nbytes=None)
        return parallel(joblib.delayed(method.fit)(*arguments) for arguments in work)
    return device.map(lambda arguments: method.fit(*arguments), work)


def _fits_in_processes(data: TrainingSet, settings: Settings) -> bool:
    """scikit-learn holds the GIL for much of a fit, so only processes give it all the cores."""
    return settings.solver == "sklearn" and not data.pipeline.device.is_gpu and data.rows.sum() > ROWS_PER_THREAD


def describe(
    data: TrainingSet, spans: list[slice], features: list[Any], fitted: list[Fitted], settings: Settings
) -> list[dict[str, Any]]:
    """Return each word's notes for `inspect`."""
    method = METHODS[settings.method]

    def describe_group(at: int) -> list[dict[str, Any]]:
        words = data.inventory.words[spans[at]]
        return take_notes(data.pipeline, words, data.labeled(spans[at]), method.rows(features[at]), fitted[at])

    notes = []
    for group_notes in data.pipeline.device.map(describe_group, range(len(spans))):
        notes += group_notes
    return notes


def assemble(data: TrainingSet, fitted: list[Fitted], settings: Settings) -> Model:
    """Join what was fitted for all the groups, in the order of the words, into a model with no notes."""
    words = data.inventory.words
    labeled = np.diff(data.inventory.first_example).tolist()
    pooled = np.diff(data.pools.first_example).tolist()
    own_figures = [report for part in fitted for report in part.reports]
    report = {
        word.name: {"senses": len(word.senses), "labeled": labeled[at], "pool": pooled[at], **own_figures[at]}
        for at, word in enumerate(words)
    }
    experts: list[Any] = [part.experts for part in fitted]
    dense = data.dense or DenseFeatures(data.pipeline.device)
    encoder = dense.encoder if METHODS[settings.method].labels_with_encoder else None
    prototypes = [part.prototypes for part in fitted if part.prototypes]
    return Model(
        words=words,
        experts=type(experts[0]).join(experts),
        settings=settings.without_folders(keep_encoder=encoder is not None),
        pipeline=data.pipeline.name,
        report=report,
        vectors=dense.vectors,
        encoder=EncoderMark(encoder.identity, encoder.width) if encoder else None,
        calibration=Calibration.join([part.validation.calibration for part in fitted]),
        prototypes=Prototypes.join(prototypes) if prototypes else None,
    )


class _Trained(NamedTuple):
    """What has become of some groups."""

    fitted: list[Fitted]  # for each group
    notes: list[str]  # for each word, as JSON


def train_model(data: TrainingSet, settings: Settings, watch: Stopwatch, *, with_notes: bool = True) -> Model:
    """Train every word, a batch at a time. Raises WsdError if one word alone does not fit the device's memory."""
    device = data.pipeline.device

    def train_groups(spans: list[slice]) -> _Trained:
        own_watch = new_watch()
        features = featurize(data, spans, settings, own_watch)
        with own_watch.stage("fit"):
            parts = list(fit(data, spans, features, settings))
        if not with_notes:
            return _Trained(parts, [])
        with own_watch.stage("describe"):
            own_notes = describe(data, spans, features, parts, settings)
            return _Trained(parts, [json.dumps(word, separators=(",", ":")) for word in own_notes])

    def train_batch(spans: list[slice]) -> list[_Trained]:
        if _fits_in_processes(data, settings):
            return [train_groups(spans)]
        # A thread sees its group through, so features are soon freed, and its Python runs beside the others' kernels.
        trained = []
        for span, group in zip(spans, device.map(train_groups, [[span] for span in spans]), strict=True):
            trained.append(group)
            bar.update(span.stop - bar.n)
        return trained

    fitted: list[Fitted] = []
    notes: list[str] = []
    with watch.interleaved() as new_watch, progress_bar("Training", len(data.inventory.words), "word") as bar:
        for spans in data.batches():
            for trained in _halving_when_short_of_memory(train_batch, data, spans):
                fitted += trained.fitted
                notes += trained.notes
            bar.update(spans[-1].stop - bar.n)
    with watch.stage("fit"):
        model = assemble(data, fitted, settings)
    return replace(model, notes=f"[{','.join(notes)}]".encode()) if notes else model


def _halving_when_short_of_memory(
    work: Callable[[list[slice]], list[_Trained]], data: TrainingSet, spans: list[slice]
) -> list[_Trained]:
    """Do some work on a batch or, if memory runs out, on each half of it. No expert depends on its batch."""
    start, stop = spans[0].start, spans[-1].stop
    try:
        return work(spans)
    except MemoryError:  # CuPy's OutOfMemoryError is one too.
        if stop - start == 1:
            name = data.inventory.words[start].name
            raise WsdError(
                f"not enough memory to train {name}, which has {data.rows[start]:,} examples; try a smaller --pool-size"
            ) from None
    # The halves start only here, where the error no longer keeps the failed batch's arrays alive.
    middle = (start + stop) // 2
    trained = []
    for half in (slice(start, middle), slice(middle, stop)):
        trained += _halving_when_short_of_memory(work, data, data.group_spans(half))
    return trained

"""Each training method as two steps over a group of words: make the features, and fit the experts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from wsdgpu.core.settings import Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.features import sparse, symbolic
from wsdgpu.features.dense import DenseFeatures
from wsdgpu.learners.batch import Batch, Labels, word_seeds
from wsdgpu.learners.bootstrap import History, bootstrap, final_classifier
from wsdgpu.learners.final import fit_supervised
from wsdgpu.learners.neighbor_member import BatchWithSymbols
from wsdgpu.learners.neighbors import Answers, SymbolRows
from wsdgpu.learners.neighbors_selection import choices_of, fit_neighbors
from wsdgpu.text.examples import annotated
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.text.words import Word
from wsdgpu.training.filters import NO_SENSE, Proposals, fit_linear, keep
from wsdgpu.training.teaching import Lesson, teach

NOTHING_ADDED = Answers(*np.zeros((2, 0), np.int64))


@dataclass(frozen=True)
class Group:
    """Words that are fitted together, and their rows."""

    words: list[Word]
    examples: pa.Table
    labels: Labels
    proposals: Proposals | None
    dense: DenseFeatures


class Fitted(NamedTuple):
    experts: Any
    reports: list[dict[str, Any]]  # for each word
    added: Answers = NOTHING_ADDED  # the pool rows that were learned from
    guesses: np.ndarray | None = None  # for each labeled row, if the method cross-validates


class Method(NamedTuple):
    featurize: Callable[[Pipeline, Group, Settings, Stopwatch], Any]
    fit: Callable[[Any, list[Word], Settings], Fitted]
    uses_pool: bool
    uses_lesk: bool = False  # to label the pools first
    uses_vectors: bool = False
    uses_encoder: bool = False


def linear_batch(pipeline: Pipeline, group: Group, settings: Settings, watch: Stopwatch) -> Batch:
    """With the symbolic features as well, if the committee or a filter needs them."""
    device, parts, values = pipeline.device, [], []
    with_symbols = "knn" in settings.committee or group.proposals is not None or settings.filter in ("quality", "ratio")
    dense = device.xp.empty((len(group.examples), group.dense.width), np.float32)
    with watch.stage("annotate"):
        for span, passages, occurrences in annotated(pipeline, group.examples, sparse.REACH):
            with watch.stage("features"):
                parts.append(sparse.close_up(device, sparse.extract(device, passages, occurrences)))
                values += [symbolic.extract(device, passages, occurrences)] if with_symbols else []
                dense[span] = group.dense(passages, occurrences)
    with watch.stage("features"):
        rows = sparse.number_columns(device, parts, device.put(group.labels.first_row))
        if with_symbols:
            return BatchWithSymbols(SymbolRows(device, group.labels, device.xp.concatenate(values)), rows, dense)
        return Batch(device, group.labels, rows, dense)


def lesson(pipeline: Pipeline, group: Group, settings: Settings, watch: Stopwatch) -> Lesson:
    """In distillation the student does without the encoder's columns."""
    batch, hidden = (
        linear_batch(pipeline, group, settings, watch),
        group.dense.encoder_width * (settings.method == "distill"),
    )
    with watch.stage("features"):
        dense = batch.whole.dense
        means, scales = group.dense.standardize(dense, group.labels.first_row)
        teacher = batch.with_dense(dense)
        student = batch.with_dense(dense[:, hidden:].copy()) if hidden else teacher
        topic = group.dense.vectors.values.shape[1] if group.dense.vectors and not hidden else 0
        return Lesson(student, teacher, means[:, hidden:], scales[:, hidden:], topic)


def symbol_rows(pipeline: Pipeline, group: Group, settings: Settings, watch: Stopwatch) -> SymbolRows:
    with watch.stage("annotate"):
        return SymbolRows(pipeline.device, group.labels, symbolic.of_examples(pipeline, group.examples, watch))


def proposed_rows(pipeline: Pipeline, group: Group, settings: Settings, watch: Stopwatch) -> tuple[Any, Any]:
    """The features that `filter_learner` needs, and an annotator's labels for the pools."""
    featurize = symbol_rows if settings.filter_learner == "knn" else linear_batch
    return featurize(pipeline, group, settings, watch), group.proposals


def learners_rows(made: Any) -> Batch | SymbolRows:
    """The rows that the experts are fitted to, from what any method's `featurize` has made."""
    return made[0] if isinstance(made, tuple) else made


def _supervised(batch: Batch, words: list[Word], settings: Settings) -> Fitted:
    return Fitted(fit_supervised(settings.method, batch, settings), [{} for _ in words])


def _bootstrapped(batch: Batch, words: list[Word], settings: Settings) -> Fitted:
    history = bootstrap(batch, settings, word_seeds(settings.seed, [word.name for word in words]))
    reports = []
    for word, rounds in enumerate(history.rounds):
        sizes = history.sizes[: rounds + 1, word].tolist()
        steps = zip(
            sizes, sizes[1:], history.thresholds[:, word].tolist(), history.qualities[:, word].tolist(), strict=False
        )
        log = [{"added": after - before, "threshold": alpha, "q": round(q, 2)} for before, after, alpha, q in steps]
        reports.append({"added": sizes[-1] - sizes[0], "rounds": log})
    return Fitted(final_classifier(batch, history, settings), reports, _added_in_rounds(batch, history))


def _added_in_rounds(batch: Batch, history: History) -> Answers:
    device, labels, matrix = batch.device, batch.labels, batch.whole
    first_added, counts = labels.first_row[:-1] + labels.labeled, history.sizes[-1] - history.sizes[0]
    row = history.rows[device.ranges(device.put(first_added), device.put(counts))[0]]
    ones, start = device.xp.flatnonzero(matrix.targets > 0), matrix.first_target[row]
    return Answers(device.get(row), device.get(ones[device.xp.searchsorted(ones, start)] - start))


def _neighbors(rows: SymbolRows, words: list[Word], settings: Settings, added: Answers | None = None) -> Fitted:
    experts = fit_neighbors(rows, rows.labeled if added is None else rows.with_added(added), settings)
    return Fitted(experts, choices_of(experts))


def _filtered(made: tuple[SymbolRows | BatchWithSymbols, Proposals], words: list[Word], settings: Settings) -> Fitted:
    features, proposals = made
    rows = features if isinstance(features, SymbolRows) else features.symbols
    added = keep(rows, proposals, settings)
    if isinstance(features, SymbolRows):
        fitted = _neighbors(rows, words, settings, added)
    else:
        fitted = Fitted(fit_linear(settings.filter_learner, features, added, settings), [{} for _ in words])
    for name, row in (("annotated", rows.pool[proposals.sense != NO_SENSE]), ("added", added.row)):
        for report, count in zip(fitted.reports, np.bincount(rows.word[row], minlength=len(words)), strict=True):
            report[name] = int(count)
    return fitted._replace(added=added)


def _taught(made: Lesson, words: list[Word], settings: Settings) -> Fitted:
    return Fitted(*teach(made, settings))


METHODS = {
    **dict.fromkeys(("nb", "maxent", "svm"), Method(linear_batch, _supervised, uses_pool=False)),
    "bootstrap": Method(linear_batch, _bootstrapped, uses_pool=True),
    "knn": Method(symbol_rows, _neighbors, uses_pool=False),
    "knn-filter": Method(proposed_rows, _filtered, uses_pool=True, uses_lesk=True),
    "vectors": Method(lesson, _taught, uses_pool=True, uses_vectors=True),
    "encoder": Method(lesson, _taught, uses_pool=False, uses_vectors=True, uses_encoder=True),
    "distill": Method(lesson, _taught, uses_pool=True, uses_vectors=True, uses_encoder=True),
}

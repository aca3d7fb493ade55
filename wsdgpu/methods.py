"""Each training method as two steps over a group of words: make the features, and fit the experts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from wsdgpu.examples import chunks
from wsdgpu.features import sparse
from wsdgpu.learners.batch import Batch, Labels, word_seeds
from wsdgpu.learners.final import fit_supervised
from wsdgpu.semi.bootstrap import bootstrap, final_classifier
from wsdgpu.settings import Settings
from wsdgpu.stopwatch import Stopwatch
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.words import Word


@dataclass(frozen=True)
class Group:
    """Words that are fitted together, and their rows."""

    words: list[Word]
    examples: pa.Table
    labels: Labels


class Fitted(NamedTuple):
    experts: Any
    reports: list[dict[str, Any]]  # for each word


class Method(NamedTuple):
    featurize: Callable[[Pipeline, Group, Settings, Stopwatch], Any]
    fit: Callable[[Any, list[Word], Settings], Fitted]
    uses_pool: bool


def sparse_batch(pipeline: Pipeline, group: Group, settings: Settings, watch: Stopwatch) -> Batch:
    device, parts = pipeline.device, []
    with watch.stage("annotate"):
        for _, passages, occurrences in chunks(pipeline, group.examples):
            pipeline.annotate(passages, occurrences, sparse.REACH)
            with watch.stage("features"):
                parts.append(sparse.close_up(device, sparse.extract(device, passages, occurrences)))
    with watch.stage("features"):
        return Batch(device, group.labels, sparse.number_columns(device, parts, device.put(group.labels.first_row)))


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
    return Fitted(final_classifier(batch, history, settings), reports)


METHODS = {
    **dict.fromkeys(("nb", "maxent", "svm"), Method(sparse_batch, _supervised, uses_pool=False)),
    "bootstrap": Method(sparse_batch, _bootstrapped, uses_pool=True),
}

"""The bootstrapping of Le et al. (2008), in which a committee labels the pool round by round."""

from typing import Any

import numpy as np

from wsdgpu.core.settings import Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.learners.batch import Batch, word_seeds
from wsdgpu.learners.bootstrap import History, bootstrap, final_classifier
from wsdgpu.learners.cross_validation import describe_cross_validation, validate_linear
from wsdgpu.learners.neighbors import Answers
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.text.words import Word
from wsdgpu.training.groups import Group, linear_batch
from wsdgpu.training.method import Fitted, Method


class Bootstrap(Method):
    """Only the final classifier is calibrated. The rounds compare the committee's own support with the thresholds."""

    uses_pool = True

    def featurize(self, pipeline: Pipeline, group: Group, settings: Settings, watch: Stopwatch) -> Batch:
        return linear_batch(pipeline, group, settings, watch)

    def fit(self, features: Batch, words: list[Word], settings: Settings) -> Fitted:
        seeds = word_seeds(settings.seed, [word.name for word in words])
        history = bootstrap(features, settings, seeds)
        experts = final_classifier(features, history, settings)
        validation, _ = validate_linear(settings.final_learner, features, settings)
        return Fitted(experts, validation, _reports(history), _added_rows(features, history))

    def describe_validation(self, settings: Settings, *, has_added: bool) -> str:
        return describe_cross_validation(settings.final_learner, has_added=has_added)


def _reports(history: History) -> list[dict[str, Any]]:
    """For each word, how many rows each round added, and with which threshold and q."""
    added = np.diff(history.sizes, axis=0).T.tolist()
    thresholds = history.thresholds.T.tolist()
    qualities = history.qualities.T.tolist()
    reports = []
    for word, count in enumerate(history.rounds.tolist()):
        rounds = [
            {"added": added[word][at], "threshold": thresholds[word][at], "q": round(qualities[word][at], 2)}
            for at in range(count)
        ]
        reports.append({"added": sum(added[word]), "rounds": rounds})
    return reports


def _added_rows(batch: Batch, history: History) -> Answers:
    """The pool rows that the rounds accepted, with the senses that the committee gave them."""
    device = batch.device
    first_added = batch.labels.first_row[:-1] + batch.labels.labeled
    counts = history.sizes[-1] - history.sizes[0]
    places, _ = device.ranges(device.put(first_added), device.put(counts))
    rows = history.rows[places]
    # An added row has one target above zero, whose place within the row is its sense.
    positive = device.xp.flatnonzero(batch.whole.targets > 0)
    first_target = batch.whole.first_target[rows]
    senses = positive[device.xp.searchsorted(positive, first_target)] - first_target
    return Answers(device.get(rows), device.get(senses))


METHOD = Bootstrap()

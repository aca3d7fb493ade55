"""Le et al. 2008: Algorithm 5 and its procedures, for a batch of words. Algorithm 1 is the same loop with parts off."""

from dataclasses import dataclass

import numpy as np

from wsdgpu.core.device import Array
from wsdgpu.core.settings import RULES, Settings
from wsdgpu.learners.batch import Batch
from wsdgpu.learners.final import fit_experts
from wsdgpu.learners.linear_experts import LinearExperts
from wsdgpu.learners.neighbor_member import NeighborMember
from wsdgpu.learners.solvers import make_fit, native_bayes
from wsdgpu.learners.validation import score_factors
from wsdgpu_kernels.learners import bootstrap as kernels
from wsdgpu_kernels.learners.linear import Subsets


@dataclass(frozen=True)
class History:
    """Each word's labeled sets L0, L1, ... are ever longer beginnings of its stretch of `rows`."""

    rows: Array
    sizes: np.ndarray  # by round and word. Once a word has stopped, its size repeats
    thresholds: np.ndarray  # by round after L0 and word: the alpha that was chosen
    qualities: np.ndarray  # likewise, the q that was reached

    @property
    def rounds(self) -> np.ndarray:
        """How many rounds added rows to each word."""
        return (np.diff(self.sizes, axis=0) > 0).sum(axis=0)


def bootstrap(batch: Batch, settings: Settings, seeds: np.ndarray) -> History:
    """Algorithm 5, steps 1 to 11."""
    device, xp, labels = batch.device, batch.device.xp, batch.labels
    rows, first, pool_start = batch.labeled_rows(np.arange(len(batch)))
    pool_stop, word_seeds = device.put(labels.first_row[1:]), device.put(seeds)
    sample_size = min(settings.sample_size or np.inf, int((labels.rows - labels.labeled).max()))
    stop, q, active = pool_start, xp.zeros(len(batch), np.float32), pool_start < pool_stop
    sizes, thresholds, qualities = [stop - first], list[Array](), list[Array]()
    if sample_size:
        extendibility, data_evaluate = (
            Extendibility(batch, settings, int(sample_size)),
            DataEvaluate(batch, settings, 1),
        )
    while len(thresholds) < settings.max_rounds and bool(active.any()):
        sample = Subsets(rows, stop, xp.where(active, xp.minimum(stop + sample_size, pool_stop), stop))
        device.run(kernels.draw, len(batch), sample, pool_stop, word_seeds, len(thresholds))
        added, threshold = extendibility(Subsets(rows, first, xp.where(active, stop, first)), sample)
        last_q, q = q, data_evaluate(Subsets(rows, pool_start, xp.where(added > 0, stop + added, pool_start)))
        accepted = q > last_q if settings.stop_rule else added > 0
        stop = xp.where(accepted, stop + added, stop)
        active = accepted & (stop < pool_stop)
        sizes.append(stop - first)
        thresholds.append(threshold)
        qualities.append(q)
    return History(
        rows,
        *(np.array([device.get(one) for one in log]).reshape(-1, len(batch)) for log in (sizes, thresholds, qualities)),
    )


def final_classifier(batch: Batch, history: History, settings: Settings) -> LinearExperts:
    """Algorithm 5, step 12. Step 13, the combination, happens in labeling."""
    number, last = np.arange(len(history.sizes)), history.rounds[:, None]
    kept = {"last": number == last, "two": (number == 0) | (number == last), "all": number <= last}[settings.final]
    word, chosen = np.nonzero(kept)
    start, put = batch.labels.first_row[word], batch.device.put
    subsets = Subsets(history.rows, put(start), put(start + history.sizes[chosen, word]))
    return fit_experts(settings.final_learner, batch, subsets, kept.sum(axis=1), settings)


class DataEvaluate:
    """Procedure 3, for `count` added sets a word: train naive Bayes on each, and test it on the original rows."""

    def __init__(self, batch: Batch, settings: Settings, count: int) -> None:
        word = np.repeat(np.arange(len(batch)), count)
        self.jobs = batch.inner_jobs(word, batch.labeled_columns[word], batch.labels.rows[word])
        self.fit, self.original = native_bayes(self.jobs, settings), batch.labeled_rows(word)

    def __call__(self, added: Subsets) -> Array:
        jobs = self.jobs
        q = jobs.device.xp.empty(len(jobs.word), np.float32)
        self.fit(added)
        jobs.device.run(kernels.quality, len(q), jobs.matrix, added, jobs.linear, self.original, q)
        return q


class Extendibility:
    """Procedure 4: label a sample, and find the threshold whose examples are worth the most."""

    def __init__(self, batch: Batch, settings: Settings, sample_size: int) -> None:
        self.batch, self.settings = batch, settings
        device, xp, labels = batch.device, batch.device.xp, batch.labels
        self.committee = Committee(batch, settings, sample_size)
        # Descending, so that of equally good thresholds the strictest wins.
        self.thresholds = device.put(sorted(set(settings.thresholds), reverse=True), np.float64)
        self.data_evaluate = DataEvaluate(batch, settings, len(self.thresholds))
        original = np.zeros((len(batch), batch.width.max()), np.float32)
        np.add.at(original, (labels.answer_word, labels.answer_sense), 1)
        self.original = device.put(original)
        self.keys = xp.empty((len(batch), sample_size), np.int64)
        start = xp.arange(len(batch) * len(self.thresholds)) * sample_size
        self.chosen = Subsets(xp.empty(len(start) * sample_size, np.int64), start, start.copy())
        self.places = xp.empty(len(self.chosen.rows), np.int32)

    def __call__(self, labeled: Subsets, sample: Subsets) -> tuple[Array, Array]:
        """Move each word's best examples to the front of its sample. Return their number, and their threshold."""
        device, xp, words, chosen = self.batch.device, self.batch.device.xp, len(self.batch), self.chosen
        sizes = xp.zeros((len(chosen.start), self.original.shape[1]), np.int32)
        committee = self.committee.trained_on(labeled, sample)
        device.run(
            kernels.propose, self.keys.size, self.batch.shared, sample, committee, self.thresholds, self.keys, sizes
        )
        if self.settings.resize:
            device.run(kernels.resize, len(sizes), self.original, sizes, float(self.settings.resize_tolerance))
        device.run(kernels.select, len(sizes), sample, xp.sort(self.keys, axis=1), sizes, chosen, self.places)
        level = self.data_evaluate(chosen).reshape(words, -1).argmax(axis=1)
        best = xp.arange(words) * len(self.thresholds) + level
        device.run(kernels.move_to_front, words, sample, chosen, self.places, best)
        return (chosen.stop - chosen.start)[best], self.thresholds[level]


class Committee:
    """The classifier h of Procedure 4: one learner, or several under a combination rule."""

    def __init__(self, batch: Batch, settings: Settings, sample_size: int) -> None:
        device, word = batch.device, np.arange(len(batch))
        learners = [learner for learner in settings.committee if learner != "knn"]
        self._neighbors = [NeighborMember(batch, settings) for learner in settings.committee if learner == "knn"]
        size = int((batch.weight_rows(batch.shared_columns) * batch.width).sum())
        weights = device.zeros(len(learners) * size)
        jobs = [
            batch.inner_jobs(word, batch.shared_columns, batch.labels.rows, weights[at * size :])
            for at in range(max(len(learners), 1))  # The first also tells the kernel each word's width.
        ]
        self._fits = [make_fit(learner, own, settings) for learner, own in zip(learners, jobs, strict=False)]
        factors = device.put([score_factors(learner, batch, settings) for learner in learners], np.float32)
        members = len(settings.committee)
        support = device.xp.empty((len(batch) * sample_size, members * int(batch.width.max())), np.float32)
        self._arrays = kernels.Committee(
            jobs[0].linear,
            size,
            factors.reshape(-1, len(batch)),
            support,
            members,
            RULES.index(settings.committee_rule),
        )

    def trained_on(self, labeled: Subsets, sample: Subsets) -> kernels.Committee:
        for fit in self._fits:
            fit(labeled)
        for member, neighbors in enumerate(self._neighbors, len(self._fits)):
            neighbors.fill(labeled, sample, self._arrays.support, member)
        return self._arrays

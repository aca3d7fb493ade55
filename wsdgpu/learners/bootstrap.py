"""Le et al. 2008: Algorithm 5 and its procedures, for a batch of words. Algorithm 1 is the same loop with parts off."""

from dataclasses import dataclass

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.device import Array
from wsdgpu.core.settings import RULES, Settings
from wsdgpu.learners.batch import Batch, Jobs
from wsdgpu.learners.final import fit_experts
from wsdgpu.learners.linear_experts import LinearExperts
from wsdgpu.learners.neighbor_member import NeighborMember
from wsdgpu.learners.solvers import BayesFit, make_committee_fits
from wsdgpu.learners.validation import score_factors
from wsdgpu_kernels.learners import bootstrap as kernels
from wsdgpu_kernels.learners.linear import Subsets


@dataclass(frozen=True)
class History:
    """What bootstrapping did. Each word's labeled sets L0, L1, ... are ever longer beginnings of its part of `rows`."""

    rows: Array
    sizes: np.ndarray  # [1 + rounds, words] of the labeled sets. Once a word has stopped, its size repeats
    thresholds: np.ndarray  # [rounds, words] the alpha that was chosen
    qualities: np.ndarray  # [rounds, words] the q that was reached

    @property
    def rounds(self) -> np.ndarray:
        """How many rounds added rows to each word."""
        return (np.diff(self.sizes, axis=0) > 0).sum(axis=0)


def bootstrap(batch: Batch, settings: Settings, seeds: np.ndarray) -> History:
    """Algorithm 5, steps 1 to 11. The labels that it gives to pool rows go into the batch's targets.

    `seeds` has one for each word.
    """
    device = batch.device
    labels = batch.labels
    state = _first_state(batch, seeds)
    thresholds = _descending_thresholds(settings)
    shape = settings.max_rounds, len(batch)
    log = kernels.Log(*(device.xp.zeros(shape, dtype) for dtype in (np.int64, np.int64, np.float32)))
    largest_pool = int((labels.rows - labels.labeled).max())
    sample_size = min(settings.sample_size or largest_pool, largest_pool)
    rounds = _run_rounds(batch, settings, sample_size, state, log) if sample_size else 0
    return History(
        rows=state.rows,
        sizes=np.vstack([labels.labeled, device.get(log.sizes[:rounds])]),
        thresholds=thresholds[device.get(log.thresholds[:rounds])],
        qualities=device.get(log.qualities[:rounds]),
    )


def _run_rounds(batch: Batch, settings: Settings, sample_size: int, state: kernels.State, log: kernels.Log) -> int:
    """Run the main loop until every word has stopped, and return the number of rounds."""
    device = batch.device
    extendibility = Extendibility(batch, settings, sample_size)
    data_evaluate = DataEvaluate(batch, settings, sets_per_word=1, only_grow=True)
    all_added = Subsets(state.rows, state.added_start, state.trial_stop)

    def one_round() -> None:
        device.run(kernels.draw, len(batch), state, sample_size)
        extendibility(state, log)
        q = data_evaluate(all_added)
        device.run(kernels.end_round, len(batch), state, q, bool(settings.stop_rule), log)

    next_round = device.replayable(one_round) if extendibility.committee.is_all_kernels else one_round
    rounds = 0
    while rounds < settings.max_rounds and bool((state.training_stop > state.first).any()):
        next_round()
        rounds += 1
    return rounds


def final_classifier(batch: Batch, history: History, settings: Settings) -> LinearExperts:
    """Algorithm 5, step 12. Step 13, the combination, happens in labeling."""
    put = batch.device.put
    number = np.arange(len(history.sizes))
    last = history.rounds[:, None]
    is_member = {"last": number == last, "two": (number == 0) | (number == last), "all": number <= last}[settings.final]
    word, member_round = np.nonzero(is_member)
    start = batch.labels.first_row[word]
    subsets = Subsets(history.rows, put(start), put(start + history.sizes[member_round, word]))
    return fit_experts(settings.final_learner, batch, subsets, is_member.sum(axis=1), settings)


class DataEvaluate:
    """Procedure 3, for some sets of added rows of each word: train naive Bayes on each, and test it on the labels.

    With `only_grow`, each call's sets must begin with those of the last call, and only their new rows are counted.
    """

    def __init__(self, batch: Batch, settings: Settings, sets_per_word: int, *, only_grow: bool = False) -> None:
        xp = batch.device.xp
        word = np.repeat(np.arange(len(batch)), sets_per_word)
        original_counts = batch.labels.labeled[word]
        self._jobs = batch.inner_jobs(word, batch.labeled_columns[word], batch.labels.rows[word])
        self._fit = BayesFit(self._jobs, settings, keep_counts=only_grow)
        self._original = batch.labeled_rows(word)
        self._scoring = _scoring(self._jobs, original_counts, np.ones((1, len(word))), distance=0)
        self._scores = xp.empty((int(original_counts.sum()), int(batch.width.max())), np.float32)
        self._q = xp.empty(len(word), np.float32)

    def __call__(self, added: Subsets) -> Array:
        """Return the q of each set, in an array that the next call overwrites."""
        run = self._jobs.device.run
        arguments = self._jobs.matrix, added, self._original, self._scoring, self._scores
        self._fit(added)
        run(kernels.score_chunks, len(self._scoring.job), *arguments)
        run(kernels.quality, len(self._q), *arguments, self._q)
        return self._q


class Extendibility:
    """Procedure 4: label a sample, and find the threshold whose examples are worth the most."""

    def __init__(self, batch: Batch, settings: Settings, sample_size: int) -> None:
        device = batch.device
        xp = device.xp
        self.committee = Committee(batch, settings, sample_size)
        self._batch = batch
        self._settings = settings
        self._thresholds = device.put(_descending_thresholds(settings))
        self._data_evaluate = DataEvaluate(batch, settings, sets_per_word=len(self._thresholds))
        original_sizes = np.zeros((len(batch), batch.width.max()), np.float32)
        np.add.at(original_sizes, (batch.labels.answer_word, batch.labels.answer_sense), 1)
        self._original_sizes = device.put(original_sizes)
        levels = len(batch) * len(self._thresholds)
        self._keys = xp.empty((len(batch), sample_size), np.int64)
        self._sizes = xp.zeros((levels, original_sizes.shape[1]), np.int32)
        start = xp.arange(levels) * sample_size
        self._chosen = Subsets(xp.empty(levels * sample_size, np.int64), start, start.copy())
        self._places = xp.empty(levels * sample_size, np.int32)

    def __call__(self, state: kernels.State, log: kernels.Log) -> None:
        """Move the best examples of each word's sample to the front of its pool, up to `state.trial_stop`."""
        run = self._batch.device.run
        words = len(self._batch)
        levels = len(self._sizes)
        labeled = Subsets(state.rows, state.first, state.training_stop)
        sample = Subsets(state.rows, state.pool_start, state.sample_stop)
        opinions = self.committee.classify(labeled, sample)
        candidates = self._keys, self._sizes
        run(kernels.propose, self._keys.size, self._batch.shared, sample, opinions, self._thresholds, *candidates)
        run(kernels.sort_keys, words, sample, self._keys)
        if self._settings.resize:
            run(kernels.resize, levels, self._original_sizes, self._sizes, float(self._settings.resize_tolerance))
        run(kernels.select, levels, sample, *candidates, self._chosen, self._places)
        q = self._data_evaluate(self._chosen)
        run(kernels.choose_threshold, words, state, q, self._chosen, self._places, log)


class Committee:
    """The classifier h of Procedure 4: one learner, or several under a combination rule."""

    def __init__(self, batch: Batch, settings: Settings, sample_size: int) -> None:
        device = batch.device
        learners = [learner for learner in settings.committee if learner != "knn"]
        self._neighbors = [NeighborMember(batch, settings) for learner in settings.committee if learner == "knn"]
        self.is_all_kernels = settings.solver == "native" and not self._neighbors
        distance = int((batch.weight_rows(batch.shared_columns) * batch.width).sum())
        weights = device.zeros(len(learners) * distance)
        self._jobs = batch.inner_jobs(np.arange(len(batch)), batch.shared_columns, batch.labels.rows, weights)
        self._fits = make_committee_fits(learners, self._jobs, distance, settings)
        factors = np.array([score_factors(learner, batch, settings) for learner in learners]).reshape(-1, len(batch))
        self._scoring = _scoring(self._jobs, np.full(len(batch), sample_size), factors, distance)
        members = len(settings.committee)
        self._opinions = kernels.Committee(
            support=device.xp.empty((len(batch) * sample_size, members * int(batch.width.max())), np.float32),
            width=self._jobs.linear.width,
            linear_members=len(learners),
            members=members,
            rule=RULES.index(settings.committee_rule),
        )

    def classify(self, labeled: Subsets, sample: Subsets) -> kernels.Committee:
        """Train the members on the labeled rows, and return their opinions of the sample."""
        support = self._opinions.support
        for fit in self._fits:
            fit(labeled)
        chunks = len(self._scoring.job)
        self._jobs.device.run(kernels.score_chunks, chunks, self._jobs.matrix, labeled, sample, self._scoring, support)
        for member, neighbors in enumerate(self._neighbors, self._opinions.linear_members):
            neighbors.fill(labeled, sample, support, member)
        return self._opinions


def _descending_thresholds(settings: Settings) -> np.ndarray:
    """In this order, the strictest of equally good thresholds wins."""
    return np.array(sorted(set(settings.thresholds), reverse=True), np.float64)


def _first_state(batch: Batch, seeds: np.ndarray) -> kernels.State:
    device = batch.device
    first = batch.labels.first_row[:-1]
    pool_start = first + batch.labels.labeled
    pool_stop = batch.labels.first_row[1:]

    def copy_of(values: np.ndarray) -> Array:
        return device.put(np.array(values, np.int64))

    return kernels.State(
        rows=device.xp.arange(int(pool_stop[-1])),
        first=copy_of(first),
        added_start=copy_of(pool_start),
        pool_start=copy_of(pool_start),
        pool_stop=copy_of(pool_stop),
        training_stop=copy_of(np.where(pool_start < pool_stop, pool_start, first)),
        sample_stop=copy_of(pool_start),
        trial_stop=copy_of(pool_start),
        q=device.xp.zeros(len(batch), np.float32),
        rounds=device.xp.zeros(len(batch), np.int64),
        seeds=copy_of(seeds),
    )


def _scoring(jobs: Jobs, row_counts: np.ndarray, factors: np.ndarray, distance: int) -> kernels.Scoring:
    """Plan the scoring of up to `row_counts` rows by each job. `factors` is [members, jobs]."""
    put = jobs.device.put
    chunk_counts = -(-row_counts // kernels.CHUNK_ROWS)
    job = np.repeat(np.arange(len(jobs)), chunk_counts)
    first_place = (np.arange(len(job)) - offsets_of(chunk_counts)[job]) * kernels.CHUNK_ROWS
    first_output = offsets_of(row_counts)
    return kernels.Scoring(
        put(job), put(first_place), put(first_output), jobs.linear, distance, put(factors, np.float32)
    )

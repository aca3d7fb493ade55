"""Following the rounds of bootstrapping, for Figures 2 and 3 of Le et al. (2008)."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import arrow_numbers
from wsdgpu.core.device import Device
from wsdgpu.core.settings import PAPER_MODELS, Settings
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.formats.labeled import read_examples
from wsdgpu.learners.batch import Batch, word_seeds
from wsdgpu.learners.bootstrap import History, bootstrap
from wsdgpu.text.inventory import take_inventory
from wsdgpu.text.pipeline import ENGLISH, Pipeline
from wsdgpu.training.pools import CONTEXT_COLUMNS, Pools
from wsdgpu.training.trainer import TrainingSet, featurize

FIGURE_2_ROUNDS = 5
FIGURE_3_LABELED = 200
FIGURE_3_HELD_OUT = 100  # The paper sets these aside as a test set, which the figure does not use.


def _last_labeled_set(batch: Batch, history: History, word: int) -> tuple[np.ndarray, np.ndarray]:
    """A word's labeled rows in the order in which they came, numbered within the word, and their targets by sense."""
    get = batch.device.get
    first = batch.labels.first_row[word]
    rows = get(history.rows)[first : first + history.sizes[-1, word]]
    first_target = get(batch.whole.first_target)[rows]
    targets = get(batch.whole.targets)[first_target[:, None] + np.arange(batch.width[word])]
    return rows - first, targets


def extended(curve: Sequence[float], length: int) -> np.ndarray:
    """Lengthen a word's figures by round. Once the word has stopped, its last figure stands."""
    return np.pad(curve, (0, length - len(curve)), mode="edge")


def largest_shares(batch: Batch, history: History) -> np.ndarray:
    """Figure 2. Return, by word and round from 0 to 5, the largest sense's share of the labeled set."""
    curves = []
    for word in range(len(batch)):
        _, targets = _last_labeled_set(batch, history, word)
        counts = [targets[:size].sum(axis=0) for size in history.sizes[:, word]]
        shares = [by_sense.max() / by_sense.sum() for by_sense in counts]
        curves.append(extended(shares, FIGURE_2_ROUNDS + 1))
    return np.array(curves)


def error_rates(path: Path, device: Device, settings: Settings, seeds: Sequence[int]) -> dict[str, list[list[float]]]:
    """Figure 3, for the file of one fully labeled word.

    Return, by model, seed and round, the share of wrong labels among all that were added up to that round. The models
    run with their stop rule, as section 5.1 has it, so the lists of rounds differ in length.
    """
    examples = read_examples(path)
    pipeline = Pipeline(ENGLISH, device)
    rates: dict[str, list[list[float]]] = {"M2-single": [], "M2-combined": []}
    for seed in seeds:
        order = np.random.default_rng(seed).permutation(len(examples))
        shuffled: pa.Table = examples.take(arrow_numbers(order))
        inventory = take_inventory(pipeline, shuffled[:FIGURE_3_LABELED])
        (word,) = inventory.words
        pool = shuffled[FIGURE_3_LABELED + FIGURE_3_HELD_OUT :]
        gold = pool["senses"].to_pylist()
        data = TrainingSet(pipeline, inventory, Pools(pool.select(CONTEXT_COLUMNS), np.array([0, len(pool)])))
        (batch,) = featurize(data, [slice(0, 1)], settings, Stopwatch())
        for model, by_seed in rates.items():
            history = bootstrap(batch, replace(settings, **PAPER_MODELS[model]), word_seeds(seed, [word.name]))
            rows, targets = _last_labeled_set(batch, history, 0)
            added_rows = rows[FIGURE_3_LABELED:] - FIGURE_3_LABELED
            added_senses = targets[FIGURE_3_LABELED:].argmax(axis=1)
            is_wrong = [
                word.senses[sense] not in gold[row] for row, sense in zip(added_rows, added_senses, strict=True)
            ]
            added_by_round = history.sizes[1 : history.rounds[0] + 1, 0] - FIGURE_3_LABELED
            by_seed.append([float(np.mean(is_wrong[:added])) for added in added_by_round])
    return rates

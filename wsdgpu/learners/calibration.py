"""Turning an expert's support for each sense into probabilities that mean what they say.

A probability is `(1 - share) * tempered + share / senses`, where `tempered` is the support raised to a power and
scaled to a sum of 1. The power and the share are fitted for each word, so that the best sense's probability predicts
whether it is right on held-out rows. Neither changes the order of the senses.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.device import Array, Device
from wsdgpu.learners.batch import Labels
from wsdgpu.learners.folds import labeled_places, labeled_words
from wsdgpu_kernels.learners import calibration as kernels

NO_GUESS = -1
# What is tried for each word: logarithms of multiples of the usual power, and log odds of the share.
POWER_STEPS = np.linspace(-2, 1.5, 15)
SHARE_LOG_ODDS = np.linspace(-6, 2, 17)
# How firmly each leans on its usual value. A word's own rows outweigh that as they grow in number.
POWER_PRIOR_STRENGTH = 4.0
SHARE_PRIOR_STRENGTH = 1.0
# The usual power is stated for the first number of labeled rows, and is known to fall up to the second.
REFERENCE_ROWS = 25
MOST_MEASURED_ROWS = 300


class Prior(NamedTuple):
    """A learner's usual values. They gave the least log loss on held-out parts of the Senseval training sets."""

    power: float
    power_decay: float  # The power is in proportion to `rows ** -power_decay`, since scores grow with more rows.
    share_rows: float  # The share's odds are this over the number of rows, since few rows miss whole senses.


PRIORS = {
    "nb": Prior(power=0.12, power_decay=0.0, share_rows=5),
    "maxent": Prior(power=0.8, power_decay=0.3, share_rows=3),
    "svm": Prior(power=0.8, power_decay=0.3, share_rows=3),
    "knn": Prior(power=1.2, power_decay=0.1, share_rows=12),
}


@dataclass(frozen=True)
class Calibration:
    """Two float32 numbers for each word, on the host."""

    power: np.ndarray
    uniform_share: np.ndarray

    @classmethod
    def join(cls, parts: Sequence["Calibration"]) -> "Calibration":
        """Put several groups of words one after another."""
        power = np.concatenate([part.power for part in parts])
        return cls(power, np.concatenate([part.uniform_share for part in parts]))

    def is_sound(self, words: int) -> bool:
        """Whether these arrays, which may come from a damaged file, give probabilities for that many words."""
        if any((array.dtype, array.shape) != (np.float32, (words,)) for array in (self.power, self.uniform_share)):
            return False
        has_power = (self.power > 0) & (self.power < 100)
        has_share = (self.uniform_share >= 0) & (self.uniform_share < 1)
        return bool((has_power & has_share).all())


class Validation(NamedTuple):
    """What cross-validation found for a group of words."""

    guesses: np.ndarray  # for each labeled row, its best sense when held out, or NO_GUESS
    calibration: Calibration


class Calibrator:
    """A calibration on a device. `senses` is how many each word has."""

    def __init__(self, device: Device, calibration: Calibration, senses: np.ndarray) -> None:
        self._device = device
        self._arrays = device.put(senses), device.put(calibration.power), device.put(calibration.uniform_share)

    def apply(self, support: Array, word: Array) -> None:
        """Replace [row, sense] support by probabilities, in place. Each row keeps its best sense."""
        self._device.run(kernels.calibrate_rows, len(word), support, word, *self._arrays)


def is_right(labels: Labels, guesses: np.ndarray) -> np.ndarray:
    """For each labeled row, whether its guess is one of its senses."""
    _, row_of_answer = labeled_places(labels)
    right = np.zeros(len(guesses), bool)
    right[row_of_answer[labels.answer_sense == guesses[row_of_answer]]] = True
    return right


def count_right(labels: Labels, guesses: np.ndarray) -> np.ndarray:
    """For each word, how many of its labeled rows have a right guess."""
    return np.bincount(labeled_words(labels)[is_right(labels, guesses)], minlength=len(labels))


def calibrate(
    device: Device, labels: Labels, support: Array, is_held_out: np.ndarray, learner: str, further_rows: Any = 0
) -> Validation:
    """Fit each word's calibration to a learner's held-out support, which is [labeled row, sense] on the device.

    Only the rows with `is_held_out` count. A word with none gets the learner's usual values. `further_rows` is how
    many labeled rows each word's other evidence is worth.
    """
    prior = PRIORS[learner]
    powers = (prior.power * np.exp(POWER_STEPS)).astype(np.float32)
    shares = (1 / (1 + np.exp(-SHARE_LOG_ODDS))).astype(np.float32)
    guesses = np.where(is_held_out, device.get(support.argmax(axis=1)), NO_GUESS)
    outcomes = np.where(is_held_out, is_right(labels, guesses), kernels.NOT_HELD_OUT).astype(np.int8)

    senses = device.put(labels.senses)
    best = device.xp.empty((len(support), len(powers)), np.float32)
    word = device.put(labeled_words(labels))
    device.run(kernels.temper_best, best.size, support, word, senses, device.put(powers), best)
    losses = device.xp.empty((len(labels), len(powers) * len(shares)), np.float32)
    first = device.put(offsets_of(labels.labeled))
    device.run(
        kernels.best_sense_loss, losses.size, best, device.put(outcomes), first, senses, device.put(shares), losses
    )

    penalized = device.get(losses) + _penalties(prior, labels.labeled + further_rows)
    chosen_power, chosen_share = np.divmod(penalized.argmin(axis=1), len(shares))
    return Validation(guesses, Calibration(powers[chosen_power], shares[chosen_share]))


def _penalties(prior: Prior, rows: np.ndarray) -> np.ndarray:
    """[word, power * share]: how far each pair lies from the usual one for a word with that many labeled rows."""
    usual_step = -prior.power_decay * np.log(np.minimum(rows, MOST_MEASURED_ROWS) / REFERENCE_ROWS)
    usual_log_odds = np.log(prior.share_rows / rows)
    by_power = POWER_PRIOR_STRENGTH * (POWER_STEPS - usual_step[:, None]) ** 2
    by_share = SHARE_PRIOR_STRENGTH * (SHARE_LOG_ODDS - usual_log_odds[:, None]) ** 2
    return (by_power[:, :, None] + by_share[:, None, :]).reshape(len(rows), -1)

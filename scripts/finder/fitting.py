"""Fitting the finder's logistic regression, where a question may have several right answers."""

from typing import NamedTuple

import numpy as np
import torch

from scripts.finder.questions import HASHED_BITS, NO_FEATURE
from wsdgpu_kernels.lexicon.lexemes import NOTHING, READINGS
from wsdgpu_kernels.lexicon.readings import LARGEST_WEIGHT, WEIGHT_STEP

# These were chosen on held-out texts of SemCor.
ROW_BITS = 17
EPOCHS = 3
BATCH_SIZE = 1024
LEARNING_RATE = 0.08
# Adagrad starts from this sum of squares, which keeps the steps of small gradients small.
INITIAL_SQUARES = 1.0
DROPOUT = 0.1
# Scores are divided by this, since other annotators agree with the model less often than SemCor's do.
TEMPERATURE = 1.1
IMPOSSIBLE = -1e4


class Examples(NamedTuple):
    """Questions with known answers."""

    features: np.ndarray  # [examples, MOST_FEATURES]
    offered: np.ndarray  # the set of readings besides NOTHING
    right: np.ndarray  # the set of right ones
    weight: np.ndarray  # how much each counts


def fit(examples: Examples) -> np.ndarray:
    """Return int8 weights [rows, READINGS] that make the right answers likely."""
    torch.manual_seed(0)
    torch.sparse.check_sparse_tensor_invariants.disable()
    unused_row = 1 << ROW_BITS
    rows = np.where(examples.features == NO_FEATURE, unused_row, examples.features >> HASHED_BITS - ROW_BITS)
    rows = torch.from_numpy(rows)
    offered = _penalties(examples.offered | 1 << NOTHING)
    right = _penalties(examples.right)
    weight = torch.from_numpy(examples.weight.astype(np.float32))
    table = torch.nn.EmbeddingBag(unused_row + 1, READINGS, mode="sum", sparse=True, padding_idx=unused_row)
    torch.nn.init.zeros_(table.weight)
    optimizer = torch.optim.Adagrad(table.parameters(), LEARNING_RATE, initial_accumulator_value=INITIAL_SQUARES)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(rows)).split(BATCH_SIZE):
            features = rows[batch]
            features = features.masked_fill(torch.rand(features.shape) < DROPOUT, unused_row)
            scores = table(features) / (1 - DROPOUT)
            losses = (scores + offered[batch]).logsumexp(1) - (scores + right[batch]).logsumexp(1)
            optimizer.zero_grad()
            (losses @ weight[batch]).backward()
            optimizer.step()
    weights = table.weight.detach().numpy()[:unused_row] / TEMPERATURE
    return np.clip(np.round(weights / WEIGHT_STEP), -LARGEST_WEIGHT, LARGEST_WEIGHT).astype(np.int8)


def _penalties(sets: np.ndarray) -> torch.Tensor:
    """Return [examples, READINGS] numbers that rule out the readings which are not in each set."""
    is_member = sets[:, None] >> np.arange(READINGS) & 1 != 0
    return torch.from_numpy(np.where(is_member, 0, IMPOSSIBLE).astype(np.float32))

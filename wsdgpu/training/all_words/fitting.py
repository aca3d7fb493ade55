"""Fitting the network with PyTorch, on the CPU or a GPU, and reading off what it learned."""

import numpy as np
import torch

from wsdgpu.core.progress import progress_bar
from wsdgpu.features.encoder import has_bfloat16
from wsdgpu.training.all_words.batches import BatchMaker
from wsdgpu.training.all_words.network import Hyperparameters, SenseNetwork
from wsdgpu.training.all_words.training_set import Labels, TrainingSet

SEED = 0
PREDICTION_BATCH_SIZE = 2048


def fit(batches: BatchMaker, labels: Labels, settings: Hyperparameters, title: str) -> SenseNetwork:
    """Return a network fitted to the labels. `title` names the progress bar."""
    rng = np.random.default_rng(SEED)
    schedule = []
    for _ in range(settings.epochs):
        rows = _sample_epoch(batches.data, labels, settings.most_rows, rng)
        groups = list(batches.split(rows, settings.batch_size))
        schedule += [groups[at] for at in rng.permutation(len(groups))]

    def rate_factor(step: int) -> float:
        """Constant for a third of the steps, then falling evenly to zero."""
        return min(1.0, 1.5 * (1 - step / len(schedule)))

    torch.manual_seed(SEED)
    network = SenseNetwork(batches, settings).to(batches.place)
    optimizers = network.optimizers()
    schedulers = [torch.optim.lr_scheduler.LambdaLR(optimizer, rate_factor) for optimizer in optimizers]
    with progress_bar(title, len(schedule), "batch") as bar, torch.sparse.check_sparse_tensor_invariants(False):
        for rows in schedule:
            probabilities = batches.tensor(labels.probabilities[batches.data.candidates(rows)])
            with _mixed_precision(batches.place):
                loss = network.loss(batches.batch(rows), probabilities, batches.tensor(labels.weight[rows]))
            loss.backward()
            for optimizer, scheduler in zip(optimizers, schedulers, strict=True):
                optimizer.step()
                scheduler.step()
            network.zero_grad()
            bar.update()
    return network.eval().requires_grad_(False)


def predict(network: SenseNetwork, batches: BatchMaker, rows: np.ndarray) -> np.ndarray:
    """Return a log probability for each candidate of the training set; -inf, except for the rows with given numbers."""
    data = batches.data
    log_probabilities = np.full(data.first_candidate[-1], -np.inf, np.float32)
    by_word = rows[np.argsort(data.rows.word[rows], kind="stable")]  # so that a batch needs few senses
    for group in batches.split(by_word, PREDICTION_BATCH_SIZE):
        with _mixed_precision(batches.place):
            found, _, _ = network(batches.batch(group))
        log_probabilities[data.candidates(group)] = found.cpu().numpy()
    return log_probabilities


def _sample_epoch(data: TrainingSet, labels: Labels, most_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Row numbers in random order. Given labels have a quota of their own, so the teacher's do not displace them."""
    is_usable = labels.weight > 0
    group = 2 * data.rows.word + data.rows.is_labeled
    chance = is_usable * most_rows / np.maximum(np.bincount(group, is_usable), 1)[group]
    return rng.permutation(np.flatnonzero(rng.random(len(group)) < chance))


def _mixed_precision(place: str) -> torch.autocast:
    return torch.autocast(torch.device(place).type, torch.bfloat16, enabled=has_bfloat16(place))

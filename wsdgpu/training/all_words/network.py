"""One network for all words' experts, so that rare senses learn from their relatives.

A candidate's score is the product of two vectors, one for the context and one for the sense, plus a prior. The teacher
makes the context's vector from an encoder's. The student makes it from sums of word vectors and from sparse features,
and also has weights for the sparse features of each word.
"""

from dataclasses import dataclass

import torch
from torch import nn
from torch.nn import functional

from wsdgpu.lexicon.sense_index import POS
from wsdgpu.training.all_words.batches import Bags, Batch, BatchMaker, Senses
from wsdgpu.training.all_words.sense_features import GLOSS_SUMS
from wsdgpu_kernels.models.shared_experts import LINEAR_SIZE


@dataclass(frozen=True)
class Hyperparameters:
    """The settings of a network and of its fitting. The defaults are the student's."""

    size: int = 224  # of the vectors of contexts and senses
    linear_size: int = LINEAR_SIZE  # The numbers of a context's vector after these go through a ReLU.
    epochs: int = 3
    batch_size: int = 512
    most_rows: int = 500  # of one word in an epoch, with given labels and with the teacher's each
    learning_rate: float = 7e-4  # of the matrices
    weight_decay: float = 3.0  # of the projection
    embedding_learning_rate: float = 0.065
    feature_learning_rate: float = 0.035  # of each word's own weights
    attribute_dropout: float = 0.3
    contrastive_weight: float = 0.2  # of the loss for telling a row's sense from those of the batch's other rows


class SenseNetwork(nn.Module):
    """Scores the batches of a `BatchMaker`."""

    def __init__(self, batches: BatchMaker, settings: Hyperparameters) -> None:
        super().__init__()
        self.settings = settings
        size = settings.size
        features = batches.features
        glosses = batches.data.sense_features.glosses
        self.register_buffer("glosses", torch.as_tensor(glosses))

        projection = 0.01 * torch.randn(batches.inputs.shape[1], size)
        gloss_projection = torch.zeros(glosses.shape[1], size)
        # Senses start out as their glosses, and a student starts by matching those with the topic, as Lesk would.
        identity = torch.eye(LINEAR_SIZE)
        gloss_projection[: GLOSS_SUMS * LINEAR_SIZE, :LINEAR_SIZE] = identity.repeat(GLOSS_SUMS, 1)
        if features:
            projection[:LINEAR_SIZE, :LINEAR_SIZE] += 0.2 * identity
        prior_weights = torch.zeros(batches.data.priors.width)
        prior_weights[:2] = 0.4

        self.projection = nn.Parameter(projection)
        self.pos_projections = nn.ParameterList(torch.zeros_like(projection) for _ in POS)
        self.gloss_projection = nn.Parameter(gloss_projection)
        self.prior_weights = nn.Parameter(prior_weights)
        self.attribute_vectors = nn.Parameter(torch.zeros(batches.attributes.shape[1], size))
        self.shared_vectors = nn.Parameter(torch.zeros(len(features.shared_keys) if features else 0, size))
        self.own_weights = nn.Parameter(torch.zeros(features.first_weight[-1] if features else 0, 1))

    def projection_for(self, pos: int) -> torch.Tensor:
        """Return the matrix from the inputs to the context's vector, for one part of speech."""
        return self.projection + self.pos_projections[pos]

    def sense_vectors(self, senses: Senses) -> torch.Tensor:
        """Return a row for each sense: a function of its glosses, plus a vector for each of its attributes."""
        weights = functional.dropout(senses.attributes.weights, self.settings.attribute_dropout, self.training)
        attributes = _sum_rows(self.attribute_vectors, senses.attributes._replace(weights=weights))
        return functional.embedding(senses.synsets, self.glosses).float() @ self.gloss_projection + attributes

    def forward(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Return each candidate's log probability, each row's projected inputs, and the batch's sense vectors."""
        projected = (batch.inputs @ self.projection_for(batch.pos)).float()
        contexts = projected
        if batch.shared_features:
            contexts = contexts + _sum_rows(self.shared_vectors, batch.shared_features)
        linear, rectified = contexts.tensor_split([self.settings.linear_size], dim=1)
        contexts = torch.cat([linear, rectified.relu()], dim=1)

        vectors = self.sense_vectors(batch.senses)
        products = functional.embedding(batch.row, contexts) * functional.embedding(batch.sense, vectors)
        scores = products.sum(dim=1) + (batch.priors * self.prior_weights).sum(dim=1)
        if batch.own_features:
            scores = scores + _sum_rows(self.own_weights, batch.own_features).squeeze(1)
        log_probabilities = by_row(scores, batch, -torch.inf).log_softmax(dim=1)
        return log_probabilities[batch.is_candidate], projected, vectors

    def loss(self, batch: Batch, probabilities: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        """Return a batch's summed loss, given the right probability of each candidate and the weight of each row."""
        log_probabilities, projected, vectors = self(batch)
        cross_entropy = -(weight[batch.row] * probabilities * log_probabilities).sum()

        # The shared features know the word itself, which would make this too easy, so they are left out.
        best = by_row(probabilities, batch, 0).argmax(dim=1, keepdim=True)
        right_sense = by_row(batch.sense, batch, 0).gather(1, best).squeeze(1)
        senses, answer, counts = right_sense.unique(return_inverse=True, return_counts=True)
        scores = projected @ functional.embedding(senses, vectors).T + counts.log()
        contrastive = functional.cross_entropy(scores, answer, reduction="sum")
        return cross_entropy + self.settings.contrastive_weight * contrastive

    def optimizers(self) -> list[torch.optim.Optimizer]:
        """Return AdamW for the matrices, and AdaGrad for the tables, of which a step touches few rows."""
        settings = self.settings
        rate = settings.learning_rate
        decay = settings.weight_decay
        matrices = [
            {"params": [self.projection], "lr": rate, "weight_decay": decay},
            {"params": self.pos_projections, "lr": rate / 2, "weight_decay": 2 * decay},
            {"params": [self.gloss_projection], "lr": 3 * rate, "weight_decay": decay / 10},
            {"params": [self.prior_weights], "lr": 0.01, "weight_decay": 0.0},
        ]
        # AdaGrad's sums start above zero, which keeps the steps of a rare row small.
        table_rate = settings.embedding_learning_rate / settings.size**0.5
        return [
            torch.optim.AdamW(matrices, betas=(0.9, 0.99), eps=1e-4, fused=True),
            torch.optim.Adagrad([self.attribute_vectors], table_rate, initial_accumulator_value=1 / settings.size),
            torch.optim.Adagrad([self.shared_vectors], table_rate, initial_accumulator_value=30 / settings.size),
            torch.optim.Adagrad([self.own_weights], settings.feature_learning_rate, initial_accumulator_value=0.3),
        ]


def by_row(values: torch.Tensor, batch: Batch, padding: float) -> torch.Tensor:
    """Return a value for each candidate as a matrix with a row for each row of the batch."""
    return values.new_full(batch.is_candidate.shape, padding).masked_scatter(batch.is_candidate, values)


def _sum_rows(table: torch.Tensor, bags: Bags) -> torch.Tensor:
    """Taking the distinct rows first gives a sparse gradient with each row once, which is much faster to apply."""
    rows = functional.embedding(bags.rows, table, sparse=True)
    return functional.embedding_bag(bags.members, rows, bags.starts, mode="sum", per_sample_weights=bags.weights)

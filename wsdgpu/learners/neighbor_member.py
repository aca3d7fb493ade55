"""The memory-based learner as a member of the bootstrapping committee."""

import numpy as np

from wsdgpu.core.device import Array
from wsdgpu.core.settings import Settings
from wsdgpu.features.sparse import NumberedRows
from wsdgpu.learners.batch import Batch
from wsdgpu.learners.neighbors import Answers, Memory, NeighborExperts, NeighborPredictor, SymbolRows, fixed_point
from wsdgpu.learners.neighbors_selection import fit_neighbors
from wsdgpu_kernels.learners.linear import Subsets


class BatchWithSymbols(Batch):
    """A batch that has the symbolic features of its rows too."""

    def __init__(self, symbols: SymbolRows, rows: NumberedRows, dense: Array = None) -> None:
        super().__init__(symbols.device, symbols.labels, rows, dense)
        self.symbols = symbols


class NeighborMember:
    """Features and k are selected once, on the original rows. The stored rows and the weights follow each round."""

    def __init__(self, batch: Batch, settings: Settings) -> None:
        assert isinstance(batch, BatchWithSymbols), "the features were made for a committee without knn"
        self.batch, self.rows = batch, batch.symbols
        self.original = fit_neighbors(self.rows, self.rows.labeled, settings)

    def fill(self, labeled: Subsets, sample: Subsets, support: Array, member: int) -> None:
        """Write its distributions for a sample into its part of `Committee.support`."""
        device, xp, matrix = self.batch.device, self.batch.device.xp, self.batch.whole
        width = device.put(self.batch.width)
        places, word = device.ranges(labeled.start, labeled.stop - labeled.start)
        row = labeled.rows[places]
        targets, owner = device.ranges(matrix.first_target[row], width[word])
        chosen = matrix.targets[targets] > 0
        row = row[owner[chosen]]
        memory = Memory.of(self.rows, Answers(device.get(row), device.get(targets[chosen] - matrix.first_target[row])))
        weights = fixed_point(memory.gain_ratios())[0] * (self.original.weights > 0)
        experts = NeighborExperts.of(memory, weights, self.original.neighbors)

        places, word = device.ranges(sample.start, sample.stop - sample.start)
        predictor = NeighborPredictor(device, experts, self.rows.labels.senses)
        votes = predictor.classify(word, self.rows.values[sample.rows[places]]).support
        padded = xp.zeros((len(word), int(self.batch.width.max())), np.float32)
        padded[:, : votes.shape[1]] = votes
        item = word * (len(support) // len(self.batch)) + places - sample.start[word]
        sense, owner = device.ranges(0 * word, width[word])
        support[item[owner], member * width[word[owner]] + sense] = padded[owner, sense]

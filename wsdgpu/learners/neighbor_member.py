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
        self.batch = batch
        self.rows = batch.symbols
        self.original = fit_neighbors(self.rows, self.rows.labeled, settings)

    def fill(self, labeled: Subsets, sample: Subsets, support: Array, member: int) -> None:
        """Learn from the labeled rows, and write the distributions for a sample into `Committee.support`."""
        device = self.batch.device
        memory = Memory.of(self.rows, self._answers_of(labeled))
        weights, _ = fixed_point(memory.gain_ratios())
        is_selected = self.original.weights > 0
        experts = NeighborExperts.of(memory, weights * is_selected, self.original.neighbors)

        places, word = device.ranges(sample.start, sample.stop - sample.start)
        predictor = NeighborPredictor(device, experts, self.rows.labels.senses)
        votes = predictor.classify(word, self.rows.values[sample.rows[places]]).support
        padded = device.xp.zeros((len(word), int(self.batch.width.max())), np.float32)
        padded[:, : votes.shape[1]] = votes

        sample_size = len(support) // len(self.batch)
        item = word * sample_size + places - sample.start[word]
        width = device.put(self.batch.width)[word]
        sense, owner = device.ranges(0 * word, width)
        support[item[owner], member * width[owner] + sense] = padded[owner, sense]

    def _answers_of(self, labeled: Subsets) -> Answers:
        """Read some rows' senses back from their targets."""
        device = self.batch.device
        matrix = self.batch.whole
        places, word = device.ranges(labeled.start, labeled.stop - labeled.start)
        rows = labeled.rows[places]
        targets, owner = device.ranges(matrix.first_target[rows], device.put(self.batch.width)[word])
        is_answer = matrix.targets[targets] > 0
        row = rows[owner[is_answer]]
        sense = targets[is_answer] - matrix.first_target[row]
        return Answers(device.get(row), device.get(sense))

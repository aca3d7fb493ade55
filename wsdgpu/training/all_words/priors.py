"""What speaks for a sense before any context is seen.

WordNet numbers its senses by their counts in SemCor, so on SemCor both tell the answer. A row therefore sees only the
counts of other texts, and no sense number. The order of senses comes back when the model is stored.
"""

import numpy as np
from scipy import sparse

from wsdgpu.lexicon.sense_index import SenseIndex
from wsdgpu.training.all_words.knowledge import Knowledge
from wsdgpu.training.all_words.rows import RAW_TEXT, WORDNET_EXAMPLE

SMOOTHING = 0.25
# For a word that no text has, the smoothing of a sense falls with this power of its number.
RANK_POWER = 2.0
COUNT_COLUMNS = 4


class Priors:
    def __init__(self, index: SenseIndex, knowledge: Knowledge, sense: np.ndarray, text: np.ndarray) -> None:
        """Count the tagged senses, text by text."""
        self._index, self._synset, self._facts = index, knowledge.synset, knowledge.facts - knowledge.facts.mean(axis=0)
        self._texts = int(text.max()) + 1
        self._of_sense, self._of_synset = (
            sparse.csr_array((np.ones(len(sense), np.float32), (text, column)), (self._texts + 1, len(self._synset)))
            for column in (sense, self._synset[sense])
        )
        self._counts, self._synset_counts = self._of_sense.sum(axis=0), self._of_synset.sum(axis=0)
        self._text_counts = (self._of_sense > 0).sum(axis=0)
        rarity = _rarity(np.add.reduceat(self._text_counts, index.first_sense[:-1]))[index.word_of_sense]
        ranks = (1.0 + np.arange(len(self._synset)) - index.first_sense[index.word_of_sense]) ** (-RANK_POWER * rarity)
        self._by_rank = (
            ranks / (np.add.reduceat(ranks, index.first_sense[:-1]) / index.sense_counts)[index.word_of_sense]
        )
        self.width = 2 * (COUNT_COLUMNS + self._facts.shape[1])

    def __call__(self, sense: np.ndarray, row: np.ndarray, origin: np.ndarray) -> np.ndarray:
        """Columns for all senses of some rows' words. WordNet's examples, which follow no counts, have their own."""
        origin, synset = origin[row], self._synset[sense]
        text = np.where((origin >= 0) & (origin < self._texts), origin, self._texts)
        own = self._of_sense[text, sense]
        count, texts = self._counts[sense] - own, self._text_counts[sense] - (own > 0)
        synonyms = np.log1p(self._synset_counts[synset] - self._of_synset[text, synset] - count)
        smoothing = SMOOTHING * np.where(origin == RAW_TEXT, self._by_rank[sense], 1)
        rarity = _rarity(np.bincount(row, texts)[row])
        counts = np.stack([np.log(count + smoothing), np.log(texts + smoothing), synonyms, synonyms * rarity], axis=1)
        facts, is_example = self._facts[sense], (origin == WORDNET_EXAMPLE)[:, None]
        usual = np.concatenate([counts, facts, facts * rarity[:, None]], axis=1) * ~is_example
        return np.concatenate([usual, counts * is_example], axis=1, dtype=np.float32)


def _rarity(texts: np.ndarray) -> np.ndarray:
    return 1 / (1 + texts / 5)

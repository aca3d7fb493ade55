"""What speaks for a sense before any context is seen.

WordNet numbers its senses by their counts in SemCor, so on SemCor both tell the answer. A row therefore sees only the
counts of other texts, and no sense number. The order of senses comes back when the model is stored.
"""

import numpy as np
from scipy import sparse

from wsdgpu.lexicon.sense_index import SenseIndex
from wsdgpu.training.all_words.rows import RAW_TEXT, WORDNET_EXAMPLE
from wsdgpu.training.all_words.sense_features import SenseFeatures

SMOOTHING = 0.25
# For a word that no text has, the smoothing of a sense falls with this power of its number.
RANK_POWER = 2.0
COUNT_COLUMNS = 4


class Priors:
    """Columns of numbers for senses, of which a network learns a weighted sum. The first two are logs of counts.

    `sense` and `text` give the sense and the text's number of each tagged word that is to be counted.
    """

    def __init__(self, index: SenseIndex, features: SenseFeatures, sense: np.ndarray, text: np.ndarray) -> None:
        self._index = index
        self._synset = features.synset
        self._cues = features.frequency_cues - features.frequency_cues.mean(axis=0)
        self.width = 2 * (COUNT_COLUMNS + self._cues.shape[1])

        # A row for each text, and an empty one for whatever else is asked about.
        self._other_text = int(text.max()) + 1
        shape = self._other_text + 1, len(self._synset)
        ones = np.ones(len(sense), np.float32)
        self._senses_by_text = sparse.csr_array((ones, (text, sense)), shape)
        self._synsets_by_text = sparse.csr_array((ones, (text, self._synset[sense])), shape)
        self._sense_counts = self._senses_by_text.sum(axis=0)
        self._synset_counts = self._synsets_by_text.sum(axis=0)
        self._text_counts = (self._senses_by_text > 0).sum(axis=0)

    def for_rows(self, sense: np.ndarray, row: np.ndarray, origin: np.ndarray) -> np.ndarray:
        """Return the columns for each pair of a `sense` and a `row`. `origin` is that of each row, as in `Rows`."""
        return self._columns(sense, row, origin[row], SMOOTHING)

    def for_new_text(self) -> np.ndarray:
        """Return the columns for every sense of the index, from all texts and from WordNet's order of senses."""
        index = self._index
        word = index.word_of_sense
        sense = np.arange(len(word))
        rarity = _rarity(np.bincount(word, self._text_counts))
        by_rank = (1.0 + sense - index.first_sense[word]) ** (-RANK_POWER * rarity[word])
        word_mean = np.bincount(word, by_rank) / index.sense_counts
        return self._columns(sense, word, np.full(len(sense), RAW_TEXT), SMOOTHING * by_rank / word_mean[word])

    def _columns(
        self, sense: np.ndarray, row: np.ndarray, origin: np.ndarray, smoothing: np.ndarray | float
    ) -> np.ndarray:
        synset = self._synset[sense]
        text = np.where((origin >= 0) & (origin < self._other_text), origin, self._other_text)
        own_count = self._senses_by_text[text, sense]
        count = self._sense_counts[sense] - own_count
        texts = self._text_counts[sense] - (own_count > 0)
        synonym_count = self._synset_counts[synset] - self._synsets_by_text[text, synset] - count
        synonyms = np.log1p(synonym_count)
        rarity = _rarity(np.bincount(row, texts))[row]
        counts = np.stack([np.log(count + smoothing), np.log(texts + smoothing), synonyms, synonyms * rarity], axis=1)
        cues = self._cues[sense]
        usual = np.concatenate([counts, cues, cues * rarity[:, None]], axis=1)
        # WordNet has examples of rare and common senses alike, so they get columns of their own.
        is_example = (origin == WORDNET_EXAMPLE)[:, None]
        return np.concatenate([usual * ~is_example, counts * is_example], axis=1, dtype=np.float32)


def _rarity(texts: np.ndarray) -> np.ndarray:
    """1 for a word that no text has, and toward 0 for one that many have."""
    return 1 / (1 + texts / 5)

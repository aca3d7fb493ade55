"""What the built-in model makes of each row, as features for the teacher of a word with few labels.

The user's senses need not be WordNet's. It is enough that occurrences which share a WordNet sense mostly share one of
theirs. Only the teacher sees these features, so the finished model does without the built-in one.
"""

import threading
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from wsdgpu.core.arrays import strings
from wsdgpu.core.device import Array, Device
from wsdgpu.lexicon.sense_index import POS
from wsdgpu.models.all_words import AllWordsModel
from wsdgpu.models.shared_experts import SharedPredictor
from wsdgpu.text.examples import Chunk
from wsdgpu.text.words import NO_WORD, POS_OF_COARSE_TAG, Word, coarse_tags_of

# A column for each of a word's senses in WordNet. The few words with more senses reuse columns.
HINT_COLUMNS = 48


class BuiltInHints:
    """Loads the built-in model when it is first needed. Several threads may share one."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._lock = threading.Lock()

    def for_words(self, words: Sequence[Word], is_wanted: np.ndarray) -> tuple[Array, Array]:
        """Return two arrays of [word, coarse tag] on the device: WordNet's word or NO_WORD, and its first column."""
        with self._lock:
            index = AllWordsModel.built_in().index
        known = index.words_named(strings(word.lemma for word in words))
        may_be = np.array([[pos in word.pos or not word.pos for pos in POS] for word in words])
        known = np.where(may_be & is_wanted[:, None], known, NO_WORD)
        sense_counts = np.where(known == NO_WORD, 0, index.sense_counts[known]).astype(np.int64)
        first_column = np.cumsum(sense_counts, axis=1) - sense_counts

        # Where WordNet lacks the word in the tagger's part of speech, its first other one stands in.
        tagged_pos = np.array([max(POS.find(pos), 0) for pos in POS_OF_COARSE_TAG])
        first_pos = (known != NO_WORD).argmax(axis=1)
        pos = np.where(known[:, tagged_pos] != NO_WORD, tagged_pos, first_pos[:, None])
        put = self._device.put
        return put(np.take_along_axis(known, pos, axis=1), np.int64), put(np.take_along_axis(first_column, pos, axis=1))

    def __call__(self, chunk: Chunk, word: Array, tables: tuple[Array, Array]) -> Array:
        """Return [row, HINT_COLUMNS] for an annotated chunk, given each row's word and what `for_words` gave.

        A row holds the square roots of the senses' probabilities, so it has length 1, or else zeros.
        """
        xp = self._device.xp
        tag = coarse_tags_of(self._device, chunk.text_batch, chunk.occurrences)
        known, first_column = (table[word, tag] for table in tables)
        hints = xp.zeros((len(word), HINT_COLUMNS), np.float32)
        rows = xp.flatnonzero(known != NO_WORD)
        if len(rows):
            with self._lock:
                predictor = self._predictor
            prediction = predictor.predict(chunk.text_batch, chunk.occurrences.take(rows), known[rows], all_senses=True)
            probabilities = prediction.probabilities[:, :HINT_COLUMNS]
            columns = (first_column[rows][:, None] + xp.arange(probabilities.shape[1])) % HINT_COLUMNS
            hints[rows[:, None], columns] = xp.sqrt(probabilities)
        return hints

    @cached_property
    def _predictor(self) -> SharedPredictor:
        model = AllWordsModel.built_in()
        return SharedPredictor(self._device, model.experts, model.index, model.vectors)

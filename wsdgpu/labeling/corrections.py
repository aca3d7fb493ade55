"""Words of a trained model that correct the built-in model, and so keep all their WordNet senses."""

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import arrow_numbers, offsets_of, strings
from wsdgpu.labeling.record_maker import EXPERT, Names
from wsdgpu.lexicon.sense_index import POS, SenseIndex
from wsdgpu.models.trained import Model
from wsdgpu.text.words import NO_WORD

NO_SENSE = -1


class Corrections:
    """Pairs of a trained word and the WordNet word that it corrects. `wordnet_names` are those of the whole index.

    A trained word corrects if it has a sense of that WordNet word, by key or by synset, or if it has only one sense.
    A pair's senses are WordNet's, and then the trained word's others. `own_word` and `wordnet_word` are on the host.
    """

    def __init__(self, model: Model, index: SenseIndex, wordnet_names: Names) -> None:
        own_words = []
        wordnet_words = []
        self._places: list[list[int]] = []  # for each pair: where each of the trained word's senses is among its own
        sense_rows = []  # for each sense of each pair: its row in the index, or NO_SENSE
        further_names = []
        first_sense = offsets_of(wordnet_names.sense_counts)
        # Without familiarity there is no telling where a correction applies, and an older model keeps its answers.
        lemmas = [word.lemma for word in model.words if model.prototypes]
        for own, by_pos in enumerate(index.words_named(strings(lemmas)) if lemmas else ()):
            word = model.words[own]
            for pos, known in zip(POS, by_pos.tolist(), strict=True):
                if known == NO_WORD or pos not in word.pos or word.capitals:
                    continue
                rows = range(first_sense[known], first_sense[known + 1])
                place_of: dict[str, int] = {}
                for column in ("synset", "sense"):
                    names = wordnet_names.senses[column][rows.start : rows.stop].to_pylist()
                    place_of |= {name: place for place, name in enumerate(names)}
                others = [sense for sense in word.senses if sense not in place_of]
                if len(others) == len(word.senses) > 1:
                    continue
                place_of |= {sense: place for place, sense in enumerate(others, len(rows))}
                own_words.append(own)
                wordnet_words.append(known)
                self._places.append([place_of[sense] for sense in word.senses])
                sense_rows.append([*rows, *[NO_SENSE] * len(others)])
                further_names += others
        self.own_word = np.array(own_words, np.int64)
        self.wordnet_word = np.array(wordnet_words, np.int64)
        self.names = _names(wordnet_names, self.wordnet_word, sense_rows, further_names)

    def __len__(self) -> int:
        return len(self.own_word)

    def mix(self, pair: np.ndarray, own: np.ndarray, wordnet: np.ndarray, familiarity: np.ndarray) -> np.ndarray:
        """Return [occurrence, sense of its pair] probabilities, from each model's for its own senses.

        The trained model's count as much as the occurrence is familiar to it.
        """
        mixed = np.zeros((len(pair), self.names.sense_counts[pair].max()), np.float32)
        mixed[:, : wordnet.shape[1]] = wordnet * (1 - familiarity[:, None])
        for one in np.unique(pair):
            rows = np.flatnonzero(pair == one)
            # A key and a synset's name may be two of the trained word's senses, and one of the pair's.
            for sense, place in enumerate(self._places[one]):
                mixed[rows, place] += own[rows, sense] * familiarity[rows]
        return mixed


def _names(wordnet: Names, wordnet_word: np.ndarray, sense_rows: list[list[int]], further_names: list[str]) -> Names:
    rows = np.array([row for own in sense_rows for row in own], np.int64)
    is_further = rows == NO_SENSE
    senses = {}
    for column, values in wordnet.senses.items():
        known = values.take(arrow_numbers(rows[~is_further]))
        further = (
            strings(further_names).cast(values.type) if column == "sense" else pa.nulls(len(further_names), values.type)
        )
        # The known senses come first here, so each row takes the place that a stable sort gives it.
        places = np.argsort(np.argsort(is_further, kind="stable"))
        senses[column] = pa.concat_arrays([known, further]).take(arrow_numbers(places))
    return Names(
        lemmas=wordnet.lemmas.take(arrow_numbers(wordnet_word)),
        fixed_tag=wordnet.fixed_tag[wordnet_word],
        source=np.full(len(wordnet_word), EXPERT),
        sense_counts=np.array([len(own) for own in sense_rows], np.int64),
        senses=senses,
    )

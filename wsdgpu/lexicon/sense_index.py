"""WordNet's words and the names of their senses, as a few arrays that load at once."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import arrow_numbers, arrow_strings, numbers, offsets_of, string_bytes, strings
from wsdgpu.lexicon.wordnet import Sense, WordNet

POS = "nvar"


def ordered_senses(wordnet: WordNet) -> list[Sense]:
    return sorted(wordnet.senses.values(), key=lambda sense: (sense.lemma, POS.index(sense.pos), sense.number))


@dataclass(frozen=True, eq=False)
class SenseIndex:
    """A word is a lemma in one part of speech. Its senses stand together, in WordNet's order."""

    lemma_bytes: np.ndarray
    lemma_lengths: np.ndarray
    pos: np.ndarray  # a place in POS
    sense_counts: np.ndarray
    frequency: np.ndarray  # in SemCor; -1 for a phrase whose words mostly keep their own meanings, such as "go to"
    ending_bytes: np.ndarray  # what follows the % of each sense's key
    ending_lengths: np.ndarray
    namesake: np.ndarray  # the steps from each sense to the one that its synset is named after
    supersense_bytes: np.ndarray
    supersense_lengths: np.ndarray

    @classmethod
    def of(cls, wordnet: WordNet) -> "SenseIndex":
        senses = ordered_senses(wordnet)
        words = [list(group) for _, group in groupby(senses, key=lambda sense: (sense.lemma, sense.pos))]
        place = {(sense.lemma, sense.synset): at for at, sense in enumerate(senses)}
        namesakes = [place[wordnet.synsets[sense.synset].lemmas[0].lower(), sense.synset] for sense in senses]
        return cls(
            *_packed([word[0].lemma for word in words]),
            np.array([POS.index(word[0].pos) for word in words], np.uint8),
            np.array([len(word) for word in words], np.uint8),
            np.array([sum(sense.tag_count for sense in word) for word in words], np.int32),
            *_packed([sense.key.partition("%")[2] for sense in senses]),
            np.array(namesakes, np.int32) - np.arange(len(senses), dtype=np.int32),
            *_packed(wordnet.supersenses),
        )

    def __len__(self) -> int:
        return len(self.pos)

    @cached_property
    def first_sense(self) -> np.ndarray:
        return offsets_of(self.sense_counts)

    @cached_property
    def word_of_sense(self) -> np.ndarray:
        return np.repeat(np.arange(len(self)), self.sense_counts)

    @cached_property
    def lemmas(self) -> pa.Array:
        """Of each word, in lower case and with spaces."""
        return _unpacked(self.lemma_bytes, self.lemma_lengths)

    @cached_property
    def keys(self) -> pa.Array:
        return _joined("%", self._sense_lemmas, _unpacked(self.ending_bytes, self.ending_lengths))

    @cached_property
    def synsets(self) -> pa.Array:
        """For each sense, a name such as bank.n.01, as NLTK 3.10 gives it. That numbers satellites by themselves."""
        sense, first, is_satellite = (
            np.arange(len(self.namesake)),
            self.first_sense[self.word_of_sense],
            self._digits(0) == 5,
        )
        satellites = offsets_of(is_satellite)
        kinds = strings("nvars").take(arrow_numbers(self._digits(0) - 1))
        ordinals = strings(f"{number:02}" for number in range(1, 257))
        numbered = ordinals.take(
            arrow_numbers(np.where(is_satellite, satellites[:-1] - satellites[first], sense - first))
        )
        return _joined(".", self._sense_lemmas, kinds, numbered).take(arrow_numbers(sense + self.namesake))

    @cached_property
    def supersenses(self) -> pa.Array:
        """For each sense, a name such as noun.group."""
        return _unpacked(self.supersense_bytes, self.supersense_lengths).take(arrow_numbers(self._files))

    def words_named(self, lemmas: pa.Array) -> np.ndarray:
        """A row for each lemma with its word in each part of speech, or -1."""
        lemmas = pc.replace_substring(pc.utf8_lower(lemmas.cast(pa.large_string())), "_", " ")
        first = numbers(pc.index_in(self.lemmas, lemmas).fill_null(-1))
        table = np.full((len(lemmas) + 1, len(POS)), -1)
        table[first, self.pos] = np.arange(len(self))
        return table[numbers(pc.index_in(lemmas, lemmas))]

    def is_sound(self) -> bool:
        counts = self.lemma_lengths, self.pos, self.sense_counts, self.ending_lengths, self.supersense_lengths
        texts = self.lemma_bytes, self.ending_bytes, self.supersense_bytes
        senses = int(self.sense_counts.sum())
        return bool(
            all((array.dtype, array.ndim) == (np.uint8, 1) for array in (*counts, *texts))
            and self.lemma_lengths.shape == self.pos.shape == self.sense_counts.shape == self.frequency.shape
            and self.ending_lengths.shape == self.namesake.shape == (senses,)
            and self.frequency.dtype == self.namesake.dtype == np.int32
            and [len(text) for text in texts] == [counts[at].sum() for at in (0, 3, 4)]
            and max(text.max() for text in texts) < 128
            and self.pos.max() < len(POS)
            and min(self.sense_counts.min(), self.lemma_lengths.min(), self.ending_lengths.min() // 4) > 0
            and np.ptp(np.concatenate([np.arange(senses) + self.namesake, [0, senses - 1]])) < senses
            and np.isin(self._digits(0), range(1, 6)).all()
            and np.isin(self._files, range(len(self.supersense_lengths))).all()
        )

    @cached_property
    def _sense_lemmas(self) -> pa.Array:
        joined = np.where(self.lemma_bytes == ord(" "), np.uint8(ord("_")), self.lemma_bytes)
        return _unpacked(joined, self.lemma_lengths).take(arrow_numbers(self.word_of_sense))

    @property
    def _files(self) -> np.ndarray:
        return 10 * self._digits(2) + self._digits(3)

    def _digits(self, place: int) -> np.ndarray:
        return self.ending_bytes[offsets_of(self.ending_lengths)[:-1] + place].astype(np.int64) - ord("0")


def _packed(values: list[str]) -> tuple[np.ndarray, np.ndarray]:
    data, offsets = string_bytes(strings(values))
    return data, np.diff(offsets).astype(np.uint8)


def _unpacked(data: np.ndarray, lengths: np.ndarray) -> pa.Array:
    return arrow_strings(data, offsets_of(lengths))


def _joined(separator: str, *columns: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*columns, strings([separator])[0])

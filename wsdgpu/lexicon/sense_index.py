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
# A sense key's ending, as in bank%1:14:00::, starts with a digit for its synset's type, and then has two for its
# lexicographer file, which is its supersense.
SYNSET_TYPES = "nvars"
SATELLITE = SYNSET_TYPES.index("s")
TYPE_DIGIT = 0
FILE_DIGITS = (2, 3)
SHORTEST_ENDING = 4
MOST_SENSES = np.iinfo(np.uint8).max


def ordered_senses(wordnet: WordNet) -> list[Sense]:
    """WordNet's senses in the order of its index: by lemma, part of speech and number."""
    return sorted(wordnet.senses.values(), key=lambda sense: (sense.lemma, POS.index(sense.pos), sense.number))


@dataclass(frozen=True, eq=False)
class SenseIndex:
    """A word is a lemma in one part of speech. Its senses stand together, in WordNet's order.

    A list of strings is stored as their bytes, end to end, and their lengths.
    """

    # For each word:
    lemma_bytes: np.ndarray
    lemma_lengths: np.ndarray
    pos: np.ndarray  # a place in POS
    sense_counts: np.ndarray
    frequency: np.ndarray  # in SemCor; -1 for a phrase whose words mostly keep their own meanings, such as "go to"
    # For each sense:
    ending_bytes: np.ndarray  # what follows the % of its key
    ending_lengths: np.ndarray
    namesake: np.ndarray  # the steps from it to the sense that its synset is named after
    # For each lexicographer file:
    supersense_bytes: np.ndarray
    supersense_lengths: np.ndarray

    @classmethod
    def of(cls, wordnet: WordNet) -> "SenseIndex":
        """Index all words and senses of a WordNet."""
        senses = ordered_senses(wordnet)
        words = [list(group) for _, group in groupby(senses, key=lambda sense: (sense.lemma, sense.pos))]
        place_of = {(sense.lemma, sense.synset): place for place, sense in enumerate(senses)}
        steps_to_namesake = []
        for place, sense in enumerate(senses):
            first_lemma = wordnet.synsets[sense.synset].lemmas[0].lower()
            steps_to_namesake.append(place_of[first_lemma, sense.synset] - place)
        frequency = []
        for word in words:
            frequency.append(sum(sense.tag_count for sense in word))
        lemma_bytes, lemma_lengths = _packed([word[0].lemma for word in words])
        ending_bytes, ending_lengths = _packed([sense.key.partition("%")[2] for sense in senses])
        supersense_bytes, supersense_lengths = _packed(wordnet.supersenses)
        return cls(
            lemma_bytes=lemma_bytes,
            lemma_lengths=lemma_lengths,
            pos=np.array([POS.index(word[0].pos) for word in words], np.uint8),
            sense_counts=np.array([len(word) for word in words], np.uint8),
            frequency=np.array(frequency, np.int32),
            ending_bytes=ending_bytes,
            ending_lengths=ending_lengths,
            namesake=np.array(steps_to_namesake, np.int32),
            supersense_bytes=supersense_bytes,
            supersense_lengths=supersense_lengths,
        )

    def __len__(self) -> int:
        return len(self.pos)

    @cached_property
    def first_sense(self) -> np.ndarray:
        """Where each word's senses start, and where the last word's end."""
        return offsets_of(self.sense_counts)

    @cached_property
    def word_of_sense(self) -> np.ndarray:
        """The word of each sense."""
        return np.repeat(np.arange(len(self)), self.sense_counts)

    @cached_property
    def lemmas(self) -> pa.Array:
        """The lemma of each word, in lower case and with spaces."""
        return _unpacked(self.lemma_bytes, self.lemma_lengths)

    @cached_property
    def keys(self) -> pa.Array:
        """For each sense, its key, such as bank%1:14:00::."""
        return _joined("%", self._sense_lemmas, _unpacked(self.ending_bytes, self.ending_lengths))

    @cached_property
    def synsets(self) -> pa.Array:
        """For each sense, a name such as bank.n.01, as NLTK 3.10 gives it. That numbers satellites by themselves."""
        sense = np.arange(len(self.namesake))
        first = self.first_sense[self.word_of_sense]
        is_satellite = self._synset_types == SATELLITE
        satellites_before = offsets_of(is_satellite)
        place_in_word = np.where(is_satellite, satellites_before[:-1] - satellites_before[first], sense - first)
        all_numbers = strings(f"{number:02}" for number in range(1, MOST_SENSES + 1))
        number = all_numbers.take(arrow_numbers(place_in_word))
        synset_type = strings(SYNSET_TYPES).take(arrow_numbers(self._synset_types))
        own_names = _joined(".", self._sense_lemmas, synset_type, number)
        return own_names.take(arrow_numbers(sense + self.namesake))

    @cached_property
    def supersenses(self) -> pa.Array:
        """For each sense, a name such as noun.group."""
        return _unpacked(self.supersense_bytes, self.supersense_lengths).take(arrow_numbers(self.supersense_numbers))

    def words_named(self, lemmas: pa.Array) -> np.ndarray:
        """A row for each lemma with its word in each part of speech, or -1."""
        lemmas = pc.replace_substring(pc.utf8_lower(lemmas.cast(pa.large_string())), "_", " ")
        # A lemma that is given twice is filled in at its first place. The extra row takes all other words.
        place_of_word = numbers(pc.index_in(self.lemmas, lemmas).fill_null(-1))
        words = np.full((len(lemmas) + 1, len(POS)), -1)
        words[place_of_word, self.pos] = np.arange(len(self))
        first_place = numbers(pc.index_in(lemmas, lemmas))
        return words[first_place]

    def is_sound(self) -> bool:
        """Whether the arrays fit together, so that no use of them reads out of bounds."""
        return self._has_sound_shapes() and self._has_sound_values()

    def _has_sound_shapes(self) -> bool:
        words = len(self)
        senses = self.sense_counts.sum()
        expected = (
            (self.lemma_bytes, np.uint8, self.lemma_lengths.sum()),
            (self.lemma_lengths, np.uint8, words),
            (self.pos, np.uint8, words),
            (self.sense_counts, np.uint8, words),
            (self.frequency, np.int32, words),
            (self.ending_bytes, np.uint8, self.ending_lengths.sum()),
            (self.ending_lengths, np.uint8, senses),
            (self.namesake, np.int32, senses),
            (self.supersense_bytes, np.uint8, self.supersense_lengths.sum()),
            (self.supersense_lengths, np.uint8, len(self.supersense_lengths)),
        )
        return all(array.dtype == dtype and array.shape == (length,) for array, dtype, length in expected)

    def _has_sound_values(self) -> bool:
        senses = len(self.namesake)
        is_ascii = all(text.max() < 128 for text in (self.lemma_bytes, self.ending_bytes, self.supersense_bytes))
        return bool(
            is_ascii
            and self.sense_counts.min() > 0
            and self.lemma_lengths.min() > 0
            and self.ending_lengths.min() >= SHORTEST_ENDING
            and _are_places(self.pos, len(POS))
            and _are_places(np.arange(senses) + self.namesake, senses)
            and _are_places(self._synset_types, len(SYNSET_TYPES))
            and _are_places(self.supersense_numbers, len(self.supersense_lengths))
        )

    @cached_property
    def _sense_lemmas(self) -> pa.Array:
        """The lemma of each sense, with underscores for spaces."""
        underscored = np.where(self.lemma_bytes == ord(" "), np.uint8(ord("_")), self.lemma_bytes)
        return _unpacked(underscored, self.lemma_lengths).take(arrow_numbers(self.word_of_sense))

    @cached_property
    def _synset_types(self) -> np.ndarray:
        """For each sense, a place in SYNSET_TYPES."""
        return self._digits(TYPE_DIGIT) - 1

    @cached_property
    def supersense_numbers(self) -> np.ndarray:
        """The number of each sense's lexicographer file."""
        tens, units = FILE_DIGITS
        return 10 * self._digits(tens) + self._digits(units)

    def _digits(self, place: int) -> np.ndarray:
        """The digit at one place of each sense's ending."""
        starts = offsets_of(self.ending_lengths)[:-1]
        return self.ending_bytes[starts + place].astype(np.int64) - ord("0")


def _are_places(values: np.ndarray, count: int) -> bool:
    return bool(values.min() >= 0 and values.max() < count)


def _packed(values: list[str]) -> tuple[np.ndarray, np.ndarray]:
    data, offsets = string_bytes(strings(values))
    return data, np.diff(offsets).astype(np.uint8)


def _unpacked(data: np.ndarray, lengths: np.ndarray) -> pa.Array:
    return arrow_strings(data, offsets_of(lengths))


def _joined(separator: str, *columns: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*columns, strings([separator])[0])

"""Which words of the labeled text the notes may quote: ordinary ones, and no name, number or address.

The rule lists what is allowed, so a word that is in doubt is left out.
"""

from collections.abc import Mapping

import numpy as np

from wsdgpu.text.pipeline import ENGLISH, UNIVERSAL
from wsdgpu.training.notes.annotated_text import AnnotatedText
from wsdgpu_kernels.core.hashing import mix
from wsdgpu_kernels.text import tagset
from wsdgpu_kernels.text.tokens import HAS_DIGIT, IDEOGRAPH, KIND, LOWER, UPPER

# A longer token is an address or code or, in a script with no spaces, a whole sentence.
LONGEST_WORD = 30
# Names, numbers, addresses, list markers and foreign words, and tokens that the tagger did not reach.
_IS_PRIVATE_TAG = np.isin(tagset.TAGS, ["NNP", "NNPS", "CD", "ADD", "LS", "FW", ""])
# At the start of a sentence, a name that the tagger misses is nearly always taken for a noun.
_IS_NOUN_TAG = np.isin(tagset.TAGS, ["NN", "NNS"])
_BYTES = np.arange(256)
_IS_SPACE = np.isin(_BYTES, list(b" \t\r\n"))
_IS_ADDRESS_MARK = np.isin(_BYTES, list(b"@/\\_#0123456789"))
_IS_LETTER = np.array([byte > 127 or chr(byte).isalpha() for byte in range(256)])


class QuotableWords:
    """The words that stand as ordinary ones in some texts. `owners` has, for each example, the word it is labeled for.

    What may be quoted for one labeled word depends on that word's examples alone.
    """

    def __init__(self, texts: list[AnnotatedText], owners: np.ndarray) -> None:
        self._any_text = texts[0]
        keys = []
        for text in texts:
            at = np.flatnonzero(_is_ordinary(text))
            example = np.searchsorted(text.text_start, text.start[at], side="right") - 1
            owner = owners[text.rows][example]
            is_inflected = text.tokens.lemma[at] != text.tokens.word[at]
            keys.append(mix(text.tokens.word[at], owner))
            keys.append(mix(text.tokens.lemma[at], owner)[is_inflected])
        self._keys = np.sort(np.concatenate(keys))

    def allows(self, owner: int, words: Mapping[str, int]) -> bool:
        """Whether the notes of a labeled word may quote all of some words, which are given with their hashes."""
        if any(len(word) > LONGEST_WORD for word in words):
            return False
        keys = mix(np.array(list(words.values()), np.int64), owner)
        is_ordinary = np.searchsorted(self._keys, keys, side="right") > np.searchsorted(self._keys, keys)
        return bool(is_ordinary.all()) and not any(map(self._any_text.is_unknown_in_english, words.values()))


def _is_ordinary(text: AnnotatedText) -> np.ndarray:
    """For each token, whether it is punctuation or an ordinary word."""
    tokens = text.tokens
    kind = tokens.shape & KIND
    is_punctuation = kind > IDEOGRAPH
    is_common_word = ~_IS_PRIVATE_TAG[tokens.tag]
    if text.pipeline.name == ENGLISH:
        is_common_word &= (kind == LOWER) | _is_capitalized_as_first(text)
    elif text.pipeline.name != UNIVERSAL:
        # With no tags, only letter case tells a name. A script that has none is never quoted.
        is_common_word = kind == LOWER
    return (is_punctuation | is_common_word) & (tokens.shape & HAS_DIGIT == 0) & ~_is_in_address(text)


def _is_capitalized_as_first(text: AnnotatedText) -> np.ndarray:
    """For each token, whether it begins an example's own sentence and nothing suggests that it begins a name."""
    first = text.occurrences.sentence_start
    second = np.minimum(first + 1, text.occurrences.sentence_stop - 1)
    is_alone = text.tokens.shape[second] & KIND != UPPER
    found = np.zeros(len(text.start), bool)
    found[first] = is_alone & ~_IS_NOUN_TAG[text.tokens.tag[first]]
    return found


def _is_in_address(text: AnnotatedText) -> np.ndarray:
    """For each token, whether it lies in a stretch with no spaces that looks like an address, a path or a code."""
    data = text.data
    is_break = np.append(_IS_SPACE[data], True)
    is_break[text.text_start] = True
    periods = np.flatnonzero(data[:-1] == ord("."))
    inner_periods = periods[_IS_LETTER[data[periods + 1]] & ~is_break[periods + 1]]
    marks = np.concatenate([np.flatnonzero(_IS_ADDRESS_MARK[data]), inner_periods])
    stretch = np.cumsum(is_break, dtype=np.int32)
    is_address = np.zeros(stretch[-1] + 1, bool)
    is_address[stretch[marks]] = True
    return is_address[stretch[text.start]]

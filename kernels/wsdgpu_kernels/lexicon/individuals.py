"""Whether a name means one of WordNet's people, and which."""

from wsdgpu_kernels.core.hashing import MISSING
from wsdgpu_kernels.kernel import float32, int64, uint64
from wsdgpu_kernels.lexicon.letter_case import ANY_CASE
from wsdgpu_kernels.lexicon.lexemes import (
    CAPITAL_SHARE,
    FAME,
    NOUN,
    PROMINENT_SHIFT,
    UNKNOWN_ROW,
    Lexemes,
    longer_row,
    row_of,
    trait,
)
from wsdgpu_kernels.lexicon.readings import ECHO_REACH, Sentence
from wsdgpu_kernels.text.annotated import Tokens
from wsdgpu_kernels.text.tokens import KIND, UPPER

# A set of a word's senses is a number with a bit for each. No word of WordNet has more than 59.
ALL_SENSES = -1
MOST_SENSES = 63
LONGEST_NAME = 4
# FAME counts in these steps the share of a name's uses that mean WordNet's person.
FAME_STEPS = 10
# A word that raw text capitalizes at least this often, in the steps of CAPITAL_SHARE, is a name wherever it stands.
NEARLY_ALWAYS = 6


def senses_of_kinds(lexemes: Lexemes, word: int, kinds: int) -> int:
    """Return the set of a word's senses that are of any of some kinds."""
    if lexemes.word_kinds[uint64(word)] & ~kinds == 0:
        return int64(ALL_SENSES)
    first = lexemes.first_sense[word]
    count = lexemes.first_sense[word + 1] - first
    if count > MOST_SENSES:
        return int64(ALL_SENSES)
    senses = int64(0)
    for place in range(count):
        senses |= int64(lexemes.sense_kinds[first + place] & kinds != 0) << place
    return senses


def shared_senses(lexemes: Lexemes, word: int, other: int) -> int:
    """Return the set of a word's senses whose synsets another word has too."""
    first = lexemes.first_sense[word]
    senses = int64(0)
    for place in range(min(lexemes.first_sense[word + 1] - first, MOST_SENSES)):
        for sense in range(lexemes.first_sense[other], lexemes.first_sense[other + 1]):
            senses |= int64(lexemes.synset[first + place] == lexemes.synset[sense]) << place
    return senses


def full_name_senses(lexemes: Lexemes, tokens: Tokens, word: int, last: int, limit: int) -> int:
    """Return the senses that a surname shares with a longer entry that ends at the token `last`, and after `limit`."""
    for first in range(max(last + 1 - LONGEST_NAME, limit), last):
        row = row_of(lexemes, tokens.word[first])
        for at in range(first + 1, last + 1):
            row = longer_row(lexemes, row, tokens.word[at])
        if row != UNKNOWN_ROW and lexemes.entries[row, NOUN] != MISSING:
            return shared_senses(lexemes, word, int64(lexemes.entries[row, NOUN]))
    return int64(0)


def famous_person(lexemes: Lexemes, row: int) -> tuple[int, float]:
    """Return the senses that a name means when nothing else is known, and how likely it is to mean one of them."""
    senses = senses_of_kinds(lexemes, int64(lexemes.entries[row, NOUN]), ANY_CASE << PROMINENT_SHIFT)
    fame = trait(lexemes, row, FAME)
    is_mostly_meant = 2 * fame >= FAME_STEPS
    return senses * int64(is_mostly_meant), float32(fame) / float32(FAME_STEPS)


def person_by_surname(lexemes: Lexemes, tokens: Tokens, sentence: Sentence, at: int, row: int) -> tuple[int, float]:
    """Like `famous_person`, but the nearest earlier mention with a first name decides, if there is one."""
    word = int64(lexemes.entries[row, NOUN])
    for other in range(at - 1, max(at - ECHO_REACH, sentence.document_start), -1):
        if tokens.word[uint64(other)] == tokens.word[at] and tokens.shape[other - 1] & KIND == UPPER:
            senses = full_name_senses(lexemes, tokens, word, other, sentence.document_start)
            if senses:
                return senses, float32(1)
            if trait(lexemes, row_of(lexemes, tokens.word[other - 1]), CAPITAL_SHARE) >= NEARLY_ALWAYS:
                return int64(0), float32(0)
    return famous_person(lexemes, row)

"""The table of WordNet's spellings, and the words that it offers at each token of a sentence."""

from typing import Any, NamedTuple

from wsdgpu_kernels.core.hashing import MISSING, below, find, mix
from wsdgpu_kernels.kernel import I32, I64, U8, I8x2, I32x2, int64, uint64
from wsdgpu_kernels.lexicon.letter_case import (
    ALL_CAPITALS,
    ANY_CASE,
    CASE,
    HEADING,
    IS_HYPHEN,
    IS_INITIAL,
    IS_SHORT,
    IS_TINY,
    LOWER_CASE,
    NO_CAPITALS,
    PROSE,
    SHORT,
    SHOUTING,
    TINY,
    USAGE_SHIFT,
    case_of,
    fitting_cases,
)
from wsdgpu_kernels.primitives import prefetch
from wsdgpu_kernels.text.annotated import Tokens
from wsdgpu_kernels.text.tagset import ADVERB as ADVERB_RELATION
from wsdgpu_kernels.text.tagset import IN, JJ, NN, PARTICLE, RB, TAGS, VB
from wsdgpu_kernels.text.tokens import CAPITALS, DIGIT, HAS_LOWER, KIND, UPPER

# The readings of a token or phrase. A set of readings is a number with a bit for each.
NOUN, VERB, ADJECTIVE, ADVERB, PERSON, PLACE, OTHER_NAME, NOTHING = range(8)
READINGS = 8
PARTS_OF_SPEECH = 1 << NOUN | 1 << VERB | 1 << ADJECTIVE | 1 << ADVERB
NAMES = 1 << PERSON | 1 << PLACE | 1 << OTHER_NAME

# The kind of a sense is five sets of cases, of four bits each: its spellings as a common word, as each of the three
# sorts of name, and as a person who is prominent among those of that name.
PROMINENT_SHIFT = 16

# After a column for each part of speech, an entry has the rows of its base forms, and a bit for each word that
# follows it or a base form in a longer spelling; see `follower_bit`.
NOUN_BASE, VERB_BASE, ADJECTIVE_BASE, CONTINUES = range(4, 8)
UNKNOWN_ROW = 0
FOLLOWER_SHIFT = 40

# The columns of the traits, which say how raw text uses a spelling. Each is a small number, and 0 if unknown.
USUAL_CASE, CAPITAL_SHARE, FAME, FREQUENCY, CLUSTER, TAG_PROFILE, COMPANY, IS_PREFIX = range(8)
# A phrase has these in place of the last four.
FIRST_WORD_SHARE, LAST_WORD_SHARE, SENSE_COUNT, IS_TRANSPARENT = range(4, 8)
# These come from SemCor: the parts of speech that the spelling's words are tagged in, and two rough counts, as digits.
# For a phrase they are of when it is meant and when not, and for a form such as "arms" of itself and its base.
TAGGED_AS, TAGGED_COUNTS = range(8, 10)
COUNT_BASE = 8
# SemCor all but never gives a FUNCTION_WORD a sense, unless it has a content word's tag. It often gives none to a word
# that is DOUBTFUL, such as "have", even then.
USE = 10
FUNCTION_WORD, DOUBTFUL = 1, 2
TRAITS = 11
# These are not learned. For each part of speech they have the cases of its common senses, below those of its base
# form's, and last the cases of the names that it spells.
COMMON_CASES, NAME_CASES = TRAITS, TRAITS + 4

PARTICLE_RELATIONS = 1 << PARTICLE | 1 << ADVERB_RELATION
COLON = ord(":")
OPENING_QUOTE = TAGS.index("``")


class Lexemes(NamedTuple):
    """A table from spellings, and the beginnings of longer ones, to rows."""

    slots: I64
    keys: I64  # [rows]
    entries: I32x2  # [rows, 8]: the word in each part of speech or MISSING, and then see NOUN_BASE
    traits: I8x2  # [rows, 16]
    word_kinds: I32  # [words]: the union of its senses' kinds
    first_sense: I64  # [words + 1]
    sense_kinds: I32  # [senses]
    synset: I32  # [senses]
    hyphen: int  # hashed as a word is
    negation: int  # "n't", likewise
    again: int  # the prefix "re"


class Marks(NamedTuple):
    """What `look_up` finds out about each token."""

    row: I32
    style: U8  # see `letter_case`
    cases: U8  # the set of WordNet's cases that it may stand for
    readings: U8  # the set of those that it may have
    may_begin_phrase: U8  # 0 for most tokens, at which no phrase needs to be looked for


def row_of(lexemes: Lexemes, key: int) -> int:
    """Return the row of a hashed spelling, or UNKNOWN_ROW."""
    return max(find(lexemes.slots, 0, len(lexemes.slots), key), UNKNOWN_ROW)


def pos_of_tag(tag: int) -> int:
    """Return the part of speech of a Penn tag, or NOTHING."""
    if tag < NN or tag >= IN:
        return NOTHING
    return int64(tag >= VB) + int64(tag >= JJ) + int64(tag >= RB)


def pos_of_reading(reading: int) -> int:
    """Return the part of speech of the words that have a reading. Names are nouns."""
    return NOUN if reading >= PERSON else reading


def kinds_for(reading: int, cases: int) -> int:
    """Return the kinds of sense that have a reading, and a spelling in one of some cases."""
    return cases << 4 * max(reading - ADVERB, 0)


def kinds_at(lexemes: Lexemes, row: int, pos: int) -> int:
    """Return the kinds of the senses of a row's word in one part of speech. They are 0 if it has no such word."""
    word = int64(lexemes.entries[uint64(row), uint64(pos)])
    return int64(0) if word == MISSING else int64(lexemes.word_kinds[uint64(word)])


def base_row(lexemes: Lexemes, row: int, pos: int) -> int:
    """Return the row that this one is an inflection of, or UNKNOWN_ROW. Adverbs compare as adjectives do."""
    return int64(lexemes.entries[uint64(row), uint64(NOUN_BASE + min(pos, ADJECTIVE))])


def cases_among(kinds: Any) -> Any:
    """Return the set of cases that some kinds of sense are spelled in."""
    return (kinds | kinds >> 4 | kinds >> 8 | kinds >> 12) & ANY_CASE


def capital_usage(tokens: Tokens, marks: Marks, start: int, stop: int) -> int:
    """Return how a sentence uses capitals. Short words do not count, as headings leave them small."""
    long_words = 0
    capitalized = 0
    in_capitals = 0
    has_capital = False
    for at in range(uint64(start), uint64(stop)):
        style = int64(marks.style[at])
        is_long = int64(tokens.shape[at] & KIND <= UPPER and not style & IS_SHORT)
        long_words += is_long
        capitalized += is_long * int64(style & CASE != LOWER_CASE)
        in_capitals += is_long * int64(style & CASE == ALL_CAPITALS)
        has_capital = has_capital or (style & CASE != LOWER_CASE and not style & IS_TINY)
    if not has_capital and marks.style[start] & CASE == LOWER_CASE:
        return NO_CAPITALS
    if long_words > 0 and 4 * in_capitals >= 3 * long_words:
        return SHOUTING
    return HEADING if long_words >= 3 and capitalized == long_words else PROSE


def trait(lexemes: Lexemes, row: int, column: int) -> int:
    """Return one trait of a spelling, as a number from 0 to 255."""
    return int64(lexemes.traits[uint64(row), uint64(column)]) & 0xFF


def possible_readings(lexemes: Lexemes, row: int, style: int) -> tuple[int, int]:
    """Return the set of cases that a token may stand for, and the set of its readings."""
    offered = trait(lexemes, row, NAME_CASES)
    for pos in range(PERSON):
        offered |= trait(lexemes, row, COMMON_CASES + pos)
    offered = cases_among(offered)
    cases = fitting_cases(style, trait(lexemes, row, USUAL_CASE), offered)
    readings = 0
    for pos in range(PERSON):
        readings |= int64(trait(lexemes, row, COMMON_CASES + pos) & (cases | cases << 4) != 0) << pos
    # Names are sometimes written in lower case, so any word that could get a record may be one.
    return cases, readings | NAMES * (int64(style & CASE != LOWER_CASE) | int64(offered & cases != 0))


def note_styles(
    text: U8, start: I32, end: I32, tokens: Tokens, lexemes: Lexemes, first: int, stop: int, marks: Marks
) -> None:
    """Note the style of each token of a sentence, apart from how the sentence uses capitals."""
    is_initial = 1
    for at in range(uint64(first), uint64(stop)):
        prefetch(lexemes.slots, below(tokens.word[at], len(lexemes.slots)))
        prefetch(tokens.affixes, at)
        shape = int64(tokens.shape[at])
        size = int64(end[at] - start[at])
        style = case_of(text, int64(start[at]), int64(end[at]), shape)
        style |= IS_SHORT * int64(size <= SHORT) | IS_TINY * int64(size <= TINY) | IS_INITIAL * is_initial
        if tokens.word[at] == lexemes.hyphen and first < int64(at) < stop - 1 and end[int64(at) - 1] == start[at]:
            style |= IS_HYPHEN
        marks.style[at] = style
        opens_clause = int64(text[uint64(start[at])] == COLON) | int64(tokens.tag[at] == OPENING_QUOTE)
        is_initial = opens_clause | is_initial & int64(shape & KIND > UPPER)


def note_beginnings(tokens: Tokens, lexemes: Lexemes, first: int, stop: int, marks: Marks) -> None:
    """Mark the tokens that may begin a phrase: with the next token, over a hyphen, or with a distant particle."""
    for at in range(uint64(first + 1), uint64(stop)):
        before = at - uint64(1)
        followers = follower_bit(tokens.word[at]) | follower_bit(tokens.lemma[at])
        is_followed = int64(lexemes.entries[uint64(marks.row[before]), CONTINUES] & followers != 0)
        marks.may_begin_phrase[before] |= is_followed | int64(marks.style[at] & IS_HYPHEN != 0)
        prefetch(lexemes.keys, is_followed * int64(marks.row[before]))
        prefetch(lexemes.slots, is_followed * below(mix(tokens.word[before], tokens.word[at]), len(lexemes.slots)))
        head = uint64(min(max(int64(at) + int64(tokens.head[at]), first), stop - 1))
        marks.may_begin_phrase[head] |= PARTICLE_RELATIONS >> int64(tokens.relation[at]) & 1


def look_up(
    text: U8, start: I32, end: I32, tokens: Tokens, lexemes: Lexemes, first: int, stop: int, marks: Marks
) -> None:
    """Fill `marks` for the tokens of one tagged sentence, which run from `first` up to `stop`."""
    note_styles(text, start, end, tokens, lexemes, first, stop, marks)
    usage = capital_usage(tokens, marks, first, stop)
    for at in range(uint64(first), uint64(stop)):
        row = row_of(lexemes, tokens.word[at])
        if row == UNKNOWN_ROW and tokens.lemma[at] != tokens.word[at]:
            row = row_of(lexemes, tokens.lemma[at])
        marks.row[at] = row
        prefetch(lexemes.entries, row * lexemes.entries.shape[1])
        prefetch(lexemes.traits, row * lexemes.traits.shape[1])
    for at in range(uint64(first), uint64(stop)):
        row = int64(marks.row[at])
        style = int64(marks.style[at]) | usage << USAGE_SHIFT
        cases, readings = possible_readings(lexemes, row, style)
        tagged = min(pos_of_tag(int64(tokens.tag[at])), ADVERB)
        prefetch(lexemes.word_kinds, lexemes.entries[uint64(row), uint64(tagged)])
        is_number = int64(tokens.shape[at] & (KIND | HAS_LOWER | CAPITALS) == DIGIT)
        is_function_word = trait(lexemes, row, USE) & FUNCTION_WORD & int64(tokens.tag[at] >= IN)
        readings *= 1 - (is_number | is_function_word & int64(style & CASE == LOWER_CASE or style & IS_INITIAL != 0))
        following = uint64(min(int64(at) + 1, stop - 1))
        # The "ai" of "ain't" and the "co" of "co-founder" are fragments, whatever else they spell.
        if tokens.word[following] == lexemes.negation and following != at:
            readings &= 1 << VERB
        if marks.style[following] & IS_HYPHEN and trait(lexemes, row, IS_PREFIX):
            readings = 0
        marks.style[at] = style
        marks.cases[at] = cases
        marks.readings[at] = readings
        marks.may_begin_phrase[at] = 0
    note_beginnings(tokens, lexemes, first, stop, marks)


def follower_bit(word: Any) -> Any:
    """Return one of 32 bits for a hashed word. It spares most look-ups of pairs that begin no entry."""
    return 1 << (word >> FOLLOWER_SHIFT & 31)


def longer_row(lexemes: Lexemes, row: int, word: int) -> int:
    """Return the row of the spelling that is this row's and one more word, or UNKNOWN_ROW."""
    if not lexemes.entries[uint64(row), CONTINUES] & follower_bit(word):
        return int64(UNKNOWN_ROW)
    return row_of(lexemes, mix(lexemes.keys[uint64(row)], word))

"""How likely each reading of a token or phrase is: a logistic regression over hashed int8 weights.

Three questions share the weights. Which reading has this token, if it stands alone? Which has this phrase, where
NOTHING means that its words are to be read one by one? And is a form such as "arms" the entry that is spelled so, or,
for NOTHING, an inflection of another?
"""

from typing import NamedTuple

from wsdgpu_kernels.core.hashing import below, mix
from wsdgpu_kernels.kernel import F32, I32, I64, I8x2, float32, int64, uint64
from wsdgpu_kernels.lexicon.letter_case import CASE, IS_HYPHEN, IS_INITIAL, LOWER_CASE, PROSE, usage_of
from wsdgpu_kernels.lexicon.lexemes import (
    ADJECTIVE,
    CAPITAL_SHARE,
    CLUSTER,
    COMMON_CASES,
    COMPANY,
    DOUBTFUL,
    FAME,
    FIRST_WORD_SHARE,
    FREQUENCY,
    IS_TRANSPARENT,
    LAST_WORD_SHARE,
    NOTHING,
    NOUN,
    PARTS_OF_SPEECH,
    READINGS,
    SENSE_COUNT,
    TAG_PROFILE,
    TAGGED_AS,
    TAGGED_COUNTS,
    USE,
    Lexemes,
    Marks,
    base_row,
    kinds_at,
    pos_of_tag,
    trait,
)
from wsdgpu_kernels.lexicon.phrases import Phrase
from wsdgpu_kernels.primitives import exp, load, pack_size, prefetch, splat, store
from wsdgpu_kernels.text.annotated import Tokens
from wsdgpu_kernels.text.tokens import KIND, UPPER

MOST_FEATURES = 30
TOKEN_QUESTION, PHRASE_QUESTION, FORM_QUESTION = range(3)
# What one step of an int8 weight adds to a score.
WEIGHT_STEP = float32(1 / 24)
# With this limit no score passes 80, which is as far as `exp` goes.
LARGEST_WEIGHT = 63
# How far back the same word is looked for, in tokens. With a sentence's length, it is within the margin of a shard.
ECHO_REACH = 150
# Words that raw text capitalizes more seldom than this are no names, so their earlier mentions tell nothing.
LEAST_NAMELIKE = 2


class Sentence(NamedTuple):
    """The tokens from `start` up to `stop`, in a document that begins at the token `document_start`."""

    start: int
    stop: int
    document_start: int


class Neighbor(NamedTuple):
    """What features use of a nearby token. All is 0 outside the sentence."""

    word: int
    tag: int
    case: int
    row: int


def beside(marks: Marks, sentence: Sentence, at: int, step: int) -> int:
    """Return the token before or after one. SemCor has lost most hyphens, so they are passed over."""
    at += step
    if sentence.start <= at < sentence.stop and marks.style[uint64(at)] & IS_HYPHEN:
        at += step
    return at


def neighbor(tokens: Tokens, marks: Marks, sentence: Sentence, at: int) -> Neighbor:
    """Describe a token, which may lie outside the sentence."""
    if not sentence.start <= at < sentence.stop:
        return Neighbor(int64(0), int64(0), int64(0), int64(0))
    place = uint64(at)
    case = int64(marks.style[place]) & (CASE | IS_INITIAL)
    return Neighbor(int64(tokens.word[place]), int64(tokens.tag[place]), case, int64(marks.row[place]))


def attachment(tokens: Tokens, at: int, first: int, last: int) -> int:
    """Return a token's relation, with whether its head is before, among or after the tokens `first` to `last`."""
    head = at + int64(tokens.head[uint64(at)])
    return int64(tokens.relation[uint64(at)]) << 2 | int64(head < first) << 1 | int64(head > last)


def earlier_case(tokens: Tokens, sentence: Sentence, at: int) -> int:
    """Return 1 if the same word last stood after another in lower case, 2 if with a capital, and 0 if it did not."""
    word = tokens.word[uint64(at)]
    for other in range(at - 1, max(at - ECHO_REACH, sentence.document_start), -1):
        if tokens.word[uint64(other)] == word and tokens.shape[other - 1] & KIND <= UPPER:
            return 1 + int64(tokens.shape[other] & KIND == UPPER)
    return int64(0)


def is_spelled_so(lexemes: Lexemes, row: int, case: int) -> bool:
    """Return whether WordNet spells a common noun or adjective in some case, as it does "Fridays" but not "Apple"."""
    cases = trait(lexemes, row, COMMON_CASES + NOUN) | trait(lexemes, row, COMMON_CASES + ADJECTIVE)
    return (cases | cases >> 4) >> case & 1 != 0


def is_plain_word(lexemes: Lexemes, tokens: Tokens, marks: Marks, at: int) -> bool:
    """Return whether a token leaves no doubt: it is no name, and has one part of speech, which is also its tag's."""
    style = int64(marks.style[uint64(at)])
    readings = int64(marks.readings[uint64(at)]) & PARTS_OF_SPEECH
    row = int64(marks.row[uint64(at)])
    is_plain = int64(style & ~IS_INITIAL == LOWER_CASE) & int64(readings == 1 << pos_of_tag(int64(tokens.tag[at])))
    is_plain &= int64(trait(lexemes, row, CAPITAL_SHARE) < 2 * LEAST_NAMELIKE)
    return is_plain & int64(trait(lexemes, row, USE) & DOUBTFUL == 0) != 0


def token_features(lexemes: Lexemes, tokens: Tokens, marks: Marks, sentence: Sentence, at: int, out: I64) -> int:
    """Fill `out` [MOST_FEATURES] with the features of a token that stands alone. Return their number."""
    before = beside(marks, sentence, at, -1)
    after = beside(marks, sentence, at, 1)
    own = neighbor(tokens, marks, sentence, at)
    left = neighbor(tokens, marks, sentence, before)
    right = neighbor(tokens, marks, sentence, after)
    far_left = neighbor(tokens, marks, sentence, before - 1)
    far_right = neighbor(tokens, marks, sentence, after + 1)
    head = neighbor(tokens, marks, sentence, at + int64(tokens.head[uint64(at)]))
    style = int64(marks.style[uint64(at)])
    offered = int64(marks.readings[uint64(at)]) & PARTS_OF_SPEECH
    role = attachment(tokens, at, at, at)
    profile = trait(lexemes, own.row, TAG_PROFILE) << 4 | offered
    capital_share = trait(lexemes, own.row, CAPITAL_SHARE)
    out[0] = own.word + own.case
    out[1] = own.word + own.tag
    out[2] = own.word + role
    out[3] = own.word + left.tag
    out[4] = own.word + right.tag
    out[5] = mix(left.word, own.word)
    out[6] = mix(own.word, right.word)
    out[7] = (own.tag << 8 | left.tag) << 8 | right.tag
    out[8] = (own.tag << 8 | left.tag) << 8 | far_left.tag
    out[9] = (own.tag << 8 | right.tag) << 8 | far_right.tag
    out[10] = ((own.tag << 8 | role) << 8 | head.tag) << 4 | offered
    out[11] = profile << 8 | own.tag
    out[12] = profile << 8 | left.tag
    out[13] = left.word + offered
    out[14] = (trait(lexemes, right.row, TAG_PROFILE) << 8 | own.tag) << 4 | offered
    out[15] = style << 8 | capital_share
    out[16] = right.word + offered
    out[17] = (tokens.affixes[uint64(at)] & 0xFFFFFF) << 4 | offered
    tagged_as = trait(lexemes, own.row, TAGGED_AS) << 4 | offered
    out[18] = tagged_as << 8 | own.tag
    out[19] = (tagged_as >> 4) << 8 | role
    # The rest tell names from words, and which sort of name it is.
    is_ordinary = style & CASE == LOWER_CASE and usage_of(style) == PROSE
    if is_ordinary and capital_share < 2 * LEAST_NAMELIKE:
        return 20
    echo = earlier_case(tokens, sentence, at) if capital_share >= LEAST_NAMELIKE else 0
    case = usage_of(style) << 8 | own.case
    cases = (case << 8 | left.case) << 8 | right.case
    out[20] = cases << 8 | capital_share
    out[21] = (case << 8 | echo) << 8 | int64(offered != 0)
    out[22] = trait(lexemes, own.row, CLUSTER) << 8 | own.case
    out[23] = (trait(lexemes, left.row, CLUSTER) << 8 | left.case) << 8 | own.case
    out[24] = (trait(lexemes, right.row, CLUSTER) << 8 | right.case) << 8 | own.case
    out[25] = (trait(lexemes, own.row, COMPANY) << 8 | capital_share) << 8 | own.case
    out[26] = (trait(lexemes, left.row, COMPANY) << 8 | trait(lexemes, left.row, CAPITAL_SHARE)) << 8 | left.case
    out[27] = (trait(lexemes, right.row, COMPANY) << 8 | trait(lexemes, right.row, CAPITAL_SHARE)) << 8 | right.case
    out[28] = (case << 8 | left.tag) << 1 | int64(is_spelled_so(lexemes, own.row, style & CASE))
    out[29] = (case << 8 | capital_share) << 16 | kinds_at(lexemes, own.row, NOUN) & 0xFFFF
    return 30


def phrase_features(
    lexemes: Lexemes, tokens: Tokens, marks: Marks, sentence: Sentence, first: int, phrase: Phrase, out: I64
) -> int:
    """Fill `out` [MOST_FEATURES] with the features of a phrase that begins at a token. Return their number."""
    row = phrase.row
    last = phrase.last
    key = lexemes.keys[row] + int64(phrase.is_split)
    opening = neighbor(tokens, marks, sentence, first)
    closing = neighbor(tokens, marks, sentence, last)
    left = neighbor(tokens, marks, sentence, beside(marks, sentence, first, -1))
    right = neighbor(tokens, marks, sentence, beside(marks, sentence, last, 1))
    hyphens = 0
    outside_heads = 0
    for at in range(first, last + 1):
        head = at + int64(tokens.head[at])
        hyphens += int64(marks.style[at] & IS_HYPHEN != 0)
        outside_heads += int64(head == at or head < first or head > last)
    has_hyphen = int64(hyphens > 0)
    kind = phrase.readings << 1 | int64(phrase.is_split)
    first_role = attachment(tokens, first, first, last)
    last_role = attachment(tokens, last, first, last)
    cases = (usage_of(int64(marks.style[first])) << 8 | opening.case) << 8 | closing.case
    out[0] = key
    out[1] = mix(key, right.word)
    out[2] = mix(left.word, key)
    out[3] = key + right.tag
    out[4] = key + last_role
    out[5] = key + (opening.tag << 8 | has_hyphen)
    out[6] = (kind << 8 | min(last - first, 4)) << 8 | has_hyphen
    out[7] = (kind << 8 | opening.tag) << 8 | closing.tag
    out[8] = (kind << 8 | left.tag) << 8 | opening.tag
    out[9] = (kind << 8 | closing.tag) << 8 | right.tag
    out[10] = (kind << 8 | last_role) << 8 | min(outside_heads, 3)
    out[11] = (kind << 8 | first_role) << 8 | last_role
    out[12] = tokens.lemma[first] + kind
    out[13] = tokens.lemma[last] + kind
    out[14] = closing.word + (last_role << 16 | kind)
    out[15] = (kind << 8 | trait(lexemes, row, FREQUENCY)) << 8 | trait(lexemes, row, IS_TRANSPARENT)
    out[16] = kind << 8 | trait(lexemes, row, FIRST_WORD_SHARE)
    out[17] = kind << 8 | trait(lexemes, row, LAST_WORD_SHARE)
    out[18] = (kind << 8 | trait(lexemes, row, SENSE_COUNT)) << 8 | trait(lexemes, row, IS_TRANSPARENT)
    out[19] = (cases << 8 | trait(lexemes, row, CAPITAL_SHARE)) << 1 | int64(phrase.readings & PARTS_OF_SPEECH != 0)
    out[20] = ((cases << 8 | left.case) << 8 | right.case) << 16 | kind
    out[21] = ((left.tag << 8 | right.tag) << 16 | kind) << 1 | has_hyphen
    out[22] = (cases << 16 | kind) << 1 | int64(trait(lexemes, row, FAME) > 0)
    tagged_counts = trait(lexemes, row, TAGGED_COUNTS)
    out[23] = kind << 8 | tagged_counts
    out[24] = tagged_counts << 1 | int64(phrase.is_split)
    out[25] = (kind << 8 | trait(lexemes, row, TAGGED_AS)) << 8 | opening.tag
    out[26] = (opening.tag << 8 | closing.tag) << 1 | has_hyphen
    out[27] = left.tag << 8 | opening.tag
    out[28] = last_role << 8 | right.tag
    out[29] = has_hyphen + int64(2 * hyphens == last - first)
    return 30


def form_features(
    lexemes: Lexemes, tokens: Tokens, marks: Marks, sentence: Sentence, at: int, pos: int, out: I64
) -> int:
    """Fill `out` [MOST_FEATURES] for a token that is both an entry and an inflection. Return the number of features."""
    own = neighbor(tokens, marks, sentence, at)
    left = neighbor(tokens, marks, sentence, at - 1)
    right = neighbor(tokens, marks, sentence, at + 1)
    key = own.word + pos
    lead = trait(lexemes, own.row, FREQUENCY) - trait(lexemes, base_row(lexemes, own.row, pos), FREQUENCY)
    out[0] = key
    out[1] = key + (own.tag << 8)
    out[2] = mix(left.word, key)
    out[3] = mix(key, right.word)
    out[4] = key + (left.tag << 8)
    out[5] = (own.tag << 8 | own.case) << 8 | pos
    out[6] = lead * READINGS + pos
    out[7] = trait(lexemes, own.row, TAGGED_COUNTS) << 8 | pos
    return 8


def weight_row(question: int, place: int, feature: int, rows: int) -> int:
    """Return the row of weights that a question's feature in some place hashes to."""
    return below(mix(question * MOST_FEATURES + place + 1, feature), rows)


def fetch_rows(weights: I8x2, question: int, features: I64, count: int, rows: I32) -> None:
    """Fill `rows` [MOST_FEATURES] with the rows of weights of a question's features, and start fetching those."""
    for place in range(uint64(count)):
        row = weight_row(question, int64(place), features[place], len(weights))
        rows[place] = row
        prefetch(weights, row * READINGS)


def weigh(weights: I8x2, rows: I32, count: int, readings: int, out: F32) -> None:
    """Fill `out` [READINGS] with the probabilities of a set of readings and of NOTHING, by `count` rows of weights."""
    for reading in range(0, READINGS, pack_size()):
        total = splat(float32(0))
        for place in range(uint64(count)):
            total += load(weights, int64(rows[place]) * READINGS + reading)
        store(out, reading, exp(total * WEIGHT_STEP))
    readings |= 1 << NOTHING
    mass = float32(0)
    for reading in range(READINGS):
        out[reading] *= float32(readings >> reading & 1)
        mass += out[reading]
    for reading in range(READINGS):
        out[reading] /= mass

"""What the letter case of a token says about which of WordNet's spellings it can be.

WordNet spells each sense in its own way: "mm" and "Ca", "aids" and "AIDS", "turkey" and "Turkey". A set of cases is a
number with a bit for each.
"""

from wsdgpu_kernels.kernel import U8, int64, uint64
from wsdgpu_kernels.text.tokens import CAPITALS, KIND, SEVERAL, UPPER

LOWER_CASE, CAPITALIZED, ALL_CAPITALS, MIXED_CASE = range(4)
ANY_CASE = 15

# How a sentence uses capitals: as prose does, not at all, in most words as a heading does, or throughout.
PROSE, NO_CAPITALS, HEADING, SHOUTING = range(4)

# A token's style is its case, its sentence's use of capitals, and these flags.
CASE = 3
USAGE_SHIFT = 2
IS_INITIAL, IS_SHORT, IS_TINY, IS_HYPHEN = 16, 32, 64, 128
# Units, symbols and acronyms have at most SHORT letters. In longer words, case seldom tells two entries apart.
SHORT, TINY = 3, 2
LONGEST_MIXED = 5

CAPITAL_A, CAPITAL_Z, SMALL_S = ord("A"), ord("Z"), ord("s")


def case_of(text: U8, start: int, end: int, shape: int) -> int:
    """Return the case of the token `text[start:end]`. "CDs" is in capitals, and "McCarthy" is just capitalized."""
    if shape & CAPITALS:
        return ALL_CAPITALS if shape & SEVERAL else CAPITALIZED
    is_capitalized = shape & KIND == UPPER
    inner_capitals = 0
    if end - start <= LONGEST_MIXED:
        for at in range(start + 1, end):
            inner_capitals += int64(CAPITAL_A <= text[uint64(at)] <= CAPITAL_Z)
    if inner_capitals == 0:
        return CAPITALIZED if is_capitalized else LOWER_CASE
    is_plural_acronym = is_capitalized and inner_capitals == end - start - 2 and text[end - 1] == SMALL_S
    return ALL_CAPITALS if is_plural_acronym else MIXED_CASE


def usage_of(style: int) -> int:
    """Return how the sentence of a token with this style uses capitals."""
    return style >> USAGE_SHIFT & 3


def fitting_cases(style: int, usual: int, offered: int) -> int:
    """Return the set of WordNet's cases that a token may stand for.

    `usual` is the case that raw text mostly writes the token in, and `offered` the set that WordNet has for it.
    """
    case = style & CASE
    exact = 1 << case
    is_offered = offered & exact != 0
    if case == MIXED_CASE:
        return exact if is_offered or style & IS_SHORT else ANY_CASE
    if case == ALL_CAPITALS:
        if usage_of(style) == SHOUTING:
            return exact | 1 << usual if style & IS_SHORT else ANY_CASE
        if is_offered:
            return exact
        # Capitals stress a word that is mostly written otherwise. If it is not, this is an acronym that WordNet lacks.
        return exact if usual == ALL_CAPITALS or style & IS_TINY else ANY_CASE
    if case == CAPITALIZED:
        is_by_choice = not style & IS_INITIAL and usage_of(style) != HEADING
        if style & IS_TINY and is_by_choice:
            return exact
        ordinary = exact | 1 << LOWER_CASE
        return ordinary if offered & ordinary or style & IS_SHORT else ANY_CASE
    if is_offered and usage_of(style) != NO_CAPITALS:
        return exact
    # People write "tv" and "friday" for "TV" and "Friday", but never "co" for the symbol "Co".
    if style & IS_TINY and usual != ALL_CAPITALS:
        return exact
    return exact | 1 << usual if is_offered or style & IS_SHORT else ANY_CASE

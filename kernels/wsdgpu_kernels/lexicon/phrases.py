"""The entries of several tokens that may begin at a token."""

from typing import NamedTuple

from wsdgpu_kernels.core.hashing import MISSING
from wsdgpu_kernels.kernel import I64, int64, uint64
from wsdgpu_kernels.lexicon.letter_case import (
    ANY_CASE,
    CAPITALIZED,
    CASE,
    IS_HYPHEN,
    IS_SHORT,
    IS_TINY,
    LOWER_CASE,
    fitting_cases,
)
from wsdgpu_kernels.lexicon.lexemes import (
    NAMES,
    NOTHING,
    NOUN,
    PARTICLE_RELATIONS,
    PARTS_OF_SPEECH,
    PERSON,
    UNKNOWN_ROW,
    USUAL_CASE,
    VERB,
    Lexemes,
    Marks,
    base_row,
    cases_among,
    kinds_at,
    kinds_for,
    longer_row,
    pos_of_reading,
    pos_of_tag,
)
from wsdgpu_kernels.text.annotated import Tokens

MOST_PHRASES = 6
PARTICLE_REACH = 6


class Phrase(NamedTuple):
    """An entry of several tokens that may be meant."""

    row: int
    last: int  # token
    readings: int
    cases: int
    is_split: bool  # whether other tokens stand between its two, as in "gave it up"


def add_phrase(
    lexemes: Lexemes, row: int, length: int, style: int, allowed: int, is_split: bool, found: I64, count: int
) -> int:
    """Add a row to `found` if it has any of the `allowed` readings in this style. Return the new count."""
    if row == UNKNOWN_ROW or count == MOST_PHRASES:
        return count
    offered = 0
    for pos in range(PERSON):
        offered |= cases_among(kinds_at(lexemes, row, pos))
    cases = fitting_cases(style, int64(lexemes.traits[row, USUAL_CASE]), offered)
    readings = 0
    for reading in range(NOTHING):
        kinds = kinds_at(lexemes, row, pos_of_reading(reading))
        readings |= int64(kinds & kinds_for(reading, cases) != 0) << reading
    readings &= allowed
    found[count] = row << 32 | length << 16 | readings << 8 | cases << 1 | int64(is_split)
    return count + int64(readings != 0)


def unpacked_phrase(packed: int, first: int) -> Phrase:
    """Return what `add_phrase` noted of a phrase that begins at the token `first`."""
    length = packed >> 16 & 0xFFFF
    return Phrase(packed >> 32, first + length - 1, packed >> 8 & 0xFF, packed >> 1 & ANY_CASE, packed & 1 != 0)


def distant_particle(tokens: Tokens, verb: int, stop: int) -> int:
    """Return a token that may be the verb's particle though it does not follow at once, or MISSING."""
    for at in range(verb + 2, min(verb + PARTICLE_REACH, stop)):
        is_attached = at + int64(tokens.head[uint64(at)]) == verb
        if is_attached and PARTICLE_RELATIONS >> int64(tokens.relation[uint64(at)]) & 1:
            return at
    return int64(MISSING)


def phrases_at(lexemes: Lexemes, tokens: Tokens, marks: Marks, first: int, stop: int, found: I64) -> int:
    """Fill `found` [MOST_PHRASES] with the phrases that begin at a token, the longest last. Return their number.

    A hyphen counts as a space. A verb phrase may inflect its first word, and a noun phrase its first or last.
    """
    if not marks.may_begin_phrase[uint64(first)]:
        return int64(0)
    written = int64(marks.row[uint64(first)])
    as_verb = base_row(lexemes, written, VERB)
    as_noun = base_row(lexemes, written, NOUN)
    style = int64(marks.style[uint64(first)]) & ~(CASE | IS_SHORT | IS_TINY)
    is_capitalized = marks.style[uint64(first)] & CASE != LOWER_CASE
    is_verb = pos_of_tag(int64(tokens.tag[uint64(first)])) == VERB
    # In "a ten-year-old man", "old" belongs to what comes before it.
    must_hyphenate = first > 0 and marks.style[uint64(first - 1)] & IS_HYPHEN != 0
    count = 0
    if is_verb:
        particle = distant_particle(tokens, first, stop)
        if particle != MISSING:
            row = longer_row(lexemes, written if as_verb == UNKNOWN_ROW else as_verb, tokens.word[particle])
            count = add_phrase(lexemes, row, particle + 1 - first, style, 1 << VERB, True, found, count)
    at = first + 1
    while at < stop and written | as_verb | as_noun != UNKNOWN_ROW:
        if marks.style[uint64(at)] & IS_HYPHEN:
            at += 1
        elif must_hyphenate:
            break
        word = tokens.word[uint64(at)]
        singular = base_row(lexemes, int64(marks.row[uint64(at)]), NOUN)
        as_plural = int64(UNKNOWN_ROW)
        if singular != UNKNOWN_ROW:
            as_plural = longer_row(lexemes, written, lexemes.keys[uint64(singular)])
        written = longer_row(lexemes, written, word)
        as_verb = longer_row(lexemes, as_verb, word)
        as_noun = longer_row(lexemes, as_noun, word)
        if written | as_verb | as_noun | as_plural == UNKNOWN_ROW:
            break
        is_capitalized = is_capitalized or marks.style[uint64(at)] & CASE != LOWER_CASE
        style |= CAPITALIZED * int64(is_capitalized)
        at += 1
        # Where WordNet has a noun too, as for "hot dog", only a verb begins the verb.
        is_noun = not is_verb and written != UNKNOWN_ROW and lexemes.entries[written, NOUN] != MISSING
        for row, allowed in (
            (as_plural, 1 << NOUN),
            (as_noun, 1 << NOUN),
            (as_verb, 1 << VERB),
            (written, (PARTS_OF_SPEECH | NAMES) & ~(int64(is_noun) << VERB)),
        ):
            count = add_phrase(lexemes, row, at - first, style, allowed, False, found, count)
    return count

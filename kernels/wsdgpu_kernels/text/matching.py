"""Finding the forms of target words in text, and telling their contexts apart."""

from typing import NamedTuple

from wsdgpu_kernels.core.hashing import MISSING, find, mix, scramble
from wsdgpu_kernels.kernel import I32, I64, U8, I64x2, int64, per_item, uint64
from wsdgpu_kernels.text.annotated import Occurrences, Tokens
from wsdgpu_kernels.text.tokens import CAPITALS, HAS_LOWER, IDEOGRAPH, KIND

# The flags of a phrase.
IS_FORM = 1
CONTINUES = 2  # a longer form begins with it

# How an occurrence is written: as "aids", as "AIDS" in ordinary text, as "SDs", or in text that is all in capitals.
ORDINARY, IN_CAPITALS, PLURAL_OF_CAPITALS, AMONG_CAPITALS = range(4)
CAPITALS_REACH = 4  # tokens to each side

FINGERPRINT_WORDS = 10
# The columns of a fingerprint.
WHOLE, LEFT_HALF, RIGHT_HALF = range(3)


class Phrases(NamedTuple):
    """Forms of one or more tokens, and the beginnings of longer ones."""

    slots: I64  # a hash table from keys to rows
    key: I64  # (phrases,), see `chain`
    flags: U8  # (phrases,)


@per_item
def chain(text: int, first_token: I64, words: I64, keys: I64) -> None:
    """Give each token of a text the key of the phrase that runs from the text's start to it.

    first_token: (texts + 1,). words and the output keys: (tokens,).
    """
    first = first_token[text]
    for at in range(first, first_token[text + 1]):
        keys[at] = words[at] if at == first else mix(keys[at - 1], words[at])


@per_item
def match(sentence: int, sentence_start: I64, words: I64, phrases: Phrases, phrase: I32, length: U8) -> None:
    """At each token of a sentence where a form starts, write the longest one's row and its number of tokens.

    sentence_start: (sentences + 1,). words and the outputs phrase and length: (tokens,).
    """
    stop = sentence_start[sentence + 1]
    for first in range(sentence_start[sentence], stop):
        key = words[uint64(first)]
        last = first
        while True:
            found = find(phrases.slots, 0, len(phrases.slots), key)
            if found == MISSING or phrases.key[found] != key:
                break
            if phrases.flags[found] & IS_FORM:
                phrase[first] = found
                length[first] = last - first + 1
            last += 1
            if last == stop or not phrases.flags[found] & CONTINUES:
                break
            key = mix(key, words[last])


@per_item
def letter_case(row: int, text: U8, start: I32, end: I32, shape: U8, occurrences: Occurrences, out: U8) -> None:
    """Write how an occurrence is written, from ORDINARY to AMONG_CAPITALS.

    text: (bytes,). start, end and shape: (tokens,). out: (occurrences,).
    """
    first = occurrences.first[row]
    last = occurrences.last[row]
    earlier_flags = int64(0)
    for at in range(first, last):
        earlier_flags |= int64(shape[at])
    flags = earlier_flags | int64(shape[last])
    out[row] = ORDINARY
    if flags & CAPITALS and not flags & HAS_LOWER:
        near_flags = int64(0)
        near_start = max(first - CAPITALS_REACH, occurrences.sentence_start[row])
        for at in range(near_start, min(last + 1 + CAPITALS_REACH, occurrences.sentence_stop[row])):
            near_flags |= int64(shape[at])
        out[row] = IN_CAPITALS if near_flags & HAS_LOWER else AMONG_CAPITALS
    elif text[end[last] - 1] == ord("s") and not earlier_flags & HAS_LOWER and end[last] - start[first] > 2:
        is_plural = True
        has_capital = earlier_flags & CAPITALS != 0
        for at in range(start[last], end[last] - 1):
            is_plural &= not ord("a") <= text[at] <= ord("z") and text[at] < 0x80
            has_capital |= ord("A") <= text[at] <= ord("Z")
        if is_plural and has_capital:
            out[row] = PLURAL_OF_CAPITALS


def hash_words(tokens: Tokens, start: int, stop: int, step: int) -> tuple[int, bool]:
    """A hash of the first FINGERPRINT_WORDS words in one direction, and whether there were that many."""
    hashed = int64(0)
    count = 0
    at = start
    while at != stop and count < FINGERPRINT_WORDS:
        if tokens.shape[uint64(at)] & KIND <= IDEOGRAPH:
            hashed = mix(hashed, tokens.word[uint64(at)])
            count += 1
        at += step
    return hashed, count == FINGERPRINT_WORDS


@per_item
def fingerprint(row: int, tokens: Tokens, occurrences: Occurrences, out: I64x2) -> None:
    """Hash the words around an occurrence in its sentence, and those of each side that is long enough to identify it.

    out: (occurrences, 3). A side that is too short gets the hash of the whole.
    """
    first = occurrences.first[row]
    left, left_is_long = hash_words(tokens, first, occurrences.sentence_start[row] - 1, -1)
    right, right_is_long = hash_words(tokens, first, occurrences.sentence_stop[row], 1)
    whole = mix(left, right)
    out[row, WHOLE] = whole
    out[row, LEFT_HALF] = mix(LEFT_HALF, left) if left_is_long else whole
    out[row, RIGHT_HALF] = mix(RIGHT_HALF, right) if right_is_long else whole


@per_item
def mix_pairs(pair: int, a: I64, b: I64, out: I64) -> None:
    """Hash a pair of numbers to one. a, b and out: (pairs,)."""
    out[pair] = scramble(a[pair], b[pair])


@per_item
def copy_spans(span: int, source: U8, start: I64, offsets: I64, out: U8) -> None:
    """Copy the bytes of `source` from `start[span]` on to the place in `out` between two offsets.

    start: (spans,). offsets: (spans + 1,).
    """
    origin = uint64(start[span])
    place = uint64(offsets[span])
    for step in range(uint64(offsets[span + 1] - offsets[span])):
        out[place + uint64(step)] = source[origin + uint64(step)]

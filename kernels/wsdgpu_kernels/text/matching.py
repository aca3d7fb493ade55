"""Finding the forms of target words in text, and telling their contexts apart."""

from typing import NamedTuple

from wsdgpu_kernels.core.hashing import MISSING, find, mix, scramble
from wsdgpu_kernels.kernel import I32, I64, U8, I64x2, int64, per_item, uint64
from wsdgpu_kernels.text.annotated import Occurrences, Tokens
from wsdgpu_kernels.text.tokens import IDEOGRAPH, KIND

IS_FORM, CONTINUES = 1, 2
FINGERPRINT_WORDS = 10
WHOLE, LEFT_HALF, RIGHT_HALF = range(3)


class Phrases(NamedTuple):
    """Forms of one or more tokens, and the beginnings of longer ones."""

    slots: I64
    key: I64
    flags: U8


@per_item
def match(sentence: int, sentence_start: I64, words: I64, phrases: Phrases, phrase: I32, length: U8) -> None:
    """At each token, note the longest form that starts there."""
    stop = sentence_start[sentence + 1]
    for first in range(sentence_start[sentence], stop):
        key, last = words[uint64(first)], first
        while True:
            found = find(phrases.slots, 0, len(phrases.slots), key)
            if found == MISSING or phrases.key[found] != key:
                break
            if phrases.flags[found] & IS_FORM:
                phrase[first], length[first] = found, last - first + 1
            last += 1
            if last == stop or not phrases.flags[found] & CONTINUES:
                break
            key = mix(key, words[last])


@per_item
def chain(text: int, first_token: I64, words: I64, keys: I64) -> None:
    """The key that `match` will have at each token of a form."""
    for at in range(first_token[text], first_token[text + 1]):
        keys[at] = words[at] if at == first_token[text] else mix(keys[at - 1], words[at])


def hash_words(tokens: Tokens, start: int, stop: int, step: int) -> tuple[int, bool]:
    """A hash of the nearest words, skipping punctuation, and whether there were enough."""
    hashed, count = int64(0), 0
    at = start
    while at != stop and count < FINGERPRINT_WORDS:
        if tokens.shape[uint64(at)] & KIND <= IDEOGRAPH:
            hashed = mix(hashed, tokens.word[uint64(at)])
            count += 1
        at += step
    return hashed, count == FINGERPRINT_WORDS


@per_item
def fingerprint(row: int, tokens: Tokens, occurrences: Occurrences, out: I64x2) -> None:
    """Hash the words around an occurrence in its sentence. A side that is long enough identifies it alone as well."""
    first = occurrences.first[row]
    left, left_is_long = hash_words(tokens, first, occurrences.sentence_start[row] - 1, -1)
    right, right_is_long = hash_words(tokens, first, occurrences.sentence_stop[row], 1)
    whole = mix(left, right)
    out[row, WHOLE] = whole
    out[row, LEFT_HALF] = mix(LEFT_HALF, left) if left_is_long else whole
    out[row, RIGHT_HALF] = mix(RIGHT_HALF, right) if right_is_long else whole


@per_item
def mix_pairs(pair: int, a: I64, b: I64, out: I64) -> None:
    out[pair] = scramble(a[pair], b[pair])


@per_item
def copy_spans(span: int, source: U8, start: I64, offsets: I64, out: U8) -> None:
    origin, place = uint64(start[span]), uint64(offsets[span])
    for step in range(uint64(offsets[span + 1] - offsets[span])):
        out[place + uint64(step)] = source[origin + uint64(step)]

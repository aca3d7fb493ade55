"""Describing each token by a hash of its characters, its affixes and its shape.

`spell` defines the result, a character at a time. Nearly all tokens of Latin script are short runs of ASCII letters and
digits, or single signs. `load_ascii` and `spell_ascii` give those the same result first, with no branch on their
length, so that the CPU takes several tokens in each vector instruction and a GPU's lanes stay in step.
"""

from typing import Any, NamedTuple

from wsdgpu_kernels.core.hashing import absorb, mix
from wsdgpu_kernels.kernel import I32, I64, U8, int64, per_item, uint64
from wsdgpu_kernels.text.tokens import (
    APOSTROPHE,
    CAPITALS,
    CLOSER,
    CODE_BITS,
    DIGIT,
    HAS_DIGIT,
    HAS_LOWER,
    IDEOGRAPH,
    KIND,
    LOWER,
    PERIOD,
    SEVERAL,
    SPACE,
    UNCASED,
    UPPER,
    Alphabet,
    decode,
    kind_at,
)

QUOTE, DOUBLE_QUOTE = map(ord, "'\"")
SMALL_A, SMALL_Z, CAPITAL_A, CAPITAL_Z, ZERO, NINE = map(ord, "azAZ09")
WORD_KINDS = (2 << IDEOGRAPH) - 1  # a bit for each kind of character that makes a token more than punctuation
PREFIX_LENGTH = 3
# The quick way holds a token's bytes in two 64-bit integers, the first byte lowest.
LONGEST_ASCII = 16
EACH_BYTE = 0x0101010101010101
UNSPELLED = KIND  # no token has this shape, so it marks those that the quick way leaves to `spell`


class Spellings(NamedTuple):
    """Three columns, with a row for each token."""

    word: I64  # a hash of the folded characters
    affixes: I64  # a byte for each of the first three characters, above those of the last four
    shape: U8


def fold(code: int, alphabet: Alphabet) -> Any:
    """A character in lower case and decomposed: up to three code points, the first in the lowest CODE_BITS."""
    return alphabet.folded[uint64(code)] if code < len(alphabet.folded) else code


def shape_flags(is_several: Any, has_lower: Any, has_upper: Any, has_digit: Any) -> Any:
    """The flags of a token's shape."""
    flags = SEVERAL if is_several else 0
    flags |= HAS_LOWER if has_lower else CAPITALS if has_upper else 0
    return flags | (HAS_DIGIT if has_digit else 0)


def join_affixes(prefix: Any, suffix: Any) -> Any:
    """The value of `Spellings.affixes`."""
    return prefix << 32 | suffix & 0xFFFFFFFF


@per_item
def spell(token: int, text: U8, start: I32, end: I32, alphabet: Alphabet, out: Spellings) -> None:
    """Describe a token whose shape is UNSPELLED.

    text: (bytes,). start, end and the columns of `out`: (tokens,).
    """
    if out.shape[uint64(token)] != UNSPELLED:
        return
    at = int64(start[token])
    stop = int64(end[token])
    first_kind, _ = kind_at(text, at, stop, alphabet)
    if first_kind <= UNCASED and text[stop - 1] == PERIOD:
        stop -= 1  # "Dr." is the same word as "Dr".
    word = prefix = suffix = first_part = int64(0)
    kinds = length = 0
    while at < stop:
        code, at = decode(text, at)
        kinds |= 1 << int64(alphabet.kind[uint64(code)])
        parts = fold(code, alphabet)
        while parts:
            part = parts & (2**CODE_BITS - 1)
            parts >>= CODE_BITS
            word = absorb(word, part)
            suffix = suffix << 8 | part & 0xFF
            length += 1
            prefix = suffix if length <= PREFIX_LENGTH else prefix
            first_part = part if length == 1 else first_part
    if not kinds & WORD_KINDS:
        if first_part == QUOTE and length > 1:
            # Treebanks write a double quote as two single ones.
            first_part = int64(DOUBLE_QUOTE)
            first_kind = CLOSER
            length = 1
        # Of punctuation, all that counts is its first sign and whether there are several.
        word = prefix = suffix = 2 * first_part + (length > 1)
    flags = shape_flags(length > 1, kinds & 1 << LOWER, kinds & 1 << UPPER, kinds & 1 << DIGIT)
    out.word[token] = mix(word, length > 0)
    out.affixes[token] = join_affixes(prefix, suffix)
    out.shape[token] = first_kind | flags


def first_bytes(count: Any) -> Any:
    """A mask for the first `count` bytes of a 64-bit integer. Less than none is none, and more than eight is eight."""
    half = uint64(4 * max(0, min(count, 8)))
    return (uint64(1) << half << half) - uint64(1)  # One shift by all 64 bits would be undefined.


def eight_bytes(text: U8, at: Any) -> Any:
    """The eight bytes from `at` on, as one integer. The CPU's compiler makes this one load."""
    packed = uint64(0)
    for place in range(8):
        packed |= uint64(text[uint64(at + place)]) << uint64(8 * place)
    return packed


@per_item
def load_ascii(token: int, text: U8, start: I32, alphabet: Alphabet, out: Spellings) -> None:
    """Prepare a token for `spell_ascii`, or mark it UNSPELLED if it is at the very end of the text.

    text: (bytes,). start and the columns of `out`: (tokens,).
    `out.word` and `out.affixes` get the 16 bytes from the token's start on, and `out.shape` the first byte's kind.
    """
    row = uint64(token)
    at = int64(start[row])
    if at + LONGEST_ASCII > len(text):
        out.shape[row] = UNSPELLED
        return
    head = eight_bytes(text, at)
    tail = eight_bytes(text, at + 8)
    out.word[row] = int64(head)
    out.affixes[row] = int64(tail)
    out.shape[row] = alphabet.kind[head & uint64(0x7F)]


def mark_range(packed: Any, lowest: int, highest: int) -> Any:
    """Set the top bit of each of eight ASCII bytes that lies in a range, and clear all other bits."""
    at_least = packed + uint64(EACH_BYTE) * uint64(0x80 - lowest)
    too_high = packed + uint64(EACH_BYTE) * uint64(0x7F - highest)
    return at_least & ~too_high & uint64(EACH_BYTE) * uint64(0x80)


def classify_bytes(packed: Any, length: Any) -> tuple[Any, Any, Any, Any]:
    """Of the first `length` bytes, mark the small letters, the capitals, the digits and the rest by their top bits."""
    top_bits = first_bytes(length) & uint64(EACH_BYTE) * uint64(0x80)
    low_bits = packed & uint64(EACH_BYTE) * uint64(0x7F)
    is_ascii = top_bits & ~packed
    lower = mark_range(low_bits, SMALL_A, SMALL_Z) & is_ascii
    upper = mark_range(low_bits, CAPITAL_A, CAPITAL_Z) & is_ascii
    digits = mark_range(low_bits, ZERO, NINE) & is_ascii
    return lower, upper, digits, top_bits ^ (lower | upper | digits)


def byte_at(packed: Any, place: int) -> Any:
    """One of eight bytes."""
    return int64(packed) >> 8 * place & 0xFF


def move_to_end(head: Any, tail: Any, length: Any) -> tuple[Any, Any]:
    """Move the first `length` of sixteen bytes to their end, with zeros before them. A hash of zeros stays zero."""
    shift = uint64(8 * (-length & 7))
    carried = head >> uint64(1) >> (uint64(63) - shift)  # One shift by all 64 bits would be undefined.
    early = head << shift if length > 8 else uint64(0)
    late = tail << shift | carried if length > 8 else head << shift
    return early, late


def absorb_bytes(word: Any, packed: Any) -> Any:
    """Add eight bytes to a token's hash."""
    for place in range(8):
        word = absorb(word, byte_at(packed, place))
    return word


@per_item
def spell_ascii(token: int, start: I32, end: I32, out: Spellings) -> None:
    """After `load_ascii`, describe a token if it is a short ASCII word or one sign, and otherwise mark it UNSPELLED.

    start, end and the columns of `out`: (tokens,).
    """
    row = uint64(token)
    length = int64(end[row]) - int64(start[row])
    head = uint64(out.word[row])
    tail = uint64(out.affixes[row])
    kind = int64(out.shape[row])

    head_lower, head_upper, head_digits, head_rest = classify_bytes(head, length)
    tail_lower, tail_upper, tail_digits, tail_rest = classify_bytes(tail, length - 8)
    flags = shape_flags(length > 1, head_lower | tail_lower, head_upper | tail_upper, head_digits | tail_digits)
    # This bit makes a letter small, and digits have it already.
    small = uint64(EACH_BYTE) * uint64(0x20)
    early, late = move_to_end(head | small, tail | small, length)
    word = absorb_bytes(absorb_bytes(int64(0), early), late)
    suffix = byte_at(late, 4) << 24 | byte_at(late, 5) << 16 | byte_at(late, 6) << 8 | byte_at(late, 7)
    first_three = byte_at(head | small, 0) << 16 | byte_at(head | small, 1) << 8 | byte_at(head | small, 2)
    prefix = suffix if length < PREFIX_LENGTH else first_three

    # `&` and `|` stand for `and` and `or` here, which would branch.
    is_word = (length > 0) & (length <= LONGEST_ASCII) & (head_rest | tail_rest == 0) & (kind != UNSPELLED)
    is_sign = (length == 1) & (kind > IDEOGRAPH) & (kind < SPACE) & (kind != APOSTROPHE)
    if is_sign:
        word = prefix = suffix = 2 * (int64(head) & 0xFF)
    out.word[row] = mix(word, 1)
    out.affixes[row] = join_affixes(prefix, suffix)
    out.shape[row] = kind | flags if is_word | is_sign else UNSPELLED

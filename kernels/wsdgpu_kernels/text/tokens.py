"""The kinds of character, the shapes of tokens, and reading UTF-8."""

from typing import NamedTuple

from wsdgpu_kernels.kernel import I64, U8, int64, per_item, uint64

# Kinds of character. Those up to MARK continue a word, and a token that begins with one up to IDEOGRAPH is a word.
LOWER, UPPER, UNCASED, DIGIT, MARK, IDEOGRAPH, SYMBOL, REPEATABLE, APOSTROPHE, CLOSER, TERMINAL, SPACE = range(12)

# A token's shape is one byte: the kind of its first character, which KIND masks, and four flags.
KIND = 15
HAS_LOWER = 16
HAS_DIGIT = 32
CAPITALS = 64  # it has a capital and no lower-case letter
SEVERAL = 128  # it has more than one character

CODE_BITS = 21  # the size of a Unicode code point
PERIOD = ord(".")


class Alphabet(NamedTuple):
    """The tokenizer's tables of characters."""

    kind: U8  # (code points,)
    folded: I64  # (code points that can fold,): the lower-case, decomposed form, as up to three code points, first low
    abbreviations: I64  # the bytes of each abbreviation, without its period, as one number


def decode(text: U8, at: int) -> tuple[int, int]:
    """Return the code point that starts at byte `at` of valid UTF-8, and the byte at which the next one starts."""
    code = int64(text[uint64(at)])
    if code < 0x80:
        return code, at + 1
    length = 2 if code < 0xE0 else 3 if code < 0xF0 else 4
    code &= 0x7F >> length
    for following in range(1, length):
        code = code << 6 | int64(text[uint64(at + following)]) & 0x3F
    return code, at + length


def kind_at(text: U8, at: int, stop: int, alphabet: Alphabet) -> tuple[int, int]:
    """Return the kind of the character at byte `at`, and where the next starts. From `stop` on, all is space."""
    if at >= stop:
        return SPACE, at
    code, after = decode(text, at)
    return int64(alphabet.kind[uint64(code)]), after


def is_continuation(byte: int) -> bool:
    """Whether a byte of UTF-8 is inside a character, and not its first."""
    return byte & 0xC0 == 0x80


@per_item
def count_characters(span: int, text: U8, start: I64, stop: I64, counts: I64) -> None:
    """Count the characters that begin in a span of bytes.

    text: (bytes,). start, stop and the output counts: (spans,).
    """
    count = 0
    for at in range(uint64(start[span]), uint64(stop[span])):
        count += not is_continuation(text[at])
    counts[span] = count

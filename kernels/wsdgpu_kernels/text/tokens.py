"""Cutting UTF-8 bytes into tokens, and describing each by a few numbers."""

from typing import Any, NamedTuple

from wsdgpu_kernels.core.hashing import absorb, mix
from wsdgpu_kernels.kernel import I32, I64, U8, int64, per_item, uint64

# Kinds of character. Those up to MARK continue a word, and those up to IDEOGRAPH begin one.
LOWER, UPPER, UNCASED, DIGIT, MARK, IDEOGRAPH, SYMBOL, REPEATABLE, APOSTROPHE, CLOSER, TERMINAL, SPACE = range(12)

# A token's shape is the kind of its first character, with these flags.
KIND = 15
HAS_LOWER, HAS_DIGIT, CAPITALS, SEVERAL = 16, 32, 64, 128

CODE_BITS = 21
PERIOD, COMMA, COLON, QUOTE, DOUBLE_QUOTE = (ord(character) for character in ".,:'\"")
N, T, S, D, M, R, V, L, E = (ord(letter) for letter in "ntsdmrvle")
LONGEST_ABBREVIATION = 6


class Alphabet(NamedTuple):
    kind: U8  # of each code point
    folded: I64  # its lower-case, decomposed form: up to three code points, the first in the low bits
    abbreviations: I64  # the bytes of each, without the period, as one number


class Spellings(NamedTuple):
    word: I64  # a hash of the folded characters
    affixes: I64  # a byte for each of the first three characters, above those of the last four
    shape: U8


def decode(text: U8, at: int) -> tuple[int, int]:
    """The code point that starts at a byte, and where the next starts."""
    code = int64(text[uint64(at)])
    if code < 0x80:
        return code, at + 1
    length = 2 if code < 0xE0 else 3 if code < 0xF0 else 4
    code &= 0x7F >> length
    for following in range(1, length):
        code = code << 6 | int64(text[at + following]) & 0x3F
    return code, at + length


def kind_at(text: U8, at: int, stop: int, alphabet: Alphabet) -> tuple[int, int]:
    if at >= stop:
        return SPACE, at
    code, after = decode(text, at)
    return int64(alphabet.kind[uint64(code)]), after


def small_letter(text: U8, at: int, stop: int) -> Any:
    return int64(text[at]) | 0x20 if at < stop else 0


def clitic_end(text: U8, at: int, stop: int, alphabet: Alphabet) -> int:
    """The end of the s, d, m, t, re, ve or ll that follows an apostrophe and ends a word, or 0."""
    first, second = small_letter(text, at, stop), small_letter(text, at + 1, stop)
    if first == S or first == D or first == M or first == T:
        end = at + 1
    elif ((first == R or first == V) and second == E) or (first == L and second == L):
        end = at + 2
    else:
        return 0
    return end if kind_at(text, end, stop, alphabet)[0] > MARK else 0


def abbreviation_end(text: U8, start: int, period: int, stop: int, alphabet: Alphabet) -> int:
    """Where a word ends that a period follows: after it in "Mr.", "J." and "U.S.", and otherwise before it."""
    if period - start == 1 and alphabet.kind[text[start]] <= UPPER:
        end = period + 1
        while end + 1 < stop and text[end + 1] == PERIOD and alphabet.kind[text[end]] <= UPPER:
            end += 2
        return end if end > period + 1 or alphabet.kind[text[start]] == UPPER else period
    matches = 0
    if period - start <= LONGEST_ABBREVIATION:
        packed = int64(0)
        for at in range(start, period):
            packed = packed << 8 | int64(text[at])
        for known in range(len(alphabet.abbreviations)):
            matches |= alphabet.abbreviations[known] == packed
    return period + 1 if matches else period


def word_end(text: U8, start: int, stop: int, alphabet: Alphabet) -> int:
    end, last = start, SPACE
    while True:
        kind, after = kind_at(text, end, stop, alphabet)
        if kind > MARK:
            if kind == SPACE:
                return end
            separator = text[end] == PERIOD or text[end] == COMMA or text[end] == COLON
            if not (separator and last == DIGIT and kind_at(text, after, stop, alphabet)[0] == DIGIT):
                break
        end, last = after, kind
    if text[end] == PERIOD:
        return abbreviation_end(text, start, end, stop, alphabet)
    negation = small_letter(text, end - 1, stop) == N and small_letter(text, after, stop) == T
    if kind == APOSTROPHE and negation and clitic_end(text, after, stop, alphabet):
        return end - 1 if end - 1 > start else after + 1
    return end


def symbol_end(text: U8, start: int, stop: int, alphabet: Alphabet) -> int:
    code, end = decode(text, start)
    kind = alphabet.kind[code]
    clitic = clitic_end(text, end, stop, alphabet) if kind == APOSTROPHE else 0
    if clitic:
        return clitic
    repeats = kind == REPEATABLE or kind == TERMINAL or kind == APOSTROPHE
    while end < stop:
        following, after = decode(text, end)
        if not (alphabet.kind[following] == MARK or (repeats and following == code)):
            break
        end = after
    return end


class Pieces(NamedTuple):
    """Stretches of documents. A piece takes each run of non-spaces that begins inside it, to the run's end."""

    start: I64
    stop: I64
    document_start: I64
    document_stop: I64


@per_item
def split(piece: int, text: U8, pieces: Pieces, alphabet: Alphabet, bounds: I32, first: I64, count: I64) -> None:
    """Write the start and end of each token of a piece into `bounds`, from pair number `first[piece]` on."""
    at, limit, stop = pieces.start[piece], pieces.stop[piece], pieces.document_stop[piece]
    in_run = at > pieces.document_start[piece]
    if in_run:
        at -= 1
        while text[at] & 0xC0 == 0x80:
            at -= 1
    while in_run and at < limit:
        kind, at = kind_at(text, at, stop, alphabet)
        in_run = kind != SPACE
    # A token has at least one byte, so pieces that write from their first byte's number on never collide.
    first[piece] = written = at
    in_run = False
    while at < limit or in_run:
        kind, after = kind_at(text, at, stop, alphabet)
        in_run = kind != SPACE
        if in_run:
            after = word_end(text, at, stop, alphabet) if kind < MARK else symbol_end(text, at, stop, alphabet)
            bounds[uint64(2 * written)], bounds[uint64(2 * written + 1)] = at, after
            written += 1
        at = after
    count[piece] = written - first[piece]


@per_item
def gather(piece: int, bounds: I32, first: I64, first_token: I64, start: I32, end: I32) -> None:
    """Close the gaps that `split` left."""
    shift = first[piece] - first_token[piece]
    for token in range(first_token[piece], first_token[piece + 1]):
        start[token], end[token] = bounds[2 * (token + shift)], bounds[2 * (token + shift) + 1]


@per_item
def spell(token: int, text: U8, start: I32, end: I32, alphabet: Alphabet, out: Spellings) -> None:
    at, stop = int64(start[token]), int64(end[token])
    first_kind = kind_at(text, at, stop, alphabet)[0]
    if first_kind <= UNCASED and text[stop - 1] == PERIOD:
        stop -= 1
    word = prefix = suffix = first = int64(0)
    kinds = length = 0
    while at < stop:
        code, at = decode(text, at)
        kinds |= 1 << int64(alphabet.kind[uint64(code)])
        parts = alphabet.folded[uint64(code)] if code < len(alphabet.folded) else code
        while parts:
            part = parts & (2**CODE_BITS - 1)
            parts >>= CODE_BITS
            word = absorb(word, part)
            suffix = suffix << 8 | part & 0xFF
            length += 1
            prefix = suffix if length <= 3 else prefix
            first = part if length == 1 else first
    if kinds & ((2 << IDEOGRAPH) - 1) == 0:
        # Punctuation counts as one or several, and the doubled quotes of treebanks as a double quote.
        doubled = first == QUOTE and length > 1
        word = prefix = suffix = int64(2 * DOUBLE_QUOTE) if doubled else 2 * first + (length > 1)
        length = 1 if doubled else length
        first_kind = CLOSER if doubled else first_kind
    shape = first_kind | (SEVERAL if length > 1 else 0)
    shape |= (HAS_LOWER if kinds & 1 << LOWER else 0) | (HAS_DIGIT if kinds & 1 << DIGIT else 0)
    shape |= CAPITALS if kinds & 1 << UPPER and not kinds & 1 << LOWER else 0
    out.word[token] = mix(word, length > 0)
    out.affixes[token] = prefix << 32 | suffix & 0xFFFFFFFF
    out.shape[token] = shape


@per_item
def count_characters(span: int, text: U8, start: I64, stop: I64, counts: I64) -> None:
    count = 0
    for at in range(uint64(start[span]), uint64(stop[span])):
        count += text[at] & 0xC0 != 0x80
    counts[span] = count

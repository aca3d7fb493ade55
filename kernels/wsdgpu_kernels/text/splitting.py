"""Cutting UTF-8 bytes into tokens.

Most boundaries follow from two neighboring bytes, so a table settles them without a branch. The table leaves the other
tokens to the full rules, `word_end` and `symbol_end`.
"""

from typing import Any, NamedTuple

from wsdgpu_kernels.kernel import I32, I64, U8, int64, per_item, uint64
from wsdgpu_kernels.text.tokens import (
    APOSTROPHE,
    DIGIT,
    MARK,
    PERIOD,
    REPEATABLE,
    SPACE,
    TERMINAL,
    UPPER,
    Alphabet,
    decode,
    is_continuation,
    kind_at,
)

BLANK, COMMA, COLON = map(ord, " ,:")
N, T, S, D, M, R, V, L, E = map(ord, "ntsdmrvle")
LONGEST_ABBREVIATION = 6
# In the table of byte pairs, this says that the two bytes alone do not tell whether a token ends between them.
UNDECIDED = 3


class Pieces(NamedTuple):
    """Stretches of documents, in bytes. A piece takes each run of non-spaces that begins in it, to the run's end."""

    start: I64
    stop: I64
    document_start: I64
    document_stop: I64


def lowered(text: U8, at: int, stop: int) -> Any:
    """The byte at `at`, in lower case if it is an ASCII letter, or 0 from `stop` on."""
    return int64(text[uint64(at)]) | 0x20 if at < stop else 0


def clitic_end(text: U8, at: int, stop: int, alphabet: Alphabet) -> int:
    """The end of the s, d, m, t, re, ve or ll that stands at `at`, after an apostrophe, and ends a word; or 0."""
    first = lowered(text, at, stop)
    second = lowered(text, at + 1, stop)
    if first == S or first == D or first == M or first == T:
        end = at + 1
    elif ((first == R or first == V) and second == E) or (first == L and second == L):
        end = at + 2
    else:
        return 0
    following_kind, _ = kind_at(text, end, stop, alphabet)
    return end if following_kind > MARK else 0


def abbreviation_end(text: U8, start: int, period: int, stop: int, alphabet: Alphabet) -> int:
    """The end of a word that a period follows: after the period in "Mr.", "J." and "U.S.", and otherwise before it."""
    if period - start == 1 and alphabet.kind[text[start]] <= UPPER:
        end = period + 1
        while end + 1 < stop and text[end + 1] == PERIOD and alphabet.kind[text[end]] <= UPPER:
            end += 2
        return end if end > period + 1 or alphabet.kind[text[start]] == UPPER else period
    if period - start > LONGEST_ABBREVIATION:
        return period
    packed = int64(0)
    for at in range(uint64(start), uint64(period)):
        packed = packed << 8 | int64(text[at])
    is_known = 0
    for known in range(len(alphabet.abbreviations)):
        is_known |= alphabet.abbreviations[known] == packed
    return period + is_known


def word_end(text: U8, start: int, stop: int, alphabet: Alphabet) -> int:
    """The end of the token that begins with a letter or digit at `start`."""
    end = start
    last_kind = SPACE
    while True:
        kind, after = kind_at(text, end, stop, alphabet)
        if kind > MARK:
            if kind == SPACE:
                return end
            # A number such as 1,000.50 or 3:30 is one token.
            is_separator = text[end] == PERIOD or text[end] == COMMA or text[end] == COLON
            if not (is_separator and last_kind == DIGIT and kind_at(text, after, stop, alphabet)[0] == DIGIT):
                break
        end = after
        last_kind = kind
    if text[end] == PERIOD:
        return abbreviation_end(text, start, end, stop, alphabet)
    is_negation = kind == APOSTROPHE and lowered(text, end - 1, stop) == N and lowered(text, after, stop) == T
    if is_negation and clitic_end(text, after, stop, alphabet):
        # "can't" is "ca" and "n't".
        return end - 1 if end - 1 > start else after + 1
    return end


def symbol_end(text: U8, start: int, stop: int, alphabet: Alphabet) -> int:
    """The end of any other token: a clitic, or one character with its marks and perhaps its repeats, as in "..."."""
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


def skip_run(text: U8, at: int, limit: int, alphabet: Alphabet) -> int:
    """Go from the character that holds the byte before `at` to just past the next space, but give up at `limit`."""
    at -= 1
    while is_continuation(text[at]):
        at -= 1
    kind = MARK
    while kind != SPACE and at < limit:
        kind, at = kind_at(text, at, limit, alphabet)
    return at


def split_by_pairs(text: U8, at: int, stop: int, byte_pairs: U8, bounds: I32, written: int) -> tuple[int, int]:
    """Append boundaries to `bounds` until `stop` or an undecided pair. Return that place, and the new `written`."""
    previous = int64(BLANK)
    while at < stop:
        byte = int64(text[uint64(at)])
        boundaries = int64(byte_pairs[uint64(previous << 8 | byte)])
        if boundaries == UNDECIDED:
            break
        # To write both, and count those that hold, is quicker than to branch.
        bounds[uint64(written)] = at
        bounds[uint64(written + 1)] = at
        written += boundaries
        previous = byte
        at += 1
    return at, written


@per_item
def split(
    piece: int, text: U8, pieces: Pieces, alphabet: Alphabet, byte_pairs: U8, bounds: I32, first: I64, count: I64
) -> None:
    """Find the tokens of a piece.

    text: (bytes,).
    byte_pairs: (256 * 256,), how many tokens end or start between two bytes, or UNDECIDED.
    bounds: (2 * bytes,), gets the start and the end of each token, from pair number `first[piece]` on.
    first, count: (pieces,), outputs. `count` is the number of tokens.
    """
    at = pieces.start[piece]
    if at > pieces.document_start[piece]:
        at = skip_run(text, at, pieces.stop[piece], alphabet)
    stop = at
    if at < pieces.stop[piece]:
        stop = skip_run(text, pieces.stop[piece], pieces.document_stop[piece], alphabet)
    # A token has at least one byte, so pieces that write from their first byte's number on never collide.
    first[piece] = at
    written = 2 * at
    while at < stop:
        at, written = split_by_pairs(text, at, stop, byte_pairs, bounds, written)
        if written % 2:
            # A token has begun and not ended, so the full rules take it from its start.
            written -= 1
            at = int64(bounds[uint64(written)])
        kind, after = kind_at(text, at, stop, alphabet)
        if kind != SPACE:
            after = word_end(text, at, stop, alphabet) if kind < MARK else symbol_end(text, at, stop, alphabet)
            bounds[uint64(written)] = at
            bounds[uint64(written + 1)] = after
            written += 2
        at = after
    count[piece] = written // 2 - first[piece]


@per_item
def close_gaps(piece: int, bounds: I32, first: I64, first_token: I64, start: I32, end: I32) -> None:
    """Copy a piece's tokens from where `split` left them into columns with no gaps.

    bounds, first: as `split` wrote them. first_token: (pieces + 1,). start, end: (tokens,), outputs.
    """
    source = first[piece]
    target = first_token[piece]
    for step in range(first_token[piece + 1] - target):
        start[uint64(target + step)] = bounds[uint64(2 * (source + step))]
        end[uint64(target + step)] = bounds[uint64(2 * (source + step) + 1)]

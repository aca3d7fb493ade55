"""Searching raw bytes for a few strings, whatever their case, by the Shift-And algorithm.

The strings lie side by side in the bits of one integer, with a spare bit after each. In the search's state, a bit is
set if the text so far ends with a string's characters up to that one.
"""

from typing import Any, NamedTuple

from wsdgpu_kernels.kernel import I64, U8, int64, per_item, uint64
from wsdgpu_kernels.text.spelling import fold
from wsdgpu_kernels.text.splitting import BLANK, Pieces
from wsdgpu_kernels.text.tokens import CODE_BITS, Alphabet, decode, is_continuation

STATE_BITS = 62
# Characters share a mask if their code points differ by a multiple of this. That can only add false matches.
MASKS = 4096


class Patterns(NamedTuple):
    """The strings to search for, in folded characters."""

    masks: I64  # (MASKS,), the bits at which a character stands. An ASCII one has those of the one it folds to.
    first_bits: int
    last_bits: int


def advance(text: U8, at: int, alphabet: Alphabet, masks: I64, first_bits: int, state: Any) -> tuple[int, Any, Any]:
    """Read the character at byte `at`. Return the next byte, the new state, and all bits that were set on the way."""
    byte = text[uint64(at)]
    if byte < 0x80:
        state = 2 * state + first_bits & masks[uint64(byte)]
        return at + 1, state, state
    code, after = decode(text, at)
    parts = fold(code, alphabet)
    reached = int64(0)
    while parts:
        state = 2 * state + first_bits & masks[parts % MASKS]
        reached |= state
        parts >>= CODE_BITS
    return after, state, reached


def opens_token(previous: int, byte: int) -> bool:
    """Whether a byte surely opens a token. The two ranges of first bytes hold no kind of space."""
    return (previous <= BLANK) & ((byte > BLANK) & (byte < 0x7F) | (byte >= 0xC3) & (byte <= 0xE0))


def next_character(text: U8, at: int, stop: int) -> int:
    """The first byte from `at` on that begins a character, or `stop`."""
    while at < stop and is_continuation(text[uint64(at)]):
        at += 1
    return at


@per_item
def scan(
    piece: int, text: U8, pieces: Pieces, alphabet: Alphabet, patterns: Patterns, edge: I64, found: U8, tokens: I64
) -> None:
    """Search for the matches that begin in a piece.

    text: (bytes,). The outputs are (pieces,): `edge` is the byte of the piece's first whole character, `found` is 1 if
    there may be a match, and `tokens` is a number of tokens that the piece has at least.
    """
    start = pieces.start[piece]
    stop = pieces.stop[piece]
    document_stop = pieces.document_stop[piece]
    at = next_character(text, start, document_stop)
    edge[piece] = at
    state = reached = int64(0)
    while at < stop:
        at, state, bits = advance(text, at, alphabet, patterns.masks, patterns.first_bits, state)
        reached |= bits
    # A match that has begun may end in a later piece.
    while state and at < document_stop:
        at, state, bits = advance(text, at, alphabet, patterns.masks, 0, state)
        reached |= bits
    found[piece] = reached & patterns.last_bits != 0

    count = 0
    for byte in range(start + 1, stop):
        count += opens_token(text[uint64(byte - 1)], text[uint64(byte)])
    tokens[piece] = count

"""A greedy arc-hybrid dependency parser over hashed int8 weights."""

from typing import NamedTuple

from wsdgpu_kernels.core.hashing import mix
from wsdgpu_kernels.kernel import I32, I64, U8, I64x2, int64, per_warp, uint64
from wsdgpu_kernels.primitives import local_packs, pack_size, prefetch_run
from wsdgpu_kernels.text.annotated import Tokens
from wsdgpu_kernels.text.classifier import Sentences, begin_lane, classify, is_deciding, within

PARSE_FEATURES = 34
# Move 0 shifts. Move r gives the top of the stack to the next token as relation r, and RIGHT + r to the token below.
SHIFT = 0
RIGHT = 16
MOVES = 32
LEFT_MOVES = 2**RIGHT - 2
RIGHT_MOVES = LEFT_MOVES << RIGHT
LONGEST_DISTANCE = 6  # longer ones count as this
NO_TOKEN = -1


class Forest(NamedTuple):
    """The parser's scratch columns, with a row for each token."""

    below: I32  # for a token on the stack, the one under it
    outer_left: I32  # the tag and relation of a token's leftmost child
    outer_right: I32
    relations: I32  # a bit for each relation among its children
    marker: I64  # the word of its leftmost child


def fetch_ahead(tokens: Tokens, forest: Forest, start: int, stop: int) -> None:
    """Start fetching the rows of a sentence."""
    prefetch_run(tokens.word, start, stop - start)
    prefetch_run(tokens.lemma, start, stop - start)
    prefetch_run(tokens.tag, start, stop - start)
    prefetch_run(forest.below, start, stop - start)


def begin_sentence(forest: Forest, start: int, stop: int) -> tuple[int, int]:
    """Clear a sentence's rows, and shift its first token. Return the top of the stack and the next token."""
    for at in range(uint64(start), uint64(stop)):
        forest.outer_left[at] = 0
        forest.outer_right[at] = 0
        forest.relations[at] = 0
        forest.marker[at] = 0
    forest.below[start] = NO_TOKEN
    return start, start + 1


def parse_features(tokens: Tokens, forest: Forest, start: int, stop: int, s0: int, b0: int, out: I64) -> None:
    """Write the PARSE_FEATURES features of a state of the parser.

    As is usual, s0, s1 and s2 are the stack from its top, and b0 to b3 the input; w is a lemma, and t a tag.
    """
    s1 = int64(forest.below[uint64(s0)])
    s2 = int64(forest.below[uint64(s1 if s1 != NO_TOKEN else s0)])
    s0w = tokens.lemma[uint64(s0)]
    s1w = within(tokens.lemma, s1, start, stop)
    b0w = within(tokens.lemma, b0, start, stop)
    s0t = int64(tokens.tag[uint64(s0)])
    s1t = within(tokens.tag, s1, start, stop)
    b0t = within(tokens.tag, b0, start, stop)
    b1t = within(tokens.tag, b0 + 1, start, stop)
    b2t = within(tokens.tag, b0 + 2, start, stop)
    s0_left = int64(forest.outer_left[uint64(s0)])
    s0_right = int64(forest.outer_right[uint64(s0)])
    s0_marker = forest.marker[uint64(s0)]
    top_pair = s1t << 8 | s0t
    next_pair = s0t << 8 | b0t
    out[0] = s0w + s0t
    out[1] = s1w + s1t
    out[2] = b0w + b0t
    out[3] = within(tokens.lemma, b0 + 1, start, stop)
    out[4] = next_pair
    out[5] = top_pair
    out[6] = top_pair << 8 | b0t
    out[7] = next_pair << 8 | b1t
    out[8] = top_pair << 8 | within(tokens.tag, s2, start, stop)
    out[9] = (b0t << 8 | b1t) << 8 | b2t
    out[10] = (top_pair << 8 | b0t) << 8 | b1t
    out[11] = (b1t << 8 | b2t) << 8 | within(tokens.tag, b0 + 3, start, stop)
    out[12] = mix(s0w, b0w)
    out[13] = mix(s1w, s0w)
    out[14] = s0w + b0t
    out[15] = b0w + s0t
    out[16] = s0w + s1t
    out[17] = s1w + s0t
    out[18] = next_pair << 16 | s0_left
    out[19] = next_pair << 16 | s0_right
    out[20] = next_pair << 16 | within(forest.outer_left, b0, start, stop)
    out[21] = top_pair << 16 | s0_left
    out[22] = top_pair << 16 | within(forest.outer_right, s1, start, stop)
    out[23] = top_pair << 16 | within(forest.outer_left, s1, start, stop)
    out[24] = int64(forest.relations[uint64(s0)]) << 8 | s0t
    out[25] = within(forest.relations, s1, start, stop) << 8 | s1t
    out[26] = within(forest.relations, b0, start, stop) << 8 | b0t
    out[27] = next_pair << 8 | min(b0 - s0, LONGEST_DISTANCE)
    out[28] = top_pair << 8 | min(s0 - s1, LONGEST_DISTANCE) * (s1 != NO_TOKEN)
    out[29] = s0_marker + top_pair
    out[30] = mix(s1w, s0_marker)
    out[31] = within(forest.marker, b0, start, stop) + next_pair
    out[32] = mix(within(tokens.lemma, s2, start, stop), s0_marker)
    out[33] = (s0_left << 16 | s0_right) << 16 | top_pair


def allowed_moves(forest: Forest, top: int, ahead: int, stop: int) -> int:
    """A bit for each move that can be made. With none, the parse is finished."""
    has_input = int64(ahead < stop)
    has_two = int64(forest.below[uint64(top)] != NO_TOKEN)
    return has_input * (1 << SHIFT | LEFT_MOVES) | has_two * RIGHT_MOVES


def make_move(tokens: Tokens, forest: Forest, top: int, ahead: int, move: int) -> tuple[int, int]:
    """Make a move, and then a shift if the stack is empty. Return the new top of the stack and the next token."""
    if move != SHIFT:
        child = uint64(top)
        relation = move & (RIGHT - 1)
        summary = int64(tokens.tag[child]) << 4 | relation
        below = int64(forest.below[child])
        head = ahead if move < RIGHT else below
        if move < RIGHT:
            forest.outer_left[uint64(head)] = summary
            forest.marker[uint64(head)] = tokens.word[child]
        else:
            forest.outer_right[uint64(head)] = summary
        forest.relations[uint64(head)] |= 1 << relation
        tokens.head[child] = head - top
        tokens.relation[child] = relation
        top = below
    if move == SHIFT or top == NO_TOKEN:
        forest.below[uint64(ahead)] = top
        return ahead, ahead + 1
    return top, ahead


def count_wanted(wanted: U8, start: int, stop: int) -> int:
    """How many tokens of a sentence are wanted."""
    count = int64(0)
    for at in range(uint64(start), uint64(stop)):
        count += int64(wanted[at])
    return count


@per_warp
def parse_sentences(
    problem: int,
    lane: int,
    lanes: int,
    sentences: Sentences,
    tokens: Tokens,
    weights: I64x2,
    forest: Forest,
    wanted: U8,
) -> None:
    """Parse each tagged sentence until its wanted tokens have left the stack, when their arcs are all known.

    weights: (rows, 4), each 32 int8 packed. wanted: (tokens,), 1 or 0.
    """
    features = local_packs(PARSE_FEATURES, int64)
    # The state of each sentence that the lane holds. Its turn is free while no move is allowed.
    sentence = local_packs(1, int64)
    tops = local_packs(1, int64)
    aheads = local_packs(1, int64)
    missing = local_packs(1, int64)  # how many wanted tokens have no head yet
    allowed = local_packs(1, int64)
    moves = local_packs(1, int64)
    upcoming, last = begin_lane(problem, lane, sentences, allowed)
    while upcoming < last or is_deciding(allowed):
        for turn in range(pack_size()):
            classify(turn, weights, features, PARSE_FEATURES, MOVES, allowed, moves)
            if allowed[turn]:
                missing[turn] -= int64(wanted[uint64(tops[turn])]) * int64(moves[turn] != SHIFT)
                top, ahead = make_move(tokens, forest, tops[turn], aheads[turn], moves[turn])
            elif upcoming < last:
                sentence[turn] = upcoming
                missing[turn] = count_wanted(wanted, sentences.start[upcoming], sentences.stop[upcoming])
                top, ahead = begin_sentence(forest, sentences.start[upcoming], sentences.stop[upcoming])
                upcoming += lanes
                if upcoming < last:
                    fetch_ahead(tokens, forest, sentences.start[upcoming], sentences.stop[upcoming])
            else:
                continue
            start = sentences.start[uint64(sentence[turn])]
            stop = sentences.stop[uint64(sentence[turn])]
            tops[turn] = top
            aheads[turn] = ahead
            allowed[turn] = allowed_moves(forest, top, ahead, stop) if missing[turn] else 0
            parse_features(tokens, forest, start, stop, top, ahead, features[turn * PARSE_FEATURES :])

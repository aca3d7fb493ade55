"""A greedy arc-hybrid dependency parser over hashed int8 weights."""

from typing import Any, NamedTuple

from wsdgpu_kernels.core.hashing import mix
from wsdgpu_kernels.kernel import I32, I64, U8, I64x2, int32, int64, per_warp
from wsdgpu_kernels.primitives import WIDEST_PACK, local_array, pack_size
from wsdgpu_kernels.text.annotated import Tokens
from wsdgpu_kernels.text.tagger import SENTENCES, best_class, weight_rows, within

PARSE_FEATURES = 34
PARSE_ROOM = PARSE_FEATURES * WIDEST_PACK
# Move 0 shifts. Move r gives the top of the stack to the next token as relation r, and RIGHT + r to the token below.
SHIFT, RIGHT = 0, 16
LEFT_MOVES = 2**RIGHT - 2
RIGHT_MOVES = LEFT_MOVES << RIGHT
NOBODY = -1


class Forest(NamedTuple):
    """The parser's scratch columns."""

    stack: I32  # a sentence's stack grows from its first token's position
    outer_left: I32  # the tag and relation of a token's leftmost child
    outer_right: I32
    relations: I32  # a bit for each relation among its children
    marker: I64  # the word of its leftmost child


def empty_forest(xp: Any, tokens: int) -> Forest:
    stack, outer_left, outer_right, relations = xp.zeros((4, tokens), int32)
    return Forest(stack, outer_left, outer_right, relations, xp.zeros(tokens, int64))


def parse_features(tokens: Tokens, forest: Forest, start: int, stop: int, depth: int, ahead: int, out: I64) -> None:
    """Name the stack from its top s0, s1, s2 and the input b0, b1, b2; w is a word, and t a tag."""
    s0 = int64(forest.stack[start + depth - 1])
    s1 = int64(forest.stack[start + depth - 2]) if depth > 1 else NOBODY
    s2 = int64(forest.stack[start + depth - 3]) if depth > 2 else NOBODY
    s0w, s1w = tokens.lemma[s0], within(tokens.lemma, s1, start, stop)
    b0w, b1w = within(tokens.lemma, ahead, start, stop), within(tokens.lemma, ahead + 1, start, stop)
    s0t, s1t, s2t = int64(tokens.tag[s0]), within(tokens.tag, s1, start, stop), within(tokens.tag, s2, start, stop)
    b0t, b1t = within(tokens.tag, ahead, start, stop), within(tokens.tag, ahead + 1, start, stop)
    b2t, b3t = within(tokens.tag, ahead + 2, start, stop), within(tokens.tag, ahead + 3, start, stop)
    s0_left, s0_right = int64(forest.outer_left[s0]), int64(forest.outer_right[s0])
    s0_relations, s0_marker = int64(forest.relations[s0]), forest.marker[s0]
    top_pair, next_pair = s1t << 8 | s0t, s0t << 8 | b0t
    out[0] = s0w + s0t
    out[1] = s1w + s1t
    out[2] = b0w + b0t
    out[3] = b1w
    out[4] = next_pair
    out[5] = top_pair
    out[6] = top_pair << 8 | b0t
    out[7] = next_pair << 8 | b1t
    out[8] = top_pair << 8 | s2t
    out[9] = (b0t << 8 | b1t) << 8 | b2t
    out[10] = (top_pair << 8 | b0t) << 8 | b1t
    out[11] = (b1t << 8 | b2t) << 8 | b3t
    out[12] = mix(s0w, b0w)
    out[13] = mix(s1w, s0w)
    out[14] = s0w + b0t
    out[15] = b0w + s0t
    out[16] = s0w + s1t
    out[17] = s1w + s0t
    out[18] = next_pair << 16 | s0_left
    out[19] = next_pair << 16 | s0_right
    out[20] = next_pair << 16 | within(forest.outer_left, ahead, start, stop)
    out[21] = top_pair << 16 | s0_left
    out[22] = top_pair << 16 | within(forest.outer_right, s1, start, stop)
    out[23] = top_pair << 16 | within(forest.outer_left, s1, start, stop)
    out[24] = s0_relations << 8 | s0t
    out[25] = within(forest.relations, s1, start, stop) << 8 | s1t
    out[26] = within(forest.relations, ahead, start, stop) << 8 | b0t
    out[27] = next_pair << 8 | min(ahead - s0, 6)
    out[28] = top_pair << 8 | min(s0 - s1, 6) * (depth > 1)
    out[29] = s0_marker + top_pair
    out[30] = mix(s1w, s0_marker)
    out[31] = within(forest.marker, ahead, start, stop) + next_pair
    out[32] = mix(within(tokens.lemma, s2, start, stop), s0_marker)
    out[33] = (s0_left << 16 | s0_right) << 16 | top_pair


def allowed_moves(depth: int, has_input: bool) -> int:
    return (1 << SHIFT | LEFT_MOVES if has_input else 0) | (RIGHT_MOVES if depth > 1 else 0)


def make_move(tokens: Tokens, forest: Forest, start: int, depth: int, ahead: int, move: int) -> tuple[int, int]:
    """Return the new depth of the stack and the next token of the input."""
    if move == SHIFT:
        forest.stack[start + depth] = ahead
        return depth + 1, ahead + 1
    child = int64(forest.stack[start + depth - 1])
    relation = move % RIGHT
    summary = int64(tokens.tag[child]) << 4 | relation
    head = ahead if move < RIGHT else int64(forest.stack[start + depth - 2])
    if move < RIGHT:
        forest.outer_left[head], forest.marker[head] = summary, tokens.word[child]
    else:
        forest.outer_right[head] = summary
    forest.relations[head] |= 1 << relation
    tokens.head[child], tokens.relation[child] = head - child, relation
    return depth - 1, ahead


@per_warp
def parse_sentences(
    problem: int,
    lane: int,
    lanes: int,
    starts: I64,
    stops: I64,
    tokens: Tokens,
    weights: I64x2,
    forest: Forest,
    wanted: U8,
) -> None:
    """Parse each sentence until its wanted tokens have left the stack, by when their heads and dependents are final."""
    features = local_array(PARSE_ROOM, int64)
    depths, aheads = local_array(WIDEST_PACK, int64), local_array(WIDEST_PACK, int64)
    missing = local_array(WIDEST_PACK, int64)
    last = min((problem + 1) * SENTENCES, len(starts))
    for first in range(problem * SENTENCES + lane * pack_size(), last, lanes * pack_size()):
        turns = busy = min(pack_size(), last - first)
        for turn in range(turns):
            depths[turn], aheads[turn], missing[turn] = 0, starts[first + turn], 0
            for at in range(starts[first + turn], stops[first + turn]):
                missing[turn] += int64(wanted[at])
        while busy:
            busy = 0
            for turn in range(turns):
                if not missing[turn]:
                    continue
                start, stop, depth, ahead = starts[first + turn], stops[first + turn], depths[turn], aheads[turn]
                rows = features[turn * PARSE_FEATURES :]
                if depth > 1 or (depth > 0 and ahead < stop):
                    move = best_class(weights, rows, PARSE_FEATURES, allowed_moves(depth, ahead < stop))
                    missing[turn] -= int64(wanted[forest.stack[start + depth - 1]]) * int64(move != SHIFT)
                    depth, ahead = make_move(tokens, forest, start, depth, ahead, move)
                if depth == 0:
                    depth, ahead = make_move(tokens, forest, start, depth, ahead, SHIFT)
                if depth > 1 or ahead < stop:
                    parse_features(tokens, forest, start, stop, depth, ahead, rows)
                    weight_rows(rows, PARSE_FEATURES, weights)
                    busy += 1
                depths[turn], aheads[turn] = depth, ahead

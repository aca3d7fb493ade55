"""What the tagger and the parser share: a linear classifier over hashed features, with int8 weights.

Both decide greedily, so a sentence's next features wait for its last decision, and that waits for weights to come from
memory. A CPU lane therefore holds a pack of sentences and takes them in turns: the weights of one arrive while it works
on the others. A GPU lane holds one sentence, and other warps fill its waits.
"""

from typing import Any, NamedTuple

from wsdgpu_kernels.core.hashing import below, mix
from wsdgpu_kernels.kernel import I64, I64x2, int64, uint64
from wsdgpu_kernels.primitives import CLASS_GROUP, pack_size, prefetch, top_class


class Sentences(NamedTuple):
    """The sentences to work on, as ranges of tokens."""

    start: I64
    stop: I64
    per_problem: int  # how many sentences the lanes of one problem share


def begin_lane(problem: int, lane: int, sentences: Sentences, allowed: I64) -> tuple[int, int]:
    """Free a lane's turns. Return its first sentence, and the end of its problem's; it takes every `lanes`-th."""
    for turn in range(pack_size()):
        allowed[turn] = 0
    first = problem * sentences.per_problem
    return first + lane, min(first + sentences.per_problem, len(sentences.start))


def is_deciding(allowed: I64) -> bool:
    """Whether any of a lane's sentences waits for a decision."""
    all_allowed = int64(0)
    for turn in range(pack_size()):
        all_allowed |= allowed[turn]
    return all_allowed != 0


def within(column: Any, at: int, start: int, stop: int) -> Any:
    """A token's value in a column, or 0 if the token is outside the range from `start` to `stop`."""
    # All bits are set inside the range, and none outside. A branch here would often be mispredicted.
    mask = (start - 1 - at & at - stop) >> 63
    return int64(column[uint64(at & mask)]) & mask


def weight_rows(features: I64, count: int, weights: Any) -> None:
    """Replace each of the first `count` features by the row of weights that it hashes to."""
    for place in range(count):
        features[place] = below(mix(place + 1, features[place]), weights.shape[0])


def best_class(weights: I64x2, rows: I64, count: int, classes: int, allowed: int) -> int:
    """Sum `count` rows of weights, and return the best of the up to 64 classes whose bit is set in `allowed`."""
    top = top_class(weights, rows, count, 0, allowed & (2**CLASS_GROUP - 1))
    best = top & (CLASS_GROUP - 1)
    if classes > CLASS_GROUP:
        second_top = top_class(weights, rows, count, 1, allowed >> CLASS_GROUP)
        best = CLASS_GROUP + (second_top & (CLASS_GROUP - 1)) if second_top > top else best
    return best


def classify(turn: int, weights: I64x2, features: I64, count: int, classes: int, allowed: I64, chosen: I64) -> None:
    """Move a lane's decisions on. Call it before each turn, and a sentence's class is chosen by its next turn.

    A decision takes three steps: hashing, fetching and summing. Each is done some turns after the one before it, whose
    result has arrived by then. With a pack of one, they follow each other at once.

    features: (pack_size() * count,), the features of each sentence. They are overwritten.
    allowed: (pack_size(),), a bit for each class that may be chosen, or 0 where there is nothing to decide.
    chosen: (pack_size(),), the output.
    """
    to_hash = (turn - 2) % pack_size()
    if allowed[to_hash]:
        weight_rows(features[to_hash * count :], count, weights)
    to_fetch = (turn - 3) % pack_size()
    if allowed[to_fetch]:
        for place in range(count):
            prefetch(weights, features[to_fetch * count + place] * weights.shape[1])
    to_sum = (turn + 1) % pack_size()
    if allowed[to_sum]:
        chosen[to_sum] = best_class(weights, features[to_sum * count :], count, classes, allowed[to_sum])

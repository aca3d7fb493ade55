"""Finding where sentences open. Every decision looks at nearby tokens only, so shards agree with whole documents."""

from wsdgpu_kernels.core.hashing import mix
from wsdgpu_kernels.kernel import I32, I64, U8, per_item, uint64
from wsdgpu_kernels.text.tokens import APOSTROPHE, CLOSER, HAS_LOWER, KIND, LOWER, PERIOD, SEVERAL, TERMINAL

NEWLINE = ord("\n")
MOST_CLOSERS = 3
# A sentence that runs on for more than RUN_ON tokens is from there cut at least once in every CUT_WINDOW tokens.
RUN_ON = 80
CUT_WINDOW = 48


def is_closer(shape: int) -> bool:
    """Whether a token is a closing quote or bracket. A clitic such as 's is none."""
    return (shape & KIND == CLOSER or shape & KIND == APOSTROPHE) and not shape & HAS_LOWER


def follows_end_mark(token: int, text: U8, start: I32, shape: U8, opens_document: U8) -> bool:
    """Whether a token is the first after an end mark and its closers, and can open a sentence there."""
    mark = token - 1
    while is_closer(shape[mark]) and token - mark <= MOST_CLOSERS and not opens_document[mark]:
        mark -= 1
    if shape[mark] & KIND != TERMINAL or shape[token] & KIND == TERMINAL or is_closer(shape[token]):
        return False
    # After "?", "..." or a closer, a word in lower case goes on with the sentence.
    is_lone_period = mark == token - 1 and text[start[mark]] == PERIOD and not shape[mark] & SEVERAL
    return is_lone_period or shape[token] & KIND != LOWER


@per_item
def mark_openings(token: int, text: U8, start: I32, end: I32, shape: U8, opens_document: U8, opens: U8) -> None:
    """Mark a token that opens a document, follows a blank line, or follows an end mark with its closers.

    text: (bytes,). start, end, shape: (tokens,). opens_document and the output `opens`: (tokens + 1,).
    """
    row = uint64(token)
    if opens_document[row]:
        opens[row] = 1
        return
    previous = uint64(token - 1)
    newlines = 0
    if start[row] - end[previous] > 1:
        for at in range(uint64(end[previous]), uint64(start[row])):
            newlines += text[at] == NEWLINE
    may_follow_mark = shape[previous] & KIND >= APOSTROPHE
    opens[row] = newlines > 1 or (may_follow_mark and follows_end_mark(token, text, start, shape, opens_document))


@per_item
def cut_run_ons(item: int, tokens: I64, first: I64, stop: I64, word: I64, opens: U8) -> None:
    """Open a sentence at a token whose pair of words has the least hash in some window of its run-on sentence.

    tokens: (items,), the tokens to try. first, stop: (items,), the sentence of each.
    word: (all tokens,). opens: (all tokens + 1,), changed at `tokens`.
    """
    token = tokens[item]
    own = mix(word[token - 1], word[token])
    left = right = token
    while token - left < CUT_WINDOW and left - 2 >= first[item] and mix(word[left - 2], word[left - 1]) > own:
        left -= 1
    while right - left < CUT_WINDOW and right + 1 < stop[item] and mix(word[right], word[right + 1]) >= own:
        right += 1
    opens[token] = right - left + 1 >= CUT_WINDOW

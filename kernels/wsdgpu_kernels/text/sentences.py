"""Finding where sentences open. Every decision looks at nearby tokens only, so shards agree with whole documents."""

from wsdgpu_kernels.core.hashing import mix
from wsdgpu_kernels.kernel import I32, I64, U8, per_item
from wsdgpu_kernels.text.tokens import APOSTROPHE, CLOSER, HAS_LOWER, KIND, LOWER, PERIOD, SEVERAL, TERMINAL

NEWLINE = ord("\n")
MOST_CLOSERS = 3
# Text that runs on for RUN_ON tokens is cut at least once in every CUT_WINDOW.
RUN_ON, CUT_WINDOW = 80, 48


def closes(shape: int) -> bool:
    return (shape & KIND == CLOSER or shape & KIND == APOSTROPHE) and not shape & HAS_LOWER


@per_item
def mark_openings(token: int, text: U8, start: I32, end: I32, shape: U8, opens_document: U8, opens: U8) -> None:
    """A sentence opens after a blank line, or after an end mark and its closing quotes and brackets."""
    if opens_document[token]:
        opens[token] = 1
        return
    newlines = 0
    if start[token] - end[token - 1] > 1:
        for at in range(end[token - 1], start[token]):
            newlines += text[at] == NEWLINE
    before = token - 1
    while closes(shape[before]) and token - before <= MOST_CLOSERS and not opens_document[before]:
        before -= 1
    ended = False
    if shape[before] & KIND == TERMINAL and shape[token] & KIND != TERMINAL and not closes(shape[token]):
        plain_period = before == token - 1 and text[start[before]] == PERIOD and not shape[before] & SEVERAL
        ended = plain_period or shape[token] & KIND != LOWER
    opens[token] = ended or newlines > 1


@per_item
def cut_run_ons(item: int, tokens: I64, first: I64, stop: I64, word: I64, opens: U8) -> None:
    """Open a sentence at each of `tokens` whose word pair has the least hash in some window of its sentence."""
    token = tokens[item]
    own = mix(word[token - 1], word[token])
    left = right = token
    while token - left < CUT_WINDOW and left - 2 >= first[item] and mix(word[left - 2], word[left - 1]) > own:
        left -= 1
    while right - left < CUT_WINDOW and right + 1 < stop[item] and mix(word[right], word[right + 1]) >= own:
        right += 1
    opens[token] = right - left + 1 >= CUT_WINDOW

"""The 20 features of Kübler and Zhekova's Table 1, as 32-bit hashes and tag numbers. Zero stands for no token."""

from wsdgpu_kernels.core.hashing import mix
from wsdgpu_kernels.kernel import I32, I32x2, int64, per_item
from wsdgpu_kernels.text.annotated import Occurrences, Tokens
from wsdgpu_kernels.text.tagset import IN, NN, NNPS, VB, VBZ
from wsdgpu_kernels.text.tokens import HAS_LOWER, IDEOGRAPH, KIND

WINDOW = 3
# The paper's names: context tokens and their parts of speech, then the nearest noun, verb and preposition after and
# before the target.
NAMES = (
    *(f"CT{place}" for place in range(-WINDOW, WINDOW + 1)),
    *(f"CP{place}" for place in range(-WINDOW, WINDOW + 1)),
    *("NA", "NB", "VA", "VB", "PA", "PB"),
)
SYMBOLS = len(NAMES)
TARGET = NAMES.index("CT0")
TARGET_TAG = NAMES.index("CP0")
NOUN = NAMES.index("NA")
VERB = NAMES.index("VA")
PREPOSITION = NAMES.index("PA")
NO_FEATURE = -1


def nearest_feature(tag: int) -> int:
    """The feature that takes the nearest word of a tag after the target. The one for before it comes next."""
    if NN <= tag <= NNPS:
        return NOUN
    if VB <= tag <= VBZ:
        return VERB
    return PREPOSITION if tag == IN else NO_FEATURE


def one_side(tokens: Tokens, start: int, stop: int, step: int, out: I32) -> None:
    """Walk away from the target. Punctuation is stripped, as in the paper, so a sentence's end is no border."""
    distance = 0
    for at in range(start, stop, step):
        shape = int64(tokens.shape[at])
        is_word = shape & KIND <= IDEOGRAPH or shape & HAS_LOWER != 0
        if not is_word:
            continue
        tag = int64(tokens.tag[at])
        word = tokens.word[at] >> 32
        distance += 1
        if distance <= WINDOW:
            out[TARGET + step * distance] = word
            out[TARGET_TAG + step * distance] = tag
        feature = nearest_feature(tag)
        if feature != NO_FEATURE:
            feature += int64(step < 0)
            if not out[feature]:
                out[feature] = word


@per_item
def extract(row: int, tokens: Tokens, occurrences: Occurrences, reach: int, values: I32x2) -> None:
    """Write an occurrence's features, looking up to `reach` tokens to each side within its document.

    values [occurrences, SYMBOLS]: must start as zeros.
    """
    first = occurrences.first[row]
    last = occurrences.last[row]
    out = values[row]
    target = tokens.word[first]
    for at in range(first + 1, last + 1):
        target = mix(target, tokens.word[at])
    out[TARGET] = target >> 32
    out[TARGET_TAG] = tokens.tag[first]
    start = max(first - reach, occurrences.document_start[row])
    stop = min(last + 1 + reach, occurrences.document_stop[row])
    one_side(tokens, first - 1, start - 1, -1, out)
    one_side(tokens, last + 1, stop, 1, out)

"""The 20 features of Kübler and Zhekova's Table 1, as 32-bit hashes and tag numbers. Zero stands for no token."""

from wsdgpu_kernels.core.hashing import mix
from wsdgpu_kernels.kernel import I32, I32x2, int64, per_item
from wsdgpu_kernels.text.annotated import Occurrences, Tokens
from wsdgpu_kernels.text.tagset import IN, NN, NNPS, VB, VBZ
from wsdgpu_kernels.text.tokens import HAS_LOWER, IDEOGRAPH, KIND

WINDOW = 3
NAMES = (
    *(f"{kind}{place}" for kind in ("CT", "CP") for place in range(-WINDOW, WINDOW + 1)),
    *("NA", "NB", "VA", "VB", "PA", "PB"),
)
SYMBOLS = len(NAMES)
TARGET, TARGET_TAG, NOUN, VERB, PREPOSITION = (NAMES.index(name) for name in ("CT0", "CP0", "NA", "VA", "PA"))


def one_side(tokens: Tokens, start: int, stop: int, step: int, out: I32) -> None:
    """Walk away from the target. Punctuation is stripped, as in the paper, so a sentence's end is no border."""
    at, distance = start, 0
    while at != stop:
        shape, tag, word = int64(tokens.shape[at]), int64(tokens.tag[at]), tokens.word[at] >> 32
        if shape & KIND <= IDEOGRAPH or shape & HAS_LOWER:
            distance += 1
            if distance <= WINDOW:
                out[TARGET + step * distance], out[TARGET_TAG + step * distance] = word, tag
            kind = NOUN if NN <= tag <= NNPS else VERB if VB <= tag <= VBZ else PREPOSITION if tag == IN else 0
            if kind and not out[kind + int64(step < 0)]:
                out[kind + int64(step < 0)] = word
        at += step


@per_item
def extract(row: int, tokens: Tokens, occurrences: Occurrences, reach: int, zeros: I32x2) -> None:
    first, last, out = occurrences.first[row], occurrences.last[row], zeros[row]
    target = tokens.word[first]
    for at in range(first + 1, last + 1):
        target = mix(target, tokens.word[at])
    out[TARGET], out[TARGET_TAG] = target >> 32, tokens.tag[first]
    one_side(tokens, first - 1, max(first - reach, occurrences.document_start[row]) - 1, -1, out)
    one_side(tokens, last + 1, min(last + 1 + reach, occurrences.document_stop[row]), 1, out)

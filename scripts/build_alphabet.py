"""Write the tokenizer's character tables. They ship as a file so that no Python or Unicode version changes a token."""

import sys
import unicodedata

import numpy as np

from wsdgpu.text.shipped import WEIGHTS
from wsdgpu_kernels.text import tokens

ABBREVIATIONS = """
Mr Mrs Ms Dr Prof St Mt Ft Sr Jr Rev Hon Gen Gov Sen Rep Col Lt Capt Sgt Maj Adm Messrs Inc Corp Ltd Co Bros Dept Ave
Blvd Rd Jan Feb Aug Sept Sep Oct Nov Dec Calif Fla Conn Fig Figs Vol Eq etc vs cf al pp ca approx vol viz
"""
SPECIAL_KINDS = {
    tokens.TERMINAL: ".!?…。！？؟।॥",
    tokens.APOSTROPHE: "'’`",
    tokens.CLOSER: '"',
    tokens.REPEATABLE: "-*=_~#",
    tokens.SPACE: "\u200b\ufeff",
    tokens.MARK: "\U0001f3fb\U0001f3fc\U0001f3fd\U0001f3fe\U0001f3ff",  # the skin tones of emoji
}
SPECIAL_FOLDS = {"’‘`": "'", "“”„«»": '"', "—―": "--", "‐‑–−": "-", "…": "..."}
FOLDED_CODE_POINTS = 0x20000


def kind_of(character: str) -> int:
    """The kind of a character that SPECIAL_KINDS does not name."""
    category = unicodedata.category(character)
    if character.isspace() or category == "Cc":
        return tokens.SPACE
    if category == "Lo" and unicodedata.name(character, "").startswith(("CJK", "HIRAGANA")):
        return tokens.IDEOGRAPH
    if category[0] == "M" or category == "Cf":
        return tokens.MARK
    by_category = {"Ll": tokens.LOWER, "Lu": tokens.UPPER, "Lt": tokens.UPPER, "Pe": tokens.CLOSER, "Pf": tokens.CLOSER}
    return by_category.get(category, {"L": tokens.UNCASED, "N": tokens.DIGIT}.get(category[0], tokens.SYMBOL))


def packed(text: str) -> int:
    """Up to three code points as one number, the first in the low bits."""
    return sum(ord(part) << tokens.CODE_BITS * place for place, part in enumerate(text[:3]))


def folded(character: str) -> str:
    """A character in lower case and decomposed. Invisible ones, such as the soft hyphen, vanish."""
    if unicodedata.category(character) == "Cf":
        return ""
    return unicodedata.normalize("NFD", character.casefold())


def main() -> None:
    """Write the file."""
    kind = np.array([kind_of(chr(code)) for code in range(sys.maxunicode + 1)], np.uint8)
    for special, characters in SPECIAL_KINDS.items():
        kind[[ord(character) for character in characters]] = special
    folds = np.array([packed(folded(chr(code))) for code in range(FOLDED_CODE_POINTS)], np.int64)
    for characters, replacement in SPECIAL_FOLDS.items():
        folds[[ord(character) for character in characters]] = packed(replacement)
    abbreviations = np.array([int.from_bytes(word.encode()) for word in ABBREVIATIONS.split()], np.int64)
    # Most characters fold to themselves, so the differences compress well.
    change = folds - np.arange(len(folds))
    np.savez_compressed(WEIGHTS / "alphabet-1.npz", kind=kind, change=change, abbreviations=abbreviations)


if __name__ == "__main__":
    main()

"""The tokenizer's tables of characters and of byte pairs."""

from functools import cache

import numpy as np

from wsdgpu.text.shipped import shipped_array
from wsdgpu_kernels.text import tokens
from wsdgpu_kernels.text.spelling import fold
from wsdgpu_kernels.text.splitting import COLON, COMMA, UNDECIDED

ALPHABET = "alphabet-1"


@cache
def shipped_alphabet() -> tokens.Alphabet:
    """Return the character tables, on the host. They ship as a file, so that no version of Python changes a token."""
    change = shipped_array(ALPHABET, "change")
    folds = change + np.arange(len(change))
    return tokens.Alphabet(shipped_array(ALPHABET, "kind"), folds, shipped_array(ALPHABET, "abbreviations"))


@cache
def alphabet_with_sharp_s() -> tokens.Alphabet:
    """Return tables in which "ß" is a letter of its own and not "ss", since "Maße" and "Masse" are two words."""
    folds = shipped_alphabet().folded.copy()
    folds[[ord("ß"), ord("ẞ")]] = ord("ß")
    return shipped_alphabet()._replace(folded=folds)


def folded(text: str, alphabet: tokens.Alphabet | None = None) -> str:
    """Return the characters by which the tokenizer compares a text: in lower case, and decomposed."""
    characters = []
    for character in text:
        parts = int(fold(ord(character), alphabet or shipped_alphabet()))
        while parts:
            parts, code = divmod(parts, 1 << tokens.CODE_BITS)
            characters.append(chr(code))
    return "".join(characters)


@cache
def byte_pairs() -> np.ndarray:
    """Return, at `256 * first + second`, how many tokens end or start between two bytes, or UNDECIDED."""
    first, second = np.indices((256, 256))
    first_kind = shipped_alphabet().kind[first]
    second_kind = shipped_alphabet().kind[second]
    in_word = first_kind <= tokens.MARK

    boundaries = (first_kind != tokens.SPACE).astype(np.uint8) + (second_kind != tokens.SPACE)
    boundaries[in_word & (second_kind <= tokens.MARK)] = 0
    boundaries[(first == second) & np.isin(first_kind, [tokens.REPEATABLE, tokens.TERMINAL])] = 0

    may_be_abbreviation = in_word & (second == tokens.PERIOD)
    may_be_number = (first_kind == tokens.DIGIT) & np.isin(second, [COMMA, COLON])
    may_be_clitic = (first_kind == tokens.APOSTROPHE) | (second_kind == tokens.APOSTROPHE)
    is_beyond_ascii = (first | second) >= 0x80
    boundaries[may_be_abbreviation | may_be_number | may_be_clitic | is_beyond_ascii] = UNDECIDED
    return boundaries.ravel()

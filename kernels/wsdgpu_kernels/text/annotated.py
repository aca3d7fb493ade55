"""Annotated text as kernels see it."""

from typing import Any, NamedTuple

from wsdgpu_kernels.kernel import I32, I64, U8


class Tokens(NamedTuple):
    """Columns with a row for each token of a batch. Tokens that no feature needs stay untagged and unparsed."""

    word: I64  # a hash of the characters, without their case
    affixes: I64  # a byte for each of the first three characters, above those of the last four
    shape: U8  # see tokens.py
    tag: U8  # see tagset.py
    lemma: I64  # hashed as a word is
    head: I32  # the head's position minus the token's; 0 for none
    relation: U8  # see tagset.py


class Occurrences(NamedTuple):
    """Columns of token numbers, with a row for each word to disambiguate.

    An occurrence runs from `first` to `last`, which differ for a phrase. Each stop is the token after the last.
    """

    first: I64
    last: I64
    sentence_start: I64
    sentence_stop: I64
    document_start: I64
    document_stop: I64

    def take(self, chosen: Any) -> "Occurrences":
        """Return the rows that some numbers or a mask choose."""
        return Occurrences(*(column[chosen] for column in self))

"""Annotated text as kernels see it."""

from typing import Any, NamedTuple

from wsdgpu_kernels.kernel import I32, I64, U8


class Tokens(NamedTuple):
    """A column for each thing known about the tokens of a batch. Sentences that no one needs stay untagged."""

    word: I64
    affixes: I64
    shape: U8
    tag: U8
    lemma: I64  # hashed as a word is
    head: I32  # the head's position minus the token's; 0 for none
    relation: U8


class Occurrences(NamedTuple):
    """Words to disambiguate, as positions of tokens. A phrase runs from `first` to `last`."""

    first: I64
    last: I64
    sentence_start: I64
    sentence_stop: I64
    document_start: I64
    document_stop: I64

    def take(self, chosen: Any) -> "Occurrences":
        return Occurrences(*(column[chosen] for column in self))

"""The definitions of abbreviations in text, and what makes two spellings the same abbreviation or long form."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from wsdgpu.core.device import Array
from wsdgpu.text.excerpts import bytes_between
from wsdgpu.text.tokenizer import Texts, Tokenizer
from wsdgpu_kernels.text import abbreviations as kernels

# A long form may skip these at little cost, and seldom begins with one. Each has at most seven bytes.
FUNCTION_WORDS = (
    *("a", "an", "and", "are", "as", "at", "by", "for", "from", "in", "is", "of", "on", "or", "that", "the", "to"),
    *(
        "was",
        "were",
        "with",
        "i.e.",
        "e.g.",
        "see",
        "de",
        "del",
        "der",
        "des",
        "di",
        "die",
        "du",
        "et",
        "für",
        "la",
        "und",
        "y",
    ),
)
_PACKED_FUNCTION_WORDS = np.array([int.from_bytes(word.encode(), "little") for word in FUNCTION_WORDS], np.int64)
CONTEXT_BYTES = 400  # to each side of an example's word

_WORD = re.compile(r"[^\W_]+\+*")
_POSSESSIVE = re.compile(r" ?['’]s\b")
_ENDING = re.compile(r"(?<=\w{3})(?:um|[aeisuy])+$")
_SUFFIXES = r"[ae]nce|[ae]nt|ation|ion|ase|ive|ing|ed|ice|ical|ic|e|is"
_SUFFIX = re.compile(rf"(?:(?<=\w{{4}})(?:{_SUFFIXES}|)|(?<=\w{{3}})(?:ice|[ei]x)|(?<=\w{{3}}[tb])(?:er|re))s?$")
_BRITISH = re.compile(r"[ao](?=e)|(?<=o)u(?=r)")
_PLURAL_ENDINGS = {
    "ies": "y",
    "sses": "ss",
    "xes": "x",
    "ches": "ch",
    "shes": "sh",
    "uses": "us",
    "oses": "osis",
    "trices": "trix",
}
_GREEK = str.maketrans({"α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "κ": "kappa"})


class Defined(NamedTuple):
    """One definition. Its places are bytes of the batch of texts."""

    text: int  # which of the batch's texts it is in
    word: str  # the short form, as written
    long_form: str  # as written, but with one space for each line end
    short_start: int
    short_end: int
    start: int  # of all that the definition takes up
    end: int


def find_definitions(tokenizer: Tokenizer, texts: Texts, near: Array = None) -> list[Defined]:
    """Return the definitions in some texts, in order.

    If `near` gives some bytes in order, a definition is looked for only where its short form might start at one.
    """
    device = tokenizer.device
    xp = device.xp
    opening = xp.flatnonzero((texts.data == kernels.ROUND_OPEN) | (texts.data == kernels.SQUARE_OPEN))
    if near is not None:
        first = xp.searchsorted(near, opening - kernels.MOST_SHORT_BYTES - kernels.MOST_SPACES)
        opening = opening[first < xp.searchsorted(near, opening + kernels.MOST_LONG_BYTES)]
    if not len(opening):
        return []
    text = xp.searchsorted(texts.offsets, opening, side="right") - 1
    script = kernels.Script(texts.data, tokenizer.alphabet, device.put(_PACKED_FUNCTION_WORDS))
    scratch = xp.empty((len(opening), kernels.SCRATCH_WIDTH), np.int32)
    spans = xp.zeros((len(opening), 6), np.int32)
    limits = texts.offsets[text], texts.offsets[text + 1]
    device.run(kernels.find_definition, len(opening), script, opening, *limits, scratch, spans)

    is_found = spans[:, kernels.WHOLE_END] > 0
    spans = spans[is_found]
    words = bytes_between(device, texts.data, spans[:, kernels.SHORT_START], spans[:, kernels.SHORT_END])
    long_forms = bytes_between(device, texts.data, spans[:, kernels.LONG_START], spans[:, kernels.LONG_END])
    places = device.get(spans)[:, [kernels.SHORT_START, kernels.SHORT_END, kernels.WHOLE_START, kernels.WHOLE_END]]
    written = (map(_on_one_line, column.to_pylist()) for column in (words, long_forms))
    return list(map(Defined, device.get(text[is_found]).tolist(), *written, *places.T.tolist()))


def _on_one_line(text: str) -> str:
    return " ".join(text.split())


def singular(word: str) -> str:
    """Return "SD" for "SDs", and any word that is no abbreviation's plural as it is."""
    is_plural = len(word) > 2 and word[-1] == "s" and (word[-2].isupper() or word[:-1].isupper())
    return word[:-1] if is_plural else word


@lru_cache(maxsize=1 << 16)
def spelling_key(long_form: str) -> str:
    """Return what the spellings of one long form share.

    They may differ in case, hyphens, spaces, plurals, possessives, function words, British or American spelling, and
    endings such as those of "fluorescent" and "fluorescence".
    """
    text = unicodedata.normalize("NFKC", long_form).lower().translate(_GREEK)
    first, *others = _WORD.findall(_POSSESSIVE.sub("", text)) or [text]
    # A last "a" is a name, as in "protein kinase A".
    words = [first, *(word for word in others[:-1] if word not in FUNCTION_WORDS), *others[-1:]]
    stems = [_SUFFIX.sub("", word.replace("graph", "gram"), count=1) for word in words]
    # Only the last word loses its last vowel, since the others may be written together: "hydroxy-tryptamine".
    joined = _BRITISH.sub("", "".join(stems).replace("z", "s").replace("ph", "f"))
    return joined if len(words[-1]) < 4 else _ENDING.sub("", joined)


def sense_name(word: str, long_form: str) -> str:
    """Return a long form as a sense: singular if its short form is a plural, and without a sentence's first capital."""
    name = long_form
    first_word, _, rest = name.partition(" ")
    if first_word[1:].islower() and first_word[1:2].isalpha() and rest == rest.lower() and "'" not in first_word:
        name = name[0].lower() + name[1:]
    if singular(word) != word and name.endswith("s"):
        for plural, ending in _PLURAL_ENDINGS.items():
            if name.endswith(plural):
                return name.removesuffix(plural) + ending
        return name[:-1]
    return name


def context_around(data: bytes, start: int, end: int, limits: Sequence[int], hidden: list[Defined]) -> tuple[str, str]:
    """Return the text before a span of bytes and that after it, within `limits` and in whole words.

    In both, each of the `hidden` definitions is replaced by its short form.
    """
    first = max(limits[0], start - CONTEXT_BYTES)
    stop = min(limits[1], end + CONTEXT_BYTES)
    before = _without_definitions(data, first, start, hidden)
    after = _without_definitions(data, end, stop, hidden)
    if first > limits[0]:
        before = before.partition(b" ")[2]
    if stop < limits[1]:
        after = after.rpartition(b" ")[0]
    return before.decode(errors="ignore"), after.decode(errors="ignore")


def _without_definitions(data: bytes, start: int, stop: int, hidden: list[Defined]) -> bytes:
    parts = []
    for definition in hidden:
        if start < definition.end and definition.start < stop:
            parts += [data[start : definition.start], definition.word.encode()]
            start = definition.end
    return b"".join([*parts, data[start:stop]])

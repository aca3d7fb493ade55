"""The regular inflections of English words."""

import re

_SIBILANT = re.compile(r"(s|x|z|ch|sh)$")
_CONSONANT_Y = re.compile(r"[^aeiou]y$")
_SHORT_VOWEL_END = re.compile(r"(^|[^aeiou]|qu)[aeiou][^aeiouwxy]$")
_ONE_SYLLABLE = re.compile(r"[^aeiou]*(qu)?[aeiou][^aeiou]$")
LONGEST_COMPARABLE = 8


def regular_forms(lemma: str, pos: str) -> list[str]:
    """Return the forms that the spelling rules allow for a noun (n), verb (v) or adjective (a), besides the lemma."""
    if pos == "n":
        return _with_s(lemma) + ([lemma[:-3] + "men"] if lemma.endswith("man") else [])
    if pos == "v":
        return _with_s(lemma) + _with_suffix(lemma, "ed") + _with_suffix(lemma, "ing")
    if pos == "a" and len(lemma) <= LONGEST_COMPARABLE:
        return _with_suffix(lemma, "er") + _with_suffix(lemma, "est")
    return []


def _with_s(word: str) -> list[str]:
    if _CONSONANT_Y.search(word):
        return [word[:-1] + "ies"]
    if word.endswith(("o", "ch")):
        return [word + "s", word + "es"]
    return [word + ("es" if _SIBILANT.search(word) else "s")]


def _with_suffix(word: str, suffix: str) -> list[str]:
    if suffix == "ing" and word.endswith("ie"):
        return [word[:-2] + "ying"]
    if word.endswith("e"):
        keeps_e = suffix == "ing" and (word.endswith(("ee", "oe", "ye")) or len(word) == 2)
        return [(word if keeps_e else word[:-1]) + suffix]
    if suffix != "ing" and _CONSONANT_Y.search(word):
        return [word[:-1] + "i" + suffix]
    if _SHORT_VOWEL_END.search(word):
        # In longer words doubling goes by stress, which spelling does not show.
        doubled = word + word[-1] + suffix
        return [doubled] if _ONE_SYLLABLE.fullmatch(word) else [doubled, word + suffix]
    return [word + suffix]

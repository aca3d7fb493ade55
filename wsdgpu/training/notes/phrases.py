"""Plain words for tags, relations and places."""

from wsdgpu_kernels.features import symbols
from wsdgpu_kernels.text import tagset

_TAGS = {
    "a noun": "NN",
    "a plural noun": "NNS",
    "a name": "NNP",
    "a plural name": "NNPS",
    "a verb's base form": "VB",
    "a present-tense verb": "VBP",
    "a verb in -s": "VBZ",
    "a past-tense verb": "VBD",
    "a verb in -ing": "VBG",
    "a past participle": "VBN",
    "an auxiliary or modal verb": "MD",
    "an adjective": "JJ",
    "a comparative": "JJR RBR",
    "a superlative": "JJS RBS",
    "an adverb": "RB",
    "a preposition": "IN",
    "a particle": "RP",
    "a conjunction": "CC",
    "a number": "CD",
    "a determiner": "DT PDT",
    "a pronoun": "PRP EX",
    "a possessive": "PRP$ POS WP$",
    "a question or relative word": "WDT WP WRB",
    "an interjection": "UH",
    "a symbol": "SYM $ NFP",
    "a hyphen": "HYPH",
    "a comma or the like": ", :",
    "an end mark": ".",
    "a quotation mark": "`` ''",
    "a bracket": "-LRB- -RRB-",
    '"to"': "TO",
}
_TAG_PHRASES = {tag: phrase for phrase, tags in _TAGS.items() for tag in tags.split()}
_RELATIONS = {
    tagset.OBLIQUE: "prepositional object",
    tagset.COMPOUND: "compound part",
    tagset.CASE: "preposition",
    tagset.CONJUNCT: "coordinated word",
    tagset.OTHER: "dependent",
}
_NEAREST = {"N": "noun", "V": "verb", "P": "preposition"}


def tag_phrase(tag: int) -> str:
    """Such as "a plural noun"."""
    return _TAG_PHRASES.get(tagset.TAGS[tag], "an unusual word")


def relation_noun(relation: int) -> str:
    """Such as "subject"."""
    return _RELATIONS.get(relation or tagset.OTHER, tagset.RELATIONS[relation])


def with_article(noun: str) -> str:
    """A noun after "a" or "an"."""
    return ("an " if noun[0] in "aeiou" else "a ") + noun


def place_phrase(step: int) -> str:
    """Such as "2 words before", for a token that is `step` after the occurrence."""
    distance = "right" if abs(step) == 1 else f"{abs(step)} words"
    return f"{distance} before" if step < 0 else f"{distance} after"


def word_at(word: str, step: int) -> str:
    """A word that is `step` tokens after the occurrence, or is the occurrence."""
    return f'"{word}" {place_phrase(step)}' if step else f'the form "{word}"'


def tag_at(tag: int, step: int) -> str:
    """A tag that is `step` tokens after the occurrence, or is the occurrence's."""
    return f"{tag_phrase(tag)} {place_phrase(step)}" if step else f"used as {tag_phrase(tag)}"


def symbol_phrase(name: str) -> str:
    """Such as "the nearest verb after", for one of `symbols.NAMES`."""
    if symbols.NAMES.index(name) >= symbols.NOUN:
        return f"the nearest {_NEAREST[name[0]]} {'after' if name[1] == 'A' else 'before'}"
    kind = "word" if name.startswith("CT") else "tag"
    step = int(name[2:])
    return f"the {kind} {place_phrase(step)}" if step else f"the {kind} itself"

"""Which words to label, and what their records hold."""

from dataclasses import dataclass, replace

from wsdgpu.core.errors import WsdError
from wsdgpu.lexicon.wordnet import find_wordnet

POS_NAMES = {"noun": "n", "verb": "v", "adjective": "a", "adj": "a", "adverb": "r", "adv": "r"}


@dataclass(frozen=True)
class LabelOptions:
    top: int = 0  # how many senses to rank in each record
    sentence: bool = False  # whether records hold their sentence
    min_probability: float = 0.0  # less likely answers are left out
    words: tuple[str, ...] = ()  # if any are given, only these lemmas are labeled
    pos: tuple[str, ...] = ()  # likewise, of n, v, a and r
    all_words: bool = False  # whether the built-in model takes the words that a trained one lacks
    gloss: bool | None = None  # whether WordNet's senses come with their definitions; None if WordNet is at hand
    lesk: bool = False  # whether the Lesk annotator answers instances whose word has no expert
    wordnet: str | None = None  # the folder for both
    dictionary: str | None = None

    def __post_init__(self) -> None:
        if self.top < 0 or not 0 <= self.min_probability <= 1:
            raise WsdError("the number of ranked senses cannot be negative, and a probability is between 0 and 1")
        if self.dictionary and not self.lesk:
            raise WsdError("a dictionary serves only the Lesk annotator; add --lesk")
        object.__setattr__(self, "words", _listed(self.words))
        object.__setattr__(self, "pos", tuple(sorted({pos for name in _listed(self.pos) for pos in _pos_of(name)})))

    def settled(self) -> "LabelOptions":
        """With `gloss` decided. Only a WordNet that was asked for is missed."""
        if self.gloss is not None:
            return self
        try:
            return replace(self, gloss=bool(self.wordnet or find_wordnet()))
        except WsdError:
            return replace(self, gloss=False)


def _listed(values: str | tuple[str, ...]) -> tuple[str, ...]:
    """A string may hold several, with commas between."""
    parts = (part.strip() for value in ([values] if isinstance(values, str) else values) for part in value.split(","))
    return tuple(filter(None, parts))


def _pos_of(name: str) -> str:
    letters = POS_NAMES.get(name.lower().removesuffix("s"), name.lower())
    if not set(letters) <= set("nvar"):
        raise WsdError(f"{name!r} is no part of speech; choose from n, v, a and r, or noun, verb, adjective and adverb")
    return letters


USUAL_OPTIONS = LabelOptions()

"""Which words to label, and what their records hold."""

from dataclasses import dataclass, replace

from wsdgpu.core.errors import WsdError
from wsdgpu.lexicon.wordnet import find_wordnet

POS_NAMES = {"noun": "n", "verb": "v", "adjective": "a", "adj": "a", "adverb": "r", "adv": "r"}
LESK_NEEDS_INSTANCES = (
    "--lesk answers only the instances of a test file, or rows that name their word, and this input has none"
)


@dataclass(frozen=True)
class LabelOptions:
    """The options of `wsdgpu label` that decide its records. Raises WsdError for one that is wrong or has no effect."""

    top: int = 0  # how many senses to rank in each record
    sentence: bool = False  # whether records hold their sentence
    min_probability: float = 0.0  # less likely answers are left out
    words: tuple[str, ...] = ()  # if any are given, only these lemmas are labeled
    pos: tuple[str, ...] = ()  # likewise, of n, v, a and r
    all_words: bool = False  # whether the built-in model takes the words that a trained one lacks
    accurate: bool = False  # whether an encoder reads the sentences of WordNet's words that are in doubt
    encoder: str | None = None  # where that encoder is, as a Hugging Face name or a folder, if not under its own name
    head: str | None = None  # the file of the head on that encoder, if not the built-in one
    definitions: bool = True  # whether a document's own definition of an abbreviation decides its sense
    gloss: bool | None = None  # whether WordNet's senses come with their definitions; None if WordNet is at hand
    synset_ids: bool = False  # whether they come with their synset's offset in WordNet 3.0 and its interlingual id
    supersense_probability: bool = False  # whether they come with the probability of their supersense
    lesk: bool = False  # whether the Lesk annotator answers instances whose word has no expert
    wordnet: str | None = None  # the folder for both
    dictionary: str | None = None  # glosses of the user's own senses, for the Lesk annotator
    familiarity: bool = False  # whether records say how much they resemble any sense that a trained model was taught
    min_familiarity: float = 0.0  # less familiar ones are left out; above 0 it turns `familiarity` on

    def __post_init__(self) -> None:
        if self.top < 0 or not 0 <= self.min_probability <= 1:
            raise WsdError("the number of ranked senses cannot be negative, and a probability is between 0 and 1")
        if not 0 <= self.min_familiarity <= 1:
            raise WsdError("a familiarity is between 0 and 1")
        if (self.encoder or self.head) and not self.accurate:
            raise WsdError("--encoder and --head serve only the accurate model; add --accurate")
        if self.dictionary and not self.lesk:
            raise WsdError("a dictionary serves only the Lesk annotator; add --lesk")
        if self.wordnet and self.gloss is False and not self.lesk:
            raise WsdError("--wordnet serves only glosses and --lesk, so it has no effect with --no-gloss")
        pos = set("".join(map(_pos_letters, _listed(self.pos))))
        object.__setattr__(self, "familiarity", self.familiarity or self.min_familiarity > 0)
        object.__setattr__(self, "words", _listed(self.words))
        object.__setattr__(self, "pos", tuple(sorted(pos)))

    def check_for_model(self, *, is_trained: bool) -> None:
        """Raise WsdError for an option that can have no effect with a trained model, or else with an all-words one."""
        if is_trained:
            if self.accurate and not self.all_words:
                raise WsdError("--accurate is for WordNet's senses, so with this model it needs --all-words")
            if (self.synset_ids or self.supersense_probability) and not self.all_words:
                raise WsdError("only WordNet's senses have synsets and supersenses, so this model needs --all-words")
            wants_wordnet = self.gloss or (self.wordnet and not self.lesk)
            if wants_wordnet and not self.all_words:
                raise WsdError("this model's senses are its own, so WordNet serves it only with --all-words or --lesk")
        elif self.familiarity:
            raise WsdError(
                "familiarity is with the senses that you have taught, so it needs a --model that `train` made"
            )
        elif self.all_words:
            raise WsdError("--all-words adds the built-in model to a --model that `train` made. Give one, or omit it")
        elif self.lesk and not self.dictionary:
            raise WsdError("this model answers for all of WordNet's words, which leaves none for --lesk")

    def settled(self) -> "LabelOptions":
        """Give these options with `gloss` decided: true if WordNet was named or can be found."""
        if self.gloss is not None:
            return self
        try:
            return replace(self, gloss=bool(self.wordnet or find_wordnet()))
        except WsdError:
            return replace(self, gloss=False)


def _listed(values: str | tuple[str, ...]) -> tuple[str, ...]:
    """A string may hold several values, with commas between."""
    joined = values if isinstance(values, str) else ",".join(values)
    return tuple(part.strip() for part in joined.split(",") if part.strip())


def _pos_letters(name: str) -> str:
    letters = POS_NAMES.get(name.lower().removesuffix("s"), name.lower())
    if not set(letters) <= set("nvar"):
        raise WsdError(f"{name!r} is no part of speech; choose from n, v, a and r, or noun, verb, adjective and adverb")
    return letters


USUAL_OPTIONS = LabelOptions()

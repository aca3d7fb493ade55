"""How WordNet spells each sense, and which senses are names."""

import numpy as np

from scripts.finder.questions import look_up_all
from wsdgpu.core.arrays import strings
from wsdgpu.lexicon.finder import Finder
from wsdgpu.lexicon.sense_index import ordered_senses
from wsdgpu.lexicon.wordnet import Synset, WordNet
from wsdgpu.text.tokenizer import Texts
from wsdgpu_kernels.lexicon.letter_case import CAPITALIZED, CASE, LOWER_CASE
from wsdgpu_kernels.lexicon.lexemes import NOUN, OTHER_NAME, PERSON, PLACE, kinds_for

INSTANCE_OF, KIND_OF = "@i", "@"
NAME_OF_INSTANCE = {
    "noun.person": [PERSON],
    "noun.location": [PLACE],
    "noun.object": [PLACE],
    "noun.artifact": [PLACE, OTHER_NAME],
}
# Capitals in these mark peoples, genera and chemical symbols, which are not what a name in a text stands for.
NO_NAMES = ("noun.person", "noun.animal", "noun.plant", "noun.substance", "noun.quantity")
ANCESTOR_STEPS = 5


def sense_kinds(finder: Finder, wordnet: WordNet) -> np.ndarray:
    """Return the kind of each sense, in the order of a sense index. No person is marked as prominent yet."""
    spellings = sorted({lemma for synset in wordnet.synsets for lemma in synset.lemmas})
    case_of = dict(zip(spellings, _cases(finder, spellings).tolist(), strict=True))
    supersenses = wordnet.supersenses
    kinds = []
    for sense in ordered_senses(wordnet):
        synset = wordnet.synsets[sense.synset]
        cases = 0
        for lemma in synset.lemmas:
            if lemma.lower() == sense.lemma:
                cases |= 1 << case_of[lemma]
        supersense = supersenses[int(sense.key.split(":")[1])]
        kinds.append(_kind(synset, supersense, cases))
    return np.array(kinds, np.int32)


def transparent_words(wordnet: WordNet) -> set[tuple[str, str]]:
    """Return the lemmas and parts of speech of the phrases that are a kind of their head, as "wage increase" is."""
    transparent = set()
    for sense in wordnet.senses.values():
        parts = sense.lemma.replace("-", " ").split()
        head = parts[0] if sense.pos == "v" else parts[-1]
        if len(parts) == 1:
            continue
        is_defined_by_head = sense.pos == "n" and head in wordnet.synsets[sense.synset].definition.split()
        if is_defined_by_head or head in _ancestors_lemmas(wordnet, sense.synset):
            transparent.add((sense.lemma, sense.pos))
    return transparent


def _cases(finder: Finder, spellings: list[str]) -> np.ndarray:
    """Return the case of each spelling, as the kernels see it. A phrase is capitalized if any of its words is."""
    text_batch = finder.pipeline.tokenizer.tokenize(Texts.from_arrow(finder.device, strings(spellings)))
    case = look_up_all(finder, text_batch).style & CASE
    highest = np.maximum.reduceat(case, text_batch.first_token[:-1])
    return np.where(np.diff(text_batch.first_token) > 1, np.minimum(highest, CAPITALIZED), highest)


def _kind(synset: Synset, supersense: str, cases: int) -> int:
    with_capitals = cases & ~(1 << LOWER_CASE)
    if any(symbol == INSTANCE_OF for symbol, _ in synset.pointers):
        names = NAME_OF_INSTANCE.get(supersense, [OTHER_NAME])
        is_common = cases != with_capitals  # such as the "sun"
    else:
        names = [OTHER_NAME] if supersense.startswith("noun.") and supersense not in NO_NAMES else []
        is_common = cases != with_capitals or supersense != "noun.group"
    kind = kinds_for(NOUN, cases) if is_common else 0
    for name in names:
        kind |= kinds_for(name, with_capitals)
    return kind


def _ancestors_lemmas(wordnet: WordNet, synset: int) -> set[str]:
    lemmas: set[str] = set()
    level = [synset]
    for _ in range(ANCESTOR_STEPS + 1):
        parents = []
        for place in level:
            lemmas.update(wordnet.synsets[place].lemmas)
            parents += [other for symbol, other in wordnet.synsets[place].pointers if symbol == KIND_OF]
        level = parents
    return lemmas

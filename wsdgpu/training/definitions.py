"""From a table of senses to words that training can learn: their forms, their senses, and a text about each sense."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import offsets_of
from wsdgpu.core.errors import WsdError
from wsdgpu.core.schemas import SYNSET_NAME, wordnet_pos
from wsdgpu.core.terminal import some_of
from wsdgpu.formats.tables.senses import Definition
from wsdgpu.lexicon.wordnet import Sense, WordNet
from wsdgpu.text.inventory import MOST_SENSES, Inventory, abbreviation_forms, forms_of, normalize_word, take_inventory
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.text.words import Word

log = logging.getLogger(__name__)

# For each word, a text about each of its senses, in the order of `Word.senses`. A word with no definitions has none.
Descriptions = list[tuple[str, ...]]

ANY_POS = "nvarx"
_POS_OF_OPENING = {"a": "n", "an": "n", "the": "n", "to": "v"}


def described_by_wordnet(definitions: list[Definition], folder: str | os.PathLike[str] | None) -> list[Definition]:
    """Give WordNet's text to each sense that has no definition, and is named by a sense key or a synset's name.

    Raises WsdError if that needs WordNet and there is none, and InputError for a name that it lacks.
    """
    wordnet = None
    described = []
    for definition in definitions:
        names = [name for name in (definition.sense, *definition.keys) if wordnet_pos(name)]
        if names and not definition.text:
            wordnet = wordnet or WordNet(folder)
            senses = [sense for name in names for sense in _wordnet_senses(wordnet, name)]
            if not senses:
                raise definition.place.error(f"WordNet has no sense {names[0]!r}. Correct it, or give a definition")
            definition = definition._replace(text=" ".join(_wordnet_text(wordnet, sense) for sense in senses))
        described.append(definition)
    return described


def _wordnet_senses(wordnet: WordNet, name: str) -> list[Sense]:
    synset = SYNSET_NAME.fullmatch(name)
    if not synset:
        return [wordnet.senses[name]] if name in wordnet.senses else []
    senses = wordnet.senses_of(normalize_word(synset[1]), wordnet_pos(name))
    return [sense for sense in senses if sense.number == int(synset[3])]


def _wordnet_text(wordnet: WordNet, sense: Sense) -> str:
    synset = wordnet.synsets[sense.synset]
    broader = [wordnet.synsets[target].lemmas[0] for symbol, target in synset.pointers if symbol in ("@", ";c")]
    return "; ".join([synset.definition, *synset.lemmas, *broader, *synset.examples]) + "."


def inventory_with_definitions(
    pipeline: Pipeline, examples: pa.Table, definitions: Sequence[Definition]
) -> tuple[Inventory, Descriptions]:
    """Return the words of some labeled EXAMPLES and of a table of senses, and the descriptions of their senses.

    A word that both have gets the senses of both. Raises as `take_inventory` does.
    """
    by_word = _by_word(definitions)
    labeled = Inventory([], examples, np.zeros(1, np.int64))
    if len(examples):
        labeled = take_inventory(pipeline, _with_defined_pos(examples, definitions))
    words = list(labeled.words)
    counts = np.diff(labeled.first_example).tolist()
    descriptions: Descriptions = [()] * len(words)
    place_of = {(word.lemma, word.given_pos): at for at, word in enumerate(words)}
    for (lemma, pos), own in by_word.items():
        at = place_of.get((lemma, pos))
        if at is None and (lemma.swapcase(), pos) not in by_word:
            # One table writes the word in capitals, and the other does not.
            at = place_of.get((lemma.swapcase(), pos))
        if at is None:
            at = len(words)
            words.append(Word(f"{lemma}.{pos}" if pos else lemma, lemma, "", lemma.isupper(), (), {}))
            counts.append(0)
            descriptions.append(())
        words[at] = _with_senses(pipeline, words[at], pos or _implied_pos(own), own)
        descriptions[at] = _describe(words[at], own)

    # The labeled words are in the order of their names already, so their examples stay as they lie.
    order = sorted(range(len(words)), key=lambda at: words[at].name)
    inventory = Inventory([words[at] for at in order], labeled.examples, offsets_of([counts[at] for at in order]))
    return inventory, [descriptions[at] for at in order]


def _by_word(definitions: Sequence[Definition]) -> dict[tuple[str, str], dict[str, Definition]]:
    """Each sense's definition, by lemma and part of speech. The lemma of a word typed in capitals is in capitals."""
    all_in_capitals = all(f"{one.word}{one.sense}{one.text}".isupper() for one in definitions)
    by_word: dict[tuple[str, str], dict[str, Definition]] = defaultdict(dict)
    repeated = []
    for definition in definitions:
        lemma = normalize_word(definition.word)
        if definition.word.isupper() and len(lemma) > 1 and not all_in_capitals:
            lemma = lemma.upper()
        own = by_word[lemma, definition.pos or ""]
        earlier = own.get(definition.sense)
        if earlier:
            repeated.append(f"{definition.sense!r} of {definition.word} ({definition.place})")
            texts = dict.fromkeys([earlier.text, definition.text])
            definition = earlier._replace(text=" ".join(texts).strip())
        own[definition.sense] = definition
    if repeated:
        log.warning("A sense that is listed again counts once, with all its definitions: %s", some_of(repeated))
    return by_word


def _with_defined_pos(examples: pa.Table, definitions: Sequence[Definition]) -> pa.Table:
    """Give the examples of a defined word the `pos` of its definitions, so that both make one word."""
    pos_by_sense: dict[str, dict[str, set[str | None]]] = defaultdict(lambda: defaultdict(set))
    for definition in definitions:
        pos_by_sense[normalize_word(definition.word)][definition.sense].add(definition.pos)
    chosen = []
    for row in examples.select(["lemma", "pos", "senses"]).to_pylist():
        by_sense = pos_by_sense.get(normalize_word(row["lemma"] or ""), {})
        defined = by_sense.get(row["senses"][0]) or set().union(*by_sense.values())
        # An example of an undefined sense in another part of speech is of another word.
        is_other_word = row["senses"][0] not in by_sense and row["pos"] and None not in defined
        chosen.append(next(iter(defined)) if len(defined) == 1 and not is_other_word else row["pos"])
    return examples.set_column(examples.schema.get_field_index("pos"), "pos", pa.array(chosen, pa.string()))


def _implied_pos(definitions: dict[str, Definition]) -> str:
    """The parts of speech of a word whose table gives none. "A weapon" defines a noun, and "to bend" a verb."""
    implied: set[str] = set()
    for definition in definitions.values():
        opening = definition.text.partition(" ")[0].lower()
        implied.update(wordnet_pos(definition.sense) or _POS_OF_OPENING.get(opening, ANY_POS))
    return "".join(pos for pos in ANY_POS if pos in implied)


def _with_senses(pipeline: Pipeline, word: Word, pos: str, definitions: dict[str, Definition]) -> Word:
    """Add defined senses to a word, after its labeled ones, and let it match in their parts of speech too."""
    senses = (*word.senses, *(sense for sense in definitions if sense not in word.senses))
    if len(senses) > MOST_SENSES:
        raise WsdError(f"{word.lemma!r} has {len(senses)} senses and the limit is {MOST_SENSES}")
    if word.capitals and pos == ANY_POS and not word.pos:
        forms = abbreviation_forms(word.lemma.lower(), {word.lemma.lower(): ""}, any_tag=True)
        return replace(word, senses=senses, pos=pos, forms=forms)
    pos = "".join(one for one in ANY_POS if one in pos + word.pos)
    forms = word.forms | forms_of(pipeline, normalize_word(word.lemma), pos, set(word.forms))
    if word.capitals:
        forms = abbreviation_forms(normalize_word(word.lemma), forms, any_tag=False)
    return replace(word, senses=senses, pos=pos, forms=forms)


def _describe(word: Word, definitions: dict[str, Definition]) -> tuple[str, ...]:
    """Each sense's name and definition. The word itself says nothing about which sense it has, and is left out."""
    own_forms = re.compile(rf"\b(?:{'|'.join(map(re.escape, word.forms))})\b", re.IGNORECASE)
    texts = []
    for sense in word.senses:
        name = "" if wordnet_pos(sense) else re.sub(r"[_.:/]+", " ", sense)
        text = definitions[sense].text if sense in definitions else ""
        texts.append(own_forms.sub("", f"{name}; {text}"))
    return tuple(texts)

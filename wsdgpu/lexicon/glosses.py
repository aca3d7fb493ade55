"""The texts of concepts, and the concepts of lemmas, as arrays on a device."""

from collections.abc import Sequence

import numpy as np

from wsdgpu.core.arrays import first_equal, index_runs, lookup_table, offsets_of, runs_of, strings
from wsdgpu.core.device import Array, Device
from wsdgpu.lexicon.wordnet import DATA_FILES, Synset, WordNet
from wsdgpu.text.tokenizer import Texts, Tokenizer
from wsdgpu_kernels.core.hashing import MISSING
from wsdgpu_kernels.lexicon import overlap
from wsdgpu_kernels.lexicon.overlap import DEFINITION, EXAMPLES, SYNONYMS, TEXTS
from wsdgpu_kernels.text.tokens import IDEOGRAPH, KIND

# Hypernyms, hyponyms, holonyms, meronyms, attributes, also-sees, similars and pertainyms.
RELATIVES = ("@ @i", "~ ~i", "#m #s #p", "%m %s %p", "=", "^", "&", "\\")
TEXT_OF_POINTER = {symbol: text for text, symbols in enumerate(RELATIVES, DEFINITION + 1) for symbol in symbols.split()}
STOP_WORDS = frozenset(
    """a about above after again against all also am an and another any are as at be because been before being below
    between both but by can could did do does doing down during e.g. each either especially etc. for from had has have
    having he her here hers him his how i if in into is it its itself may me might more most must my n't neither no nor
    not of off often on one oneself only onto or other our out over same shall she should so some somebody someone
    something such than that the their them then there these they this those through to too under until up upon us
    used usually very was we were what when where whether which while who whom whose why will with within without would
    you your""".split()  # noqa: SIM905
)


def load_glosses(tokenizer: Tokenizer, concepts: Sequence[Synset]) -> overlap.Glosses:
    """Each concept's eleven texts, without stop words and punctuation."""
    device, xp = tokenizer.device, tokenizer.device.xp
    phrases = [concept.definition for concept in concepts]
    slot, phrase = [], []  # the texts, each with a phrase that is part of it
    for place, concept in enumerate(concepts):
        relatives = {(TEXT_OF_POINTER[sign], other) for sign, other in concept.pointers if sign in TEXT_OF_POINTER}
        for text, other in [(DEFINITION, place), *sorted(relatives)]:
            slot.append(place * TEXTS + text)
            phrase.append(other)
        slot += [place * TEXTS + EXAMPLES] * len(concept.examples) + [place * TEXTS + SYNONYMS] * len(concept.lemmas)
        phrase += range(len(phrases), len(phrases) + len(concept.examples) + len(concept.lemmas))
        phrases += concept.examples + concept.lemmas
    passages = tokenizer.tokenize(Texts.from_arrow(device, strings(phrases)))
    word, stop_words = passages.tokens.word, xp.sort(tokenizer.spell_whole(strings(STOP_WORDS)).word)
    is_stop = stop_words[xp.searchsorted(stop_words, word) % len(stop_words)] == word
    kept = xp.flatnonzero((passages.tokens.shape & KIND <= IDEOGRAPH) & ~is_stop)
    first = xp.searchsorted(kept, passages.first_token) + xp.arange(len(phrases) + 1)
    words = xp.full(int(first[-1]), overlap.BORDER, np.int64)
    words[xp.arange(len(kept)) + passages.text_of(device, kept)] = word[kept]
    chosen = device.put(phrase, np.int64)
    sizes = first[chosen + 1] - first[chosen]
    first_phrase = device.put(offsets_of(np.bincount(slot, minlength=len(concepts) * TEXTS)))
    return overlap.Glosses(words[device.ranges(first[chosen], sizes)[0]], device.offsets(sizes)[first_phrase])


def load_lemmas(tokenizer: Tokenizer, wordnet: WordNet) -> overlap.Lemmas:
    """The single words that can serve as context."""
    device, classes, numbers = tokenizer.device, list(DATA_FILES), dict[str, int]()
    senses = [sense for sense in wordnet.senses.values() if " " not in sense.lemma and sense.lemma not in STOP_WORDS]
    entry = [
        numbers.setdefault(sense.lemma, len(numbers)) * len(classes) + classes.index(sense.pos) for sense in senses
    ]
    concepts = np.array([sense.synset for sense in senses], np.int64)[np.argsort(entry, kind="stable")]
    first = offsets_of(np.bincount(np.array(entry, np.int64), minlength=len(numbers) * len(classes)))
    slots = lookup_table(device, tokenizer.spell_whole(strings(numbers)).word)
    return overlap.Lemmas(slots, device.put(first), device.put(concepts))


def index_targets(device: Device, glosses: overlap.Glosses, concepts: Array) -> overlap.Targets:
    xp = device.xp
    slots = (concepts[:, None] * TEXTS + xp.arange(TEXTS)).ravel()
    sizes = glosses.start[slots + 1] - glosses.start[slots]
    places, slot = device.ranges(glosses.start[slots], sizes)
    own = overlap.Glosses(glosses.words[places], device.offsets(sizes))
    first_place = own.start[::TEXTS].copy()
    twin = first_equal(device, own.words, first_place)
    order, following = xp.argsort(twin, kind="stable"), xp.full(len(places), MISSING, np.int64)
    following[order[:-1]] = xp.where(twin[order[1:]] == twin[order[:-1]], order[1:], MISSING)
    # Nearly every look-up is a miss, which a sparse table answers at its first slot.
    return overlap.Targets(
        own, index_runs(device, runs_of(device, own.words, first_place), 16), slot % TEXTS, following
    )

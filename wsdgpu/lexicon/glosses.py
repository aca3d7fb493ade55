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
# Which of a concept's texts gets the definition that a WordNet pointer leads to.
TEXT_OF_POINTER = {symbol: text for text, symbols in enumerate(RELATIVES, DEFINITION + 1) for symbol in symbols.split()}
# Nearly every look-up among a target's words is a miss, which a sparse hash table answers at its first slot.
SLOTS_PER_WORD = 16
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
    """Return each concept's eleven texts, without stop words and punctuation.

    A text is made of phrases: definitions, examples or synonyms. A definition is in many texts, and is tokenized once.
    """
    device = tokenizer.device
    phrases = [concept.definition for concept in concepts]
    # Together, these two list which phrases each text is made of.
    text_numbers = []
    phrase_numbers = []
    for place, concept in enumerate(concepts):
        relatives = {(TEXT_OF_POINTER[sign], other) for sign, other in concept.pointers if sign in TEXT_OF_POINTER}
        for text, other in [(DEFINITION, place), *sorted(relatives)]:
            text_numbers.append(place * TEXTS + text)
            phrase_numbers.append(other)
        for text, own_phrases in ((EXAMPLES, concept.examples), (SYNONYMS, concept.lemmas)):
            text_numbers += [place * TEXTS + text] * len(own_phrases)
            phrase_numbers += range(len(phrases), len(phrases) + len(own_phrases))
            phrases += own_phrases
    words, first_word = _content_words(tokenizer, phrases)
    chosen = device.put(phrase_numbers, np.int64)
    sizes = first_word[chosen + 1] - first_word[chosen]
    places, _ = device.ranges(first_word[chosen], sizes)
    phrase_counts = np.bincount(text_numbers, minlength=len(concepts) * TEXTS)
    first_phrase = device.put(offsets_of(phrase_counts))
    return overlap.Glosses(words[places], device.offsets(sizes)[first_phrase])


def _content_words(tokenizer: Tokenizer, phrases: list[str]) -> tuple[Array, Array]:
    """The phrases' words that count, with a BORDER after each phrase; and where each phrase starts."""
    device = tokenizer.device
    xp = device.xp
    text_batch = tokenizer.tokenize(Texts.from_arrow(device, strings(phrases)))
    word = text_batch.tokens.word
    stop_words = xp.sort(tokenizer.spell_whole(strings(STOP_WORDS)).word)
    is_stop_word = stop_words[xp.searchsorted(stop_words, word) % len(stop_words)] == word
    is_word = text_batch.tokens.shape & KIND <= IDEOGRAPH
    kept = xp.flatnonzero(is_word & ~is_stop_word)
    # Each earlier phrase's BORDER moves a word one place on.
    first_word = xp.searchsorted(kept, text_batch.first_token) + xp.arange(len(phrases) + 1)
    words = xp.full(int(first_word[-1]), overlap.BORDER, np.int64)
    words[xp.arange(len(kept)) + text_batch.text_of(device, kept)] = word[kept]
    return words, first_word


def load_lemmas(tokenizer: Tokenizer, wordnet: WordNet) -> overlap.Lemmas:
    """Return the concepts of the single words that can serve as context."""
    device = tokenizer.device
    word_classes = list(DATA_FILES)
    lemma_numbers: dict[str, int] = {}
    entries = []  # for each sense, its lemma and word class as one number
    synsets = []
    for sense in wordnet.senses.values():
        if " " not in sense.lemma and sense.lemma not in STOP_WORDS:
            number = lemma_numbers.setdefault(sense.lemma, len(lemma_numbers))
            entries.append(number * len(word_classes) + word_classes.index(sense.pos))
            synsets.append(sense.synset)
    concepts = np.array(synsets, np.int64)[np.argsort(entries, kind="stable")]
    counts = np.bincount(np.array(entries, np.int64), minlength=len(lemma_numbers) * len(word_classes))
    slots = lookup_table(device, tokenizer.spell_whole(strings(lemma_numbers)).word)
    return overlap.Lemmas(slots, device.put(offsets_of(counts)), device.put(concepts))


def index_targets(device: Device, glosses: overlap.Glosses, concepts: Array) -> overlap.Targets:
    """Return the texts of some concepts, indexed so that a kernel can find every place of a word in each."""
    xp = device.xp
    texts = (concepts[:, None] * TEXTS + xp.arange(TEXTS)).ravel()
    sizes = glosses.start[texts + 1] - glosses.start[texts]
    places, text_of_place = device.ranges(glosses.start[texts], sizes)
    own = overlap.Glosses(glosses.words[places], device.offsets(sizes))
    concept_start = own.start[::TEXTS].copy()
    # Sorted by the first place of their word, the places of one word in one concept are next to each other.
    first_place = first_equal(device, own.words, concept_start)
    order = xp.argsort(first_place, kind="stable")
    is_same_word = first_place[order[1:]] == first_place[order[:-1]]
    following = xp.full(len(places), MISSING, np.int64)
    following[order[:-1]] = xp.where(is_same_word, order[1:], MISSING)
    tables = index_runs(device, runs_of(device, own.words, concept_start), SLOTS_PER_WORD)
    return overlap.Targets(own, tables, text_of_place % TEXTS, following)

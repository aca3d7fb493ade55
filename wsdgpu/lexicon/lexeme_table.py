"""Building the table in which the kernels look up spellings."""

import numpy as np
import pyarrow.compute as pc

from wsdgpu.core.arrays import arrow_numbers, first_equal, lookup_table, offsets_of, strings
from wsdgpu.core.device import Device
from wsdgpu.lexicon.finder_weights import FinderWeights, table_keys
from wsdgpu.lexicon.sense_index import POS, SenseIndex
from wsdgpu.text.lexicon import lexicon_entries
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.text.shipped import ENGLISH_WEIGHTS, shipped_array
from wsdgpu.text.tokenizer import TextBatch, Texts
from wsdgpu_kernels.core.hashing import MISSING
from wsdgpu_kernels.lexicon.letter_case import ANY_CASE, LOWER_CASE
from wsdgpu_kernels.lexicon.lexemes import (
    ADJECTIVE,
    ADJECTIVE_BASE,
    ADVERB,
    COMMON_CASES,
    CONTINUES,
    NAME_CASES,
    NOUN,
    NOUN_BASE,
    TRAITS,
    UNKNOWN_ROW,
    VERB_BASE,
    Lexemes,
    cases_among,
    follower_bit,
)
from wsdgpu_kernels.text import matching
from wsdgpu_kernels.text.tagger import NOUN_LEMMA

# The fewest letters of a noun, a verb and an adjective that has inflections. "Lest" is no superlative of "l".
SHORTEST_BASES = (2, 2, 3)
LOWER_CASE_WORD = 1 << LOWER_CASE


def build_lexemes(pipeline: Pipeline, index: SenseIndex, learned: FinderWeights) -> Lexemes:
    """Return the table of an index's entries, of English inflections and of the spellings that have traits."""
    device = pipeline.device
    lemmas = tokenize_lemmas(pipeline, index)
    lemma_keys = chained_keys(device, lemmas)
    last_token = device.get(lemmas.first_token)[1:] - 1
    special = pipeline.tokenizer.spell_whole(strings(["-", "n't", "not", "re"]))
    hyphen, negation, adverb_not, again = device.get(special.word).tolist()
    first_keys = np.array([0, negation, adverb_not])  # The first stands for unknown spellings.
    parts = [first_keys, lemma_keys, device.get(pipeline.lexicon.word), learned.spelling_keys]
    keys, rows = _numbered(device, np.concatenate(parts))
    (_, negation_row, not_row), lemma_rows, form_rows, trait_rows = np.split(
        rows, np.cumsum([len(part) for part in parts[:-1]])
    )

    entries = np.zeros((len(keys), CONTINUES + 1), np.int32)
    entries[:, : len(POS)] = MISSING
    # Of two spellings such as "no" and "no.", the commoner and then the shorter is written last, and stays.
    order = np.argsort(index.frequency * np.int64(256) - index.lemma_lengths, kind="stable")
    entries[lemma_rows[last_token[order]], index.pos[order]] = order
    inner_token = np.delete(np.arange(len(lemma_rows)), last_token)
    followers = follower_bit(device.get(lemmas.tokens.word)[inner_token + 1]).astype(np.int32)
    np.bitwise_or.at(entries[:, CONTINUES], lemma_rows[inner_token], followers)
    entries[negation_row, ADVERB] = entries[not_row, ADVERB]
    _add_solid_spellings(entries, index, lemma_rows[last_token])
    _add_base_forms(entries, form_rows, index)

    sense_kinds = _sense_kinds(hashed_sense_keys(pipeline, index, lemma_keys[last_token]), learned)
    word_kinds = np.bitwise_or.reduceat(sense_kinds, index.first_sense[:-1])
    traits = np.zeros((len(keys), NAME_CASES + 1), np.int8)
    traits[trait_rows, :TRAITS] = learned.traits
    _add_cases(traits, entries, word_kinds)
    synset = np.arange(len(sense_kinds), dtype=np.int32) + index.namesake
    keys_on_device = device.put(keys)
    return Lexemes(
        lookup_table(device, keys_on_device),
        keys_on_device,
        device.put_aligned(entries),
        device.put_aligned(traits),
        device.put(word_kinds),
        device.put(index.first_sense),
        device.put(sense_kinds),
        device.put(synset),
        hyphen,
        negation,
        again,
    )


def tokenize_lemmas(pipeline: Pipeline, index: SenseIndex) -> TextBatch:
    """Return each word's lemma as a text of its own, with spaces for its hyphens."""
    spaced = np.where(index.lemma_bytes == ord("-"), np.uint8(ord(" ")), index.lemma_bytes)
    put = pipeline.device.put
    return pipeline.tokenizer.tokenize(Texts(put(spaced), put(offsets_of(index.lemma_lengths))))


def chained_keys(device: Device, text_batch: TextBatch) -> np.ndarray:
    """Return for each token the hash of its text's tokens up to it."""
    keys = device.xp.empty(len(text_batch.start), np.int64)
    device.run(matching.chain, len(text_batch.first_token) - 1, text_batch.first_token, text_batch.tokens.word, keys)
    return device.get(keys)


def hashed_sense_keys(pipeline: Pipeline, index: SenseIndex, word_keys: np.ndarray) -> np.ndarray:
    """Return a hash of each sense's key, given that of each word's lemma."""
    device = pipeline.device
    edges = device.put(offsets_of(index.ending_lengths), np.int32)
    endings = pipeline.tokenizer.spell(device.put(index.ending_bytes), edges[:-1], edges[1:])
    lemmas = word_keys + (index.lemma_lengths.astype(np.int64) << 32)  # "Mr" and "Mr." differ in length alone.
    return table_keys(lemmas[index.word_of_sense] + device.get(endings.word))


def _numbered(device: Device, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct keys in the order in which they first come, and each key's place among them."""
    first = device.get(first_equal(device, device.put(keys), device.put([0, len(keys)], np.int64)))
    is_first = first == np.arange(len(keys))
    place = np.cumsum(is_first) - 1
    return keys[is_first], place[first]


def _add_solid_spellings(entries: np.ndarray, index: SenseIndex, word_rows: np.ndarray) -> None:
    """Let "co-author", which WordNet has as a verb, stand for its noun "coauthor" too."""
    hyphens = np.flatnonzero(index.lemma_bytes == ord("-"))
    hyphenated = np.unique(np.searchsorted(offsets_of(index.lemma_lengths), hyphens, side="right") - 1)
    solid = index.words_named(pc.replace_substring(index.lemmas.take(arrow_numbers(hyphenated)), "-", ""))
    rows = word_rows[hyphenated]
    own = entries[rows, : len(POS)]
    entries[rows, : len(POS)] = np.where(own == MISSING, solid, own)


def _add_base_forms(entries: np.ndarray, form_rows: np.ndarray, index: SenseIndex) -> None:
    """Point each inflected form of the pipeline's lexicon at the row of its lemma."""
    lengths = shipped_array(ENGLISH_WEIGHTS, "form_lengths")
    for pos, shortest in enumerate(SHORTEST_BASES):
        base = np.abs(lexicon_entries()[:, NOUN_LEMMA + pos])
        is_inflected = lengths[base] >= shortest
        entries[form_rows[is_inflected], NOUN_BASE + pos] = form_rows[base[is_inflected]]
    entries[UNKNOWN_ROW, NOUN_BASE:] = 0
    followers = entries[:, CONTINUES].copy()
    entries[:, CONTINUES] |= followers.take(entries[:, NOUN_BASE]) | followers.take(entries[:, VERB_BASE])
    # The lexicon compares every adjective, which makes "forest" the most "fore" and "number" more "numb".
    compared = np.flatnonzero(entries[:, ADJECTIVE_BASE])
    frequency = np.append(index.frequency, 0)
    is_false = frequency[entries[compared, NOUN]] > frequency[entries[entries[compared, ADJECTIVE_BASE], ADJECTIVE]]
    entries[compared[is_false], ADJECTIVE_BASE] = UNKNOWN_ROW


def _add_cases(traits: np.ndarray, entries: np.ndarray, word_kinds: np.ndarray) -> None:
    """Fill the columns that say in which cases WordNet has each spelling."""
    kinds = np.append(word_kinds, np.int32(0))
    common_cases = (kinds & ANY_CASE).astype(np.int8)
    for pos in range(len(POS)):
        own = common_cases.take(entries[:, pos])
        traits[:, COMMON_CASES + pos] = own | own.take(entries[:, NOUN_BASE + min(pos, ADJECTIVE)]) << 4
    traits[:, NAME_CASES] = cases_among(kinds >> 4).take(entries[:, NOUN])


def _sense_kinds(hashes: np.ndarray, learned: FinderWeights) -> np.ndarray:
    """Return the kind of each sense. One that the weights do not list is a common word in lower case."""
    known = np.append(learned.sense_keys, -1)
    kinds = np.append(learned.sense_kinds, LOWER_CASE_WORD)
    place = np.searchsorted(learned.sense_keys, hashes)
    return np.where(known[place] == hashes, kinds[place], LOWER_CASE_WORD).astype(np.int32)

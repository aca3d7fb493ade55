"""Extended gloss overlap, and the context words that SenseRelate's local algorithm compares a word with."""

from typing import NamedTuple

from wsdgpu_kernels.core.hashing import MISSING, Tables, find
from wsdgpu_kernels.kernel import I64, I32x2, I64x2, int64, per_item, uint64
from wsdgpu_kernels.text.annotated import Occurrences, Tokens
from wsdgpu_kernels.text.tagset import JJS, NNPS, RBS, UNTAGGED, VBZ

# A concept's texts: its definition, those of eight kinds of relatives, its examples and its synonyms.
DEFINITION, EXAMPLES, SYNONYMS, TEXTS = 0, 9, 10, 11
BORDER = 0  # ends each definition, example and synonym, and matches nothing
CONTEXT_WORDS = 4
WORD_CLASSES = 4  # nouns, verbs, adjectives and adverbs
COUNT_BITS = 16  # a context word is the start of its stretch of `Lemmas.concepts` above that stretch's length


class Lemmas(NamedTuple):
    slots: I64
    first: I64  # by lemma and word class: where its concepts start; and the end
    concepts: I64


class Glosses(NamedTuple):
    words: I64
    start: I64  # by concept and text; and the end


class Targets(NamedTuple):
    """The concepts of a word to disambiguate, with a table from words to their first places in each."""

    glosses: Glosses
    tables: Tables
    text: I64  # of each place
    following: I64  # the next place of the same word in the same concept, or MISSING


def concepts_of(tokens: Tokens, at: int, lemmas: Lemmas) -> int:
    """A token's concepts in its part of speech or, if it has no tag, in all; 0 if there are none."""
    tag = int64(tokens.tag[at])
    lemma = find(lemmas.slots, 0, len(lemmas.slots), tokens.lemma[at]) if tag <= RBS else MISSING
    if lemma == MISSING:
        return int64(0)
    entry = lemma * WORD_CLASSES + int64(tag > NNPS) + int64(tag > VBZ) + int64(tag > JJS)
    count = lemmas.first[entry + (WORD_CLASSES if tag == UNTAGGED else 1)] - lemmas.first[entry]
    return lemmas.first[entry] << COUNT_BITS | count if count else int64(0)


@per_item
def context(row: int, tokens: Tokens, occurrences: Occurrences, lemmas: Lemmas, reach: int, zeros: I64x2) -> None:
    """The nearest words that WordNet knows, right before left at each offset."""
    found = 0
    for step in range(2 * reach):
        at = occurrences.first[row] - 1 - step // 2 if step & 1 else occurrences.last[row] + 1 + step // 2
        if occurrences.document_start[row] <= at < occurrences.document_stop[row]:
            zeros[row, found] = concepts_of(tokens, at, lemmas)
            found += int64(zeros[row, found] != 0)
            if found == CONTEXT_WORDS:
                break


def partners(text: int) -> int:
    """The texts that one is compared with, as bits: 88 pairs in all."""
    if text == EXAMPLES:
        return 1 << DEFINITION | 1 << EXAMPLES | 1 << SYNONYMS
    if text == SYNONYMS:
        return 1 << DEFINITION | 1 << EXAMPLES
    return 2**TEXTS - 1 if text == DEFINITION else 2**EXAMPLES - 1


def overlap(targets: Targets, text: int, words: I64, start: int, size: int, scratch: I32x2, row: int, mark: int) -> int:
    """Take the longest common run of unused words, add its length squared, and repeat.

    One pass takes all runs of one length, from the left, and learns how long the rest can be.
    """
    own, places, taken, own_taken = targets.glosses.words, scratch[row], scratch[row + 1], scratch[row + 2]
    score, length = 0, size + 1
    while length:
        longest = 0
        for at in range(size):
            place = int64(places[uint64(at)])
            while place != MISSING and targets.text[uint64(place)] <= text and taken[uint64(at)] != mark:
                run = 0
                while (
                    targets.text[uint64(place)] == text
                    and words[uint64(start + at + run)] == own[uint64(place + run)] != BORDER
                    and taken[uint64(at + run)] != mark
                    and own_taken[uint64(place + run)] != mark
                ):
                    run += 1
                if run == length:
                    score += run * run
                    for step in range(run):
                        taken[at + step] = own_taken[place + step] = mark
                else:
                    longest = max(longest, run)
                place = targets.following[uint64(place)]
        length = longest
    return score


@per_item
def relate(
    worker: int, targets: Targets, glosses: Glosses, lemmas: Lemmas, around: I64, scratch: I32x2, out: I64x2
) -> None:
    """For each context word and target concept, the highest relatedness to any of that word's concepts."""
    places, mark, slots = scratch[3 * worker], 0, targets.tables.slots
    for item in range(worker, out.size, len(scratch) // 3):
        word, target = item // out.shape[1], item % out.shape[1]
        table, first_place = targets.tables.start[target], targets.glosses.start[target * TEXTS]
        table_size, first, best = targets.tables.start[target + 1] - table, around[word] >> COUNT_BITS, 0
        for entry in range(first, first + (around[word] & (2**COUNT_BITS - 1))):
            total = 0
            for text in range(TEXTS):
                start = glosses.start[lemmas.concepts[entry] * TEXTS + text]
                size = glosses.start[lemmas.concepts[entry] * TEXTS + text + 1] - start
                once = twice = 0  # the target's texts in which that many of this text's words are found
                for at in range(size):
                    key = glosses.words[uint64(start + at)]
                    place = MISSING if key == BORDER else find(slots, table, table_size, key)
                    place, holders = MISSING if place == MISSING else first_place + place, 0
                    places[uint64(at)] = place
                    while place != MISSING:
                        holders |= 1 << targets.text[uint64(place)]
                        place = targets.following[uint64(place)]
                    once, twice = once | holders, twice | (once & holders)
                once, own_text = once & partners(text), 0
                while once >> own_text:
                    if (once & twice) >> own_text & 1:
                        mark += 1
                        total += overlap(targets, own_text, glosses.words, start, size, scratch, 3 * worker, mark)
                    else:
                        total += once >> own_text & 1
                    own_text += 1
            best = max(best, total)
        out[word, target] = best

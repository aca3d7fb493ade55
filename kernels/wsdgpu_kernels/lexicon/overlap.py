"""Extended gloss overlap, and the context words that SenseRelate's local algorithm compares a word with.

A concept is a synset, or a sense that only a dictionary describes.
"""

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
# A context word is one integer: where its concepts start in `Lemmas.concepts`, and in the low bits how many they are.
COUNT_BITS = 16
# A worker's scratch rows: for each word of a context's text, its first place in the target's texts; and for the words
# of either text, the number of the last comparison that used them up.
PLACES, USED, TARGET_USED, SCRATCH_ROWS = 0, 1, 2, 3


class Lemmas(NamedTuple):
    """The concepts of the words that can serve as context."""

    slots: I64  # a hash table from a lemma to its number
    first: I64  # by lemma and word class: where its concepts start; and the end
    concepts: I64


class Glosses(NamedTuple):
    """The texts of some concepts, end to end."""

    words: I64
    start: I64  # by concept and text; and the end


class Targets(NamedTuple):
    """The concepts of a word to disambiguate. A place is an index into `glosses.words`."""

    glosses: Glosses
    tables: Tables  # for each concept: from a word to its first place, counted from the concept's own first
    text: I64  # by place: which of its concept's texts it is in
    following: I64  # by place: the next place of the same word in the same concept, or MISSING


def concepts_of(tokens: Tokens, at: int, lemmas: Lemmas) -> int:
    """A token as a context word: its concepts in its part of speech or, if it has no tag, in all. 0 if it has none."""
    tag = int64(tokens.tag[at])
    lemma = find(lemmas.slots, 0, len(lemmas.slots), tokens.lemma[at]) if tag <= RBS else MISSING
    if lemma == MISSING:
        return int64(0)
    word_class = int64(tag > NNPS) + int64(tag > VBZ) + int64(tag > JJS)
    entry = lemma * WORD_CLASSES + word_class
    classes = WORD_CLASSES if tag == UNTAGGED else 1
    count = lemmas.first[entry + classes] - lemmas.first[entry]
    return lemmas.first[entry] << COUNT_BITS | count if count else int64(0)


@per_item
def context(row: int, tokens: Tokens, occurrences: Occurrences, lemmas: Lemmas, reach: int, out: I64x2) -> None:
    """Find the nearest words that WordNet knows, within `reach` tokens, taking right before left at each offset.

    `out` is by occurrence and context word, and must start as zeros.
    """
    found = 0
    for step in range(2 * reach):
        offset = 1 + step // 2
        at = occurrences.first[row] - offset if step & 1 else occurrences.last[row] + offset
        if occurrences.document_start[row] <= at < occurrences.document_stop[row]:
            out[row, found] = concepts_of(tokens, at, lemmas)
            found += int64(out[row, found] != 0)
            if found == CONTEXT_WORDS:
                break


def partners(text: int) -> int:
    """The texts that one is compared with, as bits: 88 pairs in all."""
    if text == EXAMPLES:
        return 1 << DEFINITION | 1 << EXAMPLES | 1 << SYNONYMS
    if text == SYNONYMS:
        return 1 << DEFINITION | 1 << EXAMPLES
    return 2**TEXTS - 1 if text == DEFINITION else 2**EXAMPLES - 1


def overlap(
    targets: Targets, text: int, words: I64, start: int, size: int, scratch: I32x2, row: int, comparison: int
) -> int:
    """Score one of the target's texts against `size` words: take the longest common run of unused words, add its
    length squared, and repeat.

    One pass takes all runs of one length, from the left, and learns how long the rest can be.
    """
    target_words = targets.glosses.words
    places = scratch[row + PLACES]
    used = scratch[row + USED]
    target_used = scratch[row + TARGET_USED]
    score = 0
    length = size + 1
    while length:
        longest = 0
        for at in range(size):
            place = int64(places[uint64(at)])
            while place != MISSING and targets.text[uint64(place)] <= text and used[uint64(at)] != comparison:
                run = 0
                while (
                    targets.text[uint64(place)] == text
                    and words[uint64(start + at + run)] == target_words[uint64(place + run)] != BORDER
                    and used[uint64(at + run)] != comparison
                    and target_used[uint64(place + run)] != comparison
                ):
                    run += 1
                if run == length:
                    score += run * run
                    for step in range(run):
                        used[at + step] = comparison
                        target_used[place + step] = comparison
                else:
                    longest = max(longest, run)
                place = targets.following[uint64(place)]
        length = longest
    return score


def locate_words(
    targets: Targets, target: int, words: I64, start: int, size: int, scratch: I32x2, row: int
) -> tuple[int, int]:
    """Write the first place in a target concept of each of `size` words.

    Return, as bits, the target's texts that hold at least one of those words, and those that hold at least two.
    """
    table = targets.tables.start[target]
    table_size = targets.tables.start[target + 1] - table
    first_place = targets.glosses.start[target * TEXTS]
    with_one = 0
    with_two = 0
    for at in range(size):
        word = words[uint64(start + at)]
        place = MISSING if word == BORDER else find(targets.tables.slots, table, table_size, word)
        if place != MISSING:
            place += first_place
        scratch[row + PLACES, uint64(at)] = place
        with_this_word = 0
        while place != MISSING:
            with_this_word |= 1 << targets.text[uint64(place)]
            place = targets.following[uint64(place)]
        with_two |= with_one & with_this_word
        with_one |= with_this_word
    return with_one, with_two


@per_item
def relate(
    worker: int, targets: Targets, glosses: Glosses, lemmas: Lemmas, context_words: I64, scratch: I32x2, out: I64x2
) -> None:
    """Find the highest relatedness of each target concept to any concept of each context word.

    `out` is by context word and target concept, and a worker takes every so many of its cells. `scratch` has
    SCRATCH_ROWS rows of zeros for each worker, as long as the longest text and as all the targets' texts together.
    """
    row = SCRATCH_ROWS * worker
    comparison = 0
    for cell in range(worker, out.size, len(scratch) // SCRATCH_ROWS):
        word = cell // out.shape[1]
        target = cell % out.shape[1]
        first = context_words[word] >> COUNT_BITS
        count = context_words[word] & (2**COUNT_BITS - 1)
        best = 0
        for entry in range(first, first + count):
            first_text = lemmas.concepts[entry] * TEXTS
            relatedness = 0
            for text in range(TEXTS):
                start = glosses.start[first_text + text]
                size = glosses.start[first_text + text + 1] - start
                with_one, with_two = locate_words(targets, target, glosses.words, start, size, scratch, row)
                with_one &= partners(text)
                target_text = 0
                while with_one >> target_text:
                    if (with_one & with_two) >> target_text & 1:
                        comparison += 1
                        relatedness += overlap(
                            targets, target_text, glosses.words, start, size, scratch, row, comparison
                        )
                    else:  # A single common word scores 1, with no search for runs.
                        relatedness += with_one >> target_text & 1
                    target_text += 1
            best = max(best, relatedness)
        out[word, target] = best

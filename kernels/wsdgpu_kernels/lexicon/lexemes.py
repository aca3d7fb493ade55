"""Finding WordNet's words and phrases in tagged, parsed sentences."""

from typing import NamedTuple

from wsdgpu_kernels.core.hashing import MISSING, find, mix
from wsdgpu_kernels.kernel import I32, I64, U8, I32x2, int64, per_item, uint64
from wsdgpu_kernels.text.annotated import Tokens
from wsdgpu_kernels.text.tagger import NOUN_LEMMA, Lexicon
from wsdgpu_kernels.text.tagset import AUXILIARY, IN, JJ, NN, NNP, NNPS, PARTICLE, RB, VB
from wsdgpu_kernels.text.tokens import CAPITALS

NOUN, VERB, ADJECTIVE, ADVERB, NO_POS = range(5)
# "Arms" is a word of its own, and no plural, only if its lemma is at most this many times as frequent.
INFLECTED_ODDS = 4
PARTICLE_REACH = 6


class Lexemes(NamedTuple):
    """A table from spellings, and the beginnings of longer ones, to rows."""

    slots: I64
    words: I32x2  # for each row, its word in each part of speech, or MISSING
    continues: U8
    frequency: I32  # of each word; negative for one that is not looked for
    helpers: I64  # the lemmas of the verbs that can be auxiliaries
    hyphen: int  # hashed as a word is
    lexicon: Lexicon


def pos_of(tag: int) -> int:
    return NO_POS if tag < NN or tag >= IN else int64(tag >= VB) + int64(tag >= JJ) + int64(tag >= RB)


def row_of(lexemes: Lexemes, key: int) -> int:
    return find(lexemes.slots, 0, len(lexemes.slots), key)


def word_at(lexemes: Lexemes, row: int, pos: int) -> int:
    word = int64(MISSING) if row == MISSING else int64(lexemes.words[row, pos])
    return word if word != MISSING and lexemes.frequency[word] >= 0 else int64(MISSING)


def commoner(lexemes: Lexemes, word: int, other: int, odds: int) -> int:
    """`other` if `odds` times its frequency is the higher."""
    if word == MISSING or other == MISSING:
        return max(word, other)
    return other if odds * int64(lexemes.frequency[other]) > lexemes.frequency[word] else word


def is_auxiliary(lexemes: Lexemes, tokens: Tokens, at: int) -> bool:
    """WordNet has no senses for these uses. In "is well-known" the participle is an adjective's end, and no verb."""
    head, is_helper = at + int64(tokens.head[at]), False
    for helper in range(len(lexemes.helpers)):
        is_helper = is_helper or tokens.lemma[at] == lexemes.helpers[helper]
    if not is_helper or tokens.relation[at] != AUXILIARY:
        return False
    return pos_of(int64(tokens.tag[head])) == VERB and tokens.word[max(head - 1, 0)] != lexemes.hyphen


def whatever_the_tag(lexemes: Lexemes, form: int) -> int:
    """The commonest word that has this form."""
    lexicon, row, word = lexemes.lexicon, row_of(lexemes, form), int64(MISSING)
    entry = max(find(lexicon.slots, 0, len(lexicon.slots), form), 0)
    for pos in range(NO_POS):
        word = commoner(lexemes, word, word_at(lexemes, row, pos), 1)
        lemma = abs(int64(lexicon.entries[entry, NOUN_LEMMA + min(pos, ADJECTIVE)]))
        if lemma:
            word = commoner(lexemes, word, word_at(lexemes, row_of(lexemes, lexicon.word[lemma]), pos), 1)
    return word


def single_word(lexemes: Lexemes, tokens: Tokens, at: int, stop: int, taken: U8) -> tuple[int, int]:
    """The word of one token, and the place of a particle that belongs to it, as in "gave it up"."""
    pos, lemma, none = pos_of(int64(tokens.tag[at])), tokens.lemma[at], int64(MISSING)
    if pos == NO_POS:
        return none, none
    if pos == VERB:
        if is_auxiliary(lexemes, tokens, at):
            return none, none
        for other in range(at + 2, min(at + PARTICLE_REACH, stop)):
            if tokens.relation[other] == PARTICLE and other + int64(tokens.head[other]) == at and not taken[other]:
                phrase = word_at(lexemes, row_of(lexemes, mix(lemma, tokens.word[other])), VERB)
                if phrase != MISSING:
                    return phrase, other
    row = row_of(lexemes, lemma)
    written = row if lemma == tokens.word[at] else row_of(lexemes, tokens.word[at])
    word = commoner(lexemes, word_at(lexemes, row, pos), word_at(lexemes, written, pos), INFLECTED_ODDS * (pos != VERB))
    if word == MISSING:  # Taggers and WordNet draw the line around adjectives in different places.
        word = word_at(lexemes, written, NOUN if pos == ADJECTIVE else ADJECTIVE)
    is_name = (tokens.tag[at] == NNP or tokens.tag[at] == NNPS) and not tokens.shape[at] & CAPITALS
    return word if word != MISSING or is_name else whatever_the_tag(lexemes, tokens.word[at]), none


def phrase_word(lexemes: Lexemes, tokens: Tokens, first: int, last: int, row: int, is_inflected: bool) -> int:
    """The commonest of a phrase's words that its tags allow."""
    opening, closing, word = pos_of(int64(tokens.tag[first])), pos_of(int64(tokens.tag[last])), int64(MISSING)
    if opening == VERB:
        word = word_at(lexemes, row, VERB)
    if opening == NOUN or (closing == NOUN and not is_inflected):
        word = commoner(lexemes, word, word_at(lexemes, row, NOUN), 1)
    if not is_inflected:
        word = commoner(lexemes, word, word_at(lexemes, row, ADJECTIVE), 1)
        word = commoner(lexemes, word, word_at(lexemes, row, ADVERB), 1)
    return word


def longest_phrase(
    lexemes: Lexemes, tokens: Tokens, start: I32, end: I32, first: int, stop: int, taken: U8, is_inflected: bool
) -> tuple[int, int]:
    """Its word and last token. A hyphen inside it counts as a space, and its last word may be a plural."""
    key = tokens.lemma[first] if is_inflected else tokens.word[first]
    row, at, best, last = row_of(lexemes, key), first + 1, int64(MISSING), first
    while row != MISSING and lexemes.continues[row] and at < stop:
        if tokens.word[at] == lexemes.hyphen and at + 1 < stop and end[at - 1] == start[at]:
            at += 1
        if taken[at]:
            break
        row = row_of(lexemes, mix(key, tokens.word[at]))
        word = phrase_word(lexemes, tokens, first, at, row, is_inflected)
        if tokens.lemma[at] != tokens.word[at] and pos_of(int64(tokens.tag[at])) == NOUN and not is_inflected:
            word = commoner(lexemes, word_at(lexemes, row_of(lexemes, mix(key, tokens.lemma[at])), NOUN), word, 1)
        if word != MISSING:
            best, last = word, at
        key = mix(key, tokens.word[at])
        at += 1
    return best, last


@per_item
def find_words(
    sentence: int,
    sentence_start: I64,
    tokens: Tokens,
    start: I32,
    end: I32,
    lexemes: Lexemes,
    taken: U8,
    word: I32,
    length: U8,
) -> None:
    """From left to right, note the longest word that starts at each token. `taken` tokens are in none."""
    at, stop = sentence_start[sentence], sentence_start[sentence + 1]
    while at < stop:
        last = at
        if not taken[uint64(at)]:
            best, last = longest_phrase(lexemes, tokens, start, end, at, stop, taken, False)
            if tokens.lemma[at] != tokens.word[at]:
                other, further = longest_phrase(lexemes, tokens, start, end, at, stop, taken, True)
                if further > last or (further == last and commoner(lexemes, other, best, 1) == other):
                    best, last = other, further
            if best == MISSING:
                best, particle = single_word(lexemes, tokens, at, stop, taken)
                if particle != MISSING:
                    taken[particle] = 1
            if best != MISSING:
                word[at], length[at] = best, last - at + 1
        at = last + 1

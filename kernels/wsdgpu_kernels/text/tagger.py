"""A greedy left-to-right Penn tagger over hashed int8 weights, and the lemmas that its tags choose."""

from typing import Any, NamedTuple

from wsdgpu_kernels.core.hashing import below, find, mix
from wsdgpu_kernels.kernel import I32, I64, U8, I32x2, I64x2, int64, per_warp, uint64
from wsdgpu_kernels.primitives import local_packs, pack_size, prefetch, prefetch_run
from wsdgpu_kernels.text.annotated import Tokens
from wsdgpu_kernels.text.classifier import Sentences, begin_lane, classify, is_deciding, within
from wsdgpu_kernels.text.tagset import JJR, JJS, NNPS, NNS, RBR, RBS, TAGS, UNTAGGED, VB, VBP, VBZ
from wsdgpu_kernels.text.tokens import KIND, UPPER

TAG_FEATURES = 26
TAG_COUNT = len(TAGS)
ALL_TAGS = 2**TAG_COUNT - 2  # a bit for each tag but UNTAGGED
LOOKAHEAD = 2  # the features see this many words after the one to tag
VERB_REACH = 8
# The columns of a lexicon entry. A word class stands for the set of tags that a form can take.
WORD_CLASS, ONLY_TAG, NOUN_LEMMA, VERB_LEMMA, ADJECTIVE_LEMMA = range(5)
# For each of those last columns, a bit for each tag that calls for it.
INFLECTED_NOUNS = 1 << NNS | 1 << NNPS
INFLECTED_VERBS = (2 << VBZ) - (1 << VBP)
INFLECTED_ADJECTIVES = 1 << JJR | 1 << JJS | 1 << RBR | 1 << RBS


class Lexicon(NamedTuple):
    """Known word forms. Entry 0 stands for all others, and as a lemma for the form itself."""

    slots: I64  # a hash table from words to entries
    word: I64  # (forms,)
    entries: I32x2  # (forms, 5). A verb's lemma is negative if the form is also a verb of its own, as "found" is.


class Lookups(NamedTuple):
    """The tagger's scratch columns, with a row for each token."""

    entry: I32
    word_class: I32
    next_untagged: I32  # the first later token that the lexicon leaves to the classifier


def tag_features(tokens: Tokens, word_class: I32, at: int, start: int, stop: int, out: I64) -> None:
    """Write the TAG_FEATURES features of token `at`, in the sentence from `start` to `stop`."""
    word = tokens.word[uint64(at)]
    previous = within(tokens.word, at - 1, start, stop)
    following = within(tokens.word, at + 1, start, stop)
    affixes = tokens.affixes[uint64(at)]
    shape = int64(tokens.shape[uint64(at)])
    last_shape = within(tokens.shape, at - 1, start, stop)
    next_shape = within(tokens.shape, at + 1, start, stop)
    last_tag = within(tokens.tag, at - 1, start, stop)
    earlier_tag = within(tokens.tag, at - 2, start, stop)
    own_class = int64(word_class[uint64(at)])
    next_class = within(word_class, at + 1, start, stop)
    later_class = within(word_class, at + 2, start, stop)
    out[0] = word
    out[1] = affixes & 0xFF | shape << 8
    out[2] = affixes & 0xFFFF
    out[3] = affixes & 0xFFFFFF
    out[4] = affixes & 0xFFFFFFFF
    out[5] = affixes >> 32
    out[6] = own_class << 9 | shape << 1 | (at == start)
    out[7] = shape << 16 | last_shape << 8 | next_shape
    out[8] = previous
    out[9] = following
    out[10] = within(tokens.word, at - 2, start, stop)
    out[11] = within(tokens.word, at + 2, start, stop)
    out[12] = last_tag << 8 | shape
    out[13] = last_tag << 8 | earlier_tag
    out[14] = word + last_tag
    out[15] = mix(previous, word)
    out[16] = mix(word, following)
    out[17] = within(tokens.affixes, at + 1, start, stop) & 0xFFFFFF
    out[18] = next_class << 8 | next_shape
    out[19] = next_class << 32 | later_class
    out[20] = own_class << 8 | last_tag
    out[21] = own_class << 32 | next_class
    out[22] = next_class << 8 | last_tag
    out[23] = word + next_class
    out[24] = (affixes & 0xFFFF) << 16 | last_tag << 8 | earlier_tag
    out[25] = last_verb(tokens.tag, at, start) << 16 | affixes & 0xFFFF


def last_verb(tags: U8, at: int, start: int) -> Any:
    """The tag of the nearest verb among the tokens just before, which tells a past tense from a participle."""
    verb = int64(UNTAGGED)
    for step in range(VERB_REACH):
        before = at - VERB_REACH + step
        tag = int64(tags[uint64(max(before, start))])
        verb = tag if (tag >= VB) & (tag <= VBZ) & (at > start) else verb
    return verb


def lemma_of(lexicon: Lexicon, entry: int, tag: int, word: int) -> int:
    """The hash of the lemma of a word with some lexicon entry and tag."""
    is_noun = INFLECTED_NOUNS >> tag & 1
    is_verb = INFLECTED_VERBS >> tag & 1
    is_adjective = INFLECTED_ADJECTIVES >> tag & 1
    column = is_noun * NOUN_LEMMA + is_verb * VERB_LEMMA + is_adjective * ADJECTIVE_LEMMA
    lemma = int64(lexicon.entries[uint64(entry), uint64(column)]) * (is_noun | is_verb | is_adjective)
    # A present tense that is a verb in its own right, such as "found", is no form of another.
    lemma = max(lemma, -lemma * int64(tag != VBP))
    known = lexicon.word[uint64(lemma)]
    return word ^ (word ^ known) & -int64(lemma != 0)


def fetch_ahead(tokens: Tokens, lexicon: Lexicon, start: int, stop: int) -> None:
    """Start fetching what `look_up` and the features will read of some tokens."""
    for at in range(uint64(start), uint64(stop)):
        prefetch(lexicon.slots, below(tokens.word[at], len(lexicon.slots)))
    prefetch_run(tokens.affixes, start, stop - start)


def look_up(tokens: Tokens, lexicon: Lexicon, start: int, stop: int, lookups: Lookups) -> int:
    """Find some tokens in the lexicon, which settles the tags of many. Return the first that is still untagged."""
    for at in range(uint64(start), uint64(stop)):
        lookups.entry[at] = max(find(lexicon.slots, 0, len(lexicon.slots), tokens.word[at]), 0)
        prefetch(lexicon.entries, int64(lookups.entry[at]) * lexicon.entries.shape[1])
    untagged = stop
    for token in range(stop - 1, start - 1, -1):
        at = uint64(token)
        entry = uint64(lookups.entry[at])
        lookups.word_class[at] = lexicon.entries[entry, WORD_CLASS]
        likely_lemma = max(lexicon.entries[entry, NOUN_LEMMA], abs(lexicon.entries[entry, VERB_LEMMA]))
        prefetch(lexicon.word, int64(likely_lemma))
        # A capital may make any word a name.
        is_settled = (tokens.tag[at] == UNTAGGED) & (tokens.shape[at] & KIND != UPPER)
        tag = tokens.tag[at] + lexicon.entries[entry, ONLY_TAG] * int64(is_settled)
        tokens.tag[at] = tag
        lookups.next_untagged[at] = untagged
        untagged = token if tag == UNTAGGED else untagged
    return untagged


def lemmatize(tokens: Tokens, lexicon: Lexicon, start: int, stop: int, lookups: Lookups) -> None:
    """Give some tagged tokens their lemmas."""
    for at in range(uint64(start), uint64(stop)):
        tokens.lemma[at] = lemma_of(lexicon, lookups.entry[at], int64(tokens.tag[at]), tokens.word[at])


@per_warp
def tag_sentences(
    problem: int,
    lane: int,
    lanes: int,
    sentences: Sentences,
    until: I64,
    tokens: Tokens,
    lexicon: Lexicon,
    weights: I64x2,
    lookups: Lookups,
) -> None:
    """In each sentence, tag the untagged tokens before `until`, and give all those before it their lemmas.

    until: (sentences,), a token of the sentence, or its stop. weights: (rows, 8), each 64 int8 packed.
    """
    features = local_packs(TAG_FEATURES, int64)
    # The state of each sentence that the lane holds. Its turn is free while no tag is allowed.
    sentence = local_packs(1, int64)
    token = local_packs(1, int64)
    allowed = local_packs(1, int64)
    tags = local_packs(1, int64)
    upcoming, last = begin_lane(problem, lane, sentences, allowed)
    while upcoming < last or is_deciding(allowed):
        for turn in range(pack_size()):
            classify(turn, weights, features, TAG_FEATURES, TAG_COUNT, allowed, tags)
            if allowed[turn]:
                tokens.tag[uint64(token[turn])] = tags[turn]
                at = int64(lookups.next_untagged[uint64(token[turn])])
            elif upcoming < last:
                sentence[turn] = upcoming
                seen_stop = min(until[upcoming] + LOOKAHEAD, sentences.stop[upcoming])
                at = look_up(tokens, lexicon, sentences.start[upcoming], seen_stop, lookups)
                upcoming += lanes
                if upcoming < last:
                    fetch_ahead(tokens, lexicon, sentences.start[upcoming], until[upcoming])
            else:
                continue
            own = uint64(sentence[turn])
            start = sentences.start[own]
            token[turn] = at
            if at < until[own]:
                allowed[turn] = ALL_TAGS
                own_features = features[turn * TAG_FEATURES :]
                tag_features(tokens, lookups.word_class, at, start, sentences.stop[own], own_features)
            else:
                allowed[turn] = 0
                lemmatize(tokens, lexicon, start, until[own], lookups)

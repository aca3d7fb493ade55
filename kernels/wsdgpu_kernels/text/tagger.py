"""A greedy left-to-right Penn tagger over hashed int8 weights, and the lemmas that its tags choose."""

from typing import Any, NamedTuple

from wsdgpu_kernels.core.hashing import below, find, mix
from wsdgpu_kernels.kernel import I32, I64, U8, I32x2, I64x2, int64, per_warp, uint64
from wsdgpu_kernels.primitives import CLASS_GROUP, WIDEST_PACK, local_array, pack_size, prefetch, top_class
from wsdgpu_kernels.text.annotated import Tokens
from wsdgpu_kernels.text.tagset import JJR, JJS, NNPS, NNS, RBR, RBS, TAGS, UNTAGGED, VBP, VBZ
from wsdgpu_kernels.text.tokens import KIND, UPPER

# A problem is this many sentences. Most of a step is spent waiting for weights, so a lane takes a pack of sentences
# in turns, and one's weights arrive while it works on the others.
SENTENCES = 32
TAG_FEATURES = 26
TAG_ROOM = TAG_FEATURES * WIDEST_PACK
ALL_TAGS = 2 ** len(TAGS) - 2
# The columns of a lexicon entry.
WORD_CLASS, ONLY_TAG, NOUN_LEMMA, VERB_LEMMA, ADJECTIVE_LEMMA = range(5)


class Lexicon(NamedTuple):
    """Known word forms. Entry 0 stands for all others, and as a lemma for the form itself."""

    slots: I64
    word: I64
    entries: I32x2


def weight_rows(features: I64, count: int, weights: Any) -> None:
    """Replace each feature by the row of weights that it hashes to, and start fetching that."""
    for place in range(count):
        features[place] = below(mix(place + 1, features[place]), weights.shape[0])
        prefetch(weights, features[place] * weights.shape[1])


def best_class(weights: I64x2, rows: I64, count: int, allowed: int) -> int:
    top = top_class(weights, rows, count, 0, allowed & (2**CLASS_GROUP - 1))
    if allowed >> CLASS_GROUP:
        second = top_class(weights, rows, count, 1, allowed >> CLASS_GROUP)
        if second > top:
            return CLASS_GROUP + (second & (CLASS_GROUP - 1))
    return top & (CLASS_GROUP - 1)


def within(column: Any, at: int, start: int, stop: int) -> Any:
    return int64(column[uint64(at)]) if start <= at < stop else int64(0)


def tag_features(tokens: Tokens, word_class: I32, at: int, start: int, stop: int, out: I64) -> None:
    word, affixes, shape, own = tokens.word[at], tokens.affixes[at], int64(tokens.shape[at]), int64(word_class[at])
    previous, following = within(tokens.word, at - 1, start, stop), within(tokens.word, at + 1, start, stop)
    tag, earlier_tag = within(tokens.tag, at - 1, start, stop), within(tokens.tag, at - 2, start, stop)
    next_class, later_class = within(word_class, at + 1, start, stop), within(word_class, at + 2, start, stop)
    last_shape, next_shape = within(tokens.shape, at - 1, start, stop), within(tokens.shape, at + 1, start, stop)
    out[0] = word
    out[1] = affixes & 0xFF | shape << 8
    out[2] = affixes & 0xFFFF
    out[3] = affixes & 0xFFFFFF
    out[4] = affixes & 0xFFFFFFFF
    out[5] = affixes >> 32
    out[6] = own << 9 | shape << 1 | (at == start)
    out[7] = shape << 16 | last_shape << 8 | next_shape
    out[8] = previous
    out[9] = following
    out[10] = within(tokens.word, at - 2, start, stop)
    out[11] = within(tokens.word, at + 2, start, stop)
    out[12] = tag << 8 | shape
    out[13] = tag << 8 | earlier_tag
    out[14] = word + tag
    out[15] = mix(previous, word)
    out[16] = mix(word, following)
    out[17] = within(tokens.affixes, at + 1, start, stop) & 0xFFFFFF
    out[18] = next_class << 8 | next_shape
    out[19] = next_class << 32 | later_class
    out[20] = own << 8 | tag
    out[21] = own << 32 | next_class
    out[22] = next_class << 8 | tag
    out[23] = word + next_class
    out[24] = (affixes & 0xFFFF) << 16 | tag << 8 | earlier_tag
    out[25] = last_verb(tokens.tag, at, start) << 16 | affixes & 0xFFFF


def last_verb(tags: U8, at: int, start: int) -> Any:
    """The tag of the nearest verb among the eight tokens before, which tells a past tense from a participle."""
    verb = int64(UNTAGGED)
    for before in range(max(start, at - 8), at):
        tag = int64(tags[uint64(before)])
        verb = tag if NNPS < tag <= VBZ else verb
    return verb


def lemma_of(lexicon: Lexicon, entry: int, tag: int, word: int) -> int:
    lemma = 0
    if tag == NNS or tag == NNPS:
        lemma = lexicon.entries[entry, NOUN_LEMMA]
    elif VBP <= tag <= VBZ:
        lemma = lexicon.entries[entry, VERB_LEMMA]
        # A present tense that is a verb in its own right, such as "found", is no form of another.
        lemma = 0 if tag == VBP and lemma < 0 else abs(lemma)
    elif tag == JJR or tag == JJS or tag == RBR or tag == RBS:
        lemma = lexicon.entries[entry, ADJECTIVE_LEMMA]
    return lexicon.word[lemma] if lemma else word


def look_up(tokens: Tokens, lexicon: Lexicon, start: int, stop: int, entry: I32, word_class: I32) -> None:
    """Find a sentence's words in the lexicon, which settles the tags of some."""
    for at in range(uint64(start), uint64(stop)):
        prefetch(lexicon.slots, below(tokens.word[at], len(lexicon.slots)))
    for at in range(uint64(start), uint64(stop)):
        entry[at] = max(find(lexicon.slots, 0, len(lexicon.slots), tokens.word[at]), 0)
        prefetch(lexicon.entries, int64(entry[at]) * lexicon.entries.shape[1])
    for at in range(uint64(start), uint64(stop)):
        word_class[at] = lexicon.entries[uint64(entry[at]), WORD_CLASS]
        if tokens.tag[at] == UNTAGGED and tokens.shape[at] & KIND != UPPER:
            tokens.tag[at] = lexicon.entries[uint64(entry[at]), ONLY_TAG]


@per_warp
def tag_sentences(
    problem: int,
    lane: int,
    lanes: int,
    starts: I64,
    stops: I64,
    tokens: Tokens,
    lexicon: Lexicon,
    weights: I64x2,
    entry: I32,
    word_class: I32,
) -> None:
    """Tag the sentences' untagged tokens, and give each its lemma. `entry` and `word_class` are scratch columns."""
    features, ahead = local_array(TAG_ROOM, int64), local_array(WIDEST_PACK, int64)
    last = min((problem + 1) * SENTENCES, len(starts))
    for first in range(problem * SENTENCES + lane * pack_size(), last, lanes * pack_size()):
        turns = busy = min(pack_size(), last - first)
        for turn in range(turns):
            look_up(tokens, lexicon, starts[first + turn], stops[first + turn], entry, word_class)
            ahead[turn] = starts[first + turn] - 1
        while busy:
            busy = 0
            for turn in range(turns):
                start, stop, at = starts[first + turn], stops[first + turn], ahead[turn]
                rows = features[turn * TAG_FEATURES :]
                if start <= at < stop:
                    tokens.tag[at] = best_class(weights, rows, TAG_FEATURES, ALL_TAGS)
                at += 1
                while at < stop and tokens.tag[uint64(at)] != UNTAGGED:
                    at += 1
                if at < stop:
                    tag_features(tokens, word_class, at, start, stop, rows)
                    weight_rows(rows, TAG_FEATURES, weights)
                    busy += 1
                ahead[turn] = at
        for turn in range(turns):
            for place in range(uint64(starts[first + turn]), uint64(stops[first + turn])):
                tokens.lemma[place] = lemma_of(lexicon, entry[place], int64(tokens.tag[place]), tokens.word[place])

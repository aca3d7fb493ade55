"""The features of Le et al., section 5.3, as hashes. A row holds each at most once."""

from wsdgpu_kernels.core.hashing import below, mix
from wsdgpu_kernels.kernel import I64, I64x2, int64, per_item, uint8, uint64
from wsdgpu_kernels.primitives import local_array
from wsdgpu_kernels.text.annotated import Occurrences, Tokens
from wsdgpu_kernels.text.tagger import within
from wsdgpu_kernels.text.tagset import CASE, CLAUSE, JJS, OBLIQUE, SUBJECT, UNTAGGED
from wsdgpu_kernels.text.tokens import IDEOGRAPH, KIND, UPPER

SMALL_WINDOW, MEDIUM_WINDOW, LARGE_WINDOW = 5, 10, 50
LOCAL_WINDOW = 3
LOCAL_SPAN, LARGE_SPAN = 2 * LOCAL_WINDOW + 1, 2 * LARGE_WINDOW + 1
MOST_FEATURES = 176
SMALL_TOPIC, MEDIUM_TOPIC, LARGE_TOPIC, COLLOCATION, WORD_AT, TAG_AT, HEAD, CHILD, ROLE, CAPITALIZED = range(
    16, 176, 16
)
SEEN_SLOTS = 256


def is_content(tokens: Tokens, at: int) -> bool:
    """Nouns, verbs and adjectives; or, with no tags, all words."""
    tag = tokens.tag[uint64(at)]
    return tag <= JJS if tag != UNTAGGED else tokens.shape[at] & KIND <= IDEOGRAPH


def topical(tokens: Tokens, first: int, last: int, start: int, stop: int, out: I64, count: int) -> int:
    """The lemmas of content words in three windows. Going outward meets each lemma at its nearest place first."""
    nearby = local_array(LARGE_SPAN, int64)
    found = near = medium = 0
    for distance in range(1, LARGE_WINDOW + 1):
        for at in (first - distance, last + distance):
            if start <= at < stop:
                nearby[uint64(found)] = tokens.lemma[uint64(at)]
                found += is_content(tokens, at)
        near = found if distance == SMALL_WINDOW else near
        medium = found if distance == MEDIUM_WINDOW else medium
    seen = local_array(SEEN_SLOTS, uint8)
    for slot in range(SEEN_SLOTS):
        seen[slot] = 0
    for place in range(found):
        lemma = nearby[place]
        slot = below(lemma, SEEN_SLOTS)
        while seen[slot] and nearby[int64(seen[slot]) - 1] != lemma:
            slot = (slot + 1) % SEEN_SLOTS
        if not seen[slot]:
            seen[slot] = place + 1
            out[count] = mix(LARGE_TOPIC, lemma)
            out[count + 1] = mix(MEDIUM_TOPIC, lemma)
            out[count + 2] = mix(SMALL_TOPIC, lemma)
            count += 1 + int64(place < medium) + int64(place < near)
    return count


def local(tokens: Tokens, first: int, last: int, start: int, stop: int, out: I64, count: int) -> int:
    """Words and tags by position, and the nine collocations: runs of two to four words that hold the target."""
    words = local_array(LOCAL_SPAN, int64)
    for place in range(LOCAL_SPAN):
        at = (first if place < LOCAL_WINDOW else last) + place - LOCAL_WINDOW
        words[place] = within(tokens.word, at, start, stop)
        out[count] = mix(WORD_AT + place, words[place])
        out[count + 1] = mix(TAG_AT + place, within(tokens.tag, at, start, stop))
        count += 1 + int64(tokens.tag[last] != UNTAGGED)
    if tokens.shape[first] & KIND == UPPER and first > start:
        out[count] = mix(CAPITALIZED, 0)
        count += 1
    words[LOCAL_WINDOW] = 0  # All forms of the target share their collocations.
    for left in range(LOCAL_WINDOW + 1):
        run = int64(COLLOCATION + left)
        for place in range(left, left + LOCAL_WINDOW + 1):
            run = mix(run, words[place])
            if place >= LOCAL_WINDOW and place > left:
                out[count] = run
                count += 1
    return count


def add_new(out: I64, start: int, count: int, feature: int) -> int:
    for place in range(start, count):
        if out[place] == feature:
            return count
    if count == MOST_FEATURES:
        return count
    out[count] = feature
    return count + 1


def preposition(tokens: Tokens, noun: int, start: int) -> int:
    for at in range(noun - 1, start - 1, -1):
        if tokens.relation[at] == CASE and at + tokens.head[at] == noun:
            return tokens.word[at]
    return int64(0)


def syntactic(tokens: Tokens, first: int, last: int, start: int, stop: int, out: I64, count: int) -> int:
    """The target's head and its dependents, each as a relation alone, and with the other word's tag and lemma."""
    own = count
    for at in range(start, stop):
        head, relation = at + int64(tokens.head[at]), int64(tokens.relation[at])
        is_target, under_target = first <= at <= last, first <= head <= last
        if is_target != under_target and (is_target or SUBJECT <= relation <= CLAUSE):
            kind = (HEAD if is_target else CHILD) + relation
            role = mix(ROLE + kind * 256, preposition(tokens, at, start) if relation == OBLIQUE else 0)
            count = add_new(out, own, count, role)
            other = head if is_target else at
            count = add_new(out, own, count, mix(role, tokens.tag[other]))
            count = add_new(out, own, count, mix(kind, tokens.lemma[other]))
    return count


@per_item
def extract(row: int, tokens: Tokens, occurrences: Occurrences, keys: I64x2, counts: I64) -> None:
    first, last, out = occurrences.first[row], occurrences.last[row], keys[row]
    start, stop = occurrences.sentence_start[row], occurrences.sentence_stop[row]
    count = local(tokens, first, last, start, stop, out, 0)
    count = topical(tokens, first, last, occurrences.document_start[row], occurrences.document_stop[row], out, count)
    counts[row] = syntactic(tokens, first, last, start, stop, out, count)


@per_item
def extract_near(row: int, tokens: Tokens, occurrences: Occurrences, keys: I64x2, counts: I64) -> None:
    """Only what the occurrence's own sentence shows nearby, for when every word of a text is an occurrence."""
    first, last, out = occurrences.first[row], occurrences.last[row], keys[row]
    start, stop = occurrences.sentence_start[row], occurrences.sentence_stop[row]
    count = local(tokens, first, last, start, stop, out, 0)
    for at in range(max(start, first - SMALL_WINDOW), min(stop, last + 1 + SMALL_WINDOW)):
        if (at < first or at > last) and is_content(tokens, at):
            out[count] = mix(SMALL_TOPIC, tokens.lemma[at])
            count += 1
    counts[row] = syntactic(tokens, first, last, start, stop, out, count)

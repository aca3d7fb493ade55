"""The features of Le et al., section 5.3, as hashes. A row holds each at most once.

Each function that makes features appends them to `out`, which holds `count` already, and returns the new count. An
occurrence runs from token `first` to token `last`, and may look at the tokens from `start` up to `stop`.

Which tokens give a feature is hard for a processor to predict. So the hot loops write a feature in any case, and then
count it or not.
"""

from wsdgpu_kernels.core.hashing import below, mix
from wsdgpu_kernels.kernel import I64, I64x2, int8, int64, per_item, uint8, uint64
from wsdgpu_kernels.primitives import local_array, prefetch, prefetch_run
from wsdgpu_kernels.text.annotated import Occurrences, Tokens
from wsdgpu_kernels.text.tagset import CASE, CLAUSE, JJS, OBLIQUE, SUBJECT, UNTAGGED
from wsdgpu_kernels.text.tokens import IDEOGRAPH, KIND, UPPER

# How many tokens to each side the windows reach.
LOCAL_WINDOW = 3
SMALL_WINDOW = 5
MEDIUM_WINDOW = 10
LARGE_WINDOW = 50
LOCAL_SPAN = 2 * LOCAL_WINDOW + 1
LARGE_SPAN = 2 * LARGE_WINDOW + 1
MOST_FEATURES = 176
USUAL_NEAR_FEATURES = 48  # Few rows of `extract_near` have more.

# What each template's hashes start from. A position or a relation may be added. Stored models depend on these.
SMALL_TOPIC = 16
MEDIUM_TOPIC = 32
LARGE_TOPIC = 48
COLLOCATION = 64
WORD_AT = 80
TAG_AT = 96
HEAD = 112
CHILD = 128
ROLE = 144
CAPITALIZED = 160

# The size of the hash set that finds repeated lemmas in a window.
SEEN_SLOTS = 256


def is_content(tokens: Tokens, at: int) -> bool:
    """Whether a token is a noun, verb or adjective; or, with no tags, any word."""
    tag = tokens.tag[uint64(at)]
    return tag <= JJS if tag != UNTAGGED else tokens.shape[at] & KIND <= IDEOGRAPH


def is_between(at: int, first: int, last: int) -> bool:
    """`first <= at <= last`, in one comparison."""
    return uint64(at - first) <= uint64(last - first)


def topic_window(occurrences: Occurrences, row: int) -> tuple[int, int]:
    """The start and stop of the tokens that are in an occurrence's large window and in its document."""
    start = max(occurrences.first[uint64(row)] - LARGE_WINDOW, occurrences.document_start[uint64(row)])
    stop = min(occurrences.last[uint64(row)] + 1 + LARGE_WINDOW, occurrences.document_stop[uint64(row)])
    return start, stop


def topical(tokens: Tokens, first: int, last: int, start: int, stop: int, out: I64, count: int) -> int:
    """The lemmas of content words in three windows. Going outward meets each lemma at its nearest place first."""
    # Each content word's distance from the occurrence, which is negative on the left.
    offsets = local_array(LARGE_SPAN, int8)
    content_words = 0
    for distance in range(1, LARGE_WINDOW + 1):
        if first - distance >= start:
            offsets[uint64(content_words)] = -distance
            content_words += int64(is_content(tokens, first - distance))
        if last + distance < stop:
            offsets[uint64(content_words)] = distance
            content_words += int64(is_content(tokens, last + distance))

    # A hash set of the lemmas so far. A slot holds the place of one's feature in `out`, which is never 0.
    seen = local_array(SEEN_SLOTS, uint8)
    for slot in range(SEEN_SLOTS):
        seen[slot] = 0
    for place in range(content_words):
        offset = int64(offsets[place])
        lemma = tokens.lemma[uint64(first + offset + (last - first) * int64(offset > 0))]
        feature = mix(LARGE_TOPIC, lemma)
        slot = uint64(below(lemma, SEEN_SLOTS))
        # While the slot is taken, and by another feature. As a product of these, the two tests are one branch.
        while uint64(seen[slot]) * uint64(out[seen[slot]] ^ feature):
            slot = (slot + uint64(1)) % uint64(SEEN_SLOTS)
        is_new = int64(seen[slot] == 0)
        seen[slot] = int64(seen[slot]) + is_new * count
        out[uint64(count)] = feature
        out[uint64(count + 1)] = mix(MEDIUM_TOPIC, lemma)
        out[uint64(count + 2)] = mix(SMALL_TOPIC, lemma)
        count += is_new * (1 + int64(abs(offset) <= MEDIUM_WINDOW) + int64(abs(offset) <= SMALL_WINDOW))
    return count


def small_topic(tokens: Tokens, start: int, stop: int, out: I64, count: int) -> int:
    """The lemmas of the content words among some tokens, as features of the small window. These may repeat."""
    for at in range(start, stop):
        out[uint64(count)] = mix(SMALL_TOPIC, tokens.lemma[uint64(at)])
        count += int64(is_content(tokens, at))
    return count


def local(tokens: Tokens, first: int, last: int, start: int, stop: int, out: I64, count: int) -> int:
    """Words and tags by position, and the nine collocations: runs of two to four words that hold the target."""
    words = local_array(LOCAL_SPAN, int64)
    has_tags = int64(tokens.tag[uint64(last)] != UNTAGGED)
    for place in range(LOCAL_SPAN):
        at = (first if place < LOCAL_WINDOW else last) + place - LOCAL_WINDOW
        # Outside the sentence, the word and the tag are 0.
        nearest = min(max(at, start), stop - 1)
        is_inside = int64(at == nearest)
        words[place] = tokens.word[uint64(nearest)] * is_inside
        out[uint64(count)] = mix(WORD_AT + place, words[place])
        out[uint64(count + 1)] = mix(TAG_AT + place, int64(tokens.tag[uint64(nearest)]) * is_inside)
        count += 1 + has_tags

    out[uint64(count)] = mix(CAPITALIZED, 0)
    count += int64(tokens.shape[uint64(first)] & KIND == UPPER) & int64(first > start)

    words[LOCAL_WINDOW] = 0  # All forms of the target share their collocations.
    for left in range(LOCAL_WINDOW + 1):
        run = int64(COLLOCATION + left)
        for length in range(1, LOCAL_WINDOW + 2):
            run = mix(run, words[left + length - 1])
            if left + length > LOCAL_WINDOW and length > 1:
                out[uint64(count)] = run
                count += 1
    return count


def append_new(out: I64, start: int, count: int, feature: int) -> int:
    """Append a feature, unless the row is full or has it from place `start` on."""
    for place in range(start, count):
        if out[uint64(place)] == feature:
            return count
    if count == MOST_FEATURES:
        return count
    out[uint64(count)] = feature
    return count + 1


def preposition(tokens: Tokens, noun: int, start: int) -> int:
    """The word of the nearest preposition before a noun that depends on it, or 0."""
    for at in range(noun - 1, start - 1, -1):
        if tokens.relation[at] == CASE and at + tokens.head[at] == noun:
            return tokens.word[at]
    return int64(0)


def syntactic(tokens: Tokens, first: int, last: int, start: int, stop: int, out: I64, count: int) -> int:
    """The target's head and its dependents, each as a relation alone, and with the other word's tag and lemma."""
    own_start = count
    kinds_seen = 0
    for at in range(start, stop):
        head = at + int64(tokens.head[uint64(at)])
        is_target = is_between(at, first, last)
        if is_target == is_between(head, first, last):  # The arc lies within the target, or does not touch it.
            continue
        relation = int64(tokens.relation[uint64(at)])
        if is_target or SUBJECT <= relation <= CLAUSE:
            kind = (HEAD if is_target else CHILD) + relation
            other = head if is_target else at
            role = mix(ROLE + kind * 256, preposition(tokens, at, start) if relation == OBLIQUE else 0)
            # Only an arc of a kind that was met before can repeat a feature.
            kind_bit = 1 << (kind - HEAD)
            search_start = own_start if kinds_seen & kind_bit else MOST_FEATURES
            kinds_seen |= kind_bit
            count = append_new(out, search_start, count, role)
            count = append_new(out, search_start, count, mix(role, tokens.tag[other]))
            count = append_new(out, search_start, count, mix(kind, tokens.lemma[other]))
    return count


def prefetch_tokens(tokens: Tokens, at: int) -> None:
    """Start fetching what an occurrence at a token will read. Occurrences of a few words lie far apart."""
    prefetch_run(tokens.lemma, at - LARGE_WINDOW, LARGE_SPAN)
    prefetch_run(tokens.tag, at - LARGE_WINDOW, LARGE_SPAN)
    prefetch_run(tokens.head, at - LARGE_WINDOW, LARGE_SPAN)
    prefetch_run(tokens.word, at - MEDIUM_WINDOW, 2 * MEDIUM_WINDOW)
    prefetch(tokens.shape, at)
    prefetch(tokens.relation, at)


@per_item
def extract(row: int, tokens: Tokens, occurrences: Occurrences, keys: I64x2, counts: I64) -> None:
    """Write all features of an occurrence.

    keys [occurrences, MOST_FEATURES]: a row gets the features' hashes at its start.
    counts [occurrences]: gets their number.
    """
    first = occurrences.first[row]
    last = occurrences.last[row]
    start = occurrences.sentence_start[row]
    stop = occurrences.sentence_stop[row]
    out = keys[row]
    prefetch_run(keys, (row + 1) * MOST_FEATURES, 2 * USUAL_NEAR_FEATURES)
    prefetch_tokens(tokens, occurrences.first[min(row + 1, len(occurrences.first) - 1)])
    count = local(tokens, first, last, start, stop, out, 0)
    count = topical(tokens, first, last, occurrences.document_start[row], occurrences.document_stop[row], out, count)
    counts[row] = syntactic(tokens, first, last, start, stop, out, count)


@per_item
def extract_near(row: int, tokens: Tokens, occurrences: Occurrences, keys: I64x2, counts: I64) -> None:
    """Like `extract`, but of the topical windows only the small one, within the sentence. All-words models use it."""
    first = occurrences.first[row]
    last = occurrences.last[row]
    start = occurrences.sentence_start[row]
    stop = occurrences.sentence_stop[row]
    out = keys[row]
    prefetch_run(keys, (row + 2) * MOST_FEATURES, USUAL_NEAR_FEATURES)
    count = local(tokens, first, last, start, stop, out, 0)
    count = small_topic(tokens, max(start, first - SMALL_WINDOW), first, out, count)
    count = small_topic(tokens, last + 1, min(stop, last + 1 + SMALL_WINDOW), out, count)
    counts[row] = syntactic(tokens, first, last, start, stop, out, count)

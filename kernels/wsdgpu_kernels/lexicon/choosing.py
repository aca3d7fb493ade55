"""Choosing which spans of a sentence get a record, with which word, and how sure that is."""

from typing import NamedTuple

from wsdgpu_kernels.core.hashing import MISSING
from wsdgpu_kernels.kernel import F32, I32, I64, U8, I8x2, float32, int32, int64, per_item, uint64
from wsdgpu_kernels.lexicon.individuals import famous_person, person_by_surname, senses_of_kinds
from wsdgpu_kernels.lexicon.letter_case import ANY_CASE, CASE, LOWER_CASE
from wsdgpu_kernels.lexicon.lexemes import (
    CAPITAL_SHARE,
    COMMON_CASES,
    NAMES,
    NOTHING,
    NOUN,
    OTHER_NAME,
    PARTS_OF_SPEECH,
    PERSON,
    READINGS,
    Lexemes,
    Marks,
    base_row,
    kinds_at,
    kinds_for,
    look_up,
    pos_of_reading,
    pos_of_tag,
    trait,
)
from wsdgpu_kernels.lexicon.phrases import MOST_PHRASES, Phrase, phrases_at, unpacked_phrase
from wsdgpu_kernels.lexicon.readings import (
    FORM_QUESTION,
    MOST_FEATURES,
    PHRASE_QUESTION,
    TOKEN_QUESTION,
    Sentence,
    beside,
    fetch_rows,
    form_features,
    is_plain_word,
    is_spelled_so,
    phrase_features,
    token_features,
    weigh,
)
from wsdgpu_kernels.primitives import local_array
from wsdgpu_kernels.text.annotated import Tokens

# A name that is mostly a common word, as "Word" is, or a surname, is too seldom WordNet's thing of that name.
MOSTLY_CAPITALIZED = 5
# How often SemCor agrees with the one reading of a plain word.
PLAIN_CONFIDENCE = float32(0.99)


class Thresholds(NamedTuple):
    """The probabilities that a choice needs."""

    word: float  # that a token is a common word rather than a function word
    name: float  # that it is a name, at which it gets no common word's sense
    phrase: float  # that a phrase is meant
    individual: float  # that a name means the person, place or thing that WordNet has


class Model(NamedTuple):
    """What decides, and what is asked for."""

    weights: I8x2  # [rows, READINGS]
    thresholds: Thresholds
    tags_are_given: bool  # then a token keeps its part of speech, if WordNet has the word in it
    is_wanted: U8  # [words]: other phrases are not looked for, unless this is empty


class Room(NamedTuple):
    """One thread's scratch."""

    features: I64  # [MOST_FEATURES]
    rows: I32  # [MOST_FEATURES]: of their weights
    probabilities: F32  # [READINGS]
    phrases: I64  # [MOST_PHRASES]


class Sentences(NamedTuple):
    """The sentences of a batch."""

    start: I64  # [sentences + 1]: the first token of each
    document_start: I64  # [sentences]


class Choices(NamedTuple):
    """For each token, the record that begins there."""

    reading: U8
    length: U8  # in tokens, or 0 if there is no record
    word: I32
    confidence: F32  # the probability that the span, the word and its reading are right
    senses: I64  # the set of the word's senses that fit
    taken: U8  # no record holds a token that comes with this set
    unclaimed: F32  # comes as 1: the probability that no phrase which was passed over holds the token


def sentence_at(sentences: Sentences, number: int) -> Sentence:
    """Return one of a batch's sentences."""
    return Sentence(sentences.start[number], sentences.start[number + 1], sentences.document_start[number])


def likeliest(probabilities: F32, readings: int) -> tuple[int, float]:
    """Return the likeliest of a set of readings, and the probability of them all."""
    best = NOTHING
    top = float32(0)
    total = float32(0)
    for reading in range(NOTHING):
        probability = probabilities[reading] if readings >> reading & 1 else float32(0)
        best = reading if probability > top else best
        top = max(top, probability)
        total += probability
    return best, total


def likeliest_reading(lexemes: Lexemes, marks: Marks, thresholds: Thresholds, at: int, probabilities: F32) -> int:
    """Return the reading that a token gets, given the probability of each."""
    name, name_probability = likeliest(probabilities, NAMES)
    pos, word_probability = likeliest(probabilities, PARTS_OF_SPEECH)
    if name_probability < thresholds.name:
        return pos if word_probability >= thresholds.word else int64(NOTHING)
    # A capitalized sense of its own, as "English" has, is no gross error even for a name.
    case = int64(marks.style[at]) & CASE
    has_own_sense = case != LOWER_CASE and is_spelled_so(lexemes, int64(marks.row[at]), case)
    return pos if has_own_sense and word_probability > name_probability else name


def weigh_token(
    tokens: Tokens, lexemes: Lexemes, marks: Marks, model: Model, at: int, count: int, room: Room, choices: Choices
) -> None:
    """Note the reading of a token that is in doubt, whose `count` rows of weights are in `room`."""
    readings = int64(marks.readings[uint64(at)])
    tagged = pos_of_tag(int64(tokens.tag[uint64(at)]))
    if model.tags_are_given and readings >> tagged & 1:
        readings &= 1 << tagged | NAMES
    weigh(model.weights, room.rows, count, readings, room.probabilities)
    reading = likeliest_reading(lexemes, marks, model.thresholds, at, room.probabilities)
    choices.reading[uint64(at)] = reading
    choices.confidence[uint64(at)] = room.probabilities[reading]


def read_tokens(
    tokens: Tokens, lexemes: Lexemes, marks: Marks, model: Model, sentence: Sentence, room: Room, choices: Choices
) -> None:
    """Note the `reading` that each token of a sentence has if it stands alone, and the `confidence` in that.

    A token in doubt waits until the next one has its features, so that its weights have come from memory by then.
    """
    waiting = int64(MISSING)
    waiting_count = 0
    for at in range(sentence.start, sentence.stop):
        is_plain = is_plain_word(lexemes, tokens, marks, at)
        choices.reading[uint64(at)] = pos_of_tag(int64(tokens.tag[uint64(at)])) if is_plain else NOTHING
        choices.confidence[uint64(at)] = PLAIN_CONFIDENCE
        if is_plain or not marks.readings[uint64(at)]:
            continue
        count = token_features(lexemes, tokens, marks, sentence, at, room.features)
        if waiting != MISSING:
            weigh_token(tokens, lexemes, marks, model, waiting, waiting_count, room, choices)
        fetch_rows(model.weights, TOKEN_QUESTION, room.features, count, room.rows)
        waiting = at
        waiting_count = count
    if waiting != MISSING:
        weigh_token(tokens, lexemes, marks, model, waiting, waiting_count, room, choices)


def is_in_longer_name(marks: Marks, choices: Choices, sentence: Sentence, at: int) -> bool:
    """Return whether a token next to this one is a name too."""
    for step in (-1, 1):
        other = beside(marks, sentence, at, step)
        if sentence.start <= other < sentence.stop and NAMES >> int64(choices.reading[other]) & 1:
            return True
    return False


def note_record(choices: Choices, first: int, length: int, word: int, senses: int, confidence: float) -> None:
    """Note a record, unless no sense fits."""
    if senses:
        choices.length[uint64(first)] = length
        choices.word[uint64(first)] = word
        choices.senses[uint64(first)] = senses
        choices.confidence[uint64(first)] = confidence


def choose_name(
    lexemes: Lexemes,
    tokens: Tokens,
    marks: Marks,
    thresholds: Thresholds,
    sentence: Sentence,
    at: int,
    choices: Choices,
) -> None:
    """Note a record for a name of one token, if WordNet has a name of that sort which it is likely to mean."""
    row = int64(marks.row[at])
    reading = int64(choices.reading[at])
    kinds = kinds_for(reading, int64(marks.cases[at]))
    if not kinds_at(lexemes, row, NOUN) & kinds or is_in_longer_name(marks, choices, sentence, at):
        return
    is_also_word = trait(lexemes, row, CAPITAL_SHARE) < MOSTLY_CAPITALIZED
    is_also_surname = kinds_at(lexemes, row, NOUN) & kinds_for(PERSON, ANY_CASE) != 0
    if reading == OTHER_NAME and (is_also_word or is_also_surname):
        return
    word = int64(lexemes.entries[row, NOUN])
    senses = senses_of_kinds(lexemes, word, kinds)
    support = float32(1)
    if reading == PERSON:
        senses, support = person_by_surname(lexemes, tokens, sentence, at, row)
    confidence = choices.confidence[at] * support
    if confidence >= thresholds.individual:
        note_record(choices, at, 1, word, senses, confidence)


def choose_word(
    lexemes: Lexemes,
    tokens: Tokens,
    marks: Marks,
    weights: I8x2,
    sentence: Sentence,
    at: int,
    room: Room,
    choices: Choices,
) -> None:
    """Note a record for a common word of one token."""
    pos = int64(choices.reading[uint64(at)])
    cases = int64(marks.cases[uint64(at)])
    confidence = choices.confidence[uint64(at)]
    row = int64(marks.row[uint64(at)])
    offered = trait(lexemes, row, COMMON_CASES + pos)
    is_entry = offered & cases != 0
    if is_entry and offered >> 4 & cases:
        count = form_features(lexemes, tokens, marks, sentence, at, pos, room.features)
        fetch_rows(weights, FORM_QUESTION, room.features, count, room.rows)
        weigh(weights, room.rows, count, 1 << pos, room.probabilities)
        is_entry = room.probabilities[pos] > room.probabilities[NOTHING]
        confidence *= room.probabilities[pos if is_entry else NOTHING]
    base = base_row(lexemes, row, pos)
    word = int64(lexemes.entries[uint64(row if is_entry else base), uint64(pos)])
    note_record(choices, at, 1, word, senses_of_kinds(lexemes, word, cases), confidence)


def is_open(lexemes: Lexemes, first: int, phrase: Phrase, taken: U8, is_wanted: U8) -> bool:
    """Return whether a phrase holds no token that is taken, and is a word that is wanted."""
    for at in range(phrase.last if phrase.is_split else first, phrase.last + 1):
        if taken[at]:
            return False
    if len(is_wanted) == 0:
        return True
    for pos in range(PERSON):
        word = lexemes.entries[phrase.row, pos]
        if word != MISSING and is_wanted[word]:
            return True
    return False


def accept_phrase(
    lexemes: Lexemes,
    thresholds: Thresholds,
    first: int,
    phrase: Phrase,
    reading: int,
    confidence: float,
    choices: Choices,
) -> None:
    """Note the record of a phrase that is meant. The record of a split one spans its verb."""
    word = int64(lexemes.entries[phrase.row, pos_of_reading(reading)])
    senses = senses_of_kinds(lexemes, word, kinds_for(reading, phrase.cases))
    support = float32(1)
    if reading == PERSON:
        senses, support = famous_person(lexemes, phrase.row)
    if reading < PERSON or confidence * support >= thresholds.individual:
        length = 1 if phrase.is_split else phrase.last + 1 - first
        note_record(choices, first, length, word, senses, confidence * support)


def choose_phrase(
    tokens: Tokens,
    lexemes: Lexemes,
    marks: Marks,
    model: Model,
    sentence: Sentence,
    first: int,
    room: Room,
    choices: Choices,
) -> int:
    """Take the longest phrase at a token that is likely enough. Return its last token in one piece, or MISSING."""
    for place in range(phrases_at(lexemes, tokens, marks, first, sentence.stop, room.phrases) - 1, -1, -1):
        phrase = unpacked_phrase(room.phrases[place], first)
        if not is_open(lexemes, first, phrase, choices.taken, model.is_wanted):
            continue
        count = phrase_features(lexemes, tokens, marks, sentence, first, phrase, room.features)
        fetch_rows(model.weights, PHRASE_QUESTION, room.features, count, room.rows)
        weigh(model.weights, room.rows, count, phrase.readings, room.probabilities)
        reading, probability = likeliest(room.probabilities, phrase.readings)
        if probability >= model.thresholds.phrase:
            confidence = choices.unclaimed[first] * room.probabilities[reading]
            accept_phrase(lexemes, model.thresholds, first, phrase, reading, confidence, choices)
            choices.taken[phrase.last] = 1
            return first if phrase.is_split else phrase.last
        choices.unclaimed[first] *= room.probabilities[NOTHING]
        for at in range(phrase.last if phrase.is_split else first + 1, phrase.last + 1):
            choices.unclaimed[at] *= room.probabilities[NOTHING]
    return int64(MISSING)


@per_item
def find_words(
    number: int,
    sentences: Sentences,
    text: U8,
    start: I32,
    end: I32,
    tokens: Tokens,
    lexemes: Lexemes,
    model: Model,
    marks: Marks,
    choices: Choices,
) -> None:
    """Note the records of one tagged and parsed sentence: from left to right, a phrase or else the token alone.

    `start` and `end` [tokens] are places in `text` [bytes]. `marks` is scratch.
    """
    sentence = sentence_at(sentences, number)
    features = local_array(MOST_FEATURES, int64)
    rows = local_array(MOST_FEATURES, int32)
    room = Room(features, rows, local_array(READINGS, float32), local_array(MOST_PHRASES, int64))
    look_up(text, start, end, tokens, lexemes, sentence.start, sentence.stop, marks)
    read_tokens(tokens, lexemes, marks, model, sentence, room, choices)
    last = sentence.start - 1
    for at in range(sentence.start, sentence.stop):
        if at <= last or choices.taken[uint64(at)]:
            continue
        last = choose_phrase(tokens, lexemes, marks, model, sentence, at, room, choices)
        reading = choices.reading[uint64(at)]
        if last == MISSING and reading != NOTHING:
            choices.confidence[uint64(at)] *= choices.unclaimed[uint64(at)]
            if reading >= PERSON:
                choose_name(lexemes, tokens, marks, model.thresholds, sentence, at, choices)
            else:
                choose_word(lexemes, tokens, marks, model.weights, sentence, at, room, choices)

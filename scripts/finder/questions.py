"""Listing the questions that the finder asks about a text, with the very features that it runs with."""

from typing import NamedTuple

import numpy as np

from scripts.english.learning import compiled
from wsdgpu.lexicon.finder import Finder, new_marks, sentences_of
from wsdgpu.text.tokenizer import TextBatch
from wsdgpu_kernels.lexicon.choosing import sentence_at
from wsdgpu_kernels.lexicon.letter_case import CASE, LOWER_CASE
from wsdgpu_kernels.lexicon.lexemes import (
    COMMON_CASES,
    PERSON,
    Marks,
    look_up,
    trait,
)
from wsdgpu_kernels.lexicon.phrases import MOST_PHRASES, phrases_at, unpacked_phrase
from wsdgpu_kernels.lexicon.readings import (
    FORM_QUESTION,
    MOST_FEATURES,
    PHRASE_QUESTION,
    TOKEN_QUESTION,
    form_features,
    is_plain_word,
    phrase_features,
    token_features,
    weight_row,
)

# Features are hashed to this many rows, and a smaller table takes their leading bits, as the kernels' hash does.
HASHED_BITS = 30
NO_FEATURE = -1
MOST_QUESTIONS_A_TOKEN = 3


class Questions(NamedTuple):
    """Each column has a value for each question."""

    kind: np.ndarray  # TOKEN_QUESTION, PHRASE_QUESTION or FORM_QUESTION
    first: np.ndarray  # token
    last: np.ndarray
    row: np.ndarray  # of the spelling
    readings: np.ndarray  # the set of answers besides NOTHING
    is_split: np.ndarray  # whether it is about a verb and a particle that stands apart
    features: np.ndarray  # [questions, MOST_FEATURES], filled up with NO_FEATURE

    def take(self, chosen: np.ndarray) -> "Questions":
        """Return some of the questions."""
        return Questions(*(column[chosen] for column in self))


def look_up_all(finder: Finder, text_batch: TextBatch) -> Marks:
    """Return what the finder's table says of each token."""
    marks = new_marks(finder.device, len(text_batch.start))
    text = text_batch.texts.data, text_batch.start, text_batch.end, text_batch.tokens
    _look_up_all(text_batch.sentence_start, *text, finder.lexemes, marks)
    return marks


def list_questions(finder: Finder, text_batch: TextBatch, marks: Marks) -> Questions:
    """Return every question that the finder could ask about tagged and parsed passages."""
    room = MOST_QUESTIONS_A_TOKEN * len(text_batch.start) + MOST_PHRASES
    questions = Questions(*np.zeros((6, room), np.int64), np.full((room, MOST_FEATURES), NO_FEATURE, np.int32))
    count = _list_questions(
        sentences_of(finder.device, text_batch), text_batch.tokens, finder.lexemes, marks, questions
    )
    return questions.take(np.arange(count))


def count_phrases(finder: Finder, text_batch: TextBatch, marks: Marks, counts: np.ndarray) -> np.ndarray:
    """Add to `counts` [rows, 2] how often each phrase stands in lower case, and how often with capitals.

    Return whether each token is in a phrase.
    """
    is_covered = np.zeros(len(text_batch.start), bool)
    _count_phrases(text_batch.sentence_start, text_batch.tokens, finder.lexemes, marks, counts, is_covered)
    return is_covered


def _note(questions, number, kind, first, last, row, readings, features, count):
    questions.kind[number] = kind
    questions.first[number] = first
    questions.last[number] = last
    questions.row[number] = row
    questions.readings[number] = readings
    for place in range(count):
        questions.features[number, place] = weight_row(kind, place, features[place], 1 << HASHED_BITS)
    return number + 1


@compiled
def _look_up_all(sentence_start, text, start, end, tokens, lexemes, marks):
    for sentence in range(len(sentence_start) - 1):
        look_up(text, start, end, tokens, lexemes, sentence_start[sentence], sentence_start[sentence + 1], marks)


@compiled
def _list_questions(sentences, tokens, lexemes, marks, questions):
    features = np.zeros(MOST_FEATURES, np.int64)
    phrases = np.zeros(MOST_PHRASES, np.int64)
    number = 0
    for place in range(len(sentences.document_start)):
        sentence = sentence_at(sentences, place)
        for at in range(sentence.start, sentence.stop):
            row = np.int64(marks.row[at])
            if marks.readings[at] and not is_plain_word(lexemes, tokens, marks, at):
                count = token_features(lexemes, tokens, marks, sentence, at, features)
                number = _note(questions, number, TOKEN_QUESTION, at, at, row, marks.readings[at], features, count)
            for pos in range(PERSON):
                offered = trait(lexemes, row, COMMON_CASES + pos)
                if offered & marks.cases[at] and offered >> 4 & marks.cases[at]:
                    count = form_features(lexemes, tokens, marks, sentence, at, pos, features)
                    number = _note(questions, number, FORM_QUESTION, at, at, row, 1 << pos, features, count)
            for found in range(phrases_at(lexemes, tokens, marks, at, sentence.stop, phrases)):
                phrase = unpacked_phrase(phrases[found], at)
                count = phrase_features(lexemes, tokens, marks, sentence, at, phrase, features)
                questions.is_split[number] = phrase.is_split
                number = _note(
                    questions, number, PHRASE_QUESTION, at, phrase.last, phrase.row, phrase.readings, features, count
                )
    return number


@compiled
def _count_phrases(sentence_start, tokens, lexemes, marks, counts, is_covered):
    phrases = np.zeros(MOST_PHRASES, np.int64)
    for sentence in range(len(sentence_start) - 1):
        stop = sentence_start[sentence + 1]
        for at in range(sentence_start[sentence], stop):
            for found in range(phrases_at(lexemes, tokens, marks, at, stop, phrases)):
                phrase = unpacked_phrase(phrases[found], at)
                counts[phrase.row, np.int64(marks.style[phrase.last] & CASE != LOWER_CASE)] += 1
                is_covered[at : phrase.last + 1] = True

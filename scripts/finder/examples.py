"""From annotated texts to examples to fit, and to the traits that SemCor's counts give.

A text's own counts would give its answers away, so its examples are described with the counts of the other texts.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scripts.finder.answers import UNKNOWN, AnnotatedText, Gold, gold_tokens, right_answers
from scripts.finder.fitting import Examples
from scripts.finder.questions import Questions, list_questions, look_up_all
from wsdgpu.core.arrays import spans_within, strings
from wsdgpu.lexicon.finder import Finder
from wsdgpu.text.tokenizer import Texts
from wsdgpu_kernels.core.hashing import MISSING
from wsdgpu_kernels.lexicon import lexemes
from wsdgpu_kernels.lexicon.readings import FORM_QUESTION, PHRASE_QUESTION
from wsdgpu_kernels.text.tagset import IN

FOLDS = 10
BATCH_BYTES = 500_000
# One text in so many is learned again in lower case, one in capitals, and one as a heading.
LOWER_CASE_EVERY, CAPITALS_EVERY, HEADING_EVERY = 8, 25, 25
# SemCor takes more phrases and plurals for entries of their own than other annotators do, since WordNet grew by what
# SemCor needed. So a reading word by word, or as an inflection, counts this many times. SemEval-2007 set these.
WORD_BY_WORD_WEIGHT = 1.5
UNATTESTED_WEIGHT = 2.5  # of a phrase that no other text of SemCor has, and that is rare in raw text
TRANSPARENT_WEIGHT = 8  # of such a phrase whose words are right by themselves too
INFLECTION_WEIGHT = 2
COMMON_PHRASE = 5  # as a FREQUENCY: about 180 times in the corpora
# SemCor's annotators often missed a particle that stands apart, so one that they saw counts more.
PARTICLE_WEIGHT = 4
FUNCTION_WORD_ODDS = 50
DOUBTFUL_ODDS = 0.03
COUNT_STEPS = (1, 2, 4, 10, 30, 100)
LEAD_STEPS = (0.65, 0.85, 0.97)
TOTAL_STEPS = (4, 20)


class Tallies(NamedTuple):
    """What some annotated texts have of each word and phrase."""

    words: np.ndarray  # [words]: how often each is tagged
    phrases: np.ndarray  # [rows, 2]: how often each phrase is meant, and how often not
    uses: np.ndarray  # [rows, 2, 2]: by whether a token has a function word's tag, and whether it has no sense


class Batch(NamedTuple):
    """Questions with their sets of right answers, and the tokens that they are about."""

    questions: Questions
    right: np.ndarray
    row: np.ndarray  # of each token
    tag: np.ndarray
    gold: Gold


def gather_examples(finder: Finder, texts: list[AnnotatedText]) -> Examples:
    """Return the examples of some texts, and leave the finder with the traits that all of them give."""
    folds = [texts[number::FOLDS] for number in range(FOLDS)]
    tallies = [_tally(finder, fold) for fold in folds]
    total = Tallies(*map(sum, zip(*tallies, strict=True)))
    parts = []
    for fold, own in zip(folds, tallies, strict=True):
        _set_traits(finder, Tallies(*map(np.subtract, total, own)))
        for questions, right, *_ in answered_questions(finder, [*fold, *_in_other_cases(fold)]):
            parts.append(Examples(questions.features, questions.readings, right, _weights(finder, questions, right)))
    _set_traits(finder, total)
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def answered_questions(finder: Finder, texts: list[AnnotatedText]) -> Iterator[Batch]:
    """Yield some texts in batches, with the questions that their annotation answers."""
    for span in spans_within([len(one.text) for one in texts], BATCH_BYTES):
        batch = Texts.from_arrow(finder.device, strings(one.text for one in texts[span]))
        text_batch = finder.mend(finder.pipeline.tokenizer.tokenize(batch))
        finder.pipeline.annotate_all(text_batch)
        marks = look_up_all(finder, text_batch)
        gold = gold_tokens(text_batch, texts[span])
        questions = list_questions(finder, text_batch, marks)
        right = right_answers(finder, questions, gold)
        yield Batch(questions.take(right != UNKNOWN), right[right != UNKNOWN], marks.row, text_batch.tokens.tag, gold)


def _weights(finder: Finder, questions: Questions, right: np.ndarray) -> np.ndarray:
    traits = finder.lexemes.traits[questions.row]
    is_nothing = right == 1 << lexemes.NOTHING
    is_common_phrase = (questions.kind == PHRASE_QUESTION) & (questions.readings & lexemes.NAMES == 0)
    is_word_by_word = is_nothing & is_common_phrase & (questions.is_split == 0)
    is_distant_particle = ~is_nothing & (questions.is_split != 0)
    is_unattested = is_word_by_word & (traits[:, lexemes.TAGGED_COUNTS] < lexemes.COUNT_BASE)
    is_unattested &= traits[:, lexemes.FREQUENCY] < COMMON_PHRASE
    is_transparent = is_unattested & (traits[:, lexemes.IS_TRANSPARENT] != 0)
    is_inflection = is_nothing & (questions.kind == FORM_QUESTION)
    return np.select(
        [is_transparent, is_unattested, is_word_by_word, is_inflection, is_distant_particle],
        [TRANSPARENT_WEIGHT, UNATTESTED_WEIGHT, WORD_BY_WORD_WEIGHT, INFLECTION_WEIGHT, PARTICLE_WEIGHT],
        1,
    )


def _in_other_cases(texts: list[AnnotatedText]) -> Iterator[AnnotatedText]:
    """Yield some of the texts as they would be in a chat, in a telegram and in a heading."""

    def heading(text: str) -> str:
        return re.sub(r"\b[a-z](?=[a-z]{3})", lambda letter: letter[0].upper(), text)

    recasings = (LOWER_CASE_EVERY, str.lower), (CAPITALS_EVERY, str.upper), (HEADING_EVERY, heading)
    for start, (every, recase) in enumerate(recasings):
        for one in texts[start::every]:
            if one.text.isascii():
                yield one._replace(text=recase(one.text))


def _tally(finder: Finder, texts: list[AnnotatedText]) -> Tallies:
    words = [unit.word for one in texts for unit in one.units if unit.word != MISSING]
    phrases = np.zeros((len(finder.lexemes.keys), 2), np.int64)
    uses = np.zeros((len(phrases), 2, 2), np.int64)
    for questions, right, row, tag, gold in answered_questions(finder, texts):
        has_no_sense = gold.readings == 1 << lexemes.NOTHING
        is_counted = (gold.first == gold.last) & (has_no_sense | (gold.word != MISSING))
        np.add.at(uses, (row, (tag >= IN).astype(np.int64), has_no_sense.astype(np.int64)), is_counted)
        is_phrase = questions.kind == PHRASE_QUESTION
        is_not_meant = right[is_phrase] == 1 << lexemes.NOTHING
        np.add.at(phrases, (questions.row[is_phrase], is_not_meant.astype(np.int64)), 1)
    return Tallies(np.bincount(words, minlength=len(finder.lexemes.word_kinds)), phrases, uses)


def _set_traits(finder: Finder, tallies: Tallies) -> None:
    """Fill the columns TAGGED_AS, TAGGED_COUNTS and USE of the finder's traits."""
    entries = finder.lexemes.entries
    traits = finder.lexemes.traits.view(np.uint8)
    parts_of_speech = lexemes.PERSON
    written = np.append(tallies.words, 0)[entries[:, :parts_of_speech]]
    base_rows = entries[:, [lexemes.NOUN_BASE, lexemes.VERB_BASE, lexemes.ADJECTIVE_BASE, lexemes.ADJECTIVE_BASE]]
    inflected = written[base_rows, np.arange(parts_of_speech)]
    counts = written + inflected
    total = counts.sum(axis=1)
    order = np.argsort(-counts, axis=1, kind="stable")
    lead = np.digitize(counts.max(axis=1) / np.maximum(total, 1), LEAD_STEPS)
    second = np.where(lead == len(LEAD_STEPS), order[:, 0], order[:, 1])
    profile = np.ravel_multi_index((order[:, 0], second, lead, np.digitize(total, TOTAL_STEPS)), (4, 4, 4, 3))
    traits[:, lexemes.TAGGED_AS] = (total > 0) * (1 + profile)

    has_both = (entries[:, :parts_of_speech] != MISSING) & (entries[base_rows, np.arange(parts_of_speech)] != MISSING)
    form_counts = np.stack([(written * has_both).sum(axis=1), (inflected * has_both).sum(axis=1)], axis=1)
    steps = np.digitize(np.where(tallies.phrases.any(axis=1)[:, None], tallies.phrases, form_counts), COUNT_STEPS)
    traits[:, lexemes.TAGGED_COUNTS] = steps[:, 0] * lexemes.COUNT_BASE + steps[:, 1]

    with_sense = tallies.uses[:, :, 0]
    without = tallies.uses[:, :, 1]
    is_function_word = without[:, 1] > FUNCTION_WORD_ODDS * (with_sense[:, 1] + 1)
    is_doubtful = without[:, 0] > DOUBTFUL_ODDS * with_sense[:, 0] + 1
    traits[:, lexemes.USE] = lexemes.FUNCTION_WORD * is_function_word | lexemes.DOUBTFUL * is_doubtful

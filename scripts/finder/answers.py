"""The right answers to the finder's questions, as far as SemCor and Universal NER give them."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from scripts.finder.questions import Questions
from wsdgpu.core.schemas import POS_OF_TYPE
from wsdgpu.formats.keys import read_tagged_files
from wsdgpu.lexicon.finder import Finder
from wsdgpu.lexicon.sense_index import POS, SenseIndex
from wsdgpu.text.tokenizer import TextBatch
from wsdgpu_kernels.core.hashing import MISSING
from wsdgpu_kernels.lexicon.letter_case import ANY_CASE
from wsdgpu_kernels.lexicon.lexemes import (
    ADJECTIVE,
    ADVERB,
    NAMES,
    NOTHING,
    NOUN,
    NOUN_BASE,
    OTHER_NAME,
    PARTS_OF_SPEECH,
    PERSON,
    PLACE,
    VERB,
    kinds_for,
)
from wsdgpu_kernels.lexicon.readings import FORM_QUESTION, PHRASE_QUESTION

UNKNOWN = 0
NO_NAME = PARTS_OF_SPEECH | 1 << NOTHING
NAME_OF_CLASS = {"person": PERSON, "location": PLACE, "PER": PERSON, "LOC": PLACE}
POS_OF_BROWN_TAG = {"NN": NOUN, "VB": VERB, "JJ": ADJECTIVE, "RB": ADVERB}
# A word that SemCor leaves untagged this often has no sense there. A rarer one was just missing from WordNet then.
OFTEN_UNTAGGED = 6


class Unit(NamedTuple):
    """A word or phrase as the annotators cut it."""

    start: int  # in bytes
    end: int
    readings: int  # the set of those that are right
    word: int = MISSING  # in the sense index
    span_is_checked: bool = True  # whether the annotators decided which phrase it is in


class AnnotatedText(NamedTuple):
    """A document and its units."""

    text: str
    units: list[Unit]


class SemCorReader:
    """Reads all that SemCor says of its tokens, including those with no sense."""

    def __init__(self, index: SenseIndex, sense_kinds: np.ndarray) -> None:
        self._kinds = dict(zip(index.keys.to_pylist(), sense_kinds.tolist(), strict=True))
        names = zip(index.lemmas.to_pylist(), index.pos.tolist(), strict=True)
        self._words = {name: word for word, name in enumerate(names)}
        self._untagged: Counter[str] = Counter()

    def read(self, folder: Path) -> list[AnnotatedText]:
        """Return the texts of SemCor's folder, in the order in which the sense model numbers them."""
        files = read_tagged_files(folder)
        tokens = [[one for one in ElementTree.parse(file).iter() if one.tag in ("wf", "punc")] for file in files]
        for elements in tokens:
            self._untagged.update(one.text.lower() for one in elements if one.get("ot") == "notag" and one.text)
        texts = []
        for (tagged,), elements in zip(files.values(), tokens, strict=True):
            units = []
            for element, start in zip(elements, tagged.word_starts, strict=True):
                if element.tag == "wf" and element.text:
                    units.append(self._unit(element.attrib, element.text, start))
            texts.append(AnnotatedText(tagged.text, units))
        return texts

    def _unit(self, attributes: dict[str, str], form: str, start: int) -> Unit:
        end = start + len(form)
        if "pn" in attributes:
            is_name = not form.islower()
            return Unit(start, end, 1 << NAME_OF_CLASS.get(attributes["pn"], OTHER_NAME) if is_name else UNKNOWN)
        if "lexsn" in attributes:
            return self._tagged_unit(attributes, start, end)
        if form.endswith("n't"):
            return Unit(start, end, UNKNOWN)
        if attributes.get("cmd") == "tag":
            # In the part where only verbs are tagged, all that is sure of another word is that it is none.
            may_be_name = 0 if form.islower() else NAMES
            return Unit(start, end, NO_NAME & ~(1 << VERB) | may_be_name, span_is_checked=False)
        if attributes.get("cmd") == "ignore" or attributes.get("ot") == "complexprep":
            return Unit(start, end, 1 << NOTHING)
        if attributes.get("ot") != "notag" or "-" in form:
            return Unit(start, end, UNKNOWN, span_is_checked=False)
        if len(form) <= 2 or "_" in form or self._untagged[form.lower()] >= OFTEN_UNTAGGED:
            return Unit(start, end, 1 << NOTHING)
        pos = POS_OF_BROWN_TAG.get(attributes.get("pos", "")[:2], NOTHING)
        return Unit(start, end, 1 << NOTHING | 1 << pos | (0 if form.islower() else NAMES))

    def _tagged_unit(self, attributes: dict[str, str], start: int, end: int) -> Unit:
        ending = attributes["lexsn"].split(";")[0]
        pos = POS.index(POS_OF_TYPE[ending[0]])
        kind = self._kinds.get(f"{attributes['lemma']}%{ending}", ANY_CASE)
        readings = 1 << pos
        if not kind & ANY_CASE:
            readings = sum(1 << name for name in (PERSON, PLACE, OTHER_NAME) if kind & kinds_for(name, ANY_CASE))
        if set(attributes["wnsn"].split(";")) == {"0"}:
            # WordNet has dropped this sense, so the entry that it still has, such as "go to", is not meant.
            return Unit(start, end, readings)
        return Unit(start, end, readings, self._words.get((attributes["lemma"].replace("_", " "), pos), MISSING))


def read_names(path: Path) -> list[AnnotatedText]:
    """Return the documents of a file of Universal NER, with a unit for each name and for each other token."""
    texts = []
    for document in path.read_text(encoding="utf-8").split("# newdoc")[1:]:
        text = b""
        units: list[Unit] = []
        for sentence, rows in _sentences(document):
            end = len(text)
            # Most lines of mail that end with no mark are paragraphs of their own.
            text += sentence.encode() + (b" " if sentence[-1] in ".?!" else b"\n\n")
            for form, label in rows:
                start = text.find(form.encode(), end)
                if start < 0:
                    continue
                end = start + len(form.encode())
                if label.startswith("I-"):
                    units[-1] = units[-1]._replace(end=end)
                elif label.startswith("B-"):
                    units.append(Unit(start, end, 1 << NAME_OF_CLASS.get(label[2:], OTHER_NAME)))
                else:
                    may_be_name = 0 if form.islower() else 1 << OTHER_NAME
                    units.append(Unit(start, end, NO_NAME | may_be_name, span_is_checked=False))
        texts.append(AnnotatedText(text.decode(), units))
    return texts


def _sentences(document: str) -> Iterator[tuple[str, list[list[str]]]]:
    """Yield each sentence's text, and the form and label of each of its tokens."""
    for block in document.split("# text = ")[1:]:
        sentence, *lines = block.split("\n")
        yield sentence, [line.split("\t")[1:3] for line in lines if line[:1].isdigit()]


class Gold(NamedTuple):
    """For each token, what is known of the unit that it is in."""

    first: np.ndarray
    last: np.ndarray
    readings: np.ndarray
    word: np.ndarray
    span_is_checked: np.ndarray


def gold_tokens(text_batch: TextBatch, texts: list[AnnotatedText]) -> Gold:
    """Spread the units of some texts over their tokens."""
    units = np.array([unit for text in texts for unit in text.units], np.int64)
    base = np.repeat(text_batch.texts.offsets[:-1], [len(text.units) for text in texts])
    first = np.searchsorted(text_batch.end, base + units[:, 0], side="right")
    last = np.searchsorted(text_batch.start, base + units[:, 1]) - 1
    token = np.arange(len(text_batch.start))
    unit = np.searchsorted(first, token, side="right") - 1
    is_inside = (unit >= 0) & (token <= last[unit])
    return Gold(
        np.where(is_inside, first[unit], token),
        np.where(is_inside, last[unit], token),
        np.where(is_inside, units[unit, 2], 1 << NOTHING),
        np.where(is_inside, units[unit, 3], MISSING),
        np.where(is_inside, units[unit, 4], 1) != 0,
    )


def right_answers(finder: Finder, questions: Questions, gold: Gold) -> np.ndarray:
    """Return for each question the set of its right answers, or UNKNOWN if there is nothing to learn from it."""
    offered = questions.readings | 1 << NOTHING
    answers = np.select(
        [questions.kind == PHRASE_QUESTION, questions.kind == FORM_QUESTION],
        [_phrase_answers(finder, questions, gold), _form_answers(finder, questions, gold)],
        _token_answers(questions, gold),
    )
    answers &= offered
    return np.where(answers == offered, UNKNOWN, answers)


def _token_answers(questions: Questions, gold: Gold) -> np.ndarray:
    token = questions.first
    readings = gold.readings[token]
    # The words of a phrase that is meant are not asked about, and those of a long name are names.
    is_part = (gold.first[token] != gold.last[token]) & (readings & PARTS_OF_SPEECH != 0)
    return np.where(is_part, UNKNOWN, readings)


def _phrase_answers(finder: Finder, questions: Questions, gold: Gold) -> np.ndarray:
    first = questions.first
    last = questions.last
    word = gold.word[first]
    opens_unit = gold.first[first] == first
    is_word = (finder.lexemes.entries[questions.row, : len(POS)] == word[:, None]).any(axis=1) & (word != MISSING)
    is_whole_name = (gold.last[first] == last) & (gold.readings[first] & ~NAMES == 0)
    is_meant = opens_unit & (is_word | is_whole_name)
    is_in_longer = (word != MISSING) & (gold.last[first] > gold.first[first]) & (gold.last[first] >= last)
    is_in_longer &= ~opens_unit | (gold.last[first] > last)
    is_checked = gold.span_is_checked[first] & (gold.span_is_checked[last] | (questions.readings == 1 << VERB))
    answers = np.where(is_meant, gold.readings[first], 1 << NOTHING)
    return np.where(is_checked & ~is_in_longer, answers, UNKNOWN)


def _form_answers(finder: Finder, questions: Questions, gold: Gold) -> np.ndarray:
    entries = finder.lexemes.entries
    pos = np.minimum(np.log2(questions.readings).astype(np.int64), ADVERB)
    base = entries[questions.row, NOUN_BASE + np.minimum(pos, ADJECTIVE)]
    word = gold.word[questions.first]
    return np.select(
        [word == entries[questions.row, pos], word == entries[base, pos]], [1 << pos, 1 << NOTHING], UNKNOWN
    )

"""What a model's report and notes say of each word. A figure that an older model lacks is None."""

import json
import os
from dataclasses import dataclass
from typing import Any, NamedTuple

from wsdgpu.core.errors import WsdError
from wsdgpu.models.loading import load_model
from wsdgpu.models.trained import Model
from wsdgpu.text.words import Word
from wsdgpu.training.methods import METHODS
from wsdgpu.training.notes.phrases import symbol_phrase

NO_NOTES = "This model has no notes. Train it again to see counts of senses, confusions and telling features."


class Clue(NamedTuple):
    text: str
    examples: int  # of the sense, which have the feature
    out_of: int  # labeled examples of any sense which have it


class Round(NamedTuple):
    added: int
    threshold: float
    q: float


@dataclass(frozen=True)
class Sense:
    name: str
    labeled: int | None
    added: int | None  # from the pool
    guesses: dict[str, int]  # what its examples were taken for when held out, the most frequent first
    clues: list[Clue]


@dataclass(frozen=True)
class Expert:
    name: str
    lemma: str
    forms: list[str]
    senses: list[Sense]
    labeled: int
    validated: int  # how many of those were held out in turn
    right: int
    most_frequent: int  # how many of the held out have the most frequent sense
    right_with_no_pool: int | None
    pool: int
    annotated: int | None  # by Lesk
    added: int
    rounds: list[Round]
    neighbors: int | None  # k
    selected: list[str]  # the features that nearest neighbors go by


@dataclass(frozen=True)
class Findings:
    method: str
    pipeline: str
    remarks: list[str]  # on how the figures came about
    words: list[Expert]

    def total(self, count: str) -> int:
        return sum(getattr(word, count) for word in self.words)


def inspect(model: Model | str | os.PathLike[str]) -> Findings:
    name, loaded = "the model" if isinstance(model, Model) else model, load_model(model)
    if not isinstance(loaded, Model):
        raise WsdError(f"{name} is an all-words model, which keeps no notes to inspect. {loaded.summary()}")
    try:
        notes = json.loads(loaded.notes) if loaded.notes else [None] * len(loaded.words)
        words = [_expert(word, loaded.report[word.name], own) for word, own in zip(loaded.words, notes, strict=True)]
        return Findings(loaded.settings.method, str(loaded.pipeline), _remarks(loaded, words), words)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        raise WsdError(f"the report or the notes in {name} are damaged ({error!r})") from error


def _number(value: Any) -> Any:
    if not 0 <= value < 2**53:
        raise ValueError("a figure is out of range")
    return value


def _expert(word: Word, report: dict[str, Any], notes: dict[str, Any] | None) -> Expert:
    def figure(name: str, default: Any = None) -> Any:
        return _number(report[name]) if name in report else default

    if notes:
        senses = [_sense(word, name, own) for name, own in zip(word.senses, notes["senses"], strict=True)]
        validated = sum(sum(sense.guesses.values()) for sense in senses)
        right, most_frequent = (
            sum(sense.guesses.get(sense.name, 0) for sense in senses),
            _number(notes["most_frequent"]),
        )
    else:
        senses = [Sense(name, None, None, {}, []) for name in word.senses]
        validated, right, most_frequent = (figure(name, default=0) for name in ("validated", "right", "most_frequent"))
    return Expert(
        name=word.name,
        lemma=word.lemma,
        forms=list(word.forms),
        senses=senses,
        labeled=_number(report["labeled"]),
        validated=validated,
        right=right,
        most_frequent=most_frequent,
        right_with_no_pool=figure("right_with_no_pool"),
        pool=_number(report["pool"]),
        annotated=figure("annotated"),
        added=figure("added", default=0),
        rounds=[
            Round(_number(one["added"]), _number(one["threshold"]), _number(one["q"]))
            for one in report.get("rounds", [])
        ],
        neighbors=figure("k"),
        selected=[symbol_phrase(name) for name in report.get("features", [])],
    )


def _sense(word: Word, name: str, notes: dict[str, Any]) -> Sense:
    guesses = {
        word.senses[guess]: _number(times) for guess, times in sorted(notes["guesses"], key=lambda pair: -pair[1])
    }
    clues = [Clue(str(text), _number(examples), _number(out_of)) for text, examples, out_of in notes["clues"]]
    return Sense(name, _number(notes["labeled"]), _number(notes["added"]), guesses, clues)


def _remarks(model: Model, words: list[Expert]) -> list[str]:
    remarks = [] if model.notes else [NO_NOTES]
    if not any(word.validated for word in words):
        return remarks
    has_added = any(word.added for word in words)
    return [METHODS[model.settings.method].describe_validation(model.settings, has_added=has_added), *remarks]

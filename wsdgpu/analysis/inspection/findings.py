"""What a model's report and notes say of each word. A figure that an older model lacks is None."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from wsdgpu.analysis.pages.quotes import Quote
from wsdgpu.models.trained import Model
from wsdgpu.text.words import Word
from wsdgpu.training.methods import METHODS
from wsdgpu.training.notes.phrases import symbol_phrase

NO_NOTES = "This model has no notes. Train it again to see counts of senses, confusions and typical features."
LARGEST_FIGURE = 2**53  # JavaScript counts exactly up to here.

type Notes = dict[str, Any] | None  # of one word, as `take_notes` gives them


class Clue(NamedTuple):
    """A feature that is typical of a sense."""

    text: str
    examples: int  # of the sense, which have the feature
    out_of: int  # labeled examples of any sense which have it


class Round(NamedTuple):
    """One round of bootstrapping."""

    added: int
    threshold: float
    q: float


class Mistake(NamedTuple):
    """A labeled example of one sense that was taken for another."""

    sense: str
    guess: str
    quote: Quote
    place: str  # its file and line


@dataclass(frozen=True)
class Sense:
    """What is known of one sense of a word."""

    name: str
    labeled: int | None
    added: int | None  # from the pool
    guesses: dict[str, int]  # what its examples were taken for when held out, the most frequent first
    clues: list[Clue]
    meaning: str = ""  # its definition, if one was found


@dataclass(frozen=True)
class Expert:
    """What is known of one word."""

    name: str
    lemma: str
    forms: list[str]  # that the model looks for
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
    found: list[str] = field(default_factory=list)  # the forms that its labeled examples have, if the notes say
    mistakes: list[Mistake] = field(default_factory=list)  # a few of each confusion, if labeled data was given
    mistakes_source: str = ""  # "held out" in training, or by the finished "model"; empty with no examples given


@dataclass(frozen=True)
class Findings:
    """What `inspect` finds in a model."""

    method: str
    pipeline: str
    remarks: list[str]  # on how the figures came about
    words: list[Expert]

    def total(self, count: str) -> int:
        """Add up one of the words' counts, such as "labeled"."""
        return sum(getattr(word, count) for word in self.words)


def read_findings(model: Model, notes: list[Notes]) -> Findings:
    """Return what a model's report and its words' notes say. Damaged ones raise Python's own errors, of any kind."""
    words = [_expert(word, model.report[word.name], own) for word, own in zip(model.words, notes, strict=True)]
    return Findings(model.settings.method, str(model.pipeline), _remarks(model, words), words)


def _checked(figure: Any) -> Any:
    if not 0 <= figure < LARGEST_FIGURE:
        raise ValueError("a figure is out of range")
    return figure


def _expert(word: Word, report: dict[str, Any], notes: Notes) -> Expert:
    def figure(name: str, default: Any = None) -> Any:
        return _checked(report[name]) if name in report else default

    if notes:
        senses = [_sense(word, name, own) for name, own in zip(word.senses, notes["senses"], strict=True)]
        validated = sum(sum(sense.guesses.values()) for sense in senses)
        right = sum(sense.guesses.get(sense.name, 0) for sense in senses)
        most_frequent = _checked(notes["most_frequent"])
        found = [form for form in notes.get("found", []) if form in word.forms]
    else:
        senses = [Sense(name, None, None, {}, []) for name in word.senses]
        validated = figure("validated", default=0)
        right = figure("right", default=0)
        most_frequent = figure("most_frequent", default=0)
        found = []
    return Expert(
        name=word.name,
        lemma=word.lemma,
        forms=list(word.forms),
        senses=senses,
        labeled=_checked(report["labeled"]),
        validated=validated,
        right=right,
        most_frequent=most_frequent,
        right_with_no_pool=figure("right_with_no_pool"),
        pool=_checked(report["pool"]),
        annotated=figure("annotated"),
        added=figure("added", default=0),
        rounds=[_round(figures) for figures in report.get("rounds", [])],
        neighbors=figure("k"),
        selected=[symbol_phrase(name) for name in report.get("features", [])],
        found=found,
    )


def _round(figures: dict[str, Any]) -> Round:
    return Round(_checked(figures["added"]), _checked(figures["threshold"]), _checked(figures["q"]))


def _sense(word: Word, name: str, notes: dict[str, Any]) -> Sense:
    commonest_first = sorted(notes["guesses"], key=lambda pair: -pair[1])
    guesses = {word.senses[guess]: _checked(times) for guess, times in commonest_first}
    clues = [Clue(str(text), _checked(examples), _checked(out_of)) for text, examples, out_of in notes["clues"]]
    return Sense(name, _checked(notes["labeled"]), _checked(notes["added"]), guesses, clues)


def _remarks(model: Model, words: list[Expert]) -> list[str]:
    remarks = [] if model.notes else [NO_NOTES]
    if not any(word.validated for word in words):
        return remarks
    has_added = any(word.added for word in words)
    return [METHODS[model.settings.method].describe_validation(model.settings, has_added=has_added), *remarks]

"""`wsdgpu.inspect`: from a model, and perhaps its labeled data, to findings."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from wsdgpu.analysis.inspection.findings import Expert, Findings, Notes, read_findings
from wsdgpu.analysis.pages.meanings import wordnet_meanings
from wsdgpu.core.errors import WsdError
from wsdgpu.formats.streams.sources import PathLike, is_nothing
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS, Columns
from wsdgpu.formats.tables.senses import Definition
from wsdgpu.lexicon.dictionary import Entry, read_dictionary
from wsdgpu.models.loading import load_model
from wsdgpu.models.trained import Model
from wsdgpu.text.inventory import normalize_word


def inspect(
    model: Model | PathLike,
    labeled: Any = (),
    *,
    key: PathLike | None = None,
    wordnet: PathLike | None = None,
    dictionary: PathLike | None = None,
    columns: Columns = DEFAULT_COLUMNS,
    encoding: str | None = None,
) -> Findings:
    """Return what a trained model has learned about each of its words.

    `labeled`, `key`, `columns` and `encoding` are as for `train`. Labeled examples give each word its `mistakes`.
    Senses get their `meaning` from a table of senses among `labeled`, from `dictionary`, or from WordNet.

    Raises WsdError for an all-words model, a damaged one, or bad labeled data.
    """
    name = "the model" if isinstance(model, Model) else str(model)
    loaded = load_model(model)
    if not isinstance(loaded, Model):
        raise WsdError(f"{name} is an all-words model, which keeps no notes to inspect. {loaded.summary()}")
    if key is not None and is_nothing(labeled):
        raise WsdError("a key goes with labeled files, and none is given")
    with _reporting_damage(name):
        notes: list[Notes] = json.loads(loaded.notes) if loaded.notes else [None] * len(loaded.words)
        findings = read_findings(loaded, notes)
    words = findings.words
    definitions: list[Definition] = []
    if not is_nothing(labeled):
        # These bring in all of training and labeling, which would add a fifth to a plain `inspect`.
        from wsdgpu.analysis.inspection.mistakes import with_mistakes
        from wsdgpu.training.gathering import Reading

        examples, definitions = Reading(columns, encoding).labeled(labeled, key)
        if len(examples):
            words = with_mistakes(loaded, words, notes, examples, definitions)
    entries = read_dictionary(dictionary, encoding) if dictionary else []
    return replace(findings, words=_with_meanings(words, definitions, entries, wordnet))


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        raise WsdError(f"the report or the notes in {name} are damaged ({error!r})") from error


def _with_meanings(
    words: list[Expert], definitions: Sequence[Definition], entries: Sequence[Entry], wordnet: PathLike | None
) -> list[Expert]:
    given = {(entry.word, entry.sense): entry.gloss for entry in entries}
    given |= {(normalize_word(one.word), one.sense): one.text for one in definitions if one.text}
    of_keys = wordnet_meanings({sense.name for word in words for sense in word.senses}, wordnet)
    described = []
    for word in words:
        senses = []
        for sense in word.senses:
            meanings = [given.get((normalize_word(name), sense.name)) for name in (word.name, word.lemma)]
            senses.append(replace(sense, meaning=next(filter(None, meanings), of_keys.get(sense.name, ""))))
        described.append(replace(word, senses=senses))
    return described

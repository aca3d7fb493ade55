"""The model report: findings as the data of a web page."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from wsdgpu.analysis.inspection.findings import Expert, Findings, Sense
from wsdgpu.analysis.pages.page import Report, as_json

MODEL_REPORT = Report("findings", "inspect", Path(__file__).with_suffix(".js"))
MOST_BYTES = 18_000_000
# A page that is too large gets this many features for a sense, and as many sentences for a word.
SHORTER_LISTS = (3, 1, 0)


def model_report(findings: Findings, title: str) -> bytes:
    """Return the web page for some findings."""
    data = _data(findings, None)
    for most in SHORTER_LISTS:
        if len(as_json(data)) <= MOST_BYTES:
            break
        data = _data(findings, most)
    return MODEL_REPORT.page(data, title)


def _data(findings: Findings, most: int | None) -> dict[str, Any]:
    """Words and senses are lists of their fields' values, which take far less room than objects."""
    remarks = list(findings.remarks)
    if most is not None:
        remarks.append("To keep this page small, some features and sentences are left out; inspect --word prints them.")
    return {
        "method": findings.method,
        "remarks": remarks,
        "has_labeled": any(word.mistakes_source for word in findings.words),
        "word_fields": [field.name for field in fields(Expert)],
        "sense_fields": [field.name for field in fields(Sense)],
        "words": [_word(word, most) for word in findings.words],
    }


def _word(word: Expert, most: int | None) -> list[Any]:
    place_of = {sense.name: place for place, sense in enumerate(word.senses)}
    senses = []
    for sense in word.senses:
        guesses = [[place_of[name], times] for name, times in sense.guesses.items()]
        senses.append(list((vars(sense) | {"guesses": guesses, "clues": sense.clues[:most]}).values()))
    mistakes = [[place_of[one.sense], place_of[one.guess], one.quote, one.place] for one in word.mistakes[:most]]
    forms = [] if word.found else word.forms
    return list((vars(word) | {"senses": senses, "mistakes": mistakes, "forms": forms}).values())

"""Working out from labeled examples which words there are, how each is spelled, and what senses it has."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import arrow_numbers, offsets_of
from wsdgpu.core.errors import WsdError
from wsdgpu.text.examples import chunks, locate, span_texts
from wsdgpu.text.given import has_foreign_tags
from wsdgpu.text.inflection import regular_forms
from wsdgpu.text.morphology import morphology
from wsdgpu.text.pipeline import ENGLISH, NEUTRAL, UNIVERSAL, Pipeline
from wsdgpu.text.words import POS_OF_USE, USE_OF_TAG, USES, Word

MOST_SENSES = 1000
# A part of speech that is rarer among a word's examples, and usual for none of its senses, is the tagger's mistake.
LEAST_POS_SHARE = 0.1
LEAST_CAPITALS_SHARE = 0.9


@dataclass(frozen=True)
class Inventory:
    words: list[Word]  # in the order of their names
    examples: pa.Table  # word by word, each with its span
    first_example: np.ndarray  # of each word, and the number of examples


class _Row(NamedTuple):
    number: int
    item: str | None
    lemma: str | None
    pos: str | None
    senses: list[str]
    form: str
    use: str


def plain(word: str) -> str:
    """A word without the differences of letter case, spacing and accent encoding."""
    return " ".join(unicodedata.normalize("NFC", word).casefold().replace("_", " ").split())


def choose_pipeline(examples: pa.Table, language: str) -> str:
    if language != "auto":
        return ENGLISH if language == "english" else NEUTRAL
    if examples["tokens"].null_count == 0 and has_foreign_tags(examples["tokens"]):
        return UNIVERSAL
    named = {name for name in examples["language"].unique().to_pylist() if name}
    return ENGLISH if all(re.fullmatch(r"en(g|glish|[-_].*)?", name) for name in named) else NEUTRAL


def spellings_of(lemma: str, pipeline: Pipeline) -> set[str]:
    """What to look for in a text that is said to hold a word."""
    if pipeline.name != ENGLISH:
        return {plain(lemma)}
    english, lemma = morphology(), plain(lemma)
    # Any word may be used as a noun or a verb, but "banker" is not more "bank".
    return {form for pos in "nv" + "a" * english.has_comparatives(lemma) for form in english.forms(lemma, pos)}


def take_inventory(pipeline: Pipeline, examples: pa.Table) -> Inventory:
    unmarked = examples.filter(examples["start"].is_null())["lemma"].unique().to_pylist()
    examples, _ = locate(pipeline, examples, {lemma: spellings_of(lemma, pipeline) for lemma in unmarked})
    columns = (examples[name].to_pylist() for name in ("item", "lemma", "pos", "senses"))
    rows = [
        _Row(*row)
        for row in zip(range(len(examples)), *columns, span_texts(examples), _uses(pipeline, examples), strict=True)
    ]
    described = [
        _describe(pipeline, *key, group)
        for key, whole in _grouped(pipeline, rows).items()
        for group in _split_capitals(whole)
    ]
    described.sort(key=lambda pair: pair[0].name)
    _warn_of_slips(words := [word for word, _ in described])
    order = np.array([row.number for _, group in described for row in group])
    first_example = offsets_of([len(group) for _, group in described])
    return Inventory(words, examples.take(arrow_numbers(order)), first_example)


def _uses(pipeline: Pipeline, examples: pa.Table) -> list[str]:
    """What the tagger makes of each example's word, where that is needed."""
    if examples["pos"].null_count == examples["lemma"].null_count == 0:
        return ["-"] * len(examples)
    uses = []
    for _, passages, occurrences in chunks(pipeline, examples):
        pipeline.tag_ranges(passages, occurrences.first, occurrences.first + 1)
        uses += [USES[use] for use in USE_OF_TAG[pipeline.device.get(passages.tokens.tag[occurrences.first])]]
    return uses


def _grouped(pipeline: Pipeline, rows: list[_Row]) -> dict[tuple[str, str, str], list[_Row]]:
    """Rows by lemma, part of speech and, where that is all that tells them apart, item."""

    def lemma_of(row: _Row) -> str:
        if row.lemma is not None or pipeline.name != ENGLISH or row.use == "b":
            return plain(row.lemma or row.form)
        return morphology().lemma(plain(row.form), row.pos or POS_OF_USE[USES.index(row.use)])

    lemmas = [lemma_of(row) for row in rows]
    # The lexicon lacks new words, but "blogs" beside "blog" speaks for itself.
    bases = set(lemmas) if pipeline.name == ENGLISH and any(row.lemma is None for row in rows) else set()
    base_of = {form: base for base in sorted(bases) for pos in "nv" for form in regular_forms(base, pos)}
    groups = defaultdict(list)
    with_pos = {(lemma, row.pos) for row, lemma in zip(rows, lemmas, strict=True) if row.pos}
    for row, lemma in zip(rows, lemmas, strict=True):
        lemma, tagged = lemma if row.lemma else base_of.get(lemma, lemma), POS_OF_USE[USES.index(row.use)]
        # A row whose pos cell was left empty joins the rows that have it filled in.
        pos = row.pos or (tagged if not row.item and (lemma, tagged) in with_pos else "")
        groups[lemma, pos, "" if pos else row.item or ""].append(row)
    return groups


def _in_capitals(rows: list[_Row]) -> bool:
    return sum(row.form.isupper() and len(row.form) > 1 for row in rows) >= LEAST_CAPITALS_SHARE * len(rows)


def _split_capitals(rows: list[_Row]) -> list[list[_Row]]:
    """ "US" and "us" are two words if they are typed and written differently and share no sense."""
    upper = [row for row in rows if row.lemma and row.lemma.isupper()]
    rest = [row for row in rows if not (row.lemma and row.lemma.isupper())]
    shared = {sense for row in upper for sense in row.senses} & {sense for row in rest for sense in row.senses}
    return [upper, rest] if upper and rest and not shared and _in_capitals(upper) and not _in_capitals(rest) else [rows]


def _shown_pos(rows: list[_Row]) -> str:
    by_sense: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        by_sense[row.senses[0]][POS_OF_USE[USES.index(row.use)]] += 1
    overall = sum(by_sense.values(), Counter())
    shown = {counts.most_common(1)[0][0] for counts in by_sense.values()}
    return "".join(pos for pos in "nvarx" if pos in shown or overall[pos] >= LEAST_POS_SHARE * len(rows))


def _warn_of_slips(words: list[Word]) -> None:
    """Typing a sense or a word another way makes a new one, which is seldom meant."""
    log, senses_of = logging.getLogger(__name__), {word.lemma: word.senses for word in words}
    for word in words:
        spelled: dict[str, str] = {}
        for sense in word.senses:
            if (twin := spelled.setdefault(plain(unicodedata.normalize("NFKC", sense)).rstrip("."), sense)) != sense:
                log.warning("%r and %r count as two senses of %r. Is one a slip?", twin, sense, word.lemma)
        if word.lemma.endswith(".") and set(word.senses) & set(senses_of.get(word.lemma[:-1], ())):
            log.warning("%r and %r count as two words. Is one a slip?", word.lemma[:-1], word.lemma)


def _describe(pipeline: Pipeline, lemma: str, given_pos: str, item: str, rows: list[_Row]) -> tuple[Word, list[_Row]]:
    counts = Counter(sense for row in rows for sense in set(row.senses))
    senses = tuple(sorted(counts, key=lambda sense: (-counts[sense], sense)))
    if len(senses) > MOST_SENSES:
        raise WsdError(f"{lemma!r} has {len(senses)} senses and the limit is {MOST_SENSES}; is the sense column right?")
    capitals, pos = _in_capitals(rows), given_pos or _shown_pos(rows)
    forms = _forms(pipeline, lemma, pos, {plain(row.form) for row in rows})
    lemma = lemma.upper() if capitals else lemma
    return Word(item or (f"{lemma}.{given_pos}" if given_pos else lemma), lemma, pos, capitals, senses, forms), rows


def _forms(pipeline: Pipeline, lemma: str, pos: str, seen: set[str]) -> dict[str, str]:
    uses = {use for use, its_pos in zip(USES, POS_OF_USE, strict=True) if its_pos in pos + "-" or not pos}
    if pipeline.name != ENGLISH:
        return dict.fromkeys(sorted({lemma} | (seen if pipeline.name == NEUTRAL else set())), "".join(sorted(uses)))
    english = morphology()
    spellings = {form for one in pos for form in english.forms(lemma, one)} | {lemma}
    # Examples may show another spelling, such as "colorless". They also hold slips, and compounds such as "op-art".
    spellings |= {form for form in seen if form[0] == lemma[0] and (form.isalpha() or not lemma.isalpha())}
    forms = {}
    for form in sorted(spellings):
        # A phrase is what it is, whatever its first word is tagged as.
        allowed = set(USES) if re.search(r"[ -]", form) else set(uses)
        if english.is_also_base_verb(form):
            allowed.discard("v" if form == lemma else "b")
        forms[form] = "".join(sorted(allowed))
    return forms

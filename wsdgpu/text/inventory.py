"""Working out from labeled examples which words there are, how each is spelled, and what senses it has."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import arrow_numbers, offsets_of
from wsdgpu.core.errors import WsdError
from wsdgpu.text.abbreviations import singular
from wsdgpu.text.examples import chunks, locate, span_texts
from wsdgpu.text.given import has_foreign_tags
from wsdgpu.text.inflection import regular_forms
from wsdgpu.text.languages import (
    ENGLISH_NAMES,
    SAMPLE_TEXTS,
    has_lemmatizer,
    identify_language,
    inflected_forms,
    language_code,
    lemma_of,
)
from wsdgpu.text.morphology import morphology
from wsdgpu.text.pipeline import ENGLISH, NEUTRAL, UNIVERSAL, Pipeline
from wsdgpu.text.words import COARSE_TAGS, POS_OF_COARSE_TAG, Word, coarse_tags_of

log = logging.getLogger(__name__)

MOST_SENSES = 1000
# A part of speech that is rarer among a word's examples, and usual for none of its senses, is the tagger's mistake.
LEAST_POS_SHARE = 0.1
LEAST_CAPITALS_SHARE = 0.9
# Text is typed in capitals where more than this share of the letters within so many bytes of the word are capitals.
TYPED_CAPITALS_SHARE = 0.75
TYPED_CAPITALS_REACH = 100


@dataclass(frozen=True)
class Inventory:
    """The words of some labeled examples, and the examples of each."""

    words: list[Word]  # in the order of their names
    examples: pa.Table  # word by word, each with its span
    first_example: np.ndarray  # of each word, and then the number of examples


class _Row(NamedTuple):
    """What one example says of its word."""

    number: int
    item: str | None
    lemma: str | None
    pos: str | None
    senses: list[str]
    form: str
    is_among_capitals: bool  # the text around it is in capitals too, so its own say nothing
    coarse_tag: str  # in ordinary text
    coarse_tag_as_typed: str  # which differs only among capitals, where most words look like names


class _Key(NamedTuple):
    """What tells one word's examples from another's. A part that is not given is empty."""

    lemma: str
    pos: str
    item: str  # only where there is no part of speech


def normalize_word(word: str) -> str:
    """Return a word without the differences of letter case, spacing and accent encoding. It keeps its "ß"."""
    parts = re.split("[ßẞ]", unicodedata.normalize("NFC", word))
    folded = "ß".join(part.casefold() for part in parts)
    return " ".join(folded.replace("_", " ").split())


def choose_pipeline(examples: pa.Table, language: str, other_texts: Sequence[str] = ()) -> str:
    """Return the name of the text pipeline for some EXAMPLES and the setting `language`.

    `auto` goes by the examples and by `other_texts`, such as definitions. Raises WsdError for an unknown language.
    """
    if language == "neutral":
        return NEUTRAL
    if language != "auto":
        code = language_code(language)
    elif len(examples) and examples["tokens"].null_count == 0 and has_foreign_tags(examples["tokens"]):
        return UNIVERSAL
    else:
        named = {name for name in examples["language"].unique().to_pylist() if name}
        if named and all(map(ENGLISH_NAMES.fullmatch, named)):
            return ENGLISH
        spread = np.unique(np.linspace(0, len(examples) - 1, min(len(examples), SAMPLE_TEXTS)).astype(np.int64))
        code = identify_language([*examples["text"].take(arrow_numbers(spread)).to_pylist(), *other_texts])
        if named and code == "en":
            return NEUTRAL
        if code != "en":
            log.info("The language seems to be %s. If it is not, give its code with --language", code)
    if code == "en":
        return ENGLISH
    if not has_lemmatizer(code):
        log.info("No inflections are known for the language %s, so words match as the labeled data spells them", code)
    return f"{NEUTRAL}:{code}"


def spellings_of(lemma: str, pipeline: Pipeline) -> set[str]:
    """Return what to look for in a text that is said to hold a word."""
    lemma = normalize_word(lemma)
    if pipeline.name != ENGLISH:
        return inflected_forms(lemma, pipeline.language)
    english = morphology()
    # Any word may be used as a noun or a verb, but "banker" is not more "bank".
    parts_of_speech = "nva" if english.has_comparatives(lemma) else "nv"
    return {form for pos in parts_of_speech for form in english.forms(lemma, pos)}


def take_inventory(pipeline: Pipeline, examples: pa.Table) -> Inventory:
    """Sort labeled EXAMPLES by their words, and describe each word.

    Raises InputError for a row in which the word cannot be placed, and WsdError for a word with too many senses.
    """
    unmarked_lemmas = examples.filter(examples["start"].is_null())["lemma"].unique().to_pylist()
    examples, _ = locate(pipeline, examples, {lemma: spellings_of(lemma, pipeline) for lemma in unmarked_lemmas})
    described = []
    for key, rows_of_key in _grouped(pipeline, _rows(pipeline, examples)).items():
        for rows in _split_capitals(rows_of_key):
            described.append((_describe(pipeline, key, rows), rows))
    described.sort(key=lambda pair: pair[0].name)
    words = [word for word, _ in described]
    _warn_of_slips(words)
    order = np.array([row.number for _, rows in described for row in rows])
    first_example = offsets_of([len(rows) for _, rows in described])
    return Inventory(words, examples.take(arrow_numbers(order)), first_example)


def _rows(pipeline: Pipeline, examples: pa.Table) -> list[_Row]:
    forms = span_texts(examples)
    among_capitals = [form.isupper() and _is_among_capitals(examples, row) for row, form in enumerate(forms)]
    tags_as_typed = _coarse_tags(pipeline, examples)
    tags = list(tags_as_typed)
    if any(among_capitals):
        retagged = np.flatnonzero(among_capitals)
        typed = examples.take(arrow_numbers(retagged))
        # Other letters might change their lengths, and so move the span.
        lowered = typed.set_column(typed.schema.get_field_index("text"), "text", pc.ascii_lower(typed["text"]))
        for row, tag in zip(retagged, _coarse_tags(pipeline, lowered), strict=True):
            tags[row] = tag
    given = [examples[name].to_pylist() for name in ("item", "lemma", "pos", "senses")]
    return list(map(_Row, range(len(examples)), *given, forms, among_capitals, tags, tags_as_typed))


def _is_among_capitals(examples: pa.Table, row: int) -> bool:
    text = examples["text"][row].as_buffer()
    start = examples["start"][row].as_py()
    end = examples["end"][row].as_py()
    before = text[max(0, start - TYPED_CAPITALS_REACH) : start].to_pybytes()
    after = text[end : end + TYPED_CAPITALS_REACH].to_pybytes()
    around = (before + after).decode(errors="ignore")
    capitals = sum(map(str.isupper, around))
    return capitals > TYPED_CAPITALS_SHARE * (capitals + sum(map(str.islower, around)))


def _coarse_tags(pipeline: Pipeline, examples: pa.Table) -> list[str]:
    """What the tagger makes of each example's word, where that is needed."""
    if examples["pos"].null_count == examples["lemma"].null_count == 0:
        return ["-"] * len(examples)
    tags = []
    for _, text_batch, occurrences in chunks(pipeline, examples):
        pipeline.tag_ranges(text_batch, occurrences.first, occurrences.first + 1)
        tags += [COARSE_TAGS[number] for number in coarse_tags_of(pipeline.device, text_batch, occurrences).tolist()]
    return tags


def _pos_of(coarse_tag: str) -> str:
    return POS_OF_COARSE_TAG[COARSE_TAGS.index(coarse_tag)]


def _lemma_of(pipeline: Pipeline, row: _Row) -> str:
    typed = singular(row.lemma or row.form)
    is_abbreviation = typed != row.form or (typed.isupper() and not row.is_among_capitals)
    if row.lemma is not None or is_abbreviation or row.coarse_tag == "b":
        return normalize_word(typed)
    if pipeline.name != ENGLISH:
        return normalize_word(lemma_of(row.form, pipeline.language))
    return morphology().lemma(normalize_word(row.form), row.pos or _pos_of(row.coarse_tag))


def _grouped(pipeline: Pipeline, rows: list[_Row]) -> dict[_Key, list[_Row]]:
    lemmas = [_lemma_of(pipeline, row) for row in rows]
    base_of: dict[str, str] = {}
    if pipeline.name == ENGLISH and any(row.lemma is None for row in rows):
        # The lexicon lacks new words, but "blogs" beside "blog" speaks for itself.
        for base in sorted(set(lemmas)):
            base_of |= dict.fromkeys(regular_forms(base, "n") + regular_forms(base, "v"), base)
    given_pairs = {(lemma, row.pos) for row, lemma in zip(rows, lemmas, strict=True) if row.pos}
    groups = defaultdict(list)
    for row, lemma in zip(rows, lemmas, strict=True):
        if not row.lemma and (row.is_among_capitals or not row.form.isupper()):
            lemma = base_of.get(lemma, lemma)
        pos = row.pos or ""
        if not pos and not row.item and (lemma, _pos_of(row.coarse_tag)) in given_pairs:
            # A row whose pos cell was left empty joins the rows that have it filled in.
            pos = _pos_of(row.coarse_tag)
        item = "" if pos else row.item or ""
        groups[_Key(lemma, pos, item)].append(row)
    return groups


def _in_capitals(rows: list[_Row]) -> bool:
    """Whether nearly all rows write a word in capitals where the text around it is ordinary."""
    ordinary = [row for row in rows if not row.is_among_capitals]
    if len(rows) - len(ordinary) >= LEAST_CAPITALS_SHARE * len(rows):
        return False
    in_capitals = sum(singular(row.form).isupper() and len(row.form) > 1 for row in ordinary)
    return in_capitals >= LEAST_CAPITALS_SHARE * len(ordinary)


def _senses(rows: list[_Row]) -> Counter[str]:
    """How many rows have each sense."""
    return Counter(sense for row in rows for sense in set(row.senses))


def _split_capitals(rows: list[_Row]) -> list[list[_Row]]:
    """Make two words of "US" and "us" if they are named and written differently, and share no sense."""
    upper = [row for row in rows if singular(row.lemma or "").isupper()]
    rest = [row for row in rows if not singular(row.lemma or "").isupper()]
    if upper and rest and not _senses(upper) & _senses(rest) and _in_capitals(upper) and not _in_capitals(rest):
        return [upper, rest]
    return [rows]


def _shown_pos(rows: list[_Row]) -> str:
    """The parts of speech that the tagger finds in a word's examples, both as they are typed and in ordinary text."""
    first_senses = [row.senses[0] for row in rows]
    shown = _usual_pos(first_senses, [row.coarse_tag for row in rows])
    shown |= _usual_pos(first_senses, [row.coarse_tag_as_typed for row in rows])
    return "".join(pos for pos in "nvarx" if pos in shown)


def _usual_pos(senses: list[str], coarse_tags: list[str]) -> set[str]:
    by_sense: dict[str, Counter[str]] = defaultdict(Counter)
    for sense, coarse_tag in zip(senses, coarse_tags, strict=True):
        by_sense[sense][_pos_of(coarse_tag)] += 1
    commonest_of_a_sense = {counts.most_common(1)[0][0] for counts in by_sense.values()}
    overall = Counter(map(_pos_of, coarse_tags))
    return commonest_of_a_sense | {pos for pos in overall if overall[pos] >= LEAST_POS_SHARE * len(senses)}


def _warn_of_slips(words: list[Word]) -> None:
    """Typing a sense or a word another way makes a new one, which is seldom meant."""
    senses_of = {word.lemma: word.senses for word in words}
    for word in words:
        first_spelling: dict[str, str] = {}
        for sense in word.senses:
            simplified = normalize_word(unicodedata.normalize("NFKC", sense)).rstrip(".")
            twin = first_spelling.setdefault(simplified, sense)
            if twin != sense:
                log.warning("%r and %r count as two senses of %r. Is one a slip?", twin, sense, word.lemma)
        if word.lemma.endswith(".") and set(word.senses) & set(senses_of.get(word.lemma[:-1], ())):
            log.warning("%r and %r count as two words. Is one a slip?", word.lemma[:-1], word.lemma)


def _describe(pipeline: Pipeline, key: _Key, rows: list[_Row]) -> Word:
    counts = _senses(rows)
    senses = tuple(sorted(counts, key=lambda sense: (-counts[sense], sense)))
    if len(senses) > MOST_SENSES:
        raise WsdError(
            f"{key.lemma!r} has {len(senses)} senses and the limit is {MOST_SENSES}; is the sense column right?"
        )
    capitals = _in_capitals(rows)
    pos = key.pos or _shown_pos(rows)
    forms = forms_of(pipeline, key.lemma, pos, {normalize_word(row.form) for row in rows})
    if capitals:
        forms = abbreviation_forms(key.lemma, forms, any_tag=not key.pos)
    lemma = key.lemma.upper() if capitals else key.lemma
    name = key.item or (f"{lemma}.{key.pos}" if key.pos else lemma)
    return Word(name, lemma, pos, capitals, senses, forms)


def abbreviation_forms(lemma: str, forms: dict[str, str], *, any_tag: bool) -> dict[str, str]:
    """Add the plural with a small s to the forms of a word in capitals. The tagger takes such a word for anything."""
    forms = {f"{lemma}s": forms[lemma], **forms}
    return dict.fromkeys(forms, "".join(sorted(COARSE_TAGS))) if any_tag else forms


def forms_of(pipeline: Pipeline, lemma: str, pos: str, seen: set[str]) -> dict[str, str]:
    """Return the value of `Word.forms`, given the forms that are seen in the examples."""
    coarse_tags = {tag for tag in COARSE_TAGS if not pos or _pos_of(tag) in pos + "-"}
    if pipeline.name != ENGLISH:
        spellings = {lemma} if pipeline.name == UNIVERSAL else inflected_forms(lemma, pipeline.language) | seen
        return dict.fromkeys(sorted(spellings), "".join(sorted(coarse_tags)))
    english = morphology()
    spellings = {form for one_pos in pos for form in english.forms(lemma, one_pos)} | {lemma}
    # Examples may show another spelling, such as "colorless". They also hold slips, and compounds such as "op-art".
    spellings |= {form for form in seen if form[0] == lemma[0] and (form.isalpha() or not lemma.isalpha())}
    forms = {}
    for form in sorted(spellings):
        # A phrase is what it is, whatever its first word is tagged as.
        allowed = set(COARSE_TAGS) if re.search(r"[ -]", form) else set(coarse_tags)
        if english.is_also_base_verb(form):
            allowed.discard("v" if form == lemma else "b")
        forms[form] = "".join(sorted(allowed))
    return forms

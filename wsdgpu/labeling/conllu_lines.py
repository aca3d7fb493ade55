"""Every token of some documents as a line of CoNLL-U, with the records in the last column."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import arrow_numbers, flat, numbers, strings
from wsdgpu.formats.annotated.record_lines import ATTRIBUTES
from wsdgpu.formats.writers.joining import constant, join
from wsdgpu.labeling.record_maker import place_columns, sentence_column
from wsdgpu.text.excerpts import owned
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.text.tokenizer import TextBatch
from wsdgpu_kernels.text.annotated import Occurrences
from wsdgpu_kernels.text.tagset import TAGS

# A token's line, with the comments before it if it opens a sentence, and a blank line after it if it ends one.
LINES = pa.schema([("lines", pa.large_string())])
PROBABILITY_DIGITS = 4
PENN_TAGS_BY_UNIVERSAL = {
    "NOUN": "NN NNS",
    "PROPN": "NNP NNPS",
    "VERB": "VB VBP VBD VBG VBN VBZ",
    "ADJ": "JJ JJR JJS",
    "ADV": "RB RBR RBS WRB",
    "ADP": "IN RP",
    "PART": "TO POS",
    "AUX": "MD",
    "CCONJ": "CC",
    "NUM": "CD",
    "DET": "DT PDT",
    "PRON": "EX PRP PRP$ WDT WP WP$",
    "INTJ": "UH",
    "SYM": "SYM $",
    "X": "FW LS ADD AFX GW XX",
    "PUNCT": "NFP HYPH , . : `` '' -LRB- -RRB-",
}
UNIVERSAL_OF_PENN = {tag: universal for universal, tags in PENN_TAGS_BY_UNIVERSAL.items() for tag in tags.split()}
UNIVERSAL_OF_POS = {"n": "NOUN", "v": "VERB", "a": "ADJ", "r": "ADV"}
BLANK = "_"


def conllu_lines(
    pipeline: Pipeline, text_batch: TextBatch, pieces: pa.Table, occurrences: Occurrences, records: pa.Table
) -> pa.Table:
    """Return LINES for the tokens that some pieces of DOCUMENTS own. `records` has a row for each occurrence."""
    device = pipeline.device
    pipeline.tag(text_batch, text_batch.sentence_start[:-1], text_batch.sentence_start[1:])
    every_token = device.xp.arange(len(text_batch.start))
    tokens = text_batch.occurrences(device, every_token, every_token)
    places, _ = place_columns(device, text_batch, tokens, pieces["doc"], numbers(pieces["offset"]))
    on_host = Occurrences(*map(device.get, tokens))
    number = on_host.first - on_host.sentence_start + 1

    first = device.get(occurrences.first)
    last = device.get(occurrences.last)
    record_of_token = pc.index_in(arrow_numbers(on_host.first), arrow_numbers(first))
    spans = join(_text(number[first]), "-", _text(number[first] + last - first))
    answers = _answers(records, _where(last > first, spans)).take(record_of_token)
    is_followed_at_once = np.roll(numbers(places["start"]), -1) == numbers(places["end"])
    has_no_space = is_followed_at_once & (on_host.last + 1 < on_host.document_stop)
    misc = pc.utf8_ltrim(join(_or(answers, ""), _or(_where(has_no_space, "|SpaceAfter=No"), "")), "|")
    misc = pc.replace_substring_regex(misc, "^$", BLANK)

    if text_batch.has_lemma is None:
        cells = _own_cells(places["text"], device.get(text_batch.tokens.tag), records.take(record_of_token))
    else:
        cells = _given_cells(flat(pieces["tokens"]).flatten(), number)
    columns = [_text(number), *cells, constant(BLANK), misc]
    line = pc.binary_join_element_wise(*columns, constant("\t"))
    comments = _comments(places, sentence_column(device, text_batch, tokens), on_host)
    ending = _or(_where(on_host.last + 1 == on_host.sentence_stop, "\n\n"), "\n")
    is_own = device.get(owned(device, text_batch, tokens, pieces))
    return pa.table([join(comments, line, ending).filter(_mask(is_own))], LINES)


def _answers(records: pa.Table, spans: pa.Array) -> pa.Array:
    """Return the attributes of each record, each with a bar before it."""
    values = {name: flat(records[column]) for column, name in ATTRIBUTES.items() if column in records.column_names}
    values["SenseSpan"] = spans
    attributes = []
    for name, value in values.items():
        if pa.types.is_floating(value.type):
            value = pc.round(value.cast(pa.float64()), PROBABILITY_DIGITS)
        cell = pc.replace_substring(_one_line(value), "|", "\\p")  # CoNLL-U's customary escape
        attributes.append(_or(join(f"|{name}=", cell), ""))
    return join(*attributes)


def _own_cells(forms: pa.Array, tags: np.ndarray, records: pa.Table) -> list[pa.Array]:
    """Return the columns from FORM to DEPREL for plain text. `records` has a row for each token, mostly of nulls."""
    penn = strings(tag or BLANK for tag in TAGS).take(arrow_numbers(tags))
    by_tag = strings(UNIVERSAL_OF_PENN.get(tag, BLANK) for tag in TAGS).take(arrow_numbers(tags))
    # A record of several tokens says nothing of the lemma and the part of speech of its first.
    is_whole = pc.equal(flat(records["text"]), forms)
    no_value = pa.nulls(len(forms), pa.string())
    lemma = pc.if_else(is_whole, flat(records["lemma"]), no_value)
    pos = pc.if_else(is_whole, flat(records["pos"]), no_value)
    by_record = strings(UNIVERSAL_OF_POS.values()).take(pc.index_in(pos, strings(UNIVERSAL_OF_POS).cast(pa.string())))
    is_name = pc.and_(pc.equal(by_tag, constant("PROPN")), pc.equal(by_record, constant("NOUN")))
    universal = pc.coalesce(pc.if_else(is_name, by_tag, by_record), by_tag)
    blank = constant(BLANK)
    return [_one_line(forms), _or(_one_line(lemma), BLANK), universal, penn, blank, blank, blank]


def _given_cells(given: pa.StructArray, number: np.ndarray) -> list[pa.Array]:
    """Return the columns from FORM to DEPREL as the input gave them."""
    step = numbers(given.field("head"))
    head = pc.if_else(given.field("relation").is_valid(), _text((number + step) * (step != 0)), constant(BLANK))
    form, lemma, upos, xpos, relation = (
        _or(_one_line(given.field(name)), BLANK) for name in ("form", "lemma", "upos", "xpos", "relation")
    )
    return [form, lemma, upos, xpos, constant(BLANK), head, relation]


def _comments(places: dict[str, pa.Array], sentences: pa.Array, tokens: Occurrences) -> pa.Array:
    """Return the lines that go before each token. A sentence's id is its document and its first character."""
    opening = np.flatnonzero(tokens.first == tokens.sentence_start)
    rows = arrow_numbers(opening)
    document = _one_line(places["doc"].take(rows))
    opens_document = (tokens.first == tokens.document_start)[opening]
    new_document = _or(_where(opens_document, join("# newdoc id = ", document, "\n")), "")
    sentence_id = join(pc.replace_substring(document, " ", "_"), "-", _text(numbers(places["start"])[opening]))
    lines = join(new_document, "# sent_id = ", sentence_id, "\n# text = ", _one_line(sentences.take(rows)), "\n")
    return _or(lines.take(pc.index_in(arrow_numbers(tokens.first), rows)), "")


def _text(values: np.ndarray) -> pa.Array:
    return arrow_numbers(values).cast(pa.large_string())


def _one_line(values: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(values.cast(pa.large_string()), r"[\s\p{Cc}\p{Z}]+", " ")


def _mask(values: np.ndarray) -> pa.Array:
    return arrow_numbers(values.view(np.uint8)).cast(pa.bool_())


def _where(condition: np.ndarray, values: pa.Array | str) -> pa.Array:
    """Return the values where a condition holds, and nulls elsewhere."""
    chosen = constant(values) if isinstance(values, str) else values
    return pc.if_else(_mask(condition), chosen, pa.nulls(len(condition), pa.large_string()))


def _or(values: pa.Array, default: str) -> pa.Array:
    return pc.coalesce(values, constant(default))

"""The records in the outputs of `label` that are no tables: answer files and CoNLL-U."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import flat, offsets_of
from wsdgpu.core.schemas import POS_OF_TYPE
from wsdgpu.formats.annotated.conllu_words import read_words
from wsdgpu.formats.annotated.senseval import split_item
from wsdgpu.formats.examples import POS_OF_UNIVERSAL_TAG
from wsdgpu.formats.keys import written_answers
from wsdgpu.formats.streams.stream import Stream

SENSE_KEY = re.compile(r"([^\s%]+)%([1-5]):\d\d:\d\d:.*")
SENSEVAL_ID = re.compile(r"(.+?\.[nvar])\..+|(\D+)\.\d+")  # as in bank.n.bnc.00001 and art.40001
# The columns of a record that CoNLL-U holds under MISC, with their names there.
ATTRIBUTES = {
    "sense": "Sense",
    "probability": "SenseProbability",
    "synset": "Synset",
    "supersense": "Supersense",
    "supersense_probability": "SupersenseProbability",
    "synset_offset": "SynsetOffset",
    "ili": "ILI",
}

type Name = tuple[str | None, str | None]  # a lemma and a part of speech


def answer_records(stream: Stream, *, with_item: bool) -> Iterator[pa.Table]:
    """Yield `doc`, `lemma`, `pos` and `sense` for an answer file. Raises InputError for a line that is no answer.

    The word is the line's item. With no item, it is that of a WordNet sense key or of a Senseval id, or else null.
    """
    columns: dict[str, list[str | None]] = {"doc": [], "lemma": [], "pos": [], "sense": []}
    for item, identifier, sense in written_answers(stream, with_item=with_item):
        lemma, pos = split_item(item) if item else _word_of_key(sense) or _word_of_id(identifier)
        for column, value in zip(columns.values(), (identifier, lemma, pos, sense), strict=True):
            column.append(value)
    yield pa.table({name: pa.array(column, pa.string()) for name, column in columns.items()})


def conllu_records(stream: Stream, *, with_sentences: bool) -> Iterator[pa.Table]:
    """Yield a record for each word that has `Sense=` under MISC. Raises InputError for a bad sentence."""
    for words in read_words(stream):
        senses = _attribute(flat(words["misc"]), "Sense")
        first = np.flatnonzero(senses.is_valid().to_numpy(zero_copy_only=False))
        if not len(first):
            continue
        marked = words.take(first)
        misc = flat(marked["misc"])
        columns = {name: _attribute(misc, attribute) for name, attribute in ATTRIBUTES.items()}
        columns = {name: column for name, column in columns.items() if column.null_count < len(column)}
        surfaces = flat(words["surface"])
        stop = np.minimum(first + _span_lengths(misc), len(words))
        text = _joined(surfaces, first, stop)
        columns |= {"doc": marked["doc"], "text": text, **_words(marked, columns["sense"], text)}
        if with_sentences:
            columns |= _sentences(words, surfaces, first)
        yield pa.table(columns)


def _word_of_key(sense: str) -> Name | None:
    key = SENSE_KEY.fullmatch(sense)
    return (key[1].replace("_", " "), POS_OF_TYPE[key[2]]) if key else None


def _word_of_id(identifier: str) -> Name:
    match = SENSEVAL_ID.fullmatch(identifier)
    return split_item(match[1] or match[2]) if match else (None, None)


def _attribute(misc: pa.Array, name: str) -> pa.Array:
    value = pc.struct_field(pc.extract_regex(misc, rf"(?:^|\|){name}=(?P<value>[^|]+)"), "value")
    return pc.replace_substring(value, "\\p", "|")


def _span_lengths(misc: pa.Array) -> np.ndarray:
    """How many tokens each record covers."""
    span = pc.extract_regex(misc, r"(?:^|\|)SenseSpan=(?P<first>\d{1,6})-(?P<last>\d{1,6})")
    first = pc.struct_field(span, "first").cast(pa.int64())
    last = pc.struct_field(span, "last").cast(pa.int64())
    return np.maximum(pc.subtract(last, first).fill_null(0).to_numpy(), 0) + 1


def _joined(surfaces: pa.Array, start: np.ndarray, stop: np.ndarray) -> pa.Array:
    """The text of some ranges of words."""
    offsets = offsets_of(stop - start)
    chosen = np.arange(offsets[-1]) + np.repeat(start - offsets[:-1], stop - start)
    lists = pa.LargeListArray.from_arrays(offsets, surfaces.take(chosen))
    return pc.utf8_rtrim_whitespace(pc.binary_join(lists, pa.scalar("", surfaces.type)))


def _words(marked: pa.Table, senses: pa.Array, texts: pa.Array) -> dict[str, pa.Array]:
    """The word of each record, from its token's LEMMA and UPOS or from its sense key.

    Those cells are of one token, and may be the input's own, so the key is better for a phrase or an all-words model.
    But a trained word may have the keys of other lemmas, as "art" has that of "art gallery" in Senseval.
    """
    lemmas = []
    parts_of_speech = []
    synsets = _attribute(flat(marked["misc"]), ATTRIBUTES["synset"])
    columns = [
        column.to_pylist() for column in (senses, synsets, texts, marked["form"], marked["lemma"], marked["upos"])
    ]
    for sense, synset, text, form, token_lemma, tag in zip(*columns, strict=True):
        has_lemma = token_lemma and len(text) <= len(form)
        lemma = token_lemma if has_lemma else text.lower()
        pos = POS_OF_UNIVERSAL_TAG.get(tag, "x") if tag else None
        if synset or not has_lemma:
            lemma, pos = _word_of_key(sense) or (lemma, pos)
        lemmas.append(lemma)
        parts_of_speech.append(pos)
    return {"lemma": pa.array(lemmas, pa.string()), "pos": pa.array(parts_of_speech, pa.string())}


def _sentences(words: pa.Table, surfaces: pa.Array, first: np.ndarray) -> dict[str, pa.Array]:
    """The sentence of each of some words, and how many of its characters come before the word."""
    edges = np.append(np.flatnonzero(words["opens_sentence"].to_numpy()), len(words))
    sentence = np.searchsorted(edges, first, "right") - 1
    characters = offsets_of(pc.utf8_length(surfaces).to_numpy())
    return {
        "sentence": _joined(surfaces, edges[:-1], edges[1:]).take(sentence),
        "start_in_sentence": pa.array(characters[first] - characters[edges[sentence]]),
    }

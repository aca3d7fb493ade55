"""Taking over the tokens, tags, lemmas and relations that an input such as CoNLL-U supplies."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import flat, numbers, offsets_of
from wsdgpu.text.tokenizer import TextBatch, Texts, Tokenizer
from wsdgpu_kernels.text import tagset

LEAST_PENN_SHARE = 0.9
PENN_TAGS = {name: number for number, name in enumerate(tagset.TAGS) if name}
# Other tag sets are read through their universal tags, each standing as its commonest Penn tag.
_PENN_FOR_UNIVERSAL = {
    "NOUN": "NN",
    "PROPN": "NNP",
    "VERB": "VB",
    "AUX": "MD",
    "ADJ": "JJ",
    "ADV": "RB",
    "ADP": "IN",
    "SCONJ": "WRB",
    "CCONJ": "CC",
    "DET": "DT",
    "PRON": "PRP",
    "NUM": "CD",
    "PART": "RP",
    "INTJ": "UH",
    "SYM": "SYM",
    "PUNCT": ",",
}
_UNIVERSAL_RELATIONS = {
    tagset.SUBJECT: "nsubj csubj",
    tagset.OBJECT: "obj iobj nsubj:pass",
    tagset.OBLIQUE: "obl nmod",
    tagset.ADJECTIVE: "amod",
    tagset.COMPOUND: "compound flat",
    tagset.CASE: "case mark",
    tagset.PARTICLE: "compound:prt",
    tagset.COMPLEMENT: "xcomp ccomp",
    tagset.COPULA: "cop",
    tagset.AUXILIARY: "aux",
    tagset.DETERMINER: "det nmod:poss nummod",
    tagset.ADVERB: "advmod",
    tagset.CONJUNCT: "conj appos",
    tagset.CLAUSE: "acl advcl",
}
_RELATIONS = {name: number for number, names in _UNIVERSAL_RELATIONS.items() for name in names.split()}


def _relation_number(name: str) -> int:
    """A relation that has no number with its subtype, such as obl:tmod, takes the number that it has without."""
    return _RELATIONS.get(name) or _RELATIONS.get(name.partition(":")[0], tagset.OTHER)


def _penn_tag(name: str) -> int:
    return PENN_TAGS.get(name, tagset.UNTAGGED)


def _universal_tag(name: str) -> int:
    return PENN_TAGS[_PENN_FOR_UNIVERSAL.get(name, "FW")]


def _numbered(column: pa.Array, number: Callable[[str], int]) -> np.ndarray:
    """Each string's number, and 0 for a null."""
    encoded = pc.dictionary_encode(column, null_encoding="encode")
    known = [0 if name is None else number(name) for name in encoded.dictionary.to_pylist()]
    return np.array(known, np.uint8)[numbers(encoded.indices)]


def has_foreign_tags(lists: pa.ChunkedArray) -> bool:
    """Return whether a column of lists of GIVEN_TOKEN is tagged, but not nearly all with Penn tags."""
    given = flat(lists).flatten()
    tagged = len(given) - given.field("upos").null_count
    # SYM is a universal tag as well.
    penn_tagged = _numbered(given.field("xpos"), lambda name: name in PENN_TAGS and name != "SYM").sum()
    return bool(penn_tagged < LEAST_PENN_SHARE * tagged)


def given_text_batch(tokenizer: Tokenizer, texts: Texts, lists: pa.ChunkedArray, tag_column: str | None) -> TextBatch:
    """Return texts with the tokens that a column of lists of GIVEN_TOKEN gives them.

    `tag_column` is "xpos" or "upos". With None, the tags are left out, and so are the lemmas and relations.
    """
    device = tokenizer.device
    given = flat(lists).flatten()
    counts = numbers(pc.list_value_length(flat(lists)))
    first_token = device.offsets(device.put(counts))
    text_of_token = device.put(np.repeat(np.arange(len(counts)), counts))
    text_start = texts.offsets[text_of_token].astype(np.int32)
    start = text_start + device.put(numbers(given.field("start")))
    end = text_start + device.put(numbers(given.field("end")))
    opens = device.put(np.append(numbers(given.field("opens_sentence").cast(pa.uint8())), np.uint8(1)))
    opens[first_token] = 1
    text_batch = tokenizer.assemble(texts, start, end, tokenizer.spell_whole(given.field("form")), first_token, opens)
    if tag_column is None:
        return text_batch

    tokens = text_batch.tokens
    lemmas = given.field("lemma")
    heads = _heads_within_texts(numbers(given.field("head")), counts)
    tag_number = _universal_tag if tag_column == "upos" else _penn_tag
    tokens.tag[:] = device.put(_numbered(given.field(tag_column), tag_number))
    tokens.lemma[:] = tokenizer.spell_whole(pc.coalesce(lemmas, given.field("form"))).word
    tokens.head[:] = device.put(heads)
    tokens.relation[:] = device.put(_numbered(given.field("relation"), _relation_number) * (heads != 0))
    text_batch.has_lemma = device.put(numbers(lemmas.is_valid().cast(pa.uint8())).view(np.bool_))
    return text_batch


def _heads_within_texts(heads: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A piece of a document may have been cut between a token and its head. That token then has none."""
    first_token = offsets_of(counts)
    head_token = np.arange(len(heads)) + heads
    is_inside = (np.repeat(first_token[:-1], counts) <= head_token) & (head_token < np.repeat(first_token[1:], counts))
    return np.where(is_inside, heads, np.int32(0))

"""Taking over the tokens, tags, lemmas and relations that an input such as CoNLL-U supplies."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import flat, numbers
from wsdgpu.text.tokenizer import Passages, Texts, Tokenizer
from wsdgpu_kernels.text import tagset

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


def relation_number(name: str) -> int:
    return _RELATIONS.get(name) or _RELATIONS.get(name.partition(":")[0], tagset.OTHER)


def _universal_tag(name: str) -> int:
    return PENN_TAGS[_PENN_FOR_UNIVERSAL.get(name, "FW")]


def _numbered(column: pa.Array, number: Callable[[str], int]) -> np.ndarray:
    """Each string's number, and 0 for a null."""
    encoded = pc.dictionary_encode(column, null_encoding="encode")
    known = [0 if name is None else number(name) for name in encoded.dictionary.to_pylist()]
    return np.array(known, np.uint8)[numbers(encoded.indices)]


def has_foreign_tags(lists: pa.ChunkedArray) -> bool:
    """Whether tokens come tagged, but mostly not with Penn tags."""
    given = flat(lists).flatten()
    penn = _numbered(given.field("xpos"), lambda name: name in PENN_TAGS and name != "SYM").sum()
    return bool(penn < (len(given) - given.field("upos").null_count) * 0.9)


def given_passages(tokenizer: Tokenizer, texts: Texts, lists: pa.ChunkedArray, tags: str | None) -> Passages:
    """`tags` says which to read: xpos, upos, or none, in which case lemmas and relations are left out too."""
    device = tokenizer.device
    given = flat(lists).flatten()
    counts = numbers(pc.list_value_length(flat(lists)))
    first_token = device.offsets(device.put(counts))
    base = texts.offsets[device.put(np.repeat(np.arange(len(counts)), counts))].astype(np.int32)
    start, end = (base + device.put(numbers(given.field(name))) for name in ("start", "end"))
    opens = device.put(np.append(numbers(given.field("opens_sentence").cast(pa.uint8())), np.uint8(1)))
    opens[first_token] = 1
    passages = tokenizer.assemble(texts, start, end, tokenizer.spell_whole(given.field("form")), first_token, opens)
    if tags:
        tokens, lemmas = passages.tokens, given.field("lemma")
        number = _universal_tag if tags == "upos" else lambda name: PENN_TAGS.get(name, tagset.UNTAGGED)
        tokens.tag[:] = device.put(_numbered(given.field(tags), number))
        tokens.lemma[:] = tokenizer.spell_whole(pc.coalesce(lemmas, given.field("form"))).word
        heads = numbers(given.field("head"))
        # A piece of a document may have been cut between a token and its head.
        place = np.arange(len(heads)) - np.repeat(np.cumsum(counts) - counts, counts) + heads
        heads = np.where((place >= 0) & (place < np.repeat(counts, counts)), heads, np.int32(0))
        tokens.head[:] = device.put(heads)
        tokens.relation[:] = device.put(_numbered(given.field("relation"), relation_number) * (heads != 0))
        passages.has_lemma = device.put(numbers(lemmas.is_valid().cast(pa.uint8())).view(np.bool_))
    return passages

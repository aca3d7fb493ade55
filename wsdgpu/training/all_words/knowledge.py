"""What WordNet tells of a sense that no corpus may show: its gloss, its relatives and its place among them."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy import sparse

from wsdgpu.core.arrays import strings
from wsdgpu.features.encoder import Encoder
from wsdgpu.features.encoder_windows import Windows
from wsdgpu.features.vectors import WordVectors, unit_rows
from wsdgpu.lexicon.sense_index import ordered_senses
from wsdgpu.lexicon.wordnet import Sense, Synset, WordNet
from wsdgpu.text.pipeline import Pipeline
from wsdgpu.text.tokenizer import Texts
from wsdgpu_kernels.text.tagset import IN

HYPERNYMS = ("@", "@i")
# Similar adjectives, verb groups, derivations, pertainyms, attributes, domains, antonyms, also-sees and wholes.
KIN = ("&", "$", "+", "\\", "=", ";c", "!", "^", "#p", "#m", "<", "*", ">")
LONGEST_DEFINITION = 160  # characters
HALF_WEIGHT_RANK = 300  # A word this common counts half in a gloss.


class Knowledge(NamedTuple):
    """A row for each sense of the index."""

    synset: np.ndarray
    glosses: np.ndarray  # for each synset: vectors of its own words, of its neighbors', of theirs, and an encoder's
    traits: sparse.csr_array  # how far a sense has each trait that it shares with others, such as an ancestor
    facts: np.ndarray  # numbers that hint at how common it is


def gather_knowledge(wordnet: WordNet, pipeline: Pipeline, vectors: WordVectors, reader: Encoder | None) -> Knowledge:
    """`reader` is a sentence encoder for the definitions."""
    senses, synsets = ordered_senses(wordnet), wordnet.synsets
    links = _matrix([{target: 1.0 for _, target in synset.pointers} for synset in synsets], len(synsets))
    degree = links.sum(axis=1)
    spread = sparse.diags_array((1 + degree) ** -0.5) @ (links + sparse.eye_array(len(synsets)))
    views = [_gloss_vectors(synsets, pipeline, vectors)]
    for _ in range(2):
        views.append(unit_rows(spread.T @ views[-1]))
    views += [_read_definitions(synsets, senses, reader)] if reader else []
    names: dict[object, int] = {}
    traits, facts = [], []
    for sense in senses:
        synset = synsets[sense.synset]
        place = [lemma.lower() for lemma in synset.lemmas].index(sense.lemma)
        is_name = sense.lemma not in synset.lemmas
        own: dict[object, float] = {("file", sense.key.partition("%")[2][:4]): 1.0, ("name", sense.pos, is_name): 1.0}
        own |= {("frame", frame): len(set(synset.frames)) ** -0.5 for frame in synset.frames}
        own |= _relatives(synsets, sense.synset)
        traits.append({names.setdefault(name, len(names)): weight for name, weight in own.items()})
        symbols = Counter(symbol for symbol, _ in synset.pointers)
        sizes = len(synset.lemmas), degree[sense.synset], symbols["~"], symbols["+"], len(synset.examples), place
        marks = place == 0, is_name, *(symbol in symbols for symbol in (";c", ";u", ";r", "!", "@i"))
        facts.append([*np.log1p(sizes), *marks, sum(sense.lemma[:-1] in one for one in synset.examples) > 0])
    return Knowledge(
        np.array([sense.synset for sense in senses]),
        np.concatenate(views, axis=1, dtype=np.float32),
        _matrix(traits, len(names)),
        np.array(facts, np.float32),
    )


def _relatives(synsets: list[Synset], place: int) -> dict[object, float]:
    kin = [target for symbol, target in synsets[place].pointers if symbol in KIN]
    level, ancestors = [place], list[int]()
    while level:
        ancestors += level
        above = (target for one in level for symbol, target in synsets[one].pointers if symbol in HYPERNYMS)
        level = [one for one in dict.fromkeys(above) if one not in ancestors]
    return {
        **dict.fromkeys(kin, 0.7 / max(len(kin), 1) ** 0.5),
        **dict.fromkeys(ancestors, max(len(ancestors) / 2, 1) ** -0.5),
    }


def _gloss_vectors(synsets: list[Synset], pipeline: Pipeline, vectors: WordVectors) -> np.ndarray:
    device = pipeline.device
    texts = [". ".join([", ".join(synset.lemmas), synset.definition, *synset.examples]) for synset in synsets]
    passages = pipeline.tokenizer.tokenize(Texts.from_arrow(device, strings(texts)))
    pipeline.tag(passages, passages.first_token[:-1], passages.first_token[1:])
    lemmas, tags, first = map(device.get, (passages.tokens.lemma, passages.tokens.tag, passages.first_token))
    order = np.argsort(vectors.keys)
    rank = order[np.searchsorted(vectors.keys, lemmas, sorter=order) % len(order)]
    weight = (vectors.keys[rank] == lemmas) * (tags < IN) * rank / (rank + HALF_WEIGHT_RANK)
    sums = unit_rows(
        sparse.csr_array((weight, rank, first), (len(texts), len(order))) @ vectors.values.astype(np.float32)
    )
    return unit_rows(sums - sums.mean(axis=0))


def _read_definitions(synsets: list[Synset], senses: list[Sense], reader: Encoder) -> np.ndarray:
    """Zeros for a synset that is no sense of an ambiguous word."""
    counts = Counter((sense.lemma, sense.pos) for sense in senses)
    wanted = sorted({sense.synset for sense in senses if counts[sense.lemma, sense.pos] > 1})
    texts = [f"{', '.join(synsets[at].lemmas[:4])}: {synsets[at].definition}"[:LONGEST_DEFINITION] for at in wanted]
    read = reader.encode(Windows.whole(texts)).astype(np.float32)
    rows = np.zeros((len(synsets), reader.width), np.float32)
    rows[wanted] = unit_rows(read - read.mean(axis=0))
    return rows


def _matrix(rows: list[dict[int, float]], width: int) -> sparse.csr_array:
    values = np.array([value for row in rows for value in row.values()], np.float32)
    edges = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((values, [column for row in rows for column in row], edges), (len(rows), width))

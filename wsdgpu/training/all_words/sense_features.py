"""What WordNet tells of a sense that no corpus may show: its gloss, its relatives and its place among them."""

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from wsdgpu.core.arrays import offsets_of, strings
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
OTHER_RELATIONS = ("&", "$", "+", "\\", "=", ";c", "!", "^", "#p", "#m", "<", "*", ">")
LONGEST_DEFINITION = 160  # characters
HALF_WEIGHT_RANK = 300  # A word this common counts half in a gloss.
# The word vectors of a synset's own gloss, of its neighbors' glosses, and of their neighbors'.
GLOSS_SUMS = 3


class SenseFeatures(NamedTuple):
    """Senses are in the order of the sense index."""

    synset: np.ndarray  # (senses,)
    glosses: np.ndarray  # (synsets, width): GLOSS_SUMS sums of word vectors, then a sentence encoder's vector
    attributes: sparse.csr_array  # (senses, attributes): what it shares with other senses, such as an ancestor
    frequency_cues: np.ndarray  # (senses, cues): numbers that hint at how common it is


def describe_senses(
    wordnet: WordNet, pipeline: Pipeline, vectors: WordVectors, gloss_encoder: Encoder | None
) -> SenseFeatures:
    """Return the features of all WordNet's senses. `gloss_encoder` is a sentence encoder for the definitions."""
    senses = ordered_senses(wordnet)
    synsets = wordnet.synsets
    links = _matrix([dict.fromkeys(_related(synset), 1.0) for synset in synsets], len(synsets))
    degree = links.sum(axis=1)
    spread = sparse.diags_array((1 + degree) ** -0.5) @ (links + sparse.eye_array(len(synsets)))
    glosses = [_gloss_vectors(synsets, pipeline, vectors)]
    while len(glosses) < GLOSS_SUMS:
        glosses.append(unit_rows(spread.T @ glosses[-1]))
    if gloss_encoder:
        glosses.append(_encode_definitions(synsets, senses, gloss_encoder))

    columns: dict[Hashable, int] = {}
    attributes = []
    for sense in senses:
        named = _attributes(sense, synsets)
        attributes.append({columns.setdefault(name, len(columns)): weight for name, weight in named.items()})
    cues = [_frequency_cues(sense, synsets[sense.synset], degree[sense.synset]) for sense in senses]
    return SenseFeatures(
        np.array([sense.synset for sense in senses]),
        np.concatenate(glosses, axis=1, dtype=np.float16),
        _matrix(attributes, len(columns)),
        np.array(cues, np.float32),
    )


def _related(synset: Synset, symbols: tuple[str, ...] | None = None) -> list[int]:
    return [target for symbol, target in synset.pointers if symbols is None or symbol in symbols]


def _is_name(sense: Sense, synset: Synset) -> bool:
    return sense.lemma not in synset.lemmas  # Only the synset keeps the capitals.


def _attributes(sense: Sense, synsets: list[Synset]) -> dict[Hashable, float]:
    """A weight for each attribute of a sense. The many of one kind share their weight."""
    synset = synsets[sense.synset]
    lexicographer_file = sense.key.partition("%")[2][:4]
    weights: dict[Hashable, float] = {("file", lexicographer_file): 1.0}
    weights["name", sense.pos, _is_name(sense, synset)] = 1.0
    for frame in synset.frames:
        weights["frame", frame] = len(set(synset.frames)) ** -0.5
    relatives = _related(synset, OTHER_RELATIONS)
    for relative in relatives:
        weights[relative] = 0.7 / len(relatives) ** 0.5
    ancestors = _self_and_ancestors(synsets, sense.synset)
    for ancestor in ancestors:
        weights[ancestor] = max(len(ancestors) / 2, 1) ** -0.5
    return weights


def _self_and_ancestors(synsets: list[Synset], start: int) -> list[int]:
    found = [start]
    for place in found:  # The list grows as it is walked.
        found += [parent for parent in _related(synsets[place], HYPERNYMS) if parent not in found]
    return found


def _frequency_cues(sense: Sense, synset: Synset, degree: float) -> list[float]:
    place = [lemma.lower() for lemma in synset.lemmas].index(sense.lemma)
    symbols = Counter(symbol for symbol, _ in synset.pointers)
    sizes = [len(synset.lemmas), degree, symbols["~"], symbols["+"], len(synset.examples), place]
    # A domain of topic, usage or region, an antonym, and being an instance.
    has_pointer = [symbol in symbols for symbol in (";c", ";u", ";r", "!", "@i")]
    is_in_example = any(sense.lemma[:-1] in example for example in synset.examples)
    return [*np.log1p(sizes), place == 0, _is_name(sense, synset), *has_pointer, is_in_example]


def _gloss_vectors(synsets: list[Synset], pipeline: Pipeline, vectors: WordVectors) -> np.ndarray:
    """For each synset, the sum of the vectors of the content words in its lemmas, definition and examples."""
    device = pipeline.device
    texts = [". ".join([", ".join(synset.lemmas), synset.definition, *synset.examples]) for synset in synsets]
    text_batch = pipeline.tokenizer.tokenize(Texts.from_arrow(device, strings(texts)))
    pipeline.tag(text_batch, text_batch.first_token[:-1], text_batch.first_token[1:])
    lemmas = device.get(text_batch.tokens.lemma)
    is_content = device.get(text_batch.tokens.tag) < IN
    order = np.argsort(vectors.keys)
    rank = order[np.searchsorted(vectors.keys, lemmas, sorter=order) % len(order)]
    has_vector = vectors.keys[rank] == lemmas
    weight = (has_vector & is_content) * rank / (rank + HALF_WEIGHT_RANK)
    bags = sparse.csr_array((weight, rank, device.get(text_batch.first_token)), (len(texts), len(order)))
    sums = unit_rows(bags @ vectors.values.astype(np.float32))
    return unit_rows(sums - sums.mean(axis=0))


def _encode_definitions(synsets: list[Synset], senses: list[Sense], encoder: Encoder) -> np.ndarray:
    """A vector for each synset, or zeros if it is no sense of an ambiguous word."""
    sense_counts = Counter((sense.lemma, sense.pos) for sense in senses)
    wanted = sorted({sense.synset for sense in senses if sense_counts[sense.lemma, sense.pos] > 1})
    texts = [f"{', '.join(synsets[at].lemmas[:4])}: {synsets[at].definition}"[:LONGEST_DEFINITION] for at in wanted]
    encoded = encoder.encode(Windows.whole(texts)).astype(np.float32)
    rows = np.zeros((len(synsets), encoder.width), np.float32)
    rows[wanted] = unit_rows(encoded - encoded.mean(axis=0))
    return rows


def _matrix(rows: list[dict[int, float]], width: int) -> sparse.csr_array:
    values = np.array([value for row in rows for value in row.values()], np.float32)
    columns = [column for row in rows for column in row]
    return sparse.csr_array((values, columns, offsets_of([len(row) for row in rows])), (len(rows), width))

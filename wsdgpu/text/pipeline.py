"""The text pipelines. A model names the one that made its features, so none may ever change under its name."""

from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import arrow_strings, lookup_table, offsets_of
from wsdgpu.core.device import Array, Device
from wsdgpu.core.errors import WsdError
from wsdgpu.text.given import given_passages
from wsdgpu.text.tokenizer import Passages, Texts, Tokenizer
from wsdgpu_kernels.text import parser, tagger
from wsdgpu_kernels.text.annotated import Occurrences
from wsdgpu_kernels.text.tokens import Alphabet

ENGLISH = "english-1"  # our tags, lemmas and relations, wherever the input gives none
NEUTRAL = "neutral-1"  # tokens and sentences alone
UNIVERSAL = "universal-1"  # the input's own universal tags, lemmas and relations
PIPELINES = (ENGLISH, NEUTRAL, UNIVERSAL)
WEIGHTS = Path(__file__).with_name("weights")


@cache
def shipped(file: str, name: str) -> np.ndarray:
    with np.load(WEIGHTS / f"{file}.npz") as arrays:
        return arrays[name]


@cache
def lexicon_forms() -> pa.Array:
    return arrow_strings(shipped(ENGLISH, "form_bytes"), offsets_of(shipped(ENGLISH, "form_lengths")))


def load_tokenizer(device: Device) -> Tokenizer:
    kind, change, abbreviations = (shipped("alphabet-1", name) for name in ("kind", "change", "abbreviations"))
    folded = change + np.arange(len(change))
    return Tokenizer(device, Alphabet(device.put(kind), device.put(folded), device.put(abbreviations)))


def load_lexicon(tokenizer: Tokenizer, forms: pa.Array, entries: np.ndarray) -> tagger.Lexicon:
    word = tokenizer.spell_whole(forms).word
    return tagger.Lexicon(lookup_table(tokenizer.device, word), word, tokenizer.device.put(entries, np.int32))


@cache
def lexicon_entries() -> np.ndarray:
    """Lemmas are stored as steps from the form's own entry, which compress well."""
    entries = shipped(ENGLISH, "entries").T.copy()
    steps = entries[:, tagger.NOUN_LEMMA :]
    steps += (steps != 0) * np.arange(len(entries), dtype=np.int32)[:, None]
    entries[:, tagger.VERB_LEMMA] *= 1 - 2 * shipped(ENGLISH, "is_base_verb")
    return entries


def problem_count(sentences: Array) -> int:
    return -(-len(sentences) // tagger.SENTENCES)


class Pipeline:
    def __init__(self, name: str, device: Device) -> None:
        if name not in PIPELINES:
            raise WsdError(f"this version of wsdgpu has no text pipeline {name!r}; a later one made the model")
        self.name = name
        self.device = device
        self.tokenizer = load_tokenizer(device)

    def read(self, table: pa.Table) -> Passages:
        """The tokens and sentences of documents or examples that either all bring their tokens or all do not."""
        texts = Texts.from_arrow(self.device, table["text"])
        if table["tokens"].null_count == 0:
            tags = {ENGLISH: "xpos", UNIVERSAL: "upos"}.get(self.name)
            return given_passages(self.tokenizer, texts, table["tokens"], tags)
        if self.name == UNIVERSAL:
            raise WsdError(
                "a model that learns from CoNLL-U's universal tags reads only CoNLL-U. "
                "For plain text, train with --language english or --language neutral"
            )
        return self.tokenizer.tokenize(texts)

    def tag(self, passages: Passages, start: Array, stop: Array) -> None:
        """Tag and lemmatize the sentences that overlap some ranges of tokens."""
        if self.name != ENGLISH:
            return
        tokens, given = passages.tokens, passages.has_lemma
        given_lemmas = None if given is None else tokens.lemma[given]
        scratch = self.device.xp.empty((2, len(tokens.word)), np.int32)
        starts, stops = self._sentences(passages, start, stop)
        self.device.run(
            tagger.tag_sentences, problem_count(starts), starts, stops, tokens, self.lexicon, self.tagger, *scratch
        )
        if given is not None:
            tokens.lemma[given] = given_lemmas

    def parse(self, passages: Passages, occurrences: Occurrences) -> None:
        """Find the heads and dependents of occurrences whose sentences are tagged already."""
        if self.name != ENGLISH:
            return
        xp, tokens = self.device.xp, passages.tokens
        starts, stops = self._sentences(passages, occurrences.first, occurrences.last + 1)
        if passages.has_lemma is not None:
            arcs = self.device.offsets(tokens.head != 0)
            unparsed = arcs[starts] == arcs[stops]
            starts, stops = starts[unparsed], stops[unparsed]
        forest, wanted = parser.empty_forest(xp, len(tokens.word)), xp.zeros(len(tokens.word), np.uint8)
        wanted[self.device.ranges(occurrences.first, occurrences.last + 1 - occurrences.first)[0]] = 1
        self.device.run(
            parser.parse_sentences, problem_count(starts), starts, stops, tokens, self.parser, forest, wanted
        )

    def annotate(self, passages: Passages, occurrences: Occurrences, reach: int) -> None:
        """All that features need of occurrences, which look `reach` tokens to each side."""
        self.tag(passages, *surroundings(self.device, occurrences, reach))
        self.parse(passages, occurrences)

    def annotate_all(self, passages: Passages) -> None:
        starts = passages.sentence_start
        self.annotate(passages, passages.occurrences(self.device, starts[:-1], starts[1:] - 1), 0)

    def _sentences(self, passages: Passages, start: Array, stop: Array) -> tuple[Array, Array]:
        xp, starts = self.device.xp, passages.sentence_start
        if not len(start):
            return start, stop
        opened = xp.bincount(xp.searchsorted(starts, start, side="right") - 1, minlength=len(starts))
        closed = xp.bincount(xp.searchsorted(starts, stop), minlength=len(starts))
        wanted = xp.flatnonzero(xp.cumsum(opened - closed))
        return starts[wanted], starts[wanted + 1]

    @cached_property
    def lexicon(self) -> tagger.Lexicon:
        return load_lexicon(self.tokenizer, lexicon_forms(), lexicon_entries())

    @cached_property
    def tagger(self) -> Array:
        return self.device.put_aligned(shipped(ENGLISH, "tagger").view(np.int64))

    @cached_property
    def parser(self) -> Array:
        return self.device.put_aligned(shipped(ENGLISH, "parser").view(np.int64))


def surroundings(device: Device, occurrences: Occurrences, reach: int) -> tuple[Array, Array]:
    """The range of tokens within reach of each occurrence, in its own document."""
    return (
        device.xp.maximum(occurrences.first - reach, occurrences.document_start),
        device.xp.minimum(occurrences.last + 1 + reach, occurrences.document_stop),
    )

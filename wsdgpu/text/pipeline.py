"""The text pipelines. A model names the one that made its features, so none may ever change under its name."""

import math
from functools import cached_property

import numpy as np
import pyarrow as pa

from wsdgpu.core.device import Array, Device
from wsdgpu.core.errors import WsdError
from wsdgpu.text.given import given_text_batch
from wsdgpu.text.lexicon import lexicon_entries, lexicon_forms, load_lexicon
from wsdgpu.text.shipped import ENGLISH_WEIGHTS, shipped_array
from wsdgpu.text.tokenizer import TextBatch, Texts, Tokenizer
from wsdgpu_kernels.text import parser, tagger
from wsdgpu_kernels.text.annotated import Occurrences, Tokens
from wsdgpu_kernels.text.classifier import Sentences

ENGLISH = ENGLISH_WEIGHTS  # our tags, lemmas and relations, wherever the input gives none
NEUTRAL = "neutral-2"  # tokens and sentences alone; a language's code may follow, as in "neutral-2:de"
FIRST_NEUTRAL = "neutral-1"  # the same, but "ß" is "ss"
UNIVERSAL = "universal-1"  # the input's own universal tags, lemmas and relations
PIPELINES = (ENGLISH, NEUTRAL, FIRST_NEUTRAL, UNIVERSAL)

# On a GPU each lane of a warp takes one sentence. On the CPU a new sentence takes the turn of each that ends.
SENTENCES_PER_WARP = 32
SENTENCES_PER_CPU_PROBLEM = 4096


class Pipeline:
    """Reads, tags and parses text on one device. Several threads may share it.

    Raises WsdError if `name` is none of PIPELINES. Only ENGLISH tags and parses; for the others those steps do nothing.
    """

    def __init__(self, name: str, device: Device) -> None:
        kind, _, self.language = name.partition(":")
        if kind not in PIPELINES:
            raise WsdError(f"this version of wsdgpu has no text pipeline {name!r}; a later one made the model")
        self.name = name
        self.device = device
        self.tokenizer = Tokenizer(device, keeps_sharp_s=kind == NEUTRAL)

    def read(self, table: pa.Table) -> TextBatch:
        """Return the tokens and sentences of documents or examples that all bring their own tokens, or all do not.

        Raises WsdError if the pipeline is UNIVERSAL and they do not.
        """
        texts = Texts.from_arrow(self.device, table["text"])
        if table["tokens"].null_count == 0:
            tag_column = {ENGLISH: "xpos", UNIVERSAL: "upos"}.get(self.name)
            return given_text_batch(self.tokenizer, texts, table["tokens"], tag_column)
        if self.name == UNIVERSAL:
            raise WsdError(
                "a model that learns from CoNLL-U's universal tags reads only CoNLL-U. "
                "For plain text, train with --language english or --language neutral"
            )
        return self.tokenizer.tokenize(texts)

    def tag(self, text_batch: TextBatch, start: Array, stop: Array) -> None:
        """Tag and lemmatize the whole sentences that overlap some ranges of tokens."""
        if self.name == ENGLISH:
            starts, stops = self._sentences(text_batch, start, stop)
            self._tag(text_batch, starts, stops, until=stops)

    def tag_ranges(self, text_batch: TextBatch, start: Array, stop: Array) -> None:
        """Tag and lemmatize some ranges of tokens, and no more of their sentences than that takes.

        The tagger goes from left to right, so it can leave a sentence at the last token that is wanted.
        """
        if self.name != ENGLISH or not len(start):
            return
        xp = self.device.xp
        starts, stops = self._sentences(text_batch, start, stop)
        # A sentence is left where its last range ends, unless some range goes on past the sentence.
        range_stops = xp.sort(stop)
        begun = xp.searchsorted(xp.sort(start), stops)
        ended = xp.searchsorted(range_stops, stops, side="right")
        self._tag(text_batch, starts, stops, until=xp.where(begun > ended, stops, range_stops[ended - 1]))

    def tag_around(self, text_batch: TextBatch, occurrences: Occurrences, reach: int) -> None:
        """Tag and lemmatize the sentences of some occurrences, and the tokens within `reach` of each."""
        start, stop = surroundings(self.device, occurrences, reach)
        self.tag_ranges(text_batch, start, self.device.xp.maximum(stop, occurrences.sentence_stop))

    def parse(self, text_batch: TextBatch, occurrences: Occurrences) -> None:
        """Find the heads and dependents of occurrences whose sentences are tagged already."""
        if self.name != ENGLISH:
            return
        first = occurrences.first
        stop = occurrences.last + 1
        wanted = self.device.xp.zeros(len(text_batch.start), np.uint8)
        wanted[self.device.ranges(first, stop - first)[0]] = 1
        self._parse(text_batch, *self._sentences(text_batch, first, stop), wanted)

    def annotate(self, text_batch: TextBatch, occurrences: Occurrences, reach: int) -> None:
        """Tag and parse what features need of occurrences: their sentences, and the tags `reach` tokens around."""
        self.tag_around(text_batch, occurrences, reach)
        self.parse(text_batch, occurrences)

    def annotate_all(self, text_batch: TextBatch) -> None:
        """Tag and parse every sentence."""
        if self.name != ENGLISH:
            return
        starts = text_batch.sentence_start[:-1]
        stops = text_batch.sentence_start[1:]
        self._tag(text_batch, starts, stops, until=stops)
        self._parse(text_batch, starts, stops, self.device.xp.ones(len(text_batch.start), np.uint8))

    @cached_property
    def lexicon(self) -> tagger.Lexicon:
        """The English lexicon, on the device."""
        return load_lexicon(self.tokenizer, lexicon_forms(), lexicon_entries())

    @cached_property
    def _tagger_weights(self) -> Array:
        return self.device.put_aligned(shipped_array(ENGLISH, "tagger").view(np.int64))

    @cached_property
    def _parser_weights(self) -> Array:
        return self.device.put_aligned(shipped_array(ENGLISH, "parser").view(np.int64))

    def _tag(self, text_batch: TextBatch, starts: Array, stops: Array, until: Array) -> None:
        tokens = text_batch.tokens
        is_given = text_batch.has_lemma
        given_lemmas = None if is_given is None else tokens.lemma[is_given]
        run_tagger(self.device, tokens, starts, stops, until, self.lexicon, self._tagger_weights)
        if is_given is not None:
            tokens.lemma[is_given] = given_lemmas

    def _parse(self, text_batch: TextBatch, starts: Array, stops: Array, wanted: Array) -> None:
        if text_batch.has_lemma is not None:
            # A sentence that came with a parse keeps it.
            arcs_before = self.device.offsets(text_batch.tokens.head != 0)
            unparsed = arcs_before[starts] == arcs_before[stops]
            starts = starts[unparsed]
            stops = stops[unparsed]
        run_parser(self.device, text_batch.tokens, starts, stops, wanted, self._parser_weights)

    def _sentences(self, text_batch: TextBatch, start: Array, stop: Array) -> tuple[Array, Array]:
        """The starts and stops of the sentences that overlap some ranges of tokens, in order and each once."""
        if not len(start):
            return start, stop
        xp = self.device.xp
        edges = text_batch.sentence_start
        opened = xp.bincount(text_batch.sentence_of(self.device, start), minlength=len(edges))
        closed = xp.bincount(xp.searchsorted(edges, stop), minlength=len(edges))
        overlapped = xp.flatnonzero(xp.cumsum(opened - closed))
        return edges[overlapped], edges[overlapped + 1]


def run_tagger(
    device: Device, tokens: Tokens, starts: Array, stops: Array, until: Array, lexicon: tagger.Lexicon, weights: Array
) -> tagger.Lookups:
    """Tag and lemmatize each sentence up to its token `until`. Return what the lexicon says of those tokens."""
    lookups = tagger.Lookups(*device.xp.empty((3, len(tokens.word)), np.int32))
    problems, sentences = _as_problems(device, starts, stops)
    device.run(tagger.tag_sentences, problems, sentences, until, tokens, lexicon, weights, lookups)
    return lookups


def run_parser(device: Device, tokens: Tokens, starts: Array, stops: Array, wanted: Array, weights: Array) -> None:
    """Parse tagged sentences, as far as it takes to know the arcs of the tokens at which `wanted` is 1."""
    problems, sentences = _as_problems(device, starts, stops)
    device.run(parser.parse_sentences, problems, sentences, tokens, weights, new_forest(device, len(wanted)), wanted)


def new_forest(device: Device, tokens: int) -> parser.Forest:
    """Return the parser's scratch columns for a number of tokens."""
    below, outer_left, outer_right, relations = device.xp.empty((4, tokens), np.int32)
    return parser.Forest(below, outer_left, outer_right, relations, device.xp.empty(tokens, np.int64))


def _as_problems(device: Device, starts: Array, stops: Array) -> tuple[int, Sentences]:
    per_problem = SENTENCES_PER_WARP if device.is_gpu else SENTENCES_PER_CPU_PROBLEM
    return math.ceil(len(starts) / per_problem), Sentences(starts, stops, per_problem)


def surroundings(device: Device, occurrences: Occurrences, reach: int) -> tuple[Array, Array]:
    """Return the start and stop of the tokens within `reach` of each occurrence, in its own document."""
    start = device.xp.maximum(occurrences.first - reach, occurrences.document_start)
    stop = device.xp.minimum(occurrences.last + 1 + reach, occurrences.document_stop)
    return start, stop

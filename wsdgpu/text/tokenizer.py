"""Tokens and sentences of a batch of texts, as columns on a device."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import string_bytes
from wsdgpu.core.device import Array, Device
from wsdgpu.core.errors import WsdError
from wsdgpu_kernels.text import sentences, tokens
from wsdgpu_kernels.text.annotated import Occurrences, Tokens

MOST_BATCH_BYTES = 2**31 - 1


class Texts(NamedTuple):
    """Valid UTF-8 texts end to end, on a device."""

    data: Array
    offsets: Array

    @classmethod
    def from_arrow(cls, device: Device, column: pa.Array | pa.ChunkedArray) -> "Texts":
        data, offsets = string_bytes(column)
        if len(data) > MOST_BATCH_BYTES:
            raise WsdError("a batch of text must be under 2 GB")
        return cls(device.put(data), device.put(offsets))


@dataclass
class Passages:
    """A batch of texts with all that is known of their tokens."""

    texts: Texts
    start: Array  # of each token, in the batch's bytes
    end: Array
    tokens: Tokens
    first_token: Array  # of each text, and the number of tokens
    sentence_start: Array  # likewise, of each sentence
    has_lemma: Array = None  # for each token, if the input came with annotation

    def occurrences(self, device: Device, first: Array, last: Array) -> Occurrences:
        xp = device.xp
        text = self.text_of(device, first)
        start = self.sentence_start[xp.searchsorted(self.sentence_start, first, side="right") - 1]
        stop = self.sentence_start[xp.searchsorted(self.sentence_start, last, side="right")]
        return Occurrences(first, last, start, stop, self.first_token[text], self.first_token[text + 1])

    def text_of(self, device: Device, token: Array) -> Array:
        return device.xp.searchsorted(self.first_token, token, side="right") - 1


class Tokenizer:
    def __init__(self, device: Device, alphabet: tokens.Alphabet) -> None:
        self.device = device
        self.alphabet = alphabet

    def tokenize(self, texts: Texts) -> Passages:
        xp = self.device.xp
        start, end, first_token = self._split(texts)
        spellings = self.spell(texts.data, start, end)
        opens_text = xp.zeros(len(start) + 1, np.uint8)
        opens_text[first_token] = 1
        opens = xp.ones(len(start) + 1, np.uint8)
        self.device.run(sentences.mark_openings, len(start), texts.data, start, end, spellings.shape, opens_text, opens)
        return self.passages(texts, start, end, spellings, first_token, opens)

    def passages(
        self, texts: Texts, start: Array, end: Array, spellings: tokens.Spellings, first_token: Array, opens: Array
    ) -> Passages:
        xp, count = self.device.xp, len(start)
        columns = Tokens(
            *spellings,
            tag=xp.zeros(count, np.uint8),
            lemma=spellings.word.copy(),
            head=xp.zeros(count, np.int32),
            relation=xp.zeros(count, np.uint8),
        )
        return Passages(texts, start, end, columns, first_token, self._sentence_starts(spellings.word, opens))

    def spell(self, data: Array, start: Array, end: Array) -> tokens.Spellings:
        xp, count = self.device.xp, len(start)
        spellings = tokens.Spellings(xp.empty(count, np.int64), xp.empty(count, np.int64), xp.empty(count, np.uint8))
        self.device.run(tokens.spell, count, data, start, end, self.alphabet, spellings)
        return spellings

    def spell_whole(self, column: pa.Array) -> tokens.Spellings:
        """Describe each string as one token."""
        data, offsets = Texts.from_arrow(self.device, column)
        return self.spell(data, offsets[:-1].astype(np.int32), offsets[1:].astype(np.int32))

    def _split(self, texts: Texts) -> tuple[Array, Array, Array]:
        device, xp, size = self.device, self.device.xp, self.device.piece_bytes
        text_start, text_stop = texts.offsets[:-1], texts.offsets[1:]
        piece_counts = (text_stop - text_start + size - 1) // size
        step, text = device.ranges(0 * piece_counts, piece_counts)
        piece_start = text_start[text] + step * size
        pieces = tokens.Pieces(
            piece_start, xp.minimum(piece_start + size, text_stop[text]), text_start[text], text_stop[text]
        )
        bounds = xp.empty(2 * len(texts.data), np.int32)
        first, counts = xp.empty(len(text), np.int64), xp.empty(len(text), np.int64)
        device.run(tokens.split, len(text), texts.data, pieces, self.alphabet, bounds, first, counts)
        first_token = device.offsets(counts)
        start, end = xp.empty((2, int(first_token[-1])), np.int32)
        device.run(tokens.gather, len(text), bounds, first, first_token, start, end)
        return start, end, first_token[device.offsets(piece_counts)]

    def _sentence_starts(self, word: Array, opens: Array) -> Array:
        device, xp = self.device, self.device.xp
        starts = xp.flatnonzero(opens.view(np.bool_))
        run_ons = xp.flatnonzero(starts[1:] - starts[:-1] > sentences.RUN_ON)
        if not len(run_ons):
            return starts
        first, stop = starts[run_ons], starts[run_ons + 1]
        late, owner = device.ranges(first + sentences.RUN_ON, stop - first - sentences.RUN_ON)
        device.run(sentences.cut_run_ons, len(late), late, first[owner], stop[owner], word, opens)
        return xp.flatnonzero(opens.view(np.bool_))


def characters_before(device: Device, data: Array, places: Array) -> Array:
    """The number of characters before each of some bytes."""
    xp, block = device.xp, 64

    def count(start: Array, stop: Array) -> Array:
        counts = xp.empty(len(start), np.int64)
        device.run(tokens.count_characters, len(start), data, start, stop, counts)
        return counts

    edges = xp.arange(0, len(data) + 1, block)
    places = places.astype(np.int64)
    return device.offsets(count(edges[:-1], edges[1:]))[places // block] + count(places // block * block, places)

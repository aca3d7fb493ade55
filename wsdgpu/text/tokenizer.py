"""Tokens and sentences of a batch of texts, as columns on a device."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import string_bytes
from wsdgpu.core.device import Array, Device
from wsdgpu.core.errors import WsdError
from wsdgpu.text.alphabet import alphabet_with_sharp_s, byte_pairs, shipped_alphabet
from wsdgpu_kernels.text import sentences, spelling, splitting, tokens
from wsdgpu_kernels.text.annotated import Occurrences, Tokens
from wsdgpu_kernels.text.spelling import Spellings

MOST_BATCH_BYTES = 2**31 - 1  # The places of tokens are int32.
COUNTED_BLOCK_BYTES = 64


class Texts(NamedTuple):
    """Valid UTF-8 texts end to end, on a device."""

    data: Array  # the bytes
    offsets: Array  # where each text starts, and where the last ends

    @classmethod
    def from_arrow(cls, device: Device, column: pa.Array | pa.ChunkedArray) -> "Texts":
        """Put a column of strings on a device. Raises WsdError if it has 2 GB or more."""
        data, offsets = string_bytes(column)
        if len(data) > MOST_BATCH_BYTES:
            raise WsdError("a batch of text must be under 2 GB")
        return cls(device.put(data), device.put(offsets))


@dataclass
class TextBatch:
    """A batch of texts with all that is known of their tokens. Tokens are numbered through the whole batch."""

    texts: Texts
    start: Array  # the byte of the batch at which each token starts
    end: Array
    tokens: Tokens
    first_token: Array  # of each text, and then the number of tokens
    sentence_start: Array  # the first token of each sentence, and then the number of tokens
    has_lemma: Array = None  # if the input came with annotation: whether it gave each token a lemma

    def occurrences(self, device: Device, first: Array, last: Array) -> Occurrences:
        """Return the occurrences that run from the tokens `first` to the tokens `last`, which they include."""
        text = self.text_of(device, first)
        sentence_start = self.sentence_start[self.sentence_of(device, first)]
        sentence_stop = self.sentence_start[self.sentence_of(device, last) + 1]
        return Occurrences(
            first, last, sentence_start, sentence_stop, self.first_token[text], self.first_token[text + 1]
        )

    def text_of(self, device: Device, token: Array) -> Array:
        """Return the number of the text that each of some tokens is in."""
        return device.xp.searchsorted(self.first_token, token, side="right") - 1

    def sentence_of(self, device: Device, token: Array) -> Array:
        """Return the number of the sentence that each of some tokens is in."""
        return device.xp.searchsorted(self.sentence_start, token, side="right") - 1


class Tokenizer:
    """Cuts texts into tokens and sentences on one device. Several threads may share it."""

    def __init__(self, device: Device, *, keeps_sharp_s: bool = False) -> None:
        self.device = device
        self.host_alphabet = alphabet_with_sharp_s() if keeps_sharp_s else shipped_alphabet()
        self.alphabet = tokens.Alphabet(*map(device.put, self.host_alphabet))
        self._byte_pairs = device.put(byte_pairs())

    def tokenize(self, texts: Texts) -> TextBatch:
        """Return the tokens and sentences of some texts, with no tags yet."""
        start, end, first_token = self.split(texts)
        return self.with_sentences(texts, start, end, self.spell(texts.data, start, end), first_token)

    def with_sentences(
        self, texts: Texts, start: Array, end: Array, spellings: Spellings, first_token: Array
    ) -> TextBatch:
        """Return an untagged batch of tokens that are known already, and find its sentences."""
        xp = self.device.xp
        opens_text = xp.zeros(len(start) + 1, np.uint8)
        opens_text[first_token] = 1
        opens = xp.ones(len(start) + 1, np.uint8)
        self.device.run(sentences.mark_openings, len(start), texts.data, start, end, spellings.shape, opens_text, opens)
        return self.assemble(texts, start, end, spellings, first_token, opens)

    def assemble(
        self, texts: Texts, start: Array, end: Array, spellings: Spellings, first_token: Array, opens: Array
    ) -> TextBatch:
        """Return an untagged batch of tokens that are known already, with its run-on sentences cut.

        `opens` is 1 for each token that opens a sentence, and has one more 1 at its end.
        """
        xp = self.device.xp
        count = len(start)
        columns = Tokens(
            *spellings,
            tag=xp.zeros(count, np.uint8),
            lemma=spellings.word.copy(),
            head=xp.zeros(count, np.int32),
            relation=xp.zeros(count, np.uint8),
        )
        return TextBatch(texts, start, end, columns, first_token, self._sentence_starts(spellings.word, opens))

    def split(self, texts: Texts) -> tuple[Array, Array, Array]:
        """Return the byte at which each token starts, that at which it ends, and each text's first token."""
        device = self.device
        xp = device.xp
        pieces, first_piece = cut_pieces(device, texts, device.piece_bytes)
        count = len(pieces.start)
        bounds = xp.empty(2 * len(texts.data), np.int32)
        first_pair, token_counts = xp.empty((2, count), np.int64)
        device.run(
            splitting.split,
            count,
            texts.data,
            pieces,
            self.alphabet,
            self._byte_pairs,
            bounds,
            first_pair,
            token_counts,
        )
        first_token = device.offsets(token_counts)
        start, end = xp.empty((2, int(first_token[-1])), np.int32)
        device.run(splitting.close_gaps, count, bounds, first_pair, first_token, start, end)
        return start, end, first_token[first_piece]

    def spell(self, data: Array, start: Array, end: Array) -> Spellings:
        """Describe the tokens that run from the bytes `start` to the bytes `end` of `data`."""
        device = self.device
        count = len(start)
        word, affixes = device.xp.empty((2, count), np.int64)
        spellings = Spellings(word, affixes, device.xp.empty(count, np.uint8))
        device.run(spelling.load_ascii, count, data, start, self.alphabet, spellings)
        device.run(spelling.spell_ascii, count, start, end, spellings)
        device.run(spelling.spell, count, data, start, end, self.alphabet, spellings)
        return spellings

    def spell_whole(self, column: pa.Array) -> Spellings:
        """Describe each string of a column as one token."""
        data, offsets = Texts.from_arrow(self.device, column)
        edges = offsets.astype(np.int32)
        return self.spell(data, edges[:-1], edges[1:])

    def _sentence_starts(self, word: Array, opens: Array) -> Array:
        device = self.device
        xp = device.xp
        starts = xp.flatnonzero(opens.view(np.bool_))
        run_ons = xp.flatnonzero(starts[1:] - starts[:-1] > sentences.RUN_ON)
        if not len(run_ons):
            return starts
        first = starts[run_ons]
        stop = starts[run_ons + 1]
        late_tokens, run_on = device.ranges(first + sentences.RUN_ON, stop - first - sentences.RUN_ON)
        device.run(sentences.cut_run_ons, len(late_tokens), late_tokens, first[run_on], stop[run_on], word, opens)
        cuts = late_tokens[opens[late_tokens] != 0]
        return xp.sort(xp.concatenate([starts, cuts]))


def cut_pieces(device: Device, texts: Texts, size: int) -> tuple[splitting.Pieces, Array]:
    """Cut texts into pieces of up to `size` bytes. Also return each text's first piece, and then their number."""
    text_start = texts.offsets[:-1]
    text_stop = texts.offsets[1:]
    counts = (text_stop - text_start + size - 1) // size
    number_in_text, text = device.ranges(0 * counts, counts)
    start = text_start[text] + number_in_text * size
    stop = device.xp.minimum(start + size, text_stop[text])
    return splitting.Pieces(start, stop, text_start[text], text_stop[text]), device.offsets(counts)


def characters_before(device: Device, data: Array, places: Array) -> Array:
    """Return how many characters of the UTF-8 `data` come before each of the bytes `places`."""
    xp = device.xp

    def count(start: Array, stop: Array) -> Array:
        counts = xp.empty(len(start), np.int64)
        device.run(tokens.count_characters, len(start), data, start, stop, counts)
        return counts

    edges = xp.arange(0, len(data) + 1, COUNTED_BLOCK_BYTES)
    before_block = device.offsets(count(edges[:-1], edges[1:]))
    places = places.astype(np.int64)
    block = places // COUNTED_BLOCK_BYTES
    return before_block[block] + count(edges[block], places)

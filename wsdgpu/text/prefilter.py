"""Dropping the text that is far from any form of a few words, before it is tokenized."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import arrow_numbers, numbers, strings
from wsdgpu.core.device import Array
from wsdgpu.core.schemas import DOCUMENTS, MARGIN_TOKENS
from wsdgpu.text.alphabet import folded, shipped_alphabet
from wsdgpu.text.excerpts import bytes_between
from wsdgpu.text.pipeline import UNIVERSAL, Pipeline
from wsdgpu.text.tokenizer import Texts, Tokenizer, cut_pieces
from wsdgpu_kernels.text import scanning
from wsdgpu_kernels.text.tokens import IDEOGRAPH, KIND

PIECE_BYTES = 512  # Text is kept or dropped in pieces of this size.
# The search is for the beginnings of forms, as long as its bits allow. Shorter ones would match nearly everywhere.
PREFIX_LENGTHS = (8, 7, 6, 5, 4)


class Prefilter:
    """Keeps the text around each place where one of some spellings may stand. Several threads may share one.

    It compares characters as the tokenizer folds them, so it misses no case or script. It takes about a dozen words.
    With more, nearly all text is near one of them, and it keeps everything.
    """

    def __init__(self, pipeline: Pipeline, spellings: Iterable[str]) -> None:
        self._device = pipeline.device
        self._alphabet = pipeline.tokenizer.alphabet
        self._patterns = None
        prefixes = _prefixes(_first_tokens(pipeline.tokenizer, spellings))
        if prefixes and pipeline.name != UNIVERSAL:
            masks, first_bits, last_bits = _patterns(prefixes)
            self._patterns = scanning.Patterns(self._device.put(masks), first_bits, last_bits)

    def narrow(self, documents: pa.Table) -> pa.Table:
        """Return parts of some DOCUMENTS, in which the spellings have the same occurrences in the same contexts.

        Only the columns text, own_start, own_end and tokens are sure to be there.
        """
        if self._patterns is None or documents["tokens"].null_count < len(documents):
            return documents
        device = self._device
        texts = Texts.from_arrow(device, documents["text"])
        start, stop = self._ranges_to_keep(texts)
        document = device.xp.searchsorted(texts.offsets, start, side="right") - 1
        dropped_before = device.get(start - texts.offsets[document])
        rows = device.get(document)
        columns = {
            "text": bytes_between(device, texts.data, start, stop),
            "own_start": arrow_numbers(numbers(documents["own_start"])[rows] - dropped_before),
            "own_end": arrow_numbers(numbers(documents["own_end"])[rows] - dropped_before),
            "tokens": pa.nulls(len(rows), DOCUMENTS.field("tokens").type),
        }
        return pa.Table.from_arrays(list(columns.values()), list(columns))

    def _ranges_to_keep(self, texts: Texts) -> tuple[Array, Array]:
        """Ranges of bytes that do not overlap, each within one text, with a full margin around every match."""
        device = self._device
        xp = device.xp
        pieces, first_piece = cut_pieces(device, texts, PIECE_BYTES)
        count = len(pieces.start)
        edge = xp.full(count + 1, len(texts.data), np.int64)
        found = xp.empty(count, np.uint8)
        tokens = xp.empty(count, np.int64)
        device.run(scanning.scan, count, texts.data, pieces, self._alphabet, self._patterns, edge, found, tokens)

        matched = xp.flatnonzero(found)
        text = xp.searchsorted(first_piece, matched, side="right") - 1
        tokens_before = device.offsets(tokens)
        margin = MARGIN_TOKENS + 1  # The outermost word may be cut.
        first = xp.searchsorted(tokens_before, tokens_before[matched] - margin, side="right") - 1
        stop = xp.searchsorted(tokens_before, tokens_before[matched + 1] + margin)
        first = xp.maximum(first, first_piece[text])
        stop = xp.minimum(stop, first_piece[text + 1])

        # Ranges are in order, so one that overlaps an earlier one overlaps the one just before it.
        is_gap = xp.ones(len(matched) + 1, np.bool_)
        is_gap[1:-1] = first[1:] >= stop[:-1]
        return edge[first[is_gap[:-1]]], edge[stop[is_gap[1:]]]


def _first_tokens(tokenizer: Tokenizer, spellings: Iterable[str]) -> set[str]:
    """The folded characters that each spelling's first token is compared by. Punctuation gives an empty string."""
    device = tokenizer.device
    text_batch = tokenizer.tokenize(Texts.from_arrow(device, strings(set(spellings))))
    first = text_batch.first_token[:-1][text_batch.first_token[:-1] < text_batch.first_token[1:]]
    tokens = bytes_between(device, text_batch.texts.data, text_batch.start[first], text_batch.end[first]).to_pylist()
    are_words = (text_batch.tokens.shape[first] & KIND <= IDEOGRAPH).tolist()
    pairs = zip(tokens, are_words, strict=True)
    return {folded(token, tokenizer.host_alphabet).rstrip(".") if is_word else "" for token, is_word in pairs}


def _prefixes(tokens: set[str]) -> list[str]:
    """Strings that fit the search's bits, one of which begins each token; or none, if there are no such strings."""
    if "" in tokens:
        return []
    for length in PREFIX_LENGTHS:
        prefixes: list[str] = []
        for prefix in sorted(token[:length] for token in tokens):
            # "bank" finds "banks" too.
            if not prefixes or not prefix.startswith(prefixes[-1]):
                prefixes.append(prefix)
        if sum(len(prefix) + 1 for prefix in prefixes) <= scanning.STATE_BITS:
            return prefixes
    return []


def _patterns(prefixes: list[str]) -> scanning.Patterns:
    masks = np.zeros(scanning.MASKS, np.int64)
    first_bits = last_bits = place = 0
    for prefix in prefixes:
        first_bits |= 1 << place
        for character in prefix:
            masks[ord(character) % scanning.MASKS] |= 1 << place
            place += 1
        last_bits |= 1 << place - 1
        place += 1
    masks[:0x80] |= masks[shipped_alphabet().folded[:0x80]]
    return scanning.Patterns(masks, first_bits, last_bits)

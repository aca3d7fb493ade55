"""Turning windows into batches of word pieces for an encoder, and finding the targets among the pieces."""

from collections.abc import Iterator
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from wsdgpu.core.arrays import numbers, offsets_of, spans_within
from wsdgpu.features.encoder_windows import Windows


class Batch(NamedTuple):
    """Some sequences of word pieces, and the targets in them."""

    pieces: np.ndarray  # (sequences, longest): the pieces' ids, with anything as padding
    is_real: np.ndarray  # (sequences, longest): false for padding
    windows: np.ndarray  # (targets,): the row of each target's window
    first: np.ndarray  # (targets,): the place of its first piece in the flattened `pieces`
    counts: np.ndarray  # (targets,): how many pieces it has


class EncoderInputs:
    """The sequences that an encoder must read for some windows, the shortest first.

    A sequence is the pieces of one text, between special pieces such as [CLS] and [SEP]. It holds at most
    `most_pieces`. A longer text is cut at its end or, if that would lose a target, around that target.
    `tokenizer` is a `tokenizers.Tokenizer` that neither pads nor truncates.
    """

    def __init__(self, tokenizer: Any, windows: Windows, most_pieces: int) -> None:
        is_special = tokenizer.encode("a").special_tokens_mask
        self._leading = is_special.index(0)
        self._trailing = is_special[::-1].index(0)

        distinct = windows.text.dictionary_encode()
        text = numbers(distinct.indices).astype(np.int64)
        encodings = tokenizer.encode_batch(distinct.dictionary.to_pylist())
        piece_counts = np.fromiter(map(len, encodings), np.int64)
        self._first_piece = offsets_of(piece_counts)
        self._pieces = np.fromiter(chain.from_iterable(map(attrgetter("ids"), encodings)), np.int64)
        spans = chain.from_iterable(map(attrgetter("offsets"), encodings))
        span_edges = np.fromiter(chain.from_iterable(spans), np.int64).reshape(-1, 2)
        text_lengths = numbers(pc.utf8_length(distinct.dictionary))
        first, stop = self._find_targets(windows, text, text_lengths, span_edges)

        # How many of its text's pieces are skipped before each target.
        room = most_pieces - self._trailing
        centered = np.minimum((first + stop - most_pieces) // 2, first - self._leading)
        skipped = np.minimum(centered, piece_counts[text] - most_pieces)
        skipped = np.where(stop > room, np.maximum(skipped, 0), 0)
        self._target_first = first - skipped
        self._target_counts = np.maximum(np.minimum(stop - skipped, room) - self._target_first, 0)

        lengths = np.minimum(piece_counts[text], most_pieces)
        self._order = np.lexsort((skipped, text, lengths))
        is_new = np.diff(text[self._order], prepend=-1) != 0
        is_new |= np.diff(skipped[self._order], prepend=-1) != 0
        self._first_target = np.append(np.flatnonzero(is_new), len(windows))
        one_of_each = self._order[is_new]
        self._text = text[one_of_each]
        self._skipped = skipped[one_of_each]
        self._lengths = lengths[one_of_each]

    def __len__(self) -> int:
        return len(self._lengths)

    def batches(self, batch_pieces: int) -> Iterator[Batch]:
        """Yield all sequences in batches of about so many pieces. Being sorted, they need little padding."""
        for span in spans_within(self._lengths, batch_pieces):
            # A few long sequences would pad all the short ones before them to their length.
            step = max(2 * batch_pieces // self._lengths[span.stop - 1], 1)
            for start in range(span.start, span.stop, step):
                yield self._batch(slice(start, min(start + step, span.stop)))

    def _find_targets(
        self, windows: Windows, text: np.ndarray, text_lengths: np.ndarray, span_edges: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each window, the range of its text's pieces that overlap the target."""
        # With all texts end to end, one binary search serves all targets.
        text_start = offsets_of(text_lengths + 1)
        span_edges = span_edges + np.repeat(text_start[:-1], np.diff(self._first_piece))[:, None]
        for back in range(1, self._trailing + 1):  # Special pieces come with the span (0, 0).
            span_edges[self._first_piece[1:] - back] += text_lengths[:, None]
        first = np.searchsorted(span_edges[:, 1], text_start[text] + windows.start, side="right")
        stop = np.searchsorted(span_edges[:, 0], text_start[text] + windows.end)
        return first - self._first_piece[text], stop - self._first_piece[text]

    def _batch(self, sequences: slice) -> Batch:
        text = self._text[sequences, None]
        lengths = self._lengths[sequences, None]
        column = np.arange(lengths.max())
        is_real = column < lengths
        source = self._first_piece[text] + column + self._skipped[sequences, None] * (column >= self._leading)
        from_end = self._first_piece[text + 1] - lengths + column
        source = np.where(column >= lengths - self._trailing, from_end, source)

        first_target = self._first_target[sequences.start : sequences.stop + 1]
        windows = self._order[first_target[0] : first_target[-1]]
        row = np.repeat(np.arange(len(text)), np.diff(first_target))
        first = row * len(column) + self._target_first[windows]
        return Batch(self._pieces[source * is_real], is_real, windows, first, self._target_counts[windows])

"""The text around each occurrence that an encoder reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import arrow_numbers, arrow_strings, numbers, string_bytes, strings
from wsdgpu.core.device import Array, Device
from wsdgpu.text.excerpts import text_between
from wsdgpu.text.pipeline import surroundings
from wsdgpu.text.tokenizer import TextBatch
from wsdgpu_kernels.text.annotated import Occurrences

# Stored models depend on these two.
WINDOW_TOKENS = 16  # to each side
WINDOW_CHARACTERS = 200  # to each side, so that junk such as a long URL costs little

# A longer sentence is read in parts of this many tokens, each with WINDOW_TOKENS more to each side.
SENTENCE_TOKENS = 128
SENTENCE_CHARACTERS = 1500  # to each side

# What `str.split` takes for white space, but for the plain space.
_ODD_SPACE = r"\t-\r\x1c-\x1f\x85\xa0\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}"
_UNTIDY_SPACE = f"[ {_ODD_SPACE}]{{2,}}|[{_ODD_SPACE}]"


@dataclass(frozen=True)
class Windows:
    """Columns on the host, with a row for each target. An encoder reads equal texts only once."""

    text: pa.Array
    start: np.ndarray  # of the target in its text, in characters
    end: np.ndarray

    def __len__(self) -> int:
        return len(self.start)

    def take(self, rows: np.ndarray) -> "Windows":
        """Return the windows with the given row numbers."""
        return Windows(self.text.take(arrow_numbers(rows)), self.start[rows], self.end[rows])

    @classmethod
    def join(cls, parts: Sequence["Windows"]) -> "Windows":
        """Return the rows of one or more parts, end to end."""
        return cls(
            pa.concat_arrays([part.text for part in parts]),
            np.concatenate([part.start for part in parts]),
            np.concatenate([part.end for part in parts]),
        )

    @classmethod
    def whole(cls, texts: Sequence[str]) -> "Windows":
        """Return windows whose targets are the whole texts."""
        lengths = np.array([len(text) for text in texts], np.int64)
        return cls(strings(texts), np.zeros_like(lengths), lengths)


def windows_of(device: Device, text_batch: TextBatch, occurrences: Occurrences) -> Windows:
    """Return a window of WINDOW_TOKENS to each side of each occurrence."""
    first, stop = surroundings(device, occurrences, WINDOW_TOKENS)
    return _cut_out(device, text_batch, occurrences, first, stop, WINDOW_CHARACTERS)


def sentences_of(device: Device, text_batch: TextBatch, occurrences: Occurrences) -> Windows:
    """Return each occurrence's sentence as its window, so that the words of a sentence share one text."""
    xp = device.xp
    part_start = occurrences.first - (occurrences.first - occurrences.sentence_start) % SENTENCE_TOKENS
    part_stop = xp.maximum(part_start + SENTENCE_TOKENS + WINDOW_TOKENS, occurrences.last + 1)
    first = xp.maximum(part_start - WINDOW_TOKENS, occurrences.sentence_start)
    stop = xp.minimum(part_stop, occurrences.sentence_stop)
    return _cut_out(device, text_batch, occurrences, first, stop, SENTENCE_CHARACTERS)


def _cut_out(
    device: Device, text_batch: TextBatch, occurrences: Occurrences, first: Array, stop: Array, most_characters: int
) -> Windows:
    """The tokens from `first` to `stop`, with plain spaces and at most so many characters in each of three parts."""
    data, offsets = string_bytes(text_between(device, text_batch, first, stop - 1))
    window_start = text_batch.start[first]
    target_start = offsets[:-1] + device.get(text_batch.start[occurrences.first] - window_start)
    target_end = offsets[:-1] + device.get(text_batch.end[occurrences.last] - window_start)

    # The same bytes, as three strings for each window: before the target, the target, and after it.
    edges = np.stack([offsets[:-1], target_start, target_end], axis=1)
    parts = arrow_strings(data, np.append(edges, offsets[-1]))
    parts = pc.replace_substring_regex(parts, _UNTIDY_SPACE, " ")
    left_rows = 3 * np.arange(len(edges))
    left = pc.utf8_ltrim(parts.take(arrow_numbers(left_rows)), " ")
    target = pc.utf8_trim(parts.take(arrow_numbers(left_rows + 1)), " ")
    right = pc.utf8_rtrim(parts.take(arrow_numbers(left_rows + 2)), " ")

    left = pc.utf8_slice_codeunits(left, -most_characters)
    target = pc.utf8_slice_codeunits(target, 0, most_characters)
    right = pc.utf8_slice_codeunits(right, 0, most_characters)
    text = pc.binary_join_element_wise(left, target, right, strings([""])[0])
    start = numbers(pc.utf8_length(left))
    return Windows(text, start, start + numbers(pc.utf8_length(target)))

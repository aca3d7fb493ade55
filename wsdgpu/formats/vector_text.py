"""Word vectors in the text formats of word2vec, fastText and GloVe."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from wsdgpu.formats.streams.losses import Loss, LossError, Place, refuse
from wsdgpu.formats.streams.sources import PathLike, find_source
from wsdgpu.formats.streams.stream import Stream, open_stream

MAX_WORDS = 200_000  # Files list the commonest words first, and a model holds a copy of those that it uses.
MAX_DIMENSIONS = 1024
_NUMBER = re.compile(r"-?\d[\d.e-]*")


def read_vector_text(path: PathLike) -> tuple[list[str], np.ndarray]:
    """Return the first words of a file, and a row of float32 for each. Raises InputError for a bad line."""
    words: list[str] = []
    rows: list[np.ndarray] = []
    with open_stream(find_source(path), on_loss=_refuse_binary) as stream:
        for place, fields in islice(_lines(stream), MAX_WORDS + 1):
            is_header = not words and len(fields) == 2 and all(map(str.isdecimal, fields))  # as word2vec writes
            if is_header:
                continue
            dimensions = len(rows[0]) if rows else len(fields) - 1
            rows.append(_vector(fields, dimensions, place))
            words.append(" ".join(fields[:-dimensions]))  # GloVe has words with spaces.
    if len(rows) < 2:
        raise stream.error("holds fewer than two vectors")
    return words, np.array(rows)


def _refuse_binary(loss: Loss) -> None:
    if loss.kind == "bytes":
        raise LossError(loss.file, loss.line, "not UTF-8 text; vectors must be in text form")
    refuse(loss)


def _lines(stream: Stream) -> Iterator[tuple[Place, list[str]]]:
    lines = (line for block in stream.lines() for line in block.splitlines())
    for number, line in enumerate(lines, 1):
        content = line.decode().replace("\t", " ").strip(" ")
        if content:
            yield Place(stream.name, number), content.split(" ")


def _vector(fields: list[str], dimensions: int, place: Place) -> np.ndarray:
    has_more_numbers = len(fields) > dimensions + 1 and _NUMBER.fullmatch(fields[-dimensions - 1])
    if not 0 < dimensions <= MAX_DIMENSIONS or len(fields) <= dimensions or has_more_numbers:
        raise place.error(f"expected a word and as many numbers as on the first line, {MAX_DIMENSIONS} at most")
    try:
        vector = np.array(fields[-dimensions:], np.float32)
    except ValueError as error:
        raise place.error(f"expected a word and then numbers ({error})") from None
    if not np.isfinite(vector).all():
        raise place.error("a number is not finite")
    return vector

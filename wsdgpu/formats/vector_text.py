"""Word vectors in the text formats of word2vec, fastText and GloVe."""

import os
import re
from itertools import islice

import numpy as np

from wsdgpu.core.errors import WsdError

# Files list the commonest words first, and a model holds a copy of those that it uses.
MOST_WORDS, MOST_DIMENSIONS = 200_000, 1024


def read_vector_text(path: str | os.PathLike[str]) -> tuple[list[str], np.ndarray]:
    words, rows = list[str](), list[np.ndarray]()
    with open(path, encoding="utf-8-sig") as file:
        try:
            lines = (
                (number, fields)
                for number, line in enumerate(file, 1)
                if (fields := line.replace("\t", " ").strip(" \n").split(" ")) != [""]
            )
            for number, fields in islice(lines, MOST_WORDS + 1):
                if not words and len(fields) == 2 and all(field.isdecimal() for field in fields):
                    continue  # word2vec's header
                size = len(rows[0]) if rows else len(fields) - 1
                rows.append(_numbers(fields, size, f"{path}, line {number}"))
                words.append(" ".join(fields[:-size]))  # GloVe has words with spaces.
        except UnicodeError as error:
            raise WsdError(f"{path}: not UTF-8 text; vectors must be in text form, and uncompressed") from error
    if len(rows) < 2:
        raise WsdError(f"{path}: holds fewer than two vectors")
    return words, np.array(rows)


def _numbers(fields: list[str], size: int, place: str) -> np.ndarray:
    has_more = len(fields) > size + 1 and re.fullmatch(r"-?\d[\d.e-]*", fields[-size - 1])
    if not 0 < size <= MOST_DIMENSIONS or len(fields) <= size or has_more:
        raise WsdError(f"{place}: expected a word and as many numbers as on the first line, {MOST_DIMENSIONS} at most")
    try:
        row = np.array(fields[-size:], np.float32)
    except ValueError as error:
        raise WsdError(f"{place}: expected a word and then numbers ({error})") from None
    if not np.isfinite(row).all():
        raise WsdError(f"{place}: a number is not finite")
    return row

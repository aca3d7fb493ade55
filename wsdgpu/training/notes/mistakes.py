"""Noting which labeled examples were misjudged when held out, without keeping any of their text.

A word's examples are sorted by a checksum, and the notes give places in that order. Someone who has the same examples,
in whatever order or format, can sort them again. The places say nothing to anyone else.
"""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

MOST_NOTED = 200  # for one word
FINGERPRINTS = 1 << 16  # enough to tell one set of examples from another, and too few to guess a text by


def checksums(examples: pa.Table) -> np.ndarray:
    """Return a number for each of some EXAMPLES that depends on its text, its span and its senses."""
    texts = examples["text"].cast(pa.large_binary()).to_pylist()
    rows = zip(texts, examples["start"].to_pylist(), examples["senses"].to_pylist(), strict=True)
    return np.array([zlib.crc32(text + f"{start}{senses}".encode()) for text, start, senses in rows], np.int64)


def note_mistakes(own_checksums: np.ndarray, guesses: np.ndarray, is_wrong: np.ndarray) -> dict[str, Any]:
    """Return one word's notes `fingerprint` and `mistakes`, which are pairs of a place and the sense that was guessed.

    All three arrays have an entry for each of the word's labeled examples.
    """
    order = np.argsort(own_checksums, kind="stable")
    places = np.flatnonzero(is_wrong[order])[:MOST_NOTED]
    mistakes = np.stack([places, guesses[order[places]]], axis=1)
    return {"fingerprint": int(own_checksums.sum() % FINGERPRINTS), "mistakes": mistakes.tolist()}


def noted_mistakes(
    notes: dict[str, Any] | None, examples: pa.Table, senses: Sequence[str]
) -> list[tuple[int, str]] | None:
    """Return the misjudged rows of one word's `examples`, each with its guess, or None if the notes are of others."""
    own_checksums = checksums(examples)
    if not notes or notes.get("fingerprint") != own_checksums.sum() % FINGERPRINTS:
        return None
    order = np.argsort(own_checksums, kind="stable").tolist()
    try:
        return [(order[place], senses[guess]) for place, guess in notes["mistakes"]]
    except (LookupError, TypeError, ValueError):  # The notes are damaged, or the fingerprints agree by chance.
        return None

"""Turning occurrences and their probabilities into records."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import arrow_numbers, offsets_of, strings
from wsdgpu.core.device import Array, Device
from wsdgpu.core.schemas import RANKED_SENSES
from wsdgpu.text.excerpts import text_between
from wsdgpu.text.tokenizer import Passages, characters_before
from wsdgpu.text.words import POS_OF_USE
from wsdgpu_kernels.text.annotated import Occurrences

SOURCES = ("expert", "fallback", "only-sense")
EXPERT, FALLBACK, ONLY_SENSE = range(3)


def _take(values: pa.Array, places: np.ndarray) -> pa.Array:
    """As in NumPy, -1 is the last place."""
    return values.take(arrow_numbers(places % max(len(values), 1)))


def _with_null(values: pa.Array) -> pa.Array:
    """The null comes last, where NO_WORD picks it."""
    return pa.concat_arrays([values.cast(pa.string()), pa.nulls(1, pa.string())])


def place_columns(
    device: Device, passages: Passages, occurrences: Occurrences, names: pa.ChunkedArray, offsets: np.ndarray
) -> tuple[dict[str, pa.Array], np.ndarray]:
    """`doc`, `start`, `end` and `text`, from each text's name and offset; and the text that each occurrence is in."""
    text = passages.text_of(device, occurrences.first)
    places = [passages.texts.offsets[text], passages.start[occurrences.first], passages.end[occurrences.last]]
    characters = characters_before(device, passages.texts.data, device.xp.concatenate(places))
    (origin, *span), text = device.get(characters).reshape(3, -1), device.get(text)
    written = text_between(device, passages, occurrences.first, occurrences.last).cast(pa.string())
    start, end = (arrow_numbers(edge - origin + offsets[text]) for edge in span)
    return {"doc": _take(names, text), "start": start, "end": end, "text": written}, text


def sentence_column(device: Device, passages: Passages, occurrences: Occurrences) -> pa.Array:
    return text_between(device, passages, occurrences.sentence_start, occurrences.sentence_stop - 1).cast(pa.string())


class Names(NamedTuple):
    """What records say of each word, and of each of its senses."""

    lemmas: pa.Array
    only_use: np.ndarray  # a place in POS_OF_USE, or 0 where the tag decides
    source: np.ndarray  # a place in SOURCES
    sense_counts: np.ndarray
    senses: dict[str, pa.Array]  # the column `sense`, and any that follow from it

    def followed_by(self, other: "Names") -> "Names":
        """`other` may have further columns. A sense that both have, such as a sense key, gets its values of them."""
        twin = pc.index_in(self.senses["sense"], other.senses["sense"])
        senses = {
            name: pa.concat_arrays([self.senses[name] if name in self.senses else values.take(twin), values])
            for name, values in other.senses.items()
        }
        counts = (np.concatenate(pair) for pair in zip(self[1:4], other[1:4], strict=True))
        return Names._make([pa.concat_arrays([self.lemmas, other.lemmas]), *counts, senses])


class AnswerColumns:
    def __init__(self, names: Names, device: Device) -> None:
        self.device, self._lemmas = device, _with_null(names.lemmas)
        self._senses = {name: _with_null(values) for name, values in names.senses.items()}
        self._first_sense, self._sense_counts = offsets_of(names.sense_counts), np.append(names.sense_counts, 0)
        self._only_use, self._source = np.append(names.only_use, 0), np.append(names.source, FALLBACK)
        self._pos_names, self._sources = _with_null(strings(POS_OF_USE[1:])), _with_null(strings(SOURCES))

    def uses(self, word: np.ndarray, tagged: np.ndarray) -> np.ndarray:
        return np.where(self._only_use[word] > 0, self._only_use[word], tagged)

    def __call__(self, word: np.ndarray, use: np.ndarray, probabilities: Array, top: int) -> dict[str, pa.Array]:
        """`lemma`, `pos`, `probability`, `source`, the senses' columns and, if `top` is above 0, `ranked`."""
        get, best = self.device.get, probabilities.argmax(axis=1)
        sense = self._first_sense[word] + get(best)
        columns = {
            "lemma": _take(self._lemmas, word),
            "pos": _take(self._pos_names, use - 1),
            "probability": arrow_numbers(get(probabilities[self.device.xp.arange(len(word)), best])),
            "source": _take(self._sources, self._source[word]),
            **{name: _take(values, sense) for name, values in self._senses.items()},
        }
        return columns | ({"ranked": self._ranked(word, get(probabilities), top)} if top else {})

    def _ranked(self, word: np.ndarray, probabilities: np.ndarray, top: int) -> pa.Array:
        order = np.argsort(-probabilities, axis=1, kind="stable")[:, :top]
        counts = np.minimum(self._sense_counts[word], top)
        row, rank = np.nonzero(np.arange(order.shape[1]) < counts[:, None])
        sense = order[row, rank]
        parts = [
            _take(self._senses["sense"], self._first_sense[word[row]] + sense),
            arrow_numbers(probabilities[row, sense]),
        ]
        pairs = pa.StructArray.from_arrays(parts, fields=list(RANKED_SENSES.type.value_type))
        return pa.ListArray.from_arrays(arrow_numbers(offsets_of(counts).astype(np.int32)), pairs)

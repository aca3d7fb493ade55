"""Turning occurrences and their probabilities into records."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from wsdgpu.arrays import arrow_numbers, offsets_of, strings
from wsdgpu.device import Array, Device
from wsdgpu.model import Model
from wsdgpu.schemas import RANKED_SENSES
from wsdgpu.text.excerpts import text_between
from wsdgpu.text.tokenizer import Passages, characters_before
from wsdgpu.words import NO_WORD, POS_OF_USE
from wsdgpu_kernels.annotated import Occurrences


def _take(values: pa.Array, places: np.ndarray) -> pa.Array:
    """As in NumPy, -1 is the last place."""
    return values.take(arrow_numbers(places % max(len(values), 1)))


def _with_null(values: Iterable[str]) -> pa.Array:
    """The null comes last, where NO_WORD picks it."""
    return pa.concat_arrays([strings(values).cast(pa.string()), pa.nulls(1, pa.string())])


def place_columns(
    device: Device, passages: Passages, occurrences: Occurrences, names: pa.ChunkedArray, offsets: np.ndarray
) -> tuple[list[pa.Array], np.ndarray]:
    """`doc`, `start`, `end` and `text`, from each text's name and offset; and the text that each occurrence is in."""
    text = passages.text_of(device, occurrences.first)
    places = [passages.texts.offsets[text], passages.start[occurrences.first], passages.end[occurrences.last]]
    characters = characters_before(device, passages.texts.data, device.xp.concatenate(places))
    (origin, *span), text = device.get(characters).reshape(3, -1), device.get(text)
    written = text_between(device, passages, occurrences.first, occurrences.last).cast(pa.string())
    return [_take(names, text), *(arrow_numbers(edge - origin + offsets[text]) for edge in span), written], text


def sentence_column(device: Device, passages: Passages, occurrences: Occurrences) -> pa.Array:
    return text_between(device, passages, occurrences.sentence_start, occurrences.sentence_stop - 1).cast(pa.string())


class AnswerColumns:
    def __init__(self, model: Model, device: Device) -> None:
        self.device = device
        self._lemmas = _with_null(word.lemma for word in model.words)
        self._senses = _with_null(sense for word in model.words for sense in word.senses)
        self._first_sense, self._sense_counts = offsets_of(model.sense_counts), np.append(model.sense_counts, 0)
        self._only_use = np.array(
            [POS_OF_USE.index(word.pos) if len(word.pos) == 1 else 0 for word in model.words] + [0]
        )
        self._pos_names, self._sources = _with_null(POS_OF_USE[1:]), _with_null(["expert", "fallback"])

    def __call__(self, word: Array, use: Array, probabilities: Array, top: int) -> list[pa.Array]:
        """`lemma`, `pos`, `sense`, `probability`, `source` and, if `top` is above 0, `ranked`."""
        get = self.device.get
        word, best, probability = get(word), get(probabilities.argmax(axis=1)), get(probabilities.max(axis=1))
        columns = [
            _take(self._lemmas, word),
            _take(self._pos_names, np.where(self._only_use[word] > 0, self._only_use[word], get(use)) - 1),
            _take(self._senses, self._first_sense[word] + best),
            arrow_numbers(probability),
            _take(self._sources, (word == NO_WORD).astype(np.int64)),
        ]
        return [*columns, self._ranked(word, get(probabilities), top)] if top else columns

    def _ranked(self, word: np.ndarray, probabilities: np.ndarray, top: int) -> pa.Array:
        order = np.argsort(-probabilities, axis=1, kind="stable")[:, :top]
        counts = np.minimum(self._sense_counts[word], top)
        row, rank = np.nonzero(np.arange(order.shape[1]) < counts[:, None])
        sense = order[row, rank]
        parts = [_take(self._senses, self._first_sense[word[row]] + sense), arrow_numbers(probabilities[row, sense])]
        pairs = pa.StructArray.from_arrays(parts, fields=list(RANKED_SENSES.type.value_type))
        return pa.ListArray.from_arrays(arrow_numbers(offsets_of(counts).astype(np.int32)), pairs)

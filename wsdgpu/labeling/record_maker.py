"""Turning occurrences and their likeliest senses into the columns of records.

Strings that many records share, such as senses and the names of documents, stay codes.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import arrow_numbers, flat, offsets_of, strings
from wsdgpu.core.device import Array, Device
from wsdgpu.core.schemas import END_IN_SENTENCE, RANKED_SENSES, SENTENCE, START_IN_SENTENCE, SUPERSENSE_PROBABILITY
from wsdgpu.formats.writers.codes import coded, without_unused
from wsdgpu.text.excerpts import text_between
from wsdgpu.text.tokenizer import TextBatch, characters_before
from wsdgpu.text.words import POS_OF_COARSE_TAG
from wsdgpu_kernels.text.annotated import Occurrences

SOURCES = ("expert", "fallback", "only-sense")
EXPERT, FALLBACK, ONLY_SENSE = range(3)
LINE_END = r"[ \t]*[\r\n\x{2028}\x{2029}]\s*"  # with the spaces around it


class Choices(NamedTuple):
    """The likeliest senses of some occurrences, on the host. Both arrays are [occurrences, ranks], the best first."""

    senses: np.ndarray  # each a place among its word's senses; ranks past the word's last sense mean nothing
    probabilities: np.ndarray
    supersense_probability: np.ndarray | None = None  # [occurrences], if it was asked for; NaN where there is none
    familiarity: np.ndarray | None = None  # likewise

    @classmethod
    def none(cls, count: int, ranks: int) -> "Choices":
        """The choices of `count` occurrences that have no answer yet."""
        senses = np.zeros((count, ranks), np.int64)
        unknown = np.full(count, np.nan, np.float32)
        return cls(senses, np.zeros((count, ranks), np.float32), unknown, unknown.copy())

    @classmethod
    def likeliest(cls, device: Device, probabilities: Array, ranks: int) -> "Choices":
        """Choose up to `ranks` senses from each row of probabilities on the device. Of equal ones, the first wins."""
        if ranks == 1:
            best = probabilities.argmax(axis=1)
            best_probability = probabilities[device.xp.arange(len(best)), best]
            return cls(device.get(best)[:, None], device.get(best_probability)[:, None])
        on_host = device.get(probabilities)
        order = np.argsort(-on_host, axis=1, kind="stable")[:, :ranks]
        return cls(order, np.take_along_axis(on_host, order, axis=1))

    def fill(self, rows: np.ndarray, found: "Choices") -> None:
        """Set some rows to `found`, which may have fewer ranks."""
        ranks = found.senses.shape[1]
        self.senses[rows, :ranks] = found.senses
        self.probabilities[rows, :ranks] = found.probabilities
        if self.supersense_probability is not None and found.supersense_probability is not None:
            self.supersense_probability[rows] = found.supersense_probability
        if self.familiarity is not None and found.familiarity is not None:
            self.familiarity[rows] = found.familiarity


@dataclass(frozen=True)
class Names:
    """What records say of each word, and of each of its senses."""

    lemmas: pa.Array
    fixed_tag: np.ndarray  # a place in POS_OF_COARSE_TAG, or 0 where the tag decides
    source: np.ndarray  # a place in SOURCES
    sense_counts: np.ndarray
    senses: dict[str, pa.Array]  # the column `sense`, and any that follow from it, such as `synset`

    def followed_by(self, other: "Names") -> "Names":
        """Join two lists of words, of which `other` may have more columns for its senses.

        One of our senses gets a value in those columns if `other` has the same sense, as with a WordNet sense key.
        """
        place_in_other = pc.index_in(self.senses["sense"], other.senses["sense"])
        senses = {}
        for name, theirs in other.senses.items():
            ours = self.senses[name] if name in self.senses else theirs.take(place_in_other)
            senses[name] = pa.concat_arrays([ours, theirs])
        return Names(
            pa.concat_arrays([self.lemmas, other.lemmas]),
            np.concatenate([self.fixed_tag, other.fixed_tag]),
            np.concatenate([self.source, other.source]),
            np.concatenate([self.sense_counts, other.sense_counts]),
            senses,
        )


class AnswerColumns:
    """Makes the columns that hold the answers for the words in `names`.

    Every table here has one more entry at its end, which NO_WORD picks by being -1.
    """

    def __init__(self, names: Names) -> None:
        self._lemmas = _with_null(names.lemmas)
        self._lemma_codes = np.arange(len(self._lemmas), dtype=np.int32)
        self._senses = {name: _with_null(values) for name, values in names.senses.items()}
        self._first_sense = offsets_of(names.sense_counts)
        self._sense_counts = np.append(names.sense_counts, 0)
        self._fixed_tag = np.append(names.fixed_tag, 0).astype(np.uint8)
        self._source_codes = np.append(names.source, FALLBACK).astype(np.int32)
        self._sources = strings(SOURCES).cast(pa.string())
        self._pos_names = pa.concat_arrays([pa.nulls(1, pa.string()), strings(POS_OF_COARSE_TAG[1:]).cast(pa.string())])

    def coarse_tags(self, word: np.ndarray, tagged: np.ndarray) -> np.ndarray:
        """Each occurrence's place in POS_OF_COARSE_TAG: its word's if that has only one, or else its tag's."""
        fixed_tag = self._fixed_tag.take(word)
        return np.where(fixed_tag > 0, fixed_tag, tagged)

    def __call__(self, word: np.ndarray, coarse_tag: np.ndarray, choices: Choices, top: int) -> dict[str, pa.Array]:
        """Give `lemma`, `pos`, `probability`, `source`, the senses' columns and, if `top` is above 0, `ranked`."""
        sense = (self._first_sense.take(word) + choices.senses[:, 0]).astype(np.int32)
        columns = {
            "lemma": coded(self._lemmas, self._lemma_codes.take(word)),
            "pos": coded(self._pos_names, coarse_tag),
            "probability": arrow_numbers(choices.probabilities[:, 0]),
            "source": coded(self._sources, self._source_codes.take(word)),
        }
        for name, values in self._senses.items():
            columns[name] = coded(values, sense)
        if choices.supersense_probability is not None:
            columns[SUPERSENSE_PROBABILITY.name] = null_where_nan(choices.supersense_probability)
        if top:
            columns["ranked"] = self._ranked(word, choices)
        return columns

    def _ranked(self, word: np.ndarray, choices: Choices) -> pa.Array:
        ranks = choices.senses.shape[1]
        counts = np.minimum(self._sense_counts[word], ranks)
        row, rank = np.nonzero(np.arange(ranks) < counts[:, None])
        sense = self._first_sense[word[row]] + choices.senses[row, rank]
        sense_names = self._senses["sense"].take(arrow_numbers(sense))
        probabilities = arrow_numbers(choices.probabilities[row, rank])
        pairs = pa.StructArray.from_arrays([sense_names, probabilities], fields=list(RANKED_SENSES.type.value_type))
        return pa.ListArray.from_arrays(arrow_numbers(offsets_of(counts).astype(np.int32)), pairs)


def place_columns(
    device: Device, text_batch: TextBatch, occurrences: Occurrences, names: pa.ChunkedArray, offsets: np.ndarray
) -> tuple[dict[str, pa.Array], np.ndarray]:
    """Give the columns `doc`, `start`, `end` and `text`, and the text of the batch that each occurrence is in.

    `names` has each text's document, and `offsets` the characters of that document which come before the text.
    """
    count = len(occurrences.first)
    edges = [text_batch.start[occurrences.first], text_batch.end[occurrences.last], text_batch.texts.offsets[:-1]]
    characters = device.get(characters_before(device, text_batch.texts.data, device.xp.concatenate(edges)))
    start, end, text_start = np.split(characters, [count, 2 * count])
    text = device.get(text_batch.text_of(device, occurrences.first))
    shift = (offsets - text_start).take(text)
    columns = {
        "doc": without_unused(flat(names), text),
        "start": arrow_numbers(start + shift),
        "end": arrow_numbers(end + shift),
        "text": text_between(device, text_batch, occurrences.first, occurrences.last).cast(pa.string()),
    }
    return columns, text


def sentence_column(device: Device, text_batch: TextBatch, occurrences: Occurrences) -> pa.Array:
    """The sentence around each occurrence, on one line."""
    start, first_inside, sentence = np.unique(
        device.get(occurrences.sentence_start), return_index=True, return_inverse=True
    )
    # An occurrence that the input marks may run on into the next sentence.
    stop = np.maximum.reduceat(device.get(occurrences.sentence_stop), first_inside) if len(start) else start
    written = text_between(device, text_batch, device.put(start), device.put(stop - 1))
    return _on_one_line(written).cast(pa.string()).take(arrow_numbers(sentence))


def sentence_columns(device: Device, text_batch: TextBatch, occurrences: Occurrences) -> dict[str, pa.Array]:
    """Give each occurrence's sentence, and where in that line the occurrence is."""
    up_to_end = _on_one_line(text_between(device, text_batch, occurrences.sentence_start, occurrences.last))
    own = _on_one_line(text_between(device, text_batch, occurrences.first, occurrences.last))
    end = pc.utf8_length(up_to_end).cast(pa.int64())
    return {
        SENTENCE.name: sentence_column(device, text_batch, occurrences),
        START_IN_SENTENCE.name: pc.subtract(end, pc.utf8_length(own)),
        END_IN_SENTENCE.name: end,
    }


def _on_one_line(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, LINE_END, " ")


def null_where_nan(values: np.ndarray) -> pa.Array:
    """Give floats as a column in which NaN is null."""
    column = arrow_numbers(values)
    return pc.if_else(pc.is_nan(column), pa.nulls(len(column), column.type), column)


def _with_null(values: pa.Array) -> pa.Array:
    return pa.concat_arrays([values.cast(pa.string()), pa.nulls(1, pa.string())])

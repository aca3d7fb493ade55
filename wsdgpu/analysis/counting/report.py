"""The corpus report: what its page is told about each word, within a limit on the page's size."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.analysis.counting.grouping import aggregate, are_numbers, decoded, group_numbers, joined_key, sort_ranks
from wsdgpu.analysis.counting.inputs import Records
from wsdgpu.analysis.counting.sampling import Sample, draw, samples_by_sense
from wsdgpu.analysis.counting.shares import with_shares
from wsdgpu.analysis.counting.tally import SUMS, SURE_FROM, WORD, Tally
from wsdgpu.analysis.pages.meanings import wordnet_meanings
from wsdgpu.analysis.pages.page import Report, as_json
from wsdgpu.core.arrays import flat, numbers, offsets_of
from wsdgpu.formats.streams.sources import PathLike

CORPUS_REPORT = Report("counts", "count", Path(__file__).with_suffix(".js"))
MOST_WORDS = 20_000
MOST_QUOTED_SENSES = 20_000
MOST_ORDERED_PARTS = 150  # of one word, when `by` holds numbers or dates
MOST_NAMED_PARTS = 40
LONGEST_MEANING = 240
LONGEST_NAME = 40  # of a document or a part
MIDNIGHT = re.compile(r"(?<=\d{4}-\d\d-\d\d)[ T]00:00:00(\.0+)?Z?$")
DATE = r"^\d{4}-\d\d"
# The page's data is filled in four steps, each for the most ambiguous words first, up to these sizes.
BYTES_AFTER_COUNTS = 12_000_000
BYTES_AFTER_MEANINGS = 14_000_000
BYTES_AFTER_DETAILS = 16_000_000
BYTES_IN_ALL = 18_000_000

Data = dict[str, Any]


def report_data(
    records: Records,
    tally: Tally,
    by: Sequence[str],
    level: str,
    texts: Iterable[tuple[str, str]] | None,
    wordnet: PathLike | None,
) -> Data:
    """Return what report.js draws. `texts` gives the name and text of each document, if the corpus was given."""
    senses, spans = _senses_by_word(tally)
    budget = _Budget()
    words = []
    for span in spans[:MOST_WORDS]:
        word = _word(senses[span].to_pylist())
        if not budget.takes(word, BYTES_AFTER_COUNTS):
            break
        words.append(word)
    listed = senses[: spans[len(words) - 1].stop if words else 0]
    _add_meanings(words, spans, _meanings(listed, tally, wordnet), budget)

    quoted_stop = max((span.stop for span in spans[: len(words)] if span.stop <= MOST_QUOTED_SENSES), default=0)
    drawn = draw(records, listed[:quoted_stop], level, needs_sentences=texts is None)
    samples = samples_by_sense(drawn, quoted_stop, texts)
    parts = _Parts(tally, listed) if by else None
    has_sentences = any(samples)
    quoted_spans = [span for span in spans[: len(words)] if has_sentences and span.stop <= quoted_stop]
    _add_details(words, spans, parts, [samples[span] for span in quoted_spans], budget)
    return {
        "records": int(numbers(senses["count"]).sum()),
        "all_words": len(spans),
        "ambiguous_words": sum(span.stop - span.start > 1 for span in spans),
        "all_senses": len(senses),
        "level": level,
        "by": " and ".join(by),
        "is_ordered": bool(parts and parts.is_ordered),
        "sure_from": SURE_FROM,
        "has_sentences": has_sentences,
        "words": words,
    }


class _Budget:
    """The size of the page's data so far."""

    def __init__(self) -> None:
        self._bytes = 0

    def takes(self, value: Any, limit: int, instead_of: Any = None) -> bool:
        """Count a value in and return True, unless that would pass the limit."""
        size = len(as_json(value)) - (0 if instead_of is None else len(as_json(instead_of)))
        fits = self._bytes + size <= limit
        self._bytes += size if fits else 0
        return fits


def _senses_by_word(tally: Tally) -> tuple[pa.Table, list[slice]]:
    """The senses that some record has, and each word's span of them.

    The most ambiguous word comes first: the one with the most records outside its commonest sense.
    """
    senses = aggregate(tally.sums, [*WORD, "sense"], dict.fromkeys(SUMS, "sum"))
    senses = senses.filter(pc.greater(senses["count"], 0))
    senses = senses.take(np.lexsort([sort_ranks(senses[name]) for name in ("sense", "pos", "lemma")]))
    count = numbers(senses["count"])
    word = group_numbers(senses, WORD)
    total = np.bincount(word, count)
    commonest = np.zeros(len(total))
    np.maximum.at(commonest, word, count)
    word_order = np.lexsort((-total, commonest - total))
    rank = np.argsort(word_order)[word]
    edges = offsets_of(np.bincount(rank)).tolist()
    senses = with_shares(senses.take(np.lexsort((-count, rank))), WORD)
    return decoded(senses).combine_chunks(), [slice(start, stop) for start, stop in pairwise(edges)]


def _word(rows: list[Data]) -> Data:
    """A sense is a list, which takes far less room than an object. report.js names its entries."""
    senses = []
    for row in rows:
        is_rated = row["rated"] == row["count"]
        expected = round(row["expected"], 1) if is_rated else None
        mean_probability = round(row["chosen"] / row["count"], 2) if is_rated else None
        interval = [round(row["share_low"], 3), round(row["share_high"], 3)]
        senses.append([row["sense"], int(row["count"]), *interval, expected, mean_probability])
    name = rows[0]["lemma"] or "(unnamed)"
    return {"name": f"{name}.{rows[0]['pos']}" if rows[0]["pos"] else name, "senses": senses}


def _meanings(senses: pa.Table, tally: Tally, wordnet: PathLike | None) -> list[list[str]]:
    """The synset and the gloss of each sense, from the records or else from WordNet. Either may be empty."""
    described = tally.descriptions.take(
        pc.index_in(senses["sense"], flat(tally.descriptions["sense"]).cast(pa.string()))
    ).to_pylist()
    looked_up = wordnet_meanings([row["sense"] for row in described if not row.get("gloss")], wordnet)
    meanings = []
    for row in described:
        gloss = row.get("gloss") or looked_up.get(row["sense"], "")
        meanings.append([row.get("synset") or "", gloss[:LONGEST_MEANING] + "…" * (len(gloss) > LONGEST_MEANING)])
    return meanings


def _add_meanings(words: list[Data], spans: list[slice], meanings: list[list[str]], budget: _Budget) -> None:
    for word, span in zip(words, spans, strict=False):
        if any(map(any, meanings[span])):
            entry = {"meanings": meanings[span]}
            if not budget.takes(entry, BYTES_AFTER_MEANINGS):
                return
            word |= entry


def _add_details(
    words: list[Data], spans: list[slice], parts: "_Parts | None", samples: list[list[list[Sample]]], budget: _Budget
) -> None:
    """`samples` is by word and sense. As many words as possible get a few, and then the first words get the rest."""
    for at, word in enumerate(words):
        details = parts.of_word(spans[at]) if parts else {}
        if at < len(samples):
            details["samples"] = [list(map(_sample, _one_of_each_kind(own))) for own in samples[at]]
        if not details or not budget.takes(details, BYTES_AFTER_DETAILS):
            break
        word |= details
    for word, by_sense in zip(words, samples, strict=False):
        in_full = [list(map(_sample, own)) for own in by_sense]
        if "samples" not in word or not budget.takes(in_full, BYTES_IN_ALL, instead_of=word["samples"]):
            break
        word["samples"] = in_full


def _one_of_each_kind(samples: list[Sample]) -> list[Sample]:
    return list({sample.is_doubtful: sample for sample in samples}.values())


def _shortened(name: str) -> str:
    """The end of a path says more than its beginning."""
    return name if len(name) <= LONGEST_NAME else "…" + name[-LONGEST_NAME:]


def _part_name(value: str | None) -> str:
    """Dates are often stored as times, with nothing after the day."""
    return _shortened(MIDNIGHT.sub("", value)) if value else "(none)"


def _sample(sample: Sample) -> list[Any]:
    probability = None
    if sample.probability is not None and not math.isnan(sample.probability):
        # Rounded down, so that the page sees the same records as doubtful.
        probability = math.floor(100 * sample.probability + 1e-9) / 100
    return [*sample.quote, probability, _shortened(sample.doc)]


def _distinct(table: pa.Table, keys: Sequence[str]) -> tuple[np.ndarray, pa.Table]:
    """The number of each row's group by some coded columns, and those columns with a row for each group."""
    group = group_numbers(table, keys)
    row_of_group = np.zeros(group.max(initial=-1) + 1, np.int64)
    row_of_group[group] = np.arange(len(group))
    return group, table.select(keys).take(row_of_group)


class _Parts:
    """The counts of some senses in each part of the corpus. A part is one value of the `by` columns."""

    def __init__(self, tally: Tally, senses: pa.Table) -> None:
        sums = tally.sums
        sense, distinct_senses = _distinct(sums, [*WORD, "sense"])
        listed_keys = joined_key(senses[name] for name in (*WORD, "sense"))
        row = numbers(pc.index_in(joined_key(distinct_senses.columns), listed_keys).fill_null(-1))[sense]
        row[numbers(sums["count"]) == 0] = -1
        part, values = _distinct(sums, tally.splits)
        part_order = np.lexsort([sort_ranks(values[name], by_number=True) for name in reversed(tally.splits)])
        self._values = decoded(values.take(part_order)).combine_chunks()
        first = flat(self._values.column(0))
        self.is_ordered = are_numbers(first) or bool(pc.all(pc.match_substring_regex(first, DATE)).as_py())
        order = np.argsort(row, kind="stable")
        self._row = row[order]
        self._part = np.argsort(part_order)[part[order]]
        self._count = numbers(sums["count"])[order].astype(np.int64)

    def of_word(self, span: slice) -> Data:
        """Give `parts` as pairs of a name and a count for each sense, and `all_parts`, as only the largest are kept."""
        own = slice(*np.searchsorted(self._row, [span.start, span.stop]))
        parts, place = np.unique(self._part[own], return_inverse=True)
        counts = np.zeros((len(parts), span.stop - span.start), np.int64)
        counts[place, self._row[own] - span.start] = self._count[own]
        most = MOST_ORDERED_PARTS if self.is_ordered else MOST_NAMED_PARTS
        largest = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:most])
        columns = [column.to_pylist() for column in self._values.take(parts[largest]).columns]
        names = [" · ".join(map(_part_name, values)) for values in zip(*columns, strict=True)]
        return {"parts": list(zip(names, counts[largest].tolist(), strict=True)), "all_parts": len(parts)}

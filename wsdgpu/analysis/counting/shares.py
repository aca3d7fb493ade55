"""From sums to the table of counts, with each sense's share of its word and that share's interval."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.analysis.counting.grouping import group_numbers, sort_ranks
from wsdgpu.analysis.counting.tally import WORD, Tally
from wsdgpu.core.arrays import arrow_numbers, flat, numbers

FIGURES = ("count", "share", "share_low", "share_high", "expected")
Z_95 = 1.959963984540054  # The standard normal distribution has 95% within this distance of its mean.


def wilson_interval(count: np.ndarray, total: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the ends of Wilson's 95% score interval for the shares `count / total`."""
    middle = (count + Z_95**2 / 2) / (total + Z_95**2)
    half_width = Z_95 * np.sqrt(count * (total - count) / total + Z_95**2 / 4) / (total + Z_95**2)
    # Rounding must not put a share of 0 or 1 outside its own interval.
    return np.where(count == 0, 0.0, middle - half_width), np.where(count == total, 1.0, middle + half_width)


def with_shares(sums: pa.Table, keys: Sequence[str]) -> pa.Table:
    """Add `share`, `share_low` and `share_high`, each within the rows that have the same `keys`."""
    count = numbers(sums["count"])
    group = group_numbers(sums, keys)
    total = np.bincount(group, count)[group]
    low, high = wilson_interval(count, total)
    for name, values in {"share": count / total, "share_low": low, "share_high": high}.items():
        sums = sums.append_column(name, arrow_numbers(values))
    return sums


def counts_table(tally: Tally, by: Sequence[str]) -> pa.Table:
    """Return the table that `count` gives, with its text still coded.

    It is sorted by word, then by the `by` columns, and then by falling count.
    """
    sums = tally.sums
    sort_keys = [sort_ranks(sums[name], by_number=name in tally.splits) for name in (*WORD, *tally.splits)]
    sort_keys += [-numbers(sums["count"]), sort_ranks(sums["sense"])]
    expected = pc.if_else(pc.equal(sums["rated"], sums["count"]), pc.round(sums["expected"], 6), None)
    sums = sums.select([*WORD, *tally.splits, "sense", "count"]).append_column("expected", expected)
    sums = with_shares(sums.take(np.lexsort(sort_keys[::-1])), [*WORD, *tally.splits])

    columns = {name: sums[name] for name in WORD}
    for name, split, types in zip(by, tally.splits, tally.split_types, strict=True):
        columns[name] = _as_stored(flat(sums[split]), types)
    columns |= {name: sums[name] for name in ("sense", *FIGURES)}
    columns["count"] = sums["count"].cast(pa.int64())
    if "synset" in tally.descriptions.column_names and "synset" not in by:
        synsets = flat(tally.descriptions["synset"])
        columns["synset"] = pa.DictionaryArray.from_arrays(flat(sums["sense"]).indices, synsets, safe=False)
    return pa.table(columns)


def _as_stored(coded: pa.DictionaryArray, types: set[pa.DataType]) -> pa.Array:
    """A column that had one type in all the records, such as whole numbers or dates, gets it back."""
    stored = next(iter(types)) if len(types) == 1 else pa.string()
    if pa.types.is_primitive(stored) or pa.types.is_decimal(stored):
        with suppress(pa.ArrowException):
            return coded.dictionary.cast(stored).take(coded.indices)
    return coded

"""Adding up records by word and sense. Memory grows with the number of sums, and not with that of records."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.analysis.counting.grouping import Groups, aggregate
from wsdgpu.analysis.counting.inputs import Records
from wsdgpu.core.arrays import arrow_numbers, flat, numbers
from wsdgpu.core.errors import WsdError
from wsdgpu.core.workers import Workers
from wsdgpu.formats.record_files import RecordReader

WORD = ["lemma", "pos"]
SURE_FROM = 0.75  # A record whose probability is lower is doubtful.
# `chosen` sums the probabilities of the records that have the sense, and `rated` counts those that have one.
SUMS = ("count", "expected", "chosen", "rated", "doubtful")


@dataclass(frozen=True)
class Tally:
    """The sums over some records."""

    sums: pa.Table  # WORD, the columns in `splits`, `sense` and SUMS, in no order. All text is coded.
    splits: list[str]  # the names that the `by` columns have here, where they are text
    split_types: list[set[pa.DataType]]  # those that each had in the records
    descriptions: pa.Table  # a row for each code of `sense`, with it and the columns that describe it
    unanswered: int  # records with no sense, which are left out


def level_columns(level: str) -> list[str]:
    """The optional columns that `at_level` reads."""
    return ["pos", "probability", *(["supersense", "supersense_probability"] if level == "supersense" else [])]


def at_level(batch: pa.RecordBatch, level: str) -> dict[str, pa.Array]:
    """Return a batch's columns, with `sense` and `probability` as they are at a level, and with `pos` in any case."""
    columns = dict(zip(batch.schema.names, batch.columns, strict=True))
    columns.setdefault("pos", pa.nulls(len(batch), pa.large_string()).dictionary_encode())
    columns.setdefault("probability", pa.nulls(len(batch), pa.float64()))
    if level == "supersense" and "supersense" in columns:
        # A sense of the user's own has no supersense, and stands for itself.
        senses = pc.coalesce(columns["supersense"].dictionary_decode(), columns["sense"].dictionary_decode())
        columns["sense"] = senses.dictionary_encode()
        if "supersense_probability" in columns:
            columns["probability"] = pc.coalesce(columns["supersense_probability"], columns["probability"])
    return columns


def probabilities(columns: dict[str, pa.Array]) -> np.ndarray:
    """Each record's probability, or NaN."""
    return numbers(columns["probability"].fill_null(np.nan))


def tally(records: Records, by: Sequence[str], level: str, described_by: Sequence[str]) -> Tally:
    """Add up records. `described_by` names columns, such as `gloss`, whose value for each sense is to be kept.

    Raises WsdError for bad records, and at the level of supersenses for records that have none.
    """
    of_senses = ["ranked", *described_by] if level == "sense" else []
    reader = RecordReader(["lemma", "sense", *by], [*level_columns(level), *of_senses])
    splits = [f"by {name}" for name in by]
    keys = [*WORD, *splits, "sense"]
    sums = Groups(keys, dict.fromkeys(SUMS, "sum"), pa.float64())
    descriptions = {name: Groups(["sense"], {name: "first"}, pa.large_string()) for name in described_by}

    def add(batch: pa.RecordBatch) -> None:
        columns = at_level(batch, level)
        columns |= {split: batch[name] for split, name in zip(splits, by, strict=True)}
        sums.add(_sum_chosen(columns, keys))
        if "ranked" in columns:
            sums.add(_sum_runners_up(columns, keys))
        for name in set(described_by) & set(of_senses) & set(columns):
            descriptions[name].add(_one_row_for_each_sense(columns, name))

    # One thread adds, so that the order of the sums is fixed, while this one reads.
    with Workers(1, on_start=lambda: None) as adder:
        for _ in adder.map(add, records.batches(reader)):
            pass

    table = sums.result()
    is_unanswered = table["sense"].is_null()
    unanswered = int(pc.sum(table["count"].filter(is_unanswered)).as_py() or 0)
    if unanswered:
        table = table.filter(pc.invert(is_unanswered))
    if level == "supersense" and len(table) and not reader.stored_types["supersense"]:
        raise WsdError("these records have no supersenses. Only the built-in model, or one like it, gives them")
    types = [reader.stored_types[name] for name in by]
    return Tally(table, splits, types, _joined(flat(table["sense"]).dictionary, descriptions), unanswered)


def _sum_by_codes(columns: dict[str, pa.Array], keys: Sequence[str], values: dict[str, np.ndarray]) -> pa.Table:
    """Those of SUMS that `values` lacks are 0."""
    table = pa.table({key: columns[key] for key in keys} | {name: arrow_numbers(values[name]) for name in values})
    groups = aggregate(table, keys, dict.fromkeys(values, "sum"))
    for name in set(SUMS) - set(values):
        groups = groups.append_column(name, arrow_numbers(np.zeros(len(groups))))
    return groups


def _sum_chosen(columns: dict[str, pa.Array], keys: Sequence[str]) -> pa.Table:
    probability = probabilities(columns)
    is_rated = ~np.isnan(probability)
    values = {
        "count": np.ones(len(probability), np.uint8),
        "chosen": np.where(is_rated, probability, 0.0),
        "rated": is_rated.view(np.uint8),
        "doubtful": (probability < SURE_FROM).view(np.uint8),
    }
    sums = _sum_by_codes(columns, keys, values)
    return sums.set_column(sums.schema.get_field_index("expected"), "expected", sums["chosen"])


def _sum_runners_up(columns: dict[str, pa.Array], keys: Sequence[str]) -> pa.Table:
    """The probabilities that `ranked` gives to senses other than the chosen one count towards `expected` alone."""
    record = pc.list_parent_indices(columns["ranked"])
    sense, probability = columns["ranked"].flatten().flatten()
    sense = sense.cast(pa.large_string())
    is_other = pc.not_equal(sense, columns["sense"].take(record).dictionary_decode())
    is_other = pc.and_(is_other, pc.greater(probability, 0.0))
    others = {key: columns[key].take(record.filter(is_other)) for key in keys}
    others["sense"] = sense.filter(is_other).dictionary_encode()
    return _sum_by_codes(others, keys, {"expected": numbers(probability.filter(is_other)).astype(np.float64)})


def _one_row_for_each_sense(columns: dict[str, pa.Array], name: str) -> pa.Table:
    senses = columns["sense"]
    no_sense = len(senses.dictionary)
    row_of_code = np.full(no_sense + 1, -1)
    row_of_code[numbers(senses.indices.cast(pa.int64()).fill_null(no_sense))] = np.arange(len(senses))
    rows = arrow_numbers(row_of_code[row_of_code >= 0])
    return pa.table({"sense": senses.take(rows), name: columns[name].take(rows).dictionary_decode()})


def _joined(senses: pa.Array, descriptions: dict[str, Groups]) -> pa.Table:
    columns = {"sense": senses}
    for name, groups in descriptions.items():
        found = groups.result()
        if found[name].null_count < len(found):
            columns[name] = found[name].take(pc.index_in(senses, flat(found["sense"]).dictionary_decode()))
    return pa.table(columns)

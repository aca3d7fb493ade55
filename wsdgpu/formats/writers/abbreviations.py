"""The table of the abbreviations that a corpus defines."""

import os
from collections.abc import Iterable
from typing import Any, BinaryIO

import pyarrow as pa

from wsdgpu.core.errors import WsdError
from wsdgpu.formats.streams.sources import PathLike
from wsdgpu.formats.writers.outputs import TABLE_TO_FILL_IN, Output
from wsdgpu.formats.writers.parquet import write_parquet
from wsdgpu.formats.writers.records import write_csv, write_jsonl, write_tsv, write_workbook

LONG_FORM = "long form"
ABBREVIATIONS = pa.schema([(name, pa.string()) for name in ("doc", "word", LONG_FORM, "sense", "text")])
_WRITERS = {
    ".csv": write_csv,
    ".tsv": write_tsv,
    ".jsonl": write_jsonl,
    ".parquet": write_parquet,
    ".xlsx": write_workbook,
}


def abbreviations_output(location: PathLike, inputs: Iterable[Any], overwrite: bool) -> Output:
    """Where to write the table. Raises WsdError for an unknown ending, or for a file that must stay."""
    if _ending(location) not in _WRITERS:
        raise WsdError(f"{location}: the ending picks the format. Use {', '.join(_WRITERS)}")
    return Output(location, TABLE_TO_FILL_IN, inputs=inputs, overwrite=overwrite)


def write_abbreviations(file: BinaryIO, location: PathLike, tables: Iterable[pa.Table]) -> None:
    """Write tables of ABBREVIATIONS as they come, in the format of a location's ending, or else as CSV."""
    writer: Any = _WRITERS.get(_ending(location), write_csv)
    writer(file, ABBREVIATIONS, tables)


def _ending(location: PathLike) -> str:
    return os.path.splitext(location)[1].lower()

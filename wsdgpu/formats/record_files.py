"""Reading records back, from every format that `label` writes and from frames."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from wsdgpu.core.arrays import flat
from wsdgpu.core.errors import InputError
from wsdgpu.core.schemas import RANKED_SENSES
from wsdgpu.formats.annotated.record_lines import answer_records, conllu_records
from wsdgpu.formats.detection import TABLE_ENDINGS, detect_format, file_ending
from wsdgpu.formats.streams.sources import Source
from wsdgpu.formats.streams.stream import Stream, open_stream
from wsdgpu.formats.tables.frames import FRAME, to_arrow
from wsdgpu.formats.tables.header import MissingColumnError
from wsdgpu.formats.tables.rows import Rows, Wanted, as_text, plain_type, rows_of_arrow
from wsdgpu.formats.writers.joining import all_rows, constant, join
from wsdgpu.formats.writers.records import ANSWER_ENDINGS, FORMULA

NUMBER_COLUMNS = ("start", "end", "probability", "supersense_probability", "start_in_sentence")
PLAIN_TEXT_COLUMNS = ("sentence",)  # These repeat too little to be worth a dictionary.
COUNTS_MARK = "share_low"  # a column that tells a table of counts, which has lemmas and senses too, from records
GUARDED_FORMULA = "^'" + FORMULA.removeprefix("^")
FRAME_BATCH_ROWS = 1 << 18


class RecordReader:
    """Reads some columns of records, in batches that look the same whatever the format.

    NUMBER_COLUMNS are floats, `ranked` is a list of structs, and any other column is text: a dictionary array, or
    strings for PLAIN_TEXT_COLUMNS. An empty cell is null, and an `optional` column that a file lacks is absent.
    `stored_types` notes the types that each column was met with.
    """

    def __init__(self, required: Sequence[str], optional: Sequence[str] = ()) -> None:
        names = [*required, *optional]
        coded = [name for name in names if name not in (*NUMBER_COLUMNS, *PLAIN_TEXT_COLUMNS, RANKED_SENSES.name)]
        # A record with no answer has nulls in required columns, which JSON's reader allows only in `nested` ones.
        self._wanted = Wanted(required, [*optional, COUNTS_MARK], nested=names, numbers=NUMBER_COLUMNS, coded=coded)
        self.stored_types: dict[str, set[pa.DataType]] = {name: set() for name in names}

    def of_files(self, sources: Iterable[Source]) -> Iterator[pa.RecordBatch]:
        """Yield the records of some files. Raises InputError for a file or a row that is no record."""
        for source in sources:
            if source.size == 0:  # JSON Lines and answer files are empty when nothing was labeled.
                continue
            with open_stream(source) as stream:
                yield from self._of_stream(stream)

    def of_frame(self, frame: Any) -> Iterator[pa.RecordBatch]:
        """Yield the records of a frame. Raises WsdError if it holds none."""
        table = to_arrow(frame)
        starts = range(0, max(len(table), 1), FRAME_BATCH_ROWS)
        parts = (rows_of_arrow(table[at : at + FRAME_BATCH_ROWS], self._wanted, FRAME, at) for at in starts)
        return self._batches(parts, FRAME)

    def _of_stream(self, stream: Stream) -> Iterator[pa.RecordBatch]:
        ending = file_ending(stream.name)
        format = detect_format(stream)
        if format.read_rows:
            return self._batches(format.read_rows(stream, self._wanted), stream.name, is_guarded=format.name == "csv")
        if ending in ANSWER_ENDINGS:
            tables = answer_records(stream, with_item=ending == ".ans")
        elif format.name == "conllu" or ending == ".conllu":
            tables = conllu_records(stream, with_sentences="sentence" in self._wanted.names)
        else:
            endings = ", ".join([*TABLE_ENDINGS, ".conllu", *ANSWER_ENDINGS])
            raise stream.error(f"holds no records. Label it first, and give what `label` wrote ({endings})")
        return self._batches((rows_of_arrow(table, self._wanted, stream.name) for table in tables), stream.name)

    def _batches(self, parts: Iterable[Rows], file: str, *, is_guarded: bool = False) -> Iterator[pa.RecordBatch]:
        try:
            for rows in filter(len, parts):
                if COUNTS_MARK in rows.columns:
                    raise InputError(file, None, "holds counts, not records")
                names = [name for name in self.stored_types if name in rows.columns or name in self._wanted.required]
                yield pa.record_batch({name: self._column(rows, name, is_guarded) for name in names})
        except MissingColumnError as error:
            raise InputError(file, None, self._missing_cause(error)) from None

    def _missing_cause(self, error: MissingColumnError) -> str:
        lacking = [name for name in self._wanted.required if name not in error.names]
        if not lacking or {"lemma", "sense"} & set(lacking):
            return "holds no records, as it lacks the column 'lemma' or 'sense'. Give what `label` wrote"
        return (
            f"its records have no column {lacking[0]!r}, only {', '.join(error.names)[:300]}. "
            "`label --carry NAME` copies a column of the corpus into them"
        )

    def _column(self, rows: Rows, name: str, is_guarded: bool) -> pa.Array:
        column = rows.column(name)
        if column.null_count < len(column):
            self.stored_types[name].add(plain_type(column.type))
        if name in NUMBER_COLUMNS:
            return _numbers(rows, name)
        if name == RANKED_SENSES.name:
            return _ranked(rows)
        if name in PLAIN_TEXT_COLUMNS:
            return _text(column, is_guarded)
        if pa.types.is_nested(column.type) or isinstance(column.type, pa.BaseExtensionType):
            column = as_text(column)
        if not pa.types.is_dictionary(column.type):
            column = column.dictionary_encode()
        return pa.DictionaryArray.from_arrays(column.indices, _text(column.dictionary, is_guarded), safe=False)


def _text(column: pa.Array, is_guarded: bool) -> pa.Array:
    text = as_text(column)
    if is_guarded:  # The writer put an apostrophe before what a spreadsheet would run.
        text = pc.replace_substring_regex(text, GUARDED_FORMULA, r"\1")
    is_empty = pc.equal(text, constant(""))
    return pc.if_else(is_empty, pa.nulls(len(text), text.type), text) if is_empty.true_count else text


def _numbers(rows: Rows, name: str) -> pa.Array:
    """Raises InputError for a cell that is no number, or is a probability outside 0 to 1."""
    column = rows.column(name)
    if not pa.types.is_floating(column.type) and not pa.types.is_integer(column.type):
        column = _text(column, is_guarded=False)
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.float64())
    if column.type == pa.large_string():
        is_bad = pc.invert(pc.match_substring_regex(column, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"))
    else:
        column = column.cast(pa.float64(), safe=False)
        most = 1.001 if name.endswith("probability") else np.inf
        is_bad = pc.or_(pc.less(column, 0.0), pc.greater(column, most))
    if is_bad.true_count:
        at = pc.index(is_bad, True).as_py()
        expected = "a number from 0 to 1" if name.endswith("probability") else "a number from 0 up"
        raise rows.origin._replace(line=int(rows.lines[at])).error(
            f"the {name} {column[at].as_py()!r} is not {expected}"
        )
    return column


def _ranked(rows: Rows) -> pa.Array:
    """Formats with no lists hold this column as JSON."""
    column = rows.column(RANKED_SENSES.name)
    try:
        if pa.types.is_nested(column.type):
            return column.cast(RANKED_SENSES.type)
        lines = all_rows(join('{"ranked":', pc.coalesce(_text(column, is_guarded=False), constant("[]")), "}\n"))
        reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(lines) + 1)
        parsing = pyarrow.json.ParseOptions(explicit_schema=pa.schema([RANKED_SENSES]))
        return flat(pyarrow.json.read_json(pa.BufferReader(lines), reading, parsing)[RANKED_SENSES.name])
    except pa.ArrowException:
        raise InputError(rows.origin.file, None, "the column 'ranked' is not as `label --top` writes it") from None

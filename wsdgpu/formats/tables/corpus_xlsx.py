"""The rows of a workbook, which is read whole."""

import re
from collections.abc import Iterator
from itertools import groupby

from wsdgpu.formats.read_options import ReadOptions
from wsdgpu.formats.streams.stream import Stream
from wsdgpu.formats.tables.corpus_rows import Rows
from wsdgpu.formats.tables.rows import read_rows


def read_xlsx(stream: Stream, options: ReadOptions) -> Iterator[Rows]:
    with stream.local_copy(".xlsx") as path:
        rows = [
            (re.split(", (?:sheet|row) ", place)[1:], [cells.get(name) for name in options.columns])
            for place, cells in read_rows(path, options.required, options.columns)
        ]
    for sheet, group in groupby(rows, key=lambda row: "".join(f"{name}:" for name in row[0][:-1])):
        yield Rows.from_lists([(int(place[-1]), cells) for place, cells in group])._replace(sheet=sheet)

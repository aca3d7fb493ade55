"""Reading a table row by row, as labeled data, keys, records and dictionaries are read."""

from collections.abc import Iterator, Sequence

from wsdgpu.formats.detection import TABLE_ENDINGS, detect_format
from wsdgpu.formats.streams.sources import PathLike, find_source
from wsdgpu.formats.streams.stream import Stream, open_stream
from wsdgpu.formats.tables.header import MissingColumnError
from wsdgpu.formats.tables.rows import Row, Wanted, each_row


def read_rows(
    path: PathLike, required: Sequence[str], optional: Sequence[str] = (), *, encoding: str | None = None
) -> Iterator[Row]:
    """Yield the rows that are not empty of a table in any format, compressed or not, at a path or URL.

    Raises InputError at the first fault. It is a MissingColumnError if the file is no table with the required columns.
    """
    with open_stream(find_source(path), encoding) as stream:
        rows = table_rows(stream, Wanted(required, optional))
        if rows is None:
            raise MissingColumnError(stream.name, None, f"not a table ({', '.join(TABLE_ENDINGS)})")
        yield from rows


def table_rows(stream: Stream, wanted: Wanted) -> Iterator[Row] | None:
    """Return the rows of an open file that are not empty. If it is no table, return None and leave it unread."""
    read = detect_format(stream).read_rows
    if read is None:
        return None
    stream.limit_size()
    return each_row(read(stream, wanted))

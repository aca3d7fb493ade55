"""The records that a user gives to `count`, which a report reads twice."""

import logging
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.errors import WsdError
from wsdgpu.core.progress import progress_bar
from wsdgpu.formats.record_files import RecordReader
from wsdgpu.formats.streams.sources import Source, find_sources, is_url, open_filesystem
from wsdgpu.formats.tables.frames import to_arrow
from wsdgpu.labeling.folder import CLAIM, MANIFEST

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Records:
    """Some files or a table of records, of which only those of `words` count, if any are named."""

    sources: Sequence[Source]
    table: pa.Table | None
    words: Sequence[str]  # lemmas, or names such as bank.n

    def batches(self, reader: RecordReader) -> Iterator[pa.RecordBatch]:
        """Yield the columns that `reader` asks for."""
        batches = self._of_files(reader) if self.table is None else reader.of_frame(self.table)
        return map(self._of_named_words, batches) if self.words else batches

    def _of_files(self, reader: RecordReader) -> Iterator[pa.RecordBatch]:
        with progress_bar("Reading", len(self.sources), "file") as bar:
            for source in self.sources:
                yield from reader.of_files([source])
                bar.update()

    def _of_named_words(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        names = [word.lower() for word in self.words]
        is_named = _is_among(batch["lemma"], names)
        for pos in "nvar":
            lemmas = [name[:-2] for name in names if name.endswith(f".{pos}")]
            if lemmas and "pos" in batch.schema.names:
                is_named = pc.or_(is_named, pc.and_(_is_among(batch["lemma"], lemmas), _is_among(batch["pos"], [pos])))
        return batch.filter(is_named)


def is_path(given: Any) -> bool:
    """Whether an input is a path or a list of paths, and not a frame or a list of texts or rows."""
    if isinstance(given, list | tuple):
        return all(isinstance(one, str | os.PathLike) for one in given)
    return isinstance(given, str | os.PathLike)


@contextmanager
def open_records(given: Any, words: Sequence[str], *, is_read_twice: bool) -> Iterator[Records]:
    """Give the records of paths or of a frame. A pipe that must be read twice is copied to a temporary file."""
    if not is_path(given):
        yield Records((), to_arrow(given), words)
        return
    paths = given if isinstance(given, list | tuple) else [given]
    if not paths:
        raise WsdError("there are no records to count")
    sources = find_sources(paths)
    for path in paths:
        _warn_if_unfinished(os.fspath(path))
    with TemporaryDirectory() as folder:
        if is_read_twice:
            sources = [_rereadable(source, Path(folder, str(at))) for at, source in enumerate(sources)]
        yield Records(sources, None, words)


def _is_among(column: pa.DictionaryArray, names: list[str]) -> pa.Array:
    is_named = pc.is_in(pc.utf8_lower(column.dictionary), pa.array(names, column.dictionary.type))
    return is_named.take(column.indices).fill_null(False)


def _rereadable(source: Source, copy: Path) -> Source:
    if source.size is not None:
        return source
    with source.open() as pipe, copy.open("wb") as file:
        shutil.copyfileobj(pipe, file)
    return source._replace(location=str(copy), size=copy.stat().st_size)


def _warn_if_unfinished(location: str) -> None:
    names = []
    if os.path.isdir(location):
        names = os.listdir(location)
    elif is_url(location) and not os.path.splitext(location)[1]:
        filesystem, path = open_filesystem(location)
        names = [os.path.basename(name) for name in filesystem.glob(f"{path.rstrip('/')}/_*.json")]
    if any(map(CLAIM.fullmatch, names)) and MANIFEST not in names:
        log.warning("The run that fills %s has not finished, so the counts are of part of its corpus", location)

"""The one rule for every file that wsdgpu writes.

A file that the run reads is never replaced. Another existing file is replaced only if it is empty, or of the kind
being written, or `overwrite` is given. A command makes an `Output` before it starts work, and writes through it:

    output = Output(path, MODEL, inputs=[labeled, unlabeled], overwrite=overwrite)
    ...
    with output.open() as file:
        file.write(content)
"""

import json
import os
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from wsdgpu.core.atomic import atomic_write
from wsdgpu.core.errors import UnavailableError, WsdError
from wsdgpu.formats.streams.remote import with_retries
from wsdgpu.formats.streams.sources import STANDARD_STREAM, PathLike, Source, find_sources, is_url, open_filesystem

LOCAL_PROTOCOLS = ("file://", "local://")


@dataclass(frozen=True)
class Kind:
    """A kind of output, and how to tell an earlier one from the user's own files."""

    refusal: str  # completes "FILE exists and ...", such as "is not a model"
    recognizes: Callable[[BinaryIO], bool]  # may raise for a file of another kind
    is_data: bool = True  # whether a run would read such a file if it lay in a folder of inputs


# People fill these in, so no existing one is ever taken for ours.
TABLE_TO_FILL_IN = Kind("may hold your labels", lambda file: False)


def json_report(*keys: str) -> Kind:
    """The kind of a report that is one JSON object with at least these keys."""
    return Kind("is not such a report", lambda file: file.read(1) == b"{" and _has_keys(file, keys))


class Output:
    """A path or fsspec URL that may be written. Raises WsdError if the rule forbids it.

    `inputs` holds all that the run reads, as the user gave it: paths, folders, globs, URLs, and lists of them.
    Anything else in it, such as None or a data frame, is passed over.
    """

    def __init__(self, location: PathLike, kind: Kind, *, inputs: Iterable[Any] = (), overwrite: bool = False) -> None:
        self.location = os.fspath(location)
        self._kind = kind
        self._overwrite = overwrite
        inputs = list(_paths_in(inputs))
        refuse_inputs([self.location], inputs)
        if self.exists() and (kind.is_data or not self._is_of_its_kind()):
            refuse_inputs([self.location], _files_of(inputs))
        self._refuse_other_kinds()

    def __str__(self) -> str:
        return self.location

    def exists(self) -> bool:
        """Whether a file is there now."""
        return self._size() is not None

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Give a binary file, which takes the output's place once the block ends without an error."""
        with replacing(self.location) as file:
            yield file
            self._refuse_other_kinds()  # The user may have saved a file there during a long run.

    def _refuse_other_kinds(self) -> None:
        if not self._overwrite and self._size() and not self._is_of_its_kind():
            raise WsdError(
                f"{self.location} exists and {self._kind.refusal}, so it stays as it is. "
                "Name another file, or give --overwrite"
            )

    def _size(self) -> int | None:
        """The size of the file that is there now. None if there is none, or only a pipe or a device."""
        path = _local_path(self.location)
        if path is None:
            details = _ask_store(self.location, _details)
            is_folder = details.get("type") == "directory"
            size = details.get("size")
        else:
            is_folder = os.path.isdir(path)
            size = os.path.getsize(path) if os.path.isfile(path) else None
        if is_folder or self.location.endswith("/"):
            raise WsdError(f"{self.location} is a folder; name a file to write")
        return size

    def _is_of_its_kind(self) -> bool:
        filesystem, path = open_filesystem(self.location) if is_url(self.location) else (None, self.location)
        with filesystem.open(path, "rb") if filesystem else open(path, "rb") as file:
            try:
                return self._kind.recognizes(file)
            except Exception:  # Parsers fail in every way on a file that is not theirs.
                return False


def refuse_inputs(outputs: Iterable[str], inputs: Iterable[str | Source]) -> None:
    """Raise WsdError if one of the files in `outputs` is one of those in `inputs`, under whatever name or link."""
    output_of = {_identity(output): output for output in outputs}
    for given in inputs:
        output = output_of.get(_identity(given.location if isinstance(given, Source) else given))
        if output:
            raise WsdError(f"{output} is an input of this run, or another of its outputs, so it cannot be overwritten")


@contextmanager
def replacing(location: str) -> Iterator[BinaryIO]:
    """Give a binary file that replaces a path or URL, whatever is there, once the block ends without an error."""
    path = _local_path(location)
    if path is not None:
        with atomic_write(path) as file:
            yield file
        return
    with TemporaryDirectory() as folder:
        copy = Path(folder, "output")
        with copy.open("wb") as file:  # Windows lets nobody read it until it is closed.
            yield file
        _ask_store(location, partial(_upload, copy))


def _ask_store(url: str, action: Callable[[Any, str], Any]) -> Any:
    """Return `action(filesystem, path)`, which is tried again if it fails. Raises WsdError if the fault lasts."""
    try:
        return with_retries(url, lambda is_retry: action(*open_filesystem(url, fresh=is_retry)))
    except UnavailableError as error:
        raise WsdError(f"{url} could not be written ({error.cause})") from error


def _details(filesystem: Any, path: str) -> dict[str, Any]:
    """Only a store's word that there is no such file counts as that; `exists` would say so of any failure."""
    try:
        return filesystem.info(path)
    except FileNotFoundError:
        return {}


def _upload(copy: Path, filesystem: Any, path: str) -> None:
    filesystem.makedirs(os.path.dirname(path), exist_ok=True)
    filesystem.put_file(str(copy), path)


def _local_path(location: str) -> str | None:
    """None for a URL that is not one of a local file."""
    if location.startswith(LOCAL_PROTOCOLS):
        return open_filesystem(location)[1]
    return None if is_url(location) else location


def _identity(location: str) -> Hashable:
    """A value that is equal for all names of one file. A file inside an archive counts as that archive."""
    if is_url(location):
        location = location.rpartition("::")[2]
    path = _local_path(location)
    if path is None:
        filesystem, path = open_filesystem(location)
        return type(filesystem).__name__, path
    try:
        status = os.fstat(sys.stdin.fileno()) if path == STANDARD_STREAM else os.stat(path)
    except (OSError, ValueError):
        return os.path.realpath(path)
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def _paths_in(inputs: Iterable[Any]) -> Iterator[str | Source]:
    for given in inputs:
        if isinstance(given, Source):
            yield given
        elif isinstance(given, str | os.PathLike):
            yield os.fspath(given)
            yield os.path.expanduser(given)
        elif isinstance(given, list | tuple):
            yield from _paths_in(given)


def _files_of(inputs: Iterable[str | Source]) -> Iterator[Source]:
    for given in dict.fromkeys(inputs):
        if isinstance(given, str) and (is_url(given) or _may_name_files(given)):
            with suppress(WsdError):  # An input that is missing is reported when it is read.
                yield from find_sources(given)


def _may_name_files(path: str) -> bool:
    return os.path.isdir(path) or not os.path.exists(path)


def _has_keys(file: BinaryIO, keys: Iterable[str]) -> bool:
    file.seek(0)
    return set(keys) <= set(json.load(file))

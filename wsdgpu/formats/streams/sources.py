"""Finding the files that paths, folders, globs and URLs name."""

import errno
import glob
import os
import re
import secrets
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from io import BufferedReader, FileIO
from typing import Any, NamedTuple

from wsdgpu.core.errors import InputError
from wsdgpu.formats.streams.remote import RemoteFile, is_url, open_filesystem, with_retries

__all__ = [
    "STANDARD_STREAM",
    "PathLike",
    "Source",
    "are_paths",
    "find_source",
    "find_sources",
    "is_nothing",
    "is_url",
    "open_filesystem",
]

type PathLike = str | os.PathLike[str]
STANDARD_STREAM = "-"
BUFFER_BYTES = 1 << 16  # so that one call to the system reads most small files
BACKUP_ENDINGS = ("~", ".bak", ".orig", ".swp", ".tmp")
SYSTEM_FILES = re.compile(
    r"thumbs\.db|desktop\.ini|__macosx|_success|_(?:common_)?metadata|_(?:manifest|job-.*|part-.*)\.json|.*_\$folder\$"
)
VERSION_FIELDS = ("ETag", "etag", "generation", "mtime", "LastModified", "last_modified", "Last-Modified", "created")


class Source(NamedTuple):
    """One input file."""

    name: str  # as the user would write it
    location: str  # an absolute path or a URL, which means the same to a worker
    size: int | None  # None for a pipe
    version: str  # changes when the file does

    def open(self) -> BufferedReader:
        """Open the file to read its bytes."""
        if is_url(self.location):
            return BufferedReader(RemoteFile(self.location, self.size), BUFFER_BYTES)
        if self.location == STANDARD_STREAM:
            return BufferedReader(FileIO(sys.stdin.fileno(), closefd=False), BUFFER_BYTES)
        return BufferedReader(FileIO(self.location), BUFFER_BYTES)

    def has_changed(self) -> bool:
        """Whether the file now differs from what was listed. Raises UnavailableError if its store does not answer."""
        if self.size is None:
            return False
        if is_url(self.location):
            now = with_retries(self.location, lambda is_retry: _describe_url(self.location, is_retry))
        else:
            now = _describe_path(self.location, self.location)
        return (now.size, now.version) != (self.size, self.version)


def are_paths(value: Any) -> bool:
    """Whether an input is a path or a list of paths, and not a frame."""
    return isinstance(value, str | os.PathLike | list | tuple)


def is_nothing(value: Any) -> bool:
    """Whether an input was left out."""
    return are_paths(value) and not value


def find_sources(inputs: Iterable[PathLike] | PathLike, skip: Callable[[str], bool] = lambda _: False) -> list[Source]:
    """List each file once, in a fixed order. Folders and globs leave out the locations for which `skip` is true.

    Raises InputError for an input that names no file, and UnavailableError for a store that does not answer.
    """
    found: dict[str, Source] = {}
    for given in [inputs] if isinstance(inputs, str | os.PathLike) else inputs:
        name = os.fspath(given)
        sources = _expand_url(name) if is_url(name) else _expand_path(name)
        sources = [source for source in sources if source.name == name or not skip(source.location)]
        if not sources:
            raise InputError(name, None, "no such file, or no files in it")
        for source in sources:
            found.setdefault(source.location, source)
    return list(found.values())


def find_source(path: PathLike) -> Source:
    """Return the one file that a path or URL names. Raises InputError if it names none or several."""
    sources = find_sources(path)
    if len(sources) > 1:
        raise InputError(os.fspath(path), None, f"names {len(sources):,} files, where one is expected")
    return sources[0]


def _is_corpus_name(name: str) -> bool:
    name = name.lower()
    return not (name.startswith((".", "~$")) or name.endswith(BACKUP_ENDINGS) or SYSTEM_FILES.fullmatch(name))


def _expand_path(name: str) -> list[Source]:
    if name == STANDARD_STREAM:
        return [Source(name, name, None, secrets.token_hex(8))]
    paths = [name] if os.path.exists(name) else _glob(name)
    sources: list[Source] = []
    for path in paths:
        if os.path.isdir(path):
            sources += _walk(path, os.path.abspath(path), ())
        else:
            sources.append(_describe_path(path, os.path.abspath(path)))
    return sources


def _glob(pattern: str) -> list[str]:
    """A link that leads back up makes `**` match one file under many paths, of which the shortest is kept."""
    matches = glob.glob(os.path.expanduser(pattern), recursive=True)
    real_folders = {folder: os.path.realpath(folder) for folder in set(map(os.path.dirname, matches))}
    shortest: dict[tuple[str, str], str] = {}
    for path in sorted(sorted(matches), key=len):
        folder, name = os.path.split(path)
        if _is_corpus_name(name) and not _leads_back(path, real_folders[folder]):
            shortest.setdefault((real_folders[folder], name), path)
    return sorted(shortest.values())


def _leads_back(path: str, real_folder: str) -> bool:
    """Whether a path is a link to itself, or to a folder that holds it."""
    if not os.path.islink(path):
        return False
    try:
        os.stat(path)
    except OSError as error:
        return error.errno == errno.ELOOP
    return os.path.join(real_folder, "").startswith(os.path.join(os.path.realpath(path), ""))


def _walk(folder: str, location: str, real_folders_above: tuple[str, ...]) -> Iterator[Source]:
    real_folder = os.path.realpath(folder)
    if real_folder in real_folders_above:  # two links that lead to each other's folders
        return
    prefix = os.path.join(location, "")
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if not _is_corpus_name(entry.name) or (entry.is_symlink() and _leads_back(entry.path, real_folder)):
            continue
        if entry.is_dir():
            yield from _walk(entry.path, prefix + entry.name, (*real_folders_above, real_folder))
        elif entry.is_file() or entry.is_symlink():
            yield _describe_path(entry.path, prefix + entry.name)


def _describe_path(path: str, location: str) -> Source:
    try:
        status = os.stat(path)
    except OSError:
        status = os.lstat(path)  # A dangling link is listed, so that reading reports it.
    name = path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")
    if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
        return Source(name, location, status.st_size, str(status.st_mtime_ns))
    return Source(name, path, None, secrets.token_hex(8))


def _describe_url(url: str, fresh: bool) -> Source:
    filesystem, path = open_filesystem(url, fresh=fresh)
    return _remote_source(url, filesystem.info(path))


def _expand_url(url: str) -> list[Source]:
    def attempt(is_retry: bool) -> list[Source]:
        try:
            return _list_url(url, is_retry)
        except FileNotFoundError as error:
            if _is_passing_fault(error):
                raise
            return []

    return with_retries(url, attempt)


def _is_passing_fault(error: FileNotFoundError) -> bool:
    """Over HTTP, fsspec reports every failure as a missing file, with the true one as its cause."""
    cause = error.__cause__
    return isinstance(cause, TimeoutError | ConnectionError) or getattr(cause, "status", 0) in (429, 500, 502, 503, 504)


def _list_url(url: str, fresh: bool) -> list[Source]:
    filesystem, path = open_filesystem(url, fresh=fresh)
    try:
        details = filesystem.info(path)
        if details["type"] == "file" and not _is_folder_marker(filesystem, path, details):
            return [_remote_source(url, details)]
    except FileNotFoundError as error:
        if _is_passing_fault(error):
            raise
    found = filesystem.glob(path, detail=True) if glob.has_magic(path) else filesystem.find(path, detail=True)
    # A URL may hold a host or a chain of protocols, which the file system's own paths leave out.
    first_link, separator, chain = url.partition("::")
    before = first_link.rpartition(path)[0] if path and path in first_link else filesystem.unstrip_protocol("")
    parts = path.split("/") if path else []
    depth = next((index for index, part in enumerate(parts) if glob.has_magic(part)), len(parts))
    sources = []
    for name, details in sorted(found.items()):
        is_file = details["type"] == "file" and not _is_folder_marker(filesystem, name, details)
        if is_file and all(map(_is_corpus_name, name.split("/")[depth:])):
            sources.append(_remote_source(before + name + separator + chain, details))
    return sources


def _is_folder_marker(filesystem: Any, path: str, details: dict[str, Any]) -> bool:
    """Object stores have no folders, so their tools put an empty object under a folder's name."""
    if details["size"] != 0:
        return False
    return details["name"].endswith("/") or any(name != path for name in filesystem.find(path, maxdepth=2))


def _remote_source(url: str, details: dict[str, Any]) -> Source:
    version = next((str(details[field]) for field in VERSION_FIELDS if field in details), "")
    return Source(url, url, details["size"], version)

"""Finding the files that paths, folders, globs and URLs name."""

import glob
import os
import re
import secrets
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from io import BufferedReader
from typing import Any, NamedTuple

from wsdgpu.core.errors import WsdError

PathLike = str | os.PathLike[str]
STANDARD_STREAM = "-"
BACKUP_ENDINGS = ("~", ".bak", ".orig", ".swp", ".tmp")
SYSTEM_FILES = re.compile(
    r"thumbs\.db|desktop\.ini|__macosx|_success|_(?:common_)?metadata|_(?:manifest|job-.*|part-.*)\.json"
)
VERSION_FIELDS = ("ETag", "etag", "generation", "mtime", "LastModified", "last_modified", "Last-Modified", "created")


class Source(NamedTuple):
    name: str  # as the user would write it
    location: str  # an absolute path or a URL, which means the same to a worker
    size: int | None  # None for a pipe
    version: str  # changes when the file does

    def open(self) -> BufferedReader:
        if is_url(self.location):
            filesystem, path = open_filesystem(self.location)
            return BufferedReader(filesystem.open(path, "rb"))
        if self.location == STANDARD_STREAM:
            return open(sys.stdin.fileno(), "rb", closefd=False)
        return open(self.location, "rb")

    def has_changed(self) -> bool:
        return self.size is not None and _describe(self.location)[2:] != (self.size, self.version)


def is_url(path: str) -> bool:
    return "://" in path


def open_filesystem(url: str) -> tuple[Any, str]:
    """Give the fsspec file system of a URL, and the path inside it."""
    import fsspec

    try:
        return fsspec.url_to_fs(url, use_listings_cache=False)
    except (ImportError, ValueError) as error:
        raise WsdError(f"{url}: {error}") from error


def find_sources(inputs: Iterable[PathLike] | PathLike, skip: Callable[[str], bool] = lambda _: False) -> list[Source]:
    """List each file once, in a fixed order. Folders and globs leave out the locations that `skip` names."""
    found: dict[str, Source] = {}
    for given in [inputs] if isinstance(inputs, str | os.PathLike) else inputs:
        name = os.fspath(given)
        sources = _expand_url(name) if is_url(name) else _expand_path(name)
        sources = [source for source in sources if source.name == name or not skip(source.location)]
        if not sources:
            raise WsdError(f"{name}: no such file, or no files in it")
        for source in sources:
            found.setdefault(source.location, source)
    return list(found.values())


def _is_corpus_name(name: str) -> bool:
    name = name.lower()
    return not (name.startswith((".", "~$")) or name.endswith(BACKUP_ENDINGS) or SYSTEM_FILES.fullmatch(name))


def _expand_path(name: str) -> list[Source]:
    if name == STANDARD_STREAM or os.path.exists(name):
        paths = [name]
    else:
        matches = glob.glob(os.path.expanduser(name), recursive=True)
        paths = sorted(path for path in matches if _is_corpus_name(os.path.basename(path)))
    return [_describe(file) for path in paths for file in (_walk(path, ()) if os.path.isdir(path) else [path])]


def _walk(folder: str, above: tuple[str, ...]) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in above:  # a link that leads back up
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if not _is_corpus_name(entry.name):
            continue
        if entry.is_dir():
            yield from _walk(entry.path, (*above, real))
        elif entry.is_file() or entry.is_symlink():
            yield entry.path


def _describe(path: str) -> Source:
    if is_url(path):
        filesystem, inner = open_filesystem(path)
        return _remote_source(path, filesystem.info(inner))
    if path == STANDARD_STREAM:
        return Source(path, path, None, secrets.token_hex(8))
    status = os.stat(path) if os.path.exists(path) else os.lstat(path)  # reading reports a dangling link
    name = os.fsencode(path).decode(errors="backslashreplace")
    if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
        return Source(name, os.path.abspath(path), status.st_size, str(status.st_mtime_ns))
    return Source(name, path, None, secrets.token_hex(8))


def _expand_url(url: str) -> list[Source]:
    filesystem, path = open_filesystem(url)
    if filesystem.isfile(path):
        return [_describe(url)]
    is_glob = glob.has_magic(path)
    found = filesystem.glob(path, detail=True) if is_glob else filesystem.find(path, detail=True)
    # A URL may hold a host or a chain of protocols, which the file system's own paths leave out.
    before, _, after = url.rpartition(path) if path in url else (filesystem.unstrip_protocol(""), "", "")
    depth = next((at for at, part in enumerate(path.split("/")) if glob.has_magic(part)), path.count("/") + 1)
    return [
        _remote_source(before + name + after.removeprefix("/"), details)
        for name, details in sorted(found.items())
        if details["type"] == "file" and all(map(_is_corpus_name, name.split("/")[depth:]))
    ]


def _remote_source(url: str, details: dict[str, Any]) -> Source:
    version = next((str(details[field]) for field in VERSION_FIELDS if field in details), "")
    return Source(url, url, details["size"], version)

"""Files at fsspec addresses. A store that fails is asked again, and a fault that lasts is never taken for a loss."""

import atexit
import io
import os
import tarfile
import time
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from wsdgpu.core.errors import InputError, UnavailableError, WsdError

RETRY_WAITS = (0.5, 1, 2, 4, 8)  # seconds before each further attempt
ARCHIVE_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error)  # of a file inside another, as at zip://


def is_url(path: str) -> bool:
    """Whether a path is an fsspec address."""
    return "://" in path


def open_filesystem(url: str, *, fresh: bool = False) -> tuple[Any, str]:
    """Return the fsspec file system of a URL, and the path inside it.

    With `fresh`, no earlier connection is used again, so credentials are read anew. Raises WsdError for a protocol
    that is unknown or not installed.
    """
    import fsspec

    member, _, archive = url.partition("::")
    if member.startswith("zip://") and os.path.isfile(archive):
        return _open_zip(os.path.abspath(archive), os.stat(archive).st_mtime_ns), member.removeprefix("zip://")
    try:
        return fsspec.url_to_fs(url, use_listings_cache=False, skip_instance_cache=fresh)
    except (ImportError, ValueError) as error:
        raise InputError(url, None, str(error)) from error


@lru_cache(maxsize=4)
def _open_zip(path: str, version: int) -> Any:
    """Opening an archive reads its whole table of contents, which must not happen again for each file in it."""
    import fsspec

    return fsspec.filesystem("zip", fo=path)


# fsspec prints a traceback if an archive is closed only while Python takes its modules apart.
atexit.register(_open_zip.cache_clear)


def with_retries[Result](url: str, action: Callable[[bool], Result]) -> Result:
    """Return `action(is_retry)`, calling it again after each failure.

    Raises UnavailableError if the last attempt fails too, and InputError at once for a damaged archive.
    """
    for attempt, wait in enumerate((0, *RETRY_WAITS)):
        time.sleep(wait)
        try:
            return action(attempt > 0)
        except (WsdError, MemoryError):
            raise
        except ARCHIVE_DAMAGE as error:
            raise InputError(url, None, f"the archive is cut short or damaged ({error})") from None
        except Exception as error:  # Each store's client has error types of its own.
            failure = error
    cause = failure.__cause__ or failure  # fsspec reports many faults as a missing file
    raise UnavailableError(url, f"{type(cause).__name__}: {cause}") from failure


class RemoteFile(io.RawIOBase):
    """A file that is opened again at the same position when a read fails. `size` is what its listing said."""

    def __init__(self, url: str, size: int | None) -> None:
        self._url = url
        self._size = size
        self._position = 0
        self._file: Any = None
        self._is_download = False

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._size is not None

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size or 0}
        self._position = origins[whence] + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = with_retries(self._url, lambda is_retry: self._read(len(buffer), is_retry))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._disconnect()
        super().close()

    def _read(self, count: int, is_retry: bool) -> bytes:
        has_moved = self._file is not None and self._file.tell() != self._position
        if is_retry or self._file is None or (has_moved and self._is_download):
            self._connect(is_retry)
        if self._file.tell() != self._position:
            self._file.seek(self._position)
        data = self._file.read(count)
        if not data and self._position < (self._size or 0):
            raise ConnectionError(f"only {self._position:,} of {self._size:,} bytes came")
        return data

    def _connect(self, is_retry: bool) -> None:
        self._disconnect()
        filesystem, path = open_filesystem(self._url, fresh=is_retry)
        # Many web servers cannot send part of a file, so one that is read from its start is asked for whole.
        self._is_download = self._position == 0 and self._url.startswith(("http://", "https://"))
        self._file = filesystem.open(path, "rb", block_size=0 if self._is_download else None)

    def _disconnect(self) -> None:
        if self._file is not None:
            with suppress(Exception):  # A connection that has failed may fail to close, too.
                self._file.close()
        self._file = None

"""An encoder's vectors on disk, so that a stopped or repeated run goes on from where it was."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from wsdgpu.core.errors import WsdError
from wsdgpu_kernels.targets.caching import cache_folder


def _key(window: Any) -> bytes:
    return hashlib.blake2b(f"{window.start} {window.end} {window.text}".encode(), digest_size=16).digest()


class EncoderCache:
    """Holds hashes and vectors, and no text."""

    def __init__(self, identity: str) -> None:
        self.path = cache_folder() / f"encoder-{identity}.sqlite"
        with self._open() as database:
            database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")

    def read(self, windows: Sequence[Any], vectors: np.ndarray) -> list[int]:
        """Fill in the vectors that are known, and return the places of the others."""
        missing = []
        with self._open() as database:
            for at, window in enumerate(windows):
                if found := database.execute("SELECT vector FROM vectors WHERE key = ?", (_key(window),)).fetchone():
                    vectors[at] = np.frombuffer(found[0], vectors.dtype)
                else:
                    missing.append(at)
        return missing

    def write(self, windows: Sequence[Any], vectors: np.ndarray) -> None:
        with self._open() as database:
            database.executemany(
                "INSERT OR IGNORE INTO vectors VALUES (?, ?)", zip(map(_key, windows), map(bytes, vectors), strict=True)
            )

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=600)) as database, database:
                database.execute("BEGIN")
                yield database
        except sqlite3.Error as error:
            raise WsdError(f"cannot use the encoder's cache ({error}); make room, or delete {self.path}") from error

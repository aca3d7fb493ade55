"""An encoder's vectors on disk, so that a stopped or repeated run goes on from where it was."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np

from wsdgpu.core.errors import WsdError
from wsdgpu.features.encoder_windows import Windows
from wsdgpu_kernels.targets.folder import cache_folder


def _keys(windows: Windows) -> list[bytes]:
    rows = zip(windows.start.tolist(), windows.end.tolist(), windows.text.to_pylist(), strict=True)
    return [hashlib.blake2b(f"{start} {end} {text}".encode(), digest_size=16).digest() for start, end, text in rows]


class EncoderCache:
    """Holds hashes and vectors, and no text. `name` stands for all that decides the vectors.

    Every method raises WsdError if the file cannot be used.
    """

    def __init__(self, name: str) -> None:
        self.path = cache_folder() / f"encoder-{name}.sqlite"
        with self._open() as database:
            database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")

    def read(self, windows: Windows, vectors: np.ndarray) -> np.ndarray:
        """Fill in the rows of `vectors` whose windows are known, and return the numbers of the others."""
        missing = []
        with self._open() as database:
            for row, key in enumerate(_keys(windows)):
                found = database.execute("SELECT vector FROM vectors WHERE key = ?", (key,)).fetchone()
                if found:
                    vectors[row] = np.frombuffer(found[0], vectors.dtype)
                else:
                    missing.append(row)
        return np.array(missing, np.int64)

    def write(self, windows: Windows, vectors: np.ndarray) -> None:
        """Keep a row of `vectors` for each window."""
        rows = zip(_keys(windows), map(bytes, vectors), strict=True)
        with self._open() as database:
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=600)) as database, database:
                database.execute("BEGIN")
                yield database
        except sqlite3.Error as error:
            raise WsdError(f"cannot use the encoder's cache ({error}); make room, or delete {self.path}") from error

"""A corpus file as blocks of valid UTF-8, whatever its compression and encoding."""

import bz2
import codecs
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from io import BufferedReader, BytesIO
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from wsdgpu.core.errors import WsdError
from wsdgpu.formats.streams.losses import Loss, OnLoss
from wsdgpu.formats.streams.whole_file import check_size

BLOCK_BYTES = 1 << 20
COMPRESSED = re.compile(rb"(\x1f\x8b)|(BZh[1-9](?:1AY&SY|\x17rE8P))|(\xfd7zXZ\0)|(\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18)")
# In the order of the groups above. Each gives the function that reads, and keeps what came before any damage.
DECOMPRESSORS: tuple[Callable[[BufferedReader], Callable[[int], bytes]], ...] = (
    lambda file: gzip.GzipFile(fileobj=file).read1,
    lambda file: bz2.BZ2File(file).read1,
    lambda file: lzma.LZMAFile(file).read1,  # noqa: SIM115
    lambda file: pa.CompressedInputStream(file, "zstd").read,
)

# Marks what errors="replace" would, with a character that no valid text holds.
INVALID = "\udfff"
codecs.register_error("wsdgpu.mark", lambda error: (INVALID, error.end))


class Stream:
    """One open file, to be read once."""

    def __init__(self, name: str, file: BufferedReader, encoding: str, on_loss: OnLoss) -> None:
        self.name, self.encoding, self.on_loss = name, encoding, on_loss
        self._file = file
        self._compression = COMPRESSED.match(file.peek(10))
        self._damage = ""
        blocks = self._decompress() if self._compression else iter(lambda: file.read(BLOCK_BYTES), b"")
        self.head = next(blocks, b"")
        self._blocks = chain([self.head], blocks)

    def skip_row(self, line: int, cause: str) -> None:
        self.on_loss(Loss(self.name, line, "row", cause))

    def seekable(self) -> BinaryIO:
        """Give the bytes for a format that cannot be streamed."""
        if self._compression or not self._file.seekable():
            return BytesIO(b"".join(self._blocks))
        self._file.seek(0)
        return self._file

    @contextmanager
    def local_copy(self, ending: str) -> Iterator[Path]:
        """Give a path for the readers of whole files. Their errors lose its name."""
        with TemporaryDirectory() as folder:
            path = Path(folder, "input" + ending)
            with path.open("wb") as file:
                for block in self._blocks:
                    file.write(block)
                    check_size(Path(self.name), file.tell())
            try:
                if self._damage:
                    raise WsdError(self._damage)
                yield path
            except WsdError as error:
                raise WsdError(str(error).removeprefix(str(path)).lstrip(":, ")) from None

    def text(self) -> Iterator[bytes]:
        """Give blocks of whole characters, with no byte order mark. Invalid bytes become U+FFFD."""
        decoder = codecs.getincrementaldecoder(self.encoding)("wsdgpu.mark")
        is_utf8 = codecs.lookup(self.encoding).name == "utf-8"
        line, reported = 1, 0
        for number, block in enumerate(chain(self._blocks, [b""])):
            held = decoder.getstate()[0]
            text = decoder.decode(block, final=not block)
            unchanged = is_utf8 and not held and not decoder.getstate()[0] and not text.startswith("\ufeff")
            if number == 0:
                text = text.removeprefix("\ufeff")
            if INVALID in text:
                for at, content in enumerate(text.split("\n"), line):
                    if INVALID in content and at > reported:
                        cause = f"bytes that are not {self.encoding} were replaced; --encoding names another encoding"
                        self.on_loss(Loss(self.name, at, "bytes", cause))
                        reported = at
                text = text.replace(INVALID, "\ufffd")
                unchanged = False
            if text:
                block = block if unchanged else text.encode()
                line += count_lines(block)
                yield block
        if self._damage:
            self.on_loss(Loss(self.name, line, "file", self._damage))

    def lines(self) -> Iterator[bytes]:
        """Give blocks of whole lines."""
        return whole_lines(self.text())

    def _decompress(self) -> Iterator[bytes]:
        match: Any = self._compression
        read = DECOMPRESSORS[match.lastindex - 1](self._file)
        block = bytearray()
        try:
            while more := read(1 << 16):
                block += more
                if len(block) >= BLOCK_BYTES:
                    yield bytes(block)
                    block.clear()
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            if getattr(error, "errno", None):  # the disk or the network failed, not the archive
                raise
            self._damage = f"the archive is cut short or damaged ({error})"
        if block:
            yield bytes(block)


def count_lines(block: bytes) -> int:
    """Count line ends, ten times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def whole_lines(blocks: Iterable[bytes], longest: float = float("inf")) -> Iterator[bytes]:
    """Move the edges of blocks to line ends. A line of more than `longest` bytes comes in parts."""
    begun = bytearray()
    for block in blocks:
        end = block.rfind(b"\n") + 1
        if not end and len(begun) > longest:
            end = len(block)
        if end:
            lines, begun = b"".join([begun, memoryview(block)[:end]]), bytearray()
            yield lines
        begun += block[end:]
    if begun:
        lines, begun = bytes(begun), bytearray()
        yield lines

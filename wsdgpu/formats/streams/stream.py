"""An input file as blocks of valid UTF-8, whatever its place, compression and encoding."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedReader, BytesIO
from itertools import chain
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import arrow_strings
from wsdgpu.core.errors import InputError, UnavailableError, WsdError
from wsdgpu.formats.streams.compression import (
    SIGNATURE_BYTES,
    Compression,
    DamagedArchiveError,
    decompress,
    find_compression,
)
from wsdgpu.formats.streams.losses import Loss, OnLoss, refuse_all_but_parts
from wsdgpu.formats.streams.sources import Source

BLOCK_BYTES = 1 << 20
SAMPLE_BYTES = 4096
MAX_FILE_BYTES = 1 << 30  # of a file that is held in memory whole
LINE_END = re.compile(r"\r\n?|\n")
XML_ENCODING = re.compile(rb"""\s*<\?xml[^<>]*?encoding\s*=\s*["']([\w.-]+)""")
UTF16_MARKUP = (b"\xff\xfe<\0", b"\xfe\xff\0<")  # XML and HTML declare UTF-16 by their byte order mark.

# Marks what errors="replace" would, with a character that no valid text holds.
INVALID = "\udfff"
codecs.register_error("wsdgpu.mark", lambda error: (INVALID, error.end))


class Stream:
    """One open file, to be read once, by one of `text`, `lines`, `whole_text`, `whole_bytes` and `seekable`.

    `head` is its first block, decompressed, and `sample` is the start of that as text: formats are told by those.
    `size` is the file's size on disk, if known, and `position` is how much of that has been read.
    """

    def __init__(
        self, name: str, file: BufferedReader, encoding: str, on_loss: OnLoss, size: int | None = None
    ) -> None:
        self.name = name
        self.encoding = encoding
        self.on_loss = on_loss
        self.size = size
        self.position = 0
        self.left_out: Counter[str] | None = None  # If set, it counts what a reader leaves out on purpose, by cause.
        self._file = file
        self.damage = ""  # what is wrong with the archive, once reading has come to it
        self._max_bytes: int | None = None
        self._compression = find_compression(name, file.peek(SIGNATURE_BYTES))
        blocks = self._decompressed_blocks(self._compression) if self._compression else self._plain_blocks()
        self.head = next(blocks, b"")
        if self.head.startswith(UTF16_MARKUP):
            self.encoding = "utf-16"
        self.sample = self.head[:SAMPLE_BYTES].decode(self.encoding, "replace").removeprefix("\ufeff")
        self._blocks: Iterator[bytes] = chain([self.head], blocks)

    def error(self, cause: str, line: int | None = None) -> InputError:
        """Return the error for a fault in this file."""
        return InputError(self.name, line, cause)

    def skip_row(self, line: int, cause: str) -> None:
        """Report a row that could not be read."""
        self.on_loss(Loss(self.name, line, "row", cause))

    def limit_size(self, max_bytes: int | None = None) -> None:
        """Refuse the file with an InputError if it holds more than `max_bytes`, by default MAX_FILE_BYTES.

        A compressed or piped file is refused when reading gets that far, and any other at once.
        """
        self._max_bytes = max_bytes or MAX_FILE_BYTES
        self.check_size(self.size or 0)
        self._blocks = self._counted(self._blocks)

    def check_size(self, size: int) -> None:
        """Raise an InputError if `size` is past the limit that `limit_size` set."""
        if self._max_bytes and size > self._max_bytes:
            raise self.error(f"holds more than the limit of {self._max_bytes:,} bytes. Split it into several files")

    def use_declared_encoding(self, declaration: re.Pattern[bytes] = XML_ENCODING) -> None:
        """Take the encoding that the start of the file declares, in the first group of `declaration`, if it does."""
        declared = declaration.match(self.head)
        if not declared:
            return
        name = declared[1].decode()
        try:
            is_wide = len("<".encode(name)) > 1
        except (LookupError, ValueError):
            raise self.error(f"declares {name!r}, which is not a known text encoding. Save it as UTF-8") from None
        if not is_wide:  # A declaration of UTF-16 that can be read as ASCII is left over from an earlier copy.
            self.encoding = name

    def text(self) -> Iterator[bytes]:
        """Yield blocks of whole UTF-8 characters, with no byte order mark.

        Invalid bytes become U+FFFD. They and any damage to an archive are reported as losses.
        """
        is_utf8 = codecs.lookup(self.encoding).name == "utf-8"
        blocks: Iterable[bytes | str] = _whole_characters(self._blocks) if is_utf8 else self._decoded_blocks()
        line = 1  # of the start of `previous`, whose lines are counted only if more follows
        previous = b""
        reported_line = 0
        for number, block in enumerate(blocks):
            line += count_lines(previous)
            if isinstance(block, bytes) and not _is_valid_utf8(block):
                block = block.decode("utf-8", "wsdgpu.mark")
            if isinstance(block, str):
                reported_line = self._report_invalid_bytes(block, line, reported_line)
                block = block.replace(INVALID, "\ufffd").encode(errors="replace")
            previous = block.removeprefix(codecs.BOM_UTF8) if number == 0 else block
            if previous:
                yield previous
        if self.damage:
            self.on_loss(Loss(self.name, line + count_lines(previous), "file", self.damage))

    def lines(self) -> Iterator[bytes]:
        """Like `text`, but each block ends with a whole line."""
        return whole_lines(self.text())

    def whole_text(self, max_bytes: int | None = None) -> str:
        """Return all the text, within a limit as `limit_size` sets it."""
        self.limit_size(max_bytes)
        return b"".join(self.text()).decode()

    def whole_bytes(self) -> BytesIO:
        """Return all the bytes of a binary format. Raises InputError past MAX_FILE_BYTES, or for a damaged archive."""
        self.limit_size()
        return self._held_in_memory()

    def seekable(self) -> BinaryIO:
        """Return the bytes of a binary format as a file. Only a compressed or piped one is held in memory."""
        if self._compression or not self._file.seekable():
            return self._held_in_memory()
        self._file.seek(0)
        return self._file

    def _held_in_memory(self) -> BytesIO:
        data = b"".join(self._blocks)
        if self.damage:
            raise self.error(self.damage)
        return BytesIO(data)

    def _plain_blocks(self) -> Iterator[bytes]:
        # Asking for a whole block would allocate one, which costs more than reading a small file.
        wanted = BLOCK_BYTES if self.size is None else min(BLOCK_BYTES, self.size + 1)
        while block := self._file.read(wanted):
            self.position += len(block)
            yield block
            if len(block) < wanted:
                break
            wanted = BLOCK_BYTES

    def _decompressed_blocks(self, compression: Compression) -> Iterator[bytes]:
        steps: list[bytes] = []
        size = 0
        try:
            for step in decompress(self._file, compression):
                steps.append(step)
                size += len(step)
                if size >= BLOCK_BYTES:
                    self.position = self._file.tell() if self.size else 0
                    yield b"".join(steps)
                    steps.clear()
                    size = 0
        except DamagedArchiveError as error:
            self.damage = str(error)
        if size:
            yield b"".join(steps)

    def _counted(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        size = 0
        for block in blocks:
            size += len(block)
            self.check_size(size)
            yield block

    def _decoded_blocks(self) -> Iterator[str]:
        try:
            yield from codecs.iterdecode(self._blocks, self.encoding, "wsdgpu.mark")
        except UnicodeError as error:  # as for UTF-16 with no byte order mark
            raise self.error(f"this is not {self.encoding} text ({error})") from None

    def _report_invalid_bytes(self, text: str, first_line: int, reported_line: int) -> int:
        """Report each line that has invalid bytes once, and return the last line so reported."""
        if INVALID not in text:
            return reported_line
        advice = "Save the file as UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16"
        for line, content in enumerate(text.split("\n"), first_line):
            if INVALID in content and line > reported_line:
                self.on_loss(Loss(self.name, line, "bytes", f"bytes that are not {self.encoding}. {advice}"))
                reported_line = line
        return reported_line


@contextmanager
def open_stream(
    source: Source, encoding: str | None = None, on_loss: OnLoss = refuse_all_but_parts
) -> Iterator[Stream]:
    """Open a file. By default its text is UTF-8, and a loss is an error.

    Raises InputError if the file is gone or may not be read, and UnavailableError if its disk or store fails.
    """
    encoding = encoding or "utf-8"
    check_encoding(encoding)
    try:
        file = source.open()
    except (FileNotFoundError, PermissionError, NotADirectoryError, IsADirectoryError) as error:
        raise InputError(source.name, None, error.strerror or str(error)) from None
    except OSError as error:
        raise UnavailableError(source.name, error.strerror or str(error)) from error
    with file:
        yield Stream(source.name, file, encoding, on_loss, source.size)


def check_encoding(name: str) -> None:
    """Raise a WsdError unless Python knows a text encoding of this name."""
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise WsdError(f"{name!r} is not a known text encoding") from None


def count_lines(block: bytes) -> int:
    """Count line ends. This is ten times as fast as `bytes.count`, and lets other threads run."""
    if not block:
        return 0
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def whole_lines(blocks: Iterable[bytes], max_line_bytes: float = float("inf")) -> Iterator[bytes]:
    """Move the edges of blocks to line ends. A line of more than `max_line_bytes` comes in parts."""
    begun = bytearray()
    for block in blocks:
        end = block.rfind(b"\n") + 1
        if not end and len(begun) > max_line_bytes:
            end = len(block)
        if end == len(block) and not begun:
            yield block
        elif end:
            lines = b"".join([begun, memoryview(block)[:end]])
            begun = bytearray()
            yield lines
        begun += block[end:]
    if begun:
        lines = bytes(begun)
        del begun  # A very long line should not be held twice.
        yield lines


def _whole_characters(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Move a UTF-8 character that the end of a block cuts to the start of the next."""
    begun = b""
    for block in blocks:
        block = begun + block
        end = len(block) - _unfinished_bytes(block)
        begun = block[end:]
        if end:
            yield block[:end]
    if begun:
        yield begun


def _unfinished_bytes(block: bytes) -> int:
    for count, byte in enumerate(reversed(block[-3:]), 1):
        if byte < 0x80:
            break
        if byte >= 0xC0:  # the first byte of a character, which tells its length
            length = 2 + (byte >= 0xE0) + (byte >= 0xF0)
            return count if count < length else 0
    return 0


def _is_valid_utf8(block: bytes) -> bool:
    """Arrow checks a large block without the GIL. For a small one, calling it costs more than decoding."""
    try:
        if len(block) > 1 << 16:
            arrow_strings(np.frombuffer(block, np.uint8), np.array([0, len(block)], np.int64)).validate(full=True)
        else:
            block.decode()
    except (pa.ArrowInvalid, UnicodeDecodeError):
        return False
    return True

"""Decompressing gzip, bzip2, xz and zstd, through every stream of a file."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from io import BufferedReader
from typing import NamedTuple

from wsdgpu.core.errors import WsdError

# Small steps keep most of the text before any damage. They also decide where a large table is cut into shards.
INPUT_STEP_BYTES = 1 << 13
OUTPUT_STEP_BYTES = 1 << 16
SIGNATURE_BYTES = 10
ZSTD_MAX_WINDOW_BITS = 31  # as much as `zstd --long` can ask for


class DamagedArchiveError(WsdError):
    """Compressed data is cut short or damaged."""


class Compression(NamedTuple):
    """A way to compress a file."""

    endings: tuple[str, ...]
    signature: re.Pattern[bytes]
    read: Callable[[BufferedReader], Iterator[bytes]]


def _read_gzip(file: BufferedReader) -> Iterator[bytes]:
    archive = gzip.GzipFile(fileobj=file)
    while data := archive.read1(OUTPUT_STEP_BYTES):
        yield data


def _read_streams(
    file: BufferedReader, new_decompressor: Callable[[], bz2.BZ2Decompressor | lzma.LZMADecompressor]
) -> Iterator[bytes]:
    """Python's BZ2File and LZMAFile take padding or a damaged later stream for the end of the file. This does not."""
    waiting = file.read(INPUT_STEP_BYTES)
    is_first_stream = True
    while waiting:
        decompressor = new_decompressor()
        # Damage may garble a stream before it shows, so a later one is held back until it has proved sound or long.
        held = [decompressor.decompress(waiting, OUTPUT_STEP_BYTES)]
        size = len(held[0])
        while not decompressor.eof:
            if is_first_stream or size > OUTPUT_STEP_BYTES:
                yield from held
                held.clear()
            compressed = file.read(INPUT_STEP_BYTES) if decompressor.needs_input else b""
            if decompressor.needs_input and not compressed:
                raise EOFError("the file ends inside a stream")
            held.append(decompressor.decompress(compressed, OUTPUT_STEP_BYTES))
            size += len(held[-1])
        yield from held
        is_first_stream = False
        waiting = decompressor.unused_data.lstrip(b"\0")
        while not waiting and (compressed := file.read(INPUT_STEP_BYTES)):
            waiting = compressed.lstrip(b"\0")


def _read_bzip2(file: BufferedReader) -> Iterator[bytes]:
    return _read_streams(file, bz2.BZ2Decompressor)


def _read_xz(file: BufferedReader) -> Iterator[bytes]:
    return _read_streams(file, lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ))


def _read_zstd(file: BufferedReader) -> Iterator[bytes]:
    from compression import zstd  # A Python may have been built without it.

    archive = zstd.ZstdFile(file, options={zstd.DecompressionParameter.window_log_max: ZSTD_MAX_WINDOW_BITS})
    position = 0
    try:
        while data := archive.read1(OUTPUT_STEP_BYTES - position % OUTPUT_STEP_BYTES):
            position += len(data)
            yield data
    except zstd.ZstdError as error:
        raise EOFError(str(error)) from None


COMPRESSIONS = (
    Compression((".gz",), re.compile(rb"\x1f\x8b"), _read_gzip),
    Compression((".bz2",), re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P)"), _read_bzip2),
    Compression((".xz",), re.compile(rb"\xfd7zXZ\0"), _read_xz),
    Compression((".zst", ".zstd"), re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"), _read_zstd),
)
COMPRESSED_ENDINGS = tuple(ending for compression in COMPRESSIONS for ending in compression.endings)


def find_compression(name: str, first_bytes: bytes) -> Compression | None:
    """Return the compression that a file's first bytes show. Its name counts only if it is too short to show any."""
    for compression in COMPRESSIONS:
        if compression.signature.match(first_bytes):
            return compression
        if len(first_bytes) < SIGNATURE_BYTES and name.lower().endswith(compression.endings):
            return compression
    return None


def decompress(file: BufferedReader, compression: Compression) -> Iterator[bytes]:
    """Yield the file's content in small steps. After all that could be read, damage raises DamagedArchiveError."""
    try:
        if not file.peek(1):
            raise EOFError("the file is empty")
        yield from compression.read(file)
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        if getattr(error, "errno", None):  # the disk failed, not the archive
            raise
        raise DamagedArchiveError(f"the archive is cut short or damaged ({error})") from None

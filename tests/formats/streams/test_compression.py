import bz2
import gzip
import lzma
import random

import pytest
from compression import zstd

from corpora import read, texts, whole_documents


def zstd_compress(data):
    """With a checksum, as the zstd command writes it."""
    return zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1})


COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd_compress}
FIRST = "The bank lent money.\n"
SECOND = "Reeds line the bank.\n"


@pytest.mark.parametrize("ending", ["gz", "bz2", "xz"])
@pytest.mark.parametrize("zeros", [4, 20_000])
def test_padding_between_streams_is_passed_over(tmp_path, ending, zeros):
    first, second = (COMPRESSORS[ending](text.encode()) for text in (FIRST, SECOND))
    (tmp_path / f"a.txt.{ending}").write_bytes(first + bytes(zeros) + second + bytes(zeros))
    assert texts(tmp_path) == [FIRST + SECOND]


@pytest.mark.parametrize("ending", COMPRESSORS)
@pytest.mark.parametrize("position", [0, 12, 25])
def test_a_damaged_second_stream_is_a_loss(tmp_path, ending, position):
    second = bytearray(COMPRESSORS[ending](SECOND.encode()))
    second[position] ^= 0xFF
    (tmp_path / f"a.txt.{ending}").write_bytes(COMPRESSORS[ending](FIRST.encode()) + second)
    rows, losses = read(tmp_path)
    assert rows[0]["text"] == FIRST or (ending == "gz" and rows[0]["text"].startswith(FIRST))
    assert losses[-1].kind == "file" and "damaged" in losses[-1].cause


@pytest.mark.parametrize("ending", COMPRESSORS)
def test_after_random_damage_the_text_is_whole_or_a_loss_is_reported(tmp_path, ending):
    rng = random.Random(0)
    parts = ["".join(f"line {rng.random()} é\n" for _ in range(30)) for _ in range(3)]
    streams = [COMPRESSORS[ending](part.encode()) for part in parts]
    stream_ends = {len(streams[0]), len(streams[0]) + len(streams[1])}  # A file cut here is a sound, shorter one.
    path = tmp_path / f"a.txt.{ending}"
    for attempt in range(300):
        data = bytearray(b"".join(streams))
        position = rng.randrange(len(data)) if attempt >= 40 else attempt // 4
        match attempt % 4:
            case 0:
                data[position] ^= 1 << rng.randrange(8)
            case 1:
                del data[position + (position in stream_ends) :]
            case 2:
                del data[position : position + rng.randint(1, 50)]
            case 3:
                data[position:position] = rng.randbytes(rng.randint(1, 50))
        path.write_bytes(data)
        rows, losses = read(path)
        assert losses or list(whole_documents(rows).values()) == ["".join(parts)], attempt


def test_zstd_with_a_long_window(tmp_path):
    parameter = zstd.CompressionParameter
    compressor = zstd.ZstdCompressor(options={parameter.window_log: 30, parameter.enable_long_distance_matching: 1})
    (tmp_path / "a.txt.zst").write_bytes(compressor.compress(FIRST.encode()) + compressor.flush())
    assert texts(tmp_path) == [FIRST]

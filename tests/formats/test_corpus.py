import bz2
import gzip
import lzma
import os
import random

import fsspec
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpora import read, texts, whole_documents
from wsdgpu.core.errors import WsdError
from wsdgpu.core.schemas import DOCUMENTS, MARGIN_TOKENS
from wsdgpu.formats.corpus import ReadOptions, read_documents
from wsdgpu.formats.documents import pieces
from wsdgpu.formats.streams import stream as streams

COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}
ATOMS = ["bank", " ", " ", "\r\n", "\n", "\r", "é", "e\u0301", "👩‍👩‍👧", "語", "\t", "\xa0"]


def numbered_lines(count):
    rng = random.Random(0)
    return "".join(f"line {number} é {rng.random()}\n" for number in range(count))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(ATOMS), min_size=1), st.integers(1, 300), st.integers(50, 900), st.integers(4, 999))
def test_pieces_cover_a_document_once_at_exact_offsets(tmp_path_factory, atoms, repeats, batch_bytes, block_bytes):
    path, text = tmp_path_factory.mktemp("corpus") / "a.txt", "".join(atoms) * repeats
    path.write_bytes(text.encode("utf-8-sig"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "BLOCK_BYTES", block_bytes)
        patch.setattr(pieces, "MARGIN_BYTES", 101)
        rows, losses = read(path, batch_bytes=batch_bytes)
    assert not losses
    assert whole_documents(rows) == {str(path): text}
    assert all(text[row["offset"] :].startswith(row["text"]) for row in rows)


def test_pieces_have_whole_words_of_margin(tmp_path):
    text = numbered_lines(6000)
    (tmp_path / "a.txt").write_text(text)
    rows, _ = read(tmp_path, batch_bytes=5000)
    assert len(rows) > 20
    for row in rows:
        data, end = row["text"].encode(), row["offset"] + len(row["text"])
        if row["offset"]:
            assert len(data[: row["own_start"]].split()) > MARGIN_TOKENS and row["text"][0].isspace()
        if end < len(text):
            assert len(data[row["own_end"] :].split()) > MARGIN_TOKENS and row["text"][-1].isspace()


def test_text_with_no_spaces_comes_in_bounded_pieces(tmp_path):
    (tmp_path / "a.txt").write_text("語" * 1_000_000)
    batches = list(read_documents(tmp_path, batch_bytes=100_000))
    assert all(batch.schema == DOCUMENTS and batch.nbytes < 300_000 for batch in batches)
    assert texts(tmp_path) == ["語" * 1_000_000]


@pytest.mark.parametrize("ending", COMPRESSORS)
def test_archives_are_read_through_every_member(tmp_path, ending):
    (tmp_path / f"a.txt.{ending}").write_bytes(COMPRESSORS[ending](b"one ") + COMPRESSORS[ending](b"two"))
    (tmp_path / f"b.jsonl.{ending}").write_bytes(COMPRESSORS[ending](b'{"text": "three"}'))
    assert texts(tmp_path) == ["one two", "three"]


@pytest.mark.parametrize("ending", COMPRESSORS)
def test_a_truncated_archive_keeps_its_start_and_names_the_line(tmp_path, ending):
    text = numbered_lines(40_000)
    data = COMPRESSORS[ending](text.encode())
    (tmp_path / f"a.{ending}").write_bytes(data[:-2000])
    rows, [loss] = read(tmp_path)
    [kept] = whole_documents(rows).values()
    assert len(kept) > len(text) / 2 and text.startswith(kept.rstrip("\ufffd"))
    assert (loss.line, loss.kind) == (kept.count("\n") + 1, "file") and "cut short" in loss.cause


def test_invalid_bytes_are_replaced_as_python_does_and_reported_by_line(tmp_path):
    data = b"fine\ncaf\xe9 \xff bank\nfine \xef\xbf\xbd\n\xf0\x9f\x98"
    (tmp_path / "a.txt").write_bytes(data)
    rows, losses = read(tmp_path)
    assert rows[0]["text"] == data.decode(errors="replace")
    assert [(loss.line, loss.kind) for loss in losses] == [(2, "bytes"), (4, "bytes")]
    with pytest.raises(WsdError, match=r"a\.txt, line 2: bytes that are not utf-8"):
        list(read_documents(tmp_path))


def test_other_encodings_must_be_named(tmp_path):
    (tmp_path / "a.txt").write_text("語 bank", "utf-16")
    assert "--encoding utf-16" in read(tmp_path)[1][0].cause
    assert texts(tmp_path, encoding="utf-16") == ["語 bank"]
    with pytest.raises(WsdError, match="not a known text encoding"):
        ReadOptions(encoding="hex")


def test_a_folder_is_sorted_and_only_its_corpus_is_read(tmp_path):
    for name in ["b/2.txt", "b/1", "a.txt", "a.txt.bak", "a.txt~", ".git/config", "b/.DS_Store", "c[1].txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / "b/loop").symlink_to(tmp_path)
    assert texts([tmp_path, tmp_path / "a.txt"]) == ["a.txt", "b/1", "b/2.txt", "c[1].txt"]
    assert texts(f"{tmp_path}/b/*.txt") == ["b/2.txt"]
    assert texts([tmp_path / "c[1].txt", tmp_path / "a.txt.bak"]) == ["c[1].txt", "a.txt.bak"]
    with pytest.raises(WsdError, match="no such file"):
        texts(tmp_path / "*.csv")


def test_unreadable_files_are_reported_and_the_rest_is_read(tmp_path):
    (tmp_path / "a.png").write_bytes(random.Random(0).randbytes(5000))
    (tmp_path / "b.pdf").write_text("%PDF-1.7 bank")
    (tmp_path / "c.parquet").write_text("bank")
    (tmp_path / "d.xlsx").write_text("bank")
    (tmp_path / "e.txt").symlink_to(tmp_path / "gone")
    (tmp_path / os.fsdecode(b"f\xe9.txt")).write_text("bank")
    rows, losses = read(tmp_path)
    assert [row["doc"] for row in rows] == [f"{tmp_path}/f\\xe9.txt"]
    assert [os.path.basename(loss.file)[0] for loss in losses] == list("abcde")


def test_urls_name_files_folders_and_globs(tmp_path):
    root = f"memory://{tmp_path.name}"
    files = {"a.txt": b"one", "b/c.txt.gz": gzip.compress(b"two"), ".hidden/d.txt": b"three"}
    fsspec.filesystem("memory").pipe({f"{root}/{name}": data for name, data in files.items()})
    assert texts(root) == texts(root + "/") == ["one", "two"]
    assert texts(root + "/**/*.gz") == ["two"]
    assert [row["doc"] for row in read([root + "/a.txt", root + "/b"])[0]] == [root + "/a.txt", root + "/b/c.txt.gz"]
    with pytest.raises(WsdError, match="nowhere://"):
        texts("nowhere://a")


def test_progress_adds_up_to_the_size_of_the_files(tmp_path):
    (tmp_path / "a.txt").write_text(numbered_lines(100_000))
    (tmp_path / "b.zst").write_bytes(COMPRESSORS["zst"](b"bank"))
    steps = []
    list(read_documents(tmp_path, on_progress=steps.append))
    assert len(steps) > 3 and sum(steps) == sum(path.stat().st_size for path in tmp_path.iterdir())


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_wikiextractor_articles_are_documents_with_blanked_markup(tmp_path, newline):
    lines = ['<doc id="7" url="u" title="A > B">', 'A<br>b <ref name="bank">é, x<y and z>1', "</doc>", "", "stray"]
    lines += ['<doc id="7" title="">', "</doc>", '<doc id="9" title="C">', "cut"]
    (tmp_path / "wiki_00").write_bytes(newline.join(lines).encode())
    rows, losses = read(tmp_path)
    first = "A    b " + " " * 17 + "é, x<y and z>1" + newline
    assert [(row["doc"], row["text"]) for row in rows] == [("7", first), ("7", ""), ("9", "cut")]
    assert [(loss.line, loss.kind) for loss in losses] == [(5, "row"), (9, "file")]


def test_a_senseval_file_gives_its_contexts(tmp_path):
    instance = '<instance id="b.1"><context>The <head>bank</head> shut.</context></instance>'
    (tmp_path / "a.xml").write_text(f'<lexelt item="bank.n">{instance}</lexelt>')
    [row], _ = read(tmp_path)
    assert (row["doc"], row["text"].strip()) == ("b.1", "The bank shut.")


def test_real_wikipedia_reads_without_loss(data):
    path = data("corpus-wikipedia-2015/AA/wiki_00")
    assert len(texts(path)) == path.read_text().count("\n</doc>")

import gzip
import subprocess
import sys
import zipfile
from typing import ClassVar

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fsspec.spec import AbstractBufferedFile, AbstractFileSystem

import wsdgpu
from corpora import read, texts
from wsdgpu.core.errors import UnavailableError
from wsdgpu.formats.keys import read_key
from wsdgpu.formats.labeled import read_examples
from wsdgpu.formats.streams import remote


class Store(AbstractFileSystem):
    """An object store in memory. As on S3, there are no folders, only names with slashes."""

    protocol = "store"
    objects: ClassVar[dict] = {}
    faults: ClassVar[dict] = {}  # by name: what its next reads raise; None lets one pass

    def ls(self, path, detail=True, **_):
        return list(self.find(path, detail=True).values())

    def find(self, path, detail=False, **_):
        found = {name: self.info(name) for name in self.objects if name.startswith(path.rstrip("/") + "/")}
        return found if detail else sorted(found)

    def info(self, path, **_):
        if path in self.objects:
            return {"name": path, "type": "file", "size": len(self.objects[path])}
        if any(name.startswith(path + "/") for name in self.objects):
            return {"name": path, "type": "directory", "size": 0}
        raise FileNotFoundError(path)

    def _open(self, path, mode="rb", **_):
        return StoredFile(self, path, mode, cache_type="none")


class StoredFile(AbstractBufferedFile):
    def _fetch_range(self, start, end):
        fault = Store.faults[self.path].pop(0) if Store.faults.get(self.path) else None
        if fault == "cut":
            return b""
        if fault:
            raise fault
        return Store.objects[self.path][start:end]


@pytest.fixture(autouse=True)
def store(monkeypatch):
    fsspec.register_implementation("store", Store, clobber=True)
    monkeypatch.setattr(Store, "objects", {})
    monkeypatch.setattr(Store, "faults", {})
    monkeypatch.setattr(remote, "RETRY_WAITS", (0, 0, 0))


FAULTS = [OSError("503 Slow Down"), TimeoutError(), PermissionError("The token has expired"), RuntimeError("?"), "cut"]
LINES = "".join(f"The bank lent {number * 7919 % 100_003} pounds.\n" for number in range(30_000))


def parquet(text):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table({"text": [text]}), sink)
    return sink.getvalue().to_pybytes()


@pytest.mark.parametrize("fault", FAULTS, ids=repr)
@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz", "a.parquet"])
def test_a_passing_fault_is_retried_and_a_lasting_one_is_no_loss(name, fault):
    make = {"a.txt": str.encode, "a.txt.gz": lambda text: gzip.compress(text.encode(), 1), "a.parquet": parquet}[name]
    Store.objects[f"b/{name}"] = make(LINES)
    Store.faults[f"b/{name}"] = [fault, None, fault, fault]
    assert texts("store://b") == [LINES] and not Store.faults[f"b/{name}"]
    for sound_reads in range(3 if name == "a.parquet" else 2):
        Store.faults[f"b/{name}"] = [None] * sound_reads + [fault] * 9
        with pytest.raises(UnavailableError, match=name):
            read("store://b")


def test_a_shard_stays_open_until_its_file_can_be_read(tmp_path, tiny_model_path, cpu):
    def run():
        return wsdgpu.label_corpus("store://b", tmp_path / "out", tiny_model_path, device=cpu, shard_bytes=1100)

    Store.objects |= {"b/1.txt": b"The bank lent money.", "b/2.txt": b"Reeds line the bank."}
    Store.faults["b/2.txt"] = [OSError("503 Slow Down")] * 4
    with pytest.raises(UnavailableError):
        run()
    summary = run()
    assert (summary.documents, summary.labels, summary.losses) == (2, 2, 0)


@pytest.mark.parametrize("marker", ["b/texts/", "b/texts", "b/texts/more/", "b/texts/more_$folder$"])
@pytest.mark.parametrize("url", ["store://b/texts", "store://b/texts/", "store://b"])
def test_a_marker_object_is_no_file(marker, url):
    Store.objects |= {marker: b"", "b/texts/a.txt": b"one", "b/texts/empty.txt": b"", "b/texts/more/b.txt": b"two"}
    rows, losses = read(url)
    assert [row["text"] for row in rows] == ["one", "", "two"] and not losses


def test_labeled_data_and_keys_may_be_remote_and_compressed():
    Store.objects["b/a.csv.gz"] = gzip.compress(b"word,sense,text\nbank,river,Reeds line the bank.\n")
    assert read_examples("store://b")["id"].to_pylist() == ["a.csv.gz:2"]
    assert read_key("store://b/a.csv.gz") == {"a.csv.gz:2": ["river"]}


@pytest.mark.parametrize(
    ("inner", "expected"),
    [
        ("", ["one", "two"]),
        ("a.txt", ["one"]),
        ("*.txt", ["one"]),
        ("b", ["two"]),
        ("b/", ["two"]),
        ("**", ["one", "two"]),
    ],
)
@pytest.mark.parametrize("is_remote", [False, True])
def test_files_in_a_zip_archive(tmp_path, inner, expected, is_remote):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in {"a.txt": "one", "b/": "", "b/c.csv": "text\ntwo", "__MACOSX/._a.txt": "\0"}.items():
            archive.writestr(name, content)
    fsspec.filesystem("memory").pipe(f"{tmp_path}/a.zip", (tmp_path / "a.zip").read_bytes())
    assert texts(f"zip://{inner}::{'memory://' * is_remote}{tmp_path}/a.zip") == expected
    assert "zip://::" in read(tmp_path)[1][0].cause


def test_a_damaged_file_in_a_zip_archive_is_a_loss(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.txt", "The bank")
        archive.writestr("b.txt", "two")
    (tmp_path / "a.zip").write_bytes((tmp_path / "a.zip").read_bytes().replace(b"The bank", b"The bunk"))
    rows, [loss] = read(f"zip://::{tmp_path}/a.zip")
    assert [row["text"] for row in rows] == ["two"] and "damaged" in loss.cause


def test_links_that_lead_back_are_not_followed(tmp_path):
    (tmp_path / "a.txt").write_text("one")
    (tmp_path / "itself").symlink_to("itself")
    (tmp_path / "here").symlink_to(".")
    assert texts(tmp_path) == texts(f"{tmp_path}/**/*.txt") == texts(f"{tmp_path}/*") == ["one"]


def test_a_command_that_has_read_an_archive_ends_quietly(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.txt", "The bank rose.")
    command = [sys.executable, "-m", "wsdgpu", "label", "zip://::a.zip", "--device", "cpu"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert '"bank"' in run.stdout and "Traceback" not in run.stderr

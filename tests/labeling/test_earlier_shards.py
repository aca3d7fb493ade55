"""Folders that the release 0.1.0 wrote from stored_shards/corpus, with `--top 2 --shard-size 1500`."""

import json
import os
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import wsdgpu
from wsdgpu.labeling.labeler import Labeler

TESTS = Path(__file__).parents[1]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(TESTS / "stored_shards", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    for path in Path("corpus").iterdir():
        os.utime(path, (1e9, 1e9))
    return tmp_path / "format-1"


def resume(folder, top=2):
    model = TESTS / "stored_models/format-1-bootstrap.model"
    options = wsdgpu.LabelOptions(top=top)
    return wsdgpu.label_corpus("corpus", folder, model, device="cpu", shard_bytes=1500, options=options)


def interrupt(folder):
    (folder / "_manifest.json").unlink()
    max(folder.glob("part-*")).unlink()


def contents(folder, pattern="*"):
    return {path.name: path.read_bytes() for path in folder.glob(pattern)}


def test_a_finished_folder_stays_as_it_is(folder, monkeypatch):
    before = contents(folder)
    monkeypatch.delattr(Labeler, "label_documents")
    assert resume(folder).labels == len(pq.read_table(folder)) == 38
    assert contents(folder) == before


def test_an_unfinished_folder_is_resumed(folder):
    whole = pq.read_table(folder)
    interrupt(folder)
    kept = contents(folder, "part-*")
    assert resume(folder).labels == 38 and (folder / "_manifest.json").exists()
    assert kept.items() < contents(folder, "part-*").items() and len(kept) > 1
    resumed = pq.read_table(folder)
    assert resumed.drop_columns(["probability", "ranked"]) == whole.drop_columns(["probability", "ranked"])
    assert resumed["probability"].to_pylist() == pytest.approx(whole["probability"].to_pylist(), abs=1e-4)
    assert resume(folder).labels == 38


def test_an_unfinished_folder_with_other_answers_is_refused_with_the_reason(folder):
    interrupt(folder)
    shard = min(folder.glob("part-*"))
    table = pq.read_table(shard)
    pq.write_table(table.set_column(6, "sense", pa.array(["other"] * len(table))), shard)
    receipt = folder / f"_{shard.stem}.json"
    receipt.write_text(json.dumps(json.loads(receipt.read_text()) | {"size": shard.stat().st_size}))
    before = contents(folder)
    with pytest.raises(wsdgpu.WsdError, match=r"another release.*other values in the column 'sense'"):
        resume(folder)
    with pytest.raises(wsdgpu.WsdError, match=r"changed: labeling options \[top\], and the release"):
        resume(folder, top=3)
    assert contents(folder) == before

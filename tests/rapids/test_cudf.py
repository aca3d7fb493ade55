import random
import sys
from dataclasses import replace
from importlib import import_module
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import wsdgpu
from corpora import prose
from wsdgpu.core.arrays import offsets_of
from wsdgpu.formats.tables.frames import to_arrow
from wsdgpu.labeling.labeler import Labeler
from wsdgpu.text.cudf_strings import is_utf8
from wsdgpu.text.tokenizer import Texts

TEXTS = ["", "😀 The bank lent money.", *(prose(seed, 3) for seed in range(40)), "", "A plant grew."]
OPTIONS = {"columns": wsdgpu.Columns(text="body", id="key"), "carry": ["year"], "top": 2, "sentence": True}


@pytest.fixture
def model(tiny_model_path):
    return wsdgpu.Model.load(tiny_model_path)


@pytest.fixture
def small(gpu):
    return replace(gpu, batch_bytes=2000)


def table_of(texts, kind=pa.string()):  # noqa: B008
    numbers = np.arange(len(texts))
    return pa.table({"year": 2000 + numbers, "Body": pa.array(texts, kind), "key": 7 * numbers, "other": numbers})


def on_gpu(table):
    return import_module("cudf").DataFrame.from_arrow(table)


def assert_same(frame, expected):
    assert type(frame) is sys.modules["cudf"].DataFrame
    found = to_arrow(frame)
    assert found.column_names == expected.column_names
    exact = [name for name in expected.column_names if name not in ("probability", "ranked")]
    assert found.select(exact).to_pylist() == expected.select(exact).to_pylist()
    assert found["probability"].to_pylist() == pytest.approx(expected["probability"].to_pylist(), abs=1e-3)


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()], ids=str)
@pytest.mark.parametrize("texts", [TEXTS, [None, *TEXTS, None]], ids=["full", "nulls"])
@pytest.mark.parametrize("first", [0, 5])
def test_text_is_labeled_where_it_lies(small, cpu, model, monkeypatch, texts, kind, first):
    table = table_of(texts, kind)[first:]
    expected = wsdgpu.label(table, model, device=cpu, **OPTIONS)
    assert len(expected) > 20
    monkeypatch.delattr(Labeler, "label_documents")
    assert_same(wsdgpu.label(on_gpu(table), model, device=small, **OPTIONS), expected)


def test_only_ids_and_carried_columns_come_to_the_host(stand_in, model):
    frame = on_gpu(table_of(TEXTS))
    wsdgpu.label(frame, model, device=stand_in, **OPTIONS)
    assert frame._copied == {"key", "year"}


def test_a_series_is_named_by_position(gpu, cpu, model):
    expected = wsdgpu.label(TEXTS, model, device=cpu)
    assert_same(wsdgpu.label(on_gpu(table_of(TEXTS))["Body"], model, device=gpu), expected)


@pytest.mark.parametrize("texts", [[], [""], [None, None], ["A bank.", prose(0, 200)]], ids=len)
def test_empty_and_long_rows_go_by_way_of_arrow(small, cpu, model, monkeypatch, texts):
    monkeypatch.delattr(Labeler, "label_texts")
    table = table_of(texts)
    expected = wsdgpu.label(table, model, device=cpu, **OPTIONS)
    assert_same(wsdgpu.label(on_gpu(table), model, device=small, **OPTIONS), expected)


def test_a_lack_of_memory_leads_to_the_arrow_route(gpu, cpu, model, monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(Labeler, "label_texts", fail)
    table = pa.table({"text": TEXTS})
    assert_same(wsdgpu.label(on_gpu(table), model, device=gpu), wsdgpu.label(table, model, device=cpu))


@pytest.mark.parametrize(
    "column, message",
    [
        ({"body": ["A bank."]}, "no column is named 'text'"),
        ({"text": [1.5]}, "holds double, not text"),
        ({"text": pa.array([b"A bank.", b"A bank \xf7"]).view(pa.string())}, "not UTF-8"),
    ],
)
def test_what_is_not_text_is_refused(gpu, model, column, message):
    with pytest.raises(wsdgpu.WsdError, match=message):
        wsdgpu.label(on_gpu(pa.table(column)), model, device=gpu)


def test_parquet_goes_straight_to_the_gpu(real, cpu, model, monkeypatch, tmp_path):
    table = table_of([None, *TEXTS])
    pq.write_table(table, tmp_path / "corpus.parquet", row_group_size=10)
    expected = wsdgpu.label(table[3:], model, device=cpu, **OPTIONS)
    monkeypatch.delattr(Labeler, "label_documents")
    frame = import_module("cudf").read_parquet(tmp_path / "corpus.parquet")
    assert_same(wsdgpu.label(frame.iloc[3:], model, device=real, **OPTIONS), expected)


def test_utf8_is_judged_as_python_judges_it():
    edges, chance = bytes.fromhex("41 7f 80 8f 90 9f a0 bf c0 c1 c2 df e0 e1 ed ee ef f0 f1 f4 f5 ff"), random.Random(0)
    cases = [
        [bytes(pair) + tail] for pair in product(edges, repeat=2) for tail in (b"", b"\x80", b"\x80\xbf", b"a\x80")
    ]
    for _ in range(2000):
        data = bytearray("".join(chance.choices("aé€😀", k=4)).encode())
        if chance.random() < 0.5:
            data[chance.randrange(len(data))] = chance.choice(edges)
        cut = chance.randrange(len(data) + 1)
        cases.append([bytes(data[:cut]), b"", bytes(data[cut:])])
    for rows in cases:
        texts = Texts(np.frombuffer(b"".join(rows), np.uint8), offsets_of([len(row) for row in rows]))
        assert is_utf8(np, texts) == all(row.decode(errors="replace").encode() == row for row in rows), rows

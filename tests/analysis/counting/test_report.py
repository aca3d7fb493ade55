import json
import re

import pandas as pd
import pyarrow as pa
import pytest

import wsdgpu
from wordnets import FLORA, write_wordnet
from wsdgpu.analysis.counting import report
from wsdgpu.cli.main import main

TEXTS = ["Café 👩‍👩‍👧: the bank lent money to the bank of the river.", "Reeds line the\nbank."]


def data_of(path):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text("utf-8"))[1])


def quotes_of(path):
    return {tuple(one[:3]) for word in data_of(path)["words"] for sense in word["samples"] for one in sense}


@pytest.mark.parametrize("source", ["corpus", "moved corpus", "conllu", "frame"])
def test_each_record_is_quoted_at_its_own_place(tiny_model_path, tmp_path, source):
    (tmp_path / "texts").mkdir()
    for at, text in enumerate(TEXTS):
        (tmp_path / "texts" / f"{at}.txt").write_text(text, encoding="utf-8")
    page = tmp_path / "a.html"
    if source == "frame":
        frame = pd.DataFrame({"text": TEXTS})
        wsdgpu.count(wsdgpu.label(frame, tiny_model_path, device="cpu"), corpus=frame, output=page)
    else:
        records = str(tmp_path / ("r.conllu" if source == "conllu" else "r.csv"))
        assert main(["label", str(tmp_path / "texts"), "--model", str(tiny_model_path), "-o", records]) == 0
        corpus = (tmp_path / "texts").rename(tmp_path / "moved") if source == "moved corpus" else tmp_path / "texts"
        assert (
            main(["count", records, "-o", str(page), *([] if source == "conllu" else ["--corpus", str(corpus)])]) == 0
        )
    assert quotes_of(page) == {
        ("Café 👩‍👩‍👧: the ", "bank", " lent money to the bank of the river."),
        ("Café 👩‍👩‍👧: the bank lent money to the ", "bank", " of the river."),
        ("Reeds line the ", "bank", "."),
    }


def test_a_word_that_its_sentence_has_twice_is_quoted_only_if_the_record_says_where(tmp_path):
    records = {"lemma": ["bank"] * 3, "sense": ["a"] * 3, "text": ["bank"] * 3, "start_in_sentence": [None, None, 8]}
    records["sentence"] = ["A bank or a bank.", "A banker's bank.", "bank to bank"]
    wsdgpu.count(pa.table(records), output=tmp_path / "a.html")
    assert quotes_of(tmp_path / "a.html") == {("A banker's ", "bank", "."), ("bank to ", "bank", "")}


def test_glosses_come_from_the_records_or_from_wordnet(tmp_path):
    records = pa.table({"lemma": ["plant"] * 2, "sense": ["own", FLORA], "gloss": ["mine", None]})
    wsdgpu.count(records, output=tmp_path / "a.html", wordnet=write_wordnet(tmp_path))
    (word,) = data_of(tmp_path / "a.html")["words"]
    assert word["meanings"][0] == ["", "mine"] and word["meanings"][1][1]


def test_a_large_report_keeps_within_its_size_and_serves_the_most_ambiguous_words_first(tmp_path, monkeypatch):
    for limit in "BYTES_AFTER_COUNTS", "BYTES_AFTER_MEANINGS", "BYTES_AFTER_DETAILS", "BYTES_IN_ALL":
        monkeypatch.setattr(report, limit, getattr(report, limit) // 200)
    rows = [
        {"lemma": f"w{word}", "sense": f"s{at % 2}", "year": at % 3, "text": "x", "sentence": f"{at} x {'<é' * 20}"}
        for word in range(100)
        for at in range(2 * word + 2)
    ]
    wsdgpu.count(
        pa.Table.from_pylist(rows).append_column("gloss", [["y" * 9] * len(rows)]), "year", output=tmp_path / "a.html"
    )
    data = data_of(tmp_path / "a.html")
    first, last = data["words"][0], data["words"][-1]
    assert [word["name"] for word in data["words"]] == [f"w{word}" for word in reversed(range(100))]
    assert first["parts"] == [["0", [34, 33]], ["1", [33, 34]], ["2", [33, 33]]]
    assert (len(first["samples"][0]), len(last["samples"][0])) == (3, 1)
    assert len(report.as_json(data)) < 1.05 * report.BYTES_IN_ALL


def test_no_records_make_an_empty_report(tmp_path):
    (tmp_path / "r.jsonl").touch()
    assert main(["count", str(tmp_path / "r.jsonl"), "--by", "year", "-o", str(tmp_path / "a.html")]) == 0
    assert data_of(tmp_path / "a.html")["words"] == []

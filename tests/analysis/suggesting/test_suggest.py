import csv
import re
from dataclasses import replace

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import wsdgpu
from corpora import prose
from wsdgpu import sample
from wsdgpu.cli.main import main
from wsdgpu.formats.labeled import read_examples

AWKWARD = [
    "=1+1 is what the bank says.",
    "'=SUM(A1) went to a bank in Zürich 😀",
    '-5 degrees, and "ice"; on both banks',
    "@home Bank|loans\tare dear",
    "A heading\n\nSome bank under it.",
]


def run(*arguments):
    return main([*map(str, arguments), "--device", "cpu"])


def shown(texts, labeled=(), **options):
    return wsdgpu.suggest(labeled, {"text": texts}, device="cpu", **options)["in context"].to_pylist()


def fill_in(path, senses):
    """Type senses into the first rows, and save as the format's usual tool would."""
    if path.suffix == ".xlsx":
        book = openpyxl.load_workbook(path)
        for row, sense in enumerate(senses, 2):
            book.active.cell(row, 2).value = sense
        book.save(path)
    elif path.suffix in (".csv", ".tsv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.reader(file, delimiter="," if path.suffix == ".csv" else "\t"))
        for row, sense in zip(rows[1:], senses, strict=False):
            row[1] = sense
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file, delimiter=";" if path.suffix == ".csv" else "\t").writerows(rows)
    else:
        is_json = path.suffix == ".jsonl"
        frame = pd.read_json(path, lines=True, dtype=False) if is_json else pq.read_table(path).to_pandas()
        frame.iloc[: len(senses), 1] = senses
        frame.to_json(path, lines=True, orient="records") if is_json else frame.to_parquet(path)


@pytest.mark.parametrize("ending", [".xlsx", ".csv"])
def test_a_half_filled_table_trains_beside_the_earlier_file(tmp_path, capsys, ending):
    table, raw = tmp_path / f"next{ending}", ("--unlabeled", sample.UNLABELED)
    assert run("suggest", sample.LABELED, *raw, "-n", 4, "-o", table) == 0
    assert run("train", sample.LABELED, table, "-o", tmp_path / "m") == 1
    assert "no suggestion has a sense yet" in capsys.readouterr().err
    fill_in(table, ["river", "", "01"])
    assert run("train", sample.LABELED, table, "-o", tmp_path / "m") == 0
    assert "left out 6 of 8 rows" in capsys.readouterr().err
    model = wsdgpu.Model.load(tmp_path / "m")
    assert [(word.name, word.senses) for word in model.words] == [
        ("bank.n", ("river", "finance", "01")),
        ("plant.n", ("factory", "flora")),
    ]

    # Neither the filled nor the skipped rows come again.
    again = wsdgpu.suggest([sample.LABELED, table], sample.UNLABELED, count=100, device="cpu")["in context"].to_pylist()
    first = wsdgpu.suggest(sample.LABELED, sample.UNLABELED, count=4, device="cpu")["in context"].to_pylist()
    assert len(again) > 15 and not set(again) & set(first)


@pytest.mark.parametrize("ending", [".xlsx", ".csv", ".tsv", ".jsonl", ".parquet"])
def test_text_stays_text_and_comes_back_the_same(tmp_path, ending):
    path = tmp_path / f"next{ending}"
    wsdgpu.suggest((), {"text": AWKWARD}, words="bank", output=path, device="cpu")
    if ending == ".xlsx":
        sheet = openpyxl.load_workbook(path).active
        assert "f" not in {cell.data_type for row in sheet for cell in row}
        assert {cell.number_format for cell in sheet["B"][1:]} == {"@"}
    elif ending == ".csv":
        assert path.read_bytes().startswith(b"\xef\xbb\xbf")
        with path.open(encoding="utf-8", newline="") as file:
            assert not [cell for row in csv.reader(file) for cell in row if re.match(r"\s*[-+=@]", cell)]
    fill_in(path, ["x"] * len(AWKWARD))
    rows = read_examples(path).to_pylist()
    assert sorted(row["text"] for row in rows) == sorted(text.replace("\t", " ") for text in AWKWARD)
    assert {row["text"].encode()[row["start"] : row["end"]] for row in rows} == {b"bank", b"banks", b"Bank"}


def test_a_workbook_shows_the_occurrence_and_offers_the_senses(tmp_path):
    text = (
        "Far from any bank in the old town where we had once lived, after a long walk through many wet fields, a bank."
    )
    options = {"words": "bank", "count": 1, "output": tmp_path / "a.xlsx", "device": "cpu"}
    (row,) = wsdgpu.suggest(sample.LABELED, {"text": ["It rained. \x1b" + text]}, **options).to_pylist()
    assert row["text"] == "It rained. " + row["in context"].replace("[[bank]]", "<head>bank</head>")
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx", rich_text=True).active
    assert str(sheet["C2"].value) == row["in context"] and sheet["C2"].value[1].font.b
    (menu,) = sheet.data_validations.dataValidation
    assert (str(menu.sqref), menu.formula1, menu.showErrorMessage) == ("B2", '"finance,river"', False)


def test_an_existing_file_is_never_overwritten(tmp_path, capsys):
    path = tmp_path / "next.csv"

    def appear(_):
        path.write_text("my labels")

    (tmp_path / "raw.jsonl").write_text('{"text": "A bank."}\nbroken\n')
    with pytest.raises(wsdgpu.WsdError, match="may hold your labels"):
        wsdgpu.suggest((), tmp_path / "raw.jsonl", words="bank", output=path, on_loss=appear, device="cpu")
    assert run("suggest", "--word", "bank", "--unlabeled", sample.UNLABELED, "-o", path) == 1
    assert "may hold your labels" in capsys.readouterr().err and path.read_text() == "my labels"


def test_labeled_rows_and_near_duplicates_are_not_offered():
    labeled = {"word": ["bank"], "sense": ["a"], "text": ["She paid the cheque into her bank on Monday morning."]}
    texts = [
        "She paid the cheque into her bank on Monday morning.",
        "Then SHE paid a cheque into her bank on Friday morning!",
        *(f"In {year} the bank raised {year % 7} million." for year in range(1990, 2020)),
        "Ducks nest along the muddy bank of this river.",
        "Geese nest along the muddy bank of that river.",
        "<html><head><title>My bank</title></head>",
    ]
    found = sorted(shown(texts, labeled), key=len)
    assert len(found) == 2 and "raised" in found[0] and "muddy" in found[1]


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("bank", ["Banks", "banked"]),
        ("bank.v", ["banked"]),
        ("US", ["US"]),
        ("interest rate", ["interest rates"]),
    ],
)
def test_a_new_word_is_found_in_its_forms(word, expected):
    texts = ["Banks are shut.", "She banked the money.", "Tell us more.", "The US cut interest rates.", "A banker."]
    assert sorted(re.search(r"\[\[(.*)]]", text)[1] for text in shown(texts, words=word)) == expected


@pytest.mark.parametrize("language", ["english", "neutral"])
def test_a_start_from_nothing_meets_both_senses(language):
    found = shown(sample.UNLABELED.read_text().split("\n\n"), words="bank", count=6, language=language)
    on_rivers = [bool(re.search("river|water|stream|canal|boat", text)) for text in found]
    assert 2 <= sum(on_rivers) <= 4


def test_words_limit_the_labeled_ones_and_add_new_ones(caplog):
    table = wsdgpu.suggest(sample.LABELED, sample.UNLABELED, words=["Bank", "water", "yak"], count=2, device="cpu")
    rows = [(row["word"], row["pos"], row["senses so far"]) for row in table.to_pylist()]
    assert rows == [("bank", "n", "finance | river")] * 2 + [("water", "", "")] * 2
    assert "yak (0)" in caplog.text


def test_the_choice_depends_on_no_other_word_thread_or_batch(cpu, monkeypatch):
    raw = {"text": [sample.UNLABELED.read_text(), prose(0, 100)]}
    apart = wsdgpu.suggest(sample.LABELED, raw, words=["bank", "plant", "ant", "town"], count=5, device=cpu)
    monkeypatch.setattr("wsdgpu.training.trainer.TrainingSet.batches", lambda data: [[slice(0, len(data.rows))]])
    options = {"count": 5, "device": replace(cpu, threads=1, batch_bytes=900)}
    assert wsdgpu.suggest(sample.LABELED, raw, words=["ant", "town", "bank", "plant"], **options) == apart
    assert wsdgpu.suggest(sample.LABELED, raw, words="plant", **options)["text"] == apart["text"][5:10]


def test_a_frame_comes_back_as_a_frame_that_joins_the_first():
    labeled, raw = pd.read_csv(sample.LABELED, sep="\t"), sample.UNLABELED
    rows = wsdgpu.suggest(labeled, raw, count=3, device="cpu")
    rows.loc[0, "sense"] = "river"
    both = pd.concat([labeled, rows])
    assert wsdgpu.train(both, device="cpu").report["bank.n"]["labeled"] == 13
    assert not set(wsdgpu.suggest(both, raw, device="cpu")["text"]) & set(rows["text"])


def test_the_table_has_the_users_column_names(tmp_path):
    columns = wsdgpu.Columns(text="Sentence", sense="label", start="from", end="to")
    pq.write_table(pa.table({"Sentence": ["A bank."], "label": ["a"], "from": [2], "to": [6]}), tmp_path / "a.parquet")
    options = {"columns": columns, "device": "cpu"}
    wsdgpu.suggest(tmp_path, {"Sentence": ["Two banks shut."]}, output=tmp_path / "b.csv", **options)
    fill_in(tmp_path / "b.csv", ["b"])
    assert [(word.name, word.senses) for word in wsdgpu.train(tmp_path, **options).words] == [("bank", ("a", "b"))]


@pytest.mark.parametrize(("item", "name"), [("bank-n", "bank.n"), ("bank.x", "bank.x")])
def test_the_table_joins_a_senseval_file_and_its_key(tmp_path, item, name):
    instance = '<instance id="1"><context>The <head>bank</head> shut.</context></instance>'
    (tmp_path / "a.xml").write_text(f'<lexelt item="{item}">{instance}</lexelt>')
    (tmp_path / "key").write_text(f"{item} 1 money\n")
    files, options = [tmp_path / "a.xml", tmp_path / "b.csv"], {"key": tmp_path / "key", "device": "cpu"}
    wsdgpu.suggest(files[0], sample.UNLABELED, output=files[1], **options)
    fill_in(files[1], ["money", "river"])
    assert [(word.name, word.senses) for word in wsdgpu.train(files, **options).words] == [(name, ("money", "river"))]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--word", "bank"], "needs raw text"),
        (["--unlabeled", sample.UNLABELED], "a word to start"),
        (["--unlabeled", sample.UNLABELED, "--word", "yak"], "no new occurrence of yak"),
        (["--unlabeled", sample.UNLABELED, "--word", " ?"], "is not a word"),
        (["--unlabeled", sample.UNLABELED, "--word", "bank", "-n", 1001], "between 1 and 1,000"),
        (["--unlabeled", sample.UNLABELED, "--word", "bank", "-o", "next.xls"], "the ending picks the format"),
        (["--unlabeled", sample.UNLABELED, "--word", "bank", "--exclude", sample.UNLABELED], "no new occurrence"),
        (["--unlabeled", sample.UNLABELED, "--word", "bank", "--id-column", "In context"], "of their own"),
    ],
)
def test_a_mistake_gets_one_message_and_no_file(tmp_path, capsys, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    assert run("suggest", "-o", "next.csv", *arguments) == 1
    assert cause in capsys.readouterr().err and not list(tmp_path.iterdir())

"""What other tools join on: synsets' numbers, the supersense's probability, CoNLL-U and TSV."""

import csv
from dataclasses import replace

import pytest

import wsdgpu
from wsdgpu.cli.main import main
from wsdgpu.models.all_words import AllWordsModel
from wsdgpu.models.synset_ids import synset_ids

TEXT = "Interest rates didn't\nrise. Reeds line the river bank."


def label_file(folder, name, *options, text=TEXT, source="in.txt"):
    (folder / source).write_text(text)
    status = main(["label", str(folder / source), "-o", str(folder / name), "--device", "cpu", *options])
    return status or (folder / name).read_text()


def token_rows(conllu):
    return [line.split("\t") for line in conllu.splitlines() if line[:1].isdigit()]


def test_synsets_get_their_offsets_and_interlingual_ids():
    (record,) = wsdgpu.label("Reeds grow on the bank of the river.", words="bank", synset_ids=True).to_pylist()
    assert (record["synset"], record["synset_offset"], record["ili"]) == ("bank.n.01", "09213565-n", "i85041")


def test_every_offset_and_id_is_that_of_its_sources(data):
    index = AllWordsModel.built_in().index
    offsets = dict(line.split()[:2] for line in (data("wordnet-3.0") / "index.sense").read_text().splitlines())
    synsets = dict(line.split() for line in (data("cili") / "ili-map-pwn30.tab").read_text().splitlines())
    columns = synset_ids(replace(index))  # A copy goes by the keys, as a user's index does.
    assert columns == synset_ids(index)
    assert [one[:8] for one in columns["synset_offset"].to_pylist()] == [offsets[k] for k in index.keys.to_pylist()]
    assert [synsets[ili] for ili in columns["ili"].to_pylist()] == columns["synset_offset"].to_pylist()


def test_a_supersense_has_the_probability_of_all_its_senses():
    index = AllWordsModel.built_in().index
    supersense = dict(zip(index.keys.to_pylist(), index.supersenses.to_pylist(), strict=True))
    records = wsdgpu.label(TEXT, top=64, supersense_probability=True, device="cpu").to_pylist()
    for record in records:
        alike = [one["probability"] for one in record["ranked"] if supersense[one["sense"]] == record["supersense"]]
        assert record["supersense_probability"] == pytest.approx(sum(alike), abs=1e-5)
    assert any(record["supersense_probability"] > record["probability"] + 0.01 for record in records)


def test_a_trained_models_own_senses_have_no_such_columns(tiny_model_path):
    with pytest.raises(wsdgpu.WsdError, match="--all-words"):
        wsdgpu.label(TEXT, tiny_model_path, synset_ids=True)
    options = {"all_words": True, "synset_ids": True, "supersense_probability": True, "device": "cpu"}
    *_, river, bank = wsdgpu.label(TEXT, tiny_model_path, **options).to_pylist()
    assert river["ili"] and river["supersense_probability"]
    assert bank["ili"] is None and bank["supersense_probability"] is None


def test_mended_text_changes_no_answer_of_a_trained_model(tiny_model_path):
    text = "The café by the bank re-read it. Write to bank@example.org about the govern-\nment plant."
    own = wsdgpu.label(text, tiny_model_path, device="cpu").to_pylist()
    both = wsdgpu.label(text, tiny_model_path, all_words=True, device="cpu")
    assert own and "government" in both["lemma"].to_pylist()
    assert [row for row in both.select(list(own[0])).to_pylist() if row["lemma"] in ("bank", "plant")] == own


def test_conllu_has_every_token_and_the_senses_in_its_last_column(tmp_path):
    conllu = label_file(tmp_path, "out.conllu")
    rows = token_rows(conllu)
    assert [row[1] for row in rows] == [
        "Interest",
        "rates",
        "did",
        "n't",
        "rise",
        ".",
        "Reeds",
        "line",
        "the",
        "river",
        "bank",
        ".",
    ]
    assert [int(row[0]) for row in rows] == [*range(1, 7), *range(1, 7)] and {len(row) for row in rows} == {10}
    assert rows[0][9].startswith("Sense=interest_rate%1:21:00::|") and rows[0][9].endswith("|SenseSpan=1-2")
    assert (rows[1][9], rows[2][9]) == ("_", "SpaceAfter=No") and rows[4][2:5] == ["rise", "VERB", "VB"]
    assert "# text = Interest rates didn't rise.\n" in conllu and conllu.endswith("\n\n")
    assert conllu.count("# newdoc") == 1 and conllu.count("# sent_id") == 2
    assert label_file(tmp_path, "out.conllu") == conllu  # It may be written over.
    assert "Sense=" not in label_file(tmp_path, "none.conllu", "--words", "aardvark")
    assert label_file(tmp_path, "top.conllu", "--top", "2") == 1


def test_conllu_keeps_the_annotation_of_its_input(tmp_path):
    given = [
        ["1", "Dogs", "dog", "NOUN", "NNS", "_", "2", "nsubj", "_"],
        ["2", "bark", "bark", "VERB", "VBP", "_", "0", "root", "_"],
    ]
    text = "".join("\t".join([*row, "_\n"]) for row in given) + "\n"
    rows = token_rows(label_file(tmp_path, "out.conllu", text=text, source="in.conllu"))
    assert [row[:9] for row in rows] == given and rows[1][9].startswith("Sense=bark%2")


def test_conllu_is_the_same_however_a_document_is_cut(tmp_path, cpu, tiny_model_path):
    (tmp_path / "in.txt").write_text((TEXT + " ") * 400)
    for name, device in (("whole.conllu", cpu), ("cut.conllu", replace(cpu, batch_bytes=8000))):
        wsdgpu.label_corpus(tmp_path / "in.txt", tmp_path / name, tiny_model_path, device=device)
    assert (tmp_path / "whole.conllu").read_text() == (tmp_path / "cut.conllu").read_text()
    assert len(token_rows((tmp_path / "cut.conllu").read_text())) == 12 * 400


def test_tsv_has_a_line_for_each_record_and_the_cells_of_csv(tmp_path):
    text = '=The "govern-\nment"\tlent money.'
    tsv = [line.split("\t") for line in label_file(tmp_path, "out.tsv", "--sentence", text=text).splitlines()]
    rows = csv.reader(label_file(tmp_path, "out.csv", "--sentence", text=text).splitlines(keepends=True))
    assert tsv == [[cell.replace("\n", " ").replace("\t", " ") for cell in row] for row in rows]
    assert len(tsv) == 4 and tsv[1][tsv[0].index("sentence")].startswith("'=The")
    assert label_file(tmp_path, "out.tsv", text=text).count("\n") == 4

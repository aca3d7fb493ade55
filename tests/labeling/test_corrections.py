import csv
from pathlib import Path

import pyarrow as pa
import pytest

import wsdgpu
from wsdgpu import WsdError, sample
from wsdgpu.cli.main import main
from wsdgpu.formats.labeled import read_examples
from wsdgpu.text.examples import span_texts

TWICE = "Café talk. - The bank by the\n  river bank lent money."
BLOOD = "The blood bank ran out of plasma."
SERVER = ["The host sends packets to the network router.", "Each host on the network runs the server software."]
PARTY = "Our host poured wine for the dinner guests."


@pytest.fixture(scope="module")
def model(cpu):
    return wsdgpu.train(sample.LABELED, sample.UNLABELED, device=cpu)


def test_records_say_where_in_the_sentence_the_word_is(cpu, model):
    for chosen in (model, None):
        records = wsdgpu.label([TWICE, "Banks."], chosen, sentence=True, device=cpu).to_pylist()
        assert len(records) > 2
        for one in records:
            assert one["sentence"][one["start_in_sentence"] : one["end_in_sentence"]] == " ".join(one["text"].split())


@pytest.mark.parametrize("ending", ["csv", "xlsx", "jsonl", "parquet"])
def test_each_record_is_an_example_of_its_own_occurrence(tmp_path, tiny_model_path, ending):
    (tmp_path / "a.txt").write_text(TWICE.removeprefix("Café talk. "))
    path = str(tmp_path / f"r.{ending}")
    assert main(["label", str(tmp_path / "a.txt"), "--model", str(tiny_model_path), "--sentence", "-o", path]) == 0
    examples = read_examples(path)
    assert span_texts(examples) == ["bank", "bank"]
    before = [row["text"][: row["start"]].split()[-1] for row in examples.to_pylist()]
    assert before == ["The", "river"]
    assert wsdgpu.train([sample.LABELED, path], method="nb").report["bank.n"]["labeled"] == 14


def test_only_rows_with_a_correct_sense_count(cpu, model, tmp_path):
    records = wsdgpu.label([TWICE, BLOOD], model, sentence=True, device=cpu)
    corrected = records.append_column("Correct Sense", pa.array(["", None, " blood "]))
    again = wsdgpu.train([sample.LABELED, corrected], device=cpu)
    assert again.report["bank.n"]["labeled"] == 13 and again.words[0].senses[-1] == "blood"
    with open(tmp_path / "r.csv", "w", newline="") as file:
        csv.writer(file).writerows([[*records.column_names, "correct sense"], [*records.to_pylist()[0].values(), ""]])
    with pytest.raises(WsdError, match="'correct sense' is empty"):
        wsdgpu.train(tmp_path / "r.csv")


def test_records_that_do_not_show_their_occurrence(cpu, model):
    records = wsdgpu.label([BLOOD, TWICE], model, sentence=True, device=cpu)
    with pytest.raises(WsdError, match="row 1: a record is labeled data only with its sentence"):
        wsdgpu.train(records.drop(["sentence"]))
    older = records.drop(["start_in_sentence", "end_in_sentence"])
    assert wsdgpu.train(older[:1], device=cpu).report["bank"]["labeled"] == 1
    with pytest.raises(WsdError, match="row 2: the sentence has 'bank' 2 times"):
        wsdgpu.train(older)


def test_an_unknown_sense_is_unfamiliar(cpu, model, tmp_path):
    model.save(tmp_path / "m")
    texts = ["My bank turned down the mortgage.", BLOOD, "Ducks hid among the reeds on the bank of the lake."]
    assert "familiarity" not in wsdgpu.label(texts, model, device=cpu).column_names
    money, blood, river = wsdgpu.label(texts, tmp_path / "m", familiarity=True, device=cpu)["familiarity"].to_pylist()
    assert 0 < blood < 0.5 < min(money, river) <= 1
    assert wsdgpu.label(texts, model, min_familiarity=0.5, device=cpu)["sense"].to_pylist() == ["finance", "river"]
    rest = wsdgpu.label(BLOOD, model, min_familiarity=0.5, all_words=True, pos="n", device=cpu)
    assert rest.select(["text", "familiarity"]).to_pylist() == [
        {"text": text, "familiarity": None} for text in ("blood", "plasma")
    ]
    assert len(wsdgpu.label("Nothing.", model, min_familiarity=0.5, device=cpu)) == 0


def test_models_that_cannot_tell_familiarity_say_so(cpu, tiny_model_path):
    for chosen in (tiny_model_path, Path(__file__).parents[1] / "stored_models/format-1-vectors.model"):
        with pytest.raises(WsdError, match="cannot tell how familiar"):
            wsdgpu.label(BLOOD, chosen, familiarity=True, device=cpu)
    with pytest.raises(WsdError, match="needs a --model"):
        wsdgpu.label(BLOOD, min_familiarity=0.5, device=cpu)
    with pytest.raises(WsdError, match="between 0 and 1"):
        wsdgpu.LabelOptions(min_familiarity=2)


@pytest.mark.parametrize(
    ("typed", "shown"), [("host%1:06:00::",) * 2, ("server.n.03", "host%1:06:00::"), ("box", "box")]
)
def test_corrections_put_the_built_in_model_right_and_keep_its_other_senses(cpu, typed, shown):
    options = {"sentence": True, "gloss": False, "words": "host", "device": cpu}
    records = wsdgpu.label(SERVER, **options)
    fixed = wsdgpu.train(records.append_column("correct sense", pa.array([typed] * 2)), device=cpu)
    texts = ["The router finds the address of a host on the network.", PARTY]
    before = wsdgpu.label(texts, **options)["sense"].to_pylist()
    after = wsdgpu.label(texts, fixed, all_words=True, top=30, **options).to_pylist()
    assert before[0] != shown and [one["sense"] for one in after] == [shown, before[1]]
    assert [one["source"] for one in after] == ["expert"] * 2 and len(after[0]["ranked"]) >= 10
    assert (after[0]["synset"] is None) == (typed == "box")
    marked = wsdgpu.label({"word": ["host"] * 2, "text": texts}, fixed, all_words=True, targets=True, **options)
    assert marked["sense"].to_pylist() == [shown, before[1]]


def test_a_correction_leaves_wordnets_phrases_alone(cpu):
    fixed = wsdgpu.train({"word": ["bank"], "sense": ["bank%1:17:01::"], "text": ["Reeds line the bank."]}, device=cpu)
    records = wsdgpu.label("The bank account of Mr. Bank.", fixed, all_words=True, gloss=False, device=cpu)
    assert {"bank account", "Bank"} <= set(records["text"].to_pylist())

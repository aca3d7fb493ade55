import pytest

import wsdgpu
from wsdgpu.cli.main import main
from wsdgpu.core.settings import Settings
from wsdgpu.text.examples import span_texts
from wsdgpu.training.gathering import Reading, gather_training_set

TEXTS = [
    "Early SD is open. We saw sudden death (SD) in athletes. Later SDs struck runners.",
    "We give the standard deviation (SD). Values were near.",
    "Two sudden deaths shocked the town. Testosterone (T) was normal.",
]
RAW = {"text": TEXTS}


def examples(cpu, labeled, exclude=()):
    reading = Reading()
    table, definitions = reading.labeled(labeled, None)
    data = gather_training_set(table, RAW, exclude, Settings(), cpu, reading, definitions, reading.long_forms(labeled))
    rows = data.inventory.examples
    return [row for row, form in zip(rows.to_pylist(), span_texts(rows), strict=True) if form == "SD"]


def test_later_uses_and_long_forms_are_examples_with_no_definition_in_them(cpu):
    rows = examples(cpu, wsdgpu.abbreviations(RAW))
    assert sorted((row["senses"][0], row["text"][row["end"] :][:9]) for row in rows) == [
        ("standard deviation", ". Values "),
        ("sudden death", " in athle"),
        ("sudden death", " shocked "),
        ("sudden death", " struck r"),
    ]
    assert not any("death" in row["text"] or "deviation" in row["text"] for row in rows)


def test_a_table_of_senses_gets_examples_too_but_not_from_excluded_text(cpu):
    senses = {"word": ["SD", "SD"], "sense": ["Fatal", "rat"], "definition": ["sudden death", "a strain of rats"]}
    assert [row["senses"] for row in examples(cpu, senses)] == [["Fatal"]] * 3
    assert len(examples(cpu, senses, exclude={"text": ["Two sudden deaths shocked the town."]})) == 2


def test_the_uses_in_a_document_vote_together():
    model = wsdgpu.train(wsdgpu.abbreviations(RAW), RAW, device="cpu")
    sentences = ["We saw SD in athletes.", "Later SDs struck runners.", "We give the SD. Values were near."]
    apart = wsdgpu.label(sentences, model, device="cpu")["sense"].to_pylist()
    together = wsdgpu.label(" ".join([*sentences, *sentences[:2]]), model, device="cpu")["sense"].to_pylist()
    assert apart == ["sudden death", "sudden death", "standard deviation"]
    assert together == ["sudden death"] * 5


@pytest.mark.parametrize("ending", ["csv", "xlsx", "jsonl", "parquet"])
def test_the_written_table_trains_a_model_and_is_not_replaced(ending, tmp_path):
    (tmp_path / "a.txt").write_text("\n\n".join(TEXTS))
    command = ["abbreviations", str(tmp_path / "a.txt"), "-o", str(tmp_path / f"table.{ending}")]
    assert main(command) == 0
    assert main(command) == 1
    [word] = wsdgpu.train(tmp_path / f"table.{ending}", tmp_path / "a.txt", device="cpu").words
    assert (word.name, word.senses) == ("SD", ("sudden death", "standard deviation"))

from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import wsdgpu
from wsdgpu.formats.read_options import DEFAULT_READING
from wsdgpu.formats.tables.frames import frame_documents
from wsdgpu.labeling.engine import Engine
from wsdgpu.labeling.labeler import Labeler

STATISTIC, RAT = "standard deviation", "rat strain"
ROWS = [
    (STATISTIC, "The mean and SD were computed."),
    (STATISTIC, "Values are within one SD of the mean."),
    (RAT, "Male SD rats were fed."),
    (RAT, "We housed adult SD rats in cages."),
]


def trained(word, rows):
    senses, texts = zip(*rows, strict=True)
    return wsdgpu.train({"word": [word] * len(rows), "sense": list(senses), "text": list(texts)}, device="cpu")


@pytest.fixture(scope="module")
def model():
    return trained("SD", ROWS)


def answers(texts, model, **options):
    records = wsdgpu.label(texts, model, device="cpu", **options).to_pylist()
    return [(record["text"], record["sense"], record["source"]) for record in records]


def test_a_definition_holds_from_there_to_the_end_of_its_document(model):
    first = "The mean SD fell. We studied sudden death (SD) in athletes. SD was rare, and SDs are sad."
    assert answers([first, "The mean SD fell."], model) == [
        ("SD", STATISTIC, "expert"),
        ("SD", "sudden death", "defined"),
        ("SD", "sudden death", "defined"),
        ("SDs", "sudden death", "defined"),
        ("SD", STATISTIC, "expert"),
    ]
    assert {source for _, _, source in answers(first, model, definitions=False)} == {"expert"}


def test_the_latest_definition_wins_under_the_name_that_the_model_has(model):
    text = "SD (sudden death) is rare. Standard-Deviations (SDs) of male SD rats."
    assert [sense for _, sense, _ in answers(text, model)] == ["sudden death", STATISTIC, STATISTIC]
    ranked = wsdgpu.label(text, model, top=2, device="cpu")["ranked"][0].as_py()
    assert ranked == [{"sense": "sudden death", "probability": 1.0}]


def test_a_definition_holds_through_the_pieces_of_a_long_document(model, tmp_path):
    (tmp_path / "a.txt").write_text("Sudden death (SD) is rare. " + "So it goes on. " * 200_000 + "The mean SD fell.")
    (tmp_path / "b.txt").write_text("So it goes on. " * 50_000 + "The mean SD fell.")
    model.save(tmp_path / "sd.model")
    for output in ("records.parquet", "shards"):
        wsdgpu.label_corpus([tmp_path / "a.txt", tmp_path / "b.txt"], tmp_path / output, tmp_path / "sd.model")
        assert pq.read_table(tmp_path / output)["sense"].to_pylist() == ["sudden death", "sudden death", STATISTIC]


def test_the_built_in_model_gives_a_defined_word_no_sense_of_wordnet():
    records = wsdgpu.label("We saw cold trauma (CT) in rats. The CT was mild.", device="cpu").to_pylist()
    found = [(record["sense"], record["synset"]) for record in records if record["text"] == "CT"]
    assert found and set(found) == {("cold trauma", None)}


def test_the_plural_of_an_abbreviation_has_a_small_s(model):
    assert [text for text, _, _ in answers("The gel had SDS in it, and both SDs were small.", model)] == ["SDs"]
    with_plural = trained("SD", [(STATISTIC, "The SDS gel had small SDs."), *ROWS[2:]])
    assert with_plural.words[0].capitals and with_plural.report["SD"]["labeled"] == 3


def test_an_abbreviation_is_no_inflection_of_a_word():
    aid = trained("aid", [("help", "They sent aid abroad."), ("device", "She wore two hearing aids.")])
    texts = ["He died of AIDS in 1990.", "The aids were new.", "THE HEARING AIDS WERE NEW."]
    assert [text for text, _, _ in answers(texts, aid)] == ["aids", "AIDS"]


def test_a_marked_abbreviation_keeps_its_last_letter():
    table = {"sense": ["a", "b"], "text": ["He died of <head>AIDS</head> then.", "An <head>AIDS</head> unit flew."]}
    assert [text for text, _, _ in answers("The AID agency fights AIDS.", wsdgpu.train(table))] == ["AIDS"]


def test_parts_of_a_batch_that_define_different_things_are_counted_right(model):
    device = replace(wsdgpu.open_device("cpu"), batch_bytes=64)
    texts = [
        "Sleep debt (SD) grows. Sudden death (SD) is rare.",
        "The mean SD fell, as it had in all of the years before.",
        "Sudden death (SD) is rare, and SD is sad.",
    ]
    engine = Engine(Labeler(model, device), pa.schema([]), as_codes=True)
    [batch] = frame_documents(texts * 3, DEFAULT_READING, 1 << 20)
    result = engine.label(batch)
    assert result.records["source"].num_chunks > 2
    assert (result.summary.labels, result.summary.fallbacks) == (15, 0)

import csv
import dataclasses

import fsspec
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpora import prose
from wsdgpu.core.errors import WsdError
from wsdgpu.formats.corpus import ReadOptions
from wsdgpu.labeling.corpus import label_corpus
from wsdgpu.labeling.labeler import Labeler
from wsdgpu.labeling.options import LabelOptions

NOISE = st.lists(st.sampled_from([" ", "\r\n", "\n", "\r", "é", "e\u0301", "👩‍👩‍👧", "語", "\xa0", "\ufeff", ".", "x"]))


@pytest.fixture
def label(tiny_model_path, cpu, tmp_path_factory):
    def records(inputs, device=cpu, **options):
        output = tmp_path_factory.mktemp("output") / "labels.parquet"
        label_corpus(inputs, output, tiny_model_path, device=device, **options)
        return pq.read_table(output)

    return records


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(NOISE.map("".join), min_size=1, max_size=6), st.integers(1, 150), st.integers(500, 5000))
def test_offsets_are_exact(tiny_model_path, cpu, tmp_path_factory, noises, repeats, batch_bytes):
    folder = tmp_path_factory.mktemp("offsets")
    text = "".join(f"{noise} She went to the bank with us. " for noise in noises) * repeats * 4
    (folder / "a.txt").write_bytes(text.encode("utf-8-sig"))
    device = dataclasses.replace(cpu, batch_bytes=batch_bytes)
    label_corpus(folder / "a.txt", folder / "out.parquet", tiny_model_path, device=device)
    records = pq.read_table(folder / "out.parquet").to_pylist()
    assert len({record["start"] for record in records}) == len(records) == text.count("bank")
    assert all(text[record["start"] : record["end"]] == record["text"] == "bank" for record in records)


@pytest.mark.parametrize(("threads", "batch_bytes"), [(1, 1 << 20), (2, 997), (5, 20_000)])
def test_threads_and_batch_size_change_nothing(label, corpus, cpu, threads, batch_bytes):
    options = LabelOptions(top=2, sentence=True)
    device = dataclasses.replace(cpu, threads=threads, batch_bytes=batch_bytes)
    assert label(corpus, device, options=options) == label(corpus, options=options)


def test_a_sentence_gets_one_answer_through_any_format(label, tmp_path):
    sentences = ["The <head>bank</head> lent money to the town .", "The river flooded the <head>bank</head> ."]
    sentences += ["Workers left the <head>plant</head> .", "The <head>plant</head> grew leaves ."]
    plain = [sentence.replace("<head>", "").replace("</head>", "") for sentence in sentences]
    words = ["bank", "bank", "plant", "plant"]
    items = [
        f'<lexelt item="{word}.n"><instance id="{number}"><context>{sentence}</context></instance></lexelt>'
        for number, (word, sentence) in enumerate(zip(words, sentences, strict=True))
    ]
    (tmp_path / "a.xml").write_text("\n".join(items))
    with (tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "word"), *zip(plain, words, strict=True)])
    for number, sentence in enumerate(plain):
        (tmp_path / f"{number}.txt").write_text(sentence)
    first, *others = (label(f"{tmp_path}/*.{ending}") for ending in ["xml", "csv", "txt"])
    answer = ["text", "lemma", "pos", "sense", "probability"]
    assert len(first) == 4 and all(other.select(answer) == first.select(answer) for other in others)


def test_batches_shrink_when_memory_runs_short(label, corpus, monkeypatch):
    read = ReadOptions(carry=("text",))
    expected, failures, real = label(corpus / "rows.jsonl", read=read), [], Labeler.label_documents

    def label_few(labeler, table):
        if len(table) > most:
            failures.append(len(table))
            raise MemoryError
        return real(labeler, table)

    monkeypatch.setattr(Labeler, "label_documents", label_few)
    most = 40
    assert label(corpus / "rows.jsonl", read=read) == expected and 0 < len(failures) < 5
    assert all(row["input_text"][row["start"] : row["end"]] == row["text"] for row in expected.to_pylist())
    most = 0
    with pytest.raises(WsdError, match="not enough memory"):
        label(corpus)


def test_a_bad_row_among_instances_is_skipped_and_the_rest_carry_their_columns(tiny_model_path, cpu, tmp_path):
    rows = ["word,text,note", "bank,The bank shut.,a", ",No word here.,b", "town,The town slept.,c", "plant,A plant.,d"]
    (tmp_path / "a.csv").write_text("\n".join([*rows, "bank,It is not in this text.,e"]))
    losses, output, read = [], tmp_path / "out.parquet", ReadOptions(carry=("note",))
    summary = label_corpus(tmp_path, output, tiny_model_path, device=cpu, read=read, on_loss=losses.append)
    found = [(row["doc"], row["note"], row["sense"] is None) for row in pq.read_table(output).to_pylist()]
    assert found == [("a.csv:2", "a", False), ("a.csv:4", "c", True), ("a.csv:5", "d", False)]
    assert [loss.line for loss in losses] == [3, 6]
    assert (summary.documents, summary.labels, summary.unanswered, summary.skipped_rows) == (3, 2, 1, 2)


def test_outputs_are_never_inputs(tiny_model_path, cpu, tmp_path):
    (tmp_path / "a.csv").write_text("text\nThe bank shut.\n")
    for name in ["out.csv", "out.jsonl", "out.parquet", "out.xlsx", "shards"] * 2:
        summary = label_corpus(tmp_path, tmp_path / name, tiny_model_path, device=cpu)
        assert (summary.documents, summary.labels, summary.losses) == (1, 1, 0)
    (tmp_path / ".link.csv").symlink_to(tmp_path / "a.csv")
    for inputs, name in [(tmp_path, "a.csv"), (tmp_path, ".link.csv"), (tmp_path / "out.csv", "out.csv")]:
        with pytest.raises(WsdError, match="is an input"):
            label_corpus(inputs, tmp_path / name, tiny_model_path, device=cpu)
    assert (tmp_path / "a.csv").read_text() == "text\nThe bank shut.\n"


def test_a_url_is_read_and_written(tiny_model_path, cpu, tmp_path):
    root, memory = f"memory://{tmp_path.name}", fsspec.filesystem("memory")
    memory.pipe_file(f"{root}/a.txt", prose(0, 20).encode())
    summary = label_corpus(f"{root}/*.txt", f"{root}/out.jsonl", tiny_model_path, device=cpu)
    assert memory.cat_file(f"{root}/out.jsonl").count(b"\n") == summary.labels > 10

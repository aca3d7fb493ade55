"""Seeded damage ends in a result or a clear error, for the readers that have no such test beside their others."""

import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import wsdgpu
from damage import read_damaged
from wordnets import MONEY, SHORE, write_wordnet
from wsdgpu import sample
from wsdgpu.formats.corpus import Reader, ReadOptions
from wsdgpu.formats.labeled import read_examples
from wsdgpu.formats.streams.sources import find_sources
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS
from wsdgpu.formats.vector_text import read_vector_text
from wsdgpu.formats.writers.suggestions import suggested_examples
from wsdgpu.labeling.engine import Engine
from wsdgpu.labeling.labeler import Labeler
from wsdgpu.lexicon.definitions import Definitions
from wsdgpu.training.extra_examples import read_sentences

TEXT = "The café by the bank lent money.\n\nA plant grew.\n"
CONLLU = """# newdoc id = d
1-2\tBank's\t_\t_\t_\t_\t_\t_\t_\t_
1\tBank\tbank\tNOUN\tNN\t_\t3\tnmod:poss\t_\tSense=money
2\t's\t's\tPART\tPOS\t_\t1\tcase\t_\t_
3\tplant\tplant\tNOUN\tNN\t_\t0\troot\t_\tSense=flora|SpaceAfter=No
3.1\tis\tbe\tAUX\tVBZ\t_\t_\t_\t3:cop\t_
4\t.\t.\tPUNCT\t.\t_\t3\tpunct\t_\t_

"""
CORPORA = {
    "a.txt": TEXT,
    "a.txt.gz": TEXT,
    "wiki_00": f'<doc id="1" title="A">\n{TEXT}<br></doc>\n<doc id="2" title="B">\n{TEXT}</doc>\n',
    "a.csv": f'id,text,year\n1,"{TEXT}",2020\n2,The bank shut.,\n',
    "a.tsv": 'text\tyear\n"Go", the bank said.\t1\nA plant.\t2\n',
    "targets.csv": "text,word,start,end,year\nThe bank shut.,bank,4,8,1\nA <head>plant</head>.,,,,2\nBanks.,bank,,,3\n",
    "a.jsonl": json.dumps({"id": 1, "text": TEXT, "year": [1.5]}) + '\n{"text": "The bank.", "year": null}\n',
    "a.parquet": TEXT,
    "a.conllu": CONLLU * 2,
    "senseval.xml": '<lexelt item="bank.n"><instance id="1"><context>A <head>bank</head></context></instance></lexelt>',
    "all-words.xml": '<corpus><text id="d"><sentence><wf>A</wf><instance id="1" lemma="bank" pos="NOUN">bank</instance>'
    "</sentence></text></corpus>",
}


@pytest.fixture(scope="module")
def labeler(tiny_model_path, cpu):
    return Labeler(wsdgpu.Model.load(tiny_model_path), cpu)


@pytest.mark.parametrize("name", CORPORA)
def test_corpora(tmp_path, labeler, name):
    path, content = tmp_path / name, CORPORA[name].encode()
    path.write_bytes(gzip.compress(content, mtime=0) if name.endswith(".gz") else content)
    if name.endswith(".parquet"):
        pq.write_table(pa.table({"text": [TEXT], "year": [2020]}), path)

    def label(path):
        sources = find_sources(path)
        reader = Reader.for_sources(sources, ReadOptions(carry=("year",)), DEFAULT_COLUMNS)
        results = map(Engine(labeler, reader.carried).label, reader.batches(sources, 1 << 20, lambda loss: None))
        return [record for result in results for record in result.records.to_pylist()]

    records = [record for found in read_damaged(path, label, rounds=100) for record in found]
    assert records and all(0 <= record["start"] < record["end"] for record in records)


def test_conllu_examples(tmp_path, labeler):
    (path := tmp_path / "a.conllu").write_text(CONLLU)
    labeled = list(read_damaged(path, lambda path: labeler.label_examples(read_examples(path)), rounds=200))
    assert labeled and all(len(one.records) for one in labeled)


def test_suggestions(tmp_path, cpu):
    def read(path):
        return [*suggested_examples(path, DEFAULT_COLUMNS, None).to_pylist(), *read_examples(path).to_pylist()]

    wsdgpu.suggest((), sample.UNLABELED, words="bank", count=2, output=(path := tmp_path / "a.csv"), device=cpu)
    path.write_bytes(path.read_bytes().replace(b"\nbank,,", b"\nbank,'=x,", 1))
    rows = [row for found in read_damaged(path, read, rounds=200) for row in found]
    assert rows and all(row["start"] is None or row["start"] < row["end"] <= len(row["text"].encode()) for row in rows)


def test_vectors(tmp_path):
    (path := tmp_path / "a.txt").write_text("3 2\nbank 0.5 -1e-3\nnew york 1 2\ncafé 0 3\n")
    results = list(read_damaged(path, read_vector_text))
    assert results and all(len(words) == len(values) and abs(values).max() < float("inf") for words, values in results)


def test_example_sentences(tmp_path):
    (path := tmp_path / "a.txt").write_text(TEXT)
    results = list(read_damaged(path, lambda path: read_sentences(path, "text", None), rounds=100))
    assert results and all(sentences and all(map(str.strip, sentences)) for sentences in results)


@pytest.mark.parametrize("name", ["index.sense", "data.noun"])
def test_definitions(tmp_path, name):
    folder, keys = write_wordnet(tmp_path), pa.array([MONEY, SHORE, "no%9", None])
    results = [found.to_pylist() for found in read_damaged(folder / name, lambda _: Definitions(folder)(keys), 150)]
    assert any(found[0] == "a firm that lends money" for found in results)
    assert all(found[2:] == [None, None] for found in results)


def test_the_receipt_of_a_shard(tmp_path, tiny_model_path, cpu):
    def resume(_=None):
        return wsdgpu.label_corpus(corpus, tmp_path / "out", tiny_model_path, device=cpu, on_loss=str)

    (corpus := tmp_path / "a.txt").write_bytes(TEXT.encode() + b"\xff")
    expected = resume()
    summaries = list(read_damaged(next((tmp_path / "out").glob("_part-*")), resume, rounds=60))
    assert expected in summaries and len(summaries) == 60 and len(pq.read_table(tmp_path / "out")) == 2

import pickle
import shutil
import subprocess
import sys

import pyarrow as pa
import pytest

import wsdgpu
from wsdgpu import sample

spacy = pytest.importorskip("spacy", reason="needs the spacy extra")
pytest.importorskip("wsdgpu.integrations.spacy_factory")

TEXTS = [
    "The bank lent us money. Reeds line the river bank.",
    "",
    "Nothing here.",
    "  \n",
    "“Café” 🌿 plants \x00 need water;\r\n\r\nthe plant laid off its workers.",
]
OPTIONS = {"device": "cpu", "top": 2, "sentence": True}
ANSWERS = ["lemma", "pos", "sense", "probability", "source", "sentence"]


def pipeline(model, **options):
    nlp = spacy.blank("xx")
    nlp.add_pipe("wsdgpu", config={"model": model and str(model), "options": OPTIONS | options})
    return nlp


def answers(docs):
    """What the tokens and spans hold, as plain values."""
    return [
        (
            [(token.idx, *map(token._.get, ANSWERS), *token._.ranked) for token in doc if token._.sense],
            [(span.start_char, span.end_char, span.label_) for span in doc.spans["wsdgpu"]],
        )
        for doc in docs
    ]


@pytest.fixture(scope="module")
def nlp(tiny_model_path):
    return pipeline(tiny_model_path)


@pytest.fixture(scope="module")
def expected(tiny_model_path):
    found = [([], []) for _ in TEXTS]
    for record in wsdgpu.label(TEXTS, tiny_model_path, **OPTIONS).to_pylist():
        tokens, spans = found[int(record["doc"])]
        tokens.append((record["start"], *map(record.get, ANSWERS), *record["ranked"]))
        spans.append((record["start"], record["end"], record["sense"]))
    assert [len(spans) for _, spans in found] == [2, 0, 0, 0, 2]
    return found


@pytest.fixture
def calls(monkeypatch):
    """The texts, model and options of each call to `label`, which answers with one more column."""
    made, label = [], wsdgpu.label

    def recorded(texts, model, **options):
        made.append((texts, model, options))
        records = label(texts, model or made_up, device="cpu")
        return records.append_column("gloss", pa.array(["a gloss"] * len(records), pa.string()))

    made_up = wsdgpu.train(sample.LABELED, method="nb", device="cpu")
    monkeypatch.setattr(wsdgpu, "label", recorded)
    return made


def test_tokens_get_the_records_alone_or_in_batches(nlp, expected):
    assert answers(map(nlp, TEXTS)) == answers(nlp.pipe(TEXTS, batch_size=2)) == expected
    assert nlp("No such word")[0]._.sense is None


def test_a_batch_is_one_call_with_the_same_model(tiny_model_path, calls):
    assert len(list(pipeline(tiny_model_path).pipe(TEXTS, batch_size=3))) == len(TEXTS)
    (first, model, _), (second, same, _) = calls
    assert [first, second] == [TEXTS[:3], TEXTS[3:]] and model is same


def test_no_model_any_options_and_further_columns_pass_through(calls, tmp_path):
    pipeline(None, words=["bank"]).to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    doc = loaded.from_bytes(loaded.to_bytes())("The bank closed.")
    assert calls == [([doc.text], None, OPTIONS | {"words": ["bank"]})]
    assert [token._.gloss for token in doc] == [None, "a gloss", None, None]


def test_processes_give_the_same_documents(tiny_model_path, expected):
    assert answers(pipeline(tiny_model_path).pipe(TEXTS, n_process=2, batch_size=2)) == expected


def test_a_saved_pipeline_carries_its_model(tiny_model_path, expected, tmp_path):
    original = pipeline(shutil.copy(tiny_model_path, tmp_path / "gone.model"))
    original.to_disk(tmp_path / "saved")
    (tmp_path / "gone.model").unlink()
    assert answers(original.pipe(TEXTS)) == expected
    from_bytes = spacy.util.load_model_from_config(original.config).from_bytes(original.to_bytes())
    for copy in spacy.load(tmp_path / "saved"), from_bytes, pickle.loads(pickle.dumps(original)):
        assert answers(copy.pipe(TEXTS)) == expected
    shutil.rmtree(tmp_path / "saved" / "wsdgpu")
    with pytest.raises(FileNotFoundError, match=r"experts\.model"):
        spacy.load(tmp_path / "saved")


def test_saving_over_a_pipeline_leaves_no_model_of_it(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    pipeline(None).to_disk(tmp_path)
    assert not list(tmp_path.rglob("*.model"))


def test_documents_survive_serialization(nlp, expected):
    docs = list(nlp.pipe(TEXTS))
    stored = spacy.tokens.DocBin(docs=docs, store_user_data=True).to_bytes()
    assert answers(spacy.tokens.DocBin().from_bytes(stored).get_docs(spacy.vocab.Vocab())) == expected
    assert answers(spacy.tokens.Doc(spacy.vocab.Vocab()).from_bytes(doc.to_bytes()) for doc in docs) == expected


def test_every_word_of_a_phrase_gets_its_sense(tmp_path):
    labeled = {"word": ["interest rate"], "sense": ["cost"], "text": ["Interest rates rose."]}
    wsdgpu.train(labeled, method="nb", device="cpu").save(tmp_path / "phrase.model")
    doc = pipeline(tmp_path / "phrase.model")("The interest\nrate fell.")
    assert [token._.sense for token in doc] == [None, "cost", None, "cost", None, None]
    assert [(span.text, span.label_) for span in doc.spans["wsdgpu"]] == [("interest\nrate", "cost")]


def test_other_tokens_than_ours(nlp, tiny_model_path):
    words = ["The ", "ba", "nk", " lent money to ", "the bank and the plant", "."]
    doc = nlp(spacy.tokens.Doc(nlp.vocab, words, [False] * len(words)))
    first, *both = wsdgpu.label(doc.text, tiny_model_path, device="cpu").to_pylist()
    likelier = max(both, key=lambda record: record["probability"])
    assert [token._.sense for token in doc] == [None, first["sense"], first["sense"], None, likelier["sense"], None]
    assert [(span.start, span.end) for span in doc.spans["wsdgpu"]] == [(1, 3), (4, 5), (4, 5)]


def test_labeling_again_leaves_no_earlier_answer(nlp, tiny_model_path):
    stricter = pipeline(tiny_model_path, min_probability=1.0)
    doc = nlp("Bank")
    assert doc[0]._.probability < 1
    assert answers([stricter(doc)]) == [([], [])] and doc[0]._.ranked is None


def test_a_prefix_avoids_anothers_attribute(tiny_model_path):
    nlp, config = spacy.blank("xx"), {"model": str(tiny_model_path), "options": OPTIONS}
    spacy.tokens.Token.set_extension("taken_source", getter=len, force=True)
    with pytest.raises(wsdgpu.WsdError, match=r"token\._\.taken_source is taken"):
        nlp.add_pipe("wsdgpu", config=config | {"prefix": "taken_"})
    nlp.add_pipe("wsdgpu", name="mine", config=config | {"prefix": "wsd_"})
    doc = nlp(TEXTS[0])
    assert doc[1]._.wsd_sense == doc.spans["mine"][0].label_ == "finance"


def test_mistakes_are_named_and_reach_the_error_handler(tmp_path):
    with pytest.raises(wsdgpu.WsdError, match="unexpected keyword argument 'tops'"):
        pipeline(None, tops=2)
    (tmp_path / "bad.model").write_text("text")
    nlp, errors = pipeline(tmp_path / "bad.model"), []
    with pytest.raises(wsdgpu.WsdError, match="not a wsdgpu model"):
        list(nlp.pipe(TEXTS))
    nlp.set_error_handler(lambda name, component, docs, error: errors.append((name, len(docs))))
    assert list(nlp.pipe(TEXTS, batch_size=3)) == [] and errors == [("wsdgpu", 3), ("wsdgpu", 2)]


def test_the_entry_point_needs_no_import_and_costs_other_pipelines_nothing(installed_entry_point, tiny_model_path):
    program = """
import sys, spacy
nlp = spacy.blank("xx")
print(*sorted(name for name in sys.modules if name.startswith(("wsdgpu", "numba"))))
nlp.add_pipe("wsdgpu", config={"model": sys.argv[1]})
print(*(doc[1]._.sense for doc in nlp.pipe(["The bank lent us money."] * 2, n_process=2, batch_size=1)))
"""
    done = subprocess.run([sys.executable, "-c", program, tiny_model_path], capture_output=True, text=True)
    assert done.stdout == "wsdgpu wsdgpu.integrations wsdgpu.integrations.spacy_factory\nfinance finance\n", done.stderr

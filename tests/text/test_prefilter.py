import numpy as np
import pyarrow as pa
import pytest

from wsdgpu.core.schemas import DOCUMENTS
from wsdgpu.formats.read_options import DEFAULT_READING
from wsdgpu.formats.tables.frames import frame_documents
from wsdgpu.text.alphabet import shipped_alphabet
from wsdgpu.text.excerpts import excerpts, owned
from wsdgpu.text.pipeline import FIRST_NEUTRAL, NEUTRAL, Pipeline
from wsdgpu.text.prefilter import Prefilter
from wsdgpu.text.words import Forms
from wsdgpu_kernels.text.scanning import opens_token
from wsdgpu_kernels.text.tokens import SPACE

SPELLINGS = ["bank", "banks", "café", "straße", "замок", "银行", "u.s.", "dr", "give up", "ca", "한국"]
WRITTEN = [
    *("bank", "BANKS", "Ban\u212a", "b\u00adan" + "\u200d" * 400 + "k", "riverbank", "(bank)", "CAFÉ", "cafe\u0301"),
    *("STRASSE", "Straße", "ЗАМОК", "在银行里", "U.S.", "Dr.", "Give\n up", "can't", "한국", "\u1112\u1161\u11ab국"),
]


@pytest.fixture(scope="module")
def pipeline(cpu):
    return Pipeline(FIRST_NEUTRAL, cpu)


def documents(texts, margin=0):
    rows = [{"text": text, "own_start": margin, "own_end": len(text.encode()) - margin} for text in texts]
    return pa.Table.from_pylist(rows, DOCUMENTS)


def contexts(pipeline, spellings, table):
    text_batch = pipeline.read(table)
    found = Forms(pipeline, spellings).find(text_batch).occurrences
    found = found.take(owned(pipeline.device, text_batch, found, table))
    return excerpts(pipeline.device, text_batch, found, table, 50, 1 << 30)[0].to_pylist()


@pytest.mark.parametrize(
    "filler", ["one two. The, of", "one two three four five six", "дом сад \u00a0 лес é", "中文。 x"]
)
def test_narrowed_text_has_the_same_occurrences_in_the_same_contexts(pipeline, filler):
    rng = np.random.default_rng(0)
    texts = ["", "bank", "nothing"]
    for size in rng.integers(1, 12_000, 40):
        words = rng.choice(filler.split(" "), size).tolist()
        for at in rng.integers(size, size=3):
            words[at] = rng.choice(WRITTEN)
        texts.append(" ".join(words))
    for table in (documents(texts), documents(texts, margin=3000)):
        narrowed = Prefilter(pipeline, SPELLINGS).narrow(table)
        expected = contexts(pipeline, SPELLINGS, table)
        assert contexts(pipeline, SPELLINGS, narrowed) == expected and len(expected) > 40
        assert narrowed["text"].nbytes < 0.7 * table["text"].nbytes


@pytest.mark.parametrize("written", WRITTEN, ids=range(len(WRITTEN)))
def test_a_form_is_found_across_the_edge_of_a_piece(pipeline, written):
    table = documents([" " * spaces + written for spaces in range(495, 515)])
    assert Prefilter(pipeline, SPELLINGS).narrow(table)["text"].to_pylist() == table["text"].to_pylist()


def test_text_with_no_form_is_dropped(pipeline):
    assert len(Prefilter(pipeline, SPELLINGS).narrow(documents(["", "The plant grew.", "ban", "k"]))) == 0


@pytest.mark.parametrize("spellings", [["bank", "--"], [f"{number}word" for number in range(20)]])
def test_punctuation_or_many_words_keep_all_text(pipeline, spellings):
    table = documents(["The plant grew — tall."])
    assert Prefilter(pipeline, spellings).narrow(table) is table


def test_no_space_is_counted_as_a_token():
    spaces = np.flatnonzero(shipped_alphabet().kind == SPACE)
    assert not any(opens_token(ord(" "), chr(space).encode()[0]) for space in spaces)


def test_a_pipeline_that_keeps_sharp_s_finds_it(cpu):
    table = next(frame_documents({"text": ["Die MAẞE.", "Die Masse.", "Die Maße."]}, DEFAULT_READING, 1000))
    assert Prefilter(Pipeline(NEUTRAL, cpu), ["maße"]).narrow(table)["text"].to_pylist() == ["Die MAẞE.", "Die Maße."]

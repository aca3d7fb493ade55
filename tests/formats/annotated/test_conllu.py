import pytest

from corpora import read, whole_documents
from wsdgpu.core.errors import WsdError
from wsdgpu.core.schemas import EXAMPLES, MARGIN_TOKENS
from wsdgpu.formats.labeled import read_examples
from wsdgpu.formats.streams import stream as streams

SAMPLE = """\
# newdoc id = café
# text = Allé au banc.
1 Allé aller VERB _ _ 0 root _ _
2-3 au _ _ _ _ _ _ _ _
2 à à ADP _ _ 4 case _ _
3 le le DET _ _ 4 det _ _
4 banc banc NOUN NC _ 1 obl _ Sense=seat,01|SpaceAfter=No
4.1 x _ _ _ _ _ _ _ _
5 . . PUNCT _ _ 1 punct _ _

1-2 don't _ _ _ _ _ _ _ _
1 do _ _ _ _ _ _ _ _
2 n't _ _ _ _ _ _ _ _

"""


def conllu(text):
    return "\n".join(line if line.startswith("#") else line.replace(" ", "\t") for line in text.split("\n"))


def spans(row):
    return [row["text"].encode()[token["start"] : token["end"]].decode() for token in row["tokens"]]


@pytest.mark.parametrize(
    "change",
    [str, str.rstrip, lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: text.replace("\n", "\r")],
)
def test_tokens_keep_their_tags_and_point_into_the_rebuilt_text(tmp_path, change):
    (tmp_path / "sample.conllu").write_bytes(change(conllu(SAMPLE)).encode())
    [row], losses = read(tmp_path)
    assert not losses and (row["doc"], row["text"]) == ("café", "Allé au banc.\ndon't\n")
    assert spans(row) == ["Allé", "au", "au", "banc", ".", "do", "n't"]
    assert [token["head"] for token in row["tokens"]] == [0, 2, 1, -3, -4, 0, 0]
    assert [token["opens_sentence"] for token in row["tokens"]] == [1, 0, 0, 0, 0, 1, 0]
    assert list(row["tokens"][3].values())[3:] == ["banc", "banc", "NOUN", "NC", -3, "obl"]
    assert row["tokens"][5]["lemma"] is None


def test_a_bad_line_costs_its_sentence(tmp_path):
    word = "{} {} _ _ _ _ {} _ _ _\n"
    sentences = [word.format(1, "a", 0) + "2 short\n", word.format(1, "b", 5), word.format(2, "c", 0)]
    (tmp_path / "a.conllu").write_text(conllu("\n".join([*sentences, word.format(1, "kept", 0)])))
    [row], losses = read(tmp_path)
    assert row["text"] == "kept\n" and [loss.line for loss in losses] == [2, 4, 6]
    with pytest.raises(WsdError, match=r"a\.conllu, line 2"):
        read_examples(tmp_path / "a.conllu")


@pytest.mark.parametrize("block_bytes", [700, 1 << 20])
def test_pieces_own_each_word_once_and_have_margins(tmp_path, monkeypatch, block_bytes):
    sentence = SAMPLE.partition("\n")[2]
    (tmp_path / "no-ending").write_text(conllu(sentence * 300 + SAMPLE + "# newdoc\n" + sentence * 200))
    whole = {row["doc"]: row for row in read(tmp_path)[0]}
    monkeypatch.setattr(streams, "BLOCK_BYTES", block_bytes)
    rows, _ = read(tmp_path, batch_bytes=1000)
    assert len(whole) == 3 and len(rows) > 15
    assert whole_documents(rows) == {doc: row["text"] for doc, row in whole.items()}
    for row in rows:
        text = whole[row["doc"]]["text"]
        assert text[row["offset"] :].startswith(row["text"]) and spans(row)[0] == "Allé"
        before = sum(token["start"] < row["own_start"] for token in row["tokens"])
        after = sum(token["start"] >= row["own_end"] for token in row["tokens"])
        assert before >= MARGIN_TOKENS or row["offset"] == 0
        assert after >= MARGIN_TOKENS or row["offset"] + len(row["text"]) == len(text)


def test_examples_come_from_marked_words_with_their_neighbours(tmp_path):
    path = tmp_path / "a.conllu"
    path.write_text(conllu(SAMPLE + SAMPLE.partition("\n")[2] * 40))
    table = read_examples(path)
    assert table.schema == EXAMPLES and len(set(table["id"].to_pylist())) == 41
    row = table.to_pylist()[20]
    assert (row["lemma"], row["pos"], row["senses"]) == ("banc", "n", ["seat", "01"])
    assert row["text"].encode()[row["start"] : row["end"]] == b"banc"
    at = [token["start"] for token in row["tokens"]].index(row["start"])
    assert 50 <= at < 60 and 50 < len(row["tokens"]) - at < 60
    for content in ["", conllu(SAMPLE.replace("Sense", "Gloss"))]:
        path.write_text(content)
        with pytest.raises(WsdError, match="no word has Sense="):
            read_examples(path)


def test_rebuilt_text_is_the_treebanks_own(data):
    path = data("treebanks/ewt/en_ewt-ud-train.conllu")
    rows, losses = read(path)
    stated = [line.removeprefix("# text = ") for line in path.read_text().split("\n") if line.startswith("# text = ")]
    rebuilt = "".join(whole_documents(rows).values()).split("\n")[:-1]
    assert not losses and [line.split() for line in rebuilt] == [line.split() for line in stated]

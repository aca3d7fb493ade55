import logging

import pytest

import wsdgpu
from damage import read_damaged
from wsdgpu.cli.main import main
from wsdgpu.formats.corpus import read_documents
from wsdgpu.formats.keys import read_key
from wsdgpu.formats.labeled import read_examples, read_tagged
from wsdgpu.text.examples import span_texts

SEMCOR = """<contextfile concordance="brown">
<context filename="br-z01" paras="yes"><p pnum="1">
<s snum="1">
<wf pos="NNP" lemma="group" wnsn="1" lexsn="1:03:00::" pn="group">Acme_Tools</wf>
<wf pos="VBZ">does</wf><wf lemma="n't" wnsn="0" lexsn="4:02:00::">n't</wf>
<wf lemma="give_up" wnsn="2;0;1" lexsn="2:40:01::;2:99:00::;2:40:00::">give_up</wf>
<punc>(</punc><punc>``</punc><wf>the</wf>
<wf lemma="next" wnsn="1" lexsn="5:00:00:succeeding(a):00">next</wf>
<wf>café</wf><punc>''</punc><punc>)</punc><punc>.</punc>
</s></p></context></contextfile>
"""
UNIFIED = """<?xml version="1.0" encoding="UTF-8" ?>
<corpus lang="en" source="made up">
<text id="d000">
<sentence id="d000.s000"><wf lemma="news" pos="NOUN">News</wf></sentence>
<sentence id="d000.s001">
<wf pos=".">``</wf><wf pos="NOUN">Zoë</wf><wf pos="PRT">&apos;s</wf>
<instance id="d000.s001.t000" lemma="bank" pos="NOUN">banks</instance>
<instance id="d000.s001.t001" lemma="give_up" pos="VERB">gave up</instance>
<wf pos=".">.</wf><wf pos=".">``</wf>
</sentence></text></corpus>
"""


def written(folder, text, encoding="utf-8"):
    (folder / "a.xml").write_bytes(text.encode(encoding))
    return folder / "a.xml"


def test_semcor_gives_typed_text_and_todays_keys_and_counts_the_rest(tmp_path, caplog):
    with caplog.at_level(logging.INFO, "wsdgpu"):
        examples = read_examples(written(tmp_path, SEMCOR))
    assert set(examples["text"].to_pylist()) == {'Acme Tools doesn\'t give up ("the next café").'}
    assert span_texts(examples) == examples["lemma"].to_pylist() == ["give up", "next"]
    assert read_key(tmp_path) == {
        "br-z01.s000.t000": ["give_up%2:40:01::", "give_up%2:40:00::"],
        "br-z01.s000.t001": ["next%5:00:00:succeeding:00"],
    }
    assert examples["pos"].to_pylist() == ["v", "a"]
    assert "1 names tagged with a class and 1 senses that WordNet 3.0 lacks" in caplog.text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (UNIFIED, "utf-8"),
        (UNIFIED.replace("\n", "\r\n"), "utf-8-sig"),
        (UNIFIED.replace("UTF-8", "UTF-16"), "utf-16"),
        (
            UNIFIED.replace("UTF-8", "windows-1252").replace('"NOUN"', '"noun"').replace("instance", "INSTANCE"),
            "cp1252",
        ),
    ],
)
def test_all_words_xml_trains_labels_and_scores_with_its_key(tmp_path, capfd, text, encoding):
    path, (key, model, answers) = written(tmp_path, text, encoding), (tmp_path / name for name in ("k", "m", "a.key"))
    key.write_text("d000.s001.t000 money\nd000.s001.t001 quit stop\n")
    [tagged] = read_tagged([path], key)
    assert tagged.text == 'News\n\n"Zoë\'s banks gave up."' and tagged.instances[1].senses == ["quit", "stop"]
    assert span_texts(read_examples(path, key=key)) == ["banks", "gave up"]
    for command in (
        ["train", path, "--key", key, "-o", model],
        ["label", path, "--model", model, "-o", answers],
        ["score", answers, key],
    ):
        assert main(list(map(str, command))) == 0
    assert "f1         100.00%" in capfd.readouterr().out


def test_as_raw_text_each_text_is_one_document(tmp_path):
    [documents] = read_documents(written(tmp_path, UNIFIED))
    assert documents["text"].to_pylist() == ['News\n\n"Zoë\'s banks gave up."']


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</text></corpus>", "", "line 11: broken XML"),
        (' lemma="bank"', "", "line 7: a tagged word needs an id, a lemma"),
        ('<wf pos="NOUN">Zoë</wf>', "Zoë", "is in no <wf>"),
        ('<sentence id="d000.s001">', "", "line 6: <wf> is out of place"),
        ("<corpus ", '<!DOCTYPE corpus [<!ENTITY x SYSTEM "other.txt">]><corpus ', "the entity 'x'"),
        ("", "", "has no sense .* --key"),
    ],
)
def test_a_broken_file_names_the_line_and_the_cause(tmp_path, old, new, message):
    with pytest.raises(wsdgpu.WsdError, match=message):
        read_examples(written(tmp_path, UNIFIED.replace(old, new)))


@pytest.mark.parametrize("text", [SEMCOR, UNIFIED])
def test_damaged_files_give_examples_or_a_clear_error(tmp_path, text):
    tables = list(read_damaged(written(tmp_path, text), lambda path: read_examples(path, labeled=False)))
    assert tables and all(word.strip() for table in tables for word in span_texts(table))


def test_the_real_sets_are_read_whole(data):
    for name, count in (("semeval2007", 455), ("senseval2", 2282), ("senseval3", 1850)):
        folder = data(f"all-words/{name}")
        assert len(read_examples(folder / f"{name}.data.xml", key=folder / f"{name}.gold.key.txt")) == count
    keys = {line.split()[0] for line in data("wordnet-3.0/index.sense").read_text().splitlines()}
    [text] = read_tagged([data("semcor/brown1/tagfiles/br-a01.xml")])
    assert len(text.instances) > 800 and {sense for one in text.instances for sense in one.senses} <= keys

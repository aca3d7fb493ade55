"""The forms that the public test sets take."""

import pytest

from corpora import instances
from damage import read_damaged
from wsdgpu.core.errors import InputError
from wsdgpu.formats.keys import read_key
from wsdgpu.formats.labeled import read_examples, read_tagged

ALL_WORDS = """<?xml version="1.0"?>
<!DOCTYPE corpus SYSTEM "all-words.dtd">
<corpus lang="en">
<text id="d00">
The
<head id="d00.s00.t01">bank</head>
<head id="d00.s00.t02" sats="d00.s00.t03">paid</head>
<sat id="d00.s00.t03">out</sat>
*-1
to
AT&T
.
It
<head id="d00.s01.t01">shut</head>
.
</text>
</corpus>
"""


@pytest.fixture
def save(tmp_path):
    def save(content, name="a.xml"):
        (tmp_path / name).write_text(content)
        return tmp_path / name

    return save


def found(path):
    examples, losses = instances(path)
    assert not losses and examples == read_examples(path, labeled=False).to_pylist()
    return [(row["id"], row["item"], row["text"][row["start"] : row["end"]], row["senses"]) for row in examples]


@pytest.mark.parametrize("sense", ["", " "])
def test_a_blank_answer_is_no_answer(save, sense):
    instance = f'<instance id="b.1"><answer instance="b.1" senseid="{sense}"/><context><head>banco</head></context>'
    assert found(save(f'<lexelt item="banco.n">{instance}</instance></lexelt>')) == [("b.1", "banco.n", "banco", [])]


@pytest.mark.parametrize(("name", "item"), [("bank.n.bnc.1", "bank.n"), ("bank.1", None)])
@pytest.mark.parametrize("root", ["{}", "<corpus>{}</corpus>"])
def test_a_lexical_sample_needs_no_lexelt(save, name, item, root):
    instance = f'<instance id="{name}"><answer senseid="x"/><context>Two <head>banks</head></context></instance>'
    assert found(save(root.format(instance))) == [(name, item, "banks", ["x"])]


def test_the_heads_of_sensevals_all_words_files_are_the_instances(save):
    path = save('<corpus><text id="d0">The <head id="d0.s0.t1">bank</head> lent money .</text></corpus>')
    assert found(path) == [("d0.s0.t1", None, "bank", [])]
    [text] = read_tagged([save(ALL_WORDS)], save("d00 d00.s00.t02 pay_out%2:40:00::\nd00 d00.s00.t01 U", "key"))
    assert (text.text, text.sentence_starts) == ("The bank paid out to AT&T. It shut.", [0, 27])
    assert [(one.lemma, one.place.line) for one in text.instances[1:]] == [("pay out", 7), ("", 14)]
    with pytest.raises(InputError, match="line 4: <text> never ends"):
        read_tagged([save(ALL_WORDS.replace("</text>", ""))])


def test_damaged_all_words_files_give_instances_or_an_error(save):
    tables = list(read_damaged(save(ALL_WORDS), lambda path: read_examples(path, labeled=False), rounds=150))
    assert tables and all(row["start"] < row["end"] for table in tables for row in table.to_pylist())


def test_the_weights_in_a_key_are_no_part_of_its_senses(save):
    lines = ["b 1 x/0.5 y/0.5", "b 2 x/1", "b 3 x/3 y/2 z/0", "b 4 bank%1:14:00::/4", "b 5 24/7", "b 6 and/or"]
    expected = [["x", "y"], ["x"], ["x", "y"], ["bank%1:14:00::"], ["24/7"], ["and/or"]]
    assert list(read_key(save("\n".join(lines), "key")).values()) == expected

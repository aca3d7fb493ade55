import re
from xml.etree import ElementTree

import pytest

from damage import read_damaged
from wsdgpu.core.errors import WsdError
from wsdgpu.core.schemas import EXAMPLES
from wsdgpu.formats.annotated.senseval import FORMAT, split_item
from wsdgpu.formats.streams.sources import find_source
from wsdgpu.formats.streams.stream import open_stream

SAMPLE = """<corpus lang='English'>
<lexelt item="bank.n">
<instance id="b.1" docsrc="x">
<answer instance="b.1" senseid="s1"/>
<answer instance="b.1" senseid="s2"/>
<context>
The café <head>bank</head> shut.
</context>
</instance>
</lexelt>
</corpus>
"""
CONTEXT = "The café <head>bank</head> shut."


def read_senseval(path):
    with open_stream(find_source(path)) as stream:
        return FORMAT.read_examples(stream)


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "a.xml").write_bytes(text.encode(encoding))
        return read_senseval(tmp_path / "a.xml")

    return read


def marked(row):
    text = row["text"].encode()
    return (b"%s{%s}%s" % (text[: row["start"]], text[row["start"] : row["end"]], text[row["end"] :])).decode()


def test_a_row(read, tmp_path):
    table = read(SAMPLE)
    assert table.schema == EXAMPLES
    place = f"{tmp_path / 'a.xml'}, line 3"
    expected = ["bank.n", "bank", "n", "b.1", "The café bank shut.", 10, 14, ["s1", "s2"], place, "english", None]
    assert list(table.to_pylist()[0].values()) == expected
    assert read("\ufeff" + SAMPLE.replace("\n", "\r\n")) == table
    assert read('<?xml version="1.0" encoding="iso-8859-1" ?>' + SAMPLE, "latin-1") == table


@pytest.mark.parametrize(
    ("context", "expected"),
    [
        ("&bquo;<head>Bank</head>&equo; &agr;&OHgr;&sgr; co&rehy;op &#233;", "“{Bank}” αΩσ co-op é"),
        ("R&D; A & B &frac14 ; B&Bs ; &amp;lt; <head>bank</head>", "R&D; A & B ¼ B&Bs ; &lt; {bank}"),
        ("a&formula;b <head>bank</head>", "a b {bank}"),
        ("a\n&formula;\n<head>\nbank\n</head>\nb", "a\n{bank}\nb"),
        ("the<head>bank</head>shut", "the {bank} shut"),
        ('<head sats="x">bank</head> <sat id="x">on</sat>', "{bank}  on"),
        ("a[hi]b\n[/p] [p]\n<head>bank</head> [as is]\n\nc", "a b\n{bank} [as is]\n\nc"),
        ("<head>the</head> <head>Banks</head> <head>bank</head>", "the {Banks} bank"),
        ("<head>x</head> <head>y</head>", "{x} y"),
        ('<wf pos=\'"\'>"</wf> STRAY\n\n<head> <wf pos="NN">bank</wf></head> <wf pos=".">.</wf>', '" STRAY {bank} .'),
        ("x < y, <b and c> 1\\/2 <head>bank</head>", "x < y, <b and c> 1/2 {bank}"),
        ("a\n<!-- <head>\n\n -->\n<![CDATA[<i> &lt;]]> <head>bank</head>", "a\n<i> &lt; {bank}"),
    ],
)
def test_contexts_become_plain_text(read, context, expected):
    assert marked(read(SAMPLE.replace(CONTEXT, context)).to_pylist()[0]) == expected


def test_outside_entities_are_not_loaded(read, tmp_path):
    (tmp_path / "other.txt").write_text("leaked")
    doctype = f'<!DOCTYPE corpus [<!ENTITY other SYSTEM "{tmp_path / "other.txt"}">]>'
    assert read(doctype + SAMPLE.replace("café", "&other;"))["text"][0].as_py().split() == ["The", "bank", "shut."]


def test_split_item():
    items = ["art.n", "interest-n", "banco", "x-ray", "kanal.nn", "U.S."]
    expected = [("art", "n"), ("interest", "n"), ("banco", None), ("x-ray", None), ("kanal", None), ("U.S.", None)]
    assert [split_item(item) for item in items] == expected


def test_is_senseval(tmp_path):
    def is_senseval(content):
        (tmp_path / "a").write_bytes(content)
        with open_stream(find_source(tmp_path / "a")) as stream:
            return FORMAT.recognizes(stream)

    assert is_senseval(SAMPLE.encode("utf-8-sig")) and is_senseval(SAMPLE.encode("utf-16"))
    assert not is_senseval(b'<corpus><text><instance id="d0">art</instance>')
    assert not is_senseval(b"Notes about <lexelt> and <instance>")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</instance>", "", "line 10: </lexelt> is inside <instance>"),
        ("</lexelt>\n</corpus>", "", "line 2: <lexelt> never ends"),
        (' id="b.1"', "", "line 3: <instance> has no id"),
        ('senseid="s2"', 'sense="s2"', "line 5: <answer> has no senseid"),
        ("</head>", "", "line 3: <head> and </head> do not pair up"),
        (CONTEXT, "bank", "line 3: the context has no <head>"),
        (">bank<", "> <", "line 3: <head> marks no word"),
        ("context>", "text>", "line 3: the instance has 0 <context>"),
        ("shut", "<!--", "line 7: a comment or CDATA section never ends"),
        ("shut", "x" * 1_000_000, "line 3: the text is longer than the limit"),
    ],
    ids=range(10),
)
def test_errors(read, old, new, message):
    with pytest.raises(WsdError, match=message):
        read(SAMPLE.replace(old, new))


def test_fuzz(tmp_path):
    (tmp_path / "a.xml").write_text('<?xml encoding="utf-8"?>' + SAMPLE.replace("The", "[p] &bquo;<wf a='b'>"), "utf-8")
    rows = [row for table in read_damaged(tmp_path / "a.xml", read_senseval, 1000) for row in table.to_pylist()]
    assert rows and all(row["start"] < row["end"] and marked(row) for row in rows)


@pytest.mark.parametrize(
    ("name", "instances", "items"),
    [
        ("senseval2/eng-lex-sample.training.xml", 8611, 73),
        ("senseval2/eng-lex-sample.evaluation.xml", 4328, 73),
        ("senseval2/original/eng-lex-samp.evaluation.xml", 4328, 73),
        ("senseval3/EnglishLS.train", 7860, 57),
        ("senseval3/EnglishLS.test", 3944, 57),
        ("line-hard-serve-interest/line.pos", 4146, 1),
        ("line-hard-serve-interest/hard.pos", 4333, 1),
        ("line-hard-serve-interest/serve.pos", 4378, 1),
    ],
)
def test_real_files(data, name, instances, items):
    table = read_senseval(data(name))
    assert (len(table), len(table["id"].unique()), len(table["item"].unique())) == (instances, instances, items)
    assert table["pos"].null_count == 0
    assert not any(re.search(r"</|\[/|&.quo|\n\s*\n", text) for text in table["text"].to_pylist())


def test_agrees_with_an_xml_parser(data):
    path = data("line-hard-serve-interest/interest.pos")
    tree = ElementTree.fromstring(re.sub(r"&(?!\w+;)", "&amp;", path.read_text()))
    expected = [" ".join(word.text for word in context.iter("wf")) for context in tree.iter("context")]
    assert len(expected) == 2368 and read_senseval(path)["text"].to_pylist() == expected

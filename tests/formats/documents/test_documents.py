import io
import json
import sys

import pytest

import wsdgpu
from corpora import prose, read, texts
from damage import read_damaged
from wsdgpu.cli.main import main
from wsdgpu.formats.documents import html, markdown, xml
from wsdgpu.formats.streams import stream as streams


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def word_file():
    docx = pytest.importorskip("docx")
    document = docx.Document()
    document.add_heading("Banks")
    paragraph = document.add_paragraph("The ba")
    paragraph.add_run("nk").bold = True
    names = docx.oxml.ns.nsdecls("w")
    for change in (
        f"<w:del {names}><w:r><w:delText> gave</w:delText></w:r></w:del>",
        f'<w:ins {names}><w:r><w:t xml:space="preserve"> lent money.</w:t></w:r></w:ins>',
    ):
        paragraph._p.append(docx.oxml.parse_xml(change))
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ["river", "plant"], strict=True):
        cell.text = text
    document.sections[0].footer.paragraphs[0].text = "Draft"
    document.save(file := io.BytesIO())
    return file.getvalue()


def pdf_file(*pages):
    """A page is its text, or None for a picture."""
    pytest.importorskip("pypdf")
    pyplot = pytest.importorskip("matplotlib.figure")
    from matplotlib.backends.backend_pdf import PdfPages

    with PdfPages(file := io.BytesIO()) as document:
        for text in pages:
            figure = pyplot.Figure((3, 1))
            figure.text(0, 0.5, text) if text else figure.figimage([[0, 1], [1, 0]])
            document.savefig(figure)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.html", '<html><style>.bank{color:red}</style><p class="lead">They lent&nbsp;money.</p></html>',
         "They lent\xa0money."),
        ("page", "<!DOCTYPE html><title>Banks</title><script>if (a<b) bank('</p>')</script><!-- plant --><p>One<p>Two",
         "Banks\n\nOne\n\nTwo"),
        ("a.htm", "<table><tr><td>river<td><b>b</b>a&shy;nk</table>a<br>b<br><br>c<img alt=plant>d",
         "river\n\nbank\n\na\nb\n\nc d"),
        ("a.html", "<body>One <span hidden>x</span><code>y</code>two\n  three</body></html> four<pre>a\n b</pre>",
         "One two three four\n\na\n b"),
        ("a.html", '<meta charset="ISO-8859-1"><p>caf\xe9 \x93bank\x94'.encode("latin-1"), "café “bank”"),
        ("a.html", "<p>café</p>".encode("utf-16"), "café"),
        ("a.html", "<script src='a.js'/><p><span hidden>x<p>One <embed hidden>two", "One two"),
        ("a.html", "", ""),
        ("a.xml", '<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><style>p{}</style><p>One</p></html>',
         "One"),
        ("a.xml", '<book bank="plant"><title>Banks</title><p>The <term>bank</term> l<hi>en</hi>t&nbsp;it.</p></book>',
         "Banks\n\nThe bank lent\xa0it."),
        ("a.xml", "<a><b1>river</b1><b2><![CDATA[bank & co]]></b2><!-- plant --><s><w>A</w><w>b</w></s></a>",
         "river\n\nbank & co\n\nA b"),
        ("feed", '<?xml version="1.0"?><rss><item>&lt;p class="a"&gt;The bank&lt;/p&gt;</item></rss>', "The bank"),
        ("a.xml", '<?xml version="1.0" encoding="ISO-8859-1"?><a>café</a>'.encode("latin-1"), "café"),
        ("a.md", "See [the report](https://example.org/bank/plant.html).\n\n```python\nbank = 1\n```\n",
         "See the report."),
        ("a.md", "---\ntags: bank\n---\n# *Banks*\nUse `plant` at <https://a.org/b> or https://a.org/c.\n\n    code\n\n"
         "![x](y.png)\n\n| a | b |\n|---|---|\n| c | [d][1] |\n\n[1]: https://bank.org\n",
         "Banks\n\nUse at or.\n\na\n\nb\n\nc\n\nd"),
        ("a.txt", "<html>As typed</html>", "<html>As typed</html>"),
    ],
)  # fmt: skip
def test_only_a_documents_own_words_are_read(save, name, content, expected):
    assert texts(save(name, content)) == [expected]


def test_xml_never_loads_an_outside_entity(save):
    secret = save("secret", "password")
    assert texts(save("a.xml", f'<!DOCTYPE a [<!ENTITY x SYSTEM "{secret.as_uri()}">]><a>One &x;</a>')) == ["One"]


def test_entities_that_multiply_are_refused(save):
    entities = "".join(f'<!ENTITY e{number + 1} "{f"&e{number};" * 10}">' for number in range(10))
    rows, [loss] = read(save("a.xml", f'<!DOCTYPE a [<!ENTITY e0 "{"bank " * 50}">{entities}]><a>&e10;</a>'))
    assert not rows and loss.kind == "file"


def test_broken_xml_keeps_the_text_before_the_fault(save):
    rows, [loss] = read(save("a.xml", "<a><p>One</p>\n<p>Two</q></a>"))
    assert rows[0]["text"].startswith("One") and (loss.line, loss.kind) == (2, "file")


@pytest.mark.parametrize(
    ("name", "content", "limit"),
    [
        ("a.html", "<div>" * 200_000, "10,000"),
        ("a.html", "<b><i>" * 200_000, "10,000"),
        ("a.xml", "<a>" * 200_000, "10,000"),
        ("a.md", ">" * 5000 + " bank", "100"),
        ("a.json", "[" * 200_000, "500"),
        ("a.json", '[{"text": "a", "b": ' + "[" * 600 + "]" * 600 + "}]", "500"),
        ("a.jsonl", '{"text": "a", "b": ' + "[" * 200_000, "500"),
    ],
    ids=range(7),
)
def test_deep_nesting_is_refused(save, name, content, limit):
    rows, [loss] = read(save(name, content))
    assert not rows and f"deeper than the limit of {limit}" in loss.cause


def test_what_people_leave_unclosed_is_not_too_deep(save):
    page = "<p><font size=2>a" * 1500 + "<ul>" + "<li>a" * 1500 + "</ul>" + "a<br>" * 1500 + "<font size=2>a " * 1500
    assert texts(save("a.html", page))[0].split() == ["a"] * 6000


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("a.html", html.MAX_HTML_BYTES),
        ("a.xml", xml.MAX_XML_BYTES),
        ("a.md", markdown.MAX_MARKDOWN_BYTES),
        ("a.json", streams.MAX_FILE_BYTES),
    ],
)
def test_a_huge_file_is_refused_before_it_is_read(save, name, limit):
    with save(name, "word " * 1000).open("r+b") as file:
        file.truncate(limit + 1)
    rows, [loss] = read(file.name)
    assert not rows and f"limit of {limit:,} bytes" in loss.cause


def test_word(save):
    assert texts(save("a.docx", word_file())) == ["Banks\n\nThe bank lent money.\n\nriver\n\nplant\n\nDraft"]


def test_pdf(save):
    rows, [loss] = read(save("a.pdf", pdf_file("The bank lent", None, "money ﬁrst.")))
    assert [row["text"] for row in rows] == ["The bank lent\nmoney first."]
    assert loss.kind == "part" and "page 2" in loss.cause
    rows, [loss] = read(save("a.pdf", pdf_file(None)))
    assert not rows and "OCR" in loss.cause


@pytest.mark.parametrize(("name", "module"), [("a.docx", "docx"), ("a.pdf", "pypdf")])
def test_without_the_extra_the_message_names_it(save, tmp_path, monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    save(name, "%PDF-")
    save("b.txt", "bank")
    rows, [loss] = read(tmp_path)
    assert len(rows) == 1 and "[documents]" in loss.cause


@pytest.mark.parametrize("name", ["a.html", "a.xml", "a.md", "a.json", "a.docx", "a.pdf"])
def test_random_damage_gives_text_or_a_loss(save, name):
    markup = '<?xml version="1.0"?><a b="c"><p>The <i>café</i> &amp; *bank*</p></a>'
    makers = {"a.json": lambda: '[{"text": "a"}, {"text": "b"}]', "a.docx": word_file, "a.pdf": lambda: pdf_file("a")}
    results = list(read_damaged(save(name, makers.get(name, lambda: markup)()), read, rounds=40))
    assert len(results) == 40 and all(rows or losses for rows, losses in results)


def test_an_articles_title_can_be_carried(save):
    articles = '<doc id="7" url="u" title="A &amp; "B"">\nOne\n</doc>\n<doc id="8" url="v" title="C">\nTwo\n</doc>\n'
    rows, _ = read([save("wiki_00", articles), save("a.txt", "Three")], carry=("title", "url"))
    assert [(row["title"], row["url"]) for row in rows] == [('A & "B"', "u"), ("C", "v"), (None, None)]


def test_offsets_point_into_the_text_that_a_user_can_get(save, tmp_path, tiny_model_path, cpu, capsysbinary):
    page = save("a.html", "<h1>Café</h1><p>The <b>bank</b> lent money.")
    inputs = [page, save("b.txt", prose(0, 20_000)), save("c.csv", "text\nA <head>bank</head>.\nA <head>plant</head>.")]
    wsdgpu.label_corpus(inputs, tmp_path / "out.jsonl", tiny_model_path, device=cpu)
    records = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    documents = dict(wsdgpu.read_texts(inputs))
    assert {record["doc"] for record in records} == set(documents) and len(documents) == 4
    assert all(documents[record["doc"]][record["start"] : record["end"]] == record["text"] for record in records)
    assert main(["text", *map(str, inputs), "--doc", str(page)]) == 0
    assert capsysbinary.readouterr().out.decode() == "Café\n\nThe bank lent money."
    assert main(["text", *map(str, inputs)]) == 0
    printed = map(json.loads, capsysbinary.readouterr().out.splitlines())
    assert {row["id"]: row["text"] for row in printed} == documents

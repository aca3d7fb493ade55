"""Both reports in a real browser."""

import re
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pytest

import wsdgpu
from browsers import CHROMIUM, DESKTOP, PHONE, chromium, fits_the_screen, texts, wait_for_word
from plain import examples
from wsdgpu.analysis.inspection.report import model_report

pytest.importorskip("playwright")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
SCREENS = pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
REPORTS = pytest.mark.parametrize("report", ["model", "corpus"])
MARKUP = "</script><img src=x onerror=alert()><!--"
WORDS = 1000


@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        yield browser.new_page()


@pytest.fixture
def visit(tab):
    """Opens a file. The test fails if a script does, or if the page asks for any other file."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: faults.append(message.text),
        "request": lambda request: request.is_navigation_request() or faults.append(request.url),
    }

    def open_page(path, screen=DESKTOP, word=""):
        tab.set_viewport_size(screen)
        tab.goto("about:blank")
        tab.goto(path.as_uri() + word)
        assert not re.search("undefined|null|NaN", tab.inner_text("body"))
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not faults


def record(lemma, sense, probability=0.9, year=2000, sentence=None):
    sentence = sentence or f"A {lemma} of {year} at {probability}."
    return {
        "lemma": lemma,
        "text": lemma,
        "sense": sense,
        "probability": probability,
        "year": year,
        "sentence": sentence,
    }


def corpus_page(folder, records, *by):
    wsdgpu.count(pa.Table.from_pylist(records), by, output=folder / "corpus.html")
    return folder / "corpus.html"


def model_page(folder, findings, title="m"):
    (folder / "model.html").write_bytes(model_report(findings, title))
    return folder / "model.html"


@pytest.fixture(scope="module")
def many_words(tiny_model_path, tmp_path_factory):
    """Each report with words named wörd0 and so on. Every other one has the sense "flora", and wörd321 is the worst."""
    folder = tmp_path_factory.mktemp("pages")
    findings = wsdgpu.inspect(tiny_model_path)
    words = [replace(findings.words[at % 2], name=f"wörd{at}", right=3 if at == 321 else 9) for at in range(WORDS)]
    records = [record(f"wörd{at}", "flora" if at % 2 else "river", 0.4 if at == 321 else 0.9) for at in range(WORDS)]
    return {"model": model_page(folder, replace(findings, words=words)), "corpus": corpus_page(folder, records)}


@SCREENS
@REPORTS
def test_words_can_be_searched_sorted_and_clicked(visit, many_words, report, screen):
    page = visit(many_words[report], screen)
    page.click("#search")
    page.keyboard.type("FLORA")
    assert page.input_value("#search") == "FLORA" and page.inner_text("#matches").startswith("500 of 1,000")
    for _ in "FLORA":
        page.keyboard.press("Backspace")
    page.select_option("#order", "Lowest accuracy first" if report == "model" else "Lowest probability first")
    page.click("#words a")
    wait_for_word(page, "wörd321")
    assert 0 <= page.locator("h2").bounding_box()["y"] < screen["height"] - 30 and fits_the_screen(page)
    page.click("#words button")
    assert page.locator("#words a").count() == 400


@REPORTS
def test_the_keyboard_alone_is_enough(visit, many_words, report):
    page = visit(many_words[report])
    press = page.keyboard.press
    press("Tab")
    page.keyboard.type("rd99")
    press("Enter")
    wait_for_word(page, "wörd99")
    for key in "ArrowDown", "ArrowDown", "Enter":
        press(key)
    wait_for_word(page, "wörd990")
    assert texts(page, "[aria-current] .name") == ["wörd990"]
    if report == "corpus":  # One press leaves the list, however long it is.
        press("Tab")
        press("Enter")
        assert page.locator(".quote[open]").count() == 1
    press("/")
    page.keyboard.type("rd5")
    assert page.input_value("#search") == "rd5"
    press("Tab")
    press("ArrowDown")
    assert page.evaluate("document.getElementById('order').selectedIndex") == 1


@REPORTS
def test_a_link_shows_its_word_or_says_that_there_is_none(visit, many_words, report):
    assert visit(many_words[report], word="#W%C3%B6rd777").inner_text("h2") == "wörd777"
    page = visit(many_words[report], word="#yak%")
    assert page.inner_text("h2") == "No word “yak%”" and not page.locator("[aria-current], .sense").count()


def test_each_stored_model_shows_its_figures(visit, tiny_model_path, tmp_path):
    for path in tiny_model_path, *(Path(__file__).parents[2] / "stored_models").glob("*.model"):
        findings = wsdgpu.inspect(path)
        word = findings.words[0]
        page = visit(model_page(tmp_path, findings), PHONE)
        text = page.inner_text("body")
        assert texts(page, ".sense h4") == [sense.name for sense in word.senses] and fits_the_screen(page)
        assert texts(page, ".sense li") == ["{}{} of {}".format(*clue) for sense in word.senses for clue in sense.clues]
        assert texts(page, ".rounds td:nth-child(2)") == [str(one.added) for one in word.rounds]
        assert ("Found in the labeled examples as bank" in text) == (path == tiny_model_path)
        if word.senses[0].labeled is None:
            assert "has no notes" in text
            continue
        assert f"{word.right / word.validated:.1%}\ncross-validated accuracy" in text
        matrix = [str(row.guesses.get(one.name, "")) for row in word.senses for one in word.senses]
        assert texts(page, ".matrix td") == matrix


@SCREENS
def test_a_confusion_shows_meanings_and_sentences(visit, cpu, tmp_path, screen):
    rows = [("bank", "money", f"The bank lent {amount} dollars.") for amount in range(8)]
    rows += [("bank", "river", f"We fished from bank {number} of the stream.") for number in range(8)]
    labeled = examples(*rows, ("bank", "river", f"The bank lent 9 dollars. {MARKUP}"))
    senses = pa.table({"word": ["bank"] * 2, "sense": ["money", "river"], "definition": ["a lender", MARKUP]})
    findings = wsdgpu.inspect(wsdgpu.train(labeled, method="nb", device=cpu), [labeled, senses])
    page = visit(model_page(tmp_path, findings), screen)
    assert texts(page, ".confusion .meaning") == [MARKUP, "a lender"]
    assert texts(page, ".confusion .line") == [f"The bank lent 9 dollars. {MARKUP}"]
    assert "quotes the labeled data" in page.inner_text("header") and fits_the_screen(page)


@SCREENS
def test_the_corpus_report_shows_shares_change_and_sentences(visit, tmp_path, screen):
    records = [record("bank", "river", 0.9 - at / 100, 999 + at % 2) for at in range(30)]
    records += [record("bank", "money", 0.8, 1000, f"{'Very ' * at}rich bank lends.") for at in range(10)]
    page = visit(corpus_page(tmp_path, [*records, record("ant", "insect")], "year"), screen)
    assert page.inner_text("h2") == "bank" and texts(page, ".share b") == ["75.0%", "25.0%"]
    assert "This page quotes the corpus" in page.inner_text("header")
    assert texts(page, ".part bdi") == ["999", "1000"] and texts(page, ".part small") == ["15", "25"]
    assert [text.split()[0] for text in texts(page, ".badge")] == ["sure"] * 3 + ["doubtful"] * 3 + ["sure"] * 3
    if screen == DESKTOP:
        assert len({round(mark.bounding_box()["x"]) for mark in page.locator("mark").all()}) == 1
    page.click("text=The figures as a table")
    page.wait_for_selector(".figures")
    assert texts(page, ".figures td") == ["15 (100%)", "0 (0%)", "15 (60%)", "10 (40%)"] and fits_the_screen(page)


def test_without_sentences_the_page_says_how_to_get_them(visit, tmp_path):
    page = visit(corpus_page(tmp_path, [{"lemma": "bank", "sense": "river"}]))
    assert texts(page, ".notice code") == ["--corpus PATH", "--sentence"] and "quotes no" in page.inner_text("header")


def test_right_to_left_text_keeps_its_order(visit, tiny_model_path, tmp_path):
    def left_of(selector):
        return page.locator(selector).first.bounding_box()["x"]

    page = visit(corpus_page(tmp_path, [record("ספר", "כרך", sentence="קראתי ספר טוב 12.")]))
    assert left_of(".after") < left_of("mark") < left_of(".before span") < left_of(".badge")
    findings = wsdgpu.inspect(tiny_model_path)
    sense = findings.words[0].senses[0]
    sense = replace(sense, guesses={}, clues=[sense.clues[0]._replace(text='"כסף" 2 words before')])
    page = visit(model_page(tmp_path, replace(findings, words=[replace(findings.words[0], senses=[sense])])))
    assert left_of("li bdi") - left_of("li") < 12  # The word would otherwise change places with the 2.


def test_users_text_stays_text(visit, hostile_model, tmp_path):
    findings = wsdgpu.inspect(hostile_model)
    page = visit(model_page(tmp_path, findings, "<i>m"))
    assert texts(page, ".sense h4") == [sense.name for sense in findings.words[0].senses]
    assert page.title() == "<i>m" and not page.locator("img, h1 i, main script").count()
    page = visit(corpus_page(tmp_path, [record(MARKUP, MARKUP, year=MARKUP, sentence=MARKUP)], "year"), PHONE)
    assert texts(page, "h2, h4, .part bdi, mark") == [MARKUP] * 4 and fits_the_screen(page)
    assert page.title() == "Senses in the corpus" and not page.locator("img, main script").count()

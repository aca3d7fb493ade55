import random

import pytest

import wsdgpu
from wsdgpu.text.abbreviations import sense_name, singular, spelling_key


def pairs(*texts):
    return [(row["word"], row["long form"]) for row in wsdgpu.abbreviations({"text": list(texts)}).to_pylist()]


@pytest.mark.parametrize(
    ("text", "word", "long_form"),
    [
        ("We studied sudden death (SD) in athletes.", "SD", "sudden death"),
        ("We studied SD (sudden death) in athletes.", "SD", "sudden death"),
        ("One cause (sudden death, SD) was rare.", "SD", "sudden death"),
        ("The odds ratio [OR; 95% CI] rose.", "OR", "odds ratio"),
        ("Two dendritic\n     cells (DCs) met.", "DCs", "dendritic cells"),
        ("A low quality of life (QOL) followed.", "QOL", "quality of life"),
        ("We added 2,6-diaminopurine (DAP).", "DAP", "2,6-diaminopurine"),
        ("Это Всемирная организация здравоохранения (ВОЗ).", "ВОЗ", "Всемирная организация здравоохранения"),
    ],
)
def test_a_definition_is_found(text, word, long_form):
    assert pairs(text) == [(word, long_form)]


def test_other_brackets_define_nothing():
    texts = ["It fell (P < 0.05).", "It fell (Fig. 2).", "A CT scan (CT).", "Sudden. Death (XQ)", "(SD)", "a (", ""]
    texts += ["We bought it (Carlsbad, CA).", "They are independent (i.e., apart)."]
    assert pairs(*texts, "It was sudden death", " (SD) is next.") == []


def test_any_text_gives_only_its_own_words():
    rng = random.Random(0)
    parts = [
        "(",
        ")",
        "[",
        "]",
        " ",
        " ",
        ", ",
        "\n",
        "SD",
        "sudden",
        "death",
        "é",
        "漢",
        "-",
        "2",
        "'s",
        "\u0301",
        ".",
    ]
    texts = ["".join(rng.choices(parts, k=60)) for _ in range(3000)]
    rows = wsdgpu.abbreviations({"id": list(map(str, range(len(texts)))), "text": texts}).to_pylist()
    assert rows
    for row in rows:
        text = " ".join(texts[int(row["doc"])].split())
        assert row["word"] in text and row["long form"] in text


def test_spellings_share_a_key_and_other_long_forms_do_not():
    alike = [
        ("Tumour necrosis factor-α", "tumor necrosis factor alpha"),
        ("cyclo-oxygenases", "cyclooxygenase"),
        ("Alzheimer's disease", "alzheimer disease"),
        ("monoclonal antibodies", "Monoclonal Antibody"),
        ("body mass indices", "body mass index"),
        ("analyses of microarrays", "analysis of microarray"),
        ("green fluorescent protein", "green fluorescence protein"),
        ("haemoglobin", "hemoglobin"),
        ("hybridisation", "hybridization"),
    ]
    assert all(spelling_key(one) == spelling_key(other) for one, other in alike)
    others = ["sudden death", "standard deviation", "kinase A", "kinase", "kinase C", "hypertension", "hypotension"]
    assert len(set(map(spelling_key, others))) == len(others)


def test_plurals():
    assert [singular(word) for word in ("SDs", "SDS", "As", "bus", "IL-6s")] == ["SD", "SDS", "As", "bus", "IL-6"]
    assert sense_name("FNBs", "Fine needle biopsies") == "fine needle biopsy"

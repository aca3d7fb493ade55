"""Small model-labelled tables in four languages."""

import logging
import random

import pytest

import wsdgpu
from wsdgpu.text.languages import identify_language

TABLES = {
    "es": (
        "banco",
        {
            "dinero": ["El banco me prestó dinero para la casa.", "Abrí una cuenta en el banco con mi dinero."],
            "asiento": ["Nos sentamos en un banco del parque.", "El banco de madera del parque está roto."],
        },
        {"Los bancos prestan dinero.": ("bancos", "dinero"), "Hay bancos de madera del parque.": ("bancos", "asiento")},
    ),
    "de": (
        "Masse",
        {
            "Physik": ["Die Masse des Körpers beträgt ein Kilogramm.", "Ein Elektron hat eine Masse in Kilogramm."],
            "Leute": ["Die Masse jubelte auf der Straße.", "Der Redner sprach auf der Straße zur Masse."],
        },
        {"Die Massen jubelten auf der Straße.": ("Massen", "Leute"), "Die Maße des Tisches.": None},
    ),
    "ru": (
        "замок",
        {
            "крепость": ["Старый замок имел башни и стены.", "Король построил замок, где были башни."],
            "запор": ["Он открыл замок ключом.", "Дверной замок сломали ключом."],
        },
        {"У замка были башни.": ("замка", "крепость"), "Замки открыли ключом.": ("Замки", "запор")},
    ),
    "zh": (
        "苹果",
        {
            "水果": ["我吃了一个很甜的苹果。", "她喜欢吃新鲜的苹果和香蕉。"],
            "公司": ["苹果公司发布了新手机。", "苹果的手机和电脑卖得很好。"],
        },
        {"孩子在吃苹果。": ("苹果", "水果"), "苹果推出了手机。": ("苹果", "公司")},
    ),
}


def table_of(language):
    word, senses, _ = TABLES[language]
    return {
        "word": [word] * 4,
        "sense": [sense for sense, texts in senses.items() for _ in texts],
        "text": [text for texts in senses.values() for text in texts],
    }


@pytest.mark.parametrize("language", TABLES)
def test_the_language_is_named_and_its_forms_are_found(language, caplog, tmp_path):
    with caplog.at_level(logging.INFO, "wsdgpu"):
        wsdgpu.train(table_of(language), device="cpu").save(tmp_path / "model")
    assert f"seems to be {language}" in caplog.text
    for text, expected in TABLES[language][2].items():
        records = wsdgpu.label(text, tmp_path / "model", device="cpu").to_pylist()
        assert [(record["text"], record["sense"]) for record in records] == ([expected] if expected else [])


def test_vectors_are_learned_from_the_raw_text():
    rng = random.Random(0)
    sentences = table_of("zh")["text"]
    raw = {"text": ["".join(rng.choices(sentences, k=20)) for _ in range(500)]}
    assert wsdgpu.train(table_of("zh"), raw, language="zh-CN", device="cpu").vectors is not None


def test_technical_english_is_english():
    assert identify_language(["river bank fish"]) == "en"
    assert identify_language(["SDS-PAGE of immunoprecipitated HeLa lysates in vitro"]) == "en"


def test_an_unknown_code_is_refused():
    with pytest.raises(wsdgpu.WsdError, match="no language's code"):
        wsdgpu.train(table_of("zh"), language="klingon")

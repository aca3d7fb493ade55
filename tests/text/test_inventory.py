import pytest

import wsdgpu
from plain import examples
from wsdgpu.core.errors import InputError
from wsdgpu.text.examples import MOST_PLACES_IN_ROW
from wsdgpu.text.inventory import take_inventory
from wsdgpu.text.pipeline import ENGLISH, Pipeline


@pytest.fixture(scope="module")
def english(cpu):
    return Pipeline(ENGLISH, cpu)


def matches(device, rows, text):
    model = wsdgpu.train(examples(*rows), method="nb", device=device)
    return wsdgpu.label(text, model, device=device)["text"].to_pylist()


@pytest.mark.parametrize("word", ["bank", "BANK"])
def test_a_table_typed_in_capitals_matches_ordinary_text(cpu, word):
    rows = [(word, "finance", "THE BANK LENT MONEY."), (word, "river", "REEDS LINE THE BANK FOR 5 km.")]
    assert matches(cpu, rows, "The bank shut. Two banks failed. THE BANK PAID.") == ["bank", "banks", "BANK"]


def test_a_verb_typed_in_capitals_is_still_a_verb(cpu):
    rows = [("draw", "art", "SHE <head>DREW</head> A HORSE."), ("draw", "pull", "OXEN <head>DRAW</head> THE CART.")]
    assert matches(cpu, rows, "He drew a map, and they will draw water.") == ["drew", "draw"]


@pytest.mark.parametrize("other_text", ["The US, UK and EU met.", "US ARMY TO LEAVE", "US"])
def test_a_word_in_capitals_among_ordinary_words_matches_only_capitals(cpu, other_text):
    rows = [("US", "country", "The US voted."), ("US", "scan", "A US of the liver."), ("US", "country", other_text)]
    assert matches(cpu, rows, "They told us that the US agreed.") == ["US"]


def test_each_place_of_an_unmarked_word_is_an_example_up_to_the_limit(english):
    inventory = take_inventory(english, examples(("bank", "a", "bank " * MOST_PLACES_IN_ROW)))
    assert inventory.examples["start"].to_pylist() == list(range(0, 5 * MOST_PLACES_IN_ROW, 5))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("bank " * 100_000, "100,000 times, and the limit for a text of this length is 512;"),
        ("bank " * 1001, "1,001 times, and the limit for a text of this length is 1,000;"),
        ("No such word.", "is not in the text"),
    ],
    ids=["long", "short", "missing"],
)
def test_a_row_whose_word_cannot_be_placed_is_refused_with_its_number(english, text, cause):
    with pytest.raises(InputError, match=cause) as raised:
        take_inventory(english, examples(("bank", "a", "A bank."), ("bank", "b", text)))
    assert raised.value.line == 2

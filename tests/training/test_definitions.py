import numpy as np
import pyarrow.compute as pc
import pyarrow.csv
import pytest

import wsdgpu
from encoders import save_encoder
from wordnets import MONEY, SHORE, write_wordnet
from wsdgpu import WsdError, sample
from wsdgpu.core.errors import InputError

SENSES = """word,sense,definition
bank,finance,a firm that takes deposits and lends money
bank,river,the land along the edge of a stream
plant,factory,a building where workers make goods
plant,flora,a living thing with leaves and roots
"""
RIGHT = ["finance", "river", "finance", "factory", "flora"]


@pytest.fixture
def write(tmp_path):
    def written(text, name="senses.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return written


def senses(model, cpu, text=None):
    return wsdgpu.label(text or sample.NEW.read_text().split("\n\n"), model, device=cpu)["sense"].to_pylist()


@pytest.mark.parametrize("raw", [sample.UNLABELED, ()])
@pytest.mark.parametrize("column", ["definition", "Gloss"])
def test_definitions_alone_give_an_ordinary_model(cpu, write, tmp_path, raw, column):
    wsdgpu.train(write(SENSES.replace("definition", column)), raw, device=cpu).save(tmp_path / "m")
    assert senses(tmp_path / "m", cpu) == RIGHT
    assert [word.labeled for word in wsdgpu.inspect(tmp_path / "m").words] == [0, 0]


def test_a_sense_with_no_definition_is_described_by_its_name(cpu):
    model = wsdgpu.train({"word": ["bank", "bank"], "sense": ["money_lender", "river"]}, device=cpu)
    assert senses(model, cpu) == ["money_lender", "river", "money_lender"]


@pytest.mark.parametrize("names", [(MONEY, SHORE), ("bank.n.01", "shore.n.01")])
def test_wordnet_describes_its_own_senses(cpu, tmp_path, names):
    write_wordnet(tmp_path)
    model = wsdgpu.train({"word": ["bank"] * 2, "sense": names}, wordnet=tmp_path, device=cpu)
    assert senses(model, cpu) == [names[0], names[1], names[0]]
    with pytest.raises(InputError, match="row 2: WordNet has no sense"):
        wsdgpu.train({"word": ["bank"] * 2, "sense": [names[0], "bank.n.07"]}, wordnet=tmp_path, device=cpu)


def test_labels_and_definitions_make_one_word_with_the_senses_of_both(cpu, write):
    table = write("word,sense,definition\nbank,blood,a store of blood and plasma for hospital patients\n")
    model = wsdgpu.train([table, sample.LABELED], sample.UNLABELED, device=cpu)
    assert [(word.name, len(word.senses)) for word in model.words] == [("bank", 3), ("plant.n", 2)]
    assert senses(model, cpu) == RIGHT
    assert senses(model, cpu, "The hospital's bank ran out of blood and plasma.") == ["blood"]


def test_one_label_corrects_a_definition_and_keeps_the_other_senses(cpu, write):
    text = "The bank collapsed after the flood of withdrawals."
    before = wsdgpu.train(write(SENSES), sample.UNLABELED, device=cpu)
    (given,) = senses(before, cpu, text)
    other = {"finance": "river", "river": "finance"}[given]
    label = {"word": ["bank"], "pos": ["n"], "sense": [other], "text": [text]}
    after = wsdgpu.train([write(SENSES), label], sample.UNLABELED, device=cpu)
    assert senses(after, cpu, text) == [other] and senses(after, cpu) == RIGHT


@pytest.mark.parametrize(
    ("rows", "text", "found"),
    [
        ("bow,,x,a weapon\nbow,,y,the front of a ship", "They bowed to two bows.", ["bows"]),
        ("bow,,x,a weapon\nbow,,y,to bend the body", "They bowed to two bows.", ["bowed", "bows"]),
        ("bow,verb,x,yield\nbow.v,,y,bend", "They bowed to two bows.", ["bowed"]),
        ("US,,x,united states\nUS,,y,ultrasound", "Tell us of the US.", ["US"]),
        ("BOW,,X,A WEAPON\nBOW,,Y,A KNOT", "I have a bow.", ["bow"]),
    ],
)
def test_which_tokens_are_a_defined_word(cpu, write, rows, text, found):
    model = wsdgpu.train(write(f"word,pos,sense,definition\n{rows}\n"), device=cpu)
    assert wsdgpu.label(text, model, device=cpu)["text"].to_pylist() == found


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("word,sense,definition\nbank,,a firm\n", {}, "line 2: 'sense' is empty"),
        ("word,sense,definition\n,money,a firm\n", {}, "line 2: 'word' is empty"),
        ("word,sense,sentence\nbank,money,My bank.\n", {}, "no column is named 'text'"),
        ("word,sense\n", {}, "holds no senses"),
        (SENSES, {"method": "nb"}, "nb cannot learn from a table of senses"),
        (SENSES, {"vectors": "none"}, "definitions need word vectors"),
    ],
)
def test_bad_tables_of_senses(cpu, write, table, options, message):
    with pytest.raises(WsdError, match=message):
        wsdgpu.train(write(table), device=cpu, **options)


def test_repeated_lone_unseen_and_undescribed_senses_get_warnings(cpu, write, caplog):
    rows = "bank,river,a shore\nmole,animal,a mammal\nbank,q7,\n"
    model = wsdgpu.train(write(SENSES + rows), sample.UNLABELED, device=cpu)
    assert model.words[0].senses == ("finance", "river", "q7")
    for warning in ("listed again", "or defined for mole", "No raw text has mole", "describes 'q7' of bank"):
        assert warning in caplog.text
    assert senses(model, cpu) == RIGHT
    assert wsdgpu.label("A mole.", model, device=cpu)["source"].to_pylist() == ["only-sense"]


def test_an_expert_does_not_depend_on_the_other_words(cpu, write):
    bank_only = "".join(SENSES.splitlines(keepends=True)[:3])
    plant_labels = "".join(line for line in sample.LABELED.read_text().splitlines(True) if not line.startswith("bank"))
    inputs = [write(bank_only, "a.csv")], [write(plant_labels, "b.tsv")]
    parts = [wsdgpu.train(one, sample.UNLABELED, device=cpu).experts.weights for one in inputs]
    together = wsdgpu.train([*inputs[0], *inputs[1]], sample.UNLABELED, device=cpu)
    np.testing.assert_array_equal(together.experts.weights, np.concatenate(parts))


def test_an_encoder_can_teach_from_definitions(cpu, write, tmp_path):
    (tmp_path / "encoder").mkdir()
    save_encoder(tmp_path / "encoder", 0)
    table = write(SENSES + "mole,spy,a secret agent\nmole,animal,a mammal\n")
    model = wsdgpu.train(table, sample.UNLABELED, method="distill", encoder=str(tmp_path / "encoder"), device=cpu)
    assert model.encoder is None and senses(model, cpu) == RIGHT


def test_the_pool_gains_much_where_labels_are_few(cpu, data):
    table = pyarrow.csv.read_csv(data("own-senses/coarse/train.csv")).filter(pc.field("word") == "bow")
    truth = np.array(table["sense"].to_pylist())
    labeled = table.take(np.concatenate([np.flatnonzero(truth == sense)[:3] for sense in np.unique(truth)]))
    raw = {"text": pc.replace_substring_regex(table["text"][:350], "</?head>", "")}
    accuracies = []
    for pool in ((), raw):
        records = wsdgpu.label(table[350:], wsdgpu.train(labeled, pool, device=cpu), targets=True, device=cpu)
        accuracies.append(np.mean(records["sense"].to_pylist() == truth[350:]))
    assert accuracies[1] > accuracies[0] + 0.05


def test_suggestions_for_defined_words_offer_their_senses(cpu, write):
    table = wsdgpu.suggest(write(SENSES), sample.UNLABELED, count=1, device=cpu)
    assert table["senses so far"].to_pylist() == ["finance | river", "factory | flora"]


def test_many_defined_words_share_their_pools_by_default(cpu, write, monkeypatch):
    monkeypatch.setattr("wsdgpu.training.api.POOL_FOR_ALL_DEFINED_WORDS", 600)
    assert wsdgpu.train(write(SENSES), device=cpu).settings.pool_size == 300
    assert wsdgpu.train(write(SENSES), pool_size=900, device=cpu).settings.pool_size == 900

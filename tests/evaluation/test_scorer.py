import csv
from collections import Counter, defaultdict

import pytest

from wsdgpu.core.errors import WsdError
from wsdgpu.evaluation.scorer import score
from wsdgpu.formats.keys import read_answers, read_key, read_sensemap
from wsdgpu.formats.labeled import read_examples

KEY = {"1": ["x", "y"], "2": ["x"], "3": ["x"], "4": ["p"], "5": "x"}
SENSEMAP = {"x": ("p", 2), "y": ("p", 2)}
ANSWERS = {"1": "y", "2": [("x", 0.25)], "3": "p", "4": [("x", 1), ("z", 1)], "6": "x"}


@pytest.mark.parametrize(
    ("grain", "credits"),
    [("fine", [1, 0.25, 0, 0, 0]), ("mixed", [1, 0.25, 0.5, 0.5, 0]), ("coarse", [1, 0.25, 1, 0.5, 0])],
)
def test_worked_example(grain, credits):
    result = score(ANSWERS, KEY, SENSEMAP, grain)
    assert result.credits == dict(zip(KEY, credits, strict=True))
    assert (result.correct, result.attempted, result.total, result.unknown) == (sum(credits), 3.25, 5, 1)
    assert (result.precision, result.recall) == (sum(credits) / 3.25, sum(credits) / 5)
    assert result.f1 == pytest.approx(2 / (1 / result.precision + 1 / result.recall))


def test_a_grandparent_earns_the_product_of_the_shares():
    assert score({"2": "r"}, KEY, {**SENSEMAP, "p": ("r", 4)}, "mixed").correct == 1 / 8


def test_nothing_attempted():
    result = score({"1": []}, KEY)
    assert (result.precision, result.recall, result.f1) == (0, 0, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({"9": "x"}, KEY), "no answer is to an instance of the key.*'9'.*'1'"),
        (({}, KEY), "no answers"),
        ((ANSWERS, {}), "key is empty"),
        (({"1": [("x", -1)]}, KEY), "weight"),
        ((ANSWERS, KEY, None, "coarse"), "needs a sense map"),
        ((ANSWERS, KEY, None, "rough"), "must be one of"),
        ((ANSWERS, KEY, {"x": ("y", 1), "y": ("x", 1)}, "coarse"), "loop"),
    ],
)
def test_errors(arguments, message):
    with pytest.raises(WsdError, match=message):
        score(*arguments)


def test_the_organisers_totals_for_senseval2(data):
    key, sensemap = read_key(data("senseval2/key")), read_sensemap(data("senseval2/sensemap"))
    with data("senseval2-results/official_scores.tsv").open() as file:
        official = {(row["system"], row["grain"]): row for row in csv.DictReader(file, delimiter="\t")}
    paths = sorted(data("senseval2-results").glob("*.ans"))
    assert len(paths) == 37
    for path in paths:
        answers = read_answers(path, key)
        for grain in ("fine", "coarse"):
            result, row = score(answers, key, sensemap, grain), official[path.stem, grain]
            # The organisers count one attempt more than the two Haynes files hold.
            found = (result.correct, result.attempted + path.stem.startswith("Haynes"), result.total)
            assert found == pytest.approx([float(row[name]) for name in ("correct", "attempted", "total")], abs=0.006)


def test_the_senseval3_baseline(data):
    counts = defaultdict(Counter)
    for row in read_examples(data("senseval3/EnglishLS.train")).to_pylist():
        counts[row["item"]].update(row["senses"])
    test = read_examples(data("senseval3/EnglishLS.test"), labeled=False).to_pylist()
    answers = {row["id"]: counts[row["item"]].most_common(1)[0][0] for row in test}
    key, sensemap = read_key(data("senseval3/EnglishLS.test.key")), read_sensemap(data("senseval3/EnglishLS.sensemap"))
    totals = [score(answers, key, sensemap, grain).correct for grain in ("fine", "mixed", "coarse")]
    assert (totals, len(key)) == ([2176, 2440.5, 2543], 3944)

import random

import numpy as np
import pyarrow as pa
import pytest

import wsdgpu
from plain import examples
from wsdgpu.learners.folds import assign_folds
from wsdgpu.text.words import Word
from wsdgpu.training.groups import labels_of


def folds_of(words, count):
    """`words` holds, for each word, its rows as pairs of a text and a list of senses."""
    known = [Word("w", "w", "", False, ("a", "b", "c", "d"), {})] * len(words)
    rows = [row for word in words for row in word]
    table = pa.table({"text": [text for text, _ in rows], "senses": [senses for _, senses in rows]})
    sizes = np.array([len(word) for word in words])
    return assign_folds(labels_of(known, table, sizes, sizes * 0 + 2), count).tolist()


def random_rows(rng):
    return [(f"text {rng.randrange(40)}", rng.sample("abcd", rng.choice([1, 1, 2]))) for _ in range(rng.randint(1, 60))]


@pytest.mark.parametrize("seed", range(20))
def test_folds_keep_texts_together_and_depend_on_no_order_or_other_word(seed):
    rng = random.Random(seed)
    rows, count = random_rows(rng), rng.randint(2, 5)
    pairs = set(zip((text for text, _ in rows), folds_of([rows], count), strict=True))
    assert len(pairs) == len(dict(pairs))
    rng.shuffle(rows)
    other = random_rows(rng)
    assert folds_of([other, rows], count)[len(other) :] == [dict(pairs)[text] for text, _ in rows]


@pytest.mark.parametrize("seed", range(10))
def test_each_sense_is_spread_evenly(seed):
    rng = random.Random(seed)
    rows = [(f"text {number}", [rng.choice("aaabbcd")]) for number in range(50)]
    counts = np.zeros((4, 4), int)
    np.add.at(counts, (["abcd".index(senses[0]) for _, senses in rows], folds_of([rows], 4)), 1)
    assert np.ptp(counts, axis=1).max() <= 1 and np.ptp(counts.sum(axis=0)) <= 1


@pytest.mark.parametrize("method", ["vectors", "svm", "nb", "knn"])
def test_senses_that_take_turns_in_random_text_are_guessed_by_chance_in_any_order(cpu, method):
    rng = random.Random(0)
    nouns = ["loan", "reed", "boat", "jet", "mud", "fee", "sky", "duck", "cash", "wing", "tree", "road", "lamp", "door"]
    rows = [
        (word, "abcd"[number % 4], " ".join([*rng.sample(nouns, 4), word, *rng.sample(nouns, 4)]))
        for word in ("bank", "plant", "mole", "bass")
        for number in range(40)
    ]
    rights = []
    for _ in range(2):
        model = wsdgpu.train(examples(*rows), method=method, neighbors=3, device=cpu)
        rights.append([word.right for word in wsdgpu.inspect(model).words])
        rng.shuffle(rows)
    assert rights[0] == rights[1] and 0.13 < sum(rights[0]) / len(rows) < 0.37

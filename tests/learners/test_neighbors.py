import shutil
from dataclasses import replace

import numpy as np
import pytest

import wsdgpu
from benchmarks.timbl import read_senses, run_timbl, write_rows
from symbol_rows import gain_ratios, ib1, random_word, symbol_rows
from wsdgpu import Settings, sample
from wsdgpu.core.stopwatch import Stopwatch
from wsdgpu.features import symbolic
from wsdgpu.formats.labeled import read_examples
from wsdgpu.learners import neighbors_selection
from wsdgpu.learners.neighbors import Memory, NeighborPredictor
from wsdgpu.learners.neighbors_selection import fit_neighbors
from wsdgpu.training.gathering import gather_training_set
from wsdgpu.training.groups import symbol_rows as featurize

needs_timbl = pytest.mark.skipif(not shutil.which("timbl"), reason="needs the timbl program")


def timbl(folder, values, senses, test, k):
    write_rows(folder / "train", values, senses)
    write_rows(folder / "test", test, np.zeros(len(test), int))
    return read_senses(run_timbl(folder / "train", folder / "test", k)[0]).tolist()


def predict(rows, word, values, k):
    experts = fit_neighbors(rows, rows.labeled, Settings(selection="none", neighbors=k))
    support = NeighborPredictor(rows.device, experts, rows.labels.senses).classify(word, values).support
    assert np.allclose(support.sum(axis=1), 1)
    return support.argmax(axis=1)


def tie_prone_words():
    words = [random_word(seed, labeled=3 + 7 * seed, senses=1 + seed % 5) for seed in range(12)]
    for seed, (values, _, pool) in enumerate(words):
        values[:, 2 + seed :] = pool[:, 2 + seed :] = 0
    # The second feature weighs nothing, and yet tells identical rows from the rest.
    values = np.pad([[0, 0], [0, 1], [0, 1], [1, 0], [1, 0], [1, 1]], ((0, 0), (0, 18))).astype(np.int32)
    return [*words, (values, np.array([1, 0, 0, 0, 0, 1]), values)]


def test_gain_ratios_match_the_definition(cpu):
    words = tie_prone_words()
    rows = symbol_rows(cpu, words)
    expected = [gain_ratios(values, senses) for values, senses, _ in words]
    assert np.allclose(Memory.of(rows, rows.labeled).gain_ratios(), expected, atol=1e-10)


@pytest.mark.parametrize("k", [1, 2, 3, 5])
def test_predictions_match_the_slow_version(cpu, k):
    words = tie_prone_words()
    rows = symbol_rows(cpu, words)
    weights = [gain_ratios(values, senses) for values, senses, _ in words]
    expected = [ib1(*word[:2], own, row, k) for word, own in zip(words, weights, strict=True) for row in word[2]]
    assert predict(rows, rows.word[rows.pool], rows.values[rows.pool], k).tolist() == expected


@needs_timbl
@pytest.mark.parametrize("k", [1, 3, 5])
def test_predictions_match_timbl_on_ties(cpu, tmp_path, k):
    words = tie_prone_words()
    rows = symbol_rows(cpu, words)
    expected = [sense for word in words for sense in timbl(tmp_path, *word, k)]
    assert predict(rows, rows.word[rows.pool], rows.values[rows.pool], k).tolist() == expected


@needs_timbl
def test_predictions_match_timbl_on_every_senseval3_instance(cpu, data, tmp_path):
    training = gather_training_set(read_examples(data("senseval3/EnglishLS.train")), (), (), Settings(), cpu)
    names = [word.name for word in training.inventory.words]
    rows = featurize(training.pipeline, training.group(slice(0, len(names))), Stopwatch())
    test = read_examples(data("senseval3/EnglishLS.test"), labeled=False)
    values = symbolic.of_examples(training.pipeline, test, Stopwatch())
    word = np.array([names.index(item) for item in test["item"].to_pylist()])
    assert len(word) == 3944
    for k in (1, 3, 5):
        expected = np.empty(len(word), int)
        for at in range(len(names)):
            own = rows.labels.answer_word == at
            stored = rows.values[rows.labeled.row[own]], rows.labeled.sense[own]
            expected[word == at] = timbl(tmp_path, *stored, values[word == at], k)
        assert np.flatnonzero(predict(rows, word, values, k) != expected).tolist() == []


def slow_selection(values, senses, forward):
    weights = gain_ratios(values, senses)

    def judged(features):
        own = values[:, features]
        right = {
            k: sum(ib1(own, senses, weights[features], own[at], k, at) == senses[at] for at in range(len(own)))
            for k in (3, 1)
        }
        return max(right.values()), max(right, key=right.get), features

    best = (-1, 0, []) if forward else judged(list(range(20)))
    while True:
        changed = [sorted(set(best[2]) ^ {feature}) for feature in range(20) if (feature in best[2]) != forward]
        step = max(map(judged, filter(None, changed)), key=lambda one: one[0], default=best)
        if step[0] <= best[0]:
            return best
        best = step


def test_selection_matches_the_slow_version(cpu):
    words = [random_word(seed, labeled=24, senses=4) for seed in (1, 2, 3)]
    rows = symbol_rows(cpu, words)
    forward, backward = ([slow_selection(*word[:2], way) for word in words] for way in (True, False))
    both = [max(pair, key=lambda one: one[0]) for pair in zip(backward, forward, strict=True)]
    for selection, expected in (("forward", forward), ("backward", backward), ("both", both)):
        experts = fit_neighbors(rows, rows.labeled, Settings(selection=selection, neighbors=(1, 3)))
        found = [(k, np.flatnonzero(own).tolist()) for k, own in zip(experts.neighbors, experts.weights, strict=True)]
        assert found == [one[1:] for one in expected]


def test_a_word_does_not_depend_on_the_others(cpu):
    words = [random_word(seed, senses=2 + seed) for seed in range(4)]
    together, alone = (symbol_rows(cpu, some) for some in (words, words[2:3]))
    together, alone = (fit_neighbors(rows, rows.labeled, Settings()) for rows in (together, alone))
    assert (together.weights[2] == alone.weights[0]).all() and together.neighbors[2] == alone.neighbors[0]


def test_a_large_word_is_judged_on_evenly_spaced_rows(cpu, monkeypatch):
    monkeypatch.setattr(neighbors_selection, "MOST_PROBES", 10)
    values, senses, _ = word = random_word(0)
    probes = neighbors_selection.leave_one_out(symbol_rows(cpu, [word])).arrays
    assert (probes.values == values[::4]).all() and (probes.is_right.argmax(axis=1) == senses[::4]).all()


def test_a_model_survives_its_file_and_a_damaged_one_is_refused(cpu, tmp_path):
    model = wsdgpu.train(sample.LABELED, method="knn", selection="none", neighbors=1, device=cpu)
    model.save(tmp_path / "model")
    labels = wsdgpu.label("The bank approved the loan within a week.", tmp_path / "model", device=cpu)
    assert labels["sense"].to_pylist() == ["finance"]
    experts = model.experts
    for name in ("sense", "row_counts", "weights", "neighbors"):
        for value in (-1, 2**30):
            damaged = replace(experts, **{name: np.full_like(getattr(experts, name), value)})
            replace(model, experts=damaged).save(tmp_path / "model")
            with pytest.raises(wsdgpu.WsdError, match="damaged"):
                wsdgpu.Model.load(tmp_path / "model")


def test_a_word_with_one_example_gets_its_sense(cpu):
    model = wsdgpu.train({"word": ["bank"], "sense": ["only"], "text": ["bank"]}, method="knn", device=cpu)
    [record] = wsdgpu.label("bank", model, device=cpu).to_pylist()
    assert (record["sense"], record["probability"]) == ("only", 1)

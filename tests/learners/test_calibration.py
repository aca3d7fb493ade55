import random
from dataclasses import replace

import numpy as np
import pytest

import wsdgpu
from plain import examples, random_batch
from wsdgpu.learners.calibration import NO_GUESS, Calibration, Calibrator, calibrate


def plainly_calibrated(support, power, share):
    tempered = support.astype(float) ** power
    return (1 - share) * tempered / tempered.sum(axis=-1, keepdims=True) + share / support.shape[-1]


def test_probabilities_follow_the_formula_and_keep_the_best_sense(cpu):
    rng = np.random.default_rng(0)
    senses = np.array([1, 2, 5, 11])
    calibration = Calibration(np.float32([1, 0.02, 0.3, 4]), np.float32([0.5, 0.88, 0.01, 0.2]))
    word = rng.integers(4, size=400)
    support = (rng.random((400, 11)) ** 20 * (np.arange(11) < senses[word, None])).astype(np.float32)
    support[:, 0] += 1e-20
    close = np.flatnonzero(senses[word] > 1)[::2]  # Here the second sense wins by the least that a float can.
    support[close, 0], support[close, 1] = np.nextafter(np.float32(1), np.float32(0)), 1
    found = support.copy()
    Calibrator(cpu, calibration, senses).apply(found, word)
    assert (found.argmax(axis=1) == support.argmax(axis=1)).all()
    for own, count in enumerate(senses):
        expected = plainly_calibrated(support[word == own, :count], *(part[own] for part in vars(calibration).values()))
        np.testing.assert_allclose(found[word == own, :count], expected, atol=1e-5)
        assert not found[word == own, count:].any()


def test_support_that_is_too_sure_is_tempered_and_rows_not_held_out_do_not_count(cpu):
    labels = random_batch(cpu, 0, senses=[3, 3], labeled=600).labels
    truth = labels.answer_sense[np.unique(labels.answer_row, return_index=True)[1]]
    rng = np.random.default_rng(0)
    guess = np.where(rng.random(1200) < 0.7, truth, (truth + 1) % 3)
    support = np.where(np.arange(3) == guess[:, None], 0.9998, 1e-4).astype(np.float32)
    is_held_out = np.arange(1200) < 600
    guesses, calibration = calibrate(cpu, labels, support, is_held_out, "maxent")
    assert (guesses == np.where(is_held_out, guess, NO_GUESS)).all()
    Calibrator(cpu, calibration, labels.senses).apply(support, np.repeat([0, 1], 600))
    assert support[0].max() == pytest.approx(0.72, abs=0.05) and support[-1].max() > 0.9


def vague_rows(seed, count):
    """Ten words whose examples show their sense only in part."""
    rng = random.Random(seed)
    topics = {
        "a": "loan cash fee debt rate tax",
        "b": "reed boat mud duck fish sand",
        "c": "wing gust jet sky air fog",
    }
    anything = " ".join(topics.values()).split()
    for word in ["bank", "plant", "mole", "bass", "crane", "seal", "bat", "club", "ring", "bolt"]:
        for _ in range(count):
            sense = rng.choice("aabc")
            nouns = [rng.choice(topics[sense].split() if rng.random() < 0.3 else anything) for _ in range(6)]
            yield word, sense, "The {} and {} of {} saw a <head>{w}</head> with {} or {} {}.".format(*nouns, w=word)


@pytest.mark.parametrize("method", ["nb", "maxent", "svm", "knn", "bootstrap", "vectors"])
def test_every_methods_probabilities_say_how_often_it_is_right_with_the_same_answers(cpu, method):
    model = wsdgpu.train(examples(*vague_rows(0, 60)), method=method, device=cpu)
    _, senses, texts = zip(*vague_rows(1, 100), strict=True)
    texts = [text.replace("<head>", "").replace("</head>", "") for text in texts]
    records, raw = (wsdgpu.label(texts, one, device=cpu) for one in (model, replace(model, calibration=None)))
    assert records["sense"] == raw["sense"]
    right = np.array(records["sense"].to_pylist()) == np.array(senses)[np.array(records["doc"].to_pylist(), int)]
    # Both means are from samples, which alone moves their difference by about 0.03.
    assert np.mean(records["probability"]) == pytest.approx(right.mean(), abs=0.09)

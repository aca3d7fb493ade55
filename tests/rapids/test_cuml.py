from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

import wsdgpu
from wsdgpu import sample
from wsdgpu.formats.labeled import read_examples
from wsdgpu.labeling.labeler import Labeler

WORDS = [f"{first}{second}" for first in ("al", "be", "co", "du", "en") for second in ("ka", "lo", "mi", "nu", "po")]


def noisy_rows(seed, count):
    """Words of one, two and four senses, whose contexts overlap enough for the penalty to matter."""
    random, rows = np.random.default_rng(seed), []
    for word, senses in (("vole", 1), ("bank", 2), ("plant", 4)):
        for sense in random.integers(senses, size=count):
            context = [*random.choice(WORDS, 5), *random.choice(WORDS[4 * sense : 4 * sense + 6], 2)]
            rows.append({"word": word, "sense": str(sense), "text": " ".join(["the", word, *context])})
    return pa.Table.from_pylist(rows)


def probabilities(model, texts, device):
    ranked = wsdgpu.label(texts, model, top=4, device=device)["ranked"].to_pylist()
    return np.array([one["probability"] for row in ranked for one in sorted(row, key=lambda one: one["sense"])])


@pytest.mark.parametrize("method", ["nb", "maxent", "svm"])
def test_cuml_gives_the_native_solvers_probabilities(gpu, cpu, method):
    labeled, texts = noisy_rows(0, 40), noisy_rows(1, 20)["text"]
    native = wsdgpu.train(labeled, method=method, tolerance=1e-4, device=cpu)
    cuml = wsdgpu.train(labeled, method=method, solver="cuml", device=gpu)
    expected = probabilities(native, texts, cpu)
    assert len(expected) == 20 * (1 + 2 + 4)
    np.testing.assert_allclose(probabilities(cuml, texts, cpu), expected, atol=0.03)


def test_cuml_bootstraps_as_the_native_solver_does(gpu, cpu):
    native, cuml = (
        wsdgpu.train(sample.LABELED, sample.UNLABELED, method="bootstrap", solver=solver, device=gpu)
        for solver in ("native", "cuml")
    )
    text = sample.NEW.read_text(encoding="utf-8")
    senses = [wsdgpu.label(text, model, device=cpu)["sense"].to_pylist() for model in (native, cuml)]
    assert senses[0] == senses[1] and len(set(senses[0])) == 4


def test_a_dense_matrix_past_the_budget_is_refused(gpu):
    with pytest.raises(wsdgpu.WsdError, match="cuML's SVM needs a dense matrix"):
        wsdgpu.train(sample.LABELED, method="svm", solver="cuml", device=replace(gpu, memory=1000))


@pytest.mark.parametrize("method", ["nb", "maxent", "svm"])
def test_cuml_gives_the_native_solvers_answers_on_senseval(real, data, method):
    examples = read_examples(data("senseval3/EnglishLS.test"), labeled=False)
    models = (
        wsdgpu.train(data("senseval3/EnglishLS.train"), method=method, solver=solver, device=real)
        for solver in ("native", "cuml")
    )
    native, cuml = (Labeler(model, real).label_examples(examples).records["sense"].to_pylist() for model in models)
    assert np.mean(np.array(native) == np.array(cuml)) >= 0.98

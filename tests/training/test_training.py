"""What every method owes its users."""

import csv
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

import wsdgpu
from corpora import prose
from wsdgpu import sample
from wsdgpu.core.settings import METHODS as OPTIONS_TABLE
from wsdgpu.core.settings import PAPER_MODELS, MethodOptions, Settings
from wsdgpu.formats.labeled import read_examples
from wsdgpu.labeling.labeler import Labeler
from wsdgpu.training.gathering import gather_training_set
from wsdgpu.training.job_size import core_seconds
from wsdgpu.training.methods import METHODS as METHOD_TABLE
from wsdgpu.training.methods.supervised import Supervised

METHODS = ["nb", "maxent", "svm", "knn", "bootstrap", "vectors"]
RAW = pa.table({"text": [sample.UNLABELED.read_text(), prose(0, 300)]})


def table(*rows, names=("word", "sense", "text")):
    return pa.Table.from_pylist([dict(zip(names, row, strict=True)) for row in rows])


def found(model, text, *columns):
    records = wsdgpu.label(text, model, device="cpu").select(columns or ["text"]).to_pylist()
    return [tuple(record.values()) if columns else record["text"] for record in records]


@pytest.mark.parametrize("method", METHODS)
def test_a_words_expert_depends_on_no_other_word_thread_or_memory_budget(cpu, method):
    everything = read_examples(sample.LABELED)
    usual = wsdgpu.train(everything, RAW, method=method, device=cpu, sample_size=40)
    split = wsdgpu.train(
        everything, RAW, method=method, device=replace(cpu, threads=1, memory=1, batch_bytes=500), sample_size=40
    )
    alone = wsdgpu.train(everything[12:], RAW, method=method, device=cpu, sample_size=40)
    np.testing.assert_equal(vars(usual.experts), vars(split.experts))
    text, columns = prose(5, 40), ("lemma", "sense", "probability")
    assert found(alone, text, *columns) == [row for row in found(usual, text, *columns) if row[0] == "plant"] != []


@pytest.mark.parametrize("method", ["bootstrap", "vectors"])
def test_words_fitted_in_one_batch_come_out_as_they_do_apart(cpu, method, monkeypatch):
    apart = wsdgpu.train(sample.LABELED, RAW, method=method, device=cpu, sample_size=40)
    monkeypatch.setattr("wsdgpu.training.trainer.TrainingSet.batches", lambda _: [[slice(0, 2)]])
    together = wsdgpu.train(sample.LABELED, RAW, method=method, device=cpu, sample_size=40)
    np.testing.assert_equal(vars(apart.experts), vars(together.experts))


def test_a_small_memory_budget_splits_the_batch(cpu):
    data = gather_training_set(read_examples(sample.LABELED), (), (), Settings(), replace(cpu, memory=100_000))
    assert list(data.batches()) == [[slice(0, 1)], [slice(1, 2)]]


@pytest.mark.parametrize("method", METHODS)
def test_one_sense_one_example_and_an_empty_pool_have_defined_results(cpu, method):
    rows = [
        ("bank", "01", "A bank."),
        ("plant", "NA", "A plant grew."),
        ("plant", "NA", "No plant."),
        ("yak", "a", "A yak ran."),
        ("yak", "b", "One yak slept."),
    ]
    model = wsdgpu.train(table(*rows), RAW, method=method, device=cpu)
    answers = found(model, "The bank has a plant. One yak slept.", "sense", "probability")
    assert answers[:2] == [("01", 1), ("NA", 1)] and answers[2][0] in "ab" and 0.5 <= answers[2][1] <= 1


@pytest.mark.parametrize("name", PAPER_MODELS)
def test_every_model_of_table_2_learns_the_sample(cpu, name):
    model = wsdgpu.train(sample.LABELED, sample.UNLABELED, method="bootstrap", device=cpu, **PAPER_MODELS[name])
    assert [row[0] for row in found(model, sample.NEW.read_text(), "sense")][:4] == [
        "finance",
        "river",
        "finance",
        "factory",
    ]


def test_the_scikit_learn_solver_gives_the_native_answers_from_its_own_processes(cpu, monkeypatch):
    monkeypatch.setattr("wsdgpu.training.trainer.ROWS_PER_THREAD", 10)
    models = [
        wsdgpu.train(sample.LABELED, sample.UNLABELED, method="bootstrap", solver=solver, device=cpu)
        for solver in ("native", "sklearn")
    ]
    assert found(models[0], sample.NEW.read_text(), "sense") == found(models[1], sample.NEW.read_text(), "sense")


def test_inflected_and_capitalized_forms_are_found_in_the_right_part_of_speech(cpu):
    rows = [
        ("find", "v", "a", "I find it."),
        ("Child", "noun", "a", "The children ran."),
        ("vlog", "n", "a", "Her vlog is new."),
    ]
    model = wsdgpu.train(table(*rows, names=("word", "pos", "sense", "text")), device=cpu)
    text = "She found two vlogs. They will found a school. It was a lucky find. The Child is finding it."
    assert found(model, text, "text", "lemma", "pos") == [
        ("found", "find", "v"),
        ("vlogs", "vlog", "n"),
        ("Child", "child", "n"),
        ("finding", "find", "v"),
    ]


def test_with_no_pos_a_word_matches_in_those_that_its_examples_show(cpu):
    noun, verb, text = (
        ("bank", "a", "The bank shut."),
        ("bank", "b", "They bank with us."),
        "Planes can bank near a bank.",
    )
    assert found(wsdgpu.train(table(noun), device=cpu), text, "pos") == [("n",)]
    assert found(wsdgpu.train(table(noun, verb), device=cpu), text, "pos") == [("v",), ("n",)]


def test_a_row_with_an_empty_pos_joins_the_others(cpu):
    rows = table(
        ("bank", "n", "a", "The bank shut."),
        ("Bank", "", "b", "We left the bank."),
        names=("word", "pos", "sense", "text"),
    )
    assert [(word.name, word.senses) for word in wsdgpu.train(rows, device=cpu).words] == [("bank.n", ("a", "b"))]


def test_a_word_in_capitals_matches_only_in_capitals(cpu):
    rows = [("US", "country", "The US sent us help."), ("US", "scan", "A US showed the cyst.")]
    model = wsdgpu.train(table(*rows), device=cpu)
    assert model.report["US"]["labeled"] == 2 and found(model, "Tell us about the US.") == ["US"]
    both = wsdgpu.train(table(*rows, ("us", "we", "He saw us.")), device=cpu)
    assert found(both, "Tell us about the US.", "lemma") == [("us",), ("US",)]


def test_marks_alone_name_the_word_and_a_word_that_stands_twice_counts_twice(cpu):
    marked = table(("a", "Two <head>banks</head> shut."), ("b", "The <head>Bank</head> shut."), names=("sense", "text"))
    assert [word.name for word in wsdgpu.train(marked, device=cpu).words] == ["bank"]
    assert wsdgpu.train(table(("bank", "a", "A bank bought two banks.")), device=cpu).report["bank"]["labeled"] == 2


def test_phrases_are_words_too(cpu):
    model = wsdgpu.train(
        table(("interest rate", "a", "Interest rates rose."), ("interest", "b", "It held her interest.")), device=cpu
    )
    assert found(model, "The interest\nrate killed my interest.", "text", "sense") == [
        ("interest\nrate", "a"),
        ("interest", "b"),
    ]


def test_other_languages_train_with_no_tags(cpu, tmp_path):
    instance = '<instance id="{}"><answer senseid="{}"/><context>{}</context></instance>'
    rows = [
        ("Geld", "Die <head>Bank</head> gibt Kredite."),
        ("Sitz", "Auf den <head>Bänken</head> im Park sitzen Leute."),
    ]
    body = "".join(instance.format(number, *row) for number, row in enumerate(rows))
    (tmp_path / "de.xml").write_text(
        f'<corpus lang="german"><lexelt item="bank.n">{body}</lexelt></corpus>', encoding="utf-8"
    )
    model = wsdgpu.train(tmp_path / "de.xml", device=cpu)
    assert (model.pipeline, model.vectors) == ("neutral-2:de", None)
    assert found(model, ["Leute sitzen auf BÄNKEN im Park.", "Welche Bank gibt Kredite?"], "sense") == [
        ("Sitz",),
        ("Geld",),
    ]


def test_a_row_without_its_word_stops_training_with_its_place(cpu, tmp_path):
    with (tmp_path / "t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("word", "sense", "text"), ("bank", "a", "A bank."), ("bank", "b", "A banker.")])
    with pytest.raises(wsdgpu.WsdError, match=r"t\.csv, line 3: 'bank' is not in the text"):
        wsdgpu.train(tmp_path / "t.csv", device=cpu)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"method": "magic"}, "choose from"),
        ({"thresholds": (0.5, 2)}, "between 0 and 1"),
        ({"smoothing": float("nan")}, "smoothing"),
        ({"pool_size": 10**6}, "pool_size"),
        ({"solver": "sklearn"}, "native solver"),
        ({"method": "svm", "solver": "sklearn", "tolerance": 0.3}, "no tolerance"),
        ({"method": "svm", "solver": "cuml"}, "only on a GPU"),
    ],
)
def test_bad_settings_are_refused(cpu, settings, cause):
    with pytest.raises(wsdgpu.WsdError, match=cause):
        wsdgpu.train(sample.LABELED, device=cpu, **settings)


@pytest.mark.parametrize(("method", "least"), [("nb", 0.71), ("vectors", 0.76)])
def test_accuracy_and_calibration_on_senseval_3_do_not_slip(cpu, data, method, least):
    model = wsdgpu.train(data("senseval3/EnglishLS.train"), method=method, device=cpu)
    test = read_examples(data("senseval3/EnglishLS.test"), key=data("senseval3/EnglishLS.test.key"))
    records = Labeler(model, cpu).label_examples(test).records
    pairs = zip(records["sense"].to_pylist(), test["senses"].to_pylist(), strict=True)
    right = np.array([sense in gold for sense, gold in pairs])
    probability = records["probability"].to_numpy()
    gaps = np.bincount(np.minimum(probability * 10, 9).astype(int), probability - right)
    assert right.mean() > least and np.abs(gaps).sum() / len(right) < 0.06


def test_a_word_with_one_sense_takes_no_weights(cpu, tmp_path):
    labeled = table(("bank", "a", "A steep bank."), ("bank", "b", "A rich bank."), ("ant", "c", "An ant bit."))
    wsdgpu.train(labeled, device=cpu).save(tmp_path / "both")
    both, alone = wsdgpu.Model.load(tmp_path / "both"), wsdgpu.train(labeled[:2], device=cpu)
    np.testing.assert_equal(both.experts.weights, alone.experts.weights)
    expected = [("c", 1.0), *found(alone, "Ants left the bank.", "sense", "probability")]
    assert found(both, "Ants left the bank.", "sense", "probability") == expected


@pytest.mark.parametrize(
    ("word", "sense", "warning"),
    [
        ("bank", "River", "'River' and 'river' count as two senses of 'bank'"),
        ("bank", "river.", "'river' and 'river.' count as two senses"),
        ("bank.", "river", "'bank' and 'bank.' count as two words"),
    ],
)
def test_a_likely_slip_in_typing_gets_a_warning(cpu, caplog, word, sense, warning):
    wsdgpu.train(table((word, sense, "A steep bank."), ("bank", "river", "A muddy bank.")), method="nb", device=cpu)
    assert warning in caplog.text


def test_training_says_which_words_have_one_sense(cpu, caplog):
    wsdgpu.train(sample.LABELED, method="nb", device=cpu)
    assert "one sense" not in caplog.text
    wsdgpu.train(table(("mole", "animal", "The mole dug a tunnel.")), device=cpu)
    assert "Only one sense is labeled or defined for mole." in caplog.text


def test_a_lexicon_is_refused_by_a_method_with_no_annotator(cpu, tmp_path):
    with pytest.raises(wsdgpu.WsdError, match="the method nb has none"):
        wsdgpu.train(sample.LABELED, method="nb", wordnet=tmp_path, device=cpu)


def short_of_memory(monkeypatch, most_words):
    fit = METHOD_TABLE["vectors"].fit

    def limited(features, words, settings):
        fitted = fit(features, words, settings)  # It fails late, when the features have been changed.
        if len(words) > most_words:
            raise MemoryError
        return fitted

    monkeypatch.setattr(METHOD_TABLE["vectors"], "fit", limited)


def test_running_out_of_memory_gives_the_same_model_from_smaller_batches(cpu, monkeypatch, tmp_path):
    wsdgpu.train(sample.LABELED, sample.UNLABELED, device=cpu).save(tmp_path / "usual")
    short_of_memory(monkeypatch, 1)
    wsdgpu.train(sample.LABELED, sample.UNLABELED, device=cpu).save(tmp_path / "halved")
    assert (tmp_path / "usual").read_bytes() == (tmp_path / "halved").read_bytes()


def test_a_word_that_does_not_fit_alone_is_named(cpu, monkeypatch):
    short_of_memory(monkeypatch, 0)
    with pytest.raises(wsdgpu.WsdError, match=r"not enough memory to train bank\.n"):
        wsdgpu.train(sample.LABELED, device=cpu)


def test_a_small_job_is_not_spread_over_many_threads(cpu):
    data = gather_training_set(read_examples(sample.LABELED), (), (), Settings(), replace(cpu, threads=16))
    assert list(data.batches()) == [[slice(0, 2)]]


def test_auto_looks_for_a_gpu_only_for_a_large_job():
    examples = read_examples(sample.LABELED)
    assert core_seconds(examples, sample.UNLABELED.stat().st_size, Settings()) < 0.1
    assert core_seconds(examples, 1e10, Settings()) > 100 > core_seconds(examples, 1e10, Settings(method="nb"))
    assert core_seconds(examples, 0, Settings(method="encoder")) > 1
    assert core_seconds(examples, 0, Settings(method="nb", solver="cuml")) == np.inf


def test_a_new_method_needs_only_its_class_and_a_line_in_the_table(cpu, monkeypatch, tmp_path):
    class Renamed(Supervised):
        def describe_validation(self, settings, *, has_added):
            return "By my own method."

    monkeypatch.setitem(OPTIONS_TABLE, "mine", MethodOptions(pool_size=7))
    monkeypatch.setitem(METHOD_TABLE, "mine", Renamed("nb"))
    wsdgpu.train(sample.LABELED, method="mine", device=cpu).save(tmp_path / "m")
    assert wsdgpu.inspect(tmp_path / "m").remarks == ["By my own method."] and Settings(method="mine").pool_size == 7
    assert found(tmp_path / "m", "The bank approved the loan.", "sense") == [("finance",)]

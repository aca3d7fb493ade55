"""Our calls, and the stand-ins that the other tests make them on, fit the real RAPIDS. No GPU is needed."""

import inspect
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest

from rapids import stand_ins
from wsdgpu.core.settings import Settings
from wsdgpu.learners.estimators import ESTIMATORS, make_estimator

pytestmark = pytest.mark.usefixtures("cuml")


@pytest.fixture
def cuml():
    return pytest.importorskip("cuml", reason="needs the rapids extra; run .ci/rapids")


def estimator_for(learner):
    return make_estimator(learner, Settings(method=learner, solver="cuml"), 3)


@pytest.mark.parametrize("learner", ESTIMATORS)
def test_estimators_take_our_arguments_and_inputs(learner):
    estimator, stand_in = estimator_for(learner), getattr(stand_ins, ESTIMATORS[learner][1])
    inspect.signature(estimator.fit).bind("design", "labels")
    assert estimator.__sklearn_tags__().input_tags.sparse == (stand_in.takes is stand_ins.CsrMatrix)
    for name in stand_in.attributes:
        assert type(inspect.getattr_static(estimator, name)).__name__ == "ReflectedAttr"
    assert estimator.output_type is None  # Those attributes then come as the kind of array that went in.


def test_the_defaults_that_we_rely_on():
    assert estimator_for("nb").fit_prior
    maxent, svm = estimator_for("maxent"), estimator_for("svm")
    # The loss is a mean over the rows, so C is scikit-learn's only if the penalty is divided by their number too.
    assert maxent.penalty_normalized and maxent._get_l1_l2_strength() == (0, 1 / Settings.maxent_c)
    assert svm.multi_class == "ovr" and svm._verbose_level.name == "error"
    assert maxent.tol <= 1e-4 and svm.tol <= 1e-4 and svm.max_iter >= 1000


def test_cumls_settings_belong_to_one_thread(cuml, cpu):
    with cuml.using_output_type("pandas"):
        assert list(cpu.map(lambda _: cuml.internals.global_settings.GlobalSettings().output_type, [0])) == [None]


@pytest.mark.parametrize(
    "stand_in, module, name",
    [
        (stand_ins.CsrMatrix, "cupyx.scipy.sparse", "csr_matrix"),
        (stand_ins.DataFrame, "cudf", "DataFrame"),
        (stand_ins.Series, "cudf", "Series"),
        (stand_ins.Column, "pylibcudf", "Column"),
    ],
)
def test_each_call_on_a_stand_in_fits_the_real_class(stand_in, module, name):
    real = getattr(import_module(module), name)
    assert real.__module__.partition(".")[0] == module.partition(".")[0]
    for attribute in (attribute for attribute in vars(stand_in) if not attribute.startswith("_")):
        ours, theirs = getattr(stand_in, attribute), getattr(real, attribute)
        if callable(ours):
            names = [name for name in inspect.signature(ours).parameters if name != "self"]
            assert set(names) <= set(inspect.signature(theirs).parameters), attribute


def test_a_csr_matrix_is_made_from_its_parts():
    inspect.signature(import_module("cupyx.scipy.sparse").csr_matrix).bind(("data", "indices", "indptr"), shape=(1, 1))


@pytest.mark.parametrize("width", ["INT32", "INT64"])
def test_a_real_string_column_gives_its_text(monkeypatch, width):
    """pylibcudf does not touch the memory that it is given, so a column can be made over the host's."""
    from wsdgpu.text.cudf_strings import view_strings

    plc = import_module("pylibcudf")
    data, offsets = np.frombuffer(bytearray(b"onetwothreefour"), np.uint8), np.array([0, 3, 6, 11, 15], width.lower())
    data_span, offset_span = (SimpleNamespace(ptr=array.ctypes.data, size=array.nbytes) for array in (data, offsets))
    bounds = plc.Column(plc.DataType(plc.TypeId[width]), 5, offset_span, None, 0, 0, [])
    column = plc.Column(plc.DataType(plc.TypeId.STRING), 2, data_span, None, 0, 1, [bounds])
    device = stand_ins.install(monkeypatch)
    texts = view_strings(device, SimpleNamespace(to_pylibcudf=lambda: (column, {}))).texts(slice(0, 2))
    assert device.get(texts.data).tobytes() == b"twothree" and texts.offsets.tolist() == [0, 3, 8]


def test_a_series_gives_its_column_beside_its_metadata():
    series = SimpleNamespace(name="text", index=None, _column=SimpleNamespace(to_pylibcudf=lambda: "column"))
    column, _ = inspect.unwrap(import_module("cudf").Series.to_pylibcudf)(series)
    assert column == "column"

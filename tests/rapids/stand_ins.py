"""Stand-ins for cuML, cuDF and CuPy's sparse matrices, over scikit-learn, Arrow and SciPy.

They take and give only the stand-in CuPy's arrays. test_signatures.py holds them to the real libraries.
"""

import ctypes
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import scipy.sparse
from sklearn import linear_model, naive_bayes, svm

from devices import fake_cupy
from devices.fake_cupy import DeviceArray, wrap
from devices.launches import mapped
from wsdgpu.core.choosing_device import open_device


class CsrMatrix:
    def __init__(self, arg1, shape):
        assert [part.dtype for part in arg1] == [np.float32, np.int32, np.int32]
        self.hidden = scipy.sparse.csr_matrix(tuple(part.hidden for part in arg1), shape=shape)
        self.shape, self.dtype = shape, self.hidden.dtype

    def sort_indices(self):
        self.hidden.sort_indices()

    def toarray(self, order):
        return wrap(self.hidden.toarray(order=order))


class Estimator:
    takes = CsrMatrix

    def fit(self, X, y):
        assert isinstance(X, self.takes) and isinstance(y, DeviceArray)
        self.inner.fit(X.hidden, y.hidden)
        for name in self.attributes:
            setattr(self, name, wrap(getattr(self.inner, name).astype(np.float32)))


class MultinomialNB(Estimator):
    attributes = "class_log_prior_", "feature_log_prob_"

    def __init__(self, *, alpha):
        self.inner = naive_bayes.MultinomialNB(alpha=alpha)


class LogisticRegression(Estimator):
    attributes = ("coef_",)

    def __init__(self, *, C, fit_intercept, max_iter):
        self.inner = linear_model.LogisticRegression(alpha=1 / C, fit_intercept=fit_intercept, max_iter=max_iter)


class LinearSVC(Estimator):
    takes, attributes = DeviceArray, ("coef_",)

    def __init__(self, *, C, loss, penalty, fit_intercept, verbose):
        # cuML's gradient of the squared hinge is half of the true one.
        self.inner = svm.LinearSVC(C=C / 2, loss=loss, penalty=penalty, fit_intercept=fit_intercept, random_state=0)


class Column:
    """libcudf lays out strings as Arrow does, but with the offsets as a child."""

    def __init__(self, array):
        self._array = array

    def type(self):
        name = str(self._array.type).removeprefix("large_").upper()
        return SimpleNamespace(id=lambda: SimpleNamespace(name=name))

    def size(self):
        return len(self._array)

    def offset(self):
        return self._array.offset

    def null_count(self):
        return self._array.null_count

    def data(self):
        buffer = self._array.buffers()[-1]
        return SimpleNamespace(ptr=buffer.address, size=buffer.size, _owner=buffer) if buffer else None

    def child(self, index):
        assert index == 0 and self.size()
        kind = pa.int32() if self._array.type == pa.string() else pa.int64()
        return Column(pa.Array.from_buffers(kind, self.offset() + self.size() + 1, [None, self._array.buffers()[1]]))


class Series:
    __module__, ndim = "cudf.core.series", 1

    def __init__(self, array, name=None, copied=None):
        self._array, self._name, self._copied = array, name, set() if copied is None else copied

    def to_arrow(self):
        self._copied.add(self._name)
        return self._array

    def to_frame(self, name):
        return DataFrame(pa.table({name: self._array}), self._copied)

    def to_pylibcudf(self):
        return Column(self._array), {}

    def fillna(self, value):
        return Series(self._array.fill_null(value))


class DataFrame:
    __module__, ndim = "cudf.core.dataframe", 2

    def __init__(self, table, copied=None):
        self._table, self._copied = table, set() if copied is None else copied

    @classmethod
    def from_arrow(cls, table):
        return cls(table)

    @property
    def columns(self):
        return self._table.column_names

    def to_arrow(self, preserve_index):
        self._copied.update(self.columns)
        return self._table

    def __len__(self):
        return len(self._table)

    def __getitem__(self, name):
        return Series(self._table[name].chunk(0), name, self._copied)


def _take_interfaces(cupy):
    plain = cupy.asarray

    def asarray(array, dtype=None):
        interface = getattr(array, "__cuda_array_interface__", None)
        if interface is None:
            return plain(array, dtype)
        dtype = np.dtype(interface["typestr"])
        memory = (ctypes.c_char * (interface["shape"][0] * dtype.itemsize)).from_address(interface["data"][0])
        memory.owner = array
        return wrap(np.frombuffer(memory, dtype))

    cupy.asarray = asarray


def install(monkeypatch):
    """Give a CUDA device whose host code is the real one, and whose kernels run on the CPU."""
    modules = {
        "cupy": None,  # so that the real one comes back
        "cupyx.scipy.sparse": SimpleNamespace(csr_matrix=CsrMatrix),
        "cudf": SimpleNamespace(DataFrame=DataFrame, Series=Series),
        "cuml": SimpleNamespace(),
        "cuml.naive_bayes": SimpleNamespace(MultinomialNB=MultinomialNB),
        "cuml.linear_model": SimpleNamespace(LogisticRegression=LogisticRegression),
        "cuml.svm": SimpleNamespace(LinearSVC=LinearSVC),
    }
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    fake_cupy.install()
    _take_interfaces(sys.modules["cupy"])
    cpu = open_device("cpu", threads=2)

    def launch(kernel, count, arguments):
        cpu.target.launch(kernel, count, mapped(lambda array: array.hidden, arguments))

    target = SimpleNamespace(launch=launch, select=lambda _: None, replayable=cpu.target.replayable)
    return replace(cpu, name="cuda", xp=sys.modules["cupy"], target=target)

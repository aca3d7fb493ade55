"""A stand-in for CuPy over NumPy, as strict as CuPy about host arrays. Calls must fit the real CuPy too."""

import importlib.util
import inspect
import sys
import time
from types import ModuleType, SimpleNamespace

import numpy as np

real = __import__("cupy") if importlib.util.find_spec("cupy") else None
# If set, it gets the name, the bytes made and the CPU seconds of each operation that CuPy would do on the GPU.
observer = None


class DeviceArray:
    __array_ufunc__ = None

    def __init__(self, hidden):
        self.hidden = hidden

    def __array__(self, *_, **__):
        raise TypeError("a device array was used as a host array")

    def __getattr__(self, name):
        if name.startswith("__") or (real and not hasattr(real.ndarray, name)):
            raise AttributeError(name)
        value = getattr(self.hidden, name)
        if name in ("tolist", "item"):
            return observed(value, name)
        return on_device(value) if callable(value) else wrap(value)

    def __iter__(self):
        return (self[at] for at in range(len(self)))


def wrap(value):
    if isinstance(value, tuple):
        return tuple(map(wrap, value))
    return DeviceArray(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def unwrap(value):
    if type(value) in (list, tuple):
        return type(value)(map(unwrap, value))
    if isinstance(value, np.ndarray):
        raise TypeError("a host array was used as a device array")
    return value.hidden if isinstance(value, DeviceArray) else value


def unwrap_arguments(value):
    """A kernel's arguments, with the NumPy arrays that the device's hide."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(unwrap_arguments, value))
    return unwrap(value)


def observed(function, name=None):
    def call(*args, **options):
        if observer is None:
            return function(*args, **options)
        began = time.thread_time()
        result = function(*args, **options)
        seconds = time.thread_time() - began
        called = name or function.__name__
        is_view = isinstance(result, np.ndarray) and args and isinstance(args[0], np.ndarray)
        is_view = is_view and np.may_share_memory(result, args[0]) and not called.startswith("__i")
        if called.endswith("etitem__") and getattr(args[1], "dtype", None) == np.bool_:
            called = "mask"
        if not is_view and called != "__len__":
            observer(called, getattr(result, "nbytes", 0), seconds)
        return result

    return call


def on_device(function):
    function = observed(function)
    return lambda *args, **options: wrap(function(*unwrap(args), **{k: unwrap(v) for k, v in options.items()}))


_BINARY = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor", "lshift", "rshift", "matmul"]
_OTHERS = [
    "lt",
    "le",
    "gt",
    "ge",
    "eq",
    "ne",
    "neg",
    "abs",
    "invert",
    "getitem",
    "setitem",
    "len",
    "int",
    "float",
    "bool",
]
for _name in [*_OTHERS, *(prefix + name for name in _BINARY for prefix in ("", "r", "i"))]:
    setattr(DeviceArray, f"__{_name}__", on_device(getattr(np.ndarray, f"__{_name}__")))


def _functions(name, numpy_module, real_module):
    def lookup(attribute):
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        theirs = getattr(real_module, attribute) if real_module else None
        function = getattr(numpy_module, attribute)

        def call(*args, **options):
            if inspect.isfunction(theirs):
                inspect.signature(theirs).bind(*args, **options)
            if attribute in ("bincount", "repeat", "split"):
                assert attribute == "bincount" and len(args[0]), f"CuPy's {attribute} does not take these arguments"
            return on_device(function)(*args, **options)

        return call

    module = ModuleType(name)
    module.__getattr__ = lookup
    return module


def make_module(check_signatures=True):
    theirs = real if check_signatures else None
    cupy = _functions("cupy", np, theirs)
    cupy.linalg = _functions("cupy.linalg", np.linalg, theirs and theirs.linalg)
    cupy.ndarray = DeviceArray
    cupy.asarray = lambda a, dtype=None: wrap(
        np.asarray(a.hidden, dtype) if isinstance(a, DeviceArray) else observed(np.array, "asarray")(a, dtype)
    )
    cupy.asnumpy = lambda array: observed(np.array, "asnumpy")(array.hidden)
    # Fresh device memory holds anything.
    cupy.empty = lambda shape, dtype: wrap(observed(np.full, "empty")(shape, 77, dtype))
    runtime = SimpleNamespace(
        getDeviceCount=lambda: 1,
        getDeviceProperties=lambda _: {"name": b"Simulator", "major": 9, "minor": 0},
        runtimeGetVersion=lambda: 13000,
        driverGetVersion=lambda: 13000,
    )
    gpu = SimpleNamespace(use=lambda: None, synchronize=lambda: None, mem_info=(1 << 30, 1 << 30))
    cupy.cuda = SimpleNamespace(runtime=runtime, Device=lambda _=0: gpu)
    return cupy


def install():
    sys.modules["cupy"] = make_module()

"""The CPU target. A launch runs in the calling thread without the GIL, so callers' threads each take some problems."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba import types
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.extending import intrinsic, register_jitable

from wsdgpu_kernels.kernel import Kernel
from wsdgpu_kernels.primitives import WIDEST_PACK
from wsdgpu_kernels.targets.compiling import Specializer, cached_on_disk, signature
from wsdgpu_kernels.targets.vector import (  # noqa: F401
    exp,
    load,
    log,
    maximum,
    multiply_add,
    pack_max,
    pack_sum,
    prefetch,
    splat,
    store,
    top_class,
    where_positive,
)

# Kernels allocate nothing, so they can do without Numba's reference counts.
OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
inlined = register_jitable(forceinline=True, **OPTIONS)
specializer = Specializer(sys.modules[__name__], inlined)
body: Callable[..., None]


@inlined
def pack_size() -> int:
    return WIDEST_PACK


@inlined
def add_to(array: Any, at: int, pack: Any) -> None:
    store(array, at, load(array, at) + pack)


@inlined
def sync() -> None:
    pass


@inlined
def block_sum(value: Any) -> Any:
    return numba.float32(value)


block_max = block_sum


@inlined
def atomic_add(array: Any, at: int, value: int) -> None:
    array[at] += value


@inlined
def atomic_min(array: Any, at: int, value: int) -> None:
    array[at] = min(array[at], value)


@inlined
def claim(array: Any, at: int, value: int) -> int:
    held = array[at]
    if held == 0:
        array[at] = value
    return held


@intrinsic(prefer_literal=True)
def local_array(_: Any, size: Any, dtype: Any) -> Any:
    kind = types.Array(dtype.dtype, 1, "C")

    def lower(context: Any, builder: Any, *_: Any) -> Any:
        element = context.get_data_type(kind.dtype)
        step = context.get_abi_sizeof(element)
        array = context.make_array(kind)(context, builder)
        context.populate_array(
            array,
            data=cgutils.alloca_once(builder, element, size.literal_value),
            shape=[cgutils.intp_t(size.literal_value)],
            strides=[cgutils.intp_t(step)],
            itemsize=step,
            meminfo=None,
        )
        return array._getvalue()

    return kind(size, dtype), lower


def _run_items(count: int, arguments: Any) -> None:
    for item in range(count):
        body(item, *arguments)  # noqa: F821


def _run_problems(count: int, arguments: Any) -> None:
    for problem in range(count):
        body(problem, 0, 1, *arguments)  # noqa: F821


class _QuickCache(FunctionCache):
    """Numba's own imports all its lowerings before it loads any code, which takes half a second and is not needed."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


@cache
def compiled(kernel: Kernel) -> Any:
    with cached_on_disk(kernel, "cpu", numba.config):
        launcher = specializer.launcher(_run_problems if kernel.has_lanes else _run_items, kernel)
        dispatcher = numba.njit(nogil=True, **OPTIONS)(launcher)
        dispatcher._cache = _QuickCache(launcher)
        dispatcher.compile(signature(kernel))
        dispatcher.disable_compile()
        return dispatcher


def launch(kernel: Kernel, count: int, arguments: tuple[Any, ...]) -> None:
    compiled(kernel)(count, arguments)

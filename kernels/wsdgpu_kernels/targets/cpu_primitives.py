"""The CPU's versions of the primitives. A problem has one lane here, and packs are vectors."""

from typing import Any

import numba
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from wsdgpu_kernels.primitives import WIDEST_PACK
from wsdgpu_kernels.targets.cpu_vectors import (  # noqa: F401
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
def warp_size() -> int:
    return 1


@inlined
def warp_sum(value: Any) -> Any:
    return numba.float32(value)


warp_max = warp_sum


@inlined
def shuffle(value: Any, source: int) -> Any:
    return value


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


def _stack_array(size: int, dtype: Any) -> tuple[Any, Any]:
    """The type of an array on the calling function's stack, and the function that emits its code."""
    kind = types.Array(dtype.dtype, 1, "C")

    def lower(context: Any, builder: Any, *_: Any) -> Any:
        element = context.get_data_type(kind.dtype)
        step = context.get_abi_sizeof(element)
        data = cgutils.alloca_once(builder, element, size)
        data.align = 64
        array = context.make_array(kind)(context, builder)
        context.populate_array(
            array, data=data, shape=[cgutils.intp_t(size)], strides=[cgutils.intp_t(step)], itemsize=step, meminfo=None
        )
        return array._getvalue()

    return kind, lower


@intrinsic(prefer_literal=True)
def local_array(_: Any, size: Any, dtype: Any) -> Any:
    kind, lower = _stack_array(size.literal_value, dtype)
    return kind(size, dtype), lower


@intrinsic(prefer_literal=True)
def local_packs(_: Any, count: Any, dtype: Any) -> Any:
    kind, lower = _stack_array(count.literal_value * WIDEST_PACK, dtype)
    return kind(count, dtype), lower


shared_array = local_array

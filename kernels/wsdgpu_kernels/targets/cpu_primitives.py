"""The CPU's versions of the primitives. A problem has one lane here, and packs are vectors."""

from typing import Any

import numba
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from wsdgpu_kernels.primitives import SPARE_NUMBERS, WIDEST_PACK
from wsdgpu_kernels.targets.cpu_rows import (  # noqa: F401
    add_rows,
    add_weighted_rows,
    append_run,
    dot_floats,
    dot_integers,
    multiply_tile,
)
from wsdgpu_kernels.targets.cpu_vectors import (  # noqa: F401
    exp,
    first_match,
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

CACHE_LINE = 64
# Kernels allocate nothing, so they can do without Numba's reference counts.
OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
inlined = register_jitable(forceinline=True, **OPTIONS)


@intrinsic
def _item_size(_: Any, array: Any) -> Any:
    """An array's `itemsize` as a constant, so that loops which step by it can be unrolled."""
    return types.int64(array), lambda *_: cgutils.intp_t(array.dtype.bitwidth // 8)


@inlined
def pack_size() -> int:
    return WIDEST_PACK


@inlined
def add_to(array: Any, at: int, pack: Any) -> None:
    store(array, at, load(array, at) + pack)


@inlined
def prefetch_run(array: Any, start: int, count: int) -> None:
    for at in range(0, count, CACHE_LINE // _item_size(array)):
        prefetch(array, start + at)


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


@inlined
def find_among(keys: Any, start: int, stop: int, key: int) -> int:
    skipped = first_match(keys, start, key)
    # The first test is nearly always false, so the processor need not guess the second.
    while stop - start > SPARE_NUMBERS and skipped == SPARE_NUMBERS:
        start += SPARE_NUMBERS
        skipped = first_match(keys, start, key)
    return start + skipped


@inlined
def append_if(is_wanted: bool, value: int, array: Any, count: int, lane: int) -> int:
    # Writing in any case spares a branch that the processor could not predict.
    array[numba.uint64(count)] = value
    return count + numba.int64(is_wanted)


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

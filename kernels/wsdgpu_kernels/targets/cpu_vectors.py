"""The CPU's packs, as LLVM vectors. Numba's own vectorizer gives up on rows as short as ours.

Each `@intrinsic` returns its signature and a function that emits its code. `primitives.py` says what it does.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from wsdgpu_kernels.primitives import CLASS_GROUP, SPARE_NUMBERS, WIDEST_PACK

INT8 = ir.IntType(8)
INT16 = ir.IntType(16)
INT32 = ir.IntType(32)
INT64 = ir.IntType(64)
FLOAT = ir.FloatType()
FLOATS = ir.VectorType(FLOAT, WIDEST_PACK)
INTS = ir.VectorType(INT32, WIDEST_PACK)
MANTISSA_BITS = 23


class PackType(types.Type):
    """Numba's type of a pack."""

    def __init__(self) -> None:
        super().__init__("Pack")


PACK = PackType()
register_model(PackType)(lambda manager, pack: models.PrimitiveModel(manager, pack, FLOATS))


def select_elements(builder: Any, vector: Any, places: Any) -> Any:
    """Emit a vector of the elements at some places of another."""
    mask = ir.VectorType(INT32, len(places))(list(places))
    return builder.shuffle_vector(vector, vector, mask)


def broadcast(builder: Any, scalar: Any, size: int) -> Any:
    """Emit a vector that holds one value `size` times."""
    undefined = ir.VectorType(scalar.type, size)(ir.Undefined)
    return select_elements(builder, builder.insert_element(undefined, scalar, INT32(0)), [0] * size)


def reduce_vector(builder: Any, vector: Any, combine: Callable[..., Any]) -> Any:
    """Emit one value from a vector, by combining its halves again and again."""
    while vector.type.count > 1:
        half = vector.type.count // 2
        low = select_elements(builder, vector, range(half))
        high = select_elements(builder, vector, range(half, 2 * half))
        vector = combine(builder, low, high)
    return builder.extract_element(vector, INT32(0))


def fused_multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """Emit `a * b + c` for vectors of floats."""
    kind = ir.FunctionType(a.type, [a.type] * 3)
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{a.type.count}f32")
    return builder.call(function, [a, b, c])


def pointer_to(builder: Any, data: Any, at: Any, kind: Any) -> Any:
    """Emit the address of element `at` of some data, as a pointer to a value of another kind."""
    return builder.bitcast(builder.gep(data, [at]), kind.as_pointer())


def load_vector(builder: Any, data: Any, at: Any, element: Any, size: int) -> Any:
    """Emit the vector that starts at element `at` of some data."""
    return builder.load(pointer_to(builder, data, at, ir.VectorType(element, size)), align=1)


def store_vector(builder: Any, data: Any, at: Any, vector: Any) -> None:
    """Emit the writing of a vector from element `at` of some data on."""
    builder.store(vector, pointer_to(builder, data, at, vector.type), align=1)


def unpack_arrays(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """An intrinsic's arguments, with each array as a structure that has `data` and `shape`."""
    arguments = []
    for kind, value in zip(signature.args, values, strict=True):
        is_array = isinstance(kind, types.Array)
        arguments.append(context.make_array(kind)(context, builder, value) if is_array else value)
    return arguments


def _floats(value: float) -> Any:
    return FLOATS([value] * WIDEST_PACK)


def _ints(value: int) -> Any:
    return INTS([value] * WIDEST_PACK)


def _on_packs(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Make a lowering that calls `emit(builder, *packs)`, with each plain number spread over a pack."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        packs = []
        for kind, value in zip(signature.args, values, strict=True):
            if kind != PACK:
                value = broadcast(builder, context.cast(builder, value, kind, types.float32), WIDEST_PACK)
            packs.append(value)
        return emit(builder, *packs)

    return lower


def _define_operator(operation: Any, left: Any, right: Any, instruction: Callable[..., Any]) -> None:
    def result_type(a: Any, b: Any) -> Any:
        return PACK if a == left and b == right else None

    type_callable(operation)(lambda _: result_type)
    lower_builtin(operation, left, right)(_on_packs(instruction))


def _define_arithmetic() -> None:
    instructions = {
        (operator.add, operator.iadd): ir.IRBuilder.fadd,
        (operator.sub, operator.isub): ir.IRBuilder.fsub,
        (operator.mul, operator.imul): ir.IRBuilder.fmul,
        (operator.truediv, operator.itruediv): ir.IRBuilder.fdiv,
    }
    for operations, instruction in instructions.items():
        for operation in operations:
            # Leaving out float64 catches what would make the GPU's copy of a kernel slow.
            for left, right in ((PACK, PACK), (PACK, types.float32), (types.float32, PACK)):
                _define_operator(operation, left, right, instruction)


_define_arithmetic()


def _larger(builder: Any, a: Any, b: Any) -> Any:
    compare = builder.fcmp_ordered if a.type.element == FLOAT else builder.icmp_signed
    return builder.select(compare(">", a, b), a, b)


def _where_positive(builder: Any, test: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", test, _floats(0)), a, b)


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    value = _floats(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        value = fused_multiply_add(builder, value, x, _floats(coefficient))
    return value


def _exp(builder: Any, x: Any) -> Any:
    """2^n times the Taylor series of 2^fraction. Adding 1.5 * 2^23 rounds n into the low bits of a float."""
    rounder = _floats(1.5 * 2**MANTISSA_BITS)
    power = builder.fmul(x, _floats(1 / math.log(2)))
    rounded = builder.fadd(power, rounder)
    fraction = builder.fsub(power, builder.fsub(rounded, rounder))
    series = _polynomial(builder, fraction, [math.log(2) ** n / math.factorial(n) for n in range(7)])
    exponent = builder.shl(builder.bitcast(rounded, INTS), _ints(MANTISSA_BITS))
    return builder.bitcast(builder.add(builder.bitcast(series, INTS), exponent), FLOATS)


def _log(builder: Any, x: Any) -> Any:
    """n log 2 plus the series of 2 artanh((m - 1) / (m + 1)), where x = 2^n m and m is near 1."""
    bits = builder.bitcast(x, INTS)
    root_of_half = 0x3F3504F3
    exponent = builder.ashr(builder.sub(bits, _ints(root_of_half)), _ints(MANTISSA_BITS))
    mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, _ints(MANTISSA_BITS))), FLOATS)
    ratio = builder.fdiv(builder.fsub(mantissa, _floats(1)), builder.fadd(mantissa, _floats(1)))
    series = builder.fmul(ratio, _polynomial(builder, builder.fmul(ratio, ratio), [2, 2 / 3, 2 / 5, 2 / 7]))
    return builder.fadd(series, builder.fmul(builder.sitofp(exponent, FLOATS), _floats(math.log(2))))


@intrinsic
def splat(_: Any, value: Any) -> Any:
    return PACK(value), _on_packs(lambda _, pack: pack)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    return PACK(a, b, c), _on_packs(fused_multiply_add)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    return PACK(a, b), _on_packs(_larger)


@intrinsic
def where_positive(_: Any, test: Any, a: Any, b: Any) -> Any:
    return PACK(test, a, b), _on_packs(_where_positive)


@intrinsic
def exp(_: Any, pack: Any) -> Any:
    return PACK(pack), _on_packs(_exp)


@intrinsic
def log(_: Any, pack: Any) -> Any:
    return PACK(pack), _on_packs(_log)


@intrinsic
def pack_sum(_: Any, pack: Any) -> Any:
    return types.float32(PACK), _on_packs(lambda builder, pack: reduce_vector(builder, pack, ir.IRBuilder.fadd))


@intrinsic
def pack_max(_: Any, pack: Any) -> Any:
    return types.float32(PACK), _on_packs(lambda builder, pack: reduce_vector(builder, pack, _larger))


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source, start = unpack_arrays(context, builder, signature, values)
        stored = load_vector(builder, source.data, start, context.get_data_type(array.dtype), WIDEST_PACK)
        return stored if array.dtype == types.float32 else builder.sitofp(stored, FLOATS)

    return PACK(array, types.int64), lower


@intrinsic
def store(_: Any, array: Any, at: Any, pack: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target, start, vector = unpack_arrays(context, builder, signature, values)
        if array.dtype == types.int16:
            vector = builder.fptosi(vector, ir.VectorType(INT16, WIDEST_PACK))
        store_vector(builder, target.data, start, vector)

    return types.void(array, types.int64, PACK), lower


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        source, start = unpack_arrays(context, builder, signature, values)
        address = pointer_to(builder, source.data, start, INT8)
        kind = ir.FunctionType(ir.VoidType(), [address.type, INT32, INT32, INT32])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        # The constants say: for reading, into all levels of the cache, as data.
        builder.call(fetch, [address, INT32(0), INT32(3), INT32(1)])

    return types.void(array, types.int64), lower


def _lower_top_class(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    weights, rows, count, group, allowed = unpack_arrays(context, builder, signature, values)
    sums_type = ir.VectorType(INT16, CLASS_GROUP)
    keys_type = ir.VectorType(INT32, CLASS_GROUP)
    row_length = builder.extract_value(weights.shape, 1)
    group_start = builder.mul(group, INT64(CLASS_GROUP // 8))

    sums = cgutils.alloca_once_value(builder, sums_type(None))
    with cgutils.for_range(builder, count) as loop:
        row = builder.load(pointer_to(builder, rows.data, loop.index, INT64))
        at = builder.add(builder.mul(row, row_length), group_start)
        votes = load_vector(builder, weights.data, at, INT8, CLASS_GROUP)
        builder.store(builder.add(builder.load(sums), builder.sext(votes, sums_type)), sums)

    scaled = builder.mul(builder.sext(builder.load(sums), keys_type), keys_type([CLASS_GROUP] * CLASS_GROUP))
    keys = builder.add(scaled, keys_type(list(range(CLASS_GROUP))))
    allowed_bits = builder.trunc(allowed, ir.IntType(CLASS_GROUP))
    is_allowed = builder.bitcast(allowed_bits, ir.VectorType(ir.IntType(1), CLASS_GROUP))
    allowed_keys = builder.select(is_allowed, keys, keys_type([-(2**31)] * CLASS_GROUP))
    return builder.sext(reduce_vector(builder, allowed_keys, _larger), INT64)


@intrinsic
def top_class(_: Any, weights: Any, rows: Any, count: Any, group: Any, allowed: Any) -> Any:
    return types.int64(weights, rows, types.int64, types.int64, types.int64), _lower_top_class


@intrinsic
def first_match(_: Any, keys: Any, start: Any, key: Any) -> Any:
    """How many of the SPARE_NUMBERS uint32 keys from `start` on come before the first that equals `key`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source, first, wanted = unpack_arrays(context, builder, signature, values)
        candidates = load_vector(builder, source.data, first, INT32, SPARE_NUMBERS)
        repeated = broadcast(builder, builder.trunc(wanted, INT32), SPARE_NUMBERS)
        matches = builder.bitcast(builder.icmp_unsigned("==", candidates, repeated), ir.IntType(SPARE_NUMBERS))
        return builder.zext(builder.cttz(matches, cgutils.false_bit), INT64)

    return types.int64(keys, types.int64, types.int64), lower

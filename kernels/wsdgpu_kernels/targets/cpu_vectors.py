"""The CPU's packs, as LLVM vectors. Numba's own vectorizer gives up on rows as short as ours."""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from wsdgpu_kernels.primitives import CLASS_GROUP, WIDEST_PACK

INT32 = ir.IntType(32)
FLOATS = ir.VectorType(ir.FloatType(), WIDEST_PACK)
INTS = ir.VectorType(INT32, WIDEST_PACK)


class PackType(types.Type):
    def __init__(self) -> None:
        super().__init__("Pack")


PACK = PackType()
register_model(PackType)(lambda manager, pack: models.PrimitiveModel(manager, pack, FLOATS))


def _broadcast(builder: Any, scalar: Any, size: int) -> Any:
    single = builder.insert_element(ir.VectorType(scalar.type, size)(ir.Undefined), scalar, INT32(0))
    return builder.shuffle_vector(single, single, ir.VectorType(INT32, size)([0] * size))


def _as_pack(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    return (
        value if kind == PACK else _broadcast(builder, context.cast(builder, value, kind, types.float32), WIDEST_PACK)
    )


def _floats(value: float) -> Any:
    return FLOATS([value] * WIDEST_PACK)


def _ints(value: int) -> Any:
    return INTS([value] * WIDEST_PACK)


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_as_pack(context, builder, *pair) for pair in zip(values, signature.args, strict=True)))

    return lower


def _define_operator(operation: Any, instruction: Callable[..., Any]) -> None:
    # Refusing float64 here catches what would make the GPU's copy slow.
    for operands in ((PACK, PACK), (PACK, types.float32), (types.float32, PACK)):
        type_callable(operation)(lambda _, known=operands: lambda a, b: PACK if (a, b) == known else None)
        lower_builtin(operation, *operands)(_lowering(instruction))


for _name, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    for _operation in (getattr(operator, _name), getattr(operator, "i" + _name)):
        _define_operator(_operation, getattr(ir.IRBuilder, _instruction))


def _larger(builder: Any, a: Any, b: Any) -> Any:
    compare = builder.fcmp_ordered if a.type.element == ir.FloatType() else builder.icmp_signed
    return builder.select(compare(">", a, b), a, b)


def _reduce(builder: Any, vector: Any, combine: Callable[..., Any]) -> Any:
    while (half := vector.type.count // 2) > 0:
        low, high = (ir.VectorType(INT32, half)(list(range(start, start + half))) for start in (0, half))
        vector = combine(
            builder, builder.shuffle_vector(vector, vector, low), builder.shuffle_vector(vector, vector, high)
        )
    return builder.extract_element(vector, INT32(0))


def _multiply_add(builder: Any, *packs: Any) -> Any:
    kind = ir.FunctionType(FLOATS, [FLOATS] * 3)
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{WIDEST_PACK}f32"), packs)


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    value = _floats(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        value = _multiply_add(builder, value, x, _floats(coefficient))
    return value


def _exp(builder: Any, x: Any) -> Any:
    """2^n times the Taylor series of 2^fraction. Adding 1.5 * 2^23 rounds n into the low bits of a float."""
    power = builder.fmul(x, _floats(1 / math.log(2)))
    rounded = builder.fadd(power, _floats(1.5 * 2**23))
    fraction = builder.fsub(power, builder.fsub(rounded, _floats(1.5 * 2**23)))
    series = _polynomial(builder, fraction, [math.log(2) ** n / math.factorial(n) for n in range(7)])
    exponent = builder.shl(builder.bitcast(rounded, INTS), _ints(23))
    return builder.bitcast(builder.add(builder.bitcast(series, INTS), exponent), FLOATS)


def _log(builder: Any, x: Any) -> Any:
    """n log 2 plus the series of 2 artanh((m - 1) / (m + 1)), where x = 2^n m and m is near 1."""
    bits = builder.bitcast(x, INTS)
    root_of_half = 0x3F3504F3
    exponent = builder.ashr(builder.sub(bits, _ints(root_of_half)), _ints(23))
    mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, _ints(23))), FLOATS)
    ratio = builder.fdiv(builder.fsub(mantissa, _floats(1)), builder.fadd(mantissa, _floats(1)))
    series = builder.fmul(ratio, _polynomial(builder, builder.fmul(ratio, ratio), [2, 2 / 3, 2 / 5, 2 / 7]))
    return builder.fadd(series, builder.fmul(builder.sitofp(exponent, FLOATS), _floats(math.log(2))))


def _pointer(context: Any, builder: Any, kind: Any, array: Any, at: Any, to: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), to.as_pointer())


@intrinsic
def splat(_: Any, value: Any) -> Any:
    return PACK(value), _lowering(lambda _, pack: pack)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    return PACK(a, b, c), _lowering(_multiply_add)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    return PACK(a, b), _lowering(_larger)


@intrinsic
def where_positive(_: Any, test: Any, a: Any, b: Any) -> Any:
    return PACK(test, a, b), _lowering(
        lambda builder, t, *pair: builder.select(builder.fcmp_ordered(">", t, _floats(0)), *pair)
    )


@intrinsic
def exp(_: Any, pack: Any) -> Any:
    return PACK(pack), _lowering(_exp)


@intrinsic
def log(_: Any, pack: Any) -> Any:
    return PACK(pack), _lowering(_log)


@intrinsic
def pack_sum(_: Any, pack: Any) -> Any:
    return types.float32(PACK), _lowering(lambda builder, pack: _reduce(builder, pack, ir.IRBuilder.fadd))


@intrinsic
def pack_max(_: Any, pack: Any) -> Any:
    return types.float32(PACK), _lowering(lambda builder, pack: _reduce(builder, pack, _larger))


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        stored = ir.VectorType(context.get_data_type(array.dtype), WIDEST_PACK)
        pack = builder.load(_pointer(context, builder, array, values[0], values[1], stored), align=1)
        return pack if array.dtype == types.float32 else builder.sitofp(pack, FLOATS)

    return PACK(array, types.int64), lower


@intrinsic
def store(_: Any, array: Any, at: Any, pack: Any) -> Any:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _pointer(context, builder, array, values[0], values[1], FLOATS), align=1)

    return types.void(array, types.int64, PACK), lower


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = _pointer(context, builder, array, values[0], values[1], ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [address.type, INT32, INT32, INT32])
        for_reading, into_all_levels, as_data = INT32(0), INT32(3), INT32(1)
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(fetch, [address, for_reading, into_all_levels, as_data])

    return types.void(array, types.int64), lower


@intrinsic
def top_class(_: Any, weights: Any, rows: Any, count: Any, group: Any, allowed: Any) -> Any:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        bits, small, sums, keys = (ir.VectorType(ir.IntType(size), CLASS_GROUP) for size in (1, 8, 16, 32))
        row_length = builder.extract_value(context.make_array(weights)(context, builder, values[0]).shape, 1)
        offset = builder.mul(values[3], row_length.type(CLASS_GROUP // 8))
        total = cgutils.alloca_once_value(builder, sums([0] * CLASS_GROUP))
        with cgutils.for_range(builder, values[2]) as loop:
            row = builder.load(_pointer(context, builder, rows, values[1], loop.index, row_length.type))
            at = builder.add(builder.mul(row, row_length), offset)
            votes = builder.load(_pointer(context, builder, weights, values[0], at, small), align=1)
            builder.store(builder.add(builder.load(total), builder.sext(votes, sums)), total)
        scaled = builder.mul(builder.sext(builder.load(total), keys), keys([CLASS_GROUP] * CLASS_GROUP))
        ranked = builder.select(
            builder.bitcast(builder.trunc(values[4], ir.IntType(CLASS_GROUP)), bits),
            builder.add(scaled, keys(list(range(CLASS_GROUP)))),
            keys([-(2**31)] * CLASS_GROUP),
        )
        return builder.sext(_reduce(builder, ranked, _larger), row_length.type)

    return types.int64(weights, rows, types.int64, types.int64, types.int64), lower

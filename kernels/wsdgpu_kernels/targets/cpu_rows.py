"""The CPU's versions of the primitives on whole rows, as LLVM vector code. `primitives.py` says what each does.

The code names no instruction of any processor. LLVM cuts its vectors to the registers at hand, and finds the integer
dot products of AVX2 and AVX-512 in it. The order of the sums is the same everywhere.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from wsdgpu_kernels.primitives import DOT_STEP, SPARE_NUMBERS, TILE_COLUMNS, TILE_ROWS, WEIGHT_BITS, WIDEST_PACK
from wsdgpu_kernels.targets.cpu_vectors import (
    FLOAT,
    INT8,
    INT16,
    INT32,
    INT64,
    broadcast,
    fused_multiply_add,
    load_vector,
    pointer_to,
    reduce_vector,
    select_elements,
    store_vector,
    unpack_arrays,
)

# The numbers of 32 bits in the widest register of any processor.
VECTOR_SIZE = 16
# Rows are added up in blocks of columns, whose sums stay in registers. Each size is used for as long as it fits. The
# larger ones are those of the shipped vectors and of the built-in model, whose rows then take a single pass.
WEIGHTED_BLOCKS = (160, 64, WIDEST_PACK)
BLOCKS = (224, DOT_STEP)


class _Sum:
    """A vector that a loop adds to. It starts as zeros."""

    def __init__(self, builder: Any, element: Any, size: int) -> None:
        self.type = ir.VectorType(element, size)
        self._builder = builder
        self._variable = cgutils.alloca_once(builder, self.type)
        builder.store(self.type(None), self._variable)

    def value(self) -> Any:
        return self._builder.load(self._variable)

    def add(self, integers: Any) -> None:
        self._builder.store(self._builder.add(self.value(), integers), self._variable)

    def add_product(self, floats: Any, factors: Any) -> None:
        self._builder.store(fused_multiply_add(self._builder, floats, factors, self.value()), self._variable)


def _width(builder: Any, matrix: Any) -> Any:
    return builder.extract_value(matrix.shape, 1)


def _row_data(builder: Any, matrix: Any, row: Any) -> Any:
    return builder.gep(matrix.data, [builder.mul(row, _width(builder, matrix))])


def _int32_at(builder: Any, array: Any, place: Any) -> Any:
    return builder.zext(builder.load(pointer_to(builder, array.data, place, INT32)), INT64)


def _floats_from_bytes(builder: Any, data: Any, at: Any, size: int) -> Any:
    return builder.sitofp(load_vector(builder, data, at, INT8, size), ir.VectorType(FLOAT, size))


def _pair_products(builder: Any, a: Any, b: Any) -> Any:
    """Emit `a[2i] * b[2i] + a[2i + 1] * b[2i + 1]` in int32, for vectors of int16. x86 has an instruction for it."""
    size = a.type.count
    wide = ir.VectorType(INT32, size)
    products = builder.mul(builder.sext(a, wide), builder.sext(b, wide))
    even = select_elements(builder, products, range(0, size, 2))
    odd = select_elements(builder, products, range(1, size, 2))
    return builder.add(even, odd)


def _for_blocks(builder: Any, width: Any, sizes: tuple[int, ...], emit_block: Callable[[Any, int], None]) -> None:
    """Emit loops that cover `width` columns with blocks. `emit_block` takes a block's first column and its size."""
    start = INT64(0)
    for size in sizes:
        blocks = builder.udiv(builder.sub(width, start), INT64(size))
        with cgutils.for_range(builder, blocks) as loop:
            emit_block(builder.add(start, builder.mul(loop.index, INT64(size))), size)
        start = builder.add(start, builder.mul(blocks, INT64(size)))


def _lower_append_run(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    values, start, stop, origin, array, first_count, _ = unpack_arrays(context, builder, signature, arguments)
    size = SPARE_NUMBERS
    integers = ir.VectorType(INT32, size)
    compress_type = ir.FunctionType(integers, [integers, ir.VectorType(ir.IntType(1), size), integers])
    compress = cgutils.get_or_insert_function(
        builder.module, compress_type, f"llvm.experimental.vector.compress.v{size}i32"
    )

    def repeated(number: Any) -> Any:
        return broadcast(builder, builder.trunc(number, INT32), size)

    count = cgutils.alloca_once(builder, INT64)
    builder.store(first_count, count)
    with cgutils.for_range_slice(builder, start, stop, INT64(size)) as (base, _):
        places = builder.add(repeated(base), integers(list(range(size))))
        loaded = load_vector(builder, values.data, base, INT32, size)
        is_inside = builder.icmp_signed("<", places, repeated(stop))
        is_wanted = builder.and_(is_inside, builder.icmp_signed(">=", loaded, integers(None)))
        offsets = builder.sub(places, repeated(origin))
        is_before = builder.icmp_signed("<", offsets, integers(None))
        distances = builder.select(is_before, builder.sub(integers(None), offsets), offsets)
        wanted = builder.call(compress, [builder.add(loaded, distances), is_wanted, integers(ir.Undefined)])
        store_vector(builder, array.data, builder.load(count), wanted)
        added = builder.ctpop(builder.bitcast(is_wanted, ir.IntType(size)))
        builder.store(builder.add(builder.load(count), builder.zext(added, INT64)), count)
    return builder.load(count)


@intrinsic
def append_run(_: Any, values: Any, start: Any, stop: Any, origin: Any, array: Any, count: Any, lane: Any) -> Any:
    number = types.int64
    return number(values, number, number, number, array, number, number), _lower_append_run


class _FloatColumns:
    """The sums of some columns of int8 rows, each times a float32 weight."""

    WEIGHT = FLOAT

    def __init__(self, builder: Any, size: int) -> None:
        self._builder = builder
        self._total = _Sum(builder, FLOAT, size)

    def add(self, values: Any, weight: Any) -> None:
        kind = self._total.type
        self._total.add_product(self._builder.sitofp(values, kind), broadcast(self._builder, weight, kind.count))

    def floats(self) -> Any:
        return self._total.value()


class _IntegerColumns:
    """Like `_FloatColumns`, with weights that are integers. Products of pairs take half as many instructions."""

    WEIGHT = INT32

    def __init__(self, builder: Any, size: int) -> None:
        self._builder = builder
        self._size = size
        self._even = _Sum(builder, INT32, size // 2)
        self._odd = _Sum(builder, INT32, size // 2)

    def add(self, values: Any, weight: Any) -> None:
        builder = self._builder
        shorts = ir.VectorType(INT16, self._size)
        wide_values = builder.sext(values, shorts)
        # As a pair of int16, a weight is (weight, 0), which picks the even columns. Swapped, it picks the odd ones.
        swapped = builder.or_(builder.shl(weight, INT32(16)), builder.lshr(weight, INT32(16)))
        for total, pair in ((self._even, weight), (self._odd, swapped)):
            pairs = builder.bitcast(broadcast(builder, pair, self._size // 2), shorts)
            total.add(_pair_products(builder, wide_values, pairs))

    def floats(self) -> Any:
        places = [column // 2 + column % 2 * self._size // 2 for column in range(self._size)]
        mask = ir.VectorType(INT32, self._size)(places)
        in_order = self._builder.shuffle_vector(self._even.value(), self._odd.value(), mask)
        return self._builder.sitofp(in_order, ir.VectorType(FLOAT, self._size))


def _lower_add_weighted_rows(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    table, entries, count, weights, width, _, out, start = unpack_arrays(context, builder, signature, values)
    has_floats = signature.args[3].dtype == types.float32
    columns_type = _FloatColumns if has_floats else _IntegerColumns
    squares = cgutils.alloca_once_value(builder, FLOAT(0))

    def emit_block(column: Any, block_size: int) -> None:
        size = min(block_size, VECTOR_SIZE if has_floats else 2 * VECTOR_SIZE)
        sums = {offset: columns_type(builder, size) for offset in range(0, block_size, size)}
        with cgutils.for_range(builder, count) as loop:
            entry = _int32_at(builder, entries, loop.index)
            row = _row_data(builder, table, builder.lshr(entry, INT64(WEIGHT_BITS)))
            block = builder.gep(row, [column])
            weight_place = builder.and_(entry, INT64(2**WEIGHT_BITS - 1))
            weight = builder.load(pointer_to(builder, weights.data, weight_place, columns_type.WEIGHT))
            for offset, total in sums.items():
                total.add(load_vector(builder, block, INT64(offset), INT8, size), weight)
        block_squares = _Sum(builder, FLOAT, size)
        block_out = builder.gep(out.data, [builder.add(start, column)])
        for offset, total in sums.items():
            floats = total.floats()
            store_vector(builder, block_out, INT64(offset), floats)
            block_squares.add_product(floats, floats)
        more = reduce_vector(builder, block_squares.value(), ir.IRBuilder.fadd)
        builder.store(builder.fadd(builder.load(squares), more), squares)

    _for_blocks(builder, width, WEIGHTED_BLOCKS, emit_block)
    return builder.load(squares)


@intrinsic
def add_weighted_rows(
    _: Any, table: Any, entries: Any, count: Any, weights: Any, width: Any, lane: Any, out: Any, start: Any
) -> Any:
    number = types.int64
    return types.float32(table, entries, number, weights, number, number, out, number), _lower_add_weighted_rows


def _lower_add_rows(context: Any, builder: Any, signature: Any, values: Any) -> None:
    table, rows, count, _, out = unpack_arrays(context, builder, signature, values)

    def emit_block(column: Any, block_size: int) -> None:
        sums = {offset: _Sum(builder, INT16, DOT_STEP) for offset in range(0, block_size, DOT_STEP)}
        with cgutils.for_range(builder, count) as loop:
            block = builder.gep(_row_data(builder, table, _int32_at(builder, rows, loop.index)), [column])
            for offset, total in sums.items():
                total.add(builder.sext(load_vector(builder, block, INT64(offset), INT8, DOT_STEP), total.type))
        for offset, total in sums.items():
            floats = builder.sitofp(total.value(), ir.VectorType(FLOAT, DOT_STEP))
            store_vector(builder, out.data, builder.add(column, INT64(offset)), floats)

    _for_blocks(builder, _width(builder, table), BLOCKS, emit_block)


@intrinsic
def add_rows(_: Any, table: Any, rows: Any, count: Any, lane: Any, out: Any) -> Any:
    return types.void(table, rows, types.int64, types.int64, out), _lower_add_rows


def _dot(builder: Any, width: Any, element: Any, size: int, add_step: Callable[[_Sum, Any], None]) -> Any:
    """Emit a dot product. `add_step` adds the products of DOT_STEP columns, from a given one on, to a sum.

    Each step of a block has a sum of its own, so that none waits for the one before.
    """
    sums = [_Sum(builder, element, size) for _ in range(BLOCKS[0] // DOT_STEP)]

    def emit_block(column: Any, block_size: int) -> None:
        for step in range(block_size // DOT_STEP):
            add_step(sums[step], builder.add(column, INT64(step * DOT_STEP)))

    _for_blocks(builder, width, BLOCKS, emit_block)
    add = ir.IRBuilder.fadd if element == FLOAT else ir.IRBuilder.add
    total = sums[0].value()
    for other in sums[1:]:
        total = add(builder, total, other.value())
    return reduce_vector(builder, total, add)


def _lower_dot_floats(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    table, row, vector, _ = unpack_arrays(context, builder, signature, values)
    row_data = _row_data(builder, table, row)

    def add_step(total: _Sum, column: Any) -> None:
        factors = load_vector(builder, vector.data, column, FLOAT, DOT_STEP)
        total.add_product(_floats_from_bytes(builder, row_data, column, DOT_STEP), factors)

    return _dot(builder, _width(builder, table), FLOAT, DOT_STEP, add_step)


@intrinsic
def dot_floats(_: Any, table: Any, row: Any, vector: Any, lane: Any) -> Any:
    return types.float32(table, types.int64, vector, types.int64), _lower_dot_floats


def _lower_dot_integers(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    left, left_row, right, right_row, _ = unpack_arrays(context, builder, signature, values)
    left_data = _row_data(builder, left, left_row)
    right_data = _row_data(builder, right, right_row)

    def add_step(total: _Sum, column: Any) -> None:
        a = load_vector(builder, left_data, column, INT16, DOT_STEP)
        b = load_vector(builder, right_data, column, INT16, DOT_STEP)
        total.add(_pair_products(builder, a, b))

    return builder.sitofp(_dot(builder, _width(builder, left), INT32, DOT_STEP // 2, add_step), FLOAT)


@intrinsic
def dot_integers(_: Any, left: Any, left_row: Any, right: Any, right_row: Any, lane: Any) -> Any:
    return types.float32(left, types.int64, right, types.int64, types.int64), _lower_dot_integers


def _tile_block(context: Any) -> tuple[int, int]:
    """How many columns of a tile one pass takes, so that its sums fit in the registers; and how many fill one."""
    _, _, features = context.codegen().magic_tuple()
    if "+avx512bw" in features:
        return 64, 16
    if "+avx2" in features:
        return 16, 8
    return 8, 4


def _lower_multiply_tile(context: Any, builder: Any, signature: Any, values: Any) -> None:
    left, rows, panels, panel, _, out = unpack_arrays(context, builder, signature, values)
    block_size, size = _tile_block(context)
    offsets = range(0, block_size, size)
    pairs = builder.extract_value(panels.shape, 1)
    panel_data = builder.gep(panels.data, [builder.mul(panel, builder.mul(pairs, INT64(2 * TILE_COLUMNS)))])
    row_data = [_row_data(builder, left, _int32_at(builder, rows, INT64(row))) for row in range(TILE_ROWS)]

    with cgutils.for_range_slice(builder, INT64(0), INT64(TILE_COLUMNS), INT64(block_size)) as (column, _):
        sums = {(row, offset): _Sum(builder, INT32, size) for row in range(TILE_ROWS) for offset in offsets}
        with cgutils.for_range(builder, pairs) as loop:
            place = builder.add(builder.mul(loop.index, INT64(TILE_COLUMNS)), column)
            block = builder.gep(panel_data, [builder.mul(place, INT64(2))])
            weights = {offset: load_vector(builder, block, INT64(2 * offset), INT16, 2 * size) for offset in offsets}
            for row in range(TILE_ROWS):
                # Two neighboring numbers of the row are read as one int32, and repeated for every column.
                pair = builder.load(pointer_to(builder, row_data[row], builder.mul(loop.index, INT64(2)), INT32))
                repeated = builder.bitcast(broadcast(builder, pair, size), ir.VectorType(INT16, 2 * size))
                for offset in offsets:
                    sums[row, offset].add(_pair_products(builder, repeated, weights[offset]))
        for (row, offset), total in sums.items():
            floats = builder.sitofp(total.value(), ir.VectorType(FLOAT, size))
            store_vector(builder, out.data, builder.add(column, INT64(row * TILE_COLUMNS + offset)), floats)


@intrinsic
def multiply_tile(_: Any, left: Any, rows: Any, panels: Any, panel: Any, lane: Any, out: Any) -> Any:
    return types.void(left, rows, panels, types.int64, types.int64, out), _lower_multiply_tile

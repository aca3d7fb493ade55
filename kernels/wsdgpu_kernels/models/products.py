"""Matrix products in integers. They are exact, so a row's result does not depend on what else is in its batch."""

import math

from wsdgpu_kernels.kernel import F32, I64, F32x2, I16x2, I16x3, float32, int32, per_warp, uint64
from wsdgpu_kernels.primitives import (
    TILE_COLUMNS,
    TILE_ROWS,
    load,
    multiply_add,
    multiply_tile,
    pack_size,
    pack_sum,
    prefetch_run,
    shared_array,
    splat,
    store,
    sync,
    warp_sum,
    where_positive,
)

TILE_SIZE = TILE_ROWS * TILE_COLUMNS
# The Euclidean length that `quantize` gives a row. Its dot product with a row up to twice as long fits in int32.
ROW_LENGTH = 32_000
HALF = float32(0.5)
LEAST_SQUARE = float32(1e-20)


@per_warp
def multiply(
    tile: int, lane: int, lanes: int, left: I16x2, order: I64, matrix_of: I64, panels: I16x3, out: F32x2
) -> None:
    """Multiply TILE_ROWS rows, each by one of several matrices. It is fastest if equal matrices stand together.

    left [any, depth]: the rows.
    order [rows]: which row of `left` goes to each row of `out`.
    matrix_of [rows]: which matrix it is multiplied by.
    panels [matrices * columns / TILE_COLUMNS, depth / 2, 2 * TILE_COLUMNS]: as `multiply_tile` takes them.
    out [rows, columns]: gets the products.
    """
    rows = shared_array(TILE_ROWS, int32)
    sums = shared_array(TILE_SIZE, float32)
    top = tile * TILE_ROWS
    bottom = min(top + TILE_ROWS, len(order))
    for place in range(lane, TILE_ROWS, lanes):
        rows[place] = order[min(top + place, bottom - 1)]
    for row in range(bottom, min(bottom + TILE_ROWS, len(order))):
        prefetch_run(left, order[row] * left.shape[1], left.shape[1])
    panel_count = out.shape[1] // TILE_COLUMNS
    for panel in range(panel_count):
        for row in range(top, bottom):
            if row == top or matrix_of[row] != matrix_of[row - 1]:
                sync()
                multiply_tile(left, rows, panels, matrix_of[row] * panel_count + panel, lane, sums)
                sync()
            out_start = row * out.shape[1] + panel * TILE_COLUMNS
            for k in range(lane * pack_size(), TILE_COLUMNS, lanes * pack_size()):
                store(out, out_start + k, load(sums, (row - top) * TILE_COLUMNS + k))


@per_warp
def quantize(row: int, lane: int, lanes: int, values: F32x2, out: I16x2, steps: F32) -> None:
    """Scale a row to ROW_LENGTH, and round it to integers.

    values [rows, at least columns]: the rows. Further columns are left out.
    out [rows, columns]: gets the integers.
    steps [rows]: gets the value that 1 stands for.
    """
    start = row * values.shape[1]
    width = out.shape[1]
    squares = splat(float32(0))
    for k in range(lane * pack_size(), width, lanes * pack_size()):
        pack = load(values, start + k)
        squares = multiply_add(pack, pack, squares)
    length = float32(math.sqrt(max(warp_sum(pack_sum(squares)), LEAST_SQUARE)))
    scale = float32(ROW_LENGTH) / length
    for k in range(lane * pack_size(), width, lanes * pack_size()):
        scaled = load(values, start + k) * scale
        store(out, row * width + k, scaled + where_positive(scaled, splat(HALF), splat(-HALF)))
    if lane == 0:
        steps[uint64(row)] = length / float32(ROW_LENGTH)

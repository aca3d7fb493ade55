"""Laying each classifier's training rows out in tiles, for the solver in `dual.py`.

Rows are dealt to tiles at random, once, when they join. Each pass shuffles the tiles and the rows within each, so the
dot products of a tile's rows serve every pass and every later fit.
"""

from typing import Any, NamedTuple

from wsdgpu_kernels.core.hashing import below, mix
from wsdgpu_kernels.kernel import F32, I64, int64, per_block, uint32, uint64
from wsdgpu_kernels.learners.linear import ZERO, Matrix, Subsets, value_at, value_totals
from wsdgpu_kernels.primitives import sync, warp_size, warp_sum

TILE_ROWS = 32
TILE_PAIRS = TILE_ROWS * TILE_ROWS
# A block multiplies this many rows with the earlier ones of their tile.
STRIP_ROWS = 4


class Tiles(NamedTuple):
    """The training rows of some classifiers. A classifier's places begin at a multiple of TILE_ROWS."""

    start: I64  # [classifiers] the first place of each
    count: I64  # [classifiers] how many rows each has
    fitted: I64  # [classifiers] how many of those earlier fits have seen
    rows: I64  # [places] the matrix row at each place
    norm: F32  # [places] the row's squared length
    private_norm: F32  # [places] the part of that from columns which no other row has
    mass: F32  # [places] the sum of the row's targets
    products: F32  # [places * TILE_ROWS] the row's dot products with the earlier rows of its tile. Empty on the CPU


class Order(NamedTuple):
    """A shuffled order of the `size` places from `start` on, which all lie in one tile."""

    start: int
    size: int
    stride: int
    shift: int


def coprime_step(count: int, key: int) -> int:
    """Return a random step that reaches each of `count` places once. Taking such steps shuffles without any state."""
    step = below(key, count)
    while True:
        divisor, rest = step, count
        while rest:
            divisor, rest = rest, divisor % rest
        if divisor == 1:
            return step
        step += 1


def shuffled(start: int, stop: int, key: int) -> Order:
    """Return a random order of some places. Rows that always came in the same order would converge slowly."""
    count = stop - start
    return Order(start, count, coprime_step(count, key), below(mix(key, 1), count))


def place_at(order: Order, turn: int) -> int:
    """Return the place that comes at some turn."""
    return order.start + int64(uint32(order.shift + turn * order.stride) % uint32(order.size))


@per_block
def add_rows(
    job: int, lane: int, lanes: int, matrix: Matrix, subsets: Subsets, width: I64, target_offset: I64, tiles: Tiles
) -> None:
    """Append, in shuffled order, the rows of a classifier's subset that it does not have yet.

    width [classifiers]: the padded number of classes of each.
    target_offset [classifiers]: of its own targets, from the start of each row's.
    """
    fitted = tiles.count[job]
    new_rows = max(subsets.stop[job] - subsets.start[job] - fitted, 0)
    sync()
    if lane == 0:
        tiles.fitted[job] = fitted
        tiles.count[job] = fitted + new_rows
    if new_rows == 0:
        return
    step = coprime_step(new_rows, mix(fitted, new_rows))
    for number in range(lane, new_rows, lanes):
        row = subsets.rows[subsets.start[job] + fitted + number * step % new_rows]
        place = tiles.start[job] + fitted + number
        row_end = matrix.row_start[row + 1]
        mass = ZERO
        for sense in range(width[job]):
            mass += matrix.targets[matrix.first_target[row] + target_offset[job] + sense]
        tiles.rows[place] = row
        tiles.norm[place] = value_totals(matrix, matrix.row_start[row], row_end)[1] + matrix.dense_norm[row]
        tiles.private_norm[place] = value_totals(matrix, matrix.row_stop[row], row_end)[1]
        tiles.mass[place] = mass


def dot_product(matrix: Matrix, row: int, other: int, lane: int) -> Any:
    """Return the dot product of two different rows. The lanes of a warp share the first row's columns."""
    product = ZERO
    for column in range(lane, matrix.dense.shape[1], warp_size()):
        product += matrix.dense[uint64(row), uint64(column)] * matrix.dense[uint64(other), uint64(column)]
    for at in range(matrix.row_start[row] + lane, matrix.row_stop[row], warp_size()):
        sparse_column = int64(matrix.columns[uint64(at)])
        for other_at in range(matrix.row_start[other], matrix.row_stop[other]):
            if int64(matrix.columns[uint64(other_at)]) == sparse_column:
                product += value_at(matrix, at) * value_at(matrix, other_at)
    return warp_sum(product)


@per_block
def multiply_rows(strip: int, lane: int, lanes: int, matrix: Matrix, job_of_tile: I64, tiles: Tiles) -> None:
    """Fill in `tiles.products` for a strip's new rows. A warp takes a pair of rows. `job_of_tile` is [tiles]."""
    tile = strip * STRIP_ROWS // TILE_ROWS
    job = job_of_tile[tile]
    top = tile * TILE_ROWS
    first_new = max(tiles.start[job] + tiles.fitted[job], strip * STRIP_ROWS)
    stop = min(tiles.start[job] + tiles.count[job], (strip + 1) * STRIP_ROWS)
    for place in range(first_new, stop):
        for earlier in range(top + lane // warp_size(), place, lanes // warp_size()):
            product = dot_product(matrix, tiles.rows[place], tiles.rows[earlier], lane % warp_size())
            if lane % warp_size() == 0:
                tiles.products[place * TILE_ROWS + earlier - top] = product

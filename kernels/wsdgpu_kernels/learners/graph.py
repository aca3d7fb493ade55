"""Finding each row's nearest neighbors among its word's rows, and averaging over them.

Cosines are computed in integers, so both devices find the same neighbors, whatever else is in the batch.
"""

import math
from typing import NamedTuple

from wsdgpu_kernels.kernel import F32, I64, F32x2, I16x2, I16x3, I64x2, float32, int32, per_warp, uint64
from wsdgpu_kernels.models.products import HALF, LEAST_SQUARE, ROW_LENGTH, TILE_SIZE
from wsdgpu_kernels.primitives import (
    TILE_COLUMNS,
    TILE_ROWS,
    load,
    multiply_add,
    multiply_tile,
    pack_size,
    pack_sum,
    shared_array,
    splat,
    store,
    sync,
    warp_sum,
    where_positive,
)

NO_NEIGHBOR = -1
# One problem of `find_nearest` is this many rows, which then share each panel while it is in the cache.
STRIP_ROWS = 4 * TILE_ROWS


class Search(NamedTuple):
    """Where each word's rows and candidates are. Its candidates are its first rows."""

    first_row: I64  # [words + 1]
    candidates: I64  # [words] how many
    first_panel: I64  # [words] in `panels`
    wanted: I64  # [words] how many neighbors a row gets
    directions: I16x2  # [rows, columns] each row less its word's mean, at the length ROW_LENGTH
    panels: I16x3  # [panels, columns / 2, 2 * TILE_COLUMNS] the candidates' directions, as `multiply_tile` takes them


@per_warp
def lay_out(item: int, lane: int, lanes: int, block: F32x2, rows: I64, word: I64, means: F32x2, search: Search) -> None:
    """Write one row's direction and, if it is a candidate, its column of a panel.

    block [rows, at least columns]: the features.
    rows, word [items]: each item's row and word.
    means [words, at least columns]: what is taken off each word's rows.
    """
    row = rows[item]
    own = word[item]
    width = search.directions.shape[1]
    start = row * block.shape[1]
    mean_start = own * means.shape[1]
    squares = splat(float32(0))
    for k in range(lane * pack_size(), width, lanes * pack_size()):
        centered = load(block, start + k) - load(means, mean_start + k)
        squares = multiply_add(centered, centered, squares)
    scale = float32(ROW_LENGTH) / float32(math.sqrt(max(warp_sum(pack_sum(squares)), LEAST_SQUARE)))
    for k in range(lane * pack_size(), width, lanes * pack_size()):
        scaled = (load(block, start + k) - load(means, mean_start + k)) * scale
        store(search.directions, row * width + k, scaled + where_positive(scaled, splat(HALF), splat(-HALF)))
    sync()
    place = row - search.first_row[own]
    if place < search.candidates[own]:
        direction = search.directions[row]
        panel = search.panels[search.first_panel[own] + place // TILE_COLUMNS]
        column = 2 * (place % TILE_COLUMNS)
        for pair in range(lane, width // 2, lanes):
            panel[uint64(pair), uint64(column)] = direction[uint64(2 * pair)]
            panel[uint64(pair), uint64(column + 1)] = direction[uint64(2 * pair + 1)]


def insert_neighbor(neighbors: I64, closeness: F32, count: int, neighbor: int, value: float) -> None:
    """Put a neighbor into a list of `count` that is sorted by falling closeness, and drop the last."""
    place = count - 1
    while place > 0 and closeness[place - 1] < value:
        closeness[place] = closeness[place - 1]
        neighbors[place] = neighbors[place - 1]
        place -= 1
    closeness[place] = value
    neighbors[place] = neighbor


@per_warp
def find_nearest(
    strip: int, lane: int, lanes: int, search: Search, top: I64, word: I64, neighbors: I64x2, closeness: F32x2
) -> None:
    """Find the nearest candidates of STRIP_ROWS rows of one word. Of equally near ones, the first wins.

    top, word [strips]: each strip's first row, and its word.
    neighbors [rows, most neighbors]: must hold NO_NEIGHBOR, and gets row numbers, the nearest first.
    closeness [rows, most neighbors]: must hold zeros, so that only rows with a positive cosine become neighbors.
    """
    rows = shared_array(TILE_ROWS, int32)
    products = shared_array(TILE_SIZE, float32)
    own = word[strip]
    wanted = search.wanted[own]
    bottom = min(top[strip] + STRIP_ROWS, search.first_row[own + 1])
    for passed in range(0, search.candidates[own], TILE_COLUMNS):
        panel = search.first_panel[own] + passed // TILE_COLUMNS
        first_candidate = search.first_row[own] + passed
        columns = min(search.candidates[own] - passed, TILE_COLUMNS)
        for tile_top in range(top[strip], bottom, TILE_ROWS):
            for place in range(lane, TILE_ROWS, lanes):
                rows[place] = min(tile_top + place, bottom - 1)
            sync()
            multiply_tile(search.directions, rows, search.panels, panel, lane, products)
            sync()
            for place in range(lane, min(bottom - tile_top, TILE_ROWS), lanes):
                row = tile_top + place
                for column in range(columns):
                    value = products[uint64(place * TILE_COLUMNS + column)]
                    if value > closeness[uint64(row), uint64(wanted - 1)] and first_candidate + column != row:
                        insert_neighbor(neighbors[row], closeness[row], wanted, first_candidate + column, value)
            sync()


@per_warp
def average_neighbors(
    item: int, lane: int, lanes: int, rows: I64, neighbors: I64x2, own: F32x2, others: F32x2, share: float, out: F32x2
) -> None:
    """Mix a row of `own` with the mean of its neighbors' rows of `others`, which counts for `share`.

    rows [items]: each item's row. A row with no neighbor is copied.
    neighbors [rows, most neighbors]: as `find_nearest` left it.
    own, others [rows, columns]: with a multiple of WIDEST_PACK columns.
    out [items, columns]: gets the mixtures.
    """
    row = rows[item]
    width = out.shape[1]
    count = 0
    while count < neighbors.shape[1] and neighbors[row, count] != NO_NEIGHBOR:
        count += 1
    own_weight = float32(1 - share) if count else float32(1)
    neighbor_weight = float32(share) / float32(max(count, 1))
    for k in range(lane * pack_size(), width, lanes * pack_size()):
        total = splat(float32(0))
        for place in range(count):
            total += load(others, neighbors[uint64(row), uint64(place)] * width + k)
        store(out, item * width + k, load(own, row * width + k) * own_weight + total * neighbor_weight)

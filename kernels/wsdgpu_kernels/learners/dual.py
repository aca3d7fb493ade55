"""Maxent and the linear SVM, by coordinate ascent on their duals.

The weights are the sum of the rows, each times its dual values. Rows that join later start from zero duals, so a fit
goes on from where the last one ended. Both losses have an L2 penalty and no intercept. The SVM is one-against-the-rest
with the squared hinge.

A *step* takes as many rows of a tile as there are teams of lanes: 32 on the GPU, and one on the CPU. The teams score
their rows at once. One warp then updates the rows' duals in turn, and corrects each score for the updates before it by
the rows' dot products. Last, all lanes add the changes to the weights. That is exactly a row at a time.
"""

from typing import Any, NamedTuple

from wsdgpu_kernels.core.hashing import below, mix, scramble
from wsdgpu_kernels.core.lanes import team_of
from wsdgpu_kernels.kernel import F32, I64, float32, int64, per_block, uint64
from wsdgpu_kernels.learners.linear import ABSENT, ZERO, Matrix, binary_stop, row_scores
from wsdgpu_kernels.learners.losses import (
    LEAST_PROBABILITY,
    magnitude,
    solve_distribution,
    start_distribution,
    svm_dual,
)
from wsdgpu_kernels.learners.tiles import TILE_PAIRS, TILE_ROWS, Order, Tiles, coprime_step, place_at, shuffled
from wsdgpu_kernels.primitives import (
    WIDEST_PACK,
    add_to,
    load,
    maximum,
    pack_max,
    pack_size,
    pack_sum,
    shared_array,
    splat,
    store,
    sync,
    warp_size,
    warp_sum,
    where_positive,
)

MAXENT, SVM = range(2)
MOST_PASSES = 1000
# An update is skipped if it would move its row's scores by less than this share of the tolerance.
NEGLIGIBLE = float32(0.25)

# The work array has two rows of class values for maxent's Newton steps, and then four for each row of a step.
DISTRIBUTION, RESIDUALS, NEWTON_PARTS = range(3)
SCORES, DUALS, TARGETS, CHANGES, ROW_PARTS = range(5)
SHARED_WORK = (NEWTON_PARTS + ROW_PARTS) * 1024
CHANGED_ROWS, MOVED, OUTCOMES = range(3)


class Problems(NamedTuple):
    """What each block fits: all the classes of a maxent classifier, or eight of an SVM. All arrays are [problems]."""

    job: I64  # whose rows it takes
    loss: I64  # MAXENT or SVM
    c: F32  # the inverse penalty
    tolerance: F32  # a fit ends with a pass that moves its rows' scores by less than this, on average
    target_offset: I64  # of its first class, from the start of each row's targets
    width: I64  # how many classes
    first_weight: I64  # the bias of its first class
    stride: I64  # from one row of weights to the next
    first_dual: I64  # a row of `width` for each place of its tiles. Room for a work array comes just before
    unsettled: F32  # how far new rows have moved their scores since the last pass over all rows
    visits: I64  # how many rows the last fit visited
    updates: I64  # how many of those visits changed a row's duals


class Problem(NamedTuple):
    """One of `Problems`."""

    loss: int
    c: Any
    target_offset: int
    width: int
    first_weight: int
    stride: int
    first_dual: int  # as if its places began at 0 in `Tiles`
    least_shift: Any  # of a row's scores, for its update to be made


class Step(NamedTuple):
    """What the lanes share about the rows of one step."""

    work: F32
    places: I64  # [TILE_ROWS] in the tiles
    rows: I64  # [TILE_ROWS] of the matrix
    norm: F32  # [TILE_ROWS]
    mass: F32  # [TILE_ROWS]
    products: F32  # [TILE_PAIRS] by row and earlier row
    changed: I64  # [TILE_ROWS] the rows whose duals changed
    outcome: F32  # [OUTCOMES] how many those are, and how far that moved their scores


def part_of(problem: Problem, row: int, part: int) -> int:
    """Return where the work array has one part of a step's row."""
    return (NEWTON_PARTS + row * ROW_PARTS + part) * problem.width


def admit_classes(
    lane: int, lanes: int, problem: Problem, matrix: Matrix, rows: I64, is_first_fit: bool, weights: F32
) -> None:
    """Give a bias of zero to the classes of some new rows. A class that has had no row stays ABSENT."""
    team, teams, offset = team_of(lane, lanes)
    if is_first_fit:
        for k in range(lane * pack_size(), problem.width, lanes * pack_size()):
            store(weights, problem.first_weight + k, splat(ABSENT))
    sync()
    for number in range(team, len(rows), teams):
        for k in range(offset, problem.width, WIDEST_PACK):
            target = load(matrix.targets, matrix.first_target[rows[number]] + problem.target_offset + k)
            if pack_max(target) > ZERO:
                bias = problem.first_weight + k
                store(weights, bias, where_positive(target, splat(ZERO), load(weights, bias)))
    sync()


def score_rows(
    lane: int,
    lanes: int,
    problem: Problem,
    matrix: Matrix,
    tiles: Tiles,
    order: Order,
    first_turn: int,
    count: int,
    weights: F32,
    duals: F32,
    step: Step,
) -> None:
    """Score the `count` rows from `first_turn` on, and fetch all else that their updates need."""
    team, _, offset = team_of(lane, lanes)
    if team >= count:
        return
    place = place_at(order, first_turn + team)
    row = tiles.rows[place]
    if offset == 0:
        step.places[team] = place
        step.rows[team] = row
        step.norm[team] = tiles.norm[place]
        step.mass[team] = tiles.mass[place]
    for earlier in range(offset, team, WIDEST_PACK):
        other = place_at(order, first_turn + earlier)
        pair = max(place, other) * TILE_ROWS + min(place, other) % TILE_ROWS
        step.products[team * TILE_ROWS + earlier] = tiles.products[pair]
    for k in range(offset, problem.width, WIDEST_PACK):
        dual = load(duals, problem.first_dual + place * problem.width + k)
        target = load(matrix.targets, matrix.first_target[row] + problem.target_offset + k)
        # The weights of a row's private columns are not stored, as they are just its duals.
        private_score = tiles.private_norm[place] * dual
        score = row_scores(matrix, row, weights, problem.first_weight + k, problem.stride) + private_score
        store(step.work, part_of(problem, team, SCORES) + k, score)
        store(step.work, part_of(problem, team, DUALS) + k, dual)
        store(step.work, part_of(problem, team, TARGETS) + k, target)


def best_maxent_changes(problem: Problem, step: Step, row: int, classes: Any, is_new: bool) -> None:
    """Write the changes that give a row its best duals. Those are `c * (targets - mass * q)` for a distribution q."""
    work = step.work
    scores = part_of(problem, row, SCORES)
    duals = part_of(problem, row, DUALS)
    targets = part_of(problem, row, TARGETS)
    q = DISTRIBUTION * problem.width
    mass = step.mass[row]
    stiffness = problem.c * mass * step.norm[row]
    if is_new:
        start_distribution(work, scores, q, classes)
    for k in range(classes[0], classes[1], classes[2]):
        old_q = (load(work, targets + k) - load(work, duals + k) / problem.c) / mass
        store(work, scores + k, load(work, scores + k) + stiffness * old_q)
        if not is_new:
            store(work, q + k, maximum(old_q, splat(LEAST_PROBABILITY)))
    solve_distribution(work, scores, q, RESIDUALS * problem.width, classes, stiffness)
    for k in range(classes[0], classes[1], classes[2]):
        best = problem.c * (load(work, targets + k) - mass * load(work, q + k))
        store(work, part_of(problem, row, CHANGES) + k, best - load(work, duals + k))


def best_svm_changes(problem: Problem, step: Step, row: int, classes: Any) -> None:
    """Write the changes that give a row its best duals."""
    for k in range(classes[0], classes[1], classes[2]):
        dual = load(step.work, part_of(problem, row, DUALS) + k)
        target = load(step.work, part_of(problem, row, TARGETS) + k)
        others = load(step.work, part_of(problem, row, SCORES) + k) - step.norm[row] * dual
        best = svm_dual(others, target, step.mass[row], step.norm[row], problem.c)
        store(step.work, part_of(problem, row, CHANGES) + k, best - dual)


def correct_scores(problem: Problem, step: Step, row: int, classes: Any) -> None:
    """Add to a row's scores what the changes to the step's earlier rows will add once they are in the weights."""
    for k in range(classes[0], classes[1], classes[2]):
        score = load(step.work, part_of(problem, row, SCORES) + k)
        for earlier in range(row):
            change = load(step.work, part_of(problem, earlier, CHANGES) + k)
            score += change * step.products[row * TILE_ROWS + earlier]
        store(step.work, part_of(problem, row, SCORES) + k, score)


def update_duals(lane: int, problem: Problem, step: Step, count: int, is_new: bool, duals: F32) -> None:
    """Give each row of a step its best duals in turn, and note which changed. One warp does this."""
    classes = lane * pack_size(), problem.width, warp_size() * pack_size()
    changed = 0
    moved = ZERO
    for row in range(count):
        changes = part_of(problem, row, CHANGES)
        shift = ZERO
        if step.mass[row] > ZERO and step.norm[row] > ZERO:
            correct_scores(problem, step, row, classes)
            if problem.loss == MAXENT:
                best_maxent_changes(problem, step, row, classes, is_new)
            else:
                best_svm_changes(problem, step, row, classes)
            total_change = splat(ZERO)
            for k in range(classes[0], classes[1], classes[2]):
                total_change += magnitude(load(step.work, changes + k))
            shift = warp_sum(pack_sum(total_change)) * step.norm[row]
        is_made = shift > problem.least_shift
        for k in range(classes[0], classes[1], classes[2]):
            if is_made:
                dual = load(step.work, part_of(problem, row, DUALS) + k) + load(step.work, changes + k)
                store(duals, problem.first_dual + step.places[row] * problem.width + k, dual)
            else:
                store(step.work, changes + k, splat(ZERO))
        if is_made:
            if lane == 0:
                step.changed[changed] = row
            changed += 1
            moved += shift
    if lane == 0:
        step.outcome[CHANGED_ROWS] = changed
        step.outcome[MOVED] = moved


def add_dense_changes(
    lane: int, lanes: int, problem: Problem, matrix: Matrix, step: Step, count: int, weights: F32
) -> None:
    """Add the changes of a step's rows to the weights of the dense columns. Each team takes some columns."""
    team, teams, offset = team_of(lane, lanes)
    for k in range(offset, problem.width, WIDEST_PACK):
        # With the first row outside the loops, the CPU keeps all of its step in registers.
        first_row = uint64(step.rows[0])
        first_change = load(step.work, part_of(problem, 0, CHANGES) + k)
        for column in range(team, matrix.dense.shape[1], teams):
            total = first_change * matrix.dense[first_row, uint64(column)]
            for row in range(1, min(count, teams)):
                change = load(step.work, part_of(problem, row, CHANGES) + k)
                total += change * matrix.dense[uint64(step.rows[row]), uint64(column)]
            add_to(weights, problem.first_weight + (1 + column) * problem.stride + k, total)


def add_sparse_changes(
    lane: int, lanes: int, problem: Problem, matrix: Matrix, step: Step, row: int, weights: F32
) -> None:
    """Add the changes of one row of a step to the weights of its sparse columns. Each team takes some columns."""
    team, teams, offset = team_of(lane, lanes)
    start = matrix.row_start[step.rows[row]]
    middle = binary_stop(matrix, step.rows[row])
    stop = matrix.row_stop[step.rows[row]]
    for k in range(offset, problem.width, WIDEST_PACK):
        change = load(step.work, part_of(problem, row, CHANGES) + k)
        first = problem.first_weight + (1 + matrix.dense.shape[1]) * problem.stride + k
        for at in range(start + team, middle, teams):
            add_to(weights, first + problem.stride * int64(matrix.columns[uint64(at)]), change)
        for at in range(middle + team, stop, teams):
            column = int64(matrix.columns[uint64(at)])
            add_to(weights, first + problem.stride * column, change * matrix.values[uint64(at)])


def visit_tile(
    lane: int,
    lanes: int,
    problem: Problem,
    matrix: Matrix,
    tiles: Tiles,
    order: Order,
    is_new: bool,
    weights: F32,
    duals: F32,
    step: Step,
) -> tuple[int, Any]:
    """Visit some rows of one tile. Return how many changed, and how far that moved their scores."""
    teams = team_of(lane, lanes)[1]
    rows_that_fit = (len(step.work) // problem.width - NEWTON_PARTS) // ROW_PARTS
    step_rows = min(teams, max(rows_that_fit, 1))
    updates = 0
    moved = ZERO
    for first_turn in range(0, order.size, step_rows):
        count = min(step_rows, max(order.size - first_turn, 1))
        score_rows(lane, lanes, problem, matrix, tiles, order, first_turn, count, weights, duals, step)
        sync()
        if lane < warp_size():
            update_duals(lane, problem, step, count, is_new, duals)
        sync()
        changed = int64(step.outcome[CHANGED_ROWS])
        updates += changed
        moved += step.outcome[MOVED]
        if changed:
            add_dense_changes(lane, lanes, problem, matrix, step, count, weights)
        for number in range(changed):
            add_sparse_changes(lane, lanes, problem, matrix, step, step.changed[number], weights)
            sync()  # Rows share columns, and floats must be added in a fixed order.
    return updates, moved


@per_block
def fit(
    number: int,
    lane: int,
    lanes: int,
    matrix: Matrix,
    tiles: Tiles,
    problems: Problems,
    weights: F32,
    duals: F32,
) -> None:
    """Fit one problem to its rows, if some are new, until a pass moves their scores by less than its tolerance.

    `weights` and `duals` are laid out as `problems` says, and both are updated in place.
    """
    job = problems.job[number]
    start = tiles.start[job]
    count = tiles.count[job]
    first_new = start + tiles.fitted[job]
    stop = start + count
    width = problems.width[number]
    problem = Problem(
        problems.loss[number],
        problems.c[number],
        problems.target_offset[number],
        width,
        problems.first_weight[number],
        problems.stride[number],
        problems.first_dual[number] - start * width,
        NEGLIGIBLE * problems.tolerance[number],
    )
    work = shared_array(SHARED_WORK, float32)
    places = shared_array(TILE_ROWS, int64)
    rows = shared_array(TILE_ROWS, int64)
    norm = shared_array(TILE_ROWS, float32)
    mass = shared_array(TILE_ROWS, float32)
    products = shared_array(TILE_PAIRS, float32)
    changed = shared_array(TILE_ROWS, int64)
    outcome = shared_array(OUTCOMES, float32)
    least_work = (NEWTON_PARTS + ROW_PARTS) * width
    if least_work > SHARED_WORK:
        work = duals[problems.first_dual[number] - least_work : problems.first_dual[number]]
    step = Step(work, places, rows, norm, mass, products, changed, outcome)

    visits = updates = 0
    unsettled = problems.unsettled[number]
    if first_new < stop:
        admit_classes(lane, lanes, problem, matrix, tiles.rows[first_new:stop], first_new == start, weights)
        for sweep in range(MOST_PASSES):
            is_new = sweep == 0  # The first pass takes the new rows alone.
            first = first_new if is_new else start
            first_tile = first // TILE_ROWS
            tile_count = (stop - 1) // TILE_ROWS - first_tile + 1
            stride = coprime_step(tile_count, mix(sweep, count))
            tile = below(mix(count, sweep + 1), tile_count)
            unsettled = unsettled if is_new else ZERO
            for _ in range(tile_count):
                tile = (tile + stride) % tile_count
                top = (first_tile + tile) * TILE_ROWS
                order = shuffled(max(top, first), min(top + TILE_ROWS, stop), scramble(sweep, tile))
                changed, moved = visit_tile(lane, lanes, problem, matrix, tiles, order, is_new, weights, duals, step)
                updates += changed
                unsettled += moved
            visits += stop - first
            if unsettled <= problems.tolerance[number] * float32(count):
                unsettled = unsettled if is_new else ZERO
                break
    if lane == 0:
        problems.unsettled[number] = unsettled
        problems.visits[number] = visits
        problems.updates[number] = updates

"""Estimates of what launches take on an H100, from costs that were measured on one. These are no measurements.

The costs come from trials on an H100 80GB with numba-cuda 0.30.4 and CuPy 14.2, in which Numba kernels of several
shapes fitted the SVM to rows of 83 sparse features, with and without 1,440 dense columns. A launch lasts as long as
its longest serial chain, so the kernels of fitting have their chains counted here, from their real arguments.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.compiler_report import MOST_REGISTERS, resources_of
from wsdgpu_kernels.kernel import Kernel
from wsdgpu_kernels.learners import dual
from wsdgpu_kernels.learners.tiles import STRIP_ROWS, TILE_ROWS

MICROSECOND = 1e-6
LAUNCH = 137 * MICROSECOND  # with 20 arrays that are wrapped already
REPLAYED_LAUNCH = 1 * MICROSECOND
CUPY_OPERATION = 10 * MICROSECOND
WAIT = 14 * MICROSECOND
TO_GPU_BYTES_PER_SECOND = 6e9  # from pageable memory
TO_HOST_BYTES_PER_SECOND = 12e9
# Not from the trials: a third of the data sheet's bandwidth, as an operation reads and writes more than its result.
OPERATION_BYTES_PER_SECOND = 1e12

# One lane alone scored and updated a row in 19.6 µs, and in 189 µs with the dense columns. That is two accesses each.
SPARSE_ACCESS = 19.6 * MICROSECOND / (2 * 83)
DENSE_ACCESS = (189 - 19.6) * MICROSECOND / (2 * 1440)
# What a row adds to the chain when one warp updates a tile's rows in turn. For the SVM it is a whole visit in the
# trial of tiles. Maxent was not tried, and gets a whole visit by a lone warp that reduces with shuffles.
SVM_UPDATE = 0.64 * MICROSECOND
MAXENT_UPDATE = 2.8 * MICROSECOND
# Other kernels are priced by their time on the CPU. A core visits such a row about this many times as fast as a lane.
CORE_TO_LANE = 130

MULTIPROCESSORS = 132
MOST_RESIDENT_THREADS = 1024  # of one multiprocessor, with blocks of one warp
THREADS = {"thread": 1, "warp": 32, "block": 256}
WARPS = 8
TEAMS = 32
TEAM_CLASSES = 8


def price_launch(kernel: Kernel, count: int, arguments: Any, run: Callable[[], float]) -> tuple[int, float]:
    """Return how many threads of a launch have work, and its estimated seconds. `run` makes and times it."""
    resources = resources_of(kernel)
    resident_blocks = min(MOST_REGISTERS // resources.block_registers, MOST_RESIDENT_THREADS // resources.threads)
    resident_threads = MULTIPROCESSORS * resident_blocks * resources.threads
    if kernel.name in CHAINS:
        chains = CHAINS[kernel.name](run, *arguments)
        threads = int(np.count_nonzero(chains)) * THREADS[kernel.unit]
        at_once = resident_threads // THREADS[kernel.unit]
        return threads, max(chains.max(), chains.sum() / at_once)
    threads = count * THREADS[kernel.unit]
    # A lane does the work of one eighth of a CPU's pack, so a kernel with lanes gains only by its teams.
    side_by_side = min(threads, resident_threads) / (TEAM_CLASSES if kernel.has_lanes else 1)
    return threads, run() * CORE_TO_LANE / side_by_side


def _row_seconds(matrix: Any) -> float:
    """What one lane takes to go over an average row once."""
    features = (matrix.row_stop - matrix.row_start[:-1]).mean()
    return features * SPARSE_ACCESS + matrix.dense.shape[1] * DENSE_ACCESS


def _dual_fit(run: Any, matrix: Any, tiles: Any, problems: Any, *_: Any) -> np.ndarray:
    run()
    update = np.where(problems.loss == dual.MAXENT, MAXENT_UPDATE, SVM_UPDATE)
    scoring_and_adding = 2 * _row_seconds(matrix) * (problems.width / TEAM_CLASSES) / TEAMS
    return problems.visits * (scoring_and_adding + update)


def _multiply_rows(run: Any, matrix: Any, job_of_tile: Any, tiles: Any) -> np.ndarray:
    run()
    job = np.repeat(job_of_tile, TILE_ROWS // STRIP_ROWS)
    top = np.arange(len(job)) * STRIP_ROWS - tiles.start[job]
    new_rows = np.minimum(tiles.count[job], top + STRIP_ROWS) - np.maximum(tiles.fitted[job], top)
    features = (matrix.row_stop - matrix.row_start[:-1]).mean()
    # A warp's lanes share one row, and compare it with the other's columns, which lie side by side as dense ones do.
    pair = (math.ceil(features / 32) * features + matrix.dense.shape[1] / 32) * DENSE_ACCESS
    pairs_of_a_warp = top % TILE_ROWS // WARPS + 1  # for each new row
    return np.maximum(new_rows, 0) * pairs_of_a_warp * pair


def _bayes_fit(run: Any, matrix: Any, subsets: Any, linear: Any, counts: Any, *_: Any) -> np.ndarray:
    new_rows = np.maximum(subsets.stop - subsets.start - counts.rows * counts.are_kept, 0)
    run()
    groups = linear.width / TEAM_CLASSES
    counting = (np.ceil(new_rows / TEAMS) * groups + np.ceil(new_rows / 256)) * _row_seconds(matrix)
    sweeps = 1 if counts.are_kept else 2
    over_columns = sweeps * (linear.columns / TEAMS * groups + np.diff(counts.first_seen) / 256) * SPARSE_ACCESS
    return (counting + over_columns) * (new_rows > 0)


def _score_chunks(run: Any, matrix: Any, trained: Any, tested: Any, scoring: Any, *_: Any) -> np.ndarray:
    run()
    job = scoring.job
    has_work = (trained.stop > trained.start)[job] & (scoring.first_place < (tested.stop - tested.start)[job])
    return has_work * len(scoring.factors) * scoring.linear.width[job] / TEAM_CLASSES * _row_seconds(matrix)


def _propose(run: Any, matrix: Any, sample: Any, committee: Any, *_: Any) -> np.ndarray:
    run()
    accesses = (4 * committee.members + 3) * committee.width
    return np.repeat(accesses * SPARSE_ACCESS, sample.stop - sample.start)


def _shuffle_sample(run: Any, state: Any, *_: Any) -> np.ndarray:
    run()
    return 2 * (state.sample_stop - state.pool_start) * SPARSE_ACCESS


def _sort_keys(run: Any, sample: Any, *_: Any) -> np.ndarray:
    run()
    merges = np.ceil(np.log2(np.maximum(sample.stop - sample.start, 1)))
    return merges * (merges + 1) / 2 * np.ceil(2**merges / 512) * 4 * SPARSE_ACCESS


def _quality(run: Any, matrix: Any, added: Any, original: Any, scoring: Any, *_: Any) -> np.ndarray:
    run()
    accesses = np.ceil((original.stop - original.start) / 32) * (2 + scoring.linear.width)
    return (added.stop > added.start) * accesses * SPARSE_ACCESS


CHAINS: dict[str, Callable[..., np.ndarray]] = {
    "dual_fit": _dual_fit,
    "tiles_multiply_rows": _multiply_rows,
    "bayes_fit": _bayes_fit,
    "bootstrap_score_chunks": _score_chunks,
    "bootstrap_propose": _propose,
    "bootstrap_draw": _shuffle_sample,
    "bootstrap_choose_threshold": _shuffle_sample,
    "bootstrap_sort_keys": _sort_keys,
    "bootstrap_quality": _quality,
}

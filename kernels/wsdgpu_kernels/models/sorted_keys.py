"""Looking features up among the sorted 32-bit keys that an all-words model stores.

A key's place is its row of weights. A directory says where the keys of each *bucket* start, which is a range of values
that holds a few of them. This takes a fifth of a hash table's memory, and a processor searches a bucket in one step.
"""

from typing import NamedTuple

from wsdgpu_kernels.core.hashing import MISSING, below
from wsdgpu_kernels.features.templates import MOST_FEATURES, USUAL_NEAR_FEATURES
from wsdgpu_kernels.kernel import I32, I64, U32, I32x2, I64x2, int64, per_warp, uint64
from wsdgpu_kernels.primitives import append_if, find_among, prefetch, prefetch_run

# A model keeps 32 bits of each feature's hash: those that `below` uses.
SHORT_KEY_SHIFT = 31
FEATURE_ROOM = MOST_FEATURES + 1
# How many turns ahead a CPU starts to fetch what it will read.
LOOKAHEAD = 2


class SortedKeys(NamedTuple):
    """Tables of keys, end to end. Each is sorted."""

    keys: U32  # [keys, and SPARE_NUMBERS to spare]
    bucket_start: I32  # [buckets + 1]
    first_bucket: I64  # [tables + 1]


class FoundRows(NamedTuple):
    """For each turn, the places in a table of those of its features that the table has."""

    rows: I32x2  # [turns, FEATURE_ROOM]
    counts: I64  # [turns]


def find_rows(
    tables: SortedKeys, table: int, keys: I64, count: int, lane: int, lanes: int, found: FoundRows, turn: int
) -> None:
    """Look up the first `count` keys in one table."""
    first_bucket = tables.first_bucket[uint64(table)]
    buckets = tables.first_bucket[uint64(table + 1)] - first_bucket
    first_key = int64(tables.bucket_start[uint64(first_bucket)])
    rows = found.rows[uint64(turn)]
    row_count = 0
    for base in range(0, count, lanes):
        place = 0
        stop = 0
        if base + lane < count:
            key = keys[uint64(base + lane)]
            bucket = first_bucket + below(key, buckets)
            start = int64(tables.bucket_start[uint64(bucket)])
            stop = int64(tables.bucket_start[uint64(bucket + 1)])
            place = find_among(tables.keys, start, stop, (key >> SHORT_KEY_SHIFT) & 0xFFFFFFFF)
        row_count = append_if(place < stop, place - first_key, rows, row_count, lane)
    if lane == 0:
        rows[uint64(row_count)] = MISSING  # The devices would leave different values here.
        found.counts[uint64(turn)] = row_count


def prefetch_table(tables: SortedKeys, table: int) -> None:
    """Start fetching a whole table. Most words have small ones."""
    first_bucket = tables.first_bucket[uint64(table)]
    last_bucket = tables.first_bucket[uint64(table + 1)]
    first_key = int64(tables.bucket_start[uint64(first_bucket)])
    prefetch_run(tables.bucket_start, first_bucket, last_bucket - first_bucket)
    prefetch_run(tables.keys, first_key, int64(tables.bucket_start[uint64(last_bucket)]) - first_key)


@per_warp
def find_features(
    turn: int,
    lane: int,
    lanes: int,
    shared: SortedKeys,
    own: SortedKeys,
    keys: I64x2,
    key_counts: I64,
    order: I64,
    words: I64,
    found_shared: FoundRows,
    found_own: FoundRows,
) -> None:
    """Look up an occurrence's features in the one table of `shared`, and in its word's table of `own`.

    keys [occurrences, MOST_FEATURES], key_counts [occurrences]: the features, as `templates.extract_near` gives them.
    order [turns]: the occurrence of each turn.
    words [turns]: its word.
    """
    if turn + 3 * LOOKAHEAD < len(words):
        # Each of these tells where the next lies.
        prefetch(own.first_bucket, words[turn + 3 * LOOKAHEAD])
        prefetch(own.bucket_start, own.first_bucket[words[turn + 2 * LOOKAHEAD]])
        prefetch(own.bucket_start, own.first_bucket[words[turn + 2 * LOOKAHEAD] + 1])
        later = turn + LOOKAHEAD
        if words[later] != words[later - 1]:
            prefetch_table(own, words[later])
        prefetch(key_counts, order[later])
        prefetch_run(keys, order[later] * MOST_FEATURES, USUAL_NEAR_FEATURES)
        prefetch_run(found_shared.rows, later * FEATURE_ROOM, USUAL_NEAR_FEATURES)
        prefetch_run(found_own.rows, later * FEATURE_ROOM, USUAL_NEAR_FEATURES)
    row = order[turn]
    find_rows(shared, 0, keys[row], key_counts[row], lane, lanes, found_shared, turn)
    find_rows(own, words[turn], keys[row], key_counts[row], lane, lanes, found_own, turn)

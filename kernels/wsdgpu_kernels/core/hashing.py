"""Hashes, and hash tables from hashes to small numbers.

A table is a stretch of an int64 array of *slots*, with linear probing. An empty slot is zero. A full one holds an
*entry*: 38 bits of a key above a 24-bit value. An entry can serve as its own key. Of several values for one key the
least stays, in whatever order they come.
"""

from typing import Any, NamedTuple

from wsdgpu_kernels.kernel import I64, int64, per_item, uint64
from wsdgpu_kernels.primitives import atomic_min, claim

VALUE_BITS = 24
VALUE_MASK = 2**VALUE_BITS - 1
KEY_MASK = 2**63 - 1 - VALUE_MASK
OCCUPIED = 2**VALUE_BITS  # set in every entry, so that none is zero
MISSING = -1


class Tables(NamedTuple):
    """Hash tables, end to end."""

    slots: I64
    start: I64  # [tables + 1]: of each table, and the end of the last


class Runs(NamedTuple):
    """Stretches of an array of keys, each of which belongs to one table."""

    keys: I64
    start: I64  # [runs + 1]: of each run, and the end of the last
    table: I64  # [runs]
    first_key: I64  # [tables + 1]: where each table's keys start


def mix(a: Any, b: Any) -> Any:
    """Hash two integers into one int64. Stored models depend on it."""
    mixed = (uint64(a) * uint64(0xD6E8FEB86659FD93) + uint64(b)) * uint64(0x9E3779B97F4A7C15)
    return int64(mixed ^ (mixed >> uint64(29)))


def scramble(a: Any, b: Any) -> Any:
    """A hash for random draws. One `mix` would let consecutive values of `b` fall in a regular pattern."""
    return mix(mix(a, b), 0)


def absorb(hashed: Any, part: Any) -> Any:
    """Add a part to a hash. This is a cheaper step for long runs, to be finished by `mix`."""
    return int64((uint64(hashed) ^ (uint64(hashed) >> uint64(32)) ^ uint64(part)) * uint64(0x2545F4914F6CDD1D))


def below(key: Any, limit: int) -> Any:
    """Scale a hash to the range from 0 up to a limit of at most 2^31."""
    return ((key >> 31) & 0xFFFFFFFF) * limit >> 32


def insert(slots: I64, start: int, size: int, key: int, value: int) -> None:
    """Put a value under a key, in the table of `size` slots from `start` on. Other items may insert meanwhile."""
    entry = (key & KEY_MASK) | OCCUPIED | value
    at = below(key, size)
    held = claim(slots, start + at, entry)
    while held != 0 and (held ^ entry) > VALUE_MASK:
        at = at + 1 if at + 1 < size else 0
        held = claim(slots, start + at, entry)
    if held > entry:
        atomic_min(slots, start + at, entry)


def find(slots: I64, start: int, size: int, key: int) -> int:
    """The value under a key in the table of `size` slots from `start` on, or MISSING."""
    wanted = (key & KEY_MASK) | OCCUPIED
    at = below(key, size)
    held = slots[uint64(start + at)]
    while held != 0 and (held ^ wanted) > VALUE_MASK:
        at = at + 1 if at + 1 < size else 0
        held = slots[uint64(start + at)]
    return held & VALUE_MASK if held != 0 else MISSING


def table_of(run: int, runs: Runs, tables: Tables) -> tuple[int, int, int]:
    """The start and size of a run's table, and the place of that table's first key."""
    table = runs.table[run]
    start = tables.start[table]
    return start, tables.start[table + 1] - start, runs.first_key[table]


@per_item
def index_keys(run: int, runs: Runs, tables: Tables, are_entries: bool) -> None:
    """Insert a run of keys into `tables`, whose slots start as zeros.

    Entries bring their values. Other keys get their first place among their table's keys.
    """
    start, size, first_key = table_of(run, runs, tables)
    for at in range(runs.start[run], runs.start[run + 1]):
        key = runs.keys[uint64(at)]
        value = key & VALUE_MASK if are_entries else at - first_key
        insert(tables.slots, start, size, key, value)


@per_item
def find_keys(run: int, runs: Runs, tables: Tables, places: I64) -> None:
    """Look up a run of the keys that `index_keys` inserted.

    places [keys]: gets the place, in the whole array, of the first key of the same table that equals each.
    """
    start, size, first_key = table_of(run, runs, tables)
    for at in range(runs.start[run], runs.start[run + 1]):
        places[uint64(at)] = first_key + find(tables.slots, start, size, runs.keys[uint64(at)])

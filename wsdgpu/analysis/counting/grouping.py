"""Grouping tables by columns of text that are held as codes, so that a repeated string is stored and hashed once.

A coded column is one of Arrow's dictionary arrays. Those that come out of `Groups` have each string under one code.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import arrow_numbers, flat, numbers

CODED = pa.dictionary(pa.int32(), pa.large_string())
LEAST_MERGED_ROWS = 500_000
NUMBER = r"^-?\d{1,15}(\.\d+)?$"


class Groups:
    """Aggregates a stream of tables by some coded columns, merging the tables whenever enough rows have gathered.

    `functions` is as for `aggregate`, and all its columns get the type `value_type`.
    """

    def __init__(self, keys: Sequence[str], functions: dict[str, str], value_type: pa.DataType) -> None:
        self._keys = list(keys)
        self._functions = functions
        self._schema = pa.schema([(key, CODED) for key in keys] + [(name, value_type) for name in functions])
        self._parts = [self._schema.empty_table()]
        self._waiting_rows = 0

    def add(self, table: pa.Table) -> None:
        """Take a table that has the keys and the values."""
        self._parts.append(table.select(self._schema.names).cast(self._schema))
        self._waiting_rows += len(table)
        # Waiting for as many rows as are merged already keeps the time linear.
        if self._waiting_rows > max(LEAST_MERGED_ROWS, len(self._parts[0])):
            self.result()

    def result(self) -> pa.Table:
        """Return a row for each distinct key so far."""
        table = pa.concat_tables(self._parts)
        for position, key in enumerate(self._keys):
            table = table.set_column(position, key, _with_one_dictionary(table[key].chunks))
        self._parts = [aggregate(table, self._keys, self._functions)]
        self._waiting_rows = 0
        return self._parts[0]


def aggregate(table: pa.Table, keys: Sequence[str], functions: dict[str, str]) -> pa.Table:
    """Group by some coded columns, and apply an Arrow function such as "sum" to others, which keep their names."""
    coded = {key: flat(table[key]) for key in keys}
    codes = pa.table({key: coded[key].indices for key in keys} | {name: table[name] for name in functions})
    # With one thread, floats are added in a fixed order.
    groups = codes.group_by(list(keys), use_threads=False).aggregate(list(functions.items()))
    columns = {
        key: pa.DictionaryArray.from_arrays(flat(groups[key]), coded[key].dictionary, safe=False) for key in keys
    }
    return pa.table(columns | {name: groups[f"{name}_{function}"] for name, function in functions.items()})


def group_numbers(table: pa.Table, keys: Sequence[str]) -> np.ndarray:
    """Number the distinct values of some coded columns from 0, in the order in which they first occur."""
    group = np.zeros(len(table), np.int64)
    for key in keys:
        column = flat(table[key])
        null_code = len(column.dictionary)
        pair = group * (null_code + 1) + numbers(column.indices.fill_null(null_code))
        group = numbers(arrow_numbers(pair).dictionary_encode().indices).astype(np.int64)
    return group


def are_numbers(texts: pa.Array) -> bool:
    """Whether all of some strings are plain numbers."""
    return bool(pc.all(pc.match_substring_regex(texts, NUMBER)).as_py())


def sort_ranks(column: pa.ChunkedArray, *, by_number: bool = False) -> np.ndarray:
    """Return integers that sort as a coded column does, with nulls last. `by_number` puts "9" before "10"."""
    coded = flat(column)
    values = coded.dictionary.cast(pa.float64()) if by_number and are_numbers(coded.dictionary) else coded.dictionary
    ranks = np.append(np.argsort(numbers(pc.sort_indices(values))), len(values)).astype(np.int32)
    return ranks[numbers(coded.indices.fill_null(len(values)))]


def decoded(table: pa.Table) -> pa.Table:
    """Return a table with strings in place of its codes."""
    columns = []
    for column in table.columns:
        columns.append(flat(column).dictionary_decode().cast(pa.string()) if column.type == CODED else column)
    return pa.table(columns, table.column_names)


def joined_key(columns: Iterable[pa.Array | pa.ChunkedArray]) -> pa.Array:
    """Join some columns of text, coded or not, into one whose values are equal where all of theirs are."""
    texts = [flat(column).cast(pa.large_string()) for column in columns]
    separator = pa.scalar("\0", pa.large_string())
    return pc.binary_join_element_wise(*texts, separator, null_handling="replace", null_replacement="")


def _with_one_dictionary(chunks: list[pa.DictionaryArray]) -> pa.DictionaryArray:
    """Arrow's `unify_dictionaries` refuses a dictionary that holds a null, as one of empty cells does."""
    if not chunks:
        return pa.array([], CODED)
    distinct = pa.concat_arrays([chunk.dictionary for chunk in chunks]).dictionary_encode()
    codes = []
    first_entry = 0
    for chunk in chunks:
        codes.append(distinct.indices[first_entry:].take(chunk.indices))
        first_entry += len(chunk.dictionary)
    return pa.DictionaryArray.from_arrays(pa.concat_arrays(codes), distinct.dictionary, safe=False)

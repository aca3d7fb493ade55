"""Columns of strings held as codes: Arrow's dictionary arrays, whose dictionary many batches may share.

Such a dictionary can hold repeated strings, nulls, and far more strings than any one batch uses.
"""

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import arrow_numbers, numbers

CODED_STRING = pa.dictionary(pa.int32(), pa.string())


def coded(dictionary: pa.Array, codes: np.ndarray) -> pa.DictionaryArray:
    """The strings `dictionary[codes]`, without making them. Every code must be a place in the dictionary."""
    return pa.DictionaryArray.from_arrays(arrow_numbers(codes.astype(np.int32, copy=False)), dictionary, safe=False)


def without_unused(dictionary: pa.Array, codes: np.ndarray) -> pa.DictionaryArray:
    """Like `coded`, but with a dictionary of only the entries that the codes use."""
    is_used = np.zeros(len(dictionary), bool)
    is_used[codes] = True
    used = np.flatnonzero(is_used)
    new_code = np.empty(len(dictionary), np.int32)
    new_code[used] = np.arange(len(used))
    return coded(dictionary.take(arrow_numbers(used)), new_code.take(codes))


def distinct_codes(chunks: list[pa.Array]) -> pa.DictionaryArray:
    """Join chunks of strings or of codes into one array whose dictionary has each used string once, and no null."""
    dictionaries: list[pa.Array] = []
    codes = []
    first_code = 0
    for chunk in chunks:
        if chunk.type != CODED_STRING:
            chunk = chunk.dictionary_encode(null_encoding="encode")
        if not dictionaries or not chunk.dictionary.equals(dictionaries[-1]):
            first_code = sum(map(len, dictionaries))
            dictionaries.append(chunk.dictionary)
        codes.append(numbers(chunk.indices) + np.int32(first_code))
    dictionary = dictionaries[0] if len(dictionaries) == 1 else pa.concat_arrays(dictionaries)
    used = without_unused(dictionary, np.concatenate(codes))
    return used.dictionary.dictionary_encode().take(used.indices)

"""Columns of strings held as codes: Arrow's dictionary arrays, whose dictionary many batches may share.

Such a dictionary can hold repeated strings, nulls, and far more strings than any one batch uses.
"""

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import arrow_numbers, numbers

CODED_STRING = pa.dictionary(pa.int32(), pa.string())
CODES_PER_ENTRY = 64


def coded(dictionary: pa.Array, codes: np.ndarray) -> pa.DictionaryArray:
    """The strings `dictionary[codes]`, without making them. Every code must be a place in the dictionary."""
    return pa.DictionaryArray.from_arrays(arrow_numbers(codes.astype(np.int32, copy=False)), dictionary, safe=False)


def without_unused(dictionary: pa.Array, codes: np.ndarray) -> pa.DictionaryArray:
    """Like `coded`, but with a dictionary of only the entries that the codes use."""
    used = _used_entries(dictionary, codes)
    new_code = np.empty(len(dictionary), np.int32)
    new_code[used] = np.arange(len(used))
    return coded(dictionary.take(arrow_numbers(used)), new_code.take(codes))


def distinct_codes(chunks: list[pa.Array]) -> pa.DictionaryArray:
    """Join chunks of strings or of codes into one array with a short dictionary that has no repeats and no null."""
    dictionary, codes = _joined(chunks)
    if len(dictionary) * CODES_PER_ENTRY < len(codes):  # Finding the unused entries would cost more than they do.
        return dictionary.dictionary_encode().take(arrow_numbers(codes))
    used = _used_entries(dictionary, codes)
    distinct = dictionary.take(arrow_numbers(used)).dictionary_encode()
    place_in_used = np.zeros(len(dictionary), np.int32)
    place_in_used[used] = np.arange(len(used))
    # Going through a table of all entries keeps the work for each code to one look-up.
    return distinct.take(arrow_numbers(place_in_used)).take(arrow_numbers(codes))


def _used_entries(dictionary: pa.Array, codes: np.ndarray) -> np.ndarray:
    is_used = np.zeros(len(dictionary), bool)
    is_used[codes.astype(np.intp, copy=False)] = True
    return np.flatnonzero(is_used)


def _joined(chunks: list[pa.Array]) -> tuple[pa.Array, np.ndarray]:
    """Lay the chunks' dictionaries end to end, a shared one only once, and give the codes into that."""
    dictionaries: list[pa.Array] = []
    codes = []
    first_code = 0
    for chunk in chunks:
        if chunk.type != CODED_STRING:
            chunk = chunk.dictionary_encode(null_encoding="encode")
        if not dictionaries or not _is_same_array(chunk.dictionary, dictionaries[-1]):
            first_code += len(dictionaries[-1]) if dictionaries else 0
            dictionaries.append(chunk.dictionary)
        codes.append(numbers(chunk.indices) + np.int32(first_code) if first_code else numbers(chunk.indices))
    dictionary = dictionaries[0] if len(dictionaries) == 1 else pa.concat_arrays(dictionaries)
    return dictionary, np.concatenate(codes)


def _is_same_array(one: pa.Array, other: pa.Array) -> bool:
    """Comparing the strings of two large dictionaries would take as long as the rest of the work."""
    return (len(one), one.offset, one.buffers()[1].address) == (len(other), other.offset, other.buffers()[1].address)

"""Finished linear experts: storing each distinct row of weights once, and applying them to rows of feature hashes."""

from typing import NamedTuple

from wsdgpu_kernels.core.hashing import MISSING, Tables, absorb, below, find, mix
from wsdgpu_kernels.features.templates import MOST_FEATURES
from wsdgpu_kernels.kernel import F32, I64, F32x2, I64x2, int64, per_item, uint32, uint64
from wsdgpu_kernels.learners.linear import ZERO, combine, dot, softmax
from wsdgpu_kernels.primitives import load, local_array, maximum, pack_max, pack_size, prefetch, splat, store


@per_item
def hash_rows(
    column: int, weights: F32, pairs: I64, first_column: I64, start: I64, stride: I64, least: float, hashes: I64
) -> None:
    """Hash the weights of a column, read as pairs of floats. A row with none above `least`, and no other, gets zero."""
    word, stop = 0, len(start)
    while stop - word > 1:
        middle = (word + stop) >> 1
        word, stop = (middle, stop) if first_column[middle] <= column else (word, middle)
    first = start[word] + (column - first_column[word]) * stride[word]
    largest, hashed = splat(ZERO), int64(0)
    for k in range(first, first + stride[word], pack_size()):
        largest = maximum(largest, maximum(load(weights, k), ZERO - load(weights, k)))
    hashes[column] = 0
    if pack_max(largest) > least:
        for at in range(uint64(first >> 1), uint64(first + stride[word] >> 1)):
            hashed = absorb(hashed, pairs[at])
        hashes[column] = mix(hashed, 1) | 1


@per_item
def copy_rows(row: int, weights: F32, start: I64, offsets: I64, factors: F32, out: F32) -> None:
    for k in range(0, offsets[row + 1] - offsets[row], pack_size()):
        store(out, offsets[row] + k, load(weights, start[row] + k) * factors[row])


class Experts(NamedTuple):
    """For each word, a table from features to rows. A row holds the class weights of each member in turn."""

    tables: Tables
    weights: F32
    start: I64
    members: I64
    width: I64
    rule: int


@per_item
def predict(
    item: int,
    experts: Experts,
    order: I64,
    word_of: I64,
    senses: I64,
    keys: I64x2,
    counts: I64,
    dense: F32x2,
    support: F32x2,
    probabilities: F32x2,
) -> None:
    row = order[item]
    word, slots, out = word_of[row], experts.tables.slots, support[item]
    first, width, members = experts.tables.start[word], experts.width[word], experts.members[word]
    size = experts.tables.start[word + 1] - first
    columns, known = local_array(MOST_FEATURES, uint32), 0
    rows = experts.start[word] + (1 + dense.shape[1]) * members * width
    for place in range(counts[row]):
        prefetch(slots, first + below(keys[row, place], size))
    for place in range(counts[row]):
        column = find(slots, first, size, keys[row, place])
        columns[known] = max(column, 0)
        prefetch(experts.weights, rows + column * members * width)
        known += int64(column != MISSING)
    for k in range(0, members * width, pack_size()):
        store(out, k, dot(experts.weights, experts.start[word] + k, members * width, columns, 0, known, dense, row))
    for member in range(members):
        softmax(out, member * width, width)
    combine(out, 0, members, width, experts.rule)
    total = ZERO
    for sense in range(senses[word]):
        total += out[sense]
    for sense in range(senses[word]):
        probabilities[row, sense] = out[sense] / total

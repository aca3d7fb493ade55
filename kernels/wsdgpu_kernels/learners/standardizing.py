"""Means and spreads of dense columns, and moving rows and weights between raw and standardized features."""

from wsdgpu_kernels.kernel import I64, F32x2, float32, per_block, per_warp, uint64
from wsdgpu_kernels.learners.linear import ZERO, Linear
from wsdgpu_kernels.primitives import load, pack_size, splat, store


def own_columns(lane: int, lanes: int, count: int) -> int:
    """How many of `count` columns a lane takes. Loops that count its steps from zero vectorize on the CPU."""
    return (count - lane + lanes - 1) // lanes


@per_block
def column_moments(
    part: int, lane: int, lanes: int, block: F32x2, start: I64, stop: I64, means: F32x2, squares: F32x2
) -> None:
    """Each column's mean over one range of rows, and the leading columns' sums of squared distances from it.

    block: [row, column]. start, stop: [range]. means: [range, column]. squares: [range, leading column].
    The last two must hold zeros. A lane owns its columns, so every sum is in the order of the rows.
    """
    mean = means[part]
    for row in range(start[part], stop[part]):
        values = block[row]
        for step in range(own_columns(lane, lanes, len(mean))):
            column = uint64(lane + step * lanes)
            mean[column] += values[column]
    for column in range(lane, len(mean), lanes):
        mean[column] /= float32(max(stop[part] - start[part], 1))
    square = squares[part]
    for row in range(start[part], stop[part]):
        values = block[row]
        for step in range(own_columns(lane, lanes, len(square))):
            column = uint64(lane + step * lanes)
            distance = values[column] - mean[column]
            square[column] += distance * distance


@per_warp
def standardize_rows(row: int, lane: int, lanes: int, block: F32x2, word: I64, means: F32x2, scales: F32x2) -> None:
    """Subtract its word's means from one row, and multiply it by the scales.

    block: [row, column], changed in place. word: [row]. means, scales: [word, column].
    """
    values = block[row]
    mean = means[word[row]]
    scale = scales[word[row]]
    for step in range(own_columns(lane, lanes, len(values))):
        column = uint64(lane + step * lanes)
        values[column] = (values[column] - mean[column]) * scale[column]


@per_warp
def unstandardize_weights(word: int, lane: int, lanes: int, linear: Linear, means: F32x2, scales: F32x2) -> None:
    """Move the scales into one classifier's dense weights, and the means into its biases.

    linear: a classifier for each word, changed in place. means, scales: [word, dense column].
    """
    weights = linear.weights
    for k in range(lane * pack_size(), linear.width[word], lanes * pack_size()):
        bias = linear.start[word] + k
        shift = splat(ZERO)
        for column in range(means.shape[1]):
            at = bias + (1 + column) * linear.stride[word]
            scaled = load(weights, at) * scales[word, column]
            store(weights, at, scaled)
            shift += scaled * means[word, column]
        store(weights, bias, load(weights, bias) - shift)

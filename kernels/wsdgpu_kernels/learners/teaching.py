"""Giving unlabeled rows a teacher's soft labels, and classifiers the weights that definitions imply."""

from wsdgpu_kernels.kernel import F32, I64, U8, F32x2, float32, per_item, per_warp
from wsdgpu_kernels.learners.linear import ABSENT, ZERO, Linear, Matrix, softmax, strongest
from wsdgpu_kernels.primitives import load, pack_size, splat, store, where_positive

# Softmax leaves less than this for absent classes, which would make them count as present.
TRACE = float32(1e-12)


@per_item
def label_softly(
    item: int, matrix: Matrix, rows: I64, scores: F32x2, factor: float, weights: F32, best: I64, confidence: F32
) -> None:
    """Set one row's targets in `matrix` to its weight times the softmax of `factor` times its scores.

    rows: [item], numbers in `matrix`. scores: [item, class]. weights: [item].
    best, confidence: [item], written with the likeliest class and its probability.
    """
    targets = matrix.targets
    at = matrix.first_target[rows[item]]
    width = matrix.first_target[rows[item] + 1] - at
    for k in range(0, width, pack_size()):
        store(targets, at + k, load(scores, item * scores.shape[1] + k) * float32(factor))
    softmax(targets, at, width)
    best[item] = strongest(targets, at, width)
    confidence[item] = targets[at + best[item]]
    for k in range(at, at + width, pack_size()):
        probability = load(targets, k)
        store(targets, k, where_positive(probability - TRACE, probability * weights[item], splat(ZERO)))


@per_warp
def start_from_definitions(
    job: int,
    lane: int,
    lanes: int,
    linear: Linear,
    is_defined: U8,
    first_sense: I64,
    senses: I64,
    vectors: F32x2,
    first_column: int,
    factor: float,
) -> None:
    """Set a classifier's weights for some dense columns to `factor` times its senses' vectors.

    is_defined, first_sense, senses: [classifier]; whether to do so, and its first row and number of rows of `vectors`.
    vectors: [sense, column], for the dense columns from `first_column` on.
    """
    if not is_defined[job]:
        return
    # The classifier may never be fitted, which is what otherwise rules out the classes that only pad a row.
    for padding in range(senses[job] + lane, linear.width[job], lanes):
        linear.weights[linear.start[job] + padding] = ABSENT
    for column in range(lane, vectors.shape[1], lanes):
        at = linear.start[job] + (1 + first_column + column) * linear.stride[job]
        for sense in range(senses[job]):
            linear.weights[at + sense] = float32(factor) * vectors[first_sense[job] + sense, column]

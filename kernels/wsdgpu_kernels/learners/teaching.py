"""Giving unlabeled rows a teacher's soft labels."""

from wsdgpu_kernels.kernel import F32, I64, F32x2, float32, per_item
from wsdgpu_kernels.learners.linear import ZERO, Matrix, softmax, strongest
from wsdgpu_kernels.primitives import load, pack_size, splat, store, where_positive

# Softmax leaves less than this for absent classes, which would make them count as present.
TRACE = float32(1e-12)


@per_item
def label_softly(
    item: int, matrix: Matrix, rows: I64, scores: F32x2, factor: float, weight: float, best: I64, confidence: F32
) -> None:
    """Set one row's targets in `matrix` to `weight` times the softmax of `factor` times its scores.

    rows: [item], numbers in `matrix`. scores: [item, class].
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
        store(targets, k, where_positive(probability - TRACE, probability * float32(weight), splat(ZERO)))

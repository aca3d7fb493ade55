"""Giving unlabeled rows a teacher's soft labels."""

from wsdgpu_kernels.kernel import F32, I64, float32, per_item
from wsdgpu_kernels.learners.linear import ZERO, Linear, Matrix, row_scores, softmax, strongest
from wsdgpu_kernels.primitives import load, pack_size, splat, store, where_positive

TRACE = float32(1e-12)


@per_item
def label_softly(
    item: int,
    matrix: Matrix,
    teacher: Linear,
    rows: I64,
    word: I64,
    factor: float,
    weight: float,
    best: I64,
    confidence: F32,
) -> None:
    """Set a row's targets to `weight` times the softmax of its scores."""
    job, targets, at = word[item], matrix.targets, matrix.first_target[rows[item]]
    for k in range(0, teacher.width[job], pack_size()):
        scores = row_scores(matrix, rows[item], teacher.weights, teacher.start[job] + k, teacher.stride[job])
        store(targets, at + k, scores * float32(factor))
    softmax(targets, at, teacher.width[job])
    best[item] = strongest(targets, at, teacher.width[job])
    confidence[item] = targets[at + best[item]]
    for k in range(at, at + teacher.width[job], pack_size()):
        share = load(targets, k)
        # Softmax leaves a trace for absent classes, which would make them count as present.
        store(targets, k, where_positive(share - TRACE, share * float32(weight), splat(ZERO)))

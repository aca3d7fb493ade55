"""Comparing rows with the prototypes of their words' senses."""

from wsdgpu_kernels.kernel import F32, I64, F32x2, float32, per_warp
from wsdgpu_kernels.primitives import load, multiply_add, pack_size, pack_sum, splat, warp_sum


@per_warp
def best_cosine(
    row: int, lane: int, lanes: int, vectors: F32x2, word: I64, prototypes: F32x2, first_prototype: I64, out: F32
) -> None:
    """Find a row's largest dot product with the prototypes of its word.

    vectors [rows, columns], prototypes [prototypes, columns]: at length 1.
    word, out [rows]. first_prototype [words + 1].
    """
    width = vectors.shape[1]
    best = float32(-1)
    for prototype in range(first_prototype[word[row]], first_prototype[word[row] + 1]):
        total = splat(float32(0))
        for k in range(lane * pack_size(), width, lanes * pack_size()):
            total = multiply_add(load(vectors, row * width + k), load(prototypes, prototype * width + k), total)
        best = max(best, warp_sum(pack_sum(total)))
    if lane == 0:
        out[row] = best

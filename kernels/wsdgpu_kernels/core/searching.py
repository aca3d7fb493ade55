"""Searching sorted arrays."""

from wsdgpu_kernels.kernel import I64


def count_below(values: I64, limit: int) -> int:
    """Return how many of some sorted values are below a limit, by bisection."""
    low = 0
    high = len(values)
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < limit:
            low = middle + 1
        else:
            high = middle
    return low

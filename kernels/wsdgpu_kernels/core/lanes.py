"""Dividing a problem's work among its lanes.

A *team* is the lanes that together hold eight class weights, which lie side by side in memory. That is eight lanes on
the GPU, where a block has 32 teams, and the one lane of the CPU.
"""

from typing import Any

from wsdgpu_kernels.kernel import F32, float32
from wsdgpu_kernels.primitives import WIDEST_PACK, pack_size, sync, warp_size, warp_sum

MOST_WARPS = 8


def team_of(lane: int, lanes: int) -> tuple[int, int, int]:
    """Return a lane's team, the number of teams, and the first of the eight classes that the lane holds."""
    team_size = WIDEST_PACK // pack_size()
    return lane // team_size, lanes // team_size, lane % team_size * pack_size()


def block_sum(value: Any, lane: int, lanes: int, partial_sums: F32) -> Any:
    """Return the float32 sum of a value over all lanes. `partial_sums` is a shared array of MOST_WARPS."""
    own_warp = warp_sum(value)
    sync()  # Slower lanes may still be reading the last sums.
    if lane % warp_size() == 0:
        partial_sums[lane // warp_size()] = own_warp
    sync()
    total = float32(0)
    for warp in range(lanes // warp_size()):
        total += partial_sums[warp]
    return total

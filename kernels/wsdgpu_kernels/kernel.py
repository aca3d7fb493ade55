"""Declaring a kernel. Its body, and every function that it calls, is plain Python that a target compiles.

The annotations on a body are its compiled signature, so a launch with other types is an error.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np

# C-contiguous arrays on the kernel's device, as element type and number of dimensions.
type U8 = Annotated[Any, "uint8", 1]
type I8 = Annotated[Any, "int8", 1]
type U32 = Annotated[Any, "uint32", 1]
type I32 = Annotated[Any, "int32", 1]
type I64 = Annotated[Any, "int64", 1]
type F32 = Annotated[Any, "float32", 1]
type F64 = Annotated[Any, "float64", 1]
type I8x2 = Annotated[Any, "int8", 2]
type I16x2 = Annotated[Any, "int16", 2]
type I16x3 = Annotated[Any, "int16", 3]
type I32x2 = Annotated[Any, "int32", 2]
type I64x2 = Annotated[Any, "int64", 2]
type F32x2 = Annotated[Any, "float32", 2]

# Casts. The simulator keeps a narrow integer narrow, so widen what you read before you compute with it.
# An unsigned index spares the check for a negative one.
uint8: Any = np.uint8
uint32: Any = np.uint32
int8: Any = np.int8
int32: Any = np.int32
int64: Any = np.int64
uint64: Any = np.uint64
float32: Any = np.float32


@dataclass(frozen=True)
class Kernel:
    """A function to launch over many items or problems."""

    body: Callable[..., None]
    unit: Literal["thread", "warp", "block"]  # what takes one item or problem on the GPU

    @property
    def has_lanes(self) -> bool:
        """Whether the body takes `lane` and `lanes` after its problem's number."""
        return self.unit != "thread"

    @property
    def name(self) -> str:
        """The module's name and the function's, such as `dual_fit`."""
        return f"{self.body.__module__.rpartition('.')[2]}_{self.body.__name__}"


def per_item(body: Callable[..., None]) -> Kernel:
    """Declare `body(item, ...)`. On the GPU a thread takes an item."""
    return Kernel(body, "thread")


def per_warp(body: Callable[..., None]) -> Kernel:
    """Declare `body(problem, lane, lanes, ...)`. On the GPU 32 lanes share a problem, and the CPU has one lane."""
    return Kernel(body, "warp")


def per_block(body: Callable[..., None]) -> Kernel:
    """Like `per_warp`, but on the GPU eight warps share a problem. This is for a few large problems."""
    return Kernel(body, "block")

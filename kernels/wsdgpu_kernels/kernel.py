"""Declaring a kernel. Its body, and every function that it calls, is plain Python that a target compiles.

The annotations on a body are its compiled signature, so a launch with other types is an error.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

import numpy as np

# C-contiguous arrays on the kernel's device, as element type and number of dimensions.
U8: TypeAlias = Annotated[Any, "uint8", 1]
I8: TypeAlias = Annotated[Any, "int8", 1]
U32: TypeAlias = Annotated[Any, "uint32", 1]
I32: TypeAlias = Annotated[Any, "int32", 1]
I64: TypeAlias = Annotated[Any, "int64", 1]
F32: TypeAlias = Annotated[Any, "float32", 1]
F64: TypeAlias = Annotated[Any, "float64", 1]
I8x2: TypeAlias = Annotated[Any, "int8", 2]
I32x2: TypeAlias = Annotated[Any, "int32", 2]
I64x2: TypeAlias = Annotated[Any, "int64", 2]
F32x2: TypeAlias = Annotated[Any, "float32", 2]

# Casts. The simulator keeps a narrow integer narrow, so widen what you read before you compute with it.
# An unsigned index spares the check for a negative one.
uint8: Any = np.uint8
uint32: Any = np.uint32
int32: Any = np.int32
int64: Any = np.int64
uint64: Any = np.uint64
float32: Any = np.float32


@dataclass(frozen=True)
class Kernel:
    body: Callable[..., None]
    has_lanes: bool

    @property
    def name(self) -> str:
        return f"{self.body.__module__.rpartition('.')[2]}_{self.body.__name__}"


def per_item(body: Callable[..., None]) -> Kernel:
    """Declare `body(item, ...)`. On the GPU a thread takes an item."""
    return Kernel(body, has_lanes=False)


def per_problem(body: Callable[..., None]) -> Kernel:
    """Declare `body(problem, lane, lanes, ...)`. On the GPU a block of lanes shares a problem; the CPU has one lane."""
    return Kernel(body, has_lanes=True)

"""Parts of a corpus that could not be read."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from wsdgpu.core.errors import WsdError


class Loss(NamedTuple):
    file: str
    line: int | None  # the row, in a file that has no lines
    kind: Literal["bytes", "row", "file"]  # replaced bytes, a skipped row, or a file skipped from here on
    cause: str

    def __str__(self) -> str:
        return f"{self.file}: {self.cause}" if self.line is None else f"{self.file}, line {self.line}: {self.cause}"


OnLoss = Callable[[Loss], None]


class LossError(WsdError):
    """A loss that ends the run."""


def refuse(loss: Loss) -> None:
    raise LossError(str(loss))

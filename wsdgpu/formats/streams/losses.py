"""Places in the input, and the parts of it that could not be read."""

import logging
from collections.abc import Callable
from typing import Literal, NamedTuple

from wsdgpu.core.errors import InputError


class Place(NamedTuple):
    """Where something stands in the input. It prints as "train.csv, line 12"."""

    file: str
    line: int
    unit: str = "line"  # or "row", in a file that has no lines
    sheet: str = ""  # only in a workbook of several sheets

    def __str__(self) -> str:
        return f"{self.file}, {self._sheet_and_unit} {self.line}"

    def error(self, cause: str) -> InputError:
        """Return the error for a fault at this place."""
        return InputError(self.file, self.line, cause, self._sheet_and_unit)

    @property
    def _sheet_and_unit(self) -> str:
        return f"sheet {self.sheet}, {self.unit}" if self.sheet else self.unit


class Loss(NamedTuple):
    """A part of the input that could not be read.

    `kind` says what was lost: some "bytes" that were replaced, a "row", a "part" such as a sheet or a page, or the
    "file" from that line on.
    """

    file: str
    line: int | None  # the row, in a file that has no lines
    kind: Literal["bytes", "row", "part", "file"]
    cause: str

    def __str__(self) -> str:
        return str(InputError(self.file, self.line, self.cause))


type OnLoss = Callable[[Loss], None]


class LossError(InputError):
    """A loss that ends the run."""


def refuse(loss: Loss) -> None:
    """Raise a LossError. This is the `on_loss` of a run that must read everything."""
    raise LossError(loss.file, loss.line, loss.cause)


def refuse_all_but_parts(loss: Loss) -> None:
    """Like `refuse`, but only warn of a skipped sheet, since a labeled workbook often has a sheet of notes."""
    if loss.kind == "part":
        logging.getLogger(__name__).warning("%s", loss)
    else:
        refuse(loss)

"""Errors that users can fix."""

import re
from importlib import import_module
from types import ModuleType


class WsdError(Exception):
    """A mistake in the input, the options or the set-up. The command line prints it without a traceback."""


class InputError(WsdError):
    """A fault in a file or table that the user gave.

    `line` counts from 1, and is None for a fault of the whole file. `unit` is the word that the message has before
    that number, such as "row" for a file that has no lines.
    """

    def __init__(self, file: str, line: int | None, cause: str, unit: str = "line") -> None:
        super().__init__(file, line, cause, unit)  # so that it can be pickled, and come back from a worker
        self.file = file
        self.line = line
        self.cause = cause
        self.unit = unit

    @classmethod
    def at(cls, place: str, cause: str) -> "InputError":
        """The error for an example, from its column `place`, which holds a value such as "train.csv, line 12"."""
        parts = re.fullmatch(r"(.*), (line|row) (\d+)", place, re.DOTALL)
        return cls(parts[1], int(parts[3]), cause, parts[2]) if parts else cls(place, None, cause)

    def __str__(self) -> str:
        if self.line is None:
            return f"{self.file}: {self.cause}"
        return f"{self.file}, {self.unit} {self.line}: {self.cause}"


class UnavailableError(WsdError):
    """A disk or a remote store failed, and went on failing when asked again.

    The file itself may be sound, so this is never counted as a loss: a later run can read it.
    """

    def __init__(self, file: str, cause: str) -> None:
        super().__init__(file, cause)
        self.file = file
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.file}: could not be read just now ({self.cause}). Run the command again when it can be reached"


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise WsdError(
            f"this needs {module}, which did not import ({error}). In the checkout, run: pip install '.[{extra}]'"
        ) from error

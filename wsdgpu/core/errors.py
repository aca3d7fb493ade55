"""Errors that users can fix."""

from importlib import import_module
from types import ModuleType


class WsdError(Exception):
    """A mistake in the input, the options or the set-up. The command line prints it without a traceback."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise WsdError(
            f"this needs {module}, which did not import ({error}). In the checkout, run: pip install '.[{extra}]'"
        ) from error

"""The `wsdgpu` command. Commands import the library only when they run, which keeps `--help` quick."""

import argparse
import atexit
import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from wsdgpu import __version__
from wsdgpu.core.errors import WsdError
from wsdgpu.core.terminal import printable

COMMANDS = (
    "demo",
    "train",
    "inspect",
    "suggest",
    "discover",
    "label",
    "abbreviations",
    "count",
    "text",
    "score",
    "train-all-words",
    "reproduce",
    "doctor",
)
FAILED = 1
READER_GONE = 141  # what a shell shows for SIGPIPE, which Windows lacks


def build_parser() -> argparse.ArgumentParser:
    """The parser of all commands. Each is a module here with `add_arguments` and `run`."""
    parser = argparse.ArgumentParser(prog="wsdgpu", description="Learn the senses of words, and label text with them.")
    parser.add_argument("--version", action="version", version=f"wsdgpu {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"wsdgpu.cli.{name.replace('-', '_')}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _spare_importing_pandas() -> None:
    """PyArrow looks for pandas once, when it first converts a list. Finding it would cost half a second."""
    import pyarrow as pa

    class NoPandas:
        def find_spec(self, name: str, *_: Any, **__: Any) -> None:
            if name == "pandas":
                raise ImportError(name)

    sys.meta_path.insert(0, NoPandas())
    pa.array([0])
    del sys.meta_path[0]


def _reuse_freed_memory() -> None:
    """Memory that goes back to the system must be cleared again for the next batch, which can take a sixth of a run."""
    # With one allocator, what Arrow frees serves NumPy, and the other way round.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Linux's allocator keeps freed blocks up to the size of the largest that it has seen freed, if that is under 32 MB.
    bytes(31 << 20)


def _skip_last_collection() -> None:
    """Not beside PyTorch, whose extensions would print a list of all that is left as leaks."""
    if "torch" not in sys.modules:
        gc.freeze()


def _tune_own_process() -> None:
    """Save the time that a short command would lose to Python itself. A program that calls `main` is left alone."""
    # Importing Numba makes many objects and no garbage, and at exit there is no need to look for any.
    gc.set_threshold(100_000)
    atexit.register(_skip_last_collection)
    _reuse_freed_memory()
    _spare_importing_pandas()


class _Printable(logging.Formatter):
    """Messages quote the user's words and senses."""

    def format(self, record: logging.LogRecord) -> str:
        return "\n".join(map(printable, super().format(record).split("\n")))


def _message(error: Exception) -> str:
    return f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, or else in this process's arguments, and return its exit status."""
    arguments = build_parser().parse_args(argv)
    log = logging.getLogger("wsdgpu")
    log.handlers = [logging.StreamHandler()]
    log.handlers[0].setFormatter(_Printable())
    log.setLevel(logging.INFO)
    # Unwinding, unlike the default action, removes partial files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if argv is None:
        _tune_own_process()
    try:
        return arguments.run(arguments)
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return READER_GONE
    except (WsdError, OSError) as error:
        log.error("wsdgpu: %s", _message(error))
        return FAILED
    except KeyboardInterrupt:
        return 128 + signal.SIGINT

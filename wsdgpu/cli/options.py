"""Options that several commands share."""

import argparse
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wsdgpu.core.choosing_device import DeviceRequest


def byte_size(text: str) -> int:
    """Parse an option's value such as 500M or 4G."""
    match = re.fullmatch(r"(\d+\.?\d*) *([kmgt]?)i?b?", text.strip().lower())
    size = int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " ")) if match else 0
    if not size:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 500M or 4G")
    return size


def positive(text: str) -> int:
    """Parse an option's value that must be a whole number above 0."""
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def add_device_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `device_from` reads."""
    group = parser.add_argument_group("device")
    group.add_argument(
        "--device",
        choices=("auto", "cpu", "cuda"),
        default="auto",
        help="default: a GPU, unless the job is small",
    )
    group.add_argument("--gpu", type=int, metavar="N", help="which GPU to use (default: 0)")
    group.add_argument("--threads", type=positive, metavar="N", help="default: one for each core")
    group.add_argument(
        "--memory", type=byte_size, metavar="SIZE", help="the budget for one batch (default: 2G, or half of the GPU's)"
    )


def device_from(arguments: argparse.Namespace) -> "DeviceRequest":
    """The device that the options ask for, to be opened once the size of the job is known."""
    from wsdgpu.core.choosing_device import DeviceRequest

    return DeviceRequest(arguments.device, arguments.threads, arguments.gpu, arguments.memory)


def add_lexicon_options(parser: argparse.ArgumentParser) -> None:
    """Add --wordnet and --dictionary."""
    group = parser.add_argument_group("WordNet, for glosses and the Lesk annotator")
    group.add_argument("--wordnet", metavar="DIR", help="default: NLTK's, Debian's or Princeton's usual folder")
    group.add_argument(
        "--dictionary", metavar="FILE", help="Senseval-3's mapping to WordNet, or a table of word, sense and gloss"
    )


def add_overwrite_option(parser: argparse.ArgumentParser, also: str = "") -> None:
    """Add --overwrite, which every command that writes a file passes to its `Output`."""
    parser.add_argument(
        "--overwrite", action="store_true", help=f"replace an existing file of another kind{also}, but never an input"
    )

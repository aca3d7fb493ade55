"""Print the text of documents, which the offsets of their records point into."""

import argparse
import json
import logging
import sys
from collections.abc import Iterable

from wsdgpu.cli.label import FINISHED_WITH_LOSSES
from wsdgpu.cli.reading import add_format_option, add_table_options, columns_from, read_options_from
from wsdgpu.core.errors import WsdError
from wsdgpu.core.terminal import printable

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="files, folders, globs or URLs, as for label")
    parser.add_argument("--doc", metavar="NAME", help="print only this document, as plain text and not as JSON Lines")
    add_format_option(parser)
    add_table_options(parser)
    parser.set_defaults(carry=[])


def run(arguments: argparse.Namespace) -> int:
    """Print the texts, and return the exit status."""
    from wsdgpu.formats.streams.losses import Loss
    from wsdgpu.formats.texts import read_texts

    losses = 0

    def on_loss(loss: Loss) -> None:
        nonlocal losses
        losses += 1
        log.warning("%s", loss)

    options = read_options_from(arguments)
    documents = read_texts(arguments.inputs, read=options, targets=columns_from(arguments), on_loss=on_loss)
    if arguments.doc is not None:
        _write(_text_of(arguments.doc, documents))
    else:
        count = 0
        for name, text in documents:
            _write(json.dumps({"id": name, "text": text}, ensure_ascii=False) + "\n")
            count += 1
        if losses and not count:
            raise WsdError("no document could be read")
    return FINISHED_WITH_LOSSES if losses else 0


def _text_of(wanted: str, documents: Iterable[tuple[str, str]]) -> str:
    for name, text in documents:
        if name == wanted:
            return text
    raise WsdError(f"no document is named {wanted!r}. Give the value that its records have under `doc`")


def _write(text: str) -> None:
    if sys.stdout.isatty():  # A terminal would obey the control characters in a text.
        text = "".join(printable(line) + "\n" for line in text.splitlines())
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()

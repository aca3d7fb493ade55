"""Show a model's words and senses, how well it tells them apart, and by what."""

import argparse
import io
import logging
import os
import sys
from typing import BinaryIO

from wsdgpu.cli.options import add_overwrite_option
from wsdgpu.core.errors import WsdError

PAGE_MARK = b'<script id="findings" type="application/json">'
log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `wsdgpu inspect`."""
    parser.add_argument("model", metavar="MODEL", help="a file or URL that `train` wrote")
    parser.add_argument("--html", metavar="FILE", help="also writes a report of every word, as one web page")
    parser.add_argument("--word", action="append", default=[], help="prints this word in full; may be repeated")
    add_overwrite_option(parser)


def run(arguments: argparse.Namespace) -> int:
    """Print the findings, write the page if one is asked for, and return the exit status."""
    from wsdgpu.analysis.inspection.findings import inspect
    from wsdgpu.analysis.inspection.page import page
    from wsdgpu.analysis.inspection.summary import summary
    from wsdgpu.formats.writers.outputs import Kind, Output

    output = None
    if arguments.html:
        kind = Kind("is no web page that `inspect` wrote", _is_our_page)
        output = Output(arguments.html, kind, inputs=[arguments.model], overwrite=arguments.overwrite)
    elif arguments.overwrite:
        raise WsdError("--overwrite has no effect without --html")
    findings = inspect(arguments.model)
    text = summary(findings, arguments.word)
    if output:
        with output.open() as file:
            file.write(page(findings, os.path.basename(arguments.model)))
        log.info("Wrote %s", output)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    print(text)
    return 0


def _is_our_page(file: BinaryIO) -> bool:
    return PAGE_MARK in file.read(1 << 16)

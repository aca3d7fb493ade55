"""Show a model's words and senses, how well it tells them apart, and by what."""

import argparse
import io
import logging
import sys
from pathlib import Path

from wsdgpu.core.errors import WsdError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", type=Path)
    parser.add_argument("--html", metavar="FILE", type=Path, help="also writes a report of every word, as one web page")
    parser.add_argument("--word", action="append", default=[], help="prints this word in full; may be repeated")


def run(arguments: argparse.Namespace) -> int:
    from wsdgpu.analysis.inspection.findings import inspect
    from wsdgpu.analysis.inspection.page import page
    from wsdgpu.analysis.inspection.summary import summary
    from wsdgpu.core.atomic import atomic_write

    output = arguments.html
    findings = inspect(arguments.model)
    text = summary(findings, arguments.word)
    if output:
        is_page = output.suffix.lower() in (".html", ".htm")
        if output.is_dir() or (output.is_file() and (not is_page or output.samefile(arguments.model))):
            raise WsdError(f"{output} exists and is no web page, so it stays as it is. Name a file such as report.html")
        with atomic_write(output) as file:
            file.write(page(findings, arguments.model.name))
        logging.getLogger(__name__).info("Wrote %s", output)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    print(text)
    return 0

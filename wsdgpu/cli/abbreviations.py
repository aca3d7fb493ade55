"""List the abbreviations that a corpus defines, as a table to read or to train on."""

import argparse
import logging

from wsdgpu.cli.label import FINISHED_WITH_LOSSES
from wsdgpu.cli.options import add_overwrite_option, positive
from wsdgpu.cli.reading import add_format_option

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `wsdgpu abbreviations`."""
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="a file, folder, glob or URL; - for standard input")
    parser.add_argument(
        "-o", "--output", default="-", help="a new .csv, .tsv, .xlsx, .jsonl or .parquet (default: standard output)"
    )
    add_overwrite_option(parser)
    parser.add_argument("--strict", action="store_true", help="stop at the first row or file that cannot be read")
    parser.add_argument("--threads", type=positive, metavar="N", help="default: one for each core")
    group = parser.add_argument_group("reading a corpus")
    add_format_option(group)
    group.add_argument("--encoding", help="of text files (default: UTF-8, or what XML or HTML declares)")
    for name in ("text", "id"):
        meaning = f"a table's name for its {name} column"
        group.add_argument(f"--{name}-column", default=name, metavar="NAME", help=meaning)
    parser.set_defaults(carry=[])


def run(arguments: argparse.Namespace) -> int:
    """Write the table, and return the exit status."""
    from wsdgpu.analysis.abbreviations import save_abbreviations
    from wsdgpu.cli.reading import read_options_from

    losses = 0

    def report(loss: object) -> None:
        nonlocal losses
        losses += 1
        log.warning("%s", loss)

    count = save_abbreviations(
        arguments.inputs,
        arguments.output,
        read=read_options_from(arguments),
        threads=arguments.threads,
        overwrite=arguments.overwrite,
        on_loss=None if arguments.strict else report,
    )
    log.info("%s: definitions %s, losses %s", "Finished with losses" if losses else "Finished", f"{count:,}", losses)
    return FINISHED_WITH_LOSSES if losses else 0

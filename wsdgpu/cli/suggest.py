"""Write the examples that are most worth labeling next, as a table to fill in and train on."""

import argparse
import logging

from wsdgpu.analysis.suggesting import USUAL_COUNT
from wsdgpu.cli.options import add_device_options, add_overwrite_option, device_from, positive
from wsdgpu.cli.reading import add_table_options
from wsdgpu.cli.train import add_input_options, add_settings, given_settings, input_options

SETTINGS = ("seed", "language", "vectors")
log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `wsdgpu suggest`."""
    parser.add_argument("labeled", nargs="*", metavar="LABELED", help="all that is labeled so far, as for train")
    parser.add_argument(
        "-o", "--output", required=True, metavar="TABLE", help="a new .xlsx, .csv, .tsv, .jsonl or .parquet"
    )
    parser.add_argument(
        "--word",
        action="append",
        default=[],
        help="such as bank or bank.n, which needs no labels yet; may be repeated (default: every labeled word)",
    )
    parser.add_argument(
        "-n", "--count", type=positive, default=USUAL_COUNT, metavar="N", help="for each word (default: %(default)s)"
    )
    add_overwrite_option(parser)
    add_input_options(parser)
    add_settings(parser.add_argument_group("settings"), SETTINGS)
    add_table_options(parser)
    add_device_options(parser)


def run(arguments: argparse.Namespace) -> int:
    """Write the table, and return the exit status."""
    from wsdgpu.analysis.suggesting.api import suggest

    table = suggest(
        arguments.labeled,
        arguments.unlabeled,
        words=arguments.word,
        count=arguments.count,
        output=arguments.output,
        overwrite=arguments.overwrite,
        device=device_from(arguments),
        on_loss=None if arguments.strict else lambda loss: log.warning("%s", loss),
        **input_options(arguments),
        **given_settings(arguments),
    )
    log.info("Wrote %s, with %d to label", arguments.output, len(table))
    log.info("Fill in %r for as many rows as you like, and add the file to those for train", arguments.sense_column)
    return 0

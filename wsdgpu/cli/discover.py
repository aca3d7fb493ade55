"""Sort a word's uses in raw text into groups, as a table in which to name its senses."""

import argparse
import logging

from wsdgpu.analysis.discovering import USUAL_GROUPS, USUAL_POOL
from wsdgpu.cli.options import add_device_options, add_overwrite_option, device_from, positive
from wsdgpu.cli.reading import add_table_options, columns_from
from wsdgpu.cli.train import add_raw_text_options, add_settings, given_settings

SETTINGS = ("seed", "language", "vectors")
log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `wsdgpu discover`."""
    parser.add_argument(
        "--word", action="append", default=[], help="such as bank or bank.n; may be repeated (default: the model's)"
    )
    parser.add_argument(
        "-o", "--output", required=True, metavar="TABLE", help="a new .xlsx, .csv, .tsv, .jsonl or .parquet"
    )
    parser.add_argument("--model", help="group only the uses that fit none of this model's senses")
    parser.add_argument(
        "-n", "--groups", type=positive, default=USUAL_GROUPS, metavar="N", help="for each word (default: %(default)s)"
    )
    add_overwrite_option(parser)
    add_raw_text_options(parser)
    settings = parser.add_argument_group("settings")
    settings.add_argument(
        "--pool-size", type=positive, default=USUAL_POOL, metavar="N", help="uses to sample (default: %(default)s)"
    )
    add_settings(settings, SETTINGS)
    add_table_options(parser)
    add_device_options(parser)


def run(arguments: argparse.Namespace) -> int:
    """Write the table, and return the exit status."""
    from wsdgpu.analysis.discovering.api import discover

    table = discover(
        arguments.unlabeled,
        arguments.word,
        model=arguments.model,
        groups=arguments.groups,
        output=arguments.output,
        overwrite=arguments.overwrite,
        exclude=arguments.exclude,
        columns=columns_from(arguments),
        encoding=arguments.encoding,
        device=device_from(arguments),
        on_loss=None if arguments.strict else lambda loss: log.warning("%s", loss),
        **given_settings(arguments),
    )
    if len(table):
        log.info("Wrote %s, with %d to name", arguments.output, len(table))
        log.info("Fill in %r, the same for groups that belong together, and give it to train", arguments.sense_column)
    else:
        log.info("Wrote %s, with no groups: no use stands out", arguments.output)
    return 0

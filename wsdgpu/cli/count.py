"""Count how often each word has each sense in records, as a table or as a report with charts and sentences."""

import argparse
import logging

from wsdgpu.analysis.counting import LEVELS
from wsdgpu.cli.options import add_overwrite_option
from wsdgpu.cli.reading import add_format_option, add_table_options, columns_from, read_options_from
from wsdgpu.core.errors import WsdError
from wsdgpu.core.terminal import print_lines

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `wsdgpu count`."""
    parser.add_argument(
        "records", nargs="+", metavar="RECORDS", help="files or folders that `label` wrote; - for standard input"
    )
    parser.add_argument(
        "-o",
        "--output",
        default="-",
        metavar="TABLE",
        help="ending in .csv, .tsv, .xlsx, .jsonl or .parquet, or in .html for a report (default: print the table)",
    )
    add_overwrite_option(parser)
    parser.add_argument(
        "--by", action="append", default=[], metavar="COLUMN", help="split by a carried column or by doc; repeatable"
    )
    parser.add_argument("--level", choices=LEVELS, default="sense", help="what to count (default: %(default)s)")
    parser.add_argument(
        "--word", action="append", default=[], help="count only this word, such as bank or bank.n; may be repeated"
    )
    report = parser.add_argument_group("the report")
    report.add_argument(
        "--corpus", action="append", metavar="INPUT", help="what was labeled, to quote from; may be repeated"
    )
    report.add_argument("--wordnet", metavar="DIR", help="for glosses that the records lack (default: a usual folder)")
    add_format_option(report)
    add_table_options(parser)
    parser.set_defaults(carry=[])


def run(arguments: argparse.Namespace) -> int:
    """Write or print the counts, and return the exit status."""
    from wsdgpu.analysis.counting.api import Request, coded_counts
    from wsdgpu.analysis.counting.outputs import readable_lines
    from wsdgpu.formats.read_options import DEFAULT_READING
    from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS

    output = None if arguments.output == "-" else arguments.output
    read = read_options_from(arguments)
    targets = columns_from(arguments)
    if arguments.overwrite and not output:
        raise WsdError("--overwrite has no effect without --output")
    if not arguments.corpus and (read != DEFAULT_READING or targets != DEFAULT_COLUMNS):
        raise WsdError("--format, --encoding and the options for columns say how to read --corpus, which is not given")
    request = Request(arguments.by, arguments.level, arguments.word, arguments.corpus, read, targets, arguments.wordnet)
    counts = coded_counts(arguments.records, request, output, overwrite=arguments.overwrite)
    if not len(counts):
        log.warning("There are no records to count")
    if output:
        log.info("Wrote %s", output)
    else:
        print_lines(readable_lines(counts))
    return 0

"""Show a model's words and senses, how well it tells them apart, and by what."""

import argparse
import logging
import os

from wsdgpu.cli.options import add_lexicon_options, add_overwrite_option
from wsdgpu.cli.reading import add_table_options, columns_from
from wsdgpu.core.errors import WsdError
from wsdgpu.core.terminal import print_lines

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `wsdgpu inspect`."""
    parser.add_argument("model", metavar="MODEL", help="a file or URL that `train` wrote")
    parser.add_argument(
        "--labeled",
        action="append",
        default=[],
        metavar="PATH",
        help="labeled data or a table of senses, to show misjudged sentences and meanings; may be repeated",
    )
    parser.add_argument("--key", metavar="FILE", help="takes the labeled data's senses from a key file")
    parser.add_argument("--html", metavar="FILE", help="also writes a report of every word, as one web page")
    parser.add_argument("--word", action="append", default=[], help="prints this word in full; may be repeated")
    add_overwrite_option(parser)
    add_lexicon_options(parser)
    add_table_options(parser)


def run(arguments: argparse.Namespace) -> int:
    """Print the findings, write the page if one is asked for, and return the exit status."""
    from wsdgpu.analysis.inspection.api import inspect
    from wsdgpu.analysis.inspection.report import MODEL_REPORT, model_report
    from wsdgpu.analysis.inspection.summary import summary
    from wsdgpu.formats.writers.outputs import Output

    output = None
    if arguments.html:
        inputs = [arguments.model, arguments.labeled, arguments.key, arguments.dictionary]
        output = Output(arguments.html, MODEL_REPORT.kind, inputs=inputs, overwrite=arguments.overwrite)
    elif arguments.overwrite:
        raise WsdError("--overwrite has no effect without --html")
    findings = inspect(
        arguments.model,
        arguments.labeled,
        key=arguments.key,
        wordnet=arguments.wordnet,
        dictionary=arguments.dictionary,
        columns=columns_from(arguments),
        encoding=arguments.encoding,
    )
    text = summary(findings, arguments.word)
    if output:
        with output.open() as file:
            file.write(model_report(findings, os.path.basename(arguments.model)))
        quotes_examples = any(word.mistakes for word in findings.words)
        log.info("Wrote %s%s", output, ", which quotes the labeled data" if quotes_examples else "")
    print_lines([text])
    return 0

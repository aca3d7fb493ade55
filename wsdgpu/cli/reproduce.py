"""Run a paper's experiments, and write its tables with our figures beside the paper's."""

import argparse
import logging
from importlib import import_module

from wsdgpu.cli.options import add_device_options, add_overwrite_option, device_from, positive
from wsdgpu.core.settings import PAPERS_POOL_SIZE, Settings

# Modules of wsdgpu.evaluation, each with `reproduce(datasets, report, device, settings)`.
PAPERS = ("le2008", "kuebler2009")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("paper", choices=PAPERS)
    parser.add_argument("--data", required=True, metavar="DIR", help="a folder in which the data sets are unpacked")
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="for tables and plots")
    parser.add_argument(
        "--unlabeled",
        action="append",
        default=[],
        metavar="PATH",
        help="raw text; may be repeated (default: the folders in --data whose names begin with 'corpus')",
    )
    parser.add_argument("--wordnet", metavar="DIR", help="default: one under --data, or in a usual place")
    parser.add_argument("--seed", type=int, default=Settings.seed, metavar="N", help="default: %(default)s")
    parser.add_argument(
        "--pool-size",
        type=positive,
        default=PAPERS_POOL_SIZE,
        metavar="N",
        help="for each word (default: %(default)s)",
    )
    add_overwrite_option(parser)
    add_device_options(parser)


def run(arguments: argparse.Namespace) -> int:
    """Run the experiments, print their tables, and return the exit status."""
    from wsdgpu.core.choosing_device import open_device
    from wsdgpu.evaluation.datasets import Datasets
    from wsdgpu.evaluation.reporting import Report

    settings = Settings(method="bootstrap", seed=arguments.seed, pool_size=arguments.pool_size)
    datasets = Datasets(arguments.data, arguments.unlabeled, arguments.wordnet)
    device = open_device(device_from(arguments))
    inputs = [arguments.unlabeled, arguments.wordnet]
    report = Report(arguments.output, arguments.paper, inputs=inputs, overwrite=arguments.overwrite)
    report.data.update(device=device.name, seed=settings.seed, pool_size=settings.pool_size)
    import_module(f"wsdgpu.evaluation.{arguments.paper}").reproduce(datasets, report, device, settings)
    report.save()
    print(report.markdown, end="")
    logging.getLogger(__name__).info("Wrote the tables and plots to %s", arguments.output)
    return 0

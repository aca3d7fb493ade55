"""Learn the senses of words from definitions or labeled examples and, if given, raw text."""

import argparse
import json
import logging
from collections.abc import Collection
from dataclasses import fields, replace
from typing import Any

from wsdgpu.cli.options import add_device_options, add_lexicon_options, add_overwrite_option, device_from
from wsdgpu.cli.reading import add_table_options, columns_from
from wsdgpu.core.settings import BY_METHOD, PAPER_MODELS, Settings

# Every option that may name something to read.
INPUT_OPTIONS = ("labeled", "unlabeled", "exclude", "examples", "key", "dictionary", "wordnet", "vectors", "encoder")
log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `wsdgpu train`."""
    parser.add_argument(
        "labeled",
        nargs="+",
        metavar="LABELED",
        help="a table of senses or examples, a Senseval, SemCor or CoNLL-U file, or a folder",
    )
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="a file or URL")
    add_overwrite_option(parser)
    add_input_options(parser)
    parser.add_argument(
        "--examples", action="append", default=[], metavar="FILE", help="sentences for the pools, one a line or row"
    )
    parser.add_argument("--report", metavar="FILE.json", help="writes stage times and what happened to each word")
    parser.add_argument(
        "--no-notes", action="store_true", help="leaves out the notes for inspect, which quote words of the examples"
    )
    group = parser.add_argument_group("settings")
    group.add_argument("--paper-model", choices=PAPER_MODELS, help="a model of Le et al.'s Table 2")
    add_settings(group, [setting.name for setting in fields(Settings)])
    add_lexicon_options(parser)
    add_table_options(parser)
    add_device_options(parser)


def add_input_options(parser: argparse.ArgumentParser) -> None:
    """Add the options for inputs that `train` and `suggest` share."""
    parser.add_argument("--key", metavar="FILE", help="takes the senses from a key file")
    add_raw_text_options(parser)


def add_raw_text_options(parser: argparse.ArgumentParser) -> None:
    """Add those of them that `discover` has too."""
    parser.add_argument("--unlabeled", action="append", default=[], metavar="PATH", help="raw text; may be repeated")
    parser.add_argument(
        "--exclude", action="append", default=[], metavar="PATH", help="keeps a test file's contexts out of the pools"
    )
    parser.add_argument("--strict", action="store_true", help="stop at raw text that cannot be read")


def input_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords by which the library takes those options."""
    named = {name: getattr(arguments, name) for name in ("key", "exclude", "encoding")}
    return named | {"columns": columns_from(arguments)}


def add_settings(group: Any, names: Collection[str]) -> None:
    """Add an option for each of these fields of `Settings`."""
    for setting in fields(Settings):
        if setting.name in names:
            group.add_argument("--" + setting.name.replace("_", "-"), **_option(setting.default, **setting.metadata))


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """The settings that the command line names, as keywords."""
    values = {setting.name: getattr(arguments, setting.name, None) for setting in fields(Settings)}
    return {name: value for name, value in values.items() if value is not None}


def _option(default: Any, help: str, choices: tuple[str, ...], **_: Any) -> dict[str, Any]:
    """The keywords of `add_argument` for a setting."""
    if isinstance(default, bool):
        return {"action": argparse.BooleanOptionalAction, "help": f"{help} (default: {'yes' if default else 'no'})"}
    if isinstance(default, tuple):
        shown = ",".join(map(str, default))
        among = f", among {', '.join(choices)}" if choices else ""

        def values(text: str) -> tuple[Any, ...]:
            return tuple(type(default[0])(part.strip()) for part in text.split(","))

        return {"type": values, "metavar": "A,B", "help": f"{help}{among} (default: {shown})"}
    metavar = None if choices else {int: "N", float: "X", str: "NAME"}[type(default)]
    return {
        "type": type(default),
        "choices": choices or None,
        "metavar": metavar,
        "help": help if default == BY_METHOD else f"{help} (default: {default})",
    }


def run(arguments: argparse.Namespace) -> int:
    """Train, write the model and perhaps the report, and return the exit status."""
    from wsdgpu.core.stopwatch import Stopwatch
    from wsdgpu.formats.streams.losses import Loss
    from wsdgpu.formats.writers.outputs import Output, json_report
    from wsdgpu.models.file import MODEL
    from wsdgpu.training.api import train

    inputs = [getattr(arguments, name) for name in INPUT_OPTIONS]
    output = Output(arguments.output, MODEL, inputs=inputs, overwrite=arguments.overwrite)
    report_output = None
    if arguments.report:
        kind = json_report("device", "seconds", "words")
        report_output = Output(arguments.report, kind, inputs=[*inputs, output.location], overwrite=arguments.overwrite)
    settings = given_settings(arguments)
    if arguments.paper_model:
        settings = {"method": "bootstrap", **PAPER_MODELS[arguments.paper_model], **settings}
    watch = Stopwatch()
    losses = []

    def note(loss: Loss) -> None:
        losses.append(str(loss))
        log.warning("%s", loss)

    model = train(
        arguments.labeled,
        arguments.unlabeled,
        examples=arguments.examples,
        wordnet=arguments.wordnet,
        dictionary=arguments.dictionary,
        device=device_from(arguments),
        on_loss=None if arguments.strict else note,
        stopwatch=watch,
        **input_options(arguments),
        **settings,
    )
    saved = replace(model, notes=b"") if arguments.no_notes else model
    saved.save(output.location, overwrite=arguments.overwrite)
    if report_output:
        report = {"device": watch.device, "seconds": watch.seconds, "skipped": losses, "words": model.report}
        with report_output.open() as file:
            file.write(json.dumps(report, indent=1).encode())
    log.info("%s", model.summary())
    log.info("Wrote %s after %.1f s", output, watch.total())
    return 0

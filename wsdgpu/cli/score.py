"""Score answers against a key."""

import argparse
import json
import logging
from itertools import chain

from wsdgpu.evaluation.scorer import GRAINS, score

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `wsdgpu score`."""
    parser.add_argument("answers", metavar="ANSWERS", help="what `label` wrote, or other lines of '[item] id sense'")
    parser.add_argument(
        "key", metavar="KEY", help="the right senses: a key, a labeled table, a labeled Senseval file or SemCor"
    )
    parser.add_argument("--sensemap", metavar="FILE", help="the parents of senses, for coarse and mixed grain")
    parser.add_argument("--grain", choices=GRAINS, default="fine", help="default: %(default)s")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    parser.add_argument("--encoding", metavar="NAME", help="of the key and the sense map (default: UTF-8)")
    parser.add_argument("--answers-encoding", metavar="NAME", help="of the answers (default: UTF-8)")
    for name in ("sense", "id", "text"):
        parser.add_argument(f"--{name}-column", metavar="NAME", default=name, help="in a table (default: %(default)s)")


def run(arguments: argparse.Namespace) -> int:
    """Print the score, and return the exit status."""
    from wsdgpu.formats.keys import read_answers, read_key, read_sensemap
    from wsdgpu.formats.tables.labeled_table import Columns

    columns = Columns(text=arguments.text_column, sense=arguments.sense_column, id=arguments.id_column)
    key = read_key(arguments.key, columns=columns, encoding=arguments.encoding)
    answers = read_answers(arguments.answers, key, encoding=arguments.answers_encoding)
    sensemap = read_sensemap(arguments.sensemap, encoding=arguments.encoding) if arguments.sensemap else None
    result = score(answers, key, sensemap, arguments.grain)
    if result.unknown:
        log.warning("Answers left out, as the key lacks their ids: %d", result.unknown)
    given = [sense for sense, _ in chain.from_iterable(answers.values())]
    if given and not result.correct and set(given).isdisjoint(chain.from_iterable(key.values())):
        log.warning("The key has none of the answers' senses, such as %r. Did `label` get the right --model?", given[0])
    if arguments.json:
        print(json.dumps(result.figures()))
    else:
        print(f"precision  {result.precision:7.2%}  ({result.correct:.2f} correct of {result.attempted:.2f} attempted)")
        print(f"recall     {result.recall:7.2%}  ({result.correct:.2f} correct of {result.total} in the key)")
        print(f"f1         {result.f1:7.2%}  ({arguments.grain} grain)")
    return 0

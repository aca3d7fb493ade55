"""The options that say how to read files."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wsdgpu.formats.read_options import ReadOptions
    from wsdgpu.formats.tables.labeled_table import Columns

COLUMNS = ("text", "sense", "word", "pos", "id", "start", "end")


def add_table_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading files")
    group.add_argument("--encoding", help="of text files (default: UTF-8, or what XML declares)")
    for name in COLUMNS:
        group.add_argument(
            f"--{name}-column", default=name, metavar="NAME", help=f"a table's name for its {name} column"
        )


def add_corpus_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading a corpus")
    group.add_argument(
        "--format",
        help="text, wikiextractor, jsonl, csv, parquet, xlsx, conllu, senseval or all-words (default: by each file)",
    )
    group.add_argument(
        "--carry", action="append", default=[], metavar="NAME", help="copy a column into the records; may be repeated"
    )


def read_options_from(arguments: argparse.Namespace) -> "ReadOptions":
    from wsdgpu.formats.read_options import ReadOptions

    columns = columns_from(arguments)
    return ReadOptions(
        arguments.format, arguments.encoding or "utf-8", columns.text, columns.id, tuple(arguments.carry)
    )


def columns_from(arguments: argparse.Namespace) -> "Columns":
    from wsdgpu.formats.tables.labeled_table import Columns

    return Columns(**{name: getattr(arguments, f"{name}_column") for name in COLUMNS})

"""The options that say how to read files."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wsdgpu.formats.read_options import ReadOptions
    from wsdgpu.formats.tables.labeled_table import Columns

COLUMNS = ("text", "sense", "word", "pos", "id", "start", "end")
# These have no usual name, so they are read only when an option names them.
FURTHER_COLUMNS = {
    "span": "the column that holds both offsets of the target word, as in [4, 8]",
    "index": "the column that holds the target's position among the text's tokens, from 0",
}


def add_table_options(parser: argparse.ArgumentParser) -> None:
    """Add --encoding, and an option for the name of each column."""
    group = parser.add_argument_group("reading files")
    group.add_argument("--encoding", help="of text files (default: UTF-8, or what XML or HTML declares)")
    for name in COLUMNS:
        meaning = f"a table's name for its {name} column"
        group.add_argument(f"--{name}-column", default=name, metavar="NAME", help=meaning)
    for name, meaning in FURTHER_COLUMNS.items():
        group.add_argument(f"--{name}-column", default="", metavar="NAME", help=meaning)


def add_format_option(parser: "argparse._ActionsContainer") -> None:
    """Add --format."""
    parser.add_argument("--format", help="read every file as this, such as text, csv or html (default: by each file)")


def add_corpus_options(parser: argparse.ArgumentParser) -> None:
    """Add --format and --carry."""
    group = parser.add_argument_group("reading a corpus")
    add_format_option(group)
    group.add_argument(
        "--carry", action="append", default=[], metavar="NAME", help="copy a column into the records; may be repeated"
    )


def read_options_from(arguments: argparse.Namespace) -> "ReadOptions":
    """Return the ReadOptions that the command line gives."""
    from wsdgpu.formats.read_options import ReadOptions

    return ReadOptions(
        format=arguments.format,
        encoding=arguments.encoding or "utf-8",
        text_column=arguments.text_column,
        id_column=arguments.id_column,
        carry=tuple(arguments.carry),
    )


def columns_from(arguments: argparse.Namespace) -> "Columns":
    """Return the Columns that the command line gives."""
    from wsdgpu.formats.tables.labeled_table import Columns

    return Columns(**{name: getattr(arguments, f"{name}_column") for name in (*COLUMNS, *FURTHER_COLUMNS)})

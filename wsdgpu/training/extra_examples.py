"""Example sentences, such as a dictionary's, as a second source for the pools."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import arrow_numbers
from wsdgpu.formats.streams.sources import PathLike, find_sources
from wsdgpu.formats.streams.stream import LINE_END, open_stream
from wsdgpu.formats.tables.files import table_rows
from wsdgpu.formats.tables.rows import Wanted
from wsdgpu.training.pools import Pools


def read_sentences(paths: Sequence[PathLike] | PathLike, column: str, encoding: str | None) -> list[str]:
    """Return the text column of each table, and the lines of each other file. Unlike in a corpus, each stands alone.

    Raises InputError for a file that has none, or that cannot be read.
    """
    sentences = []
    for source in find_sources(paths):
        with open_stream(source, encoding) as stream:
            rows = table_rows(stream, Wanted([column], text=column))
            if rows is None:
                found = [line for line in LINE_END.split(stream.whole_text()) if line.strip()]
            else:
                found = [row.cells[column] for row in rows]
        if not found:
            raise stream.error("holds no example sentences")
        sentences += found
    return sentences


def joined(first: Pools, second: Pools) -> Pools:
    """Return pools in which each word has its examples from `first`, and then those from `second`."""
    words = np.arange(len(first.first_example) - 1)
    word_of_example = np.concatenate([np.repeat(words, np.diff(pools.first_example)) for pools in (first, second)])
    order = np.argsort(word_of_example, kind="stable")
    examples = pa.concat_tables([first.examples, second.examples]).take(arrow_numbers(order))
    return Pools(examples, first.first_example + second.first_example)

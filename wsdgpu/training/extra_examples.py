"""Example sentences, such as a dictionary's, as a second source for the pools."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import arrow_numbers
from wsdgpu.core.errors import WsdError
from wsdgpu.formats.streams.sources import PathLike
from wsdgpu.formats.streams.whole_file import LINE_END, read_text
from wsdgpu.formats.tables.rows import TABLE_ENDINGS, read_rows
from wsdgpu.training.pools import Pools


def read_sentences(paths: Sequence[PathLike] | PathLike, column: str, encoding: str | None) -> list[str]:
    """A table's text column, or a text's lines. Unlike a corpus's lines, each stands alone."""
    sentences = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        if path.suffix.lower() in TABLE_ENDINGS:
            found = [row[column] for _, row in read_rows(path, [column], encoding=encoding)]
        else:
            found = list(filter(str.strip, LINE_END.split(read_text(path, encoding))))
        if not found:
            raise WsdError(f"{path}: holds no example sentences")
        sentences += found
    return sentences


def joined(first: Pools, second: Pools) -> Pools:
    words = np.arange(len(first.first_example) - 1)
    owner = np.concatenate([np.repeat(words, np.diff(pools.first_example)) for pools in (first, second)])
    examples = pa.concat_tables([first.examples, second.examples])
    return Pools(
        examples.take(arrow_numbers(np.argsort(owner, kind="stable"))), first.first_example + second.first_example
    )

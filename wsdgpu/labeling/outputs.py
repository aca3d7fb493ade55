"""Where records go, and keeping that apart from the inputs."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import NamedTemporaryFile
from typing import Any, BinaryIO

from wsdgpu.core.atomic import atomic_write
from wsdgpu.core.errors import WsdError
from wsdgpu.formats.streams.sources import STANDARD_STREAM, PathLike, Source, find_sources, is_url, open_filesystem
from wsdgpu.formats.writers.records import WRITERS, holds_records


def output_ending(output: str) -> str | None:
    """Give a key of WRITERS, or None for a folder of shards."""
    if output == STANDARD_STREAM:
        return ".jsonl"
    ending = os.path.splitext(output)[1].lower()
    if not ending or os.path.isdir(output):
        return None
    if ending not in WRITERS:
        raise WsdError(
            f"{output}: the ending picks the format. Use {', '.join(WRITERS)}, or end a folder's name with /"
        )
    return ending


def find_inputs(inputs: Iterable[PathLike] | PathLike, output: str) -> list[Source]:
    """List the inputs, leaving out of folders and globs the records that this run or an earlier one wrote."""
    if is_url(output):
        sources = find_sources(inputs, lambda location: location.startswith(output.rstrip("/") + "/"))
        clashes = [source for source in sources if source.location == output]
    else:
        sources = find_sources(inputs, lambda location: not is_url(location) and holds_records(location))
        files = (source for source in sources if os.path.isfile(output) and os.path.isfile(source.location))
        clashes = [source for source in files if os.path.samefile(source.location, output)]
    if clashes:
        raise WsdError(f"{clashes[0].name} is an input, so it cannot be the output")
    return sources


@contextmanager
def open_output(output: str) -> Iterator[BinaryIO]:
    """A file or URL is replaced only once all is written."""
    if output == STANDARD_STREAM:
        yield sys.stdout.buffer
    elif is_url(output):
        filesystem, path = open_filesystem(output)
        local: Any
        with NamedTemporaryFile() as local:
            yield local.file
            local.flush()
            filesystem.makedirs(os.path.dirname(path), exist_ok=True)
            filesystem.put_file(local.name, path)
    else:
        with atomic_write(output) as file:
            yield file

"""The file that holds a model of either kind: a zip of JSON and NumPy arrays, with no pickle."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from functools import partial
from tokenize import TokenError
from typing import Any

import numpy as np

from wsdgpu.core.errors import WsdError
from wsdgpu.features.vectors import SHIPPED, WordVectors, shipped_vectors
from wsdgpu.formats.streams.sources import PathLike, Source, find_sources, is_url
from wsdgpu.formats.writers.outputs import Kind, Output

# Version 2 added the calibration, which a reader of version 1 would pass over.
FORMAT_VERSION = 2
READABLE_VERSIONS = (1, 2)
# The feature templates. Like a text pipeline, they never change under their name.
FEATURES = "le-1"
HEADER = "model.json"
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    TokenError,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    RuntimeError,
    SyntaxError,
    MemoryError,
    OSError,
)


MODEL = Kind("is not a model", lambda file: HEADER in zipfile.ZipFile(file).namelist(), is_data=False)


def write_model_file(
    path: PathLike,
    header: dict[str, Any],
    parts: dict[str, Any],
    compression: int = zipfile.ZIP_STORED,
    *,
    overwrite: bool = False,
) -> None:
    """Write a model to a path or fsspec URL. Each part is a dataclass of arrays, or bytes.

    Raises WsdError if a file that is no model is there already, unless `overwrite` is true.
    """

    def member(name: str) -> zipfile.ZipInfo:
        info = zipfile.ZipInfo(name)  # With no dates inside, equal models are equal files.
        info.compress_type = compression
        return info

    with Output(path, MODEL, overwrite=overwrite).open() as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(member(HEADER), json.dumps({"format": FORMAT_VERSION, "features": FEATURES, **header}))
        for folder, arrays in parts.items():
            if isinstance(arrays, bytes):
                archive.writestr(member(folder), arrays)
                continue
            for part in fields(arrays):
                with archive.open(member(f"{folder}/{part.name}.npy"), "w", force_zip64=True) as stream:
                    np.lib.format.write_array(stream, getattr(arrays, part.name), allow_pickle=False)


def read_model_file[T](path: PathLike, read: Callable[[dict[str, Any], zipfile.ZipFile], T]) -> T:
    """Open the model at a path or fsspec URL, and return what `read` makes of its header and its archive.

    `read` may fail in any way on a damaged file. That becomes a WsdError, as does a file of a later version.
    """
    with open_model_file(os.fspath(path)) as file:
        try:
            archive = zipfile.ZipFile(file)
            header = json.loads(archive.read(HEADER))
            if header["format"] not in READABLE_VERSIONS or header["features"] != FEATURES:
                raise WsdError(f"{path} was made by a later version of wsdgpu; upgrade to use it")
            return read(header, archive)
        except _DAMAGE as error:
            raise WsdError(f"{path} is not a wsdgpu model, or it is damaged ({error})") from error


def open_model_file(location: str) -> io.BufferedIOBase:
    """Open a path, or fetch a URL whole, so that a fault of the network is never taken for a damaged model."""
    if not is_url(location):
        return open(location, "rb")
    with remote_source(location).open() as file:
        return io.BytesIO(file.read())


def remote_source(url: str) -> Source:
    """Describe the one file at a URL. Raises WsdError if there is none, or a folder."""
    sources = find_sources(url)
    if [source.name for source in sources] != [url]:
        raise WsdError(f"{url} is a folder or a pattern; name one model file")
    return sources[0]


def read_arrays(archive: zipfile.ZipFile, folder: str, kind: Any) -> Any:
    """Read a folder of the archive as the dataclass `kind`, which has a field for each array."""
    # Inflating the built-in model is much of a short run's time, so the arrays take the cores between them.
    members = [archive.open(f"{folder}/{part.name}.npy") for part in fields(kind)]
    with ThreadPoolExecutor(4) as pool:
        return kind(*pool.map(partial(np.lib.format.read_array, allow_pickle=False), members))


def stored_vectors(vectors: WordVectors | None) -> tuple[str | None, dict[str, Any]]:
    """The header's name for a model's word vectors, and the part that holds them unless they are the shipped ones."""
    if vectors is None or vectors is shipped_vectors():
        return SHIPPED if vectors else None, {}
    return "own", {"vectors": vectors}


def read_vectors(header: dict[str, Any], archive: zipfile.ZipFile) -> WordVectors | None:
    """The word vectors that `stored_vectors` noted. Raises ValueError or KeyError if they are damaged."""
    if header["vectors"] is None:
        return None
    if header["vectors"] == SHIPPED:
        return shipped_vectors()
    vectors = read_arrays(archive, {"own": "vectors"}[header["vectors"]], WordVectors)
    if not vectors.is_sound():
        raise ValueError("its word vectors do not fit together")
    return vectors

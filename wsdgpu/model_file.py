"""The file that holds a model of either kind: a zip of JSON and NumPy arrays, with no pickle."""

import json
import os
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import fields
from tokenize import TokenError
from typing import Any, TypeVar

import numpy as np

from wsdgpu.atomic import atomic_write
from wsdgpu.errors import WsdError

T = TypeVar("T")
FORMAT_VERSION = 1
# The feature templates. Like a text pipeline, they never change under their name.
FEATURES = "le-1"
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


def write_model_file(
    path: str | os.PathLike[str], header: dict[str, Any], parts: dict[str, Any], compression: int = zipfile.ZIP_STORED
) -> None:
    """Each part is a dataclass of arrays, or bytes."""

    def member(name: str) -> zipfile.ZipInfo:
        info = zipfile.ZipInfo(name)  # With no dates inside, equal models are equal files.
        info.compress_type = compression
        return info

    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(member("model.json"), json.dumps({"format": FORMAT_VERSION, "features": FEATURES, **header}))
        for folder, arrays in parts.items():
            if isinstance(arrays, bytes):
                archive.writestr(member(folder), arrays)
                continue
            for part in fields(arrays):
                with archive.open(member(f"{folder}/{part.name}.npy"), "w", force_zip64=True) as stream:
                    np.lib.format.write_array(stream, getattr(arrays, part.name), allow_pickle=False)


def read_model_file(path: str | os.PathLike[str], read: Callable[[dict[str, Any], zipfile.ZipFile], T]) -> T:
    """`read` takes the header and the archive, and may fail in any way on a damaged one."""
    with open(path, "rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            header = json.loads(archive.read("model.json"))
            if header["format"] != FORMAT_VERSION or header["features"] != FEATURES:
                raise WsdError(f"{path} was made by a later version of wsdgpu; upgrade to use it")
            return read(header, archive)
        except _DAMAGE as error:
            raise WsdError(f"{path} is not a wsdgpu model, or it is damaged ({error})") from error


def read_arrays(archive: zipfile.ZipFile, folder: str, kind: Any) -> Any:
    members = (archive.open(f"{folder}/{part.name}.npy") for part in fields(kind))
    return kind(*(np.lib.format.read_array(member, allow_pickle=False) for member in members))

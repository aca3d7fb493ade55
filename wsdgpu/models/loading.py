"""Opening a model file, whichever kind it holds. A file that has not changed is read and hashed only once."""

import hashlib
import os
import secrets
import zipfile
from collections.abc import Hashable
from functools import lru_cache
from typing import Any

from wsdgpu.formats.streams.sources import PathLike, is_url
from wsdgpu.models.all_words import BUILT_IN, KIND, AllWordsModel
from wsdgpu.models.file import open_model_file, read_model_file, remote_source
from wsdgpu.models.trained import Model

type AnyModel = Model | AllWordsModel


def load_model(model: AnyModel | PathLike | None) -> AnyModel:
    """Give the model at a path or fsspec URL. None stands for the built-in model, and a model for itself.

    Raises WsdError for a file that is no model, and OSError for one that cannot be read.
    """
    if model is None:
        return AllWordsModel.built_in()
    if isinstance(model, Model | AllWordsModel):
        return model
    return _load(os.fspath(model), _version(os.fspath(model)))


def model_digest(location: str | None) -> str:
    """The SHA-256 of the file at a path or URL, or with None of the built-in model's."""
    location = location or str(BUILT_IN)
    return _digest(location, _version(location))


def absolute_location(model: PathLike) -> str:
    """A path or URL that means the same in another working directory."""
    location = os.fspath(model)
    return location if is_url(location) else os.path.abspath(location)


def _version(location: str) -> Hashable:
    """A value that changes when the file does. It is new each time for a store that notes no versions."""
    if is_url(location):
        source = remote_source(location)
        return source.size, source.version or secrets.token_hex(8)
    status = os.stat(location)
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=2)
def _load(location: str, version: Hashable) -> AnyModel:
    return read_model_file(location, _read_either_kind)


@lru_cache(maxsize=4)
def _digest(location: str, version: Hashable) -> str:
    with open_model_file(location) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_either_kind(header: dict[str, Any], archive: zipfile.ZipFile) -> AnyModel:
    return AllWordsModel.read(header, archive) if header["experts"] == KIND else Model.read(header, archive)

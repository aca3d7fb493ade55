"""The cache's folder. This module imports no Numba, so that commands which run no kernel start quickly."""

import logging
import os
import tempfile
from functools import cache
from pathlib import Path

_temporary_folder = cache(tempfile.TemporaryDirectory)
log = logging.getLogger("wsdgpu")


@cache
def cache_folder() -> Path:
    """Return the folder for compiled kernels, and for whatever else can be made again.

    If the user's cannot be written, this warns and returns one that lasts as long as the process.
    """
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = Path(os.environ.get("WSDGPU_CACHE") or Path(home, "wsdgpu")).absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        log.warning("Compiled kernels will not be kept (%s). Set WSDGPU_CACHE.", error)
        return Path(_temporary_folder().name)
    return folder

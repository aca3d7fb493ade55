"""Reading a local file into memory, as labeled data and keys are read."""

import re
from pathlib import Path

from wsdgpu.core.errors import WsdError

MAX_FILE_BYTES = 2**30
HEAD_BYTES = 2**20
LINE_END = re.compile(r"\r\n?|\n")


def check_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise WsdError(f"{path}: holds more than the limit of {MAX_FILE_BYTES:,} bytes. Split it into several files")


def read_head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def read_text(path: Path, encoding: str | None = None, *, head_only: bool = False) -> str:
    """The text of a file, without its byte order mark. `head_only` is a lenient look at the start of any file."""
    encoding = encoding or "utf-8"
    if not head_only:
        check_size(path, path.stat().st_size)
    data = read_head(path) if head_only else path.read_bytes()
    try:
        return data.decode(encoding, "replace" if head_only else "strict").removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise WsdError(
            f"{path}, line {line}: this is not {encoding} text. "
            "Save the file as UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16"
        ) from None
    except (LookupError, ValueError):
        raise WsdError(f"{path}: {encoding!r} is not a known text encoding") from None

"""What the readers of Word, Excel and PDF files share."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from types import ModuleType

from wsdgpu.core.errors import WsdError, import_extra
from wsdgpu.formats.streams.stream import Stream


def import_parser(module: str, stream: Stream) -> ModuleType:
    """Import a library of the `documents` extra. Without it, raise an InputError, so that only this file is lost."""
    try:
        return import_extra(module, "documents")
    except WsdError as error:
        raise stream.error(str(error)) from None


@contextmanager
def reporting_damage(stream: Stream, ending: str) -> Iterator[None]:
    """Turn whatever a parser raises into an InputError, as these parsers have no one type for a damaged file."""
    try:
        yield
    except (WsdError, MemoryError):
        raise
    except Exception as error:
        raise stream.error(f"not a readable {ending} file ({error})") from None


def check_unpacked_size(package: BytesIO, stream: Stream) -> None:
    """Raise an InputError if a zip package, once unpacked, is past the stream's limit."""
    with zipfile.ZipFile(package) as archive:
        stream.check_size(sum(member.file_size for member in archive.infolist()))

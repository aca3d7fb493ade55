"""Finding a table's header, and its columns by name."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from wsdgpu.core.errors import InputError

HEADER_SEARCH_LINES = 100
USUAL_NAMES = ("text", "sense", "word", "pos", "id", "start", "end")


class MissingColumnError(InputError):
    """A table lacks a column that is needed. `names` are those that it seems to have."""

    names: Sequence[str] = ()


class Candidate(NamedTuple):
    """One way to read one line as the header."""

    line: int  # from 1
    names: tuple[str, ...]
    separator: str = ""


def plain_name(name: str) -> str:
    """Return a name without what does not count in it: letter case and stray spaces."""
    return " ".join(name.replace("\ufeff", "").split()).casefold()


def find_column(names: Sequence[str], wanted: str, file: str = "table", line: int | None = None) -> int | None:
    """Return where `wanted` is in `names`, or None. An exact match wins. Raises InputError if two match alike."""
    found = [index for index, name in enumerate(names) if name == wanted]
    if not found:
        plain = plain_name(wanted)
        found = [index for index, name in enumerate(names) if plain_name(name) == plain]
    if len(found) > 1:
        raise InputError(file, line, f"{len(found)} columns are named {wanted!r}. Rename all but one")
    return found[0] if found else None


def find_columns(names: Sequence[str], wanted: Iterable[str], file: str, line: int | None = None) -> dict[str, int]:
    """Return the position of each wanted name that `names` has."""
    positions = {name: find_column(names, name, file, line) for name in wanted}
    return {name: position for name, position in positions.items() if position is not None}


def check_has_columns(names: Sequence[str], required: Sequence[str], file: str) -> None:
    """Raise MissingColumnError unless `names` has all that are required."""
    if _lacking(names, required):
        raise _missing_column(names, required, file)


def find_header(candidates: Iterable[Candidate], required: Sequence[str], file: str) -> Candidate:
    """Return the first candidate that names every required column and is no row of a table that began above it.

    Raises MissingColumnError if there is none.
    """
    above: list[Candidate] = []
    for _, group in groupby(candidates, key=lambda candidate: candidate.line):
        readings = list(group)
        header = next((reading for reading in readings if not _lacking(reading.names, required)), None)
        if header:
            true_header = None if _has_several_known_names(header, required) else _header_above(readings, above)
            if true_header:
                raise _missing_column(true_header.names, required, file)
            return header
        above += [reading for reading in readings if _filled(reading.names)]
    if not above:
        raise MissingColumnError(file, None, "the table is empty")
    nearest = min(above, key=lambda one: (len(_lacking(one.names, required)), len(_filled(one.names)) < 2))
    raise _missing_column(nearest.names, required, file)


def repeats_header(cells: Sequence[str], names: Sequence[str]) -> bool:
    """Whether a row is the header again, as where files were joined. In a single column it may be data."""
    if len(names) < 2 or len(cells) < len(names):
        return False
    return all(cell.strip().lower() == name.strip().lower() for cell, name in zip(cells, names, strict=False))


def _has_several_known_names(candidate: Candidate, required: Sequence[str]) -> bool:
    """One cell of data may happen to say "text", but hardly two of them a column's name."""
    known = {plain_name(name) for name in (*required, *USUAL_NAMES)}
    found = known.intersection(map(plain_name, candidate.names))
    return len(found) > 1 and not any(map(str.isdecimal, candidate.names))


def _header_above(readings: Sequence[Candidate], above: Sequence[Candidate]) -> Candidate | None:
    """Return an earlier line that is as wide as this one. A title is narrower than its table, and a header is not."""
    widths = {reading.separator: _width(reading.names) for reading in readings}
    for earlier in above:
        is_comment = earlier.names[0].startswith("# ")
        if _width(earlier.names) >= widths.get(earlier.separator, 0) > 1 and not is_comment:
            return earlier
    return None


def _lacking(names: Sequence[str], required: Sequence[str]) -> list[str]:
    present = set(map(plain_name, names))
    return [name for name in required if plain_name(name) not in present]


def _filled(names: Sequence[str]) -> list[str]:
    return [name for name in names if name.strip()]


def _width(names: Sequence[str]) -> int:
    return max((index + 1 for index, name in enumerate(names) if name.strip()), default=0)


def _missing_column(names: Sequence[str], required: Sequence[str], file: str) -> MissingColumnError:
    lacking = " or ".join(map(repr, _lacking(names, required)))
    advice = "Rename the column, or name it with an option such as --text-column"
    error = MissingColumnError(
        file, None, f"no column is named {lacking}; the header seems to be {str(_filled(names))[:200]}. {advice}"
    )
    error.names = names
    return error

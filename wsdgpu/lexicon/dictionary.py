"""A task's own senses, with their glosses and WordNet keys: Senseval-3's mapping file, or a table."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wsdgpu.formats.annotated.senseval import read_markup, with_places
from wsdgpu.formats.streams.sources import PathLike, find_source
from wsdgpu.formats.streams.stream import Stream, open_stream
from wsdgpu.formats.tables.files import table_rows
from wsdgpu.formats.tables.rows import Row, Wanted
from wsdgpu.text.inventory import normalize_word

_TAG = re.compile(r"<(lexelt|sense)\s([^<]*)", re.IGNORECASE)
# Glosses hold bare quotes, so a value ends only where the next attribute begins or the tag ends.
_ATTRIBUTE = re.compile(r'(\w{1,20}) ?= ?"(.*?)(?:"(?=\s+\w{1,20} ?= ?"|\s*/?>)|$)', re.DOTALL)


class Entry(NamedTuple):
    """One sense of one word."""

    word: str  # an item such as bank.n, or a lemma; as `plain` writes it
    sense: str
    keys: tuple[str, ...]  # WordNet's sense keys for it, or else the sense itself
    synonyms: tuple[str, ...]
    gloss: str


def read_dictionary(path: PathLike, encoding: str | None = None) -> list[Entry]:
    """Return the entries of a dictionary. Raises InputError if it has none, or a bad one."""
    with open_stream(find_source(path), encoding) as stream:
        rows = table_rows(stream, Wanted(("word", "sense", "gloss"), ("wn", "synset")))
        entries = _entries(_mapping_rows(stream) if rows is None else rows)
    if not entries:
        raise stream.error("holds no senses; expected Senseval-3's dictionary, or a table of word, sense and gloss")
    return entries


def _entries(rows: Iterable[Row]) -> list[Entry]:
    entries: dict[tuple[str, str], Entry] = {}
    for place, cells in rows:
        word = normalize_word(cells.get("word", ""))
        sense = cells.get("sense", "").strip()
        if not word or not sense:
            raise place.error("an entry needs a word and a sense")
        keys = tuple(re.findall(r"[^\s;,]+", cells.get("wn", ""))) or (sense,)
        synonyms = tuple(cells.get("synset", "").replace("_", "-").split())
        entry = Entry(word, sense, keys, synonyms, cells.get("gloss", "").strip())
        if entries.setdefault((word, sense), entry) != entry:
            raise place.error(f"the sense {sense!r} of {word!r} is described twice")
    return list(entries.values())


def _mapping_rows(stream: Stream) -> Iterator[Row]:
    item = ""
    for tag, place in with_places(_TAG, read_markup(stream), stream.name):
        values = {name.lower(): html.unescape(value) for name, value in _ATTRIBUTE.findall(tag[2])}
        if tag[1].lower() == "lexelt":
            item = values.get("item", "")
        else:
            yield Row(place, {**values, "word": item, "sense": values.get("id", "")})

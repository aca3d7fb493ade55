"""A task's own senses, with their glosses and WordNet keys: Senseval-3's mapping file, or a table."""

import html
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wsdgpu.core.errors import WsdError
from wsdgpu.formats.streams.whole_file import LINE_END, read_text
from wsdgpu.formats.tables.rows import TABLE_ENDINGS, Row, read_rows
from wsdgpu.text.inventory import plain

_TAG = re.compile(r"<(lexelt|sense)\s([^<]*)", re.IGNORECASE)
# Glosses hold bare quotes, so a value ends only where the next attribute begins or the tag ends.
_ATTRIBUTE = re.compile(r'(\w{1,20}) ?= ?"(.*?)(?:"(?=\s+\w{1,20} ?= ?"|\s*/?>)|$)', re.DOTALL)


class Entry(NamedTuple):
    word: str  # an item such as bank.n, or a lemma; as `plain` writes it
    sense: str
    keys: tuple[str, ...]
    synonyms: tuple[str, ...]
    gloss: str


def read_dictionary(path: str | os.PathLike[str], encoding: str | None = None) -> list[Entry]:
    file = Path(path)
    if file.suffix.lower() in TABLE_ENDINGS:
        rows = read_rows(file, ("word", "sense", "gloss"), ("wn", "synset"), encoding=encoding)
    else:
        rows = _mapping_rows(file, encoding)
    entries: dict[tuple[str, str], Entry] = {}
    for place, row in rows:
        word, sense = plain(row.get("word", "")), row.get("sense", "").strip()
        if not word or not sense:
            raise WsdError(f"{place}: an entry needs a word and a sense")
        keys = tuple(re.findall(r"[^\s;,]+", row.get("wn", ""))) or (sense,)
        synonyms = tuple(row.get("synset", "").replace("_", "-").split())
        entry = Entry(word, sense, keys, synonyms, row.get("gloss", "").strip())
        if entries.setdefault((word, sense), entry) != entry:
            raise WsdError(f"{place}: the sense {sense!r} of {word!r} is described twice")
    if not entries:
        raise WsdError(
            f"{file}: holds no senses; expected Senseval-3's dictionary, or a table of word, sense and gloss"
        )
    return list(entries.values())


def _mapping_rows(file: Path, encoding: str | None) -> Iterator[Row]:
    text, item, line, seen = LINE_END.sub("\n", read_text(file, encoding)), "", 1, 0
    for tag in _TAG.finditer(text):
        line, seen = line + text.count("\n", seen, tag.start()), tag.start()
        values = {name.lower(): html.unescape(value) for name, value in _ATTRIBUTE.findall(tag[2])}
        if tag[1].lower() == "lexelt":
            item = values.get("item", "")
        else:
            yield f"{file}, line {line}", {**values, "word": item, "sense": values.get("id", "")}

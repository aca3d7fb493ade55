"""Keys, answers and sense maps. Any of them may be compressed, or at an fsspec address."""

import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import BinaryIO, NamedTuple

from wsdgpu.core.errors import InputError
from wsdgpu.formats.annotated.senseval import split_item
from wsdgpu.formats.annotated.tagged_text import TaggedText
from wsdgpu.formats.detection import recognize_format
from wsdgpu.formats.streams.losses import Place
from wsdgpu.formats.streams.sources import PathLike, find_source, find_sources
from wsdgpu.formats.streams.stream import LINE_END, Stream, open_stream
from wsdgpu.formats.tables.files import table_rows
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS, RANK, Columns, filled_in, row_id, target_ids
from wsdgpu.formats.tables.rows import Row, Wanted

_ALL_WORDS_ID = re.compile(r"\bd\d+\.s\d+\.t\d+$")
_ESCAPE = re.compile(r"\\u([0-9a-f]{4})")
_SPECIAL = r"[\s\0\ufeff]|^<|!(?=!)|\\(?=u[0-9a-f]{4})"
_SPECIAL_IN_NAME = re.compile(_SPECIAL)
_SPECIAL_IN_SENSE = re.compile(_SPECIAL + "|/")
_WEIGHTED_TAG = re.compile(r"(.+)/(\d+\.?\d*|\.\d+)")
_MAX_WEIGHT = 1e100

Answers = dict[str, list[tuple[str, float]]]


class _Line(NamedTuple):
    place: Place
    fields: list[str]


class _Entry(NamedTuple):
    place: Place | str
    item: str | None
    id: str
    senses: list[str]


def read_key(
    path: PathLike, *, columns: Columns = DEFAULT_COLUMNS, encoding: str | None = None
) -> dict[str, list[str]]:
    """Return the right senses by id, from a key, a labeled table, a labeled lexical sample or SemCor.

    An id that several items use is stored as "item id"; `find_instance` looks up either kind. Raises InputError for an
    empty key, an instance with no sense, or an id with two sets of senses.
    """
    entries = list(_key_entries(path, columns, encoding))
    if not entries:
        raise InputError(os.fspath(path), None, "the key is empty")
    instances = {(entry.item, entry.id) for entry in entries}
    items_with_id = Counter(identifier for _, identifier in instances)
    key: dict[str, list[str]] = {}
    for place, item, identifier, senses in entries:
        if not senses:
            raise InputError.at(str(place), f"{identifier!r} has no sense, and a key needs one for each instance")
        name = identifier if items_with_id[identifier] == 1 else f"{item} {identifier}"
        if set(key.setdefault(name, senses)) != set(senses):
            cause = f"{identifier!r} came earlier with another sense. Give each instance its own id"
            raise InputError.at(str(place), cause)
    return key


def find_instance(key: Mapping[str, object], item: str | None, identifier: str) -> str | None:
    """Return the name that an instance has in a key, which may say `art` for `art.n`, or None if it has none."""
    if identifier in key:
        return identifier
    names = (f"{item} {identifier}", f"{split_item(item)[0]} {identifier}") if item else ()
    return next((name for name in names if name in key), None)


def read_answers(path: PathLike, key: Mapping[str, Sequence[str]], *, encoding: str | None = None) -> Answers:
    """Return the weighted senses of the first answer to each id, from lines or from records.

    The key shows whether lines begin with an item. Raises InputError for a line that is no answer.
    """
    known_senses = {sense for senses in key.values() for sense in senses}
    with open_stream(find_source(path), encoding) as stream:
        rows = table_rows(stream, Wanted(["sense"], ["doc", "lemma", "pos"]))
        if rows is not None:
            return _record_answers(rows, key, known_senses)
        lines = _read_lines(stream)
    answers: Answers = {}
    has_item = _answers_have_items(lines, key)
    for line in lines:
        entry = _entry(line, has_item)
        name = find_instance(key, entry.item, entry.id) or entry.id
        answers.setdefault(name, _weighted(entry.senses, known_senses, line.place))
    return answers


def read_sensemap(path: PathLike, *, encoding: str | None = None) -> dict[str, tuple[str, int]]:
    """Return each sense's parent, and how many senses that parent has under it. Raises InputError for a bad line."""
    with open_stream(find_source(path), encoding) as stream:
        lines = _read_lines(stream)
    if not lines:
        raise stream.error("the sense map is empty")
    parents: dict[str, tuple[str, int]] = {}
    for place, fields in lines:
        senses = [_unescape(field) for field in fields[::2]]
        counts = fields[1::2]
        if len(senses) == len(counts) or not all(re.fullmatch("[1-9][0-9]{0,8}", count) for count in counts):
            raise place.error("a line of a sense map is 'sense [count parent]...', with counts from 1")
        for sense, count, parent in zip(senses, counts, senses[1:], strict=False):
            if parents.setdefault(sense, (parent, int(count))) != (parent, int(count)):
                raise place.error(f"{sense!r} came earlier with another parent or count")
    return parents


def read_tagged_files(path: PathLike, left_out: Counter[str] | None = None) -> dict[str, list[TaggedText]]:
    """Return the texts of each SemCor or all-words file at a path, by its location. Other files there are ignored.

    `left_out` counts the tags that are no sense of their word. Raises InputError if there is no such file.
    """
    texts = {}
    for source in find_sources(path):
        with open_stream(source) as stream:
            stream.left_out = left_out
            read = recognize_format(stream).read_tagged
            if read:
                texts[source.location] = read(stream)
    if not texts:
        raise InputError(os.fspath(path), None, "found no SemCor or all-words XML")
    return texts


def write_answers(
    file: BinaryIO, items: Iterable[str | None], ids: Iterable[str], senses: Iterable[str | None], *, with_item: bool
) -> None:
    """Write `item id sense` lines, or `id sense` lines. An instance with no sense gets none, and no item is `-`."""
    for item, identifier, sense in zip(items, ids, senses, strict=True):
        if sense:
            names = [item or "-", identifier] if with_item else [identifier]
            fields = [_escape(name, _SPECIAL_IN_NAME) for name in names]
            fields.append(_escape(sense, _SPECIAL_IN_SENSE))
            file.write(f"{' '.join(fields)}\n".encode())


def written_answers(stream: Stream, *, with_item: bool) -> Iterator[tuple[str | None, str, str]]:
    """Yield the item, the id and the sense of each line that `write_answers` wrote. Raises InputError for another."""
    for line in _read_lines(stream):
        entry = _entry(line, with_item)
        if len(entry.senses) != 1:
            raise line.place.error(f"expected '{'item id sense' if with_item else 'id sense'}', as `label` writes it")
        yield (None if entry.item == "-" else entry.item), entry.id, _unescape(entry.senses[0])


def _record_answers(rows: Iterable[Row], key: Mapping[str, Sequence[str]], known_senses: set[str]) -> Answers:
    answers: Answers = {}
    lemmas: dict[str, str] = {}
    for place, cells in rows:
        if "doc" not in cells:
            cause = "no column is named 'doc'. Give the records that `label` wrote first, then the key"
            raise InputError(place.file, None, cause)
        doc, sense, lemma, pos = (cells.get(name, "").strip() for name in ("doc", "sense", "lemma", "pos"))
        # CSV has an apostrophe before what could be a formula, and a row of a corpus is named with its folder.
        spellings = (doc, doc.removeprefix("'"), os.path.basename(doc))
        names = (find_instance(key, f"{lemma}.{pos}", spelling) for spelling in spellings)
        name = next(filter(None, names), doc)
        if name in key and lemmas.setdefault(name, lemma) != lemma:
            raise place.error(
                f"{name!r} has records for both {lemmas[name]!r} and {lemma!r}. "
                "Give the table a word column, and label it again"
            )
        if sense:
            is_guarded = sense not in known_senses and sense.removeprefix("'") in known_senses
            answers.setdefault(name, [(sense[1:] if is_guarded else sense, 1.0)])
    return answers


def _escape(field: str, special: re.Pattern[str]) -> str:
    return special.sub(lambda match: f"\\u{ord(match[0]):04x}", field)


def _unescape(field: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), field) if "\\" in field else field


def _read_lines(stream: Stream) -> list[_Line]:
    """The lines that have fields, without their comments."""
    lines = []
    for number, line in enumerate(LINE_END.split(stream.whole_text()), 1):
        if "\0" in line:
            raise stream.error("this is not text. If it is UTF-16, say so with --encoding", number)
        fields = line.partition("!!")[0].split()
        if fields:
            lines.append(_Line(Place(stream.name, number), fields))
    return lines


def _entry(line: _Line, has_item: bool) -> _Entry:
    """Its senses stay escaped, as they may have weights."""
    place, fields = line
    if not has_item:
        return _Entry(place, None, _unescape(fields[0]), fields[1:])
    if len(fields) < 2:
        raise place.error("expected 'item id sense', but the line has one field")
    return _Entry(place, _unescape(fields[0]), _unescape(fields[1]), fields[2:])


def _key_entries(path: PathLike, columns: Columns, encoding: str | None) -> Iterator[_Entry]:
    source = find_sources(path)[0]
    if source.name != os.fspath(path) and not os.path.isfile(path):  # a folder, such as SemCor's
        for texts in read_tagged_files(path).values():
            yield from _tagged_entries(texts)
        return
    with open_stream(source, encoding) as stream:
        format = recognize_format(stream)
        if format.read_rows:
            wanted = Wanted([columns.sense], [columns.id, columns.text, RANK], nested=[columns.id, columns.text])
            yield from _table_entries(table_rows(stream, wanted) or (), columns)
        elif format.read_tagged:
            yield from _tagged_entries(format.read_tagged(stream))
        elif format.read_examples:
            examples = format.read_examples(stream)
            yield from (_Entry(**row) for row in examples.select(_Entry._fields).to_pylist())
        else:
            lines = _read_lines(stream)
            has_item = _key_has_items(lines)
            for line in lines:
                entry = _entry(line, has_item)
                yield entry._replace(senses=_right_senses(entry.senses))


def _tagged_entries(texts: Iterable[TaggedText]) -> Iterator[_Entry]:
    for text in texts:
        for instance in text.instances:
            yield _Entry(instance.place, None, instance.id, instance.senses)


def _table_entries(rows: Iterable[Row], columns: Columns) -> Iterator[_Entry]:
    for row in filled_in(rows, columns):
        sense = row.cells[columns.sense].strip()
        for identifier in target_ids(row_id(row, columns), row.cells.get(columns.text, "")):
            yield _Entry(row.place, None, identifier, [sense] if sense else [])


def _right_senses(tags: Sequence[str]) -> list[str]:
    """The senses of a key's line, without any weights. A lone tag such as 24/7 is a sense, as 7 is no likely weight."""
    matches = [_WEIGHTED_TAG.fullmatch(tag) for tag in tags]
    are_all_weighted = len(tags) > 1 and all(matches)
    senses = []
    for tag, match in zip(tags, matches, strict=True):
        if match and (are_all_weighted or "." in match[2] or match[2] in ("1", "100") or "%" in match[1]):
            senses += [match[1]] if float(match[2]) else []
        else:
            senses.append(tag)
    return list(dict.fromkeys(map(_unescape, senses)))


def _key_has_items(lines: Sequence[_Line]) -> bool:
    """Items repeat where ids do not, and a line with an item has three fields or more."""
    short_lines = sum(len(line.fields) < 3 for line in lines)
    first_fields = [line.fields[0] for line in lines]
    if len(set(first_fields)) < len(lines):
        return 2 * short_lines <= len(lines)
    return bool(lines) and not short_lines and not _ALL_WORDS_ID.search(first_fields[0])


def _answers_have_items(lines: Sequence[_Line], key: Mapping[str, object]) -> bool:
    """Take the reading under which the key knows more of the ids."""
    known_with_item = 0
    known_without = 0
    for _, fields in lines:
        first = _unescape(fields[0])
        known_without += first in key
        known_with_item += len(fields) > 2 and find_instance(key, first, _unescape(fields[1])) is not None
    return known_with_item >= known_without


def _weighted(tags: Sequence[str], known_senses: set[str], place: Place) -> list[tuple[str, float]]:
    """If any sense lacks a weight, all weigh the same."""
    split = [_split_weight(tag, known_senses, place) for tag in tags]
    weighted = [(sense, weight) for sense, weight in split if weight is not None]
    return weighted if len(weighted) == len(split) else [(sense, 1.0) for sense, _ in split]


def _split_weight(tag: str, known_senses: set[str], place: Place) -> tuple[str, float | None]:
    sense, _, number = tag.rpartition("/")
    if not sense or tag in known_senses:
        return _unescape(tag), None
    try:
        weight = float(number)
    except ValueError:
        if _unescape(sense) not in known_senses:
            return _unescape(tag), None
        weight = math.nan
    if not 0 <= weight < _MAX_WEIGHT:
        raise place.error(f"the weight in {tag!r} is not a number from 0 up, such as 0.25")
    return _unescape(sense), weight

"""Keys, answers and sense maps."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

from wsdgpu.core.errors import WsdError
from wsdgpu.formats.annotated.all_words import is_all_words, read_tagged_texts, tagged_files
from wsdgpu.formats.annotated.senseval import is_senseval, read_senseval, split_item
from wsdgpu.formats.streams.whole_file import LINE_END, read_head, read_text
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS, RANK, Columns, filled_in, row_ids
from wsdgpu.formats.tables.rows import TABLE_ENDINGS, read_rows

_ALL_WORDS_ID = re.compile(r"\bd\d+\.s\d+\.t\d+$")
_ESCAPE = re.compile(r"\\u([0-9a-f]{4})")
_SPECIAL = r"[\s\0\ufeff]|^<|!(?=!)|\\(?=u[0-9a-f]{4})"
_SPECIAL_IN_NAME = re.compile(_SPECIAL)
_SPECIAL_IN_SENSE = re.compile(_SPECIAL + "|/")

_Entry = tuple[str, str | None, str, list[str]]  # place, item, id, senses


def read_key(
    path: str | Path, *, columns: Columns = DEFAULT_COLUMNS, encoding: str | None = None
) -> dict[str, list[str]]:
    """The right senses by id, from a key, a labeled table, a labeled lexical sample or SemCor.

    An id that several items use is stored as "item id"; `find_instance` looks up either kind.
    """
    entries = list(_key_entries(Path(path), columns, encoding))
    if not entries:
        raise WsdError(f"{path}: the key is empty")
    items_with_id = Counter(identifier for _, identifier in {entry[1:3] for entry in entries})
    key: dict[str, list[str]] = {}
    for place, item, identifier, senses in entries:
        if not senses:
            raise WsdError(f"{place}: {identifier!r} has no sense, and a key needs one for each instance")
        name = identifier if items_with_id[identifier] == 1 else f"{item} {identifier}"
        if set(key.setdefault(name, senses)) != set(senses):
            raise WsdError(f"{place}: {identifier!r} came earlier with another sense. Give each instance its own id")
    return key


def find_instance(key: Mapping[str, object], item: str | None, identifier: str) -> str | None:
    """The name that an instance has in a key, which may say `art` for `art.n`."""
    if identifier in key:
        return identifier
    names = (f"{item} {identifier}", f"{split_item(item)[0]} {identifier}") if item else ()
    return next((name for name in names if name in key), None)


def read_answers(
    path: str | Path, key: Mapping[str, Sequence[str]], *, encoding: str | None = None
) -> dict[str, list[tuple[str, float]]]:
    """The weighted senses of the first answer to each id, from lines or from records.

    The key shows whether lines begin with an item.
    """
    if Path(path).suffix.lower() in TABLE_ENDINGS:
        return _record_answers(Path(path), key, encoding)
    lines = list(_lines(Path(path), encoding))
    known = {sense for senses in key.values() for sense in senses}
    heads = [[_unescape(field) for field in fields[:3]] for _, fields in lines]
    with_item = sum(len(head) > 2 and find_instance(key, *head[:2]) is not None for head in heads)
    has_item = with_item >= sum(head[0] in key for head in heads)
    answers: dict[str, list[tuple[str, float]]] = {}
    for place, item, identifier, tags in _entries(lines, has_item):
        answers.setdefault(find_instance(key, item, identifier) or identifier, _weighted(tags, known, place))
    return answers


def read_sensemap(path: str | Path, *, encoding: str | None = None) -> dict[str, tuple[str, int]]:
    """Each sense's parent, and how many senses that parent has under it."""
    parents: dict[str, tuple[str, int]] = {}
    lines = list(_lines(Path(path), encoding))
    if not lines:
        raise WsdError(f"{path}: the sense map is empty")
    for place, fields in lines:
        senses, counts = [_unescape(field) for field in fields[::2]], fields[1::2]
        if len(senses) == len(counts) or not all(re.fullmatch("[1-9][0-9]{0,8}", count) for count in counts):
            raise WsdError(f"{place}: a line of a sense map is 'sense [count parent]...', with counts from 1")
        for sense, count, parent in zip(senses, counts, senses[1:], strict=False):
            if parents.setdefault(sense, (parent, int(count))) != (parent, int(count)):
                raise WsdError(f"{place}: {sense!r} came earlier with another parent or count")
    return parents


def write_answers(
    file: BinaryIO, items: Iterable[str | None], ids: Iterable[str], senses: Iterable[str | None], *, with_item: bool
) -> None:
    """Write `item id sense` lines, or `id sense` lines. An instance with no sense gets none, and no item is `-`."""
    for item, identifier, sense in zip(items, ids, senses, strict=True):
        if sense:
            names = [item or "-", identifier] if with_item else [identifier]
            fields = [*(_escape(name, _SPECIAL_IN_NAME) for name in names), _escape(sense, _SPECIAL_IN_SENSE)]
            file.write(f"{' '.join(fields)}\n".encode())


def _record_answers(
    path: Path, key: Mapping[str, Sequence[str]], encoding: str | None
) -> dict[str, list[tuple[str, float]]]:
    known = {sense for senses in key.values() for sense in senses}
    answers: dict[str, list[tuple[str, float]]] = {}
    lemmas: dict[str, str] = {}
    for place, cells in read_rows(path, ["sense"], ["doc", "lemma", "pos"], encoding=encoding):
        if "doc" not in cells:
            raise WsdError(f"{path}: no column is named 'doc'. Give the records that `label` wrote first, then the key")
        doc, sense, lemma, pos = (cells.get(name, "").strip() for name in ("doc", "sense", "lemma", "pos"))
        # CSV has an apostrophe before what could be a formula, and a row of a corpus is named with its folder.
        names = (find_instance(key, f"{lemma}.{pos}", one) for one in (doc, doc.removeprefix("'"), Path(doc).name))
        name = next(filter(None, names), doc)
        if name in key and lemmas.setdefault(name, lemma) != lemma:
            raise WsdError(
                f"{place}: {name!r} has records for both {lemmas[name]!r} and {lemma!r}. "
                "Give the table a word column, and label it again"
            )
        if sense:
            is_guarded = sense not in known and sense.removeprefix("'") in known
            answers.setdefault(name, [(sense[1:] if is_guarded else sense, 1.0)])
    return answers


def _escape(field: str, special: re.Pattern[str]) -> str:
    return special.sub(lambda match: f"\\u{ord(match[0]):04x}", field)


def _unescape(field: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), field) if "\\" in field else field


def _lines(path: Path, encoding: str | None) -> Iterator[tuple[str, list[str]]]:
    for number, line in enumerate(LINE_END.split(read_text(path, encoding)), 1):
        if "\0" in line:
            raise WsdError(f"{path}, line {number}: this is not text. If it is UTF-16, say so with --encoding")
        if fields := line.partition("!!")[0].split():
            yield f"{path}, line {number}", fields


def _entries(lines: Iterable[tuple[str, list[str]]], has_item: bool) -> Iterator[_Entry]:
    """Senses stay escaped, as they may have weights."""
    for place, fields in lines:
        if not has_item:
            yield place, None, _unescape(fields[0]), fields[1:]
        elif len(fields) < 2:
            raise WsdError(f"{place}: expected 'item id sense', but the line has one field")
        else:
            yield place, _unescape(fields[0]), _unescape(fields[1]), fields[2:]


def _key_entries(path: Path, columns: Columns, encoding: str | None) -> Iterator[_Entry]:
    if path.suffix.lower() in TABLE_ENDINGS:
        rows = read_rows(path, [columns.sense], [columns.id, columns.text, RANK], encoding=encoding)
        for place, cells in filled_in(rows, path, columns):
            sense = cells[columns.sense].strip()
            for identifier in row_ids((place, cells), path, columns):
                yield place, None, identifier, [sense] if sense else []
    elif path.is_file() and is_senseval(read_head(path)):
        table = read_senseval(path, encoding)
        yield from zip(*(table[name].to_pylist() for name in ("place", "item", "id", "senses")), strict=True)
    elif path.is_dir() or (path.is_file() and is_all_words(read_head(path))):
        for text in (text for file in tagged_files(path) for text in read_tagged_texts(file)):
            yield from ((one.place, None, one.id, one.senses) for one in text.instances)
    elif lines := list(_lines(path, encoding)):
        for place, item, identifier, tags in _entries(lines, _has_item_column([fields for _, fields in lines])):
            yield place, item, identifier, list(dict.fromkeys(map(_unescape, tags)))


def _has_item_column(lines: Sequence[Sequence[str]]) -> bool:
    """Items repeat where ids do not, and a line with an item has three fields or more."""
    short = sum(len(fields) < 3 for fields in lines)
    if len({fields[0] for fields in lines}) < len(lines):
        return 2 * short <= len(lines)
    return not short and not _ALL_WORDS_ID.search(lines[0][0])


def _weighted(tags: Sequence[str], known: set[str], place: str) -> list[tuple[str, float]]:
    split = [_split_weight(tag, known, place) for tag in tags]
    weighted = [(sense, weight) for sense, weight in split if weight is not None]
    return weighted if len(weighted) == len(split) else [(sense, 1.0) for sense, _ in split]


def _split_weight(tag: str, known: set[str], place: str) -> tuple[str, float | None]:
    sense, _, number = tag.rpartition("/")
    if not sense or tag in known:
        return _unescape(tag), None
    try:
        weight = float(number)
    except ValueError:
        if _unescape(sense) not in known:
            return _unescape(tag), None
        weight = math.nan
    if not 0 <= weight < 1e100:
        raise WsdError(f"{place}: the weight in {tag!r} is not a number from 0 up, such as 0.25")
    return _unescape(sense), weight

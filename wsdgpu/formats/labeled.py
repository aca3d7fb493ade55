"""Examples from files and folders, in whichever format they are."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pyarrow as pa

from wsdgpu.core.errors import WsdError
from wsdgpu.core.schemas import EXAMPLES
from wsdgpu.formats.annotated.all_words import (
    TaggedText,
    is_all_words,
    read_tagged_texts,
    tagged_examples,
    tagged_files,
)
from wsdgpu.formats.annotated.senseval import is_senseval, read_senseval
from wsdgpu.formats.keys import find_instance, read_key
from wsdgpu.formats.streams.sources import PathLike
from wsdgpu.formats.streams.whole_file import read_head
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS, Columns, names_targets, read_labeled_table
from wsdgpu.formats.tables.rows import TABLE_ENDINGS

_CONLLU = re.compile(r"\.conllu(\.\w+)?$", re.IGNORECASE)
_FORMATS = f"a Senseval lexical sample, SemCor, all-words XML, CoNLL-U, or a table ({', '.join(TABLE_ENDINGS)})"


def read_examples(
    paths: PathLike | Iterable[PathLike],
    *,
    key: PathLike | None = None,
    columns: Columns = DEFAULT_COLUMNS,
    encoding: str | None = None,
    labeled: bool = True,
) -> pa.Table:
    """Read files and folders into one EXAMPLES table.

    `key` gives senses by instance id, in place of those in the files. With `labeled`, every instance needs a sense.
    """
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    files = {file.resolve(): file for path in given for file in _files(Path(path))}
    if not files:
        raise WsdError("no file of examples was given")
    senses = None if key is None else read_key(Path(key), columns=columns, encoding=encoding)
    tables, left_out = {}, Counter[str]()
    for file in files.values():
        table = _read_file(file, columns, encoding, labeled, key is not None, left_out)
        if not table.num_rows:
            raise WsdError(f"{file}: holds no instances")
        tables[file] = table if senses is None else _with_senses(table, senses)
    _report(left_out)
    examples = pa.concat_tables(tables.values())
    if labeled:
        _check_senses(examples, key)
        _check_inventories(tables)
    return examples


def read_tagged(paths: Iterable[PathLike], key: PathLike | None = None) -> list[TaggedText]:
    """Read SemCor and all-words XML as whole texts. `key` gives senses by instance id."""
    left_out, senses = Counter[str](), {} if key is None else read_key(Path(key))
    files = {file.resolve(): file for path in paths for file in tagged_files(Path(path))}
    texts = [text for file in files.values() for text in read_tagged_texts(file, left_out)]
    _report(left_out)
    return [
        text._replace(instances=[one._replace(senses=senses.get(one.id, one.senses)) for one in text.instances])
        for text in texts
    ]


def _report(left_out: Counter[str]) -> None:
    if causes := [f"{count:,} {cause}" for cause, count in left_out.items() if count]:
        logging.getLogger(__name__).info("Left out of SemCor: %s", " and ".join(causes))


def holds_examples(path: PathLike, columns: Columns = DEFAULT_COLUMNS, encoding: str | None = None) -> bool:
    """Whether this is a local file that names its own target words, unlike a corpus."""
    file = Path(path)
    if not os.path.isfile(file):  # unlike Path.is_file, this takes a URL of any length
        return False
    return names_targets(file, columns, encoding) if _is_table(file) else _is_xml(file)


def _is_table(file: Path) -> bool:
    return file.suffix.lower() in TABLE_ENDINGS


def _is_xml(file: Path) -> bool:
    return is_senseval(head := read_head(file)) or is_all_words(head)


def _is_readable(file: Path) -> bool:
    return _is_table(file) or bool(_CONLLU.search(file.name)) or _is_xml(file)


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise WsdError(f"{path}: no such file or folder")
    if path.is_file():
        if not _is_readable(path):
            cause = "the file is empty" if path.stat().st_size == 0 else "another format"
            raise WsdError(f"{path}: {cause}; expected {_FORMATS}")
        return [path]
    if not path.is_dir():
        raise WsdError(f"{path}: examples cannot come from a pipe or device. Save them to a file")
    # ~$ is the lock that Excel keeps beside an open file.
    visible = [file for file in path.rglob("*") if not re.search(r"(^|/)(\.|~\$)", file.relative_to(path).as_posix())]
    files = sorted(file for file in visible if file.is_file())
    readable = list(filter(_is_readable, files))
    if not readable:
        raise WsdError(f"{path}: no file in this folder is {_FORMATS}")
    if skipped := sorted(set(files) - set(readable)):
        names = ", ".join(file.name for file in skipped[:5]) + (", ..." if len(skipped) > 5 else "")
        logging.getLogger(__name__).warning("%s: skipped %d in other formats: %s", path, len(skipped), names)
    return readable


def _read_file(
    file: Path, columns: Columns, encoding: str | None, labeled: bool, has_key: bool, left_out: Counter[str]
) -> pa.Table:
    if _is_table(file):
        return read_labeled_table(file, columns, encoding=encoding, labeled=labeled and not has_key)
    if _CONLLU.search(file.name):
        from wsdgpu.formats.annotated.conllu import read_conllu_examples

        return read_conllu_examples(file, encoding=encoding, labeled=labeled)
    if is_all_words(read_head(file)):
        return tagged_examples(read_tagged_texts(file, left_out))
    return read_senseval(file, encoding)


def _with_senses(table: pa.Table, key: Mapping[str, Sequence[str]]) -> pa.Table:
    items, ids, own = (table[name].to_pylist() for name in ("item", "id", "senses"))
    names = (find_instance(key, item, identifier) for item, identifier in zip(items, ids, strict=True))
    senses = [old if name is None else key[name] for name, old in zip(names, own, strict=True)]
    field = EXAMPLES.field("senses")
    return table.set_column(EXAMPLES.get_field_index("senses"), field, pa.array(senses, field.type))


def _check_senses(examples: pa.Table, key: PathLike | None) -> None:
    missing = [row for row, senses in enumerate(examples["senses"].to_pylist()) if not senses]
    if missing:
        place, identifier = (examples[name][missing[0]].as_py() for name in ("place", "id"))
        advice = f"{key} does not list it" if key else "If the senses are in a key, give it with --key"
        raise WsdError(
            f"{place}: instance {identifier!r} has no sense ({len(missing):,} of {len(examples):,} have none). {advice}"
        )


def _check_inventories(tables: Mapping[Path, pa.Table]) -> None:
    """Refuse an item if one of its files shares no sense with the others. Users' own tables have no items."""
    if len(tables) < 2:
        return
    files_by_item: dict[str, dict[Path, set[str]]] = {}
    for file, table in tables.items():
        for item, senses in zip(table["item"].to_pylist(), table["senses"].to_pylist(), strict=True):
            if item is not None:
                files_by_item.setdefault(item, {}).setdefault(file, set()).update(senses)
    for item, files in files_by_item.items():
        # Unassignable and proper name are tags of every Senseval inventory.
        inventories = {file: senses - {"U", "P"} for file, senses in files.items() if senses - {"U", "P"}}
        uses = Counter(sense for senses in inventories.values() for sense in senses)
        for file, senses in inventories.items():
            if len(inventories) > 1 and all(uses[sense] == 1 for sense in senses):
                other = next(other for other in inventories if other != file)
                raise WsdError(
                    f"{item} is in {file} and {other} with no sense in common, so their inventories cannot be merged. "
                    "Train a model on each, or rename the item in one"
                )

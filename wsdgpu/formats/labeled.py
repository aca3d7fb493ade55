"""Examples from files, folders and URLs, in whichever format they are."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import pyarrow as pa

from wsdgpu.core.errors import InputError, WsdError
from wsdgpu.core.schemas import EXAMPLES
from wsdgpu.formats.annotated.tagged_text import Instance, TaggedText
from wsdgpu.formats.detection import TABLE_ENDINGS, detect_format, recognize_format
from wsdgpu.formats.keys import find_instance, read_key, read_tagged_files
from wsdgpu.formats.streams.sources import PathLike, Source, find_sources, is_url
from wsdgpu.formats.streams.stream import open_stream
from wsdgpu.formats.tables.files import table_rows
from wsdgpu.formats.tables.groups import examples_from_groups, is_table_of_groups, wanted_of_groups
from wsdgpu.formats.tables.header import MissingColumnError
from wsdgpu.formats.tables.labeled_table import DEFAULT_COLUMNS, Columns, examples_from_rows, filled_in, wanted_columns
from wsdgpu.formats.tables.rows import Row, Wanted
from wsdgpu.formats.tables.senses import Definition, definitions_from_rows, is_table_of_senses, wanted_of_senses

log = logging.getLogger(__name__)

_FORMATS = f"a Senseval lexical sample, SemCor, all-words XML, CoNLL-U, or a table ({', '.join(TABLE_ENDINGS)})"
_TAGS_OF_EVERY_INVENTORY = {"U", "P"}  # Senseval's "unassignable" and "proper name"


def read_examples(
    paths: PathLike | Iterable[PathLike],
    *,
    key: PathLike | None = None,
    columns: Columns = DEFAULT_COLUMNS,
    encoding: str | None = None,
    labeled: bool = True,
    definitions: list[Definition] | None = None,
) -> pa.Table:
    """Read files, folders, globs and URLs into one table of EXAMPLES.

    `key` gives senses by instance id, in place of those in the files. With `labeled`, every instance needs a sense.
    If there is a list of `definitions`, tables of senses may be among the files, and their rows are appended to it.
    Raises InputError at the first fault.
    """
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not given:
        raise WsdError("no file of examples was given")
    reader = _ExampleReader(columns, encoding, needs_senses=labeled and key is None, definitions=definitions)
    for path in given:
        reader.read_path(os.fspath(path))
    _report(reader.left_out)
    tables = reader.tables
    if key is not None:
        senses = read_key(key, columns=columns, encoding=encoding)
        tables = {file: _with_senses(table, senses) for file, table in tables.items()}
    examples = pa.concat_tables(tables.values()) if tables else EXAMPLES.empty_table()
    if labeled:
        _check_senses(examples, key)
        _check_inventories(tables)
    return examples


def read_tagged(paths: Iterable[PathLike], key: PathLike | None = None) -> list[TaggedText]:
    """Read SemCor and all-words files as whole texts. `key` gives senses by instance id.

    Raises InputError for a path that has no such file, or at the first fault in one.
    """
    left_out: Counter[str] = Counter()
    by_file: dict[str, list[TaggedText]] = {}
    for path in paths:
        by_file |= read_tagged_files(path, left_out)
    _report(left_out)
    texts = [text for texts in by_file.values() for text in texts]
    if key is None:
        return texts
    senses = read_key(key)
    return [text._replace(instances=[_with_key(one, senses) for one in text.instances]) for text in texts]


def _with_key(instance: Instance, key: Mapping[str, list[str]]) -> Instance:
    """A file that gives no lemma gets that of the WordNet sense key."""
    senses = key.get(instance.id, instance.senses)
    lemma = instance.lemma or (senses[0].partition("%")[0].replace("_", " ") if senses else "")
    return instance._replace(senses=senses, lemma=lemma)


class _ExampleReader:
    """Reads each file once, by however many paths it is named, into `tables`."""

    def __init__(
        self, columns: Columns, encoding: str | None, needs_senses: bool, definitions: list[Definition] | None
    ) -> None:
        self.tables: dict[str, pa.Table] = {}
        self.left_out: Counter[str] = Counter()
        self._columns = columns
        self._encoding = encoding
        self._needs_senses = needs_senses
        self._definitions = definitions
        self._locations_read: set[str] = set()

    def read_path(self, path: str) -> None:
        sources = find_sources(path)
        is_one_file = sources[0].name == path or os.path.isfile(path)
        skipped = [source for source in sources if not self._read_source(source, is_one_file)]
        if skipped and is_one_file:
            cause = "the file is empty" if sources[0].size == 0 else "another format"
            raise InputError(path, None, f"{cause}; expected {_FORMATS}")
        if len(skipped) == len(sources):
            raise InputError(path, None, f"no file in this folder is {_FORMATS}")
        if skipped:
            names = [os.path.basename(source.name) for source in skipped[:5]] + (["..."] if skipped[5:] else [])
            log.warning("%s: skipped %d in other formats: %s", path, len(skipped), ", ".join(names))

    def _read_source(self, source: Source, was_named: bool) -> bool:
        """Return whether the file is of a format that holds examples."""
        if source.size is None and not is_url(source.location):
            raise InputError(source.name, None, "examples cannot come from a pipe or device. Save them to a file")
        location = source.location if is_url(source.location) else os.path.realpath(source.location)
        if location in self._locations_read:
            return True
        try:
            table = self._examples(source, was_named)
        except MissingColumnError as error:
            if self._needs_senses and is_table_of_groups(error.names):
                rows = self._rows(source, wanted_of_groups(self._columns))
                table = examples_from_groups(rows, self._columns, source.name)
            elif self._definitions is not None and is_table_of_senses(error.names, self._columns):
                self._definitions += self._senses(source)
                self._locations_read.add(location)
                return True
            else:
                raise
        if table is None:
            return False
        if not table.num_rows:
            raise InputError(source.name, None, "holds no instances")
        self.tables[source.name] = table
        self._locations_read.add(location)
        return True

    def _examples(self, source: Source, was_named: bool) -> pa.Table | None:
        with open_stream(source, self._encoding) as stream:
            format = recognize_format(stream)
            if format.read_examples:
                detect_format(stream)  # This refuses a file that is not text in the encoding.
                stream.left_out = self.left_out
                return format.read_examples(stream)
            if not format.read_rows:
                return None
            rows = table_rows(stream, wanted_columns(self._columns, labeled=self._needs_senses)) or iter(())
            try:
                return examples_from_rows(filled_in(rows, self._columns), self._columns, labeled=self._needs_senses)
            except MissingColumnError as error:
                is_ours = is_table_of_groups(error.names) or is_table_of_senses(error.names, self._columns)
                if format.has_other_uses and not was_named and not is_ours:
                    return None
                raise

    def _rows(self, source: Source, wanted: Wanted) -> list[Row]:
        with open_stream(source, self._encoding) as stream:
            return list(table_rows(stream, wanted) or ())

    def _senses(self, source: Source) -> list[Definition]:
        definitions = definitions_from_rows(self._rows(source, wanted_of_senses(self._columns)), self._columns)
        if not definitions:
            raise InputError(source.name, None, "holds no senses")
        return definitions


def _report(left_out: Counter[str]) -> None:
    if left_out:
        causes = [f"{count:,} {cause}" for cause, count in left_out.items()]
        log.info("Left out of SemCor: %s", " and ".join(causes))


def _with_senses(table: pa.Table, key: Mapping[str, Sequence[str]]) -> pa.Table:
    senses = []
    for row in table.select(["item", "id", "senses"]).to_pylist():
        name = find_instance(key, row["item"], row["id"])
        senses.append(row["senses"] if name is None else key[name])
    field = EXAMPLES.field("senses")
    return table.set_column(EXAMPLES.get_field_index("senses"), field, pa.array(senses, field.type))


def _check_senses(examples: pa.Table, key: PathLike | None) -> None:
    missing = [row for row, senses in enumerate(examples["senses"].to_pylist()) if not senses]
    if missing:
        identifier = examples["id"][missing[0]].as_py()
        advice = f"{key} does not list it" if key else "If the senses are in a key, give it with --key"
        cause = f"instance {identifier!r} has no sense ({len(missing):,} of {len(examples):,} have none). {advice}"
        raise InputError.at(examples["place"][missing[0]].as_py(), cause)


def _check_inventories(tables: Mapping[str, pa.Table]) -> None:
    """Refuse an item if one of its files shares no sense with the others. Users' own tables have no items."""
    if len(tables) < 2:
        return
    inventories_by_item: dict[str, dict[str, set[str]]] = {}
    for file, table in tables.items():
        for item, senses in zip(table["item"].to_pylist(), table["senses"].to_pylist(), strict=True):
            own_senses = set(senses) - _TAGS_OF_EVERY_INVENTORY
            if item is not None and own_senses:
                inventories_by_item.setdefault(item, {}).setdefault(file, set()).update(own_senses)
    for item, inventories in inventories_by_item.items():
        files_with_sense = Counter(sense for senses in inventories.values() for sense in senses)
        for file, senses in inventories.items():
            if len(inventories) > 1 and all(files_with_sense[sense] == 1 for sense in senses):
                other = next(other for other in inventories if other != file)
                raise WsdError(
                    f"{item} is in {file} and {other} with no sense in common, so their inventories cannot be merged. "
                    "Train a model on each, or rename the item in one"
                )

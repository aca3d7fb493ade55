"""The definitions of sense keys. WordNet's files are sorted, so a few can be looked up without parsing them all."""

from bisect import bisect_left
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.schemas import POS_OF_TYPE
from wsdgpu.lexicon.wordnet import DATA_FILES, Folder, read_part, split_gloss


class Definitions:
    """A function from sense keys to their definitions, in the WordNet that is in `folder`."""

    def __init__(self, folder: Folder) -> None:
        self._index = read_part(folder, "index.sense")
        self._data = {pos: read_part(folder, name) for pos, name in DATA_FILES.items()}
        self._known = cache(self._look_up)

    def __call__(self, keys: pa.Array) -> pa.Array:
        """Return each key's definition, or a null for a key that this WordNet lacks."""
        distinct = pc.dictionary_encode(keys)
        definitions = [self._known(key) for key in distinct.dictionary.to_pylist()]
        return pa.array(definitions, pa.string()).take(distinct.indices)

    def _look_up(self, key: str) -> str | None:
        offset = _rest_of_line(self._index, f"{key} ")[:9]  # eight digits and a space
        synset_type = key.partition("%")[2][:1]
        if not offset or synset_type not in POS_OF_TYPE:
            return None
        line = _rest_of_line(self._data[POS_OF_TYPE[synset_type]], offset)
        definition, _ = split_gloss(line.partition("|")[2].strip())
        return definition or None


def _rest_of_line(text: str, opening: str) -> str:
    """What follows `opening` on the line that begins with it, or nothing. The lines must be sorted."""

    def opening_at(place: int) -> str:
        start = text.rfind("\n", 0, place) + 1
        return text[start : start + len(opening)]

    start = bisect_left(range(len(text)), opening, key=opening_at)
    return text[start + len(opening) : text.find("\n", start)] if text.startswith(opening, start) else ""

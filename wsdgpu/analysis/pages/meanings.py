"""What senses mean, where WordNet can say."""

from collections.abc import Iterable

import pyarrow as pa

from wsdgpu.core.errors import WsdError
from wsdgpu.formats.annotated.record_lines import SENSE_KEY
from wsdgpu.formats.streams.sources import PathLike
from wsdgpu.lexicon.definitions import Definitions
from wsdgpu.lexicon.wordnet import find_wordnet


def wordnet_meanings(senses: Iterable[str], wordnet: PathLike | None) -> dict[str, str]:
    """Return the definitions of those senses that are WordNet's keys.

    With no `wordnet`, it is sought in the usual places, and there are no definitions if it is not found. Raises
    WsdError if the folder that is named holds no WordNet.
    """
    keys = [sense for sense in senses if SENSE_KEY.fullmatch(sense) and sense.isascii()]
    if not keys and not wordnet:
        return {}
    try:
        definitions = Definitions(find_wordnet(wordnet))
    except WsdError:
        if wordnet:
            raise
        return {}
    found = definitions(pa.array(keys, pa.string())).to_pylist()
    return {key: definition for key, definition in zip(keys, found, strict=True) if definition}

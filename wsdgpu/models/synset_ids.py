"""The numbers by which other tools know WordNet's synsets: Princeton's offsets, and the interlingual ids of CILI."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.arrays import arrow_numbers, strings
from wsdgpu.formats.writers.joining import join
from wsdgpu.lexicon.sense_index import SenseIndex
from wsdgpu.models.all_words import AllWordsModel

# It has the offsets and types of the synsets in the order of their ids, and the synset of each built-in sense.
SHIPPED_FILE = Path(__file__).with_name("weights") / "synset-ids-1.npz"
SYNSET_TYPES = "nvars"
OFFSET_DIGITS = 8


def synset_ids(index: SenseIndex) -> dict[str, pa.Array]:
    """Return the columns `synset_offset`, such as 09213565-n, and `ili`, such as i85041, for each sense of an index.

    Both are null for a sense key that WordNet 3.0 lacks.
    """
    with np.load(SHIPPED_FILE) as arrays:
        offsets = arrow_numbers(np.cumsum(arrays["offset_steps"])).cast(pa.large_string())
        types = strings(SYNSET_TYPES).take(arrow_numbers(arrays["types"]))
        synset = arrow_numbers(arrays["synsets"])
    built_in = AllWordsModel.built_in().index
    if index is not built_in:
        synset = synset.take(pc.index_in(index.keys, built_in.keys))
    numbers = arrow_numbers(np.arange(1, len(offsets) + 1)).cast(pa.large_string())
    return {
        "synset_offset": join(pc.utf8_lpad(offsets, OFFSET_DIGITS, "0"), "-", types).take(synset),
        "ili": join("i", numbers).take(synset),
    }

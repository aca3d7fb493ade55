"""The word forms that the English pipeline knows, with their possible tags and their lemmas."""

from functools import cache

import numpy as np
import pyarrow as pa

from wsdgpu.core.arrays import arrow_strings, lookup_table, offsets_of
from wsdgpu.text.shipped import ENGLISH_WEIGHTS, shipped_array
from wsdgpu.text.tokenizer import Tokenizer
from wsdgpu_kernels.text.tagger import NOUN_LEMMA, VERB_LEMMA, Lexicon

# In a table this empty, nearly every search ends at its first slot.
SLOTS_PER_FORM = 4


@cache
def lexicon_forms() -> pa.Array:
    """Return the forms, in lower case and in sorted order."""
    lengths = shipped_array(ENGLISH_WEIGHTS, "form_lengths")
    return arrow_strings(shipped_array(ENGLISH_WEIGHTS, "form_bytes"), offsets_of(lengths))


@cache
def lexicon_entries() -> np.ndarray:
    """Return a row for each form, as `Lexicon.entries` describes it."""
    columns = shipped_array(ENGLISH_WEIGHTS, "entries").copy()
    # Lemmas are stored as steps from the form's own entry, which compress well.
    steps = columns[NOUN_LEMMA:]
    steps += (steps != 0) * np.arange(columns.shape[1], dtype=np.int32)
    columns[VERB_LEMMA] *= 1 - 2 * shipped_array(ENGLISH_WEIGHTS, "is_base_verb")
    return np.ascontiguousarray(columns.T)


def load_lexicon(tokenizer: Tokenizer, forms: pa.Array, entries: np.ndarray) -> Lexicon:
    """Put some forms and their entries on the tokenizer's device, as the tagger takes them."""
    device = tokenizer.device
    word = tokenizer.spell_whole(forms).word
    return Lexicon(lookup_table(device, word, SLOTS_PER_FORM), word, device.put(entries, np.int32))

"""The Arrow tables that readers, the engine and writers hand to each other."""

import re

import pyarrow as pa

# A token that the input supplies, as CoNLL-U does. A string that the input lacks is null.
GIVEN_TOKEN = pa.struct(
    [
        ("start", pa.int32()),  # UTF-8 bytes into the row's text; the words of a contraction may share a span
        ("end", pa.int32()),
        ("opens_sentence", pa.bool_()),
        ("form", pa.string()),
        ("lemma", pa.string()),
        ("upos", pa.string()),
        ("xpos", pa.string()),
        ("head", pa.int32()),  # the head's position minus this token's; 0 for a root or with no parse
        ("relation", pa.string()),
    ]
)

POS_OF_TYPE = {"1": "n", "2": "v", "3": "a", "4": "r", "5": "a"}  # the digit after the % of a WordNet sense key
SENSE_KEY = re.compile(r"[^\s%]+%([1-5]):\d\d:\d\d:[^\s:]*:\d*")  # such as bank%1:14:00::
SYNSET_NAME = re.compile(r"(\S+)\.([nvasr])\.(\d\d)")  # such as bank.n.01

# Occurrences of known words in their contexts, to learn from or to label.
EXAMPLES = pa.schema(
    [
        ("item", pa.string()),  # the name that keys and answers use, such as bank.n; null if the input has none
        ("lemma", pa.string()),  # null if only a span names the word
        ("pos", pa.string()),  # n, v, a or r; null if not given
        ("id", pa.string()),
        ("text", pa.large_string()),
        ("start", pa.int64()),  # UTF-8 bytes into text; null if the word is still to be found in it
        ("end", pa.int64()),
        ("senses", pa.list_(pa.string())),  # empty if unlabeled
        ("place", pa.string()),  # for messages, such as "train.csv, line 12"
        ("language", pa.string()),  # lower case, as the input names it; null if it does not
        ("tokens", pa.list_(GIVEN_TOKEN)),  # null for plain text
    ]
)

# Text to search for words. A long document comes in pieces, each with a margin of context on both sides.
# Any further columns are carried into the records.
DOCUMENTS = pa.schema(
    [
        ("doc", pa.string()),
        ("text", pa.large_string()),
        ("offset", pa.int64()),  # characters of the document that come before text
        ("own_start", pa.int64()),  # the piece owns the tokens that start in this range of UTF-8 bytes of text
        ("own_end", pa.int64()),
        ("tokens", pa.list_(GIVEN_TOKEN)),  # null for plain text
    ]
)

# No token's sense depends on anything more than this many tokens away, but for abbreviations: those
# also go by their document's definitions and other uses.
MARGIN_TOKENS = 320

RECORDS = pa.schema(
    [
        ("doc", pa.string()),
        ("start", pa.int64()),  # characters into the document
        ("end", pa.int64()),
        ("text", pa.string()),
        ("lemma", pa.string()),
        ("pos", pa.string()),
        ("sense", pa.string()),
        ("probability", pa.float32()),
        ("source", pa.string()),  # "expert", "only-sense", "defined", "lesk", or "fallback" where no evidence chose it
    ]
)
# Strings, for the senses of an all-words model.
WORDNET_COLUMNS = ("synset", "supersense", "synset_offset", "ili", "gloss")
SUPERSENSE_PROBABILITY = pa.field("supersense_probability", pa.float32())
RANKED_SENSES = pa.field("ranked", pa.list_(pa.struct([("sense", pa.string()), ("probability", pa.float32())])))
SENTENCE = pa.field("sentence", pa.string())
# Where the occurrence is in that sentence, in characters.
START_IN_SENTENCE = pa.field("start_in_sentence", pa.int64())
END_IN_SENTENCE = pa.field("end_in_sentence", pa.int64())
FAMILIARITY = pa.field("familiarity", pa.float32())


def wordnet_pos(sense: str) -> str:
    """Return the part of speech of a WordNet sense key or synset name, and nothing for any other name."""
    key = SENSE_KEY.fullmatch(sense)
    if key:
        return POS_OF_TYPE[key[1]]
    synset = SYNSET_NAME.fullmatch(sense)
    return synset[2].replace("s", "a") if synset else ""

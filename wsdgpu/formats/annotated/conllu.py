"""CoNLL-U files as documents and as examples, with their own tokens, tags and parse."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import PurePath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.schemas import DOCUMENTS, EXAMPLES, GIVEN_TOKEN, MARGIN_TOKENS
from wsdgpu.formats.annotated.conllu_words import read_words
from wsdgpu.formats.examples import POS_OF_UNIVERSAL_TAG
from wsdgpu.formats.format import Format
from wsdgpu.formats.streams.stream import Stream

BYTES_PER_WORD = 6
EXAMPLE_WINDOW = 50
OPENING = re.compile(r"\s*(?:#[^\n]*\n)*1(?:-[0-9]+)?(?:\t[^\t\n]*){9}\n")
SENSE = r"(?:^|\|)\s*(?i:Sense)=(?P<sense>[^|]+)"


def read_conllu(stream: Stream, piece_bytes: int) -> Iterator[pa.Table]:
    """Yield DOCUMENTS tables, in pieces that are cut between sentences. A bad sentence is a loss."""
    held: list[pa.Table] = []  # the next piece so far, from its left margin on
    own_start = 0  # the first word in it to own
    characters_before = 0  # of its document
    for more in chain(read_words(stream), [None]):
        words = _Words(pa.concat_tables(held if more is None else [*held, more]))
        offsets = words.characters[:-1] - words.characters[words.doc_start]
        offsets[words.doc_start == 0] += characters_before
        pieces = []
        first = 0
        while own_start < len(words.table):
            _, own_end = words.around(own_start, 0, piece_bytes // BYTES_PER_WORD)
            first, end = words.around(own_start, MARGIN_TOKENS, own_end - own_start + MARGIN_TOKENS)
            if end == len(words.table) and more is not None:  # Its right margin may be still to come.
                characters_before = offsets[first]
                break
            pieces.append((first, own_start, own_end, end))
            own_start = own_end
        if pieces:
            firsts, own_starts, own_ends, ends = np.array(pieces).T
            text, tokens = words.passages(firsts, ends)
            owned = [words.bytes[edge] - words.bytes[firsts] for edge in (own_starts, own_ends)]
            yield pa.table([words.table["doc"].take(firsts), text, offsets[firsts], *owned, tokens], schema=DOCUMENTS)
        held = [words.table[int(first) :]]
        own_start -= first


def _read_examples(stream: Stream) -> pa.Table:
    """Give EXAMPLES for the words that have `Sense=...` under MISC. Commas separate several senses."""
    words = _Words(pa.concat_tables(read_words(stream)))
    marks = pc.struct_field(pc.extract_regex(words.table["misc"], SENSE), "sense")
    positions = np.flatnonzero(marks.is_valid().to_numpy())
    if not len(positions):
        raise stream.error("no word has Sense=... in its last column")
    firsts, ends = words.around(positions, EXAMPLE_WINDOW, EXAMPLE_WINDOW + 1)
    text, tokens = words.passages(firsts, ends)
    targets = words.table.take(positions)
    start = words.bytes[positions] - words.bytes[firsts]
    lines = targets["line"].to_pylist()
    stem = re.sub(r"\s", "_", PurePath(stream.name).stem)
    columns = {
        "item": [None] * len(positions),
        "lemma": targets["lemma"],
        "pos": [POS_OF_UNIVERSAL_TAG.get(tag) for tag in targets["upos"].to_pylist()],
        "id": [f"{stem}:{line}" for line in lines],
        "text": text,
        "start": start,
        "end": start + targets["size"].to_numpy(),
        "senses": pc.split_pattern(marks.take(positions), ","),
        "place": [f"{stream.name}, line {line}" for line in lines],
        "language": [None] * len(positions),
        "tokens": tokens,
    }
    return pa.table(columns, schema=EXAMPLES)


class _Words:
    """Whole sentences, with the running sums that cut passages out of them."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table.combine_chunks()
        self.bytes = np.append(0, np.cumsum(pc.binary_length(table["surface"]).to_numpy()))
        self.characters = np.append(0, np.cumsum(pc.utf8_length(table["surface"]).to_numpy()))
        self.sentence_edges = np.append(np.flatnonzero(table["opens_sentence"].to_numpy()), len(table))
        docs = table["doc_line"].to_numpy()
        self.doc_start = np.searchsorted(docs, docs)
        self.doc_end = np.searchsorted(docs, docs, "right")

    def around(self, positions: np.ndarray | int, left: int, right: int) -> tuple:
        """The whole sentences that cover from `positions - left` up to `positions + right`, within the document."""
        first = np.maximum(positions - left, self.doc_start[positions])
        end = np.minimum(positions + max(right, 1), self.doc_end[positions])
        edges = self.sentence_edges
        return edges[np.searchsorted(edges, first, "right") - 1], edges[np.searchsorted(edges, end)]

    def passages(self, firsts: np.ndarray, ends: np.ndarray) -> tuple[pa.Array, pa.Array]:
        """The text and the tokens of each range of words."""
        counts = ends - firsts
        edges = np.append(0, np.cumsum(counts))
        index = np.arange(edges[-1]) + np.repeat(firsts - edges[:-1], counts)
        chosen = self.table.select(["surface", "size", *(field.name for field in list(GIVEN_TOKEN)[2:])]).take(index)
        surface, size, *fields = (column.combine_chunks() for column in chosen.columns)
        start = self.bytes[index] - np.repeat(self.bytes[firsts], counts)
        spans = [pa.array(edge, pa.int32()) for edge in (start, start + size.to_numpy())]
        tokens = pa.StructArray.from_arrays(spans + fields, fields=list(GIVEN_TOKEN))
        text = pc.binary_join(pa.ListArray.from_arrays(edges, surface), pa.scalar("", pa.large_string()))
        return text, pa.ListArray.from_arrays(edges, tokens)


FORMAT = Format(
    "conllu",
    endings=(".conllu",),
    recognizes=lambda stream: OPENING.match(stream.sample),
    read_corpus=lambda stream, request: read_conllu(stream, request.piece_bytes),
    read_examples=_read_examples,
)

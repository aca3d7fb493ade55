"""CoNLL-U files as documents and as examples, with their own tokens, tags and parse."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsdgpu.core.errors import WsdError
from wsdgpu.core.schemas import DOCUMENTS, EXAMPLES, GIVEN_TOKEN, MARGIN_TOKENS
from wsdgpu.formats.annotated.conllu_words import read_words
from wsdgpu.formats.read_options import ReadOptions
from wsdgpu.formats.streams.losses import refuse
from wsdgpu.formats.streams.stream import Stream

BYTES_PER_WORD = 6
EXAMPLE_WINDOW = 50
PARTS_OF_SPEECH = {"NOUN": "n", "PROPN": "n", "VERB": "v", "AUX": "v", "ADJ": "a", "ADV": "r"}
SENSE = r"(?:^|\|)\s*(?i:Sense)=(?P<sense>[^|]+)"


def read_conllu(stream: Stream, piece_bytes: int) -> Iterator[pa.Table]:
    """Give DOCUMENTS tables, in pieces that are cut between sentences."""
    held: list[pa.Table] = []  # the next piece so far, from its left margin on
    own, before = 0, 0  # the first word in it to own, and the characters of its document before it
    for more in chain(read_words(stream), [None]):
        words = _Words(pa.concat_tables(held if more is None else [*held, more]))
        offsets = words.characters[:-1] - words.characters[words.doc_start] + before * (words.doc_start == 0)
        pieces, first = [], 0
        while own < len(words.table):
            own_end = words.around(own, 0, piece_bytes // BYTES_PER_WORD)[1]
            first, end = words.around(own, MARGIN_TOKENS, own_end - own + MARGIN_TOKENS)
            if end == len(words.table) and more is not None:
                before = offsets[first]
                break
            pieces.append((first, own, own_end, end))
            own = own_end
        if pieces:
            firsts, own_starts, own_ends, ends = np.array(pieces).T
            text, tokens = words.passages(firsts, ends)
            owned = [words.bytes[edge] - words.bytes[firsts] for edge in (own_starts, own_ends)]
            yield pa.table([words.table["doc"].take(firsts), text, offsets[firsts], *owned, tokens], schema=DOCUMENTS)
        held, own = [words.table[int(first) :]], own - first


def read_conllu_examples(path: Path, *, encoding: str | None = None, labeled: bool = True) -> pa.Table:
    """Give EXAMPLES for the words that have `Sense=...` under MISC. Commas separate several senses."""
    with open(path, "rb") as file:
        stream = Stream(str(path), file, ReadOptions(encoding=encoding or "utf-8").encoding, refuse)
        words = _Words(pa.concat_tables(read_words(stream)))
    marks = pc.struct_field(pc.extract_regex(words.table["misc"], SENSE), "sense")
    at = np.flatnonzero(marks.is_valid().to_numpy())
    if not len(at):
        raise WsdError(f"{path}: no word has Sense=... in its last column")
    firsts, ends = words.around(at, EXAMPLE_WINDOW, EXAMPLE_WINDOW + 1)
    text, tokens = words.passages(firsts, ends)
    targets = words.table.take(at)
    start = words.bytes[at] - words.bytes[firsts]
    lines, stem = targets["line"].to_pylist(), re.sub(r"\s", "_", Path(path).stem)
    columns = {
        "item": [None] * len(at),
        "lemma": targets["lemma"],
        "pos": [PARTS_OF_SPEECH.get(tag) for tag in targets["upos"].to_pylist()],
        "id": [f"{stem}:{line}" for line in lines],
        "text": text,
        "start": start,
        "end": start + targets["size"].to_numpy(),
        "senses": pc.split_pattern(marks.take(at), ",") if labeled else [[]] * len(at),
        "place": [f"{path}, line {line}" for line in lines],
        "language": [None] * len(at),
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
        self.doc_start, self.doc_end = np.searchsorted(docs, docs), np.searchsorted(docs, docs, "right")

    def around(self, at: np.ndarray | int, left: int, right: int) -> tuple:
        """The whole sentences that cover from `at - left` up to `at + right`, within the document."""
        first = np.maximum(at - left, self.doc_start[at])
        end = np.minimum(at + max(right, 1), self.doc_end[at])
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
